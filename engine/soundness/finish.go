package soundness

import (
	"slices"

	"castile/engine/model"
	"castile/finding"
)

// A prospect says which vertices, of a process and of all that it calls, can lead to a normal end.
// It takes every exception path to be open, so it errs towards finding that they can.
type prospect struct {
	entries map[*model.Graph]*vertex
	order   []*vertex
	ends    set // all its tokens can end
	escapes set // it can withdraw those that cannot
}

// inner returns the graph that must finish before a token leaves the node, if there is one.
func inner(node *model.Node) *model.Graph {
	switch loop := node.Loop; {
	case loop != nil && (loop.Over != nil || loop.TestBefore): // it may have no runs
		return nil
	case node.Subflow != nil && !node.Subflow.Async:
		return node.Subflow.Process.Body
	}
	return node.Body
}

func throwsError(node *model.Node) bool {
	return node.Kind == model.Throw && node.Trigger != nil && node.Trigger.Kind == model.ErrorTrigger
}

func (p *prospect) add(g *model.Graph) {
	if g == nil || p.entries[g] != nil {
		return
	}
	n := build(g)
	p.entries[g] = n.entry.to
	for _, node := range g.Nodes {
		p.add(inner(node))
	}
	p.order = append(p.order, n.downstreamFirst()...)
}

func (p *prospect) finishes(g *model.Graph) bool {
	return g == nil || p.ends[p.entries[g]] || p.escapes[p.entries[g]]
}

func (p *prospect) passes(v *vertex) bool {
	return !v.splits || !throwsError(v.node) && p.finishes(inner(v.node))
}

func prospectOf(g *model.Graph) *prospect {
	p := &prospect{entries: map[*model.Graph]*vertex{}, ends: set{}, escapes: set{}}
	p.add(g)
	ends := func(v *vertex) bool { return p.passes(v) && slices.ContainsFunc(v.outcomes, p.ends.admits) }
	escapes := func(v *vertex) bool {
		return p.passes(v) && (v.halts || v.cancels && p.ends[v] || slices.ContainsFunc(v.out, p.escapes.entered))
	}
	for grew := true; grew && !p.finishes(g); {
		grew = p.ends.grow(p.order, ends)
		grew = p.escapes.grow(p.order, escapes) || grew
	}
	return p
}

// obstacles returns the first nodes of g that no token gets past.
func (p *prospect) obstacles(g *model.Graph) (nodes []*model.Node) {
	flood([]*arc{{to: p.entries[g]}}, func(v *vertex) bool {
		if !p.passes(v) && !slices.Contains(nodes, v.node) {
			nodes = append(nodes, v.node)
		}
		return p.passes(v)
	})
	return nodes
}

// cause looks within an obstacle for an error event, and else for a call back to a graph that is still open.
func (p *prospect) cause(node *model.Node, open map[*model.Graph]bool) (found *model.Node) {
	g := inner(node)
	if throwsError(node) || open[g] {
		return node
	}
	if _, seen := open[g]; seen {
		return nil
	}
	open[g] = true
	defer func() { open[g] = false }()
	for _, obstacle := range p.obstacles(g) {
		if cause := p.cause(obstacle, open); cause != nil && (found == nil || throwsError(cause) && !throwsError(found)) {
			found = cause
		}
	}
	return found
}

// neverFinishes reports a process that no run brings to a normal end, if an error event or recursion is why.
func neverFinishes(findings *finding.List, process *model.Process) {
	if !slices.ContainsFunc(process.Nodes, func(n *model.Node) bool { return throwsError(n) || n.Subflow != nil }) {
		return
	}
	p := prospectOf(process.Body)
	if p.finishes(process.Body) {
		return
	}
	cause := p.cause(&model.Node{Body: process.Body}, map[*model.Graph]bool{})
	if cause == nil {
		return
	}
	pos := at(cause)
	if !slices.Contains(process.Nodes, cause) {
		pos = placeOf(process)
	}
	if throwsError(cause) {
		findings.Add(finding.Warning, "always-fails", pos, "%q can only end in an error that nothing in it catches, as at %q; "+
			"add a way to a normal end, or run it only as a subflow whose caller catches the error", process.ID, cause.Label())
	} else {
		findings.Add(finding.Error, "endless-recursion", pos, "%q can never finish, because every way leads to a subflow that calls itself again, as at %q; "+
			"add a way past that step", process.ID, cause.Label())
	}
}
