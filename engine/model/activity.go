package model

import (
	"cmp"
	"slices"

	"castile/xpdl"
)

// compile fills in everything about the step's node but its loop and edges.
func (s *step) compile() {
	if s.compiled {
		return
	}
	if s.compiled = true; s.thrower != nil {
		s.thrower.compile() // its call says what `fault` holds here
	}
	n, a := s.node, s.activity
	switch {
	case a.Event == nil || s.thrownOperation() != nil:
		s.task()
	case !s.replaced():
		s.event()
	case a.Event.AttachedTo != nil:
		s.reject("binding-misplaced", s.binding.Pos, "%s is a boundary event, which cannot do work; bind the step that follows it", s.name())
		s.event()
	default:
		s.task()
	}
	s.call = n.Call
	s.endRuns()
	s.deadlines()
	s.assignAround()
	n.Performer = s.performer()
	s.exchange()
	s.followLink()
}

// name is what findings call the step.
func (s *step) name() string { return quote(s.node.Label()) }

// gap describes the setting of the step's binding that would replace text.
func (s *step) gap(setting, text string) Gap {
	return Gap{Kind: FormulaGap, Key: s.key, Name: s.node.Label(), Pos: s.node.Pos, Setting: setting, Text: text}
}

// use describes a formula of the step, which can read its loop's names.
func (s *step) use(what string) use {
	u := s.flowBuilder.use(what + " of " + s.name())
	if s.thrower != nil {
		u = u.with("fault", faultType(s.thrower.call.Detail(s.exception)))
	}
	for _, n := range []*Node{s.undoes, s.node} {
		if n == nil || n.Loop == nil {
			continue
		}
		if u = u.with("loopCounter", integerType); n.Loop.Item != "" {
			u = u.with(n.Loop.Item, n.Loop.itemType)
		}
	}
	return u
}

// withResult lets a formula that follows the step's work read what came back.
func (s *step) withResult(u use) use {
	switch s.node.Kind {
	case Invoke, Subflow:
		return u.with("reply", s.reply)
	case Catch:
		return u.with("message", nil)
	}
	return u
}

// task gives the node its work. Work in several parts becomes a block of hidden nodes.
func (s *step) task() {
	n, a := s.node, s.activity
	parts := s.parts()
	s.checkBinding(s.binding, parts)
	if automatic := slices.ContainsFunc(parts, func(p *Node) bool { return p.Kind != Human && p.Kind != Pass }); automatic && a.Kind != xpdl.Block {
		if a.ManualStart && !s.replaced() {
			parts = slices.Insert(parts, 0, s.person(s.binding, &signature{}))
		}
		if a.ManualFinish && !s.replaced() {
			parts = append(parts, s.person(s.binding, &signature{}))
		}
	}
	// A person does in one sitting whatever the activity leaves to them in a row.
	parts = slices.CompactFunc(parts, func(a, b *Node) bool { return a.Kind == Human && b.Kind == Human })
	if len(parts) == 1 {
		n.takeWork(parts[0])
		return
	}
	n.Kind, n.Body = Block, &Graph{Starts: parts[:1]}
	s.chain(n.Body, nil, "part", parts)
}

func (n *Node) takeWork(p *Node) {
	n.Kind, n.Script, n.Call, n.Subflow, n.Body, n.Trigger, n.Form = p.Kind, p.Script, p.Call, p.Subflow, p.Body, p.Trigger, p.Form
}

// replaced reports whether the activity's own binding, not an application's, says what it does.
func (s *step) replaced() bool {
	own := s.bindings.find(s.keyOf(s.node.ID), s.key)
	return own != nil && len(own.actions()) > 0
}

