package xsd

import (
	"cmp"
	"fmt"
	"strings"
)

// Tree describes the fields of t for a reader, one a line, each line beginning with indent.
// A type is spelt out only the first time it appears.
func Tree(t *Type, indent string) string {
	p := treePrinter{seen: map[*Type]bool{}}
	p.members(t, indent)
	return p.String()
}

// Summary describes t in a few words, with its facets.
func Summary(t *Type) string {
	switch {
	case t.form == untypedForm:
		return "any"
	case t.form == arrayForm && t.item.Type.form == arrayForm && !t.item.Type.implied:
		return "list of " + cmp.Or(t.item.Type.Name.Local, "list")
	case t.form == arrayForm:
		return strings.Repeat("list of ", t.rank) + Summary(t.item.Type)
	case t.form == mapForm:
		return "map"
	case t.form == dataSetForm:
		return "DataSet"
	case t.scalar():
		return t.text.summary()
	}
	return cmp.Or(t.Name.Local, "object")
}

type treePrinter struct {
	strings.Builder
	seen map[*Type]bool
}

func (p *treePrinter) line(indent, key, text string, notes ...string) {
	p.WriteString(indent + key + ": " + text)
	if len(notes) > 0 {
		p.WriteString(" (" + strings.Join(notes, ", ") + ")")
	}
	p.WriteByte('\n')
}

func (p *treePrinter) members(t *Type, indent string) {
	if t.scalar() || p.seen[t] {
		return
	}
	p.seen[t] = true
	if t.form == arrayForm {
		p.members(t.item.Type, indent)
	}
	if t.form != declaredForm {
		return
	}
	if len(t.derived) > 0 {
		var keys []string
		for _, d := range t.concrete() {
			keys = append(keys, d.key)
		}
		p.line(indent, "#type", listed(keys), optionalUnless(t.abstract)...)
	}
	for _, a := range t.attributes {
		p.line(indent, a.key, a.text.summary(), optionalUnless(a.required)...)
	}
	if t.text != nil || t.mixed {
		p.line(indent, "#text", textOf(t).summary())
	}
	if t.content != nil {
		p.particle(t, t.content, indent)
	}
}

func optionalUnless(required bool) []string {
	if required {
		return nil
	}
	return []string{"optional"}
}

func (p *treePrinter) particle(t *Type, of *particle, indent string) {
	switch {
	case of.kind == elementParticle:
		p.field(t.fields[of.slot], of.min > 0, indent)
	case of.kind == wildcardParticle:
		p.line(indent, "*", "any element", optionalUnless(of.min > 0)...)
	case of.kind == choiceParticle && len(of.children) > 1:
		p.line(indent, "choice", "one of", optionalUnless(of.min > 0)...)
		for _, child := range of.children {
			p.particle(t, child, indent+"| ")
		}
	default:
		for _, child := range of.children {
			within := *child
			within.min = min(child.min, of.min)
			p.particle(t, &within, indent)
		}
	}
}

func (p *treePrinter) field(f field, required bool, indent string) {
	t := f.element.Type
	text, notes := Summary(t), optionalUnless(required)
	if f.repeats() {
		text = "list of " + text
	}
	if f.element.Nillable {
		notes = append(notes, "nillable")
	}
	if p.seen[t] && t.form == declaredForm && len(t.fields) > 0 {
		notes = append(notes, "as above")
	}
	p.line(indent, f.key, text, notes...)
	p.members(t, indent+"  ")
}

func (s *simple) summary() string {
	words := []string{s.builtin}
	switch {
	case s.enumeration != nil:
		return "one of " + listed(s.enumeration)
	case s.primitive == listKind:
		return "list of " + s.item.summary()
	}
	plain := textOf(builtin(s.builtin))
	if s.lower != plain.lower || s.upper != plain.upper {
		words = append(words, "in "+s.span())
	}
	if s.minLength > 0 {
		words = append(words, fmt.Sprintf("minLength=%d", s.minLength))
	}
	for i, limit := range []*int{s.maxLength, s.totalDigits, s.fractionDigits} {
		if limit != nil {
			words = append(words, fmt.Sprintf("%s=%d", []string{"maxLength", "totalDigits", "fractionDigits"}[i], *limit))
		}
	}
	for _, p := range s.patterns[len(plain.patterns):] {
		words = append(words, "/"+p.source+"/")
	}
	return strings.Join(words, " ")
}
