package xsd

import (
	"cmp"
	"fmt"
	"strings"
)

// maxSubtypesShown is the most derived types whose fields a tree spells out. Beyond it, it only names them.
const maxSubtypesShown = 8

// Tree describes the fields of t for a reader, one a line under the title.
// A type is spelt out only the first time it appears.
func Tree(title string, t *Type) string {
	p := treePrinter{seen: map[*Type]bool{}}
	if p.WriteString(title + ":"); !t.HasChildren() || t.form != declaredForm {
		p.WriteString(" " + summary(t))
	}
	p.WriteByte('\n')
	p.members(t, "  ")
	return p.String()
}

// summary describes t in a few words, with its facets.
func summary(t *Type) string {
	switch {
	case t.form == untypedForm:
		return "any"
	case t.form == arrayForm && t.item.Type.form == arrayForm && !t.item.Type.implied:
		return "list of " + cmp.Or(t.item.Type.Name.Local, "list")
	case t.form == arrayForm:
		return strings.Repeat("list of ", t.rank) + summary(t.item.Type)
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
	subtypes := t.concrete()
	if len(t.derived) > 0 {
		var keys []string
		for _, d := range subtypes {
			keys = append(keys, d.key)
		}
		p.line(indent, "#type", strings.Join(keys, ", "), optionalUnless(t.abstract)...)
	}
	p.beyond(new(Type), t, indent)
	if len(subtypes) > maxSubtypesShown {
		return
	}
	for _, d := range subtypes {
		if len(d.keys()) > len(t.keys()) {
			p.line(indent, "with #type "+d.key, "also")
			p.beyond(t, d, indent+"  ")
		}
	}
}

// beyond prints what t has and base lacks.
func (p *treePrinter) beyond(base, t *Type, indent string) {
	for _, a := range t.attributes {
		if base.attribute(a.key) == nil {
			p.line(indent, a.key, a.text.summary(), optionalUnless(a.required)...)
		}
	}
	if (t.text != nil || t.mixed) && base.text == nil && !base.mixed {
		p.line(indent, "#text", textOf(t).summary())
	}
	if t.content != nil {
		p.particle(t, t.content, len(base.fields), indent)
	}
}

func optionalUnless(required bool) []string {
	if required {
		return nil
	}
	return []string{"optional"}
}

// particle prints the part of t's content model that lies past its inherited fields, which come first.
func (p *treePrinter) particle(t *Type, of *particle, inherited int, indent string) {
	switch {
	case inherited > 0 && of.lastSlot() < inherited:
	case of.kind == elementParticle:
		p.field(t.fields[of.slot], of.min > 0, indent)
	case of.kind == wildcardParticle:
		p.line(indent, "*", "any element", optionalUnless(of.min > 0)...)
	case of.kind == choiceParticle && len(of.children) > 1:
		p.line(indent, "choice", "one of", optionalUnless(of.min > 0)...)
		for _, child := range of.children {
			p.particle(t, child, inherited, indent+"| ")
		}
	default:
		for _, child := range of.children {
			within := *child
			within.min = min(child.min, of.min)
			p.particle(t, &within, inherited, indent)
		}
	}
}

func (p *particle) lastSlot() int {
	last := p.slot
	for _, child := range p.children {
		last = max(last, child.lastSlot())
	}
	return last
}

func (p *treePrinter) field(f field, required bool, indent string) {
	t := f.element.Type
	text, notes := summary(t), optionalUnless(required)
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