// parts returns what the activity does, in order, as nodes that are in no graph yet.
func (s *step) parts() []*Node {
	a := s.activity
	if s.replaced() {
		for _, call := range a.Calls {
			s.supersede(call.Pos)
		}
		if a.Subflow != nil {
			s.supersede(a.Subflow.Pos)
		}
	} else if len(a.Calls) > 1 {
		var parts []*Node
		for _, call := range a.Calls {
			binding := cmp.Or(s.applicationBinding(call.ID), &Binding{})
			part := s.work(binding, s.applicationSignature(call), call)
			s.checkBinding(binding, []*Node{part})
			if binding.At != "" || binding.Receive != nil || binding.Supply != nil {
				s.reject("binding-misplaced", binding.Pos, "%s calls several applications, so `at`, `receive` and `supply` go under %s; move them", s.name(), s.key)
			}
			parts = append(parts, part)
		}
		if b := s.binding; b.Input != nil || b.Output != nil || b.Headers != nil || b.Errors != nil {
			s.reject("binding-misplaced", s.binding.Pos, "%s calls several applications, so no one mapping fits it; bind each application by its id", s.name())
		}
		return parts
	}
	if len(a.Calls) == 1 {
		return []*Node{s.work(s.binding, s.applicationSignature(a.Calls[0]), a.Calls[0])}
	}
	return []*Node{s.work(s.binding, s.ownSignature(), nil)}
}

// work compiles what a binding says, or else what the XPDL says of the call or of the activity.
func (s *step) work(b *Binding, sig *signature, call *xpdl.Call) *Node {
	if len(b.actions()) > 0 && call != nil {
		s.supersede(call.Pos)
		if call.Application != nil && !s.replaced() {
			s.supersede(call.Application.Pos)
		}
	}
	switch {
	case b.Call != "":
		return s.boundCall(b, sig)
	case b.Script != nil:
		return s.script(b.Script, sig, s.use("the script"))
	case b.Subflow != "":
		return s.boundSubflow(b, sig)
	case b.Human:
		return s.person(b, sig)
	case b.Skip:
		return &Node{Kind: Pass}
	case call != nil:
		return s.application(b, sig, call)
	}
	return s.asDrawn(b, sig)
}

func (s *step) application(b *Binding, sig *signature, call *xpdl.Call) *Node {
	app := cmp.Or(call.Application, &xpdl.Application{Element: xpdl.Element{ID: call.ID, Pos: call.Pos}})
	gap := Gap{Kind: ApplicationGap, Key: call.ID, Name: app.Label(), Pos: app.Pos, Setting: "call", Text: app.Native, Parameters: s.parameters(call.Parameters)}
	if slices.Contains(s.Source.Applications, app) { // another process may have its own by that id
		gap.Key = s.keyOf(call.ID)
	}
	switch {
	case call.Operation != nil:
		return s.referencedCall(call.Operation, b, sig, gap)
	case call.Script.Text != "":
		gap.Kind, gap.Setting = FormulaGap, "script"
		u := s.use("the script")
		if call.Script == app.Script { // reported once, however many steps call it
			u.what = "the script of the application " + quote(app.Label())
		} else {
			gap.Key = s.key
		}
		return s.script(written(call.Script), sig, u.repairedBy(gap))
	case app.Form || s.activity.Manual && app.Native == "":
		return s.person(b, sig)
	case call.Application == nil:
		s.supersede(call.Pos) // the importer's finding cannot name the key
		return s.unbound(gap, s.name()+" calls the application "+quote(call.ID)+", which the package does not declare")
	case app.Native != "":
		return s.unbound(gap, "the application "+quote(app.Label())+" is "+app.Native+", which only its vendor's engine can run")
	}
	if len(call.Parameters) == 0 && len(s.activity.Calls) == 1 { // a placeholder, which unrelated steps often share
		gap = s.gap("call", "")
		gap.Kind = StepGap
		return s.unbound(gap, "nothing says what "+s.name()+" does with the application "+quote(app.Label()))
	}
	return s.unbound(gap, "nothing says what the application "+quote(app.Label())+" does")
}

