package diagram

import (
	"cmp"
	"slices"

	"castile/xpdl"
)

const (
	headerSize = 26.0 // of the strip that holds a pool's or lane's name
	shapeGap   = 24.0 // the least room between shapes, for an arrow
	maxStretch = 2.6
)

// placeFromFile uses the file's coordinates, stretched until our shapes fit between them. It fails if they never do.
func (p *panel) placeFromFile(pool *xpdl.Pool) bool {
	inLane := false
	for _, s := range p.shapes {
		if s.Bounds == nil {
			return false
		}
		s.resize(min(s.Bounds.Width, 2*taskWidth), min(s.Bounds.Height, 2*taskHeight))
		inLane = inLane || s.Bounds.InLane
	}
	for stretch := 1.0; stretch < maxStretch; stretch += 0.1 {
		for _, s := range p.shapes {
			s.rect = around(writtenCentre(s).times(stretch), s.w, s.h)
		}
		if p.bands = nil; inLane {
			p.stackLanes(pool, pool != nil && pool.Vertical)
		}
		if !p.isRoomy() {
			continue
		}
		for _, guest := range p.extras {
			guest.onTop = guest.Bounds != nil && writtenCentre(guest).y < writtenCentre(guest.host).y
		}
		if !inLane {
			p.addWrittenBands(pool, stretch)
			p.keepBendPoints(stretch)
		}
		return true
	}
	return false
}

// writtenCentre takes a shape of unknown size to be as large as the editors of XPDL 1.0 drew every activity.
func writtenCentre(s *shape) point {
	return point{s.Bounds.X + cmp.Or(s.Bounds.Width, 80)/2, s.Bounds.Y + cmp.Or(s.Bounds.Height, 50)/2}
}

// isRoomy reports whether the shapes keep their distance, without being lost on an empty sheet.
func (p *panel) isRoomy() bool {
	space, extent := newSpace(), rect{}
	for _, s := range p.shapes {
		gap := shapeGap
		if s.Event != nil || s.Kind == xpdl.Route {
			gap /= 2
		}
		room := s.grown(gap / 2)
		if space.cost(room, nil) > 0 {
			return false
		}
		space.add(obstacle{rect: room, shape: s})
		extent = extent.union(room)
	}
	return max(extent.w, extent.h) < 3000+500*float64(len(p.shapes))
}

func (p *panel) keepBendPoints(stretch float64) {
	for _, e := range p.edges {
		if e.Transition != nil && e.from.host == nil {
			for _, at := range e.Points {
				e.path = append(e.path, point{at.X, at.Y}.times(stretch))
			}
		}
	}
}

// addWrittenBands draws the pool and lanes where the file puts them, if that is around the shapes.
func (p *panel) addWrittenBands(pool *xpdl.Pool, stretch float64) {
	if pool == nil || pool.Hidden && len(pool.Lanes) == 0 || pool.Bounds == nil {
		return
	}
	at := func(b *xpdl.Bounds) rect {
		return rect{b.X * stretch, b.Y * stretch, b.Width * stretch, b.Height * stretch}
	}
	frame := at(pool.Bounds)
	var content rect
	for _, s := range p.shapes {
		if content = content.union(s.rect); !frame.contains(s.centre()) {
			return
		}
	}
	// Some editors make the pool as large as their canvas.
	limit := point{content.right(), content.bottom()}.plus(point{taskWidth, taskWidth})
	add := func(r rect, class string, e *xpdl.Element) {
		if r.w, r.h = min(r.w, limit.x-r.x), min(r.h, limit.y-r.y); r.w > headerSize && r.h > headerSize {
			p.bands = append(p.bands, band{r, class, e.ID, e.Name, pool.Vertical})
		}
	}
	if !pool.Hidden {
		add(frame, "pool", &pool.Element)
	}
	for _, lane := range pool.Lanes {
		if lane.Bounds != nil && frame.contains(at(lane.Bounds).centre()) {
			add(at(lane.Bounds), "lane", &lane.Element)
		}
	}
}

func (b band) header() rect {
	if b.vertical {
		return rect{b.x, b.y, b.w, headerSize}
	}
	return rect{b.x, b.y, headerSize, b.h}
}

// stackLanes takes shapes that are placed within their lanes, and sets the lanes side by side, each as large as it needs.
// It works as if lanes were horizontal, and transposes for those that are not.
func (p *panel) stackLanes(pool *xpdl.Pool, vertical bool) {
	turn := func(r rect) rect {
		if vertical {
			return r.transposed()
		}
		return r
	}
	members, extents, whole := map[*xpdl.Lane][]*shape{}, map[*xpdl.Lane]rect{}, rect{}
	for _, s := range p.shapes {
		members[s.Lane] = append(members[s.Lane], s)
		extents[s.Lane], whole = extents[s.Lane].union(turn(s.rect)), whole.union(turn(s.rect))
	}
	const padding, margin = 40.0, 70.0
	left, width, top := whole.x-margin-headerSize, whole.w+2*margin+headerSize, 0.0
	for _, lane := range p.lanesInOrder(pool, members) {
		for _, s := range members[lane] {
			r := turn(s.rect)
			r.y += top + padding - extents[lane].y
			s.rect = turn(r)
		}
		height := extents[lane].h + 2*padding
		if lane != nil && (len(members) > 1 || lane.Name != "") {
			p.bands = append(p.bands, band{turn(rect{left, top, width, height}), "lane", lane.ID, laneName(lane), vertical})
		}
		top += height
	}
	if pool != nil && !pool.Hidden && len(p.bands) > 0 {
		frame := band{turn(rect{left - headerSize, 0, width + headerSize, top}), "pool", pool.ID, pool.Name, vertical}
		p.bands = slices.Insert(p.bands, 0, frame)
	}
}

// lanesInOrder returns the lanes that hold something, in the pool's order. Shapes in no lane share a nil one.
func (p *panel) lanesInOrder(pool *xpdl.Pool, members map[*xpdl.Lane][]*shape) []*xpdl.Lane {
	var candidates, lanes []*xpdl.Lane
	if pool != nil {
		candidates = slices.Clone(pool.Lanes)
	}
	for _, s := range p.shapes {
		candidates = append(candidates, s.Lane)
	}
	listed := map[*xpdl.Lane]bool{}
	for _, lane := range candidates {
		if members[lane] != nil && !listed[lane] {
			listed[lane], lanes = true, append(lanes, lane)
		}
	}
	return lanes
}

// laneName shows a nested lane under its parent's name.
func laneName(lane *xpdl.Lane) string {
	if lane.Parent != nil && lane.Parent.Name != "" {
		return lane.Parent.Name + " / " + lane.Name
	}
	return lane.Name
}
