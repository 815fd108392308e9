// Package wsdl compiles WSDL 1.1 contracts at run time, and reads and writes their SOAP messages as values.
//
// Load a [Contract], then:
//   - to call it, use [Operation.EncodeRequest] and [Operation.DecodeResponse];
//   - to serve it, use [Contract.ReadRequest], [Request.Reply], [Request.Fail] and [Contract.Publish];
//   - to inspect it, use [Body.Type], [Body.Sample] and [Operation.Tree].
//
// [Generate] writes a contract for a plain description. The package does no I/O beyond the file system or
// fetcher it is handed. A Contract never changes and is safe for concurrent use.
package wsdl

import (
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"castile/finding"
	"castile/value"
	"castile/wsdl/xsd"
)

// A Version is a version of SOAP.
type Version string

// The versions of SOAP.
const (
	SOAP11 Version = "1.1"
	SOAP12 Version = "1.2"
)

// Namespace returns the namespace of the version's envelope.
func (v Version) Namespace() string {
	if v == SOAP12 {
		return xsd.Envelope12Namespace
	}
	return xsd.Envelope11Namespace
}

// MediaType returns the media type of the version's messages.
func (v Version) MediaType() string {
	if v == SOAP12 {
		return "application/soap+xml"
	}
	return "text/xml"
}

// A Contract is a WSDL with everything that it imports.
type Contract struct {
	Schema
	Name      string
	Namespace string
	Services  []*Service

	ports  []*Port
	byBody map[xml.Name][]*Operation // by the first element of the request's body
}

// A Service is a group of ports. A binding that no service uses gets one of its own, with no address.
type Service struct {
	Name          string
	Documentation string
	Ports         []*Port // only those that speak SOAP
}

// A Port is a SOAP binding at an address.
type Port struct {
	Name       string
	Service    *Service
	Binding    string
	Address    string // as written, which is often not where the service is
	Version    Version
	Addressing bool     // the contract asks for WS-Addressing
	MTOM       bool     // the contract asks for MTOM
	Policies   []string // the local names of its policy assertions, as hints for configuration
	Operations []*Operation

	byName map[string][]*Operation // overloads together
}

// An Operation is an operation as one port offers it.
type Operation struct {
	Name          string
	ID            string // Name, with #2, #3… on the later overloads of a name
	Port          *Port
	Documentation string
	Style         string // document or rpc
	Use           string // literal or encoded
	Action        string // the SOAPAction, unquoted
	Input         *Body
	Output        *Body // nil if the operation is one-way
	Faults        []*Part
	Policies      []string // beyond the port's
	Pos           finding.Pos

	contract *Contract
	abstract any // the same for all the ports' offers of one operation
}

// OneWay reports whether the operation has no reply.
func (o *Operation) OneWay() bool { return o.Output == nil }

// A Body is an operation's input or output. Its value is an object: the children of the body's
// element, or the parts if the style is rpc or the body is anything but one element with children.
type Body struct {
	Name    string   // of the wsdl:input or wsdl:output, else of its message
	Element xml.Name // the first element in the body; zero if there is none
	Action  string   // the WS-Addressing action, declared or default
	Headers []*Part

	coding
	root     *xsd.Element
	bare     bool // root is not on the wire: its children are the body's
	attached []*xsd.Element
	result   xml.Name // the part that is an rpc reply's return value, if any
}

// coding is how a body, header or fault detail is written.
type coding struct {
	set      *xsd.Set
	encoding xsd.Encoding
}

// Type describes the body's values, or is nil for the nil Body. It is shared and must not be changed.
func (b *Body) Type() *value.Type {
	if b == nil {
		return nil
	}
	return b.set.Shape(b.root.Type)
}

// Sample returns a valid value for the body, or nil for the nil Body.
func (b *Body) Sample() *value.Object {
	if b == nil {
		return nil
	}
	return asObject(b.set.Sample(b.root))
}

// holds reports whether name is an element of the body itself, rather than one further down.
func (b *Body) holds(name xml.Name) bool {
	return b.Element.Local == name.Local || b.bare && b.root.Type.Declares(name.Local)
}