// asDrawn compiles an activity that calls no application.
func (s *step) asDrawn(b *Binding, sig *signature) *Node {
	a, gap := s.activity, s.gap("call", "")
	gap.Kind = StepGap
	switch {
	case a.Kind == xpdl.Route:
		return &Node{Kind: Pass}
	case a.Event != nil:
		return s.referencedCall(s.thrownOperation(), b, sig, gap)
	case a.Kind == xpdl.Block:
		return s.blockBody(gap)
	case a.Kind == xpdl.SubflowTask:
		return s.drawnSubflow(b, sig, gap)
	case a.Kind == xpdl.ReceiveTask || a.Kind == xpdl.NoTask && b.Message != "" && s.channels[a].endsAt(a):
		return &Node{Kind: Catch, Trigger: s.message(MessageTrigger, "", a.Request, false)}
	case a.Operation != nil && (a.Kind == xpdl.ServiceTask || a.Kind == xpdl.SendTask && b.Message == ""):
		return s.referencedCall(a.Operation, b, sig, gap)
	case a.Kind == xpdl.SendTask || a.Kind == xpdl.NoTask && b.Message != "":
		return &Node{Kind: Throw, Trigger: s.message(MessageTrigger, "", a.Request, true)}
	case a.Script.Text != "":
		return s.script(written(a.Script), nil, s.use("the script").repairedBy(s.gap("script", "")))
	case a.Manual || a.Kind == xpdl.UserTask || a.Kind == xpdl.ManualTask || a.Kind == xpdl.NoTask && b.Performer != "":
		return s.person(b, sig)
	case a.Kind == xpdl.NoTask:
		return &Node{Kind: Pass}
	case a.Kind == xpdl.ScriptTask:
		gap.Setting = "script"
		return s.unbound(gap, "the script task "+s.name()+" has no script")
	}
	return s.unbound(gap, "nothing says what the automatic step "+s.name()+" does")
}

func (s *step) unbound(gap Gap, why string) *Node {
	s.addGap(gap)
	s.block("unbound", gap.Pos, "%s; %s", why, gap.remedy())
	return &Node{Kind: Unbound}
}

func (s *step) blockBody(gap Gap) *Node {
	switch {
	case s.activity.Set == nil:
		s.supersede(s.activity.Pos)
		return s.unbound(gap, "the file lacks the contents of the block "+s.name())
	case len(s.Nodes) > maxNodes:
		s.reject("too-large", s.Pos, "the process has more than %d steps once its blocks are expanded; turn the blocks that are used "+
			"many times into subflows", maxNodes)
		return &Node{Kind: Unbound}
	}
	s.node.Transaction = s.activity.Transaction
	return &Node{Kind: Block, Body: s.compileFlow(&s.activity.Set.Flow, s)}
}

func (s *step) assignAround() {
	n, b, u := s.node, s.binding, s.use("an assignment")
	for _, side := range []struct {
		setting     string
		replacement []NamedSource
		into        *[]Assignment
	}{{"before", b.Before, &n.OnStart}, {"after", b.After, &n.OnEnd}} {
		if side.setting == "after" && n.Loop == nil {
			u = s.withResult(u)
		}
		*side.into = s.outputs(side.replacement, u)
		for _, a := range s.activity.Assignments {
			if a.AtEnd == (side.setting == "after") && side.replacement == nil {
				*side.into = append(*side.into, s.assignment(written(a.Target), written(a.Value), u.repairedBy(s.gap(side.setting, ""))))
			}
		}
	}
}

func (s *step) compensation() *xpdl.Activity {
	handler := s.activity.Compensation
	for _, boundary := range s.activity.Boundaries {
		if handler == nil && marksCompensation(boundary) && len(boundary.Out) > 0 {
			handler = boundary.Out[0].To
		}
	}
	return handler
}

// nodeOf returns nil for an activity of another flow.
func (f *flowBuilder) nodeOf(a *xpdl.Activity) *Node {
	if s := f.steps[a]; s != nil {
		return s.node
	}
	return nil
}
