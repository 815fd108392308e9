package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"castile/engine/model"
	"castile/finding"
	"castile/project/internal/tree"
	"castile/value"
	"castile/wsdl"
)

// A document is a WSDL file, compiled once however many services use it.
type document struct {
	*wsdl.Contract
	err error
}

func (c *catalog) document(file string) *document {
	if c.documents[file] == nil {
		contract, err := wsdl.Load(c.files, file)
		c.documents[file] = &document{contract, err}
	}
	return c.documents[file]
}

// offers reports whether the WSDL has the operation, in the named service unless that is "".
func (d *document) offers(service, operation string) bool {
	return d.err == nil && slices.ContainsFunc(d.Ports(), func(p *wsdl.Port) bool {
		return (service == "" || p.Service.Name == service) &&
			slices.ContainsFunc(p.Operations, func(o *wsdl.Operation) bool { return o.Name == operation })
	})
}

// contracts returns the WSDL files in and below the folder that offer operations, without those that others import.
func (f *files) contracts() []string {
	imported := map[string]bool{}
	names := slices.DeleteFunc(f.list(".", searchDepth), func(name string) bool {
		if !hasExtension(name, ".wsdl", ".xml") {
			return true
		}
		contract, err := wsdl.Load(f, name)
		if err != nil || len(contract.Operations()) == 0 {
			return true
		}
		for _, d := range contract.Documents[1:] {
			imported[d.Path] = imported[d.Path] || !imported[name]
		}
		return false
	})
	return slices.DeleteFunc(names, func(name string) bool { return imported[name] })
}

// use makes a schema's files part of the definition, and their flaws part of the findings.
func (c *catalog) use(schema *wsdl.Schema) {
	for _, d := range schema.Documents {
		if _, isFile := c.files.read[d.Path]; isFile {
			c.keep(d.Path)
		}
	}
	c.add(schema.Warnings)
}

// soapOffer is the offer of a WSDL. With no port, each operation is taken from the first that has it.
type soapOffer struct {
	file, port string
	wsdl       *wsdl.Contract
}

// offerOf is for a port that the XPDL names, which exports often get wrong: one that the WSDL lacks is left open.
func (c *catalog) offerOf(file, port string) (*soapOffer, error) {
	d := c.document(file)
	if d.err != nil {
		return nil, fmt.Errorf("%w; correct the file", d.err)
	}
	if _, err := d.Port(port); err != nil {
		port = ""
	}
	c.use(&d.Schema)
	return &soapOffer{file, port, d.Contract}, nil
}

// readWSDL reads the keys wsdl and port of a service or endpoint. It returns nil if it has reported them.
func (c *catalog) readWSDL(entry *tree.Node, at, location, port string) *soapOffer {
	if !c.require(entry, at, "wsdl") {
		return nil
	}
	pos, file := c.Pos(entry.Get("wsdl"), tree.Join(at, "wsdl")), slashed(location)
	_, unreadable := c.files.ReadFile(file)
	switch {
	case strings.Contains(location, "://"):
		c.fail("wsdl-missing", pos, "%s must be a file, so that a restart never needs the service; run `castile wsdl fetch URL` and name what it saves", pos.Element)
	case strings.Contains(location, "${"):
		c.fail("wsdl-missing", pos, "%s is part of the definition, where ${NAME} does not expand; write the file's path", pos.Element)
	case errors.Is(unreadable, fs.ErrNotExist):
		nearby := c.files.list(path.Dir(file), searchDepth)
		c.fail("wsdl-missing", pos, "there is no file %q%s; copy it into the folder, or run `castile wsdl fetch URL`", file, finding.Suggest(file, nearby))
	default:
		offer, err := c.offerOf(file, port)
		if err != nil {
			c.fail("wsdl-invalid", pos, "%v", err)
			return nil
		}
		if _, err := offer.wsdl.Port(port); port != "" && err != nil {
			c.fail("unknown-port", c.Pos(entry.Get("port"), tree.Join(at, "port")), "%v", err)
		}
		return offer
	}
	return nil
}

