package wsdl

import (
	"cmp"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"castile/internal/xmlin"
	"castile/value"
	"castile/wsdl/xsd"
)

// MaxHeaders bounds the header blocks of a message.
const MaxHeaders = 100

// ReadOptions say how a message is read.
type ReadOptions struct {
	Charset         string // overrides the Content-Type and the XML declaration, though not a byte order mark
	ReplaceControls bool   // read control characters as U+FFFD instead of refusing the message
	Strict          bool   // refuse what departs from the schema, instead of keeping it with a warning
	Port            string // of a request: consider only this port's operations
}

// Received is what requests and responses have in common.
type Received struct {
	Version     Version
	Headers     *value.Object // by declared name, and the undeclared by local name; a list if it repeats; nil if there are none
	Blocks      []HeaderBlock // the same headers, in order and in full
	Envelope    []byte        // as it arrived: the root part, if the message was multipart
	Attachments []Attachment
	MTOM        bool
	Warnings    []string
}

// A HeaderBlock is one child of the Header.
type HeaderBlock struct {
	Name           xml.Name
	Value          value.Value // untyped unless Declared
	XML            string      // as a document of its own
	Declared       bool
	MustUnderstand bool   // it says so, and is addressed to this node
	Actor          string // or role
}

// Block returns the first header with that local name, or nil.
func (r *Received) Block(local string) *HeaderBlock {
	for i := range r.Blocks {
		if r.Blocks[i].Name.Local == local {
			return &r.Blocks[i]
		}
	}
	return nil
}

// A Response is a reply or a fault.
type Response struct {
	Received
	Output *value.Object // nil if there is a Fault
	Fault  *Fault
}

// A NotSOAPError says that a body is not a well-formed SOAP message.
type NotSOAPError struct {
	Excerpt string // the start of the body
	Err     error
}

func (e *NotSOAPError) Error() string { return "not a SOAP message: " + e.Err.Error() }

func (e *NotSOAPError) Unwrap() error { return e.Err }

var errVersion = errors.New("the Envelope is in the namespace of neither SOAP 1.1 nor SOAP 1.2")

func notSOAP(body []byte, err error) error {
	excerpt := strings.ToValidUTF8(string(body[:min(len(body), 200)]), "")
	return &NotSOAPError{strings.Join(strings.Fields(excerpt), " "), err}
}

// DecodeResponse reads what the service answered, whatever the HTTP status. A fault is no error: see Response.Fault.
// The error is a *NotSOAPError, as it is for an empty body, or a *FieldError.
func (o *Operation) DecodeResponse(body []byte, contentType string, options ReadOptions) (*Response, error) {
	e, err := openEnvelope(body, contentType, options, customaryPrefixes)
	if err != nil {
		return nil, notSOAP(body, err)
	}
	response := &Response{}
	switch {
	case e.r.Mentions("Fault") && e.seek(o.isFault):
		response.Fault, err = e.fault(o)
	case o.OneWay():
		response.Output = value.NewObject(0)
	default:
		if o.Output.encoding != xsd.Literal {
			e.seek(func(r *xmlin.Reader) bool { return r.Name.Local == o.Output.Element.Local || !xsd.HasID(r) })
		}
		response.Output, err = e.body(o.Output, e.r, options.Strict)
	}
	headerErr := e.headers(o.contract.set, o.Output, options.Strict)
	if malformed := e.finish(); malformed != nil {
		return nil, notSOAP(body, malformed)
	}
	if err := cmp.Or(err, headerErr); err != nil {
		return nil, err
	}
	response.Received = e.Received
	return response, nil
}

// customaryPrefixes are what servers that build their replies as text forget to declare.
var customaryPrefixes = (*xmlin.Scope)(nil).Bind("xsi", xsd.InstanceNamespace).Bind("xsd", xsd.Namespace).Bind("xs", xsd.Namespace).
	Bind("soapenc", xsd.Encoding11Namespace).Bind("SOAP-ENC", xsd.Encoding11Namespace)

