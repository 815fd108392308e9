package wsdl

import (
	"fmt"

	"castile/finding"
	"castile/value"
	"castile/wsdl/xsd"
)

// A Schema is the types of a contract, or of an XSD on its own.
type Schema struct {
	Documents []*Document // everything that was read, the root first
	Warnings  finding.List

	set *xsd.Set
}

// A Declaration is an element or a named type of a Schema.
type Declaration struct {
	Name string

	set     *xsd.Set
	element *xsd.Element
}

// Type describes the declaration's values. It is shared, may have cycles, and must not be changed.
func (d Declaration) Type() *value.Type { return d.set.Shape(d.element.Type) }

// Tree describes the declaration's fields for a reader, one a line.
func (d Declaration) Tree() string { return xsd.Tree(d.Name, d.element.Type) }

// Sample returns a valid value.
func (d Declaration) Sample() value.Value { return d.set.Sample(d.element) }

// Declarations returns the global elements and then the named types, in document order.
func (s *Schema) Declarations() []Declaration {
	var all []Declaration
	for _, e := range s.set.Elements() {
		all = append(all, Declaration{e.Name.Local, s.set, e})
	}
	for _, t := range s.set.Types() {
		all = append(all, Declaration{t.Name.Local, s.set, &xsd.Element{Type: t}})
	}
	return all
}

// Lookup finds a declaration by local name or {namespace}local: a global element, else a named type,
// else an element nested in some type.
func (s *Schema) Lookup(name string) (Declaration, error) {
	if e := s.set.Declared(name); e != nil {
		return Declaration{e.Name.Local, s.set, e}, nil
	}
	var known []string
	for _, d := range s.Declarations() {
		known = append(known, d.Name)
	}
	return Declaration{}, fmt.Errorf("%s has no element or type %q%s", s.Documents[0].Path, name, finding.Suggest(name, known))
}
