package model

import (
	"slices"
	"strings"

	"castile/expr"
	"castile/value"
	"castile/xpdl"
)

// declareData compiles the process's fields. Those local to an activity are the process's too, unless it has the name.
func (b *builder) declareData() {
	sources := b.Source.Data()
	for _, flow := range b.Source.Flows() {
		for _, a := range flow.Activities {
			sources = append(sources, a.Fields...)
		}
	}
	b.Input, b.Output, b.form = record(), record(), record()
	sources = slices.DeleteFunc(sources, func(source *xpdl.Field) bool { return !b.declareField(source) })
	var keys []string
	for i, source := range sources {
		field := b.Fields[i]
		field.Initial = b.initial(source, field.Type)
		if field.Mode != 0 {
			b.Params = append(b.Params, field)
		}
		if field.Mode&In != 0 {
			b.Input.Fields = append(b.Input.Fields, value.Field{Name: field.Name, Type: field.Type, Required: source.Initial.Text == "" && field.Initial == nil})
		}
		if field.Mode&Out != 0 {
			b.Output.Fields = append(b.Output.Fields, value.Field{Name: field.Name, Type: field.Type})
		}
		if !source.ReadOnly {
			b.form.Fields = append(b.form.Fields, value.Field{Name: field.Name, Type: field.Type})
		}
		if source.Correlation && identifier.MatchString(field.Name) {
			keys = append(keys, field.Name)
		}
	}
	if keys != nil {
		b.correlation = b.formula(&Source{Pos: b.Pos, Text: strings.Join(keys, ` + "/" + `)}, nil, newUse("the correlation key of "+quote(b.ID)))
	}
}

// declareField reports whether the name was free.
func (b *builder) declareField(source *xpdl.Field) bool {
	if first := b.fields[source.ID]; first != nil {
		b.warn("shadowed-name", source.Pos, "an activity's own field %q is one and the same as the field at line %d; give it a name of its own",
			source.ID, first.Pos.Line)
		return false
	}
	field := &Field{Index: len(b.Fields), Name: source.ID, Pos: source.Pos, Type: b.valueType(source.Type), Mode: Mode(source.Mode)}
	b.Fields, b.fields[field.Name] = append(b.Fields, field), field
	return true
}

// fieldNames returns the names to suggest for a misspelt one.
func (b *builder) fieldNames() []string {
	if !b.suggesting() {
		return nil
	}
	names := make([]string, len(b.Fields))
	for i, field := range b.Fields {
		names[i] = field.Name
	}
	return names
}

func (b *builder) initial(source *xpdl.Field, t *value.Type) *Formula {
	u := newUse("the initial value of " + quote(source.ID))
	if bound := b.elementBinding(source.ID, func(b *Binding) bool { return b.Initial != nil }).Initial; bound != nil {
		return b.formula(bound, t, u)
	}
	gap := Gap{Kind: FormulaGap, Key: b.keyOf(source.ID), Name: source.Label(), Pos: source.Pos, Setting: "initial"}
	if !source.Literal || source.Initial.Text == "" {
		return b.formula(written(source.Initial), t, u.repairedBy(gap))
	}
	v, err := t.Convert(literal(source.Initial.Text, t))
	if err != nil && b.computes(source.Initial.Text, t) {
		return b.formula(written(source.Initial), t, u.repairedBy(gap))
	} else if err != nil {
		b.warn("bad-initial-value", source.Initial.Pos, "%s starts empty, since its initial value does not fit: %v; correct it, or %s",
			quote(source.ID), err, gap.remedy())
		return nil
	}
	return &Formula{Program: expr.Literal(v), Pos: source.Initial.Pos, Text: source.Initial.Text, result: t}
}

// computes reports whether text that is no value of t is an expression that gives one, such as new Date().
func (b *builder) computes(text string, t *value.Type) bool {
	names := map[string]*value.Type{}
	for _, field := range b.Fields {
		names[field.Name] = field.Type
	}
	_, findings := CompileFormula("", &Source{Text: text}, names, t)
	return len(findings) == 0 && word.MatchString(text)
}

// literal reads raw text as a value for t: as it stands for a string, else as the constant that it spells, if any.
func literal(text string, t *value.Type) value.Value {
	if _, err := t.Convert(value.String(text)); err == nil && !isUntyped(t) {
		return value.String(text)
	}
	if v, err := value.ParseJSON([]byte(text)); err == nil {
		return v
	}
	if program, err := expr.Compile(text); err == nil && strings.ContainsAny(text[:1], `[{'"`) {
		if v, constant := program.Constant(); constant {
			return v
		}
	}
	return value.String(text)
}
