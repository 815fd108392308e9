package wsdl

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"castile/internal/xmlin"
	"castile/wsdl/xsd"
)

const (
	wsdlNamespace      = "http://schemas.xmlsoap.org/wsdl/"
	binding11Namespace = "http://schemas.xmlsoap.org/wsdl/soap/"
	binding12Namespace = "http://schemas.xmlsoap.org/wsdl/soap12/"
)

// A component is a message, port type, binding or service, with the document that holds it.
type component struct {
	*xmlin.Element
	in *Document
}

type symbol struct {
	kind string
	name xml.Name
}

// A builder turns gathered definitions into a Contract.
type builder struct {
	*gatherer
	*Contract
	components map[symbol]component
	byKind     map[string][]component
	parts      map[*xmlin.Element]*xsd.Element // by wsdl:part
	policies   map[string]*xmlin.Element       // by id
}

func (g *gatherer) contract() (*Contract, error) {
	if g.err != nil {
		return nil, g.err
	}
	root := g.documents[0]
	if xsd.IsSchema(root.root) {
		return nil, fmt.Errorf("%s is an XML schema, not a WSDL; name the WSDL that imports it", root.Path)
	}
	b := builder{
		gatherer:   g,
		Contract:   &Contract{Name: root.root.Attr("name"), Namespace: root.root.Attr("targetNamespace"), byBody: map[xml.Name][]*Operation{}},
		components: map[symbol]component{}, byKind: map[string][]component{},
		parts: map[*xmlin.Element]*xsd.Element{}, policies: map[string]*xmlin.Element{},
	}
	compiler := xsd.NewCompiler(g.schemas, &g.warnings)
	for _, d := range g.definitions {
		b.declare(d, compiler)
	}
	schema, err := g.finish(compiler)
	if err != nil {
		return nil, err
	}
	b.Schema = *schema
	b.services()
	b.Warnings = g.warnings.Sorted()
	if len(b.byBody) == 0 {
		if len(b.Warnings) > 0 {
			return nil, fmt.Errorf("%s offers no SOAP operation: %s: %s", root.Path, b.Warnings[0].Pos, b.Warnings[0].Message)
		}
		return nil, fmt.Errorf("%s offers no SOAP operation", root.Path)
	}
	return b.Contract, nil
}

func (b *builder) declare(d *Document, compiler *xsd.Compiler) {
	if d.root.Name.Space != wsdlNamespace {
		b.warn(d, d.root, "wsdl-namespace", "definitions is not in WSDL's namespace; add xmlns=%q", wsdlNamespace)
	}
	for _, node := range d.root.Children {
		s := symbol{node.Name.Local, xml.Name{Space: d.root.Attr("targetNamespace"), Local: node.Attr("name")}}
		if s.kind == "Policy" {
			b.declarePolicy(node)
		}
		if _, repeated := b.components[s]; repeated {
			continue
		}
		b.components[s] = component{node, d}
		b.byKind[s.kind] = append(b.byKind[s.kind], component{node, d})
		for part := range node.All("part") {
			b.parts[part] = partElement(compiler, d.Path, part)
		}
	}
}

// partElement returns the element that a part names, or makes an unqualified one for a part that names a type.
func partElement(compiler *xsd.Compiler, file string, part *xmlin.Element) *xsd.Element {
	if qname := part.Attr("element"); qname != "" {
		return compiler.Element(file, part, qname)
	}
	e := &xsd.Element{Name: xml.Name{Local: elementName(part.Attr("name"))}, Type: xsd.AnyType}
	if qname := part.Attr("type"); qname != "" {
		e.Type = compiler.Type(file, part, qname)
	}
	return e
}

func elementName(name string) string {
	if xmlin.IsNCName(name) {
		return name
	}
	return xsd.EscapeName(name)
}

// find resolves the reference in node's attribute, by local name alone if the namespace is wrong.
func (b *builder) find(in *Document, node *xmlin.Element, attr, kind string) (component, bool) {
	name, _ := node.Resolve(node.Attr(attr))
	if c, ok := b.components[symbol{kind, name}]; ok {
		return c, true
	}
	for _, c := range b.byKind[kind] {
		if c.Attr("name") == name.Local {
			b.warn(in, node, "wsdl-namespace", "the %s %s is in another namespace than %q; correct the prefix", kind, name.Local, name.Space)
			return c, true
		}
	}
	b.warn(in, node, "wsdl-undefined", "the %s %q is never defined, so what refers to it is left out; import its WSDL", kind, node.Attr(attr))
	return component{}, false
}

func documentation(node *xmlin.Element) string {
	var words []string
	if text := node.Child("documentation"); text != nil {
		text.Walk(func(e *xmlin.Element) { words = append(words, strings.Fields(e.Text)...) })
	}
	return strings.Join(words, " ")
}

