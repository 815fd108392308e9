package wsdl

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"

	"castile/internal/xmlin"
	"castile/wsdl/xsd"
)

// operation joins a port type's operation with its binding, whose element may be nil. It returns nil,
// with a warning, for one that cannot be called.
func (b *builder) operation(p *Port, abstract, concrete component) *Operation {
	input, output := abstract.Child("input"), abstract.Child("output")
	if input == nil || output != nil && slices.Index(abstract.Children, output) < slices.Index(abstract.Children, input) {
		b.warn(abstract.in, abstract.Element, "wsdl-binding", "the service speaks first in this operation, which SOAP over HTTP cannot do; it is left out")
		return nil
	}
	o := &Operation{
		Name: abstract.Attr("name"), ID: abstract.Attr("name"), Port: p, Style: "document", Use: "literal",
		Action:        xmlin.TrimSpace(concrete.Child("operation").Attr("soapAction")),
		Documentation: cmp.Or(documentation(abstract.Element), documentation(concrete.Element)),
		Policies:      b.assertions(abstract.Element, concrete.Element, concrete.Child("input"), concrete.Child("output")),
		Pos:           position(abstract.in, abstract.Element), contract: b.Contract, abstract: abstract.Element,
	}
	if concrete.Element != nil && cmp.Or(concrete.Child("operation").Attr("style"), concrete.Parent.Child("binding").Attr("style")) == "rpc" {
		o.Style = "rpc"
	}
	if o.Input = b.body(o, abstract, concrete, "input"); o.Input == nil {
		return nil
	}
	if output != nil {
		if o.Output = b.body(o, abstract, concrete, "output"); o.Output == nil {
			return nil
		}
	}
	if o.Input.encoding != xsd.Literal {
		o.Use = "encoded"
	}
	for node := range abstract.All("fault") {
		b.fault(o, component{node, abstract.in}, concrete)
	}
	return o
}

// codingOf reads use and encodingStyle from a soap:body, soap:header or soap:fault.
func (b *builder) codingOf(node *xmlin.Element, version Version) coding {
	style := node.Attr("encodingStyle")
	switch {
	case node.Attr("use") != "encoded":
		return coding{b.set, xsd.Literal}
	case strings.Contains(style, xsd.Encoding11Namespace) || version == SOAP11 && !strings.Contains(style, xsd.Encoding12Namespace):
		return coding{b.set, xsd.Encoding11}
	}
	return coding{b.set, xsd.Encoding12}
}

// extensions returns the SOAP and MIME elements of that name in a binding's input or output.
func extensions(direction *xmlin.Element, local string) []*xmlin.Element {
	found := slices.Collect(direction.All(local))
	for part := range direction.Child("multipartRelated").All("part") {
		found = slices.AppendSeq(found, part.All(local))
	}
	return found
}

func (b *builder) body(o *Operation, abstract, concrete component, direction string) *Body {
	declared, bound := abstract.Child(direction), concrete.Child(direction)
	message, ok := b.find(abstract.in, declared, "message", "message")
	if !ok {
		return nil
	}
	soapBody := cmp.Or(extensions(bound, "body")...)
	body := &Body{
		Name:   cmp.Or(declared.Attr("name"), message.Attr("name")),
		Action: addressingAction(o, abstract, direction), coding: b.codingOf(soapBody, o.Port.Version),
	}
	elsewhere := b.headers(body, o.Port.Version, component{bound, concrete.in})
	for _, content := range extensions(bound, "content") {
		if part := partNamed(message.Element, content.Attr("part")); part != nil && !slices.Contains(elsewhere, part) {
			elsewhere = append(elsewhere, part)
			body.attached = append(body.attached, &xsd.Element{Name: xml.Name{Local: elementName(part.Attr("name"))}, Type: xsd.Binary(), Attached: true})
		}
	}
	listed, isListed := soapBody.LookupAttr("", "parts")
	var elements []*xsd.Element
	isElement := false
	for part := range message.All("part") {
		if !slices.Contains(elsewhere, part) && (!isListed || slices.Contains(strings.Fields(listed), part.Attr("name"))) {
			elements, isElement = append(elements, b.parts[part]), part.Attr("element") != ""
		}
	}
	if o.Style == "rpc" {
		name := xml.Name{Space: cmp.Or(soapBody.Attr("namespace"), abstract.in.root.Attr("targetNamespace")), Local: elementName(o.Name)}
		if direction == "output" {
			name.Local += "Response"
			body.result = returnValue(o, abstract, elements)
		}
		body.Element, body.root = name, &xsd.Element{Name: name, Type: xsd.Record(append(elements, body.attached...), true)}
	} else {
		body.holdDocument(elements, isElement)
	}
	return body
}

