package xpdl

import (
	"math"
	"strconv"
	"strings"
)

// maxCoordinate keeps absurd numbers out of drawings.
const maxCoordinate = 1e7

// coordinate reads a number that may have a decimal comma. A bad one only spoils a drawing, so it is 0.
func coordinate(text string) float64 {
	f, err := strconv.ParseFloat(strings.Replace(strings.TrimSpace(text), ",", ".", 1), 64)
	if err != nil || math.IsNaN(f) || math.Abs(f) > maxCoordinate {
		return 0
	}
	return f
}

// pointOf reads "x<separator>y", and anything after.
func pointOf(text, separator string) (Point, bool) {
	parts := strings.Split(text, separator)
	if len(parts) < 2 {
		return Point{}, false
	}
	return Point{coordinate(parts[0]), coordinate(parts[1])}, true
}

func readPoint(n *node) Point {
	return Point{coordinate(n.attr("XCoordinate", "xpos")), coordinate(n.attr("YCoordinate", "ypos"))}
}

// graphics returns the first NodeGraphicsInfo that places the element, or else the first.
func graphics(owner *node) *node {
	infos := owner.child("NodeGraphicsInfos").settle().all("NodeGraphicsInfo")
	for _, info := range infos {
		if info.child("Coordinates") != nil {
			return info
		}
	}
	return owner.child("NodeGraphicsInfos").child("NodeGraphicsInfo")
}

func readBounds(info *node) *Bounds {
	b := &Bounds{Point: readPoint(info.child("Coordinates")), Width: coordinate(info.attr("Width")), Height: coordinate(info.attr("Height"))}
	if *b == (Bounds{}) {
		return nil
	}
	return b
}

func readPoints(owner *node) []Point {
	for _, info := range owner.child("ConnectorGraphicsInfos").settle().all("ConnectorGraphicsInfo") {
		if points := each(info.all("Coordinates"), readPoint); len(points) > 0 {
			return points
		}
	}
	return nil
}

// place reads an activity's position. XPDL 1.0 had no element for it, and several tools share two conventions.
func (r *reader) place(a *Activity, n *node) {
	info := graphics(n)
	a.Lane = r.lanes[info.attr("LaneId")]
	if info.child("Coordinates") != nil {
		a.Bounds = readBounds(info)
	}
	x, y, at := n.setting("XOffset"), n.setting("YOffset"), n.setting("Coordinates").vendor("Coordinates")
	switch {
	case a.Bounds != nil:
		a.Bounds.InLane = a.Lane != nil && info.has("ToolId", "JaWE")
	case at != nil:
		a.Bounds = &Bounds{Point: readPoint(at)}
	case x != nil && y != nil:
		a.Bounds = &Bounds{Point: Point{coordinate(x.value()), coordinate(y.value())}}
	}
}

func (r *reader) readPool(n *node) *Pool {
	p := &Pool{
		Participant: n.attr("Participant"),
		Vertical:    n.has("Orientation", "VERTICAL"),
		Hidden:      n.has("BoundaryVisible", "false", "0"),
		Bounds:      readBounds(graphics(n)),
	}
	r.element(&p.Element, n)
	nodes := n.list("Lanes", "Lane")
	for _, laneNode := range nodes {
		lane := &Lane{Performers: readPerformers(laneNode), Bounds: readBounds(graphics(laneNode))}
		r.element(&lane.Element, laneNode)
		p.Lanes = append(p.Lanes, lane)
	}
	lanes := byID(p.Lanes)
	for i, lane := range p.Lanes {
		if lane.ID != "" {
			r.lanes[lane.ID] = lane
		}
		nest(lane, lanes[nodes[i].attr("ParentLane")])
		for _, nested := range nodes[i].all("NestedLane") {
			nest(lanes[nested.attr("LaneId")], lane)
		}
	}
	return p
}

// maxLaneDepth bounds every walk up a lane's parents.
const maxLaneDepth = 16

// nest puts a lane in another, unless that would make a cycle.
func nest(lane, parent *Lane) {
	depth := 0
	for above := parent; above != nil; above = above.Parent {
		if depth++; above == lane || depth > maxLaneDepth {
			return
		}
	}
	if lane != nil && parent != nil {
		lane.Parent = parent
	}
}

func (r *reader) readMessageFlow(n *node) *MessageFlow {
	f := &MessageFlow{
		Source: Endpoint{ID: n.attr("Source")}, Target: Endpoint{ID: n.attr("Target")},
		Message: r.readMessage(n.child("Message")), Points: readPoints(n),
	}
	r.element(&f.Element, n)
	return f
}

// readAnnotations collects the associations and artifacts of a package, process or activity set.
func (r *reader) readAnnotations(owner *node) {
	for _, n := range owner.list("Associations", "Association") {
		a := &Association{Source: n.attr("Source"), Target: n.attr("Target"), Points: readPoints(n)}
		r.element(&a.Element, n)
		r.pkg.Associations = append(r.pkg.Associations, a)
	}
	for _, n := range append(owner.list("Artifacts", "Artifact"), owner.list("DataObjects", "DataObject")...) {
		a := &Artifact{Type: "DataObject", Text: n.attr("TextAnnotation"), Bounds: readBounds(graphics(n))}
		r.element(&a.Element, n.settle())
		for _, kind := range []string{"Annotation", "Group"} {
			if n.has("ArtifactType", kind) {
				a.Type = kind
			}
		}
		r.pkg.Artifacts = append(r.pkg.Artifacts, a)
	}
}

// moveLanesWithPools serves tools that measure a lane from its pool's corner.
func moveLanesWithPools(r *reader) {
	for _, pool := range r.pkg.Pools {
		for _, lane := range pool.Lanes {
			lane.Bounds.moveWith(pool)
		}
	}
}

func (b *Bounds) moveWith(pool *Pool) {
	if b != nil && pool.Bounds != nil {
		b.X, b.Y = b.X+pool.Bounds.X, b.Y+pool.Bounds.Y
	}
}

// laneAround returns the smallest lane in which a shape is drawn, for tools that write no LaneId.
func (p *Pool) laneAround(shape *Bounds) *Lane {
	if p == nil || shape == nil {
		return nil
	}
	var found *Lane
	x, y := shape.X+shape.Width/2, shape.Y+shape.Height/2
	for _, lane := range p.Lanes {
		b := lane.Bounds
		if b != nil && b.X <= x && x < b.X+b.Width && b.Y <= y && y < b.Y+b.Height &&
			(found == nil || b.Width*b.Height < found.Bounds.Width*found.Bounds.Height) {
			found = lane
		}
	}
	return found
}
