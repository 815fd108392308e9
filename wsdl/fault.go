package wsdl

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"castile/finding"
	"castile/internal/xmlin"
	"castile/value"
	"castile/wsdl/xsd"
)

// The standard fault codes. Client and Server are written as Sender and Receiver in SOAP 1.2.
const (
	ClientFault          = "Client"
	ServerFault          = "Server"
	MustUnderstandFault  = "MustUnderstand"
	VersionMismatchFault = "VersionMismatch"
)

// A Fault is a SOAP fault.
type Fault struct {
	Code          string // its local part
	CodeNamespace string // "" for the envelope's own
	Subcodes      []xml.Name
	Message       string
	Actor         string
	Name          string // of the declared fault that the detail is, if any
	// Detail is the content of a declared fault's element, or else the whole detail by its children's local names.
	Detail        value.Value
	DetailElement xml.Name // when read: the declared fault's element, or else the detail's first child
}

func (f *Fault) Error() string { return f.Code + ": " + f.Message }

// Names returns what the fault answers to, the most specific first: its declared name, its detail element,
// and the local parts of its subcodes and code. A code such as Client.Auth also answers to Client.
func (f *Fault) Names() []string {
	all := []string{f.Name, f.DetailElement.Local}
	for _, subcode := range slices.Backward(f.Subcodes) {
		all = append(all, subcode.Local)
	}
	var names []string
	for _, name := range append(all, f.Code, f.class()) {
		if name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (f *Fault) class() string {
	class, _, _ := strings.Cut(f.Code, ".")
	return class
}

// BlamesCaller reports whether the code is Client or Sender.
func (f *Fault) BlamesCaller() bool { return f.class() == ClientFault || f.class() == "Sender" }

// Status returns the HTTP status that the fault is sent with.
func (f *Fault) Status(version Version) int {
	if version == SOAP12 && f.BlamesCaller() {
		return 400
	}
	return 500
}

// fault reads the Fault just started. It takes either version's children, in any namespace, as stacks mix them.
func (e *envelope) fault(o *Operation) (*Fault, error) {
	f, r := &Fault{}, e.r
	var codes []xml.Name
	var err error
	for r.Child() {
		switch strings.ToLower(r.Name.Local) {
		case "faultcode", "code":
			codes = readCodes(r, codes)
		case "faultstring":
			f.Message = readText(r)
		case "reason":
			f.Message = readReason(r)
		case "faultactor", "role", "node":
			f.Actor = readText(r)
		case "detail":
			mark := r.Mark()
			if r.Skip(); r.Err() == nil {
				err = e.detail(o, mark, f)
			}
		default:
			r.Skip()
		}
	}
	if len(codes) > 0 {
		if f.Code = codes[0].Local; codes[0].Space != e.Version.Namespace() {
			f.CodeNamespace = codes[0].Space
		}
		f.Subcodes = append(f.Subcodes, codes[1:]...)
	}
	return f, err
}

// readText returns all the text in the element just started.
func readText(r *xmlin.Reader) string {
	var text strings.Builder
	for depth := r.Depth(); r.Depth() >= depth && r.Err() == nil; {
		if r.Next() == xmlin.Text {
			text.WriteString(r.Text)
		}
	}
	return text.String()
}

// readCodes takes every text within a Code for a code, so that a missing Value does no harm.
func readCodes(r *xmlin.Reader, codes []xml.Name) []xml.Name {
	for depth := r.Depth(); r.Depth() >= depth && r.Err() == nil; {
		if r.Next() == xmlin.Text && xmlin.TrimSpace(r.Text) != "" {
			name, _ := r.Scope().Resolve(r.Text)
			codes = append(codes, name)
		}
	}
	return codes
}

// readReason prefers English among a reason's texts. Some stacks put the words straight into the Reason.
func readReason(r *xmlin.Reader) string {
	reason, whole := "", readText(r.At(r.Mark()))
	for r.Child() {
		language, _ := r.Attr(xmlin.XMLNamespace, "lang")
		if text := readText(r); reason == "" || strings.HasPrefix(language, "en") {
			reason = text
		}
	}
	return cmp.Or(reason, xmlin.TrimSpace(whole))
}

// axisNamespace holds the host name and stack trace that Axis adds to every fault. They do not name it.
const axisNamespace = "http://xml.apache.org/axis/"

func (e *envelope) detail(o *Operation, mark xmlin.Mark, f *Fault) error {
	d := e.decoder(o.Input.coding, false)
	defer func() { e.Warnings = append(e.Warnings, d.Warnings...) }()
	for r := e.r.At(mark); r.Child(); r.Skip() {
		if declared := o.faultFor(r, d); declared != nil {
			f.Name, f.DetailElement = declared.Name, r.Name
			f.Detail = d.Element(r, "detail", declared.element)
			return d.Err()
		}
		if r.Name.Space != axisNamespace {
			f.DetailElement = cmp.Or(f.DetailElement, r.Name)
		}
	}
	f.Detail = d.Element(e.r.At(mark), "detail", xsd.Untyped(xml.Name{}))
	if object, ok := f.Detail.(*value.Object); ok {
		f.Detail = byLocalName(object)
	} else if text, _ := value.Text(f.Detail); xmlin.TrimSpace(text) == "" {
		f.Detail = nil
	}
	return d.Err()
}

func byLocalName(object *value.Object) *value.Object {
	renamed := value.NewObject(object.Len())
	for key, v := range object.All() {
		if name, _ := xsd.ParseClark(key); renamed.Get(name.Local) == nil && object.Get(name.Local) == nil {
			key = name.Local
		}
		renamed.Set(key, v)
	}
	return renamed
}

// faultFor recognises a declared fault by its element's name and by the type it claims to have,
// which is all that tells encoded faults apart.
func (o *Operation) faultFor(r *xmlin.Reader, d *xsd.Decoder) *Part {
	var best *Part
	bestScore, claimed := 0, d.ClaimedType(r)
	for _, f := range o.Faults {
		score := 0
		for i, matches := range []bool{f.Element == r.Name, f.Element.Local == r.Name.Local, claimed != nil && claimed.HasChildren() && claimed == f.element.Type} {
			if matches {
				score += 1 << i
			}
		}
		if score > bestScore {
			best, bestScore = f, score
		}
	}
	return best
}

// Fail writes a fault in the request's version. If f.Name is set, f.Detail is that declared fault's content.
// The code defaults to ServerFault. Send it with f.Status.
func (r *Request) Fail(f *Fault, options WriteOptions) (*Message, error) {
	set, headers := new(xsd.Set), []*Part(nil)
	var declared *Part
	if o := r.Operation; o != nil {
		set = o.contract.set
		if !o.OneWay() {
			headers = o.Output.Headers
		}
		if declared = o.Fault(f.Name); f.Name != "" && declared == nil {
			return nil, fmt.Errorf("the operation %s declares no fault %q%s", o.Name, f.Name, finding.Suggest(f.Name, partNames(o.Faults)))
		}
	}
	action := ""
	if declared != nil {
		action = declared.Action
	}
	return writeEnvelope(set, r.Version, headers, r.addressed(action, headers, options), func(w *envelopeWriter) {
		w.Open(w.name("Fault"))
		if r.Version == SOAP12 {
			w.fault12(f)
			w.detail(w.name("Detail"), declared, f.Detail)
		} else {
			w.fault11(f)
			w.detail(xml.Name{Local: "detail"}, declared, f.Detail)
		}
		w.Close(w.name("Fault"))
	})
}

// codes returns the fault's standard class in SOAP 1.1's words, and the more specific codes under it.
func (f *Fault) codes() (class string, specific []xml.Name) {
	class, rest, _ := strings.Cut(cmp.Or(f.Code, ServerFault), ".")
	class = cmp.Or(map[string]string{"Sender": ClientFault, "Receiver": ServerFault}[class], class)
	if f.CodeNamespace != "" || !slices.Contains([]string{ClientFault, ServerFault, MustUnderstandFault, VersionMismatchFault}, class) {
		class, rest = ServerFault, f.Code
	}
	if rest != "" {
		specific = []xml.Name{{Space: f.CodeNamespace, Local: rest}}
	}
	specific = append(specific, f.Subcodes...)
	for i := range specific {
		specific[i].Local = elementName(specific[i].Local)
	}
	return class, specific
}

// fault11 has room for one code: a qualified specific one, or else the class with the others after dots.
func (w *envelopeWriter) fault11(f *Fault) {
	class, specific := f.codes()
	code := w.name(class)
	for _, name := range specific {
		if name.Space != "" {
			code = name
			break
		}
		code.Local += "." + name.Local
	}
	w.Leaf(xml.Name{Local: "faultcode"}, w.QName(code))
	w.Leaf(xml.Name{Local: "faultstring"}, xmlin.ReplaceControls(f.Message))
	if f.Actor != "" {
		w.Leaf(xml.Name{Local: "faultactor"}, f.Actor)
	}
}

func (w *envelopeWriter) fault12(f *Fault) {
	class, specific := f.codes()
	w.Open(w.name("Code"))
	w.Leaf(w.name("Value"), w.QName(w.name(cmp.Or(map[string]string{ClientFault: "Sender", ServerFault: "Receiver"}[class], class))))
	for _, name := range specific {
		w.Open(w.name("Subcode"))
		w.Leaf(w.name("Value"), w.QName(name))
	}
	for range specific {
		w.Close(w.name("Subcode"))
	}
	w.Close(w.name("Code"))
	w.Open(w.name("Reason"))
	w.Leaf(w.name("Text"), xmlin.ReplaceControls(f.Message), xml.Attr{Name: xml.Name{Space: xmlin.XMLNamespace, Local: "lang"}, Value: "en"})
	w.Close(w.name("Reason"))
	if f.Actor != "" {
		w.Leaf(w.name("Role"), f.Actor)
	}
}

func (w *envelopeWriter) detail(name xml.Name, declared *Part, v value.Value) {
	switch {
	case declared != nil:
		if v == nil && declared.element.Type.HasChildren() {
			v = value.NewObject(0)
		} else if v == nil {
			v = value.String("")
		}
		w.Open(name)
		w.use(declared.coding)
		w.Element("detail", declared.element, v)
		w.Close(name)
	case v != nil:
		w.use(coding{})
		w.Element("detail", xsd.Untyped(name), v)
	}
}
