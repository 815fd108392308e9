package model

import (
	"cmp"
	"slices"
	"strings"

	"castile/xpdl"
)

func (b *builder) applicationBinding(id string) *Binding { return b.bindings.find(b.keyOf(id), id) }

// elementBinding returns the binding of a data field or transition if it has the setting, else an empty one.
func (b *builder) elementBinding(id string, has func(*Binding) bool) *Binding {
	binding := b.bindings.entries[b.keyOf(id)]
	if binding == nil || !has(binding) {
		return &Binding{}
	}
	b.applied[binding] = true
	return binding
}

// findBinding returns the activity's binding, laid over its application's if it calls just one.
func (s *step) findBinding() *Binding {
	a := s.activity
	s.bindings.aliases[s.keyOf(a.Name)], s.bindings.aliases[a.ID] = s.key, s.key
	own := s.bindings.find(s.keyOf(s.node.ID), s.key)
	var inherited *Binding
	for _, call := range a.Calls {
		inherited = s.applicationBinding(call.ID)
	}
	switch {
	case len(a.Calls) != 1 || inherited == nil:
		return cmp.Or(own, &Binding{})
	case own == nil:
		return inherited
	}
	return own.over(inherited)
}

// over returns b with what it leaves unsaid taken from base.
func (b *Binding) over(base *Binding) *Binding {
	merged := *b
	if len(b.actions()) == 0 {
		merged.Call, merged.Script, merged.Subflow, merged.Human, merged.Skip = base.Call, base.Script, base.Subflow, base.Human, base.Skip
		merged.Input, merged.Headers, merged.Form = cmp.Or(b.Input, base.Input), cmp.Or(b.Headers, base.Headers), given(b.Form, base.Form)
		merged.Output, merged.Errors = given(b.Output, base.Output), given(b.Errors, base.Errors)
		merged.Performer = cmp.Or(b.Performer, base.Performer)
	}
	merged.Each, merged.Deadlines = cmp.Or(b.Each, base.Each), given(b.Deadlines, base.Deadlines)
	merged.Before, merged.After = given(b.Before, base.Before), given(b.After, base.After)
	merged.At, merged.Receive, merged.Supply = cmp.Or(b.At, base.At), given(b.Receive, base.Receive), given(b.Supply, base.Supply)
	return &merged
}

// given returns own unless it is absent. An empty list counts as given.
func given[T any](own, otherwise []T) []T {
	if own != nil {
		return own
	}
	return otherwise
}

// actions returns the keys that say what the step does.
func (b *Binding) actions() []string {
	var keys []string
	for i, set := range []bool{b.Call != "", b.Script != nil, b.Subflow != "", b.Human, b.Skip} {
		if set {
			keys = append(keys, []string{"call", "script", "subflow", "human", "skip"}[i])
		}
	}
	return keys
}

// checkBinding reports the keys that have no effect on what the step has become.
func (s *step) checkBinding(b *Binding, parts []*Node) {
	if actions := b.actions(); len(actions) > 1 {
		s.reject("binding-conflict", b.Pos, "%s has %s, but a step does one thing; keep one of them", b.Key, strings.Join(actions, " and "))
	}
	is := func(kinds ...Kind) bool {
		return slices.ContainsFunc(parts, func(n *Node) bool { return slices.Contains(kinds, n.Kind) })
	}
	has := func(kinds ...TriggerKind) bool {
		return slices.ContainsFunc(parts, func(n *Node) bool { return n.Trigger != nil && slices.Contains(kinds, n.Trigger.Kind) })
	}
	if is(Unbound) {
		return
	}
	carries, loops := has(MessageTrigger, SignalTrigger), s.activity.Loop != nil && (!s.activity.Loop.MultiInstance || s.activity.Loop.Flow == xpdl.FlowComplex)
	for _, key := range []struct {
		name           string
		given, applies bool
		to             string
	}{
		{"input", b.Input != nil, is(Invoke, Subflow) || carries && is(Throw), "a call, a subflow or a message that is sent"},
		{"output", b.Output != nil, is(Invoke, Subflow) || carries && is(Catch), "a call, a subflow or a message that is awaited"},
		{"headers", b.Headers != nil, is(Invoke), "a call"},
		{"errors", b.Errors != nil, is(Invoke), "a call"},
		{"performer", b.Performer != "", is(Human) || s.activity.Kind == xpdl.Route, "a person's task or choice"},
		{"form", b.Form != nil, is(Human), "a person's task"},
		{"message", b.Message != "", carries, "a step that sends or awaits a message or signal"},
		{"correlate", b.Correlate != nil, has(MessageTrigger), "a step that sends or awaits a message"},
		{"timer", b.Timer != nil, has(TimerTrigger), "a timer event"},
		{"when", b.When != nil, has(ConditionTrigger) || loops, "a conditional event, a standard loop or a complex multi-instance step"},
	} {
		if key.given && !key.applies {
			s.reject("binding-misplaced", b.Pos, "%s has %q, which only %s can use, and %s is not one; remove it", b.Key, key.name, key.to, s.name())
		}
	}
}
