package diagram

import (
	"iter"
	"math"
)

type point struct{ x, y float64 }

// The directions in which an edge can leave a shape.
var (
	east, south, west, north = point{1, 0}, point{0, 1}, point{-1, 0}, point{0, -1}
	sides                    = []point{east, south, west, north}
)

func (p point) plus(q point) point    { return point{p.x + q.x, p.y + q.y} }
func (p point) minus(q point) point   { return point{p.x - q.x, p.y - q.y} }
func (p point) times(k float64) point { return point{p.x * k, p.y * k} }
func (p point) dot(q point) float64   { return p.x*q.x + p.y*q.y }
func (p point) length() float64       { return math.Hypot(p.x, p.y) }

type rect struct{ x, y, w, h float64 }

func around(centre point, w, h float64) rect { return rect{centre.x - w/2, centre.y - h/2, w, h} }

func between(a, b point) rect {
	return rect{min(a.x, b.x), min(a.y, b.y), math.Abs(a.x - b.x), math.Abs(a.y - b.y)}
}

func (r rect) right() float64        { return r.x + r.w }
func (r rect) bottom() float64       { return r.y + r.h }
func (r rect) centre() point         { return point{r.x + r.w/2, r.y + r.h/2} }
func (r rect) grown(by float64) rect { return rect{r.x - by, r.y - by, r.w + 2*by, r.h + 2*by} }
func (r rect) transposed() rect      { return rect{r.y, r.x, r.h, r.w} }

// port is the middle of one side.
func (r rect) port(side point) point {
	return r.centre().plus(point{side.x * r.w / 2, side.y * r.h / 2})
}

func (r rect) contains(p point) bool {
	return r.x <= p.x && p.x <= r.right() && r.y <= p.y && p.y <= r.bottom()
}

func (r rect) overlaps(o rect) bool {
	return r.x < o.right() && o.x < r.right() && r.y < o.bottom() && o.y < r.bottom()
}

// union treats the zero rect as nothing.
func (r rect) union(o rect) rect {
	if r == (rect{}) {
		return o
	}
	return between(point{min(r.x, o.x), min(r.y, o.y)}, point{max(r.right(), o.right()), max(r.bottom(), o.bottom())})
}

// An obstacle is a shape, a text, or one segment of an edge.
type obstacle struct {
	rect
	shape *shape
	edge  *edge
}

// A space finds the obstacles near a place without looking at the rest.
type space struct {
	cells map[[2]int][]*obstacle
}

const (
	cellSize = 160
	// maxCells bounds the work on one rectangle. The middle of an edge longer than that is drawn without looking.
	maxCells = 16
)

func newSpace() *space { return &space{cells: map[[2]int][]*obstacle{}} }

func cellsOf(r rect) iter.Seq[[2]int] {
	cell := func(v float64) int { return int(math.Floor(v / cellSize)) }
	next := func(i, first, last int) int {
		if i == first+maxCells/2 {
			return max(i+1, last-maxCells/2)
		}
		return i + 1
	}
	left, right, top, bottom := cell(r.x), cell(r.right()), cell(r.y), cell(r.bottom())
	return func(yield func([2]int) bool) {
		for x := left; x <= right; x = next(x, left, right) {
			for y := top; y <= bottom; y = next(y, top, bottom) {
				if !yield([2]int{x, y}) {
					return
				}
			}
		}
	}
}

// maxCrowd is how many edges a cell remembers. Where more meet, no route is tidy anyway.
const maxCrowd = 48

func (s *space) add(o obstacle) {
	for cell := range cellsOf(o.rect) {
		if o.shape != nil || len(s.cells[cell]) < maxCrowd {
			s.cells[cell] = append(s.cells[cell], &o)
		}
	}
}

func (s *space) addShape(sh *shape) { s.add(obstacle{rect: sh.rect, shape: sh}) }

// cost sums the price of what r overlaps, once for each cell that they share. A nil price counts 1 for each.
func (s *space) cost(r rect, price func(*obstacle) float64) float64 {
	total := 0.0
	for cell := range cellsOf(r) {
		for _, o := range s.cells[cell] {
			switch {
			case !o.overlaps(r):
			case price == nil:
				total++
			default:
				total += price(o)
			}
		}
	}
	return total
}