func (o *soapOffer) names() []string {
	operations := o.wsdl.Operations()
	if port, err := o.wsdl.Port(o.port); err == nil && o.port != "" {
		operations = port.Operations
	}
	names := make([]string, len(operations))
	for i, operation := range operations {
		names[i] = operation.ID
	}
	return names
}

func (o *soapOffer) operation(name string) (*wsdl.Operation, error) {
	operation, err := o.wsdl.Operation(name, o.port)
	if err != nil {
		return nil, fmt.Errorf("%w; `castile wsdl show %s` lists them", err, o.file)
	}
	return operation, nil
}

func (o *soapOffer) describe(name string) (*model.Operation, error) {
	operation, err := o.operation(name)
	if err != nil {
		return nil, err
	}
	described := &model.Operation{Request: operation.Input.Type(), Reply: operation.Output.Type(), Headers: headersOf(operation.Input)}
	described.Details = map[string]*value.Type{}
	for _, fault := range operation.Faults {
		described.Faults = append(described.Faults, fault.Name, fault.Element.Local)
		described.Details[fault.Name], described.Details[fault.Element.Local] = fault.Type(), fault.Type()
	}
	return described, nil
}

// headersOf is open, because services often need headers that their WSDL does not declare.
func headersOf(body *wsdl.Body) *value.Type {
	headers := &value.Type{Kind: value.RecordKind, Open: true}
	for _, header := range body.Headers {
		headers.Fields = append(headers.Fields, value.Field{Name: header.Name, Type: header.Type()})
	}
	return headers
}

func (o *soapOffer) sample(name string) value.Value {
	if operation, err := o.operation(name); err == nil && !operation.OneWay() {
		return operation.Output.Sample()
	}
	return nil
}

func (o *soapOffer) contract() any { return o }

// Operation implements soap.Contract.
func (o *soapOffer) Operation(name, port string) (*wsdl.Operation, error) {
	return o.wsdl.Operation(name, cmp.Or(port, o.port))
}

// WSDL returns a SOAP service's contract and its port, which is "" if any will do. Other kinds have none.
func (s *Service) WSDL() (contract *wsdl.Contract, port string) {
	if o, ok := s.offer.(*soapOffer); ok {
		return o.wsdl, o.port
	}
	return nil, ""
}

// ExternalType implements model.Services.
func (c *catalog) ExternalType(from finding.Pos, location, name string) (*value.Type, error) {
	file, err := c.find(from, location)
	if err != nil {
		return nil, err
	}
	if c.schemas[file] == nil {
		if c.schemas[file], err = wsdl.LoadSchema(c.files, file); err != nil {
			return nil, fmt.Errorf("%w; correct the file", err)
		}
		c.use(c.schemas[file])
	}
	return declaredType(c.schemas[file], name)
}

// InlineType implements model.Services.
func (c *catalog) InlineType(from finding.Pos, schema []byte) (*value.Type, error) {
	inline, err := wsdl.Loader{FS: c.files}.ParseSchema(from.File, schema)
	if err != nil {
		return nil, fmt.Errorf("%w; correct the schema", err)
	}
	for i, warning := range inline.Warnings {
		if warning.File == from.File { // its line counts from the start of the excerpt
			inline.Warnings[i].Pos = from
		}
	}
	c.use(inline)
	return declaredType(inline, "")
}

// declaredType finds an element, type or attribute. No name means the schema's first element, or else its first type.
func declaredType(schema *wsdl.Schema, name string) (*value.Type, error) {
	if name == "" {
		if all := schema.Declarations(); len(all) > 0 {
			return all[0].Type(), nil
		}
		return nil, errors.New("the schema declares no element or type; add one")
	}
	declaration, err := schema.Lookup(name)
	if err == nil {
		return declaration.Type(), nil
	}
	for _, owner := range schema.Declarations() {
		if attribute := owner.Type().Field(value.AttributePrefix + name); attribute != nil {
			return attribute.Type, nil
		}
	}
	return nil, fmt.Errorf("%w; correct the xref", err)
}
