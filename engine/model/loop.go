package model

import (
	"cmp"

	"castile/value"
	"castile/xpdl"
)

func (s *step) compileLoop() {
	drawn, each := s.activity.Loop, s.binding.Each
	switch {
	case each != nil || drawn != nil && drawn.MultiInstance:
		s.multiInstance(cmp.Or(drawn, &xpdl.Loop{}), cmp.Or(each, &EachSource{}))
	case drawn != nil:
		loop := &Loop{TestBefore: drawn.TestBefore, Maximum: drawn.Maximum}
		s.node.Loop = loop
		if drawn.Maximum <= 0 || drawn.Condition.Text != "" || s.binding.When != nil {
			loop.While = s.condition(s.setting(s.binding.When, drawn.Condition, "when", "the loop condition"))
		}
	}
}

func (s *step) multiInstance(drawn *xpdl.Loop, each *EachSource) {
	over, u := s.setting(each.Over, drawn.Over, "each", "the count or list")
	if u.repair != nil {
		u.repair.Entry = "over"
	}
	loop := &Loop{
		Over:       s.formula(over, nil, u),
		Item:       cmp.Or(each.As, drawn.Item, "item"),
		Sequential: each.Sequential || drawn.Sequential,
		FlowEach:   drawn.Flow == xpdl.FlowEach,
	}
	if each.As == "" && drawn.Item == "" && s.fields[loop.Item] != nil {
		loop.Item = ""
	} else if s.fields[each.As] != nil {
		s.reject("shadowed-name", s.binding.Pos, "the item of %s is called %q, and so is a data field; give `as` another name", s.name(), each.As)
	}
	switch t := loop.Over.result; {
	case isKind(t, value.ListKind):
		loop.itemType = t.Item
	case isKind(t, value.IntegerKind) || isKind(t, value.DecimalKind):
		loop.itemType = integerType
	case !isUntyped(t):
		s.block("type-mismatch", over.Pos, "%s is of type %s; make it a whole number or a list", u.what, t.Kind)
	}
	s.node.Loop = loop
}

// endRuns compiles what a multi-instance loop evaluates as each run ends.
func (s *step) endRuns() {
	loop, drawn, each := s.node.Loop, cmp.Or(s.activity.Loop, &xpdl.Loop{}), cmp.Or(s.binding.Each, &EachSource{})
	if loop == nil || loop.Over == nil {
		return
	}
	switch {
	case each.Until != nil:
		loop.Until = s.condition(each.Until, s.withResult(s.use("the completion condition")))
	case drawn.Flow == xpdl.FlowComplex:
		when, u := s.setting(s.binding.When, drawn.Until, "when", "the flow condition")
		loop.FlowEach, loop.FlowWhen = true, s.condition(when, s.withResult(u))
	case drawn.Flow == xpdl.FlowOne:
		loop.FlowFirst = true
	}
	if each.Collect != nil && each.Into != nil {
		loop.Collect = s.collect(each)
	} else if each.Collect != nil || each.Into != nil {
		s.reject("missing-key", s.binding.Pos, "the `each` of %s needs `collect` and `into` together; add the other", s.name())
	}
}

func (s *step) collect(each *EachSource) *Assignment {
	u := s.withResult(s.use("what is collected"))
	target, list, problem := s.target(each.Into, u)
	var item *value.Type
	if isKind(list, value.ListKind) {
		item = list.Item
	} else if !isUntyped(list) {
		s.block("type-mismatch", each.Into.Pos, "%s collects a list into %s, which is of type %s; name a list", s.name(), each.Into.Text, list.Kind)
	}
	return &Assignment{Target: target, Value: cmp.Or(problem, s.formula(each.Collect, item, u))}
}
