package model

import (
	"fmt"
	"slices"
	"strings"

	"castile/finding"
	"castile/xpdl"
)

// findThrower notes the step whose exception is the only way to this one. A block may catch others within itself.
func (s *step) findThrower(edges map[*xpdl.Transition]*Edge) {
	if len(s.activity.In) != 1 || s.activity.Set != nil || edges[s.activity.In[0]] == nil {
		return
	}
	from, name := s.activity.In[0].From, edges[s.activity.In[0]].Exception
	if event := from.Event; event != nil && event.AttachedTo != nil && len(event.Triggers) == 1 && event.Triggers[0].Kind == xpdl.ErrorTrigger {
		from, name = event.AttachedTo, event.Triggers[0].Name
	}
	if name != "" && from.Set == nil {
		s.thrower, s.exception = s.steps[from], name
	}
}

// checkExceptions compares what each node can raise with what it, and the blocks around it, catch.
func (b *builder) checkExceptions(g *Graph, around []*Node) {
	for _, n := range g.Nodes {
		handlers := append(around, n) //nolint:gocritic // a stack: each node overwrites the one before
		for _, d := range n.Deadlines {
			if !slices.ContainsFunc(handlers, func(h *Node) bool { return h.catches(d.Exception) }) {
				b.reportUnhandled(n, d)
			}
		}
		if n.Call != nil {
			b.checkCaughtNames(n)
		}
		if n.Body != nil {
			b.checkExceptions(n.Body, handlers)
		}
	}
}

// A catcher is an exception edge or error boundary event. Name is "" if it may take any exception.
type catcher struct {
	name string
	pos  finding.Pos
}

func (n *Node) catchers() []catcher {
	var catchers []catcher
	for _, e := range n.Exceptions {
		catchers = append(catchers, catcher{e.Exception, e.Pos})
	}
	for _, boundary := range n.Boundaries {
		if boundary.Trigger.Kind == ErrorTrigger {
			catchers = append(catchers, catcher{boundary.Trigger.Name, boundary.Pos})
		}
	}
	return catchers
}

func (n *Node) catches(exception string) bool {
	return slices.ContainsFunc(n.catchers(), func(c catcher) bool { return c.name == "" || strings.EqualFold(c.name, exception) })
}

func (b *builder) reportUnhandled(n *Node, d *Deadline) {
	var caught []string
	for _, c := range n.catchers() {
		caught = append(caught, c.name)
	}
	remedy := "add an EXCEPTION transition with that name"
	if i := slices.IndexFunc(n.Out, func(e *Edge) bool { return strings.EqualFold(e.Name, d.Exception) }); i >= 0 {
		remedy = fmt.Sprintf("the exit with that label is an ordinary one, so write `conditions: {%s: exception %s}` in castile.yaml",
			b.keyOf(n.Out[i].ID), d.Exception)
	}
	outcome := "it has no effect"
	if d.Interrupting {
		outcome = "it is an incident"
	}
	b.warn("unhandled-deadline", d.Timer.Pos, "no exception transition takes the deadline %q of %s%s, so unless a calling process does, %s; %s",
		d.Exception, quote(n.Label()), finding.Suggest(d.Exception, caught), outcome, remedy)
}

// checkCaughtNames reports near misses only: a service can send fault codes that its contract does not declare.
func (b *builder) checkCaughtNames(n *Node) {
	raised := slices.Concat(n.Call.faults, n.deadlineNames())
	for _, e := range n.Call.Errors {
		raised = append(raised, e.Name)
	}
	for _, c := range n.catchers() {
		if c.name == "" || slices.ContainsFunc(raised, func(name string) bool { return strings.EqualFold(name, c.name) }) {
			continue
		}
		if hint := finding.Suggest(c.name, raised); hint != "" {
			b.warn("unknown-exception", c.pos, "%s.%s declares no fault %q%s, so this path from %s may never be taken; correct the name",
				n.Call.Service, n.Call.Operation, c.name, hint, quote(n.Label()))
		}
	}
}
