package model

import (
	"cmp"
	"slices"

	"castile/finding"
	"castile/xpdl"
)

// event compiles a start, intermediate or end event. With several triggers, each gets a hidden node.
func (s *step) event() {
	n, event := s.node, s.activity.Event
	var parts []*Node
	for _, t := range event.Triggers {
		if t.Kind != xpdl.LinkTrigger {
			parts = append(parts, s.eventPart(t))
		}
	}
	if kind := s.boundTrigger(); kind != "" {
		parts = append(parts, s.eventPart(&xpdl.Trigger{Kind: kind, Pos: n.Pos}))
	}
	s.checkBinding(s.binding, parts)
	switch {
	case len(parts) == 0:
	case len(parts) == 1:
		n.Kind, n.Trigger = parts[0].Kind, parts[0].Trigger
		s.place(n)
	case event.Throw:
		s.throwAll(parts)
	case event.AttachedTo != nil || s.activity.Kind == xpdl.StartEvent:
		s.enterByAny(parts)
	default:
		s.awaitSeveral(parts)
	}
}

// boundTrigger returns the trigger that castile.yaml gives a plain event, if any. A boundary event always needs one.
func (s *step) boundTrigger() xpdl.TriggerKind {
	switch b := s.binding; {
	case len(s.activity.Event.Triggers) > 0:
	case b.Timer != nil && !s.activity.Event.Throw:
		return xpdl.TimerTrigger
	case b.When != nil && !s.activity.Event.Throw:
		return xpdl.ConditionTrigger
	case b.Message != "":
		return xpdl.MessageTrigger
	case s.activity.Event.AttachedTo != nil:
		s.warn("no-trigger", s.node.Pos, "the boundary event %s has no trigger, so it waits for a message of its own name; "+
			"for a timer, %s", s.name(), s.gap("timer", "").remedy())
		return xpdl.MessageTrigger
	}
	return ""
}

func (s *step) followLink() {
	if t := s.activity.Trigger(xpdl.LinkTrigger); t != nil && s.activity.Event.Throw && s.nodeOf(t.Activity) != nil {
		s.link(s.last, s.nodeOf(t.Activity))
	}
}

// place lists a Catch node with the activity that it is attached to, or among the starts that have a trigger.
func (s *step) place(n *Node) {
	event := s.activity.Event
	if host := s.nodeOf(event.AttachedTo); host != nil {
		host.attach(n, event.Interrupting)
	} else if s.activity.Kind == xpdl.StartEvent {
		s.graph.Triggered = append(s.graph.Triggered, n)
	}
}

func (n *Node) attach(event *Node, interrupting bool) {
	event.AttachedTo, event.Interrupting = n, interrupting || event.Trigger.Kind == ErrorTrigger || event.Trigger.Kind == CancelTrigger
	n.Boundaries = append(n.Boundaries, event)
}

func (s *step) enterByAny(parts []*Node) {
	if s.activity.Event.All {
		s.warn("not-run", s.node.Pos, "%s asks for all of its triggers, but the first one fires it; wait for the others in an intermediate event", s.name())
	}
	for _, part := range parts {
		s.place(s.hide(s.graph, part, string(part.Trigger.Kind)))
		s.link(part, s.node)
	}
}

func (s *step) throwAll(parts []*Node) {
	final := func(n *Node) bool {
		return n.Trigger.Kind == ErrorTrigger || n.Trigger.Kind == CancelTrigger || n.Trigger.Kind == TerminateTrigger
	}
	for _, last := range []bool{false, true} { // nothing runs after a final one
		for _, part := range parts {
			if final(part) == last && (s.last == s.node || !final(s.last)) {
				s.link(s.last, s.hide(s.graph, part, string(part.Trigger.Kind)))
				s.last = part
			}
		}
	}
}

func (s *step) awaitSeveral(parts []*Node) {
	s.last = s.hide(s.graph, &Node{}, "fired")
	if s.activity.Event.All {
		s.last.Join = AllJoin
	} else {
		s.node.Split = EventSplit
	}
	for _, part := range parts {
		s.link(s.node, s.hide(s.graph, part, string(part.Trigger.Kind)))
		s.link(part, s.last)
	}
}

func (s *step) eventPart(t *xpdl.Trigger) *Node {
	if s.activity.Event.Throw && t.Kind != xpdl.TimerTrigger && t.Kind != xpdl.ConditionTrigger {
		return &Node{Kind: Throw, Trigger: s.trigger(t, true)}
	}
	return &Node{Kind: Catch, Trigger: s.trigger(t, false)}
}

func (s *step) trigger(t *xpdl.Trigger, thrown bool) *Trigger {
	switch t.Kind {
	case xpdl.MessageTrigger:
		return s.message(MessageTrigger, t.Name, t.Message, thrown)
	case xpdl.SignalTrigger:
		return s.message(SignalTrigger, t.Name, t.Message, thrown)
	case xpdl.EscalationTrigger: // like a message within the conversation, it stops nothing and may go unheard
		return &Trigger{Kind: MessageTrigger, Name: "escalation:" + t.Name}
	case xpdl.TimerTrigger:
		timer := s.timer(s.setting(s.binding.Timer, t.Time, "timer", "the time"))
		timer.endless = t.Cycle && s.binding.Timer == nil && s.activity.Kind == xpdl.StartEvent
		return &Trigger{Kind: TimerTrigger, Timer: timer}
	case xpdl.ConditionTrigger:
		return &Trigger{Kind: ConditionTrigger, Name: t.Name, Condition: s.condition(s.setting(s.binding.When, t.Condition, "when", "the condition"))}
	case xpdl.CompensationTrigger:
		return &Trigger{Kind: CompensationTrigger, Activity: s.nodeOf(t.Activity)}
	}
	return &Trigger{Kind: TriggerKind(t.Kind), Name: t.Name}
}

// setting returns a formula that the step cannot do without: the binding's if it has one, else the XPDL's, even if empty.
func (s *step) setting(bound *Source, drawn xpdl.Expr, setting, what string) (*Source, use) {
	if bound != nil {
		return bound, s.use(what)
	}
	return cmp.Or(written(drawn), &Source{Pos: s.node.Pos}), s.use(what).repairedBy(s.gap(setting, ""))
}

func (s *step) deadlines() {
	n, replacements := s.node, s.binding.Deadlines
	for _, d := range s.activity.Deadlines {
		name := cmp.Or(d.Exception, "deadline")
		source, u := s.setting(nil, d.When, "deadlines", "the deadline")
		u.repair.Entry = name
		if i := slices.IndexFunc(replacements, func(r NamedSource) bool { return r.Name == name }); i >= 0 {
			source, u = replacements[i].Source, s.use("the deadline")
		}
		n.Deadlines = append(n.Deadlines, &Deadline{Timer: s.timer(source, u), Exception: name, Interrupting: !d.Async})
	}
	drawn := n.deadlineNames()
	for _, r := range replacements {
		if !slices.Contains(drawn, r.Name) {
			n.Deadlines = append(n.Deadlines, &Deadline{Timer: s.timer(r.Source, s.use("the deadline")), Exception: r.Name, Interrupting: true})
			if hint := finding.Suggest(r.Name, drawn); hint != "" {
				s.warn("unknown-deadline", r.Pos, "%s has no deadline %q%s, so this adds one; correct the name if it should replace one", s.name(), r.Name, hint)
			}
		}
	}
}

func (n *Node) deadlineNames() []string {
	var names []string
	for _, d := range n.Deadlines {
		names = append(names, d.Exception)
	}
	return names
}