func (b *builder) services() {
	used := map[component]bool{}
	for _, c := range b.byKind["service"] {
		service := &Service{Name: c.Attr("name"), Documentation: documentation(c.Element)}
		for node := range c.All("port") {
			if binding, ok := b.find(c.in, node, "binding", "binding"); ok {
				used[binding] = true
				b.port(service, node, binding)
			}
		}
	}
	for _, binding := range b.byKind["binding"] {
		if !used[binding] {
			b.port(&Service{Name: binding.Attr("name")}, binding.Element, binding)
		}
	}
	if len(b.byKind["binding"]) > 0 {
		return
	}
	for _, portType := range b.byKind["portType"] {
		b.warn(portType.in, portType.Element, "wsdl-binding", "the port type has no binding, so SOAP 1.1 document/literal is assumed; load the WSDL that binds it")
		name := portType.Attr("name")
		b.offer(&Port{Name: name, Service: &Service{Name: name}, Version: SOAP11}, portType, component{in: portType.in})
	}
}

// version returns the SOAP version of a binding, or "" if it is not SOAP.
func (b *builder) version(binding component) Version {
	switch protocol := binding.Child("binding"); {
	case protocol == nil:
	case protocol.Name.Space == binding11Namespace:
		return SOAP11
	case protocol.Name.Space == binding12Namespace:
		return SOAP12
	case protocol.Attr("transport") != "":
		b.warn(binding.in, protocol, "wsdl-namespace", "the binding's namespace is not SOAP's, so SOAP 1.1 is assumed; use %s", binding11Namespace)
		return SOAP11
	}
	return ""
}

func (b *builder) port(service *Service, node *xmlin.Element, binding component) {
	p := &Port{
		Name: node.Attr("name"), Service: service, Binding: binding.Attr("name"),
		Address: xmlin.TrimSpace(node.Child("address").Attr("location")), Version: b.version(binding),
	}
	if p.Version == "" {
		return
	}
	portType, ok := b.find(binding.in, binding.Element, "type", "portType")
	if !ok {
		return
	}
	p.Policies = b.assertions(node, binding.Element, portType.Element)
	p.Addressing = slices.Contains(p.Policies, "Addressing") || slices.Contains(p.Policies, "UsingAddressing")
	p.MTOM = slices.Contains(p.Policies, "OptimizedMimeSerialization") || slices.Contains(p.Policies, "MTOM")
	b.offer(p, portType, binding)
}

// offer adds p to the contract with the operations that binding binds, or with all if there is no binding element.
func (b *builder) offer(p *Port, portType, binding component) {
	bound := map[string][]*xmlin.Element{}
	for node := range binding.All("operation") {
		bound[node.Attr("name")] = append(bound[node.Attr("name")], node)
	}
	overloads := map[string]int{}
	p.byName = map[string][]*Operation{}
	for abstract := range portType.All("operation") {
		name := abstract.Attr("name")
		overloads[name]++
		concrete := boundAs(abstract, bound[name], overloads[name]-1)
		if concrete == nil && binding.Element != nil {
			continue
		}
		o := b.operation(p, component{abstract, portType.in}, component{concrete, binding.in})
		if o == nil {
			continue
		}
		if overloads[name] > 1 {
			o.ID += "#" + strconv.Itoa(overloads[name])
		}
		p.Operations, p.byName[name] = append(p.Operations, o), append(p.byName[name], o)
		b.byBody[o.Input.Element] = append(b.byBody[o.Input.Element], o)
	}
	b.ports = append(b.ports, p)
	if p.Service.Ports = append(p.Service.Ports, p); len(p.Service.Ports) == 1 {
		b.Services = append(b.Services, p.Service)
	}
}

// boundAs picks among the bindings of one name: by the input's name, else by position.
func boundAs(abstract *xmlin.Element, candidates []*xmlin.Element, position int) *xmlin.Element {
	input := abstract.Child("input").Attr("name")
	i := slices.IndexFunc(candidates, func(c *xmlin.Element) bool { return input != "" && c.Child("input").Attr("name") == input })
	if i < 0 {
		i = position
	}
	if i >= len(candidates) {
		return nil
	}
	return candidates[i]
}

func (b *builder) declarePolicy(node *xmlin.Element) {
	for _, a := range node.Attrs {
		if strings.EqualFold(a.Name.Local, "id") || a.Name.Local == "Name" {
			b.policies[a.Value] = node
		}
	}
}

// assertions lists the policy assertions attached to nodes, whether inline or by reference.
func (b *builder) assertions(nodes ...*xmlin.Element) []string {
	var names []string
	seen := map[*xmlin.Element]bool{}
	var collect func(e *xmlin.Element)
	refer := func(uri string) {
		if policy := b.policies[strings.TrimPrefix(uri, "#")]; policy != nil && !seen[policy] {
			seen[policy] = true
			policy.Walk(collect)
		}
	}
	collect = func(e *xmlin.Element) {
		switch name := e.Name.Local; name {
		case "PolicyReference":
			refer(e.Attr("URI"))
		case "Policy", "All", "ExactlyOne":
		default:
			names = append(names, name)
		}
	}
	for _, node := range nodes {
		for _, child := range cmp.Or(node, &xmlin.Element{}).Children {
			if name := child.Name.Local; name == "Policy" || name == "PolicyReference" || name == "UsingAddressing" {
				child.Walk(collect)
			}
		}
		for uri := range strings.FieldsSeq(foreignAttr(node, "PolicyURIs")) {
			refer(uri)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// foreignAttr finds an attribute of a specification that has had many namespaces.
func foreignAttr(node *xmlin.Element, local string) string {
	if node != nil {
		for _, a := range node.Attrs {
			if a.Name.Local == local {
				return a.Value
			}
		}
	}
	return ""
}
