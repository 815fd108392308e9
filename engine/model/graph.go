package model

import (
	"slices"

	"castile/value"
	"castile/xpdl"
)

// maxNodes bounds a process once every block has its own copy of its activity set.
const maxNodes = 100_000

// A flowBuilder compiles a process's flow, or one use of an activity set.
type flowBuilder struct {
	*builder
	graph *Graph
	owner *step // the block; nil for the process's body
	steps map[*xpdl.Activity]*step
}

// A step is an activity on its way to becoming a node.
type step struct {
	*flowBuilder
	activity *xpdl.Activity
	node     *Node
	binding  *Binding    // never nil
	key      string      // of its binding
	last     *Node       // where its exits begin: node, or a hidden one after it
	call     *Call       // if that is all its work
	reply    *value.Type // of its call or subflow
	undoes   *Node       // if it is a Compensation
	compiled bool

	// These are set if one named exception of another step is the only way in.
	thrower   *step
	exception string
}

func (b *builder) compileFlow(flow *xpdl.Flow, owner *step) *Graph {
	f := &flowBuilder{builder: b, graph: &Graph{}, owner: owner, steps: map[*xpdl.Activity]*step{}}
	// Every id here is claimed before a block can take it.
	var steps []*step
	for _, a := range flow.Activities {
		if !marksCompensation(a) {
			steps = append(steps, f.newStep(a))
		}
	}
	edges := map[*xpdl.Transition]*Edge{}
	for _, t := range flow.Transitions {
		if f.steps[t.From] != nil && f.steps[t.To] != nil {
			edges[t] = f.transition(t)
		}
	}
	// A step's formulas can read the names of its own loop, and of the loop whose run it undoes.
	for _, s := range steps {
		s.compileLoop()
		if handler := f.steps[s.compensation()]; handler != nil {
			s.node.Compensation, handler.undoes = handler.node, s.node
		}
	}
	for _, s := range steps {
		s.findThrower(edges)
	}
	for _, s := range steps {
		s.compile()
	}
	for _, s := range steps {
		s.connectExits(edges)
	}
	for _, s := range steps {
		s.chooseJoin()
		s.chooseSplit()
	}
	f.chooseStarts(flow, steps)
	return f.guard(flow, steps)
}

// marksCompensation reports whether a is a boundary event that only points at its activity's Compensation.
func marksCompensation(a *xpdl.Activity) bool {
	return a.Event != nil && a.Event.AttachedTo != nil && len(a.Event.Triggers) == 1 && a.Event.Triggers[0].Kind == xpdl.CompensationTrigger
}

// use describes a formula in the flow, which can read the names of the loops around it.
func (f *flowBuilder) use(what string) use {
	u := newUse(what)
	if f.owner != nil {
		u.names = f.owner.use("").names
	}
	return u
}

func (f *flowBuilder) ownerID() string {
	if f.owner == nil {
		return ""
	}
	return f.owner.node.ID
}

func (f *flowBuilder) newStep(a *xpdl.Activity) *step {
	n := f.addNode(f.graph, &Node{ID: f.nodeIDs.claim(a.ID, f.ownerID()), Name: a.Name, Pos: a.Pos, Source: a})
	s := &step{flowBuilder: f, activity: a, node: n, last: n, key: f.keyOf(a.ID)}
	s.binding = s.findBinding()
	f.definition.superseded.mark(a.Pos, len(s.binding.actions()) > 0 || s.binding.Input != nil || s.binding.Output != nil || s.binding.Each != nil)
	f.steps[a] = s
	return s
}

func (b *builder) addNode(g *Graph, n *Node) *Node {
	n.Index, n.Graph = len(b.Nodes), g
	b.Nodes, g.Nodes = append(b.Nodes, n), append(g.Nodes, n)
	return n
}

// hide adds n to g as a part of the step's node.
func (s *step) hide(g *Graph, n *Node, role string) *Node { return s.hideAs(s.node, g, n, role) }

func (b *builder) hideAs(whole *Node, g *Graph, n *Node, role string) *Node {
	n.ID, n.Name, n.Pos, n.Hidden = b.nodeIDs.claim(whole.ID+"."+role, ""), whole.Label(), whole.Pos, true
	return b.addNode(g, n)
}

func (b *builder) addEdge(e *Edge) *Edge {
	e.Index = len(b.Edges)
	b.Edges = append(b.Edges, e)
	return e
}

// link joins two nodes by an edge that no transition stands for.
func (b *builder) link(from, to *Node) {
	e := b.addEdge(&Edge{ID: b.edgeIDs.claim(from.ID+">"+to.ID, ""), Pos: from.Pos, From: from, To: to})
	from.Out, to.In = append(from.Out, e), append(to.In, e)
}

func (f *flowBuilder) chooseStarts(flow *xpdl.Flow, steps []*step) {
	g, starts := f.graph, flow.Starts
	if f.owner != nil && f.owner.activity.SetStart != nil {
		starts = []*xpdl.Activity{f.owner.activity.SetStart}
	}
	for _, s := range steps {
		if s.activity.Instantiate && f.owner == nil {
			g.Triggered = append(g.Triggered, s.waiters()...)
		}
		if a := s.activity; a.Kind == xpdl.StartEvent && len(a.Event.Triggers) > 0 && s.replaced() { // it has lost its trigger
			g.Starts = append(g.Starts, s.node)
		}
	}
	listed := map[*Node]bool{}
	for _, n := range slices.Concat(g.Starts, g.Triggered) {
		listed[n] = true
	}
	for _, a := range starts {
		s := f.steps[a]
		if s != nil && !listed[s.node] && (a.Set == nil || !a.Set.TriggeredByEvent) {
			g.Starts = append(g.Starts, s.node)
		}
	}
	if f.owner != nil { // no instance begins within a block, so it waits for the trigger
		if len(g.Starts) == 0 {
			g.Starts = g.Triggered
		}
		g.Triggered = nil
	}
}

// waiters returns the nodes that wait on the step's behalf.
func (s *step) waiters() []*Node {
	if s.node.Kind == Catch {
		return []*Node{s.node}
	}
	var nodes []*Node
	if s.last.Split == EventSplit {
		for _, e := range s.last.Out {
			if e.To.Kind == Catch {
				nodes = append(nodes, e.To)
			}
		}
	}
	return nodes
}

// assignAroundProcess gives the process's own assignments to the nodes at which it begins and ends.
func (b *builder) assignAroundProcess() {
	onStart, onEnd := b.assignments(b.Source.Assignments, newUse("an assignment of "+quote(b.Source.Label())))
	for _, n := range slices.Concat(b.Body.Starts[:min(1, len(b.Body.Starts))], b.Body.Triggered) {
		n.OnStart = slices.Concat(onStart, n.OnStart)
	}
	for _, n := range b.Body.Nodes {
		if len(n.Out) == 0 {
			n.OnEnd = slices.Concat(n.OnEnd, onEnd)
		}
	}
}
