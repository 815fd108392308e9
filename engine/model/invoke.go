package model

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"castile/finding"
	"castile/value"
	"castile/xpdl"
)

var callType = record(value.Field{Name: "id", Type: stringType})

func (s *step) boundCall(b *Binding, sig *signature) *Node {
	if s.Services == nil {
		s.reject("unknown-operation", b.Pos, "%s calls %s, but there are no services; add it under `services:`", b.Key, b.Call)
		return &Node{Kind: Unbound}
	}
	op, err := s.Services.Operation(b.Call)
	if err != nil {
		s.reject("unknown-operation", b.Pos, "%v", err)
		return &Node{Kind: Unbound}
	}
	return s.invoke(op, b, sig)
}

// referencedCall compiles the call of an operation that the XPDL itself names.
func (s *step) referencedCall(ref *xpdl.Operation, b *Binding, sig *signature, gap Gap) *Node {
	var op *Operation
	err := errNoServices
	if s.Services != nil {
		op, err = s.Services.Referenced(ref.Pos, OperationRef{
			Location: ref.Location, Service: ref.Service, Port: ref.Port, Operation: ref.Name, Address: ref.Address,
		})
	}
	if err != nil {
		s.addGap(gap)
		s.block("unbound", ref.Pos, "the operation %q cannot be called: %v, or %s", ref.Name, err, gap.remedy())
		return &Node{Kind: Unbound}
	}
	return s.invoke(op, b, sig)
}

func (s *step) invoke(op *Operation, b *Binding, sig *signature) *Node {
	call := &Call{Service: op.Service, Operation: op.Name, Policy: op.Policy, Lookup: s.lookup(op), faults: op.Faults, details: op.Details}
	s.reply = op.Reply
	asking := func(what string) use { return s.use(what).with("call", callType).within(sig) }
	answered := func(what string) use {
		if op.Reply == nil {
			return asking(what).with("replyHeaders", nil)
		}
		return asking(what).with("replyHeaders", nil).with("reply", op.Reply)
	}
	in, out := sig.split(room(op.Request))
	m := mapping{step: s, binding: b, signature: sig, callee: op.Service + "." + op.Name, needsOutput: out != nil && b.Output == nil}
	call.Input = m.input(in, op.Request, byPosition, asking("the input"))
	call.Output = m.output(out, op.Reply, byPosition, answered("the output"))
	call.Headers = s.formula(b.Headers, op.Headers, asking("the headers"))
	for _, e := range b.Errors {
		u := answered("the error " + e.Name)
		call.Errors = append(call.Errors, BusinessError{Name: e.Name, When: s.condition(e.When, u), Message: s.formula(e.Message, nil, u)})
	}
	return &Node{Kind: Invoke, Call: call}
}

// lookup compiles an operation's look-up once for all its callers, so it cannot read any one process's data.
func (c *compiler) lookup(op *Operation) *Lookup {
	source, key := op.Lookup, [2]string{op.Service, op.Name}
	if lookup, seen := c.lookups[key]; seen || source == nil {
		return lookup
	}
	b := &builder{compiler: c, Process: &Process{}}
	part := func(what string) use {
		return newUse(what+" of the look-up for "+op.Name).with("call", callType).with("request", op.Request)
	}
	answered := func(what string) use {
		return part(what).with("reply", source.Operation.Reply).with("replyHeaders", nil)
	}
	c.lookups[key] = &Lookup{
		Operation: source.Operation.Name, Settle: source.Settle, Resend: source.Resend,
		Input:  b.formula(source.Input, source.Operation.Request, part("the input")),
		Found:  b.condition(source.Found, answered("`found`")),
		Result: b.formula(source.Result, op.Reply, answered("the result")),
	}
	return c.lookups[key]
}

func (s *step) boundSubflow(b *Binding, sig *signature) *Node {
	callee := s.byID[b.Subflow]
	if callee == nil {
		s.reject("unknown-process", b.Pos, "there is no process %q%s; write a process's id", b.Subflow,
			finding.Suggest(b.Subflow, slices.Sorted(maps.Keys(s.byID))))
		return &Node{Kind: Unbound}
	}
	if s.activity.Subflow != nil {
		return s.subflow(callee.Process, b, s.pairSubflow(callee.Source), byName)
	}
	return s.subflow(callee.Process, b, sig, byPosition)
}

func (s *step) drawnSubflow(b *Binding, sig *signature, gap Gap) *Node {
	drawn := s.activity.Subflow
	callee := s.bySource[drawn.Process]
	if callee == nil {
		s.supersede(drawn.Pos)
		gap.Setting, gap.Text = "subflow", drawn.ID
		s.addGap(gap)
		s.block("unbound", drawn.Pos, "%s starts the process %q, which is in none of the files; add the file that holds it, or %s, or bind it to a call",
			s.name(), drawn.ID, gap.remedy())
		return &Node{Kind: Unbound}
	}
	return s.subflow(callee.Process, b, sig, byName)
}