// asObject gives an object for a body element that turned out to be nil, empty or only text.
func asObject(v value.Value) *value.Object {
	switch v := v.(type) {
	case *value.Object:
		return v
	case nil, value.Null:
		return value.NewObject(0)
	}
	if text, ok := v.(value.String); ok && strings.TrimSpace(string(text)) == "" {
		return value.NewObject(0)
	}
	return value.ObjectOf(value.Member{Key: value.TextKey, Value: v})
}

// Header returns the declared header with that name or part name, or nil.
func (b *Body) Header(name string) *Part {
	if b == nil {
		return nil
	}
	return findPart(b.Headers, name)
}

// Fault returns the declared fault with that name or detail element, or nil.
func (o *Operation) Fault(name string) *Part { return findPart(o.Faults, name) }

// A Part is a declared header, named after its element, or a declared fault.
type Part struct {
	Name    string
	Element xml.Name // of the header, or within the fault's detail
	Action  string   // a fault's WS-Addressing action, declared or default

	coding
	part    string
	element *xsd.Element
}

// Type describes the values of the header or of the fault's detail.
func (p *Part) Type() *value.Type { return p.set.Shape(p.element.Type) }

// Sample returns a valid value for the header or for the fault's detail.
func (p *Part) Sample() value.Value { return p.set.Sample(p.element) }

func findPart(parts []*Part, name string) *Part {
	i := slices.IndexFunc(parts, func(p *Part) bool { return p.Name == name })
	if i < 0 {
		i = slices.IndexFunc(parts, func(p *Part) bool { return p.Element.Local == name || p.part == name || xsd.Clark(p.Element) == name })
	}
	if i < 0 {
		return nil
	}
	return parts[i]
}

func partNames(parts []*Part) []string {
	names := make([]string, len(parts))
	for i, p := range parts {
		names[i] = p.Name
	}
	return names
}

// Ports returns the SOAP ports of all services, in document order.
func (c *Contract) Ports() []*Port { return slices.Clone(c.ports) }

// Port finds a port by its name, or by service/port.
func (c *Contract) Port(name string) (*Port, error) {
	var names []string
	for _, p := range c.ports {
		if p.answersTo(name) {
			return p, nil
		}
		names = append(names, p.Name)
	}
	return nil, fmt.Errorf("the contract has no SOAP port %q; it has %s", name, strings.Join(names, ", "))
}

func (p *Port) answersTo(name string) bool {
	return p.Name == name || p.Service.Name+"/"+p.Name == name
}

// Operations returns each operation once, as the first port that offers it has it.
func (c *Contract) Operations() []*Operation {
	var operations []*Operation
	seen := map[any]bool{}
	for _, p := range c.ports {
		for _, o := range p.Operations {
			if !seen[o.abstract] {
				seen[o.abstract] = true
				operations = append(operations, o)
			}
		}
	}
	return operations
}

// Operation finds an operation on the named port or, if port is "", on the first that offers it.
// An overload is chosen as name#2, or as name#input by the name of its input; the bare name is the first.
func (c *Contract) Operation(name, port string) (*Operation, error) {
	ports, where := c.ports, "the contract"
	if port != "" {
		p, err := c.Port(port)
		if err != nil {
			return nil, err
		}
		ports, where = []*Port{p}, "the port "+port
	}
	base, suffix, _ := strings.Cut(name, "#")
	var known []string
	for _, p := range ports {
		for _, o := range p.byName[base] {
			if o.ID == name || suffix == o.Input.Name || suffix == "1" {
				return o, nil
			}
		}
	}
	for _, p := range ports {
		for _, o := range p.Operations {
			known = append(known, o.ID)
		}
	}
	return nil, fmt.Errorf("%s has no operation %q%s", where, name, finding.Suggest(name, known))
}

// Tree describes the operation's input, output, headers and faults for a reader, one field a line.
func (o *Operation) Tree() string {
	var out strings.Builder
	section := func(title string, t *xsd.Type) { out.WriteString(xsd.Tree(title, t)) }
	body := func(title string, b *Body) {
		section(title, b.root.Type)
		for _, h := range b.Headers {
			section(title+" header "+h.Name, h.element.Type)
		}
	}
	if body("input", o.Input); !o.OneWay() {
		body("output", o.Output)
	}
	for _, f := range o.Faults {
		section("fault "+f.Name, f.element.Type)
	}
	return out.String()
}
