package sketch

import (
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"castile/value"
)

// schemaFile is where the XPDL says that record types are. Their names spell them out.
const schemaFile = "sketch.xsd"

// field adds "MODE NAME: TYPE = INITIAL" to a process or application.
func (b *builder) field(owner *etree.Element, text string) {
	mode, text := cut(text, " ")
	text, initial := cut(text, "=")
	name, typeText := cut(text, ":")
	var field *etree.Element
	if mode == "data" {
		field = add(owner, "DataFields/DataField", "Id", name)
	} else {
		field = add(owner, "FormalParameters/FormalParameter", "Id", name, "Mode", strings.ToUpper(mode))
	}
	t := parseType(typeText)
	if t != nil {
		writeType(add(field, "DataType"), typeText)
	}
	if unquoted, err := strconv.Unquote(initial); err == nil && t != nil {
		initial = unquoted
	}
	if initial != "" {
		add(field, "InitialValue").SetText(initial)
	}
}

var basicTypes = map[value.Kind]string{
	value.StringKind: "STRING", value.IntegerKind: "INTEGER", value.DecimalKind: "FLOAT", value.BooleanKind: "BOOLEAN",
	value.DateKind: "DATE", value.TimeKind: "TIME", value.DateTimeKind: "DATETIME",
}

func writeType(parent *etree.Element, text string) {
	switch t := parseType(text); {
	case t == nil || t.Kind == value.RecordKind:
		add(parent, "ExternalReference", "location", schemaFile, "xref", text)
	case t.Kind == value.ListKind:
		writeType(add(parent, "ListType"), text[len("list("):len(text)-1])
	case len(t.Values) > 0:
		for _, member := range t.Values {
			add(parent, "EnumerationType/EnumerationValue", "Name", member)
		}
	default:
		add(parent, "BasicType", "Type", basicTypes[t.Kind])
	}
}

func parseType(text string) *value.Type {
	inside := func(opening string) string { return text[len(opening) : len(text)-1] }
	switch {
	case text == "" || text == "any":
		return nil
	case basicTypes[value.Kind(text)] != "":
		return &value.Type{Kind: value.Kind(text)}
	case strings.HasPrefix(text, "list("):
		return &value.Type{Kind: value.ListKind, Item: parseType(inside("list("))}
	case strings.HasPrefix(text, "enum("):
		return &value.Type{Kind: value.StringKind, Values: split(inside("enum("), ",")}
	case text[0] != '{':
		fail("%q is not a type", text)
	}
	record := &value.Type{Kind: value.RecordKind}
	for _, field := range split(inside("{"), ",") {
		name, typeText := cut(field, ":")
		name, optional := strings.CutSuffix(name, "?")
		record.Fields = append(record.Fields, value.Field{Name: name, Type: parseType(typeText), Required: !optional})
	}
	return record
}

func (b *builder) application(o *options) {
	application := add(b.root, "Applications/Application", "Id", o.shift().key)
	for _, parameter := range split(o.text("params"), ",") {
		b.field(application, parameter)
	}
	if service, operation := cut(o.text("wsdl"), "."); service != "" {
		add(application, "ExternalReference", "location", service+".wsdl", "xref", operation)
	}
}