// isFault takes a Fault in any namespace, unless the contract declares that very element.
func (o *Operation) isFault(r *xmlin.Reader) bool {
	return r.Name.Local == "Fault" && (r.Name.Space == xsd.Envelope11Namespace || r.Name.Space == xsd.Envelope12Namespace ||
		o.OneWay() || !o.Output.holds(r.Name))
}

// seek moves on to the first of the body's elements that passes the test, if there is one.
func (e *envelope) seek(test func(*xmlin.Reader) bool) bool {
	if !e.started || test(e.r) {
		return e.started
	}
	r := e.r.Fork()
	for r.Skip(); r.Child(); r.Skip() {
		if test(r) {
			e.r = r
			return true
		}
	}
	return false
}

// An envelope is a message that has been read up to the first element of its body.
type envelope struct {
	Received
	r       *xmlin.Reader
	action  string // from the Content-Type
	root    xmlin.Mark
	blocks  []xmlin.Mark
	started bool // the body has an element
}

// openEnvelope returns what it has learnt of the envelope even if it fails.
func openEnvelope(body []byte, contentType string, options ReadOptions, assumed *xmlin.Scope) (*envelope, error) {
	e := &envelope{Received: Received{Version: SOAP11}}
	if strings.Contains(contentType, SOAP12.MediaType()) {
		e.Version = SOAP12
	}
	p, err := unpack(body, contentType)
	if err != nil {
		return e, err
	}
	if len(p.envelope) == 0 {
		return e, errors.New("the body is empty")
	}
	e.Envelope, e.Attachments, e.MTOM, e.action = p.envelope, p.attachments, p.mtom, p.action
	r := xmlin.NewReader(p.envelope, xmlin.Options{Charset: cmp.Or(options.Charset, p.charset), ReplaceControls: options.ReplaceControls, Assume: assumed})
	switch {
	case !r.Child():
		return e, r.Err()
	case r.Name.Local != "Envelope":
		return e, fmt.Errorf("the root element is <%s>, not an Envelope", r.Name.Local)
	case r.Name.Space == xsd.Envelope11Namespace:
		e.Version = SOAP11
	case r.Name.Space == xsd.Envelope12Namespace:
		e.Version = SOAP12
	default:
		return e, errVersion
	}
	e.r, e.root = r, r.Mark()
	return e, e.seekBody()
}

func (e *envelope) seekBody() error {
	for r := e.r; r.Child(); {
		switch r.Name {
		case xml.Name{Space: e.Version.Namespace(), Local: "Body"}:
			for e.started = r.Child(); e.started && isTarget(r); e.started = r.Child() {
				r.Skip()
			}
			return r.Err()
		case xml.Name{Space: e.Version.Namespace(), Local: "Header"}:
			for ; r.Child(); r.Skip() {
				if e.blocks = append(e.blocks, r.Mark()); len(e.blocks) > MaxHeaders {
					return fmt.Errorf("it has more than %d headers", MaxHeaders)
				}
			}
		default:
			r.Skip()
		}
	}
	return cmp.Or(e.r.Err(), errors.New("the Envelope has no Body"))
}

// isTarget reports whether the element just started is there only for SOAP-encoded references to point to.
func isTarget(r *xmlin.Reader) bool {
	root, _ := r.Attr(xsd.Encoding11Namespace, "root")
	return root == "0"
}

// finish reads to the end, since a message that is cut short must not pass for whole.
func (e *envelope) finish() error {
	for kind := e.r.Next(); kind != xmlin.Done; kind = e.r.Next() {
		if kind == xmlin.Start && e.r.Depth() == 2 && e.r.Name.Space == e.Version.Namespace() {
			return fmt.Errorf("a %s follows the Body", e.r.Name.Local)
		}
	}
	return e.r.Err()
}

func (e *envelope) decoder(c coding, strict bool) *xsd.Decoder {
	d := c.set.NewDecoder()
	d.Strict, d.Attachments = strict, e.Attachments
	if c.encoding != xsd.Literal {
		d.Index(e.r.At(e.root))
	}
	return d
}

