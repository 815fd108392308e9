package model

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"castile/expr"
	"castile/finding"
	"castile/value"
	"castile/xpdl"
)

// target compiles a place to assign to and returns its type, or else a formula that says what is wrong.
// An OUT parameter stands for its actual parameter.
func (b *builder) target(source *Source, u use) (*expr.Target, *value.Type, *Formula) {
	text := strings.TrimSpace(source.Text)
	target, err := expr.CompileTarget(text)
	if err == nil {
		if formal := u.formals.find(target.Root()); formal != nil && formal.mode&Out != 0 {
			place := &Source{Pos: formal.actual.Pos, Text: formal.actual.Text + strings.TrimPrefix(text, formal.name)}
			return b.target(place, formal.use(u))
		}
	}
	if err != nil {
		return nil, nil, b.broken("bad-target", source, u, fmt.Sprintf("%s is not a data field or a path within one", quote(text)))
	}
	field := b.fields[target.Root()]
	if field == nil {
		hint := finding.Suggest(target.Root(), append(u.formals.names(), b.fieldNames()...))
		return nil, nil, b.broken("unknown-name", source, u, fmt.Sprintf("there is no data field %q%s", target.Root(), hint))
	}
	place := b.program(expr.Compile, source, u.within(nil))
	if place.Program == nil {
		return nil, nil, place
	}
	return target, place.result, nil
}

func (b *builder) assignment(to, from *Source, u use) Assignment {
	target, want, problem := b.target(to, u)
	f := b.formula(from, want, u.at(to.Text))
	return Assignment{Target: target, Value: cmp.Or(problem, f)}
}

// outputs compiles a binding's assignments.
func (b *builder) outputs(sources []NamedSource, u use) []Assignment {
	var assignments []Assignment
	for _, output := range sources {
		assignments = append(assignments, b.assignment(&Source{Pos: output.Pos, Text: output.Name}, output.Source, u))
	}
	return assignments
}

func (b *builder) assignments(drawn []xpdl.Assignment, u use) (onStart, onEnd []Assignment) {
	for _, a := range drawn {
		if compiled := b.assignment(written(a.Target), written(a.Value), u); a.AtEnd {
			onEnd = append(onEnd, compiled)
		} else {
			onStart = append(onStart, compiled)
		}
	}
	return onStart, onEnd
}

var (
	word       = regexp.MustCompile(`[\pL_$][\pL\d_$]*`)
	identifier = regexp.MustCompile(`^` + word.String() + `$`)
)

// script compiles statements, in which the formal parameters of sig are variables.
func (s *step) script(source *Source, sig *signature, u use) *Node {
	u = u.within(sig)
	f := s.program(expr.CompileScript, source, u)
	if f.Program == nil {
		return &Node{Kind: Script, Script: f}
	}
	for _, name := range f.Program.Writes() {
		if s.fields[name] == nil && sig.find(name) == nil {
			return &Node{Kind: Script, Script: s.broken("bad-target", source, u, fmt.Sprintf("it assigns to %q, which is not a data field", name))}
		}
	}
	if formals := sig.among(word.FindAllString(source.Text, -1)); len(formals) > 0 {
		f = s.callScript(source, formals, u)
	}
	return &Node{Kind: Script, Script: f}
}

// callScript makes a script the body of a function, and copies its OUT parameters back when that returns.
func (s *step) callScript(source *Source, formals []*argument, u use) *Formula {
	var names, actuals, copies []string
	var values []expr.Member
	for i, formal := range formals {
		initial := expr.Literal(formal.declared.Zero())
		if formal.mode&In != 0 {
			f := s.formula(formal.actual, formal.declared, formal.use(u))
			if initial = f.Program; initial == nil {
				return f
			}
		}
		if formal.mode&Out != 0 {
			target, _, problem := s.target(formal.actual, formal.use(u))
			if problem != nil {
				return problem
			}
			copies = append(copies, fmt.Sprintf("%s = $out[%d];", strings.TrimRight(target.Source(), "; "), i))
		}
		names, actuals = append(names, formal.name), append(actuals, "$in_"+formal.name)
		values = append(values, expr.Member{Key: "$in_" + formal.name, Program: initial})
	}
	// A list would leave out what is undefined, and so shift the rest.
	results := make([]string, len(names))
	for i, name := range names {
		results[i] = fmt.Sprintf(`"%d": %s`, i, name)
	}
	program, err := expr.CompileScript(fmt.Sprintf("var $out = (function (%s) { %s\n; return {%s}; })(%s); %s",
		strings.Join(names, ", "), source.Text, strings.Join(results, ", "), strings.Join(actuals, ", "), strings.Join(copies, " ")))
	if err != nil {
		return s.broken("bad-formula", source, u, err.Error())
	}
	return &Formula{Program: expr.Let(values, program), Pos: source.Pos, Text: source.Text}
}
