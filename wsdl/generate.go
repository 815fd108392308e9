package wsdl

import (
	"cmp"
	"errors"
	"fmt"
	"html"
	"slices"
	"strconv"
	"strings"

	"castile/internal/xmlin"
	"castile/value"
	"castile/wsdl/xsd"
)

// A Description is a service in plain terms.
type Description struct {
	Name          string
	Namespace     string
	Address       string // Publish can change it later
	Documentation string
	Operations    []OperationDescription
}

// An OperationDescription is one operation. Its input and output are records, and a nil one has no fields.
type OperationDescription struct {
	Name          string
	Documentation string
	Input, Output *value.Type
	OneWay        bool
	Faults        []FaultDescription
	// RequiredNotNull makes the required fields of Input not nillable, since zeep and .NET send xsi:nil for
	// a nillable one that their caller forgot. Fields further down, and a list's items, stay nillable.
	RequiredNotNull bool
}

// A FaultDescription is a declared fault. Operations that share its name share its detail.
type FaultDescription struct {
	Name   string
	Detail *value.Type // a record
}

// Generate writes d as one document/literal wrapped WSDL, with a SOAP 1.1 and a SOAP 1.2 port, for [Parse] to read.
// An operation's action is the namespace, a slash and its name.
//
// Every field may be null, but for RequiredNotNull. A field whose name XML cannot spell is escaped on the wire and keeps its name in
// values. Operations and faults must have XML names.
func Generate(d Description) ([]byte, error) {
	if d.Namespace == "" || len(d.Operations) == 0 {
		return nil, errors.New("a generated WSDL needs a namespace and at least one operation")
	}
	g := &generator{Description: d, typeNames: map[*value.Type]string{}, taken: map[string]bool{}}
	wrappers, err := g.wrappers()
	if err != nil {
		return nil, err
	}
	g.Name = elementName(cmp.Or(d.Name, "Service"))
	g.line(`<?xml version="1.0" encoding="UTF-8"?>`)
	g.open(`wsdl:definitions name="%s" targetNamespace="%s" xmlns:tns="%[2]s" xmlns:wsdl="%s" xmlns:soap="%s" xmlns:soap12="%s" xmlns:xsd="%s"`,
		g.Name, g.Namespace, wsdlNamespace, binding11Namespace, binding12Namespace, xsd.Namespace)
	g.types(wrappers)
	for _, w := range wrappers {
		g.open(`wsdl:message name="%s"`, w.name)
		g.leaf(`wsdl:part name="%s" element="tns:%s"`, w.part, w.name)
		g.close()
	}
	g.portType()
	g.binding("soap", "Soap")
	g.binding("soap12", "Soap12")
	g.service()
	g.close()
	return []byte(g.out.String()), nil
}

type generator struct {
	Description
	out       strings.Builder
	stack     []string // the open tags
	typeNames map[*value.Type]string
	taken     map[string]bool // type names
	queue     []*value.Type
}

// A wrapper is a global element, and the message of the same name that holds it.
type wrapper struct {
	name, part string
	record     *value.Type
	notNull    bool // its required fields are not nillable
}

func (g *generator) wrappers() ([]wrapper, error) {
	var all, faults []wrapper
	for _, o := range g.Operations {
		if all = append(all, wrapper{o.Name, "parameters", o.Input, o.RequiredNotNull}); !o.OneWay {
			all = append(all, wrapper{o.Name + "Response", "parameters", o.Output, false})
		}
		for _, f := range o.Faults {
			if !slices.ContainsFunc(faults, func(w wrapper) bool { return w.name == f.Name }) {
				faults = append(faults, wrapper{f.Name, "detail", f.Detail, false})
			}
		}
	}
	all = append(all, faults...)
	for _, w := range all {
		switch {
		case !xmlin.IsNCName(w.name):
			return nil, fmt.Errorf("%q cannot name an operation or fault; use letters, digits, _, - and ., beginning with a letter", w.name)
		case g.taken[w.name]:
			return nil, fmt.Errorf("two operations, replies or faults would both be called %s; rename one", w.name)
		case w.record != nil && w.record.Kind != value.RecordKind:
			return nil, fmt.Errorf("%s must be a record, not of the kind %s", w.name, w.record.Kind)
		}
		g.taken[w.name] = true // Importers make a class of each element and each type.
	}
	return all, nil
}

func (g *generator) line(format string, texts ...string) {
	args := make([]any, len(texts))
	for i, text := range texts {
		args[i] = attributeSpace.Replace(html.EscapeString(xmlin.ReplaceControls(text)))
	}
	g.out.WriteString(strings.Repeat("  ", len(g.stack)) + fmt.Sprintf(format, args...) + "\n")
}

var attributeSpace = strings.NewReplacer("\n", "&#10;", "\r", "&#13;", "\t", "&#9;")

func (g *generator) leaf(tag string, texts ...string) { g.line("<"+tag+"/>", texts...) }

func (g *generator) open(tag string, texts ...string) {
	g.line("<"+tag+">", texts...)
	name, _, _ := strings.Cut(tag, " ")
	g.stack = append(g.stack, name)
}

func (g *generator) close() {
	name := g.stack[len(g.stack)-1]
	g.stack = g.stack[:len(g.stack)-1]
	g.line("</%s>", name)
}

func (g *generator) documentation(text string) {
	if text != "" {
		g.line("<wsdl:documentation>%s</wsdl:documentation>", text)
	}
}