// body reads b from r, which has just started the body's first element if there is one.
func (e *envelope) body(b *Body, r *xmlin.Reader, strict bool) (*value.Object, error) {
	d := e.decoder(b.coding, strict)
	defer d.Release()
	var object *value.Object
	if b.bare || !e.started {
		if !b.bare {
			d.Complain("", "expected the element %s, but the Body is empty", b.Element.Local)
		}
		object = d.Children(r, b.root.Type, e.started)
	} else {
		// SOAP leaves the name of an rpc reply's wrapper free.
		if r.Name.Local != b.Element.Local && b.encoding == xsd.Literal {
			if d.Complain("", "expected the element %s, found %s", b.Element.Local, r.Name.Local); d.Err() != nil {
				return nil, d.Err()
			}
		}
		if object = asObject(d.Element(r, "", b.root)); b.encoding == xsd.Literal && r.Child() {
			d.Complain("", "the element %s follows %s in the Body, which should hold only one", r.Name.Local, b.Element.Local)
		}
	}
	for i, part := range b.attached {
		if data, ok := e.attachedPart(part.Name.Local, i); ok && object.Get(part.Name.Local) == nil {
			object.Set(part.Name.Local, value.String(base64.StdEncoding.EncodeToString(data)))
		}
	}
	e.Warnings = append(e.Warnings, d.Warnings...)
	return object, d.Err()
}

// attachedPart finds a part's attachment by the id that WS-I gives it, or by position if ids follow no such rule.
func (e *envelope) attachedPart(name string, position int) ([]byte, bool) {
	if i := slices.IndexFunc(e.Attachments, func(a Attachment) bool { return strings.HasPrefix(a.ID, name+"=") }); i >= 0 {
		return e.Attachments[i].Data, true
	}
	if position < len(e.Attachments) && !strings.Contains(e.Attachments[position].ID, "=") {
		return e.Attachments[position].Data, true
	}
	return nil, false
}

// headers reads every header block: typed if b, which may be nil, declares it.
func (e *envelope) headers(set *xsd.Set, b *Body, strict bool) error {
	var firstErr error
	decoders := map[xsd.Encoding]*xsd.Decoder{}
	for _, mark := range e.blocks {
		r := e.r.At(mark)
		block := e.describeBlock(r)
		header := b.Header(xsd.Clark(r.Name))
		if block.Declared = header != nil && header.Element == r.Name; !block.Declared {
			header = &Part{Name: r.Name.Local, coding: coding{set: set}, element: xsd.Untyped(r.Name)}
		}
		if decoders[header.encoding] == nil {
			decoders[header.encoding] = e.decoder(header.coding, strict)
		}
		d := decoders[header.encoding]
		block.Value, block.XML = d.Element(r, header.Name, header.element), e.r.At(mark).XML()
		e.Blocks, e.Warnings, d.Warnings = append(e.Blocks, block), append(e.Warnings, d.Warnings...), nil
		if block.Declared || e.Headers.Get(header.Name) == nil || e.Block(block.Name.Local).Name == block.Name {
			e.Headers = e.Headers.With(header.Name, e.valueOf(block.Name))
		}
		firstErr = cmp.Or(firstErr, d.Err())
	}
	return firstErr
}

// valueOf returns the value of the header of that name, or a list of them if it repeats.
func (e *envelope) valueOf(name xml.Name) value.Value {
	var values value.List
	for _, block := range e.Blocks {
		if block.Name == name {
			values = append(values, block.Value)
		}
	}
	if len(values) == 1 {
		return values[0]
	}
	return values
}

func (e *envelope) describeBlock(r *xmlin.Reader) HeaderBlock {
	attr := func(local string) string {
		text, _ := r.Attr(e.Version.Namespace(), local)
		return xmlin.TrimSpace(text)
	}
	actor, must := cmp.Or(attr("actor"), attr("role")), attr("mustUnderstand")
	ours := actor == "" || actor == "http://schemas.xmlsoap.org/soap/actor/next" ||
		actor == xsd.Envelope12Namespace+"/role/next" || actor == xsd.Envelope12Namespace+"/role/ultimateReceiver"
	return HeaderBlock{Name: r.Name, Actor: actor, MustUnderstand: ours && (must == "1" || must == "true")}
}
