package expr

import (
	"fmt"
	"slices"

	"castile/value"
)

var (
	stringType   = &value.Type{Kind: value.StringKind}
	booleanType  = &value.Type{Kind: value.BooleanKind}
	integerType  = &value.Type{Kind: value.IntegerKind}
	decimalType  = &value.Type{Kind: value.DecimalKind}
	dateType     = &value.Type{Kind: value.DateKind}
	dateTimeType = &value.Type{Kind: value.DateTimeKind}
)

// A checker infers types. Where it cannot be sure it answers nil, and so reports nothing.
type checker struct {
	types    func(string) (*value.Type, bool)
	locals   map[*variable]*value.Type
	problems []error
	reported map[string]bool
}

func newChecker(types func(string) (*value.Type, bool)) *checker {
	return &checker{types: types, locals: map[*variable]*value.Type{}, reported: map[string]bool{}}
}

func (c *checker) report(err error) {
	if !c.reported[err.Error()] {
		c.reported[err.Error()] = true
		c.problems = append(c.problems, err)
	}
}

func (c *checker) reportf(format string, args ...any) { c.report(fmt.Errorf(format, args...)) }

// visit checks nodes whose types do not matter.
func (c *checker) visit(nodes ...node) *value.Type {
	for _, n := range nodes {
		if n != nil {
			n.infer(c)
		}
	}
	return nil
}

func kindOf(t *value.Type) value.Kind {
	if t == nil || t.Kind == "" {
		return value.AnyKind
	}
	return t.Kind
}

func listOf(item *value.Type) *value.Type { return &value.Type{Kind: value.ListKind, Item: item} }

func itemOf(t *value.Type) *value.Type {
	if kindOf(t) == value.ListKind {
		return t.Item
	}
	return nil
}

// maxValues bounds the texts that an inferred type lists.
const maxValues = 16

// anyText forgets which texts a string, or a list of them, may hold.
func anyText(t *value.Type) *value.Type {
	switch {
	case kindOf(t) == value.StringKind:
		return stringType
	case kindOf(itemOf(t)) == value.StringKind:
		return listOf(stringType)
	}
	return t
}

// either returns a type that covers both a and b.
func either(a, b *value.Type) *value.Type {
	switch {
	case a == b:
		return a
	case shapeOfType(a) == onNumber && shapeOfType(b) == onNumber && a.Kind != b.Kind:
		return decimalType
	case kindOf(a) != kindOf(b) || kindOf(a) == value.AnyKind:
		return nil
	case len(a.Values) > 0 && len(b.Values) > 0 && len(a.Values)+len(b.Values) <= maxValues:
		return &value.Type{Kind: a.Kind, Values: slices.Concat(a.Values, b.Values)}
	}
	return &value.Type{Kind: a.Kind, Open: a.Kind == value.RecordKind}
}

func typeOf(v value.Value) *value.Type {
	switch v := v.(type) {
	case value.String:
		return &value.Type{Kind: value.StringKind, Values: []string{string(v)}}
	case value.Bool:
		return booleanType
	case value.Number:
		if _, ok := v.Int64(); ok {
			return integerType
		}
		return decimalType
	case value.List:
		return listOf(nil)
	case *value.Object:
		t := &value.Type{Kind: value.RecordKind}
		for key, member := range v.All() {
			t.Fields = append(t.Fields, value.Field{Name: key, Type: typeOf(member), Required: true})
		}
		return t
	}
	return nil
}

func constantText(n node) (string, bool) {
	constant, _ := n.(literal)
	text, ok := constant.value.(value.String)
	return string(text), ok
}
