package xsd

import (
	"encoding/xml"
	"slices"
	"sync"

	"castile/internal/xmlin"
	"castile/value"
)

// A Source is one xsd:schema element.
type Source struct {
	File      string
	Schema    *xmlin.Element
	Namespace string // its target namespace, or its includer's if it has none
}

// A Set is some schemas compiled together, with one table of names.
type Set struct {
	types    map[xml.Name]*Type
	elements map[xml.Name]*Element
	named    []*Type    // in document order
	globals  []*Element // in document order
	locals   []*Element // in document order

	shapesMu sync.Mutex
	shapes   map[*Type]*value.Type
}

// Declared finds, by local name or {namespace}local, a global element, else a named type, else a nested element.
// A type comes as an element of the same name. It may return nil.
func (s *Set) Declared(name string) *Element {
	isIt := func(e *Element) bool { return answersTo(e.Name, name) }
	if i := slices.IndexFunc(s.globals, isIt); i >= 0 {
		return s.globals[i]
	}
	t := s.Type(name)
	if i := slices.IndexFunc(s.locals, isIt); i >= 0 && (t == nil || s.types[t.Name] != t) {
		return s.locals[i]
	}
	if t == nil {
		return nil
	}
	return &Element{Name: t.Name, Type: t}
}

// Type finds a named type by local name or {namespace}local. It may return nil.
func (s *Set) Type(name string) *Type {
	for _, t := range s.named {
		if answersTo(t.Name, name) {
			return t
		}
	}
	wanted, _ := ParseClark(name)
	if wanted.Space == "" {
		wanted.Space = Namespace
	}
	return builtins[wanted]
}

// Elements returns the global elements in document order.
func (s *Set) Elements() []*Element { return s.globals }

// Types returns the named types in document order.
func (s *Set) Types() []*Type { return s.named }

func answersTo(name xml.Name, text string) bool {
	wanted, exact := ParseClark(text)
	return name == wanted || !exact && name.Local == text
}

func (s *Set) typeNamed(name xml.Name) *Type {
	if t := s.types[name]; t != nil {
		return t
	}
	return builtins[xml.Name{Space: modern(name.Space), Local: name.Local}]
}
