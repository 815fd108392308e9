package wsdl

import (
	"encoding/xml"
	"fmt"
	"sync"

	"castile/finding"
	"castile/internal/xmlin"
	"castile/value"
	"castile/wsdl/xsd"
)

// A FieldError names the field of a value or message that does not fit the contract.
type FieldError = xsd.Error

// An Attachment is a MIME part that travels beside an envelope.
type Attachment = xsd.Attachment

// WriteOptions add to a message.
type WriteOptions struct {
	// Headers holds header values by declared name. One that is not declared is named {namespace}name.
	Headers *value.Object
	// RawHeaders is XML to put first in the Header, as it is. It declares its own prefixes, except that
	// the envelope's is "soap" in SOAP 1.1 and "env" in SOAP 1.2.
	RawHeaders  string
	MTOM        bool         // send base64 content as MIME parts
	Attachments []Attachment // further MIME parts
}

// A Message is a SOAP message to send.
type Message struct {
	Version     Version
	Action      string // of a request
	Envelope    []byte // may be replaced, say by a signed one, before Pack
	MTOM        bool
	Attachments []Attachment
}

// EncodeRequest writes a request, strictly by the contract. If input does not fit, the error is a *FieldError.
func (o *Operation) EncodeRequest(input *value.Object, options WriteOptions) (*Message, error) {
	m, err := o.Input.write(o.Port.Version, input, options)
	if err == nil {
		m.Action = o.Action
	}
	return m, err
}

// EncodeResponse writes a reply in the version of the operation's port. [Request.Reply] follows the request's.
func (o *Operation) EncodeResponse(output *value.Object, options WriteOptions) (*Message, error) {
	return (&Request{Operation: o, Received: Received{Version: o.Port.Version}}).Reply(output, options)
}

func (b *Body) write(version Version, v *value.Object, options WriteOptions) (*Message, error) {
	if v == nil {
		v = value.NewObject(0)
	}
	return writeEnvelope(b.set, version, b.Headers, options, func(w *envelopeWriter) {
		if version == SOAP12 && b.encoding != xsd.Literal {
			w.Result = b.result
		}
		if w.use(b.coding); b.bare {
			w.Children(b.root.Type, v)
		} else {
			w.Element("", b.root, v)
		}
	})
}

type envelopeWriter struct {
	xsd.Encoder
	version Version
}

var writers = sync.Pool{New: func() any { return new(envelopeWriter) }}

// maxPooled keeps one huge message from holding on to its memory.
const maxPooled = 1 << 20

func (w *envelopeWriter) name(local string) xml.Name {
	return xml.Name{Space: w.version.Namespace(), Local: local}
}

func (w *envelopeWriter) use(c coding) {
	w.Encoding, w.Style = c.encoding, xml.Attr{Name: w.name("encodingStyle"), Value: string(c.encoding)}
}

func writeEnvelope(set *xsd.Set, version Version, declared []*Part, options WriteOptions, body func(*envelopeWriter)) (*Message, error) {
	w := writers.Get().(*envelopeWriter)
	defer func() {
		if cap(w.Bytes()) <= maxPooled {
			writers.Put(w)
		}
	}()
	w.Reset(set)
	w.version, w.MTOM = version, options.MTOM
	prefix := w.Prefix(version.Namespace())
	if options.Headers.Len() > 0 || options.RawHeaders != "" {
		w.Open(w.name("Header"))
		w.Raw(options.RawHeaders)
		if err := w.headers(declared, options.Headers); err != nil {
			return nil, err
		}
		w.Close(w.name("Header"))
	}
	w.Open(w.name("Body"))
	body(w)
	w.Close(w.name("Body"))
	w.Close(w.name("Envelope"))
	if err := w.Err(); err != nil {
		return nil, err
	}
	head := append(make([]byte, 0, 512), `<?xml version="1.0" encoding="UTF-8"?><`...)
	head = append(w.AppendDeclarations(append(append(head, prefix...), ":Envelope"...)), '>')
	envelope := append(append(make([]byte, 0, len(head)+len(w.Bytes())), head...), w.Bytes()...)
	return &Message{Version: version, Envelope: envelope, MTOM: options.MTOM, Attachments: append(w.Attachments, options.Attachments...)}, nil
}

func (w *envelopeWriter) headers(declared []*Part, values *value.Object) error {
	for key, v := range values.All() {
		header := findPart(declared, key)
		if header == nil {
			name, ok := xsd.ParseClark(key)
			if !ok || !xmlin.IsNCName(name.Local) {
				problem := fmt.Sprintf("is not a declared header%s; name any other as {namespace}name", finding.Suggest(key, partNames(declared)))
				return &FieldError{Path: key, Problem: problem}
			}
			header = &Part{element: xsd.Untyped(name)}
		}
		w.use(header.coding)
		w.Element(key, header.element, v)
	}
	return nil
}
