package value

import (
	"fmt"

	"castile/finding"
)

// Kind says which values a Type admits.
type Kind string

// The kinds of Type.
const (
	AnyKind      Kind = "any"
	StringKind   Kind = "string"
	BooleanKind  Kind = "boolean"
	IntegerKind  Kind = "integer" // 64 bits
	DecimalKind  Kind = "decimal"
	DateKind     Kind = "date"
	TimeKind     Kind = "time"
	DateTimeKind Kind = "datetime"
	RecordKind   Kind = "record"
	ListKind     Kind = "list"
)

// A Type describes the shape of a value, whether XPDL, an XML schema or castile.yaml declared it.
// Types form a graph that may have cycles. A nil *Type admits anything.
type Type struct {
	Kind   Kind
	Name   string   // as declared, if it has a name
	Values []string // an enumeration's members; empty admits any
	Item   *Type    // of a list
	Fields []Field  // of a record, in declared order
	Open   bool     // the record admits keys beyond Fields: wildcards, derived types
}

// A Field is one key of a record.
type Field struct {
	Name     string
	Type     *Type
	Required bool
}

// Field returns the record's field of that name, or nil.
func (t *Type) Field(name string) *Field {
	if t == nil {
		return nil
	}
	for i := range t.Fields {
		if t.Fields[i].Name == name {
			return &t.Fields[i]
		}
	}
	return nil
}

// Member returns the type of the record's value at key, or an error that suggests a field.
func (t *Type) Member(key string) (*Type, error) {
	if field := t.Field(key); field != nil {
		return field.Type, nil
	}
	if t.kind() == AnyKind || t.Open || key == TypeKey {
		return nil, nil
	}
	names := make([]string, len(t.Fields))
	for i, field := range t.Fields {
		names[i] = field.Name
	}
	hint := finding.Suggest(key, names)
	if hint == "" && len(names) > 0 {
		hint = "; its fields are " + listing(names)
	}
	return nil, fmt.Errorf("%s has no field %s%s", t.described(), Brief(String(key)), hint)
}

// Zero is what data of type t holds before anything is assigned.
func (t *Type) Zero() Value {
	switch {
	case t == nil || len(t.Values) > 0:
		return Null{}
	case t.Kind == StringKind:
		return String("")
	case t.Kind == BooleanKind:
		return Bool(false)
	case t.isNumber():
		return Int(0)
	case t.Kind == ListKind:
		return List{}
	}
	return Null{}
}

// String names the type for people: "integer", "list of record Line".
func (t *Type) String() string {
	const deepest = 8 // a list may be its own item
	prefix := ""
	for depth := 0; t.kind() == ListKind && depth < deepest; depth++ {
		prefix, t = prefix+"list of ", t.Item
	}
	switch {
	case t.kind() == RecordKind && t.Name != "":
		return prefix + "record " + t.Name
	case t != nil && len(t.Values) > 0:
		return prefix + string(t.Kind) + " (" + listing(t.Values) + ")"
	}
	return prefix + string(t.kind())
}

func (t *Type) described() string {
	if t.Kind == IntegerKind {
		return "an " + t.String()
	}
	return "a " + t.String()
}

func (t *Type) kind() Kind {
	if t == nil || t.Kind == "" {
		return AnyKind
	}
	return t.Kind
}

func (t *Type) isNumber() bool { return t.Kind == IntegerKind || t.Kind == DecimalKind }
func (t *Type) isDate() bool {
	return t.Kind == DateKind || t.Kind == DateTimeKind || t.Kind == TimeKind
}
