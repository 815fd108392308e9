package model

import (
	"cmp"
	"fmt"
	"slices"

	"castile/expr"
	"castile/finding"
	"castile/value"
	"castile/xpdl"
)

// A signature is a step's actual parameters, paired with the formal ones where there are any. A nil one is empty.
type signature struct {
	pos       finding.Pos
	arguments []*argument
	direct    bool   // there are no formal parameters, so a name is that of a part of the message
	miscount  string // says how the two differ in number, if they do
}

// An argument is one parameter. A formal one that nothing is passed to has no actual.
type argument struct {
	name     string // "" if it has no formal parameter
	declared *value.Type
	mode     Mode // 0 if only its position can tell
	actual   *Source
	hidden   bool // formulas cannot mention it
}

// use is that of the argument's actual parameter, within the formula that mentions it.
func (a *argument) use(mention use) use {
	mention.what = fmt.Sprintf("the actual parameter for %s in %s", a.name, mention.what)
	return mention.within(nil)
}

// find returns the formal parameter of that name, if something is passed to it.
func (sig *signature) find(name string) *argument {
	if found := sig.among([]string{name}); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (sig *signature) among(names []string) []*argument {
	var found []*argument
	if sig != nil {
		for _, a := range sig.arguments {
			if a.actual != nil && !a.hidden && slices.Contains(names, a.name) {
				found = append(found, a)
			}
		}
	}
	return found
}

func (sig *signature) names() []string {
	var names []string
	if sig != nil {
		for _, a := range sig.arguments {
			if a.actual != nil && a.name != "" {
				names = append(names, a.name)
			}
		}
	}
	return names
}

func (s *step) applicationSignature(call *xpdl.Call) *signature {
	sig := s.pair(call.Parameters, call.Arguments, call.Pos, "the application "+quote(call.ID))
	// If a misspelt actual parameter hid the data field that was meant, no binding could repair it.
	for _, a := range sig.arguments {
		a.hidden = a.actual != nil && s.fields[a.name] != nil && !s.resolves(a.actual)
	}
	return sig
}

// resolves reports whether the source is an expression whose names are all known.
func (s *step) resolves(source *Source) bool {
	program, err := expr.Compile(source.Text)
	return err == nil && !slices.ContainsFunc(program.Reads(), func(name string) bool {
		_, known := s.typeOf(name, s.use(""))
		return !known
	})
}

// ownSignature is that of an activity with no application: a subflow's parameters, or those of its messages.
func (s *step) ownSignature() *signature {
	a := s.activity
	if subflow := a.Subflow; subflow != nil {
		if subflow.Process == nil || s.binding.Subflow != "" {
			return s.pair(nil, subflow.Arguments, subflow.Pos, "")
		}
		return s.pairSubflow(subflow.Process)
	}
	sig := &signature{pos: a.Pos, direct: true}
	for i, m := range []*xpdl.Message{activityMessage(a), messageOf(a.Reply)} {
		for _, actual := range m.Arguments {
			sig.arguments = append(sig.arguments, &argument{name: actual.Formal, mode: []Mode{In, Out}[i], actual: written(actual.Value)})
		}
	}
	return sig
}

func (s *step) pairSubflow(callee *xpdl.Process) *signature {
	subflow := s.activity.Subflow
	sig := s.pair(callee.Parameters, subflow.Arguments, subflow.Pos, "the process "+quote(callee.Label()))
	if len(callee.Parameters) == 0 && len(subflow.Arguments) > 0 {
		sig.arguments, sig.miscount = nil, miscount(len(subflow.Arguments), 0, "the process "+quote(callee.Label()))
	}
	return sig
}

// pair matches actual parameters to formal ones by name where they give one, and otherwise by position.
func (s *step) pair(formals []*xpdl.Field, actuals []xpdl.Argument, at finding.Pos, callee string) *signature {
	sig := &signature{pos: at, direct: len(formals) == 0}
	for _, formal := range formals {
		sig.arguments = append(sig.arguments, &argument{name: formal.ID, declared: s.valueType(formal.Type), mode: cmp.Or(Mode(formal.Mode), In)})
	}
	for i, actual := range actuals {
		if actual.Formal != "" {
			i = slices.IndexFunc(formals, func(f *xpdl.Field) bool { return f.ID == actual.Formal || f.Pos.Element == actual.Formal })
		}
		switch {
		case len(formals) == 0:
			sig.arguments = append(sig.arguments, &argument{name: actual.Formal, mode: Mode(actual.Mode), actual: written(actual.Value)})
		case i < 0:
			sig.miscount = fmt.Sprintf("passes %q, which is no parameter of %s", actual.Formal, callee)
		case i >= len(formals):
		default:
			formal := sig.arguments[i]
			if formal.actual != nil { // an INOUT parameter can have one DataMapping each way
				formal = &argument{name: formal.name, declared: formal.declared}
				sig.arguments = append(sig.arguments, formal)
			}
			formal.actual, formal.mode = written(actual.Value), cmp.Or(Mode(actual.Mode&formals[i].Mode), formal.mode)
		}
	}
	byName := slices.ContainsFunc(actuals, func(a xpdl.Argument) bool { return a.Formal != "" })
	if !byName && len(formals) > 0 && len(actuals) != len(formals) {
		sig.miscount = miscount(len(actuals), len(formals), callee)
	}
	return sig
}

func miscount(actuals, formals int, callee string) string {
	return fmt.Sprintf("passes %d actual parameters, but %s takes %d", actuals, callee, formals)
}

// bindFormals gives the formal parameters that f reads their actual values.
func (b *builder) bindFormals(f *Formula, u use) *Formula {
	var values []expr.Member
	for _, formal := range u.formals.among(f.Program.Reads()) {
		actual := b.formula(formal.actual, formal.declared, formal.use(u))
		if actual.Program == nil {
			return actual
		}
		values = append(values, expr.Member{Key: formal.name, Program: actual.Program})
	}
	if values != nil {
		f.Program = expr.Let(values, f.Program)
	}
	return f
}

// split divides the arguments by direction. Of those with no mode, as many go in as there is room for.
func (sig *signature) split(room int) (in, out []*argument) {
	for _, a := range sig.arguments {
		if a.mode&In != 0 || a.mode == 0 && len(in) < room {
			in = append(in, a)
			if a.mode&Out == 0 {
				continue
			}
		}
		out = append(out, a)
	}
	return in, out
}
