// Package sketch turns a few lines of text into real XPDL 2.2 and its settings, for tests.
//
//	process order
//	  in qty: integer
//	  out id: string
//	  big: xor
//	  reserve: call erp.Reserve in[{quantity: qty}] out[id = reply.id]
//	  approve: human performer=clerk deadline[Late: 3 days]
//	  big -[qty > 9]-> approve -> reserve -> done
//	  big -otherwise-> reserve -!OutOfStock-> sorry
//
// One line says one thing. Indentation means nothing, and a line that begins with # is a comment.
// An option is a `flag`, `key=word`, `key="some words"` or `key[any text]`; the last three are the same.
//
// # Processes and data
//
//	process ID [unit=m]         what comes before the first such line is in the process "main"
//	in|out|inout|data NAME[: TYPE] [= JSON]
//
// A TYPE is any (the default), string, integer, decimal, boolean, date, time, datetime,
// list(TYPE), enum(a, b) or {name: TYPE, optional?: TYPE}.
//
// # Transitions
//
//	a -> b -> c                 an activity that no line declares does nothing
//	fork -> a, b -> join
//	g -[x > 1]-> a              g -otherwise-> b          g -"Only a label"-> c
//	a -!Name-> h                a -![fault.code == "x"]-> h
//	a -!-> h                    any exception; -!otherwise-> takes those that no other exit does
//	g -[x > 1],set[y = 2; z = 3],id=big-> a
//	send ~> receive             a message flow, within or between processes
//
// A transition's id is FROM-TO, then FROM-TO-2. Exits are tried in the order written.
// Without start events, every activity that nothing leads to starts.
//
// # Activities
//
//	ID: task                    nothing
//	ID: auto                    a service task with no binding
//	ID: script[x = x + 1]
//	ID: call erp.Op [in[EXPR]] [headers[EXPR]] [out[x = reply.x; y = 2]] [error[Name: CONDITION; MESSAGE]]
//	ID: tool APP[x, y] APP2[z]  applications, with their actual parameters
//	ID: human [performer=clerk]
//	ID: subflow PROCESS [async [instance=FIELD]] [args[x, y]] [in[EXPR]] [out[x = reply.x]]
//	ID: block {                 or `transaction {`, with options before the brace; a line with } closes it
//	ID: handler {               an event sub-process; its start event may be noninterrupting
//	ID: block adhoc=Sequential|Parallel [complete[CONDITION]] {
//	ID: xor | and | or | event  gateways, each both join and split
//	ID: quorum=2                a complex join
//	ID: send NAME [in[EXPR]] [key[EXPR]]
//	ID: receive NAME [out[x = message.x]] [key[EXPR]]
//	ID: start | catch | throw | end [TRIGGER...]
//	ID: on ACTIVITY TRIGGER [noninterrupting]
//
// A TRIGGER is message=NAME (with in, out and key as above), signal=NAME, timer[PT1H], when[CONDITION],
// error, error=NAME, escalation=NAME, cancel, compensate, compensate=ACTIVITY, terminate or link=NAME.
// Any activity takes these:
//
//	name="Check stock"   join=xor|and|or   split=xor|and|or   cancelrest   undo=ACTIVITY
//	before[x = 1; y = 2]   after[x = 3]
//	deadline[Late: PT1H]   reminder[Nudge: 10 minutes]       interrupting and not; both may repeat
//	while[CONDITION] or repeat[CONDITION], and max=N         tested before, or after, each run
//	each[COUNT or LIST] [as=item] [sequential] [flow=each|one] [flowif[CONDITION]] [until[CONDITION]]
//	    [collect[EXPR] into=FIELD]
//
// # Services and applications
//
//	operation erp.Op [request[sku: string]] [reply[id: string]] [oneway] [faults=A,B] [detail[limit: integer]]
//	    [repeatable] [transient=A,B] [attempts=3] [backoff=1s] [maxbackoff=1m]
//	    [lookup=Find ask[EXPR] found[CONDITION] result[EXPR] settle=1m resend]
//	application APP [params[in sku: string, out id: string]] [wsdl=erp.Op]
//	bind KEY [call=erp.Op | script[...] | subflow=ID | human | skip] [in[...]] [out[...]] [timer[...]] ...
//	condition PROCESS/TRANSITION [EXPR]
//
// Each of these is one line. An operation that is not declared has untyped messages and the policy shown.
// `wsdl=` binds an application in the XPDL itself; `bind` and `condition` stand for castile.yaml.
package sketch

import (
	"fmt"
	"testing"

	"castile/engine/model"
	"castile/finding"
	"castile/xpdl"
)

// The names that findings give to the two halves of a sketch.
const (
	XPDLFile     = "sketch.xpdl"
	SettingsFile = "castile.yaml"
)

// A Sketch is a package and what castile.yaml would add to it.
type Sketch struct {
	XPDL     []byte
	Settings model.Settings
}

// Compile imports and compiles the sketch, and returns the findings of both stages.
func (s *Sketch) Compile() (*model.Definition, finding.List, error) {
	pkg, imported, err := xpdl.Parse(XPDLFile, s.XPDL)
	if err != nil {
		return nil, nil, fmt.Errorf("importing the sketch: %w", err)
	}
	definition, findings := model.Compile([]*xpdl.Package{pkg}, s.Settings)
	return definition, append(definition.Unresolved(imported), findings...).Sorted(), nil
}

// Check compiles text, whatever the findings are. Only a mistake in the notation fails the test.
func Check(t testing.TB, text string) (*model.Definition, finding.List) {
	t.Helper()
	s, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	definition, findings, err := s.Compile()
	if err != nil {
		t.Fatal(err)
	}
	return definition, findings
}

// Definition compiles text, and fails the test on an error finding.
func Definition(t testing.TB, text string) *model.Definition {
	t.Helper()
	definition, findings := Check(t, text)
	if errors := findings.Errors(); len(errors) > 0 {
		t.Fatalf("the sketch has errors: %v", errors)
	}
	return definition
}
