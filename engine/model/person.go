package model

import (
	"cmp"
	"strings"

	"castile/finding"
	"castile/value"
	"castile/xpdl"
)

func (s *step) performer() string {
	return cmp.Or(s.binding.Performer, strings.Join(s.activity.Performers, ", "))
}

// person returns a task for people. Its form holds the fields that the binding lists, else those that the XPDL does, else all.
func (s *step) person(b *Binding, sig *signature) *Node {
	n := &Node{Kind: Human, Performer: cmp.Or(b.Performer, s.performer()), Form: s.form}
	names := given(b.Form, s.drawnForm(sig))
	if names != nil {
		n.Form = record()
	}
	for _, name := range names {
		if field := s.fields[name]; field == nil {
			s.reject("unknown-name", b.Pos, "the form of %s lists %q, which is no data field%s; correct it",
				s.name(), name, finding.Suggest(name, s.fieldNames()))
		} else if n.Form.Field(name) == nil {
			n.Form.Fields = append(n.Form.Fields, value.Field{Name: name, Type: field.Type})
		}
	}
	return n
}

// drawnForm returns the fields that the activity's form or OUT parameters set, or nil if it has neither.
func (s *step) drawnForm(sig *signature) []string {
	var names []string
	if len(s.activity.Form) > 0 {
		names = []string{}
	}
	for _, field := range s.activity.Form {
		if field.Mode&xpdl.Out != 0 && s.fields[field.ID] != nil {
			names = append(names, field.ID)
		}
	}
	for _, argument := range sig.arguments {
		if argument.mode&Out != 0 && argument.actual != nil {
			if root := word.FindString(argument.actual.Text); s.fields[root] != nil {
				names = append(names, root)
			}
		}
	}
	return names
}
