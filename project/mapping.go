package project

import (
	"cmp"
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

// compileIn always returns a program. One that is reported gives undefined.
func (l *loader) compileIn(names scope, source *model.Source, want *value.Type) *expr.Program {
	formula, findings := model.CompileFormula(source.Pos.Element, source, names, want)
	l.add(findings)
	return cmp.Or(formula.Program, expr.Literal(nil))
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