func (s *step) subflow(callee *Process, b *Binding, sig *signature, how matching) *Node {
	drawn := cmp.Or(s.activity.Subflow, &xpdl.Subflow{})
	call := &SubflowCall{Process: callee, Async: drawn.Async}
	in, out := sig.split(room(callee.Input))
	m := mapping{step: s, binding: b, signature: sig, callee: "the process " + quote(callee.ID), needsOutput: out != nil && b.Output == nil && !call.Async}
	// The callee's parameters are the keys of the binding, so they would only hide the data fields that it maps from.
	formals := sig
	if how == byName {
		formals = nil
	}
	call.Input = m.input(in, callee.Input, how, s.use("the input").within(formals))
	switch {
	case !call.Async:
		s.reply = callee.Output
		call.Output = m.output(out, callee.Output, how, s.use("the output").with("reply", callee.Output).within(formals))
	case len(b.Output) > 0:
		s.reject("binding-misplaced", b.Pos, "%s does not wait for its subflow, so there is no output; remove it", s.name())
	case drawn.InstanceField != "" && b.Output == nil:
		call.Output = []Assignment{s.storeInstance(drawn)}
	}
	return &Node{Kind: Subflow, Subflow: call}
}

// storeInstance compiles the assignment of an asynchronous subflow's id to its InstanceDataField.
func (s *step) storeInstance(drawn *xpdl.Subflow) Assignment {
	field, u := &Source{Pos: drawn.Pos, Text: drawn.InstanceField}, s.use("the InstanceDataField").with("reply", stringType)
	target, t, problem := s.target(field, u.repairedBy(s.gap("output", "")))
	if !isUntyped(t) && t.Kind != value.StringKind {
		problem = s.broken("type-mismatch", field, u, fmt.Sprintf("an instance's id is text, and %s is of type %s", field.Text, t))
	}
	return Assignment{Target: target, Value: cmp.Or(problem, s.formula(&Source{Pos: drawn.Pos, Text: "reply"}, nil, u))}
}

// matching says how arguments find their place in a message.
type matching bool

const (
	byPosition matching = false
	byName     matching = true
)

// A mapping carries a step's data into a request and out of a reply, as its binding says or else as the XPDL does.
type mapping struct {
	*step
	binding   *Binding
	signature *signature
	callee    string

	needsOutput bool // it has OUT parameters, and the binding does not say where they go
}

// children returns the keys of a message that actual parameters map onto. A simple value has one, the empty key.
func children(message *value.Type) []string {
	if message == nil {
		return nil
	}
	if message.Kind != value.RecordKind {
		return []string{""}
	}
	var keys []string
	for _, field := range message.Fields {
		if !strings.HasPrefix(field.Name, value.AttributePrefix) && field.Name != value.TypeKey {
			keys = append(keys, field.Name)
		}
	}
	return keys
}

func room(message *value.Type) int {
	if isUntyped(message) {
		return math.MaxInt
	}
	return len(children(message))
}

// keys returns where each argument goes in the message, and false if they do not all have a place.
func (m mapping) keys(arguments []*argument, message *value.Type, how matching, setting string) ([]string, bool) {
	var named []string
	for _, a := range arguments {
		named = append(named, a.name)
	}
	problem, keys := m.signature.miscount, children(message)
	namesParts := m.signature.direct && slices.ContainsFunc(named, func(name string) bool { return slices.Contains(keys, name) })
	if how == byName || (namesParts || isKind(message, value.AnyKind)) && !slices.Contains(named, "") {
		keys = named
	} else if problem == "" && len(arguments) > len(keys) {
		problem = fmt.Sprintf("has %d parameters for its %s, but %s has places for %d", len(arguments), setting, m.callee, len(keys))
	}
	if problem == "" || len(arguments) == 0 && setting == "output" {
		return keys, true
	}
	gap := m.gap(setting, "")
	m.addGap(gap)
	if m.signature.miscount != "" && m.binding.Input == nil && m.needsOutput {
		gap.Setting = "input: ..., output" // one finding for both
	}
	m.block("wrong-parameters", m.signature.pos, "%s %s; correct them, or %s", m.name(), problem, gap.remedy())
	return keys, false
}

func (m mapping) input(arguments []*argument, request *value.Type, how matching, u use) *Formula {
	if m.binding.Input != nil {
		return m.formula(m.binding.Input, request, u)
	}
	keys, complete := m.keys(arguments, request, how, "input")
	tree := emptyTree(cmp.Or(m.binding.Pos, m.signature.pos))
	for i, key := range keys[:min(len(keys), len(arguments))] {
		tree.add(key, arguments[i].actual)
	}
	if len(tree.Fields) == 1 && tree.Fields[0].Name == "" {
		tree = tree.Fields[0].Source
	}
	switch {
	case !complete: // what is missing has been said
		request = nil
	case how == byName: // a subflow's parameter that no DataMapping names starts empty
		request = record(slices.Clone(request.Fields)...)
		for i := range request.Fields {
			request.Fields[i].Required = false
		}
	}
	return m.formula(tree, request, u.within(nil).repairedBy(m.gap("input", "")))
}

func (m mapping) output(arguments []*argument, reply *value.Type, how matching, u use) []Assignment {
	if m.binding.Output != nil {
		return m.outputs(m.binding.Output, u)
	}
	keys, _ := m.keys(arguments, reply, how, "output")
	var output []Assignment
	for i, key := range keys[:min(len(keys), len(arguments))] {
		actual := arguments[i].actual
		if actual == nil {
			continue
		}
		from := &Source{Pos: actual.Pos, Text: "reply"}
		if key != "" {
			from = member("reply", key, actual.Pos)
		}
		output = append(output, m.assignment(actual, from, u.within(nil).repairedBy(m.gap("output", ""))))
	}
	return output
}
