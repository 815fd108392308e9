package model

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"castile/expr"
	"castile/finding"
	"castile/value"
	"castile/xpdl"
)

// A SupplySource stores some of the instance's record, once the step's work is done.
type SupplySource struct {
	Pos          finding.Pos
	Data         string
	Fields, File *Source
}

// A ReceiveSource reads records before the step's work. A name in Where that is not a field of the data is one of With,
// or else whatever the step's formulas can read by that name.
type ReceiveSource struct {
	Pos       finding.Pos
	Data      []string
	Own       bool
	Where     string
	With      []NamedSource
	Fields    []string
	Documents bool
	MaxAge    time.Duration
	Output    []NamedSource // by target; reads `reply`
}

// A Site is what says where a step runs.
type Site struct {
	Pos     finding.Pos
	At      string // the department that its binding names, if any
	Service string // that it calls, if any
}

// Exchanges turns supplies and receives into calls, so that the engine need not know data nodes.
// It reports its own findings, and returns nil for what it has refused.
type Exchanges interface {
	// Place is told of every step that names a department or exchanges data, and returns its data node.
	Place(Site) (node string)
	Supply(node string, s *SupplySource) *Exchange
	// Receive calls typeOf for each name in the condition that is not a field.
	Receive(node string, r *ReceiveSource, typeOf func(name string) (*value.Type, bool)) *Exchange
}

// An Exchange is the call that makes a supply or a receive. A supply's Request has the keys fields and file.
type Exchange struct {
	Operation
	// Input makes the call's input of those keys, or of a receive's parameters.
	Input func(...expr.Member) *expr.Program
}

// exchange puts the step's receives before its work, and its supplies after.
func (s *step) exchange() {
	b := s.binding
	if b.At == "" && len(b.Receive)+len(b.Supply) == 0 || s.Exchanges == nil {
		return
	}
	site := Site{Pos: b.Pos, At: b.At}
	if s.call != nil {
		site.Service = s.call.Service
	}
	node := s.Exchanges.Place(site)
	var receives, supplies []*Node
	for _, r := range b.Receive {
		receives = append(receives, s.receive(node, r))
	}
	for _, supply := range b.Supply {
		supplies = append(supplies, s.supply(node, supply))
	}
	switch {
	case len(receives)+len(supplies) == 0:
	case s.leavesAbruptly():
		s.reject("binding-misplaced", b.Pos, "%s cannot receive or supply, since it is a transaction, an event sub-process or an event "+
			"that ends or undoes other work; bind a step before it or within it", s.name())
	case s.isTriggered():
		s.last = s.chain(s.graph, s.chain(s.graph, s.last, "receive", receives), "supply", supplies)
	default:
		s.enclose(receives, supplies)
	}
}

// leavesAbruptly reports whether the step would mean something else within a block, or has nothing that follows it.
func (s *step) leavesAbruptly() bool {
	n, set := s.node, s.activity.Set
	return n.Transaction || set != nil && set.TriggeredByEvent || slices.ContainsFunc([]*Node{n, s.last}, func(n *Node) bool {
		return n.Kind == Throw && n.Trigger.Kind != MessageTrigger && n.Trigger.Kind != SignalTrigger
	})
}

// isTriggered reports whether the step's node has to stay where its trigger is awaited, so that its exchanges follow it.
func (s *step) isTriggered() bool {
	n, a := s.node, s.activity
	raced := slices.ContainsFunc(a.In, func(t *xpdl.Transition) bool { return t.From.Split == xpdl.EventBased })
	return s.last != n || a.Event != nil && n.Kind != Throw || n.Kind == Catch && (a.Instantiate || raced)
}

// enclose makes the step a block of its receives, its work and its supplies.
func (s *step) enclose(receives, supplies []*Node) {
	n, body := s.node, &Graph{}
	last := s.chain(body, nil, "receive", receives)
	work := &Node{Performer: n.Performer}
	work.takeWork(n)
	if n.Loop == nil { // what is assigned at the end can read the reply, and is there to be supplied
		work.OnEnd, n.OnEnd = n.OnEnd, nil
	} else if s.readsReplyOfRun() {
		s.reject("binding-misplaced", s.binding.Pos, "the `each` of %s cannot read `reply` beside a receive or supply; "+
			"store the reply with `output`, and read that field", s.name())
	}
	s.chain(body, s.chain(body, last, "work", []*Node{work}), "supply", supplies)
	body.Starts = body.Nodes[:1:1]
	n.takeWork(&Node{Kind: Block, Body: body})
}

