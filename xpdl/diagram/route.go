package diagram

import (
	"cmp"
	"math"
	"slices"

	"castile/xpdl"
)

// What a route is charged, in pixels of length.
const (
	bendCost     = 30
	crossingCost = 40
	sharingCost  = 400 // for running along an edge that has neither end in common
	shapeCost    = 3000
)

const (
	stub  = 16.0 // how far an edge runs straight out of a shape
	track = 14.0 // between parallel detours
)

// route gives every edge its path, short edges first so that the long ones go around them.
func (p *panel) route(space *space) {
	span := func(e *edge) float64 { return e.to.centre().minus(e.from.centre()).length() }
	edges := slices.Clone(p.edges)
	slices.SortStableFunc(edges, func(a, b *edge) int { return cmp.Compare(span(a), span(b)) })
	for _, e := range edges {
		if e.path = e.throughBendPoints(); e.path == nil || e.obstruction(e.path, space) >= sharingCost {
			e.path = e.cheapestPath(space)
		}
		for i := 1; i < len(e.path); i++ {
			space.add(obstacle{rect: between(e.path[i-1], e.path[i]).grown(2), edge: e})
		}
	}
}

// throughBendPoints joins the file's points to our shapes, which may not be the size of the editor's.
// It returns nil unless the result has only right angles.
func (e *edge) throughBendPoints() []point {
	bends := slices.DeleteFunc(e.path, func(p point) bool { return e.from.grown(stub).contains(p) || e.to.grown(stub).contains(p) })
	if len(bends) == 0 {
		return nil
	}
	path := slices.Concat([]point{e.from.facing(bends[0])}, bends, []point{e.to.facing(bends[len(bends)-1])})
	for i := 1; i < len(path); i++ {
		if step := between(path[i-1], path[i]); min(step.w, step.h) > 2 {
			return nil
		}
	}
	return path
}

// facing returns the place on the outline from which an edge runs towards p.
func (s *shape) facing(p point) point {
	inner := s.grown(-8)
	if !s.isBox() {
		inner = around(s.centre(), 0, 0)
	}
	offset := p.minus(s.centre())
	if math.Abs(offset.x)-s.w/2 > math.Abs(offset.y)-s.h/2 {
		return point{s.centre().x + math.Copysign(s.w/2, offset.x), min(max(p.y, inner.y), inner.bottom())}
	}
	return point{min(max(p.x, inner.x), inner.right()), s.centre().y + math.Copysign(s.h/2, offset.y)}
}

func (s *shape) isBox() bool { return s.Event == nil && s.Kind != xpdl.Route }

// cheapestPath tries the simple right-angled paths between every two sides.
func (e *edge) cheapestPath(space *space) []point {
	var best []point
	least := math.Inf(1)
	var buffer [6]point
	try := func(points ...point) {
		path, cost := simplify(buffer[:0], points)
		if cost < least {
			if cost += e.obstruction(path, space); cost < least {
				best, least = slices.Clone(path), cost
			}
		}
	}
	both := e.from.anchor().union(e.to.rect)
	for _, out := range sides {
		for _, in := range sides {
			if e.from.host != nil && out != e.from.outward() || e.from == e.to && in == out {
				continue
			}
			start, end := e.ports(out, in)
			a, b := start.plus(out.times(stub)), end.plus(in.times(stub))
			if out.plus(in) == (point{}) && end.minus(start) == out.times(end.minus(start).length()) {
				try(start, end)
			}
			for _, x := range channels(a.x, b.x, both.x, both.right()) {
				try(start, a, point{x, a.y}, point{x, b.y}, b, end)
			}
			for _, y := range channels(a.y, b.y, both.y, both.bottom()) {
				try(start, a, point{a.x, y}, point{b.x, y}, b, end)
			}
		}
	}
	if best == nil {
		return []point{e.from.centre(), e.to.centre()}
	}
	return best
}

// ports returns the two ends. A box's port slides along its side if that makes the edge straight.
func (e *edge) ports(out, in point) (start, end point) {
	start, end = e.from.port(out), e.to.port(in)
	if out.plus(in) != (point{}) || e.from == e.to {
		return start, end
	}
	level := func(p, with point) point {
		if out.x != 0 {
			return point{p.x, with.y}
		}
		return point{with.x, p.y}
	}
	slides := func(s *shape, from, to point) bool {
		slack := 4.0
		if s.isBox() {
			slack = min(s.w, s.h)/2 - 8
		}
		return to.minus(from).length() <= slack
	}
	if slid := level(end, start); slides(e.to, end, slid) {
		return start, slid
	}
	if slid := level(start, end); slides(e.from, start, slid) {
		return slid, end
	}
	return start, end
}

// channels lists where the middle leg of a path from a to b may run: between them, or outside low and high.
func channels(a, b, low, high float64) []float64 {
	step := math.Copysign(track, b-a)
	at := []float64{(a + b) / 2, a, b, a + step, b - step, a + 2*step, b - 2*step, (a+b)/2 + step}
	for _, out := range []float64{1.5, 2.5, 3.5, 5, 8} {
		at = append(at, high+out*track, low-out*track)
	}
	return at
}

// simplify appends the corners of a path to corners, and prices its length and bends. Turning back costs infinitely much.
func simplify(corners, points []point) ([]point, float64) {
	corners = append(corners, points[0])
	var heading point
	cost := 0.0
	for _, p := range points[1:] {
		step := p.minus(corners[len(corners)-1])
		length := math.Abs(step.x) + math.Abs(step.y)
		switch turn := step.dot(heading); {
		case length < 0.01:
			continue
		case turn < 0:
			return corners, math.Inf(1)
		case turn > 0:
			corners[len(corners)-1] = p
		default:
			corners, cost = append(corners, p), cost+bendCost
		}
		heading, cost = step.times(1/length), cost+length
	}
	if len(corners) < 2 {
		return corners, math.Inf(1)
	}
	if last := len(corners) - 1; last > 1 {
		// A bend close to either end looks cramped.
		cost += max(0, 2*stub-corners[1].minus(corners[0]).length()) + 2*max(0, 2*stub-corners[last].minus(corners[last-1]).length())
	}
	return corners, cost
}

func (e *edge) isPlain() bool { return e.Transition == nil || e.Type == xpdl.Normal && e.text() == "" }

// obstruction prices what a path runs through or along.
func (e *edge) obstruction(path []point, space *space) float64 {
	total := 0.0
	for i := 1; i < len(path); i++ {
		leg := between(path[i-1], path[i])
		total += space.cost(leg.grown(5), func(o *obstacle) float64 {
			switch {
			case o.edge == nil:
				leaves := i == 1 && (o.shape == e.from || o.shape == e.from.anchor())
				enters := i == len(path)-1 && o.shape == e.to
				if (leaves || enters) && !o.grown(-4).overlaps(leg.grown(0.5)) {
					return 0
				}
				return shapeCost
			case (leg.w > leg.h) != (o.w > o.h):
				return crossingCost
			case o.edge.to != e.to && o.edge.from != e.from || !o.grown(-1).overlaps(leg.grown(0.1)):
				return sharingCost
			case e.isPlain() && o.edge.isPlain():
				return 0
			case o.edge.to == e.to:
				return crossingCost
			}
			return sharingCost / 3 // apart, it is clear which exit a label or mark belongs to
		})
	}
	return total
}
