package model

import (
	"slices"

	"castile/xpdl"
)

// guard returns the flow's graph, or one that holds it in a hidden block if something watches over all of it.
// Event sub-processes, and the completion condition of an ad hoc flow, become that block's boundary events.
func (f *flowBuilder) guard(flow *xpdl.Flow, steps []*step) *Graph {
	var until *Source
	if flow.AdHoc != nil && len(steps) > 0 {
		f.orderAdHoc(flow)
		until = written(flow.AdHoc.Until)
	}
	inner, outer := f.graph, &Graph{}
	handlers := slices.DeleteFunc(slices.Clone(steps), func(s *step) bool { return !s.handlesEvent() })
	if until == nil && len(handlers) == 0 {
		return inner
	}
	if why := f.unguardable(); why != "" {
		f.warn("not-run", append(handlers, steps...)[0].node.Pos, "event sub-processes and completion conditions are not run in %s; "+
			"put the steps that they watch in a block of their own", why)
		return inner
	}
	block := f.addNode(outer, &Node{ID: f.nodeIDs.claim("~scope", f.ownerID()), Pos: steps[0].node.Pos, Hidden: true, Kind: Block, Body: inner})
	if outer.Starts = []*Node{block}; len(inner.Triggered) > 0 {
		outer.Starts, outer.Triggered = nil, f.liftTriggers(inner, inner.Triggered, outer)
		for _, start := range outer.Triggered {
			f.link(start, block)
		}
	}
	for _, s := range handlers {
		s.node.Graph, outer.Nodes = outer, append(outer.Nodes, s.node)
		for _, event := range f.liftTriggers(s.node.Body, s.node.Body.Starts, outer) {
			block.attach(event, s.startEvents()[0].Event.Interrupting)
			f.link(event, s.node)
		}
	}
	inner.Nodes = slices.DeleteFunc(inner.Nodes, func(n *Node) bool { return n.Graph != inner })
	if until != nil {
		trigger := &Trigger{Kind: ConditionTrigger, Condition: f.condition(until, f.use("the completion condition"))}
		block.attach(f.hideAs(block, outer, &Node{Kind: Catch, Trigger: trigger}, "complete"), true)
	}
	return outer
}

// unguardable says what about the flow a block around it would change, if anything.
func (f *flowBuilder) unguardable() string {
	entries := map[*Node]bool{}
	for _, n := range f.graph.Triggered {
		if n.Hidden { // one trigger of several
			n = n.Out[0].To
		}
		entries[n] = true
	}
	switch {
	case len(entries) > 1 || len(entries) == 1 && len(f.graph.Starts) > 0:
		return "a process with several ways to start"
	case f.owner != nil && f.owner.node.Transaction:
		return "a transaction"
	}
	return ""
}

// handlesEvent reports whether the step is an event sub-process that can be started, and warns of one that cannot.
func (s *step) handlesEvent() bool {
	n, set := s.node, s.activity.Set
	if set == nil || !set.TriggeredByEvent || len(n.In) > 0 {
		return false
	}
	unawaited := func(start *Node) bool { return start.Kind != Catch || start.Trigger.Kind == CompensationTrigger }
	if n.Body == nil || len(n.Out)+len(n.Exceptions)+len(n.Boundaries) > 0 || len(s.startEvents()) != 1 || slices.ContainsFunc(n.Body.Starts, unawaited) {
		s.warn("not-run", n.Pos, "the event sub-process %s is never started; give it no exits and one start event, "+
			"whose trigger is not compensation", s.name())
		return false
	}
	return true
}

func (s *step) startEvents() []*xpdl.Activity {
	return slices.DeleteFunc(slices.Clone(s.activity.Set.Activities), func(a *xpdl.Activity) bool { return a.Kind != xpdl.StartEvent })
}

// liftTriggers moves the waiting that the starts of inner do to new nodes of outer, so that inner is entered plainly.
func (b *builder) liftTriggers(inner *Graph, starts []*Node, outer *Graph) []*Node {
	var lifted []*Node
	for _, n := range starts {
		lifted = append(lifted, b.hideAs(n, outer, &Node{Kind: Catch, Trigger: n.Trigger, OnStart: n.OnStart, OnEnd: n.OnEnd}, string(n.Trigger.Kind)))
		n.Kind, n.Trigger, n.OnStart, n.OnEnd = Pass, nil, nil, nil
	}
	inner.Starts, inner.Triggered = starts[:1], nil
	return lifted
}

// orderAdHoc runs the activities of a sequential ad hoc flow in the order they are written.
func (f *flowBuilder) orderAdHoc(flow *xpdl.Flow) {
	starts := f.graph.Starts
	switch {
	case !flow.AdHoc.Sequential || len(starts) < 2:
	case len(flow.Transitions) > 0 || slices.ContainsFunc(starts, func(n *Node) bool { return n.Hidden }):
		f.warn("not-run", starts[0].Pos, "this ad hoc flow is sequential, but its chains of activities all start at once; join them with transitions")
	default:
		for i, n := range starts[1:] {
			f.link(f.steps[starts[i].Source].last, n)
		}
		f.graph.Starts = starts[:1]
	}
}