func (g *generator) types(wrappers []wrapper) {
	g.open("wsdl:types")
	g.open(`xsd:schema targetNamespace="%s" elementFormDefault="qualified" xmlns:castile="%s"`, g.Namespace, xsd.ValueNamespace)
	for _, w := range wrappers {
		g.open(`xsd:element name="%s"`, w.name)
		g.open("xsd:complexType")
		g.sequence(cmp.Or(w.record, &value.Type{}).Fields, w.notNull)
		g.close()
		g.close()
	}
	for i := 0; i < len(g.queue); i++ {
		g.namedType(g.queue[i])
	}
	g.close()
	g.close()
}

func (g *generator) sequence(fields []value.Field, notNull bool) {
	g.open("xsd:sequence")
	for _, f := range fields {
		name, t := elementName(f.Name), f.Type
		tag := `xsd:element name="%[1]s" type="%[2]s"`
		isList := t != nil && t.Kind == value.ListKind
		if !notNull || !f.Required || isList {
			tag += ` nillable="true"`
		}
		switch {
		case isList && f.Required:
			t, tag = t.Item, tag+` minOccurs="0" maxOccurs="unbounded" castile:kind="list"`
		case isList:
			t, tag = t.Item, tag+` minOccurs="0" maxOccurs="unbounded"`
		case !f.Required:
			tag += ` minOccurs="0"`
		}
		if name != f.Name {
			tag += ` castile:key="%[3]s"`
		}
		g.leaf(tag, name, g.typeName(t, f.Name), f.Name)
	}
	g.close()
}

var builtinNames = map[value.Kind]string{
	value.StringKind: "xsd:string", value.BooleanKind: "xsd:boolean", value.IntegerKind: "xsd:long", value.DecimalKind: "xsd:decimal",
	value.DateKind: "xsd:date", value.TimeKind: "xsd:time", value.DateTimeKind: "xsd:dateTime",
}

// typeName returns the QName of t, queueing its definition if it needs one. Importers handle named types best.
func (g *generator) typeName(t *value.Type, hint string) string {
	switch {
	case t == nil || t.Open || builtinNames[t.Kind] == "" && t.Kind != value.RecordKind && t.Kind != value.ListKind:
		return "xsd:anyType"
	case builtinNames[t.Kind] != "" && len(t.Values) == 0:
		return builtinNames[t.Kind]
	case g.typeNames[t] == "":
		stem := elementName(cmp.Or(t.Name, hint+"Type"))
		name := stem
		for n := 2; g.taken[name]; n++ {
			name = stem + strconv.Itoa(n)
		}
		g.typeNames[t], g.taken[name], g.queue = name, true, append(g.queue, t)
	}
	return "tns:" + g.typeNames[t]
}

func (g *generator) namedType(t *value.Type) {
	switch t.Kind {
	case value.RecordKind:
		g.open(`xsd:complexType name="%s"`, g.typeNames[t])
		g.sequence(t.Fields, false)
	case value.ListKind: // within a list, where it needs an element of its own
		g.open(`xsd:complexType name="%s" castile:kind="list"`, g.typeNames[t])
		g.sequence([]value.Field{{Name: "item", Type: t}}, false)
	default:
		g.open(`xsd:simpleType name="%s"`, g.typeNames[t])
		g.open(`xsd:restriction base="%s"`, builtinNames[t.Kind])
		for _, member := range t.Values {
			g.leaf(`xsd:enumeration value="%s"`, member)
		}
		g.close()
	}
	g.close()
}

func (g *generator) portType() {
	g.open(`wsdl:portType name="%sPortType"`, g.Name)
	for _, o := range g.Operations {
		g.open(`wsdl:operation name="%s"`, o.Name)
		g.documentation(o.Documentation)
		if g.leaf(`wsdl:input message="tns:%s"`, o.Name); !o.OneWay {
			g.leaf(`wsdl:output message="tns:%sResponse"`, o.Name)
		}
		for _, f := range o.Faults {
			g.leaf(`wsdl:fault name="%s" message="tns:%[1]s"`, f.Name)
		}
		g.close()
	}
	g.close()
}

func (g *generator) binding(prefix, suffix string) {
	g.open(`wsdl:binding name="%s%s" type="tns:%[1]sPortType"`, g.Name, suffix)
	g.leaf(prefix + `:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"`)
	literal := func(direction string) {
		g.open(direction)
		g.leaf(prefix + `:body use="literal"`)
		g.close()
	}
	for _, o := range g.Operations {
		g.open(`wsdl:operation name="%s"`, o.Name)
		g.leaf(prefix+`:operation soapAction="%s/%s" style="document"`, strings.TrimSuffix(g.Namespace, "/"), o.Name)
		if literal("wsdl:input"); !o.OneWay {
			literal("wsdl:output")
		}
		for _, f := range o.Faults {
			g.open(`wsdl:fault name="%s"`, f.Name)
			g.leaf(prefix+`:fault name="%s" use="literal"`, f.Name)
			g.close()
		}
		g.close()
	}
	g.close()
}

func (g *generator) service() {
	g.open(`wsdl:service name="%s"`, g.Name)
	g.documentation(g.Documentation)
	for _, suffix := range []string{"Soap", "Soap12"} {
		g.open(`wsdl:port name="%s%s" binding="tns:%[1]s%[2]s"`, g.Name, suffix)
		g.leaf(strings.ToLower(suffix)+`:address location="%s"`, g.Address)
		g.close()
	}
	g.close()
}
