package model

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"castile/expr"
	"castile/finding"
	"castile/value"
	"castile/xpdl"
)

// A use is the part that a formula plays.
type use struct {
	what    string                 // such as `the input of "Reserve"`
	names   map[string]*value.Type // what it can read beside data fields, which hide these
	formals *signature             // parameters that it can read, which hide data fields; may be nil
	repair  *Gap                   // how castile.yaml can replace it; nil if it cannot, or is already there
}

var commonNames = map[string]*value.Type{
	"instance": record(value.Field{Name: "id", Type: stringType}, value.Field{Name: "conversation", Type: stringType}),
	"fault":    faultType(nil),
}

func faultType(detail *value.Type) *value.Type {
	return record(value.Field{Name: "name", Type: stringType}, value.Field{Name: "code", Type: stringType},
		value.Field{Name: "message", Type: stringType}, value.Field{Name: "detail", Type: detail})
}

func newUse(what string) use { return use{what: what, names: commonNames} }

func (u use) with(name string, t *value.Type) use {
	u.names = maps.Clone(u.names)
	u.names[name] = t
	return u
}

func (u use) within(formals *signature) use {
	u.formals = formals
	return u
}

func (u use) repairedBy(gap Gap) use {
	u.repair = &gap
	return u
}

// written returns nil if the XPDL has no text there.
func written(e xpdl.Expr) *Source {
	if e.Text == "" {
		return nil
	}
	return &Source{Pos: e.Pos, Text: e.Text}
}

// member returns the source of one member of a named value.
func member(name, key string, at finding.Pos) *Source {
	if identifier.MatchString(key) {
		return &Source{Pos: at, Text: name + "." + key}
	}
	return &Source{Pos: at, Text: name + "[" + value.JSON(value.String(key)) + "]"}
}

// add gives a tree one more key, unless there is nothing to put there.
func (s *Source) add(key string, child *Source) {
	if child != nil {
		s.Fields = append(s.Fields, NamedSource{Name: key, Pos: child.Pos, Source: child})
	}
}

func emptyTree(at finding.Pos) *Source { return &Source{Pos: at, Fields: []NamedSource{}} }

// quote keeps a finding on one line, and short.
func quote(text string) string {
	const most = 70
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > most {
		runes = append(runes[:most], '.', '.', '.')
	}
	return `"` + string(runes) + `"`
}

// ownRemedy matches a reason that ends with what to do about it.
var ownRemedy = regexp.MustCompile(`^(.*); ((?:write|fill|shorten|lengthen) (?:[^"]|'"[^"]+"')*)$`)

// broken reports a formula that cannot be run, and returns one that says why.
func (b *builder) broken(code string, source *Source, u use, why string) *Formula {
	remedy := "correct it"
	if match := ownRemedy.FindStringSubmatch(why); match != nil {
		why, remedy = match[1], match[2]
	}
	problem := u.what + " cannot be run: " + why
	b.report(code, source, u, problem, remedy)
	return &Formula{Pos: source.Pos, Text: source.Text, Problem: problem}
}

func (b *builder) misfit(source *Source, u use, err error) {
	b.report("type-mismatch", source, u, fmt.Sprintf("%s does not fit: %v", u.what, err), "correct it")
}

// report adds a finding about a formula, and a gap if castile.yaml can replace it.
func (b *builder) report(code string, source *Source, u use, problem, remedy string) {
	if u.repair != nil {
		gap := *u.repair
		gap.Text, gap.Pos = source.Text, cmp.Or(gap.Pos, source.Pos)
		b.addGap(gap)
		remedy += ", or " + gap.remedy()
	}
	b.block(code, source.Pos, "%s; %s", problem, remedy)
}

// CompileFormula compiles an expression, or a tree of them, that belongs to no process and can read only names.
// what is its part in findings, such as "the input". The Program is nil if it cannot be run.
func CompileFormula(what string, source *Source, names map[string]*value.Type, want *value.Type) (*Formula, finding.List) {
	b := &builder{compiler: &compiler{}, Process: &Process{}}
	f := b.formula(source, want, use{what: what, names: names})
	return f, b.findings
}

func (b *builder) condition(source *Source, u use) *Formula { return b.formula(source, nil, u) }

// formula compiles an expression, or a tree of them, whose value must fit want. It returns nil for no source.
func (b *builder) formula(source *Source, want *value.Type, u use) *Formula {
	switch {
	case source == nil:
		return nil
	case source.Fields != nil:
		return b.objectFormula(source, want, u)
	case source.Items != nil:
		return b.listFormula(source, want, u)
	}
	f := b.program(expr.Compile, source, u)
	if f.Program == nil {
		return f
	}
	var err error
	if v, constant := f.Program.Constant(); constant {
		_, err = want.Convert(v)
	}
	if err == nil {
		err = value.Fits(f.result, want)
	}
	if err != nil {
		b.misfit(source, u, err)
	}
	return b.bindFormals(f, u)
}

