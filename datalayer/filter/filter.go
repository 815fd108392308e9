// Package filter turns a condition on records into a tree that a database can apply.
//
// A record matches exactly if package expr would find the condition true of it. One for which
// evaluation would fail, as null < 5 does, does not match. What cannot keep that meaning is refused.
package filter

import (
	"slices"

	"castile/value"
)

// An Op is the test that a Filter makes.
type Op string

// The first six are true or false of every record. The rest fail on a null field.
const (
	Always  Op = "always"
	Never   Op = "never"
	IsNull  Op = "null"
	OneOf   Op = "in"   // Field equals one of Values
	Same    Op = "same" // Field equals Other, or both are null
	Not     Op = "not"  // fails if its argument does, as do And and Or, which work from left to right
	And     Op = "and"
	Or      Op = "or"
	Present Op = "present" // true unless it fails
	Less    Op = "<"       // than Other if that is set, else than the one of Values
	AtMost  Op = "<="
	More    Op = ">"
	AtLeast Op = ">="
	Begins  Op = "startsWith"
	Holds   Op = "includes"
)

// A Filter is a condition whose parameters have their values. A nil *Filter matches everything.
type Filter struct {
	Op           Op
	Field, Other string
	Values       []string // as the field's type spells them
	Args         []*Filter
}

// Equals returns the filter for one value of a field.
func Equals(field, text string) *Filter {
	return &Filter{Op: OneOf, Field: field, Values: []string{text}}
}

// Both returns the filter that a record passes by passing a and b.
func Both(a, b *Filter) *Filter {
	switch {
	case a == nil || a.Op == Always:
		return b
	case b == nil:
		return a
	}
	return &Filter{Op: And, Args: []*Filter{a, b}}
}

func constant(holds bool) *Filter {
	if holds {
		return &Filter{Op: Always}
	}
	return &Filter{Op: Never}
}

func negate(f *Filter) *Filter {
	if f.Op == Always || f.Op == Never {
		return constant(f.Op == Never)
	}
	return &Filter{Op: Not, Args: []*Filter{f}}
}

// Fields returns the names of the fields that f looks at, perhaps repeated.
func (f *Filter) Fields() []string {
	if f == nil {
		return nil
	}
	names := slices.DeleteFunc([]string{f.Field, f.Other}, func(name string) bool { return name == "" })
	for _, arg := range f.Args {
		names = append(names, arg.Fields()...)
	}
	return names
}

// Implies reports whether every record that matches f matches g, as far as their form shows. f may be malformed.
func (f *Filter) Implies(g *Filter, record *value.Type) bool {
	switch {
	case g == nil || g.Op == Always:
		return true
	case f == nil:
		return false
	case f.Op == Never || f.equal(g):
		return true
	case g.Op == And:
		return f.Implies(g.Args[0], record) && f.Implies(g.Args[1], record)
	case f.Op == Or:
		return !slices.ContainsFunc(f.Args, func(arg *Filter) bool { return !arg.Implies(g, record) })
	case f.Op == And:
		return slices.ContainsFunc(f.Args, func(arg *Filter) bool { return arg.Implies(g, record) })
	case g.Op == Or:
		return f.Implies(g.Args[0], record) || !g.Args[0].CanFail() && f.Implies(g.Args[1], record)
	case f.Field != g.Field || f.Other != "" || g.Other != "":
		return false
	case f.Op == OneOf && g.Op == Present:
		return true
	case f.Op == OneOf && g.Op == OneOf:
		return !slices.ContainsFunc(f.Values, func(text string) bool { return !slices.Contains(g.Values, text) })
	}
	return g.Op.orders() && f.within(g, record.Field(g.Field).Type.Kind)
}

// within reports whether the values that f admits all lie within the bound g.
func (f *Filter) within(g *Filter, kind value.Kind) bool {
	if f.Op != OneOf && (!f.Op.orders() || f.Op[0] != g.Op[0]) {
		return false
	}
	return !slices.ContainsFunc(f.Values, func(text string) bool {
		key, bound := SortKey(kind, text), SortKey(kind, g.Values[0])
		if key == bound {
			return (g.Op == Less || g.Op == More) && f.Op != g.Op
		}
		return (key < bound) != (g.Op == Less || g.Op == AtMost)
	})
}

func (op Op) orders() bool { return op == Less || op == AtMost || op == More || op == AtLeast }

// CanFail reports whether some record may be neither passed nor rejected.
func (f *Filter) CanFail() bool {
	return f.Op.orders() || f.Op == Present || f.Op == Begins || f.Op == Holds || slices.ContainsFunc(f.Args, (*Filter).CanFail)
}

func (f *Filter) equal(g *Filter) bool {
	return f != nil && f.Op == g.Op && f.Field == g.Field && f.Other == g.Other &&
		slices.Equal(f.Values, g.Values) && slices.EqualFunc(f.Args, g.Args, (*Filter).equal)
}
