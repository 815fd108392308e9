package value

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