// returnValue names the first output part that is no parameter, as WSDL 1.1 section 2.4.6 has it.
func returnValue(o *Operation, abstract component, parts []*xsd.Element) xml.Name {
	parameters := strings.Fields(abstract.Attr("parameterOrder"))
	for _, part := range parts {
		if !slices.Contains(parameters, part.Name.Local) && !o.Input.root.Type.Declares(part.Name.Local) {
			return part.Name
		}
	}
	return xml.Name{}
}

// holdDocument unwraps a body that is one declared element with children.
func (b *Body) holdDocument(elements []*xsd.Element, isElement bool) {
	if len(elements) > 0 {
		b.Element = elements[0].Name
	}
	switch {
	case len(elements) != 1 || !isElement || !elements[0].Type.HasChildren():
		b.bare, b.root = true, &xsd.Element{Type: xsd.Record(append(elements, b.attached...), false)}
	case len(b.attached) > 0:
		b.root = &xsd.Element{Name: b.Element, Type: elements[0].Type.With(b.attached)}
	default:
		b.root = elements[0]
	}
}

func partNamed(message *xmlin.Element, name string) *xmlin.Element {
	for part := range message.All("part") {
		if part.Attr("name") == name || name == "" {
			return part
		}
	}
	return nil
}

// headers adds the declared headers to body, and returns their wsdl:part elements.
func (b *builder) headers(body *Body, version Version, bound component) []*xmlin.Element {
	var parts []*xmlin.Element
	for _, node := range extensions(bound.Element, "header") {
		message, ok := b.find(bound.in, node, "message", "message")
		part := partNamed(message.Element, node.Attr("part"))
		if part == nil {
			if ok {
				b.warn(bound.in, node, "wsdl-undefined", "the message %s has no part %q, so this header is left out; correct the name", message.Attr("name"), node.Attr("part"))
			}
			continue
		}
		header := b.part(part, node, version)
		if header.Name = header.Element.Local; slices.Contains(partNames(body.Headers), header.Name) {
			header.Name = xsd.Clark(header.Element)
		}
		if !slices.ContainsFunc(body.Headers, func(p *Part) bool { return p.Element == header.Element }) {
			body.Headers = append(body.Headers, header)
		}
		parts = append(parts, part)
	}
	return parts
}

// part binds a wsdl:part by a soap:header or soap:fault, whose namespace qualifies a part that names a type.
func (b *builder) part(part, binding *xmlin.Element, version Version) *Part {
	e := b.parts[part]
	if part.Attr("element") == "" {
		e = &xsd.Element{Name: xml.Name{Space: binding.Attr("namespace"), Local: e.Name.Local}, Type: e.Type}
	}
	return &Part{Element: e.Name, coding: b.codingOf(binding, version), part: part.Attr("name"), element: e}
}

func (b *builder) fault(o *Operation, declared, concrete component) {
	message, ok := b.find(declared.in, declared.Element, "message", "message")
	if !ok {
		return
	}
	var binding *xmlin.Element
	for node := range concrete.All("fault") {
		if node.Attr("name") == declared.Attr("name") {
			binding = node.Child("fault")
		}
	}
	name := cmp.Or(declared.Attr("name"), message.Attr("name"))
	fault := &Part{coding: coding{set: b.set}, element: xsd.Untyped(xml.Name{Local: elementName(name)})}
	if part := message.Child("part"); part != nil {
		fault = b.part(part, binding, o.Port.Version)
	}
	fault.Name, fault.Element = name, fault.element.Name
	fault.Action = cmp.Or(foreignAttr(declared.Element, "Action"), defaultAction(declared.in, declared.Parent.Parent, o.Name, "Fault", name))
	o.Faults = append(o.Faults, fault)
}

// addressingAction follows WS-Addressing 1.0 Metadata, section 4.4.
func addressingAction(o *Operation, abstract component, direction string) string {
	declared := abstract.Child(direction)
	if action := foreignAttr(declared, "Action"); action != "" {
		return action
	}
	suffix := "Response"
	if direction == "input" {
		if o.Action != "" {
			return o.Action
		}
		if suffix = "Request"; abstract.Child("output") == nil {
			suffix = ""
		}
	}
	return defaultAction(abstract.in, abstract.Parent, cmp.Or(declared.Attr("name"), o.Name+suffix))
}

func defaultAction(in *Document, portType *xmlin.Element, steps ...string) string {
	namespace, separator := in.root.Attr("targetNamespace"), "/"
	if strings.HasPrefix(namespace, "urn:") {
		separator = ":"
	}
	return strings.TrimSuffix(namespace, "/") + separator + portType.Attr("name") + separator + strings.Join(steps, separator)
}