func (s *step) readsReplyOfRun() bool {
	loop := s.node.Loop
	return slices.ContainsFunc([]*Formula{loop.Until, loop.FlowWhen, cmp.Or(loop.Collect, &Assignment{}).Value}, func(f *Formula) bool {
		return f != nil && f.Program != nil && s.fields["reply"] == nil && slices.Contains(f.Program.Reads(), "reply")
	})
}

// chain hides the parts in g, one after another from last, which may be nil. It returns the new last.
func (s *step) chain(g *Graph, last *Node, role string, parts []*Node) *Node {
	for _, part := range parts {
		if s.hide(g, part, role); last != nil {
			s.link(last, part)
		}
		last = part
	}
	return last
}

func (s *step) supply(node string, source *SupplySource) *Node {
	e := s.Exchanges.Supply(node, source)
	if e == nil {
		return &Node{Kind: Unbound}
	}
	u := s.use("the supply of " + source.Data)
	parts := map[string]*Formula{"fields": s.formula(cmp.Or(source.Fields, emptyTree(source.Pos)), e.Request.Field("fields").Type, u)}
	keys := []string{"fields"}
	if source.File != nil {
		keys, parts["file"] = append(keys, "file"), s.formula(source.File, e.Request.Field("file").Type, u.at("the file"))
	}
	return e.node(source.Pos, keys, parts, nil)
}

func (s *step) receive(node string, source *ReceiveSource) *Node {
	u := s.use("the receive")
	var names []string
	parameters := map[string]*Formula{}
	for _, with := range source.With {
		parameters[with.Name] = s.formula(with.Source, nil, u.at(with.Name))
	}
	e := s.Exchanges.Receive(node, source, func(name string) (*value.Type, bool) {
		if _, known := s.typeOf(name, u); known && parameters[name] == nil {
			parameters[name] = s.formula(&Source{Pos: source.Pos, Text: name}, nil, u)
		}
		if parameters[name] == nil {
			return nil, false
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		return parameters[name].result, true
	})
	if e == nil {
		return &Node{Kind: Unbound}
	}
	for _, with := range source.With {
		if !slices.Contains(names, with.Name) {
			s.reject("binding-misplaced", with.Pos, "the condition has no parameter %q; use it in `where`, by a name that no field of the data has", with.Name)
		}
	}
	n := e.node(source.Pos, names, parameters, s.outputs(source.Output, u.with("reply", e.Reply)))
	if len(source.Output) > 0 && !mentions(source.Output, "reply.ref") {
		n.Call.Errors = []BusinessError{tooLarge(source.Pos)}
	}
	return n
}

// tooLarge keeps a result that came by reference from passing for no records.
func tooLarge(at finding.Pos) BusinessError {
	isRef, _ := expr.Compile("reply.ref !== undefined")
	remedy := value.String("the result is too large for reply.records; narrow the condition or the fields, or pass on reply.ref")
	return BusinessError{Name: "ResultTooLarge", When: &Formula{Program: isRef, Pos: at}, Message: &Formula{Program: expr.Literal(remedy), Pos: at}}
}

func mentions(sources []NamedSource, path string) bool {
	var within func(*Source) bool
	within = func(s *Source) bool {
		return strings.Contains(strings.ReplaceAll(s.Text, "?.", "."), path) || mentions(s.Fields, path) || slices.ContainsFunc(s.Items, within)
	}
	return slices.ContainsFunc(sources, func(named NamedSource) bool { return within(named.Source) })
}

func (e *Exchange) node(at finding.Pos, keys []string, parts map[string]*Formula, output []Assignment) *Node {
	call := &Call{Service: e.Service, Operation: e.Name, Policy: e.Policy, Output: output}
	members := make([]expr.Member, len(keys))
	for i, key := range keys {
		if members[i] = (expr.Member{Key: key, Program: parts[key].Program}); parts[key].Program == nil {
			call.Input = parts[key]
		}
	}
	if call.Input == nil {
		call.Input = &Formula{Program: e.Input(members...), Pos: at}
	}
	return &Node{Kind: Invoke, Call: call}
}