// program compiles one piece of text, and checks its names and types.
func (b *builder) program(compile func(string) (*expr.Program, error), source *Source, u use) *Formula {
	if strings.TrimSpace(source.Text) == "" {
		return b.broken("bad-formula", source, u, "it is empty; fill it in")
	}
	program, err := compile(source.Text)
	if err != nil {
		return b.broken("bad-formula", source, u, fmt.Sprintf("in %s, %v", quote(source.Text), err))
	}
	result, problems := program.Check(func(name string) (*value.Type, bool) { return b.typeOf(name, u) })
	if len(problems) > 0 {
		code, why := b.explain(problems, u)
		if u.repair == nil && identifier.MatchString(source.Text) && !strings.Contains(why, "did you mean") { // YAML takes one pair of quotes
			why += fmt.Sprintf(`; write the name of a data field, or for the text, '%q'`, source.Text)
		}
		return b.broken(code, source, u, why)
	}
	return &Formula{Program: program, Pos: source.Pos, Text: source.Text, result: result}
}

func (b *builder) typeOf(name string, u use) (*value.Type, bool) {
	if formal := u.formals.find(name); formal != nil {
		return formal.declared, true
	}
	if field := b.fields[name]; field != nil {
		return field.Type, true
	}
	t, known := u.names[name]
	return t, known
}

// explain puts a formula's first few problems into one sentence: a vendor's script can have dozens.
func (b *builder) explain(problems []error, u use) (code, why string) {
	const most = 3
	code = "bad-formula"
	// What is wrong with the use of an unknown name follows from its being unknown.
	isUnknown := func(err error) bool { return errors.As(err, new(*expr.UnknownNameError)) }
	if slices.ContainsFunc(problems, isUnknown) {
		problems = slices.DeleteFunc(problems, func(err error) bool { return !isUnknown(err) })
	}
	var reasons []string
	for _, problem := range problems[:min(most, len(problems))] {
		if unknown, ok := errors.AsType[*expr.UnknownNameError](problem); ok {
			code, unknown.Known = "unknown-name", slices.Concat(u.formals.names(), b.fieldNames(), slices.Sorted(maps.Keys(u.names)))
		}
		reasons = append(reasons, problem.Error())
	}
	if len(problems) > most {
		reasons = append(reasons, "and "+strconv.Itoa(len(problems)-most)+" more")
	}
	return code, strings.Join(reasons, ", ")
}

// at narrows a use to one key of a tree.
func (u use) at(key string) use {
	u.what = key + " in " + u.what
	return u
}

func (b *builder) objectFormula(source *Source, want *value.Type, u use) *Formula {
	var members []expr.Member
	var failed *Formula
	shape := record()
	for _, field := range source.Fields {
		var wanted *value.Type
		if isKind(want, value.RecordKind) {
			var err error
			if wanted, err = want.Member(field.Name); err != nil {
				b.report("unknown-field", &Source{Pos: field.Pos}, u, fmt.Sprintf("%s does not fit: %v", u.what, err), "correct or remove it")
			}
		}
		part := b.formula(field.Source, wanted, u.at(field.Name))
		if part.Program == nil {
			failed = part
		}
		members = append(members, expr.Member{Key: field.Name, Program: part.Program})
		shape.Fields = append(shape.Fields, value.Field{Name: field.Name, Type: part.result, Required: true})
	}
	if isKind(want, value.RecordKind) {
		b.requireFields(source, shape, want, u)
	} else if err := value.Fits(shape, want); err != nil {
		b.misfit(source, u, err)
	}
	if failed != nil {
		return failed
	}
	return &Formula{Program: expr.Object(members...), Pos: source.Pos, result: shape}
}

func (b *builder) requireFields(source *Source, given, want *value.Type, u use) {
	var missing []string
	for _, field := range want.Fields {
		if field.Required && given.Field(field.Name) == nil {
			missing = append(missing, strconv.Quote(field.Name))
		}
	}
	for _, field := range source.Fields {
		if wanted := want.Field(field.Name); wanted != nil && wanted.Required && field.Source.Text == "undefined" {
			b.report("missing-field", field.Source, u, fmt.Sprintf("%s leaves out the required %q", u.what, field.Name), "give it a value")
		}
	}
	if len(missing) > 0 {
		b.report("missing-field", source, u, u.what+" lacks the required "+strings.Join(missing, ", "), "add what is missing")
	}
}

func (b *builder) listFormula(source *Source, want *value.Type, u use) *Formula {
	list := &value.Type{Kind: value.ListKind}
	if isKind(want, value.ListKind) {
		list = want
	} else if err := value.Fits(list, want); err != nil {
		b.misfit(source, u, err)
	}
	var items []*expr.Program
	var failed *Formula
	for _, item := range source.Items {
		part := b.formula(item, list.Item, u)
		if part.Program == nil {
			failed = part
		}
		items = append(items, part.Program)
	}
	if failed != nil {
		return failed
	}
	return &Formula{Program: expr.List(items...), Pos: source.Pos, result: list}
}
