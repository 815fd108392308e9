package project

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"castile/engine/model"
	"castile/expr"
	"castile/finding"
	"castile/project/internal/tree"
	"castile/value"
)

// A scope is the names that an endpoint's expression can read.
type scope map[string]*value.Type

func scopeOf(fields []value.Field) scope {
	s := scope{}
	for _, field := range fields {
		s[field.Name] = field.Type
	}
	return s
}

func (s scope) typeOf(name string) (*value.Type, bool) {
	t, ok := s[name]
	return t, ok
}

// A mapper compiles the trees of expressions that carry data between a served message and a process.
type mapper struct {
	*loader
	scope scope
}

func (l *loader) mapper(s scope) mapper { return mapper{l, s} }

// compile always returns a program. The parts of it that are reported give undefined.
func (m mapper) compile(source *model.Source, want *value.Type) *expr.Program {
	program := m.build(source)
	got, _ := program.Check(m.scope.typeOf)
	if err := value.Fits(got, want); err != nil {
		m.fail("type-mismatch", source.Pos, "%s does not fit: %v; write it to match", source.Pos.Element, err)
	}
	return program
}

func (m mapper) build(source *model.Source) *expr.Program {
	switch {
	case source.Fields != nil:
		var members []expr.Member
		for _, field := range source.Fields {
			members = append(members, expr.Member{Key: field.Name, Program: m.build(field.Source)})
		}
		return expr.Object(members...)
	case source.Items != nil:
		var items []*expr.Program
		for _, item := range source.Items {
			items = append(items, m.build(item))
		}
		return expr.List(items...)
	}
	program, err := expr.Compile(source.Text)
	if err != nil {
		m.fail("bad-formula", source.Pos, "%s cannot be run: %v; correct it", source.Pos.Element, err)
		return expr.Literal(nil)
	}
	_, problems := program.Check(m.scope.typeOf)
	for _, problem := range problems {
		code := "bad-formula"
		if unknown, ok := errors.AsType[*expr.UnknownNameError](problem); ok {
			code, unknown.Known = "unknown-name", slices.Sorted(maps.Keys(m.scope))
		}
		m.fail(code, source.Pos, "%s cannot be run: %v; correct it", source.Pos.Element, problem)
	}
	return program
}

// byName stands for a key that was not written. It fills each field of to from that of the same name in from,
// which is read as holder, or as bare names if holder is "".
func byName(at finding.Pos, key, holder string, from, to *value.Type) *model.Source {
	at.Element = tree.Join(at.Element, key)
	source := &model.Source{Pos: at, Fields: []model.NamedSource{}}
	for _, field := range to.Fields {
		if from.Field(field.Name) == nil {
			continue
		}
		text := field.Name
		if holder != "" {
			text = holder + "[" + strconv.Quote(field.Name) + "]"
		}
		source.Fields = append(source.Fields, model.NamedSource{Name: field.Name, Pos: at, Source: &model.Source{Pos: at, Text: text}})
	}
	return source
}
