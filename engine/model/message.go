package model

import (
	"cmp"
	"slices"
	"strconv"

	"castile/xpdl"
)

// A channel is the activities that message flows connect. They all use one message name.
type channel struct {
	name  string
	flows []*xpdl.MessageFlow
}

func (ch *channel) endsAt(a *xpdl.Activity) bool {
	return ch != nil && slices.ContainsFunc(ch.flows, func(f *xpdl.MessageFlow) bool { return f.Target.Activity == a })
}

// nameMessages groups message flows that share an activity, and names each group.
func (c *compiler) nameMessages(packages []*xpdl.Package) {
	c.channels = map[*xpdl.Activity]*channel{}
	touching := map[*xpdl.Activity][]*xpdl.MessageFlow{}
	var ends []xpdl.Endpoint
	for _, pkg := range packages {
		for _, flow := range pkg.MessageFlows {
			for _, end := range c.talkingEnds(flow) {
				touching[end.Activity] = append(touching[end.Activity], flow)
				ends = append(ends, end)
			}
			c.checkFlow(flow)
		}
	}
	labels, seen := idSet{}, map[*xpdl.MessageFlow]bool{}
	for _, first := range ends {
		if c.channels[first.Activity] != nil {
			continue
		}
		ch, members := &channel{}, []xpdl.Endpoint{first}
		var bound, declared, label string
		for i := 0; i < len(members); i++ {
			a := members[i].Activity
			c.channels[a] = ch
			bound, declared = cmp.Or(bound, c.boundMessage(members[i])), cmp.Or(declared, declaredName(a))
			for _, flow := range touching[a] {
				if !seen[flow] {
					seen[flow] = true
					ch.flows, members = append(ch.flows, flow), append(members, c.talkingEnds(flow)...)
					declared, label = cmp.Or(declared, messageOf(flow.Message).Name), cmp.Or(label, flow.Name)
				}
			}
		}
		if ch.name = cmp.Or(bound, declared); ch.name == "" {
			ch.name = labels.claim(cmp.Or(label, ch.flows[0].ID), "")
		}
	}
}

// talkingEnds returns the ends of a flow that send or await a message.
func (c *compiler) talkingEnds(flow *xpdl.MessageFlow) []xpdl.Endpoint {
	return slices.DeleteFunc([]xpdl.Endpoint{flow.Source, flow.Target}, func(end xpdl.Endpoint) bool { return !c.talks(end) })
}

func (c *compiler) talks(end xpdl.Endpoint) bool {
	a := end.Activity
	return a != nil && (a.Kind == xpdl.SendTask || a.Kind == xpdl.ReceiveTask || a.Trigger(xpdl.MessageTrigger) != nil || c.boundMessage(end) != "")
}

func (c *compiler) boundMessage(end xpdl.Endpoint) string {
	if b := c.bySource[end.Process]; b != nil {
		return cmp.Or(c.bindings.find(b.keyOf(end.Activity.ID)), &Binding{}).Message
	}
	return ""
}

// checkFlow reports a flow between two activities of which one does nothing with messages.
func (c *compiler) checkFlow(flow *xpdl.MessageFlow) {
	if flow.Source.Activity == nil || flow.Target.Activity == nil {
		return
	}
	for verb, end := range map[string]xpdl.Endpoint{"send": flow.Source, "wait for": flow.Target} {
		if b := c.bySource[end.Process]; b != nil && !c.talks(end) {
			gap := Gap{Key: b.keyOf(end.Activity.ID), Setting: "message"}
			c.warn("not-run", flow.Pos, "%s does not %s the message that this flow carries, since it is no message task or event; "+
				"make it one, or choose a name for the message and %s", quote(end.Activity.Label()), verb, gap.remedy())
		}
	}
}

// messageOf returns an empty message for none.
func messageOf(m *xpdl.Message) *xpdl.Message { return cmp.Or(m, &xpdl.Message{}) }

