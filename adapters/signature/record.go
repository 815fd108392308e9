// Package signature declares the input and output of operations that have no WSDL to say what they are.
//
// A type is written in the shape of its values:
//
//	sku: string
//	unit: EA | KG           # an enumeration
//	optional note: string   # may be absent
//	tags: [string]          # a list
//	price: {amount: decimal, currency: string}
package signature

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"castile/finding"
	"castile/value"
)

// maxFields bounds a declaration, which YAML aliases could otherwise make endless.
const maxFields = 10_000

var scalarKinds = []string{
	string(value.StringKind), string(value.BooleanKind), string(value.IntegerKind), string(value.DecimalKind),
	string(value.DateKind), string(value.TimeKind), string(value.DateTimeKind), string(value.AnyKind),
}

// A field becomes an element when its operation is published over SOAP, so it needs an XML name.
var fieldName = regexp.MustCompile(`^[\pL_][\pL\pN_.-]*$`)

// A Record is the declared input or output of an operation. The zero Record has no fields.
type Record struct {
	fields []value.Field
}

// Type returns the record as a type.
func (r Record) Type() *value.Type { return &value.Type{Kind: value.RecordKind, Fields: r.fields} }

// Names returns the names of the fields, in declared order.
func (r Record) Names() []string {
	names := make([]string, len(r.fields))
	for i, field := range r.fields {
		names[i] = field.Name
	}
	return names
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (r *Record) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: expected fields with their types, such as {sku: string}", node.Line)
	}
	declared, err := new(reader).record(node)
	if err != nil {
		return err
	}
	r.fields = declared.Fields
	return nil
}

type reader struct{ seen int }

func (r *reader) read(node *yaml.Node) (*value.Type, error) {
	if r.seen++; r.seen > maxFields {
		return nil, fmt.Errorf("line %d: the type has more than %d fields, or contains itself", node.Line, maxFields)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return r.read(node.Alias)
	case yaml.MappingNode:
		return r.record(node)
	case yaml.SequenceNode:
		if len(node.Content) != 1 {
			return nil, fmt.Errorf("line %d: a list names the one type of its items, such as [string]", node.Line)
		}
		item, err := r.read(node.Content[0])
		return &value.Type{Kind: value.ListKind, Item: item}, err
	}
	return scalar(node)
}

func (r *reader) record(node *yaml.Node) (*value.Type, error) {
	record := &value.Type{Kind: value.RecordKind}
	for pair := range slices.Chunk(node.Content, 2) {
		name, optional := strings.CutPrefix(pair[0].Value, "optional ")
		if !fieldName.MatchString(name) {
			return nil, fmt.Errorf("line %d: %q cannot name a field; start with a letter, and go on with letters, digits, _ . or -", pair[0].Line, name)
		}
		if record.Field(name) != nil {
			return nil, fmt.Errorf("line %d: the field %s is declared twice", pair[0].Line, name)
		}
		fieldType, err := r.read(pair[1])
		if err != nil {
			return nil, err
		}
		record.Fields = append(record.Fields, value.Field{Name: name, Type: fieldType, Required: !optional})
	}
	return record, nil
}

func scalar(node *yaml.Node) (*value.Type, error) {
	text := node.Value
	if strings.Contains(text, "|") {
		enumeration := &value.Type{Kind: value.StringKind}
		for member := range strings.SplitSeq(text, "|") {
			enumeration.Values = append(enumeration.Values, strings.TrimSpace(member))
		}
		return enumeration, nil
	}
	if kind := strings.ToLower(text); slices.Contains(scalarKinds, kind) {
		return &value.Type{Kind: value.Kind(kind)}, nil
	}
	if strings.HasSuffix(text, "?") || strings.HasPrefix(text, "optional ") {
		return nil, fmt.Errorf("line %d: mark the field, not its type, as in `optional note: string`", node.Line)
	}
	return nil, fmt.Errorf("line %d: unknown type %q%s; the types are %s, a | b, [type] and {field: type}",
		node.Line, text, finding.Suggest(text, scalarKinds), strings.Join(scalarKinds, ", "))
}
