package xsd

import (
	"encoding/xml"
	"slices"
	"strconv"
	"unicode/utf8"

	"castile/internal/xmlin"
)

// A writer builds XML with prefixes and never a default namespace, so that unqualified names stay so.
// The declarations are gathered for whoever writes the root element.
type writer struct {
	trail
	out      []byte
	bindings []binding
}

type binding struct{ namespace, prefix string }

var customaryPrefixes = map[string]string{
	Namespace: "xsd", InstanceNamespace: "xsi", Envelope11Namespace: "soap", Envelope12Namespace: "env",
	Encoding11Namespace: "soapenc", Encoding12Namespace: "enc", xopNamespace: "xop", xmlin.XMLNamespace: "xml",
	diffgramNamespace: "diffgr", msdataNamespace: "msdata", rpcNamespace: "rpc", ValueNamespace: "castile",
}

// Prefix returns the prefix of a namespace, which AppendDeclarations will declare.
func (w *writer) Prefix(namespace string) string {
	for _, b := range slices.Backward(w.bindings) {
		if b.namespace == namespace {
			return b.prefix
		}
	}
	prefix := customaryPrefixes[namespace]
	if prefix == "" {
		prefix = "ns" + strconv.Itoa(len(w.bindings))
	}
	switch {
	case len(w.bindings) == xmlin.MaxNamespaces:
		w.fail("", "the message uses more than %d namespaces", xmlin.MaxNamespaces)
	case xmlin.ReplaceControls(namespace) != namespace:
		w.fail("", "the namespace %q holds a character that XML cannot carry", namespace)
	default:
		w.bindings = append(w.bindings, binding{namespace, prefix})
	}
	return prefix
}

// QName returns name as it is written in this document.
func (w *writer) QName(name xml.Name) string { return string(w.appendName(nil, name)) }

func (w *writer) appendName(out []byte, name xml.Name) []byte {
	if name.Space != "" {
		out = append(append(out, w.Prefix(name.Space)...), ':')
	}
	return append(out, name.Local...)
}

// AppendDeclarations appends an xmlns attribute for every prefix used so far.
func (w *writer) AppendDeclarations(out []byte) []byte {
	for _, b := range w.bindings {
		if b.namespace != xmlin.XMLNamespace {
			out = append(append(append(out, " xmlns:"...), b.prefix...), `="`...)
			out, _ = appendEscaped(out, b.namespace, true)
			out = append(out, '"')
		}
	}
	return out
}

// Bytes returns what has been written.
func (w *writer) Bytes() []byte { return w.out }

// Raw writes XML as it is.
func (w *writer) Raw(text string) { w.out = append(w.out, text...) }

// Open writes a start tag.
func (w *writer) Open(name xml.Name, attrs ...xml.Attr) {
	w.begin(name)
	for _, a := range attrs {
		w.attr(a.Name, a.Value)
	}
	w.Raw(">")
}

// Close writes an end tag.
func (w *writer) Close(name xml.Name) {
	w.out = append(w.appendName(append(w.out, "</"...), name), '>')
}

// Leaf writes an element that holds only text.
func (w *writer) Leaf(name xml.Name, text string, attrs ...xml.Attr) {
	w.Open(name, attrs...)
	w.escaped(text, false)
	w.Close(name)
}

// begin writes a start tag up to its attributes.
func (w *writer) begin(name xml.Name) {
	if cap(w.out)-len(w.out) < 256 {
		w.out = slices.Grow(w.out, max(len(w.out), 2048)) // append alone grows large buffers by too little
	}
	w.out = w.appendName(append(w.out, '<'), name)
}

func (w *writer) attr(name xml.Name, text string) {
	w.out = append(w.appendName(append(w.out, ' '), name), `="`...)
	w.escaped(text, true)
	w.Raw(`"`)
}

func (w *writer) qnameAttr(name, text xml.Name, suffix string) {
	w.out = append(w.appendName(append(w.out, ' '), name), `="`...)
	w.out = append(append(w.appendName(w.out, text), suffix...), '"')
}

func (w *writer) escaped(text string, inAttribute bool) {
	var bad int
	if w.out, bad = appendEscaped(w.out, text, inAttribute); bad != 0 {
		w.fail("", "holds a control character or invalid UTF-8 at byte %d, which XML cannot carry; remove it or use base64", bad)
	}
}

var escapes = [128]string{'<': "&lt;", '>': "&gt;", '&': "&amp;", '\r': "&#13;", '"': "&quot;", '\n': "&#10;", '\t': "&#9;"}

// plain marks the bytes that are written as they are, wherever they stand.
var plain = func() (table [256]bool) {
	for c := ' '; c < utf8.RuneSelf; c++ {
		table[c] = escapes[c] == ""
	}
	return table
}()

// appendEscaped also returns the position, from 1, of a character that XML cannot carry, or 0.
func appendEscaped(out []byte, text string, inAttribute bool) ([]byte, int) {
	from := 0
	for i := 0; i < len(text); {
		c := text[i]
		if plain[c] {
			i++
			continue
		}
		if c >= utf8.RuneSelf || c < ' ' && escapes[c] == "" {
			r, size := utf8.DecodeRuneInString(text[i:])
			if size == 1 || !xmlin.IsChar(r) {
				return out, i + 1
			}
			i += size
			continue
		}
		if i++; escapes[c] != "" && (inAttribute || c != '"' && c != '\n' && c != '\t') {
			out = append(append(out, text[from:i-1]...), escapes[c]...)
			from = i
		}
	}
	return append(out, text[from:]...), 0
}