func activityMessage(a *xpdl.Activity) *xpdl.Message {
	if t := a.Trigger(xpdl.MessageTrigger); t != nil {
		return messageOf(t.Message)
	}
	return messageOf(a.Request)
}

func declaredName(a *xpdl.Activity) string { return activityMessage(a).Name }

// thrownOperation returns the operation that a message event calls. One that a step of the process receives is being answered.
func (s *step) thrownOperation() *xpdl.Operation {
	a := s.activity
	t := a.Trigger(xpdl.MessageTrigger)
	if t == nil || t.Operation == nil || !a.Event.Throw || len(a.Event.Triggers) > 1 || s.channels[a] != nil || s.binding.Message != "" {
		return nil
	}
	for _, flow := range s.Source.Flows() {
		if slices.ContainsFunc(flow.Activities, func(other *xpdl.Activity) bool { return receives(other, t.Operation.Name) }) {
			return nil
		}
	}
	return t.Operation
}

func receives(a *xpdl.Activity, operation string) bool {
	if t := a.Trigger(xpdl.MessageTrigger); t != nil {
		return !a.Event.Throw && t.Operation != nil && t.Operation.Name == operation
	}
	return a.Kind == xpdl.ReceiveTask && a.Operation != nil && a.Operation.Name == operation
}

// message compiles the sending or catching of a message or signal.
func (s *step) message(kind TriggerKind, name string, m *xpdl.Message, thrown bool) *Trigger {
	b, m := s.binding, messageOf(m)
	t := &Trigger{Kind: kind, Name: cmp.Or(b.Message, m.Name, name, m.ID, s.node.Label())}
	keys := memberNames(m.Arguments)
	if ch := s.channels[s.activity]; ch != nil && kind == MessageTrigger {
		t.Name = cmp.Or(b.Message, ch.name)
		// Actual parameters map by position, so both ends use the sender's names for them.
		if sender := ch.flows[0].Source.Activity; sender != nil && len(activityMessage(sender).Arguments) == len(keys) {
			keys = memberNames(activityMessage(sender).Arguments)
		}
	}
	if b.Correlate != nil {
		t.Key = s.formula(b.Correlate, stringType, s.use("the correlation key"))
	} else if kind == MessageTrigger && s.activity.Kind != xpdl.StartEvent {
		t.Key = s.correlation
	}
	if thrown {
		t.Payload = s.payload(keys, m.Arguments)
	} else {
		t.Output = s.unpack(keys, m.Arguments)
	}
	return t
}

func (s *step) payload(keys []string, arguments []xpdl.Argument) *Formula {
	u := s.use("the message")
	if s.binding.Input != nil || len(arguments) == 0 {
		return s.formula(s.binding.Input, nil, u)
	}
	tree := &Source{Pos: s.node.Pos}
	for i, argument := range arguments {
		tree.add(keys[i], written(argument.Value))
	}
	return s.formula(tree, nil, u.repairedBy(s.gap("input", "")))
}

func (s *step) unpack(keys []string, arguments []xpdl.Argument) []Assignment {
	u := s.use("the output").with("message", nil)
	if s.binding.Output != nil {
		return s.outputs(s.binding.Output, u)
	}
	var output []Assignment
	for i, argument := range arguments {
		if target := written(argument.Value); target != nil {
			output = append(output, s.assignment(target, member("message", keys[i], target.Pos), u.repairedBy(s.gap("output", ""))))
		}
	}
	return output
}

// memberNames returns the keys under which a message carries its actual parameters.
func memberNames(arguments []xpdl.Argument) []string {
	names, taken := make([]string, len(arguments)), idSet{}
	for i, argument := range arguments {
		name := cmp.Or(argument.Formal, argument.Value.Text)
		if !simpleName.MatchString(name) {
			name = "part" + strconv.Itoa(i+1)
		}
		names[i] = taken.claim(name, "")
	}
	return names
}
