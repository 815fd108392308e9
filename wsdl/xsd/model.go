// Package xsd compiles XML Schema 1.0 into one shared graph, and moves values to and from XML by it.
//
// A compiled Set never changes and is safe for concurrent use. docs/values.md gives the mapping.
package xsd

import (
	"encoding/xml"
	"math"
	"slices"
	"strings"
)

// The namespaces that the codec knows by heart.
const (
	Namespace           = "http://www.w3.org/2001/XMLSchema"
	InstanceNamespace   = "http://www.w3.org/2001/XMLSchema-instance"
	Envelope11Namespace = "http://schemas.xmlsoap.org/soap/envelope/"
	Envelope12Namespace = "http://www.w3.org/2003/05/soap-envelope"
	Encoding11Namespace = "http://schemas.xmlsoap.org/soap/encoding/"
	Encoding12Namespace = "http://www.w3.org/2003/05/soap-encoding"
	// ValueNamespace holds the attributes that say what XML cannot: kind="list" or "object" on
	// untyped content and on declarations, and key="…" on a declaration whose name had to be escaped.
	ValueNamespace = "urn:castile:value"

	wsdlNamespace     = "http://schemas.xmlsoap.org/wsdl/"
	apacheNamespace   = "http://xml.apache.org/xml-soap"
	xopNamespace      = "http://www.w3.org/2004/08/xop/include"
	rpcNamespace      = "http://www.w3.org/2003/05/soap-rpc"
	diffgramNamespace = "urn:schemas-microsoft-com:xml-diffgram-v1"
	msdataNamespace   = "urn:schemas-microsoft-com:xml-msdata"
)

const unbounded = math.MaxInt32

// An Element is an element declaration.
type Element struct {
	Name     xml.Name
	Type     *Type
	Nillable bool
	Attached bool // its bytes travel as a MIME part beside the envelope

	key         string // in values, where that is not its local name
	abstract    bool
	neverAbsent bool // no occurrence reads as an empty list
	preset      preset
	substitutes []*Element
}

// A preset is a declaration's default or fixed value.
type preset struct {
	text  string
	fixed bool
}

// form says how a type's values look.
type form int

const (
	declaredForm form = iota // by the type's own text, attributes and children
	untypedForm              // by whatever the XML or the value holds
	arrayForm                // a list whose items are the children, whatever their names
	mapForm                  // an object, as Apache SOAP's key and value items
	dataSetForm              // an object of tables, as a .NET schema and diffgram
)

// A Type is a simple or complex type, with all that it inherits.
type Type struct {
	Name xml.Name // zero if anonymous

	form         form
	base         *Type
	derived      []*Type
	key          string // what "#type" calls it
	abstract     bool
	mixed        bool
	text         *simple // nil unless its content is simple
	attributes   []*attribute
	anyAttribute bool
	declared     *particle // the content model as written, shared with groups and derived types
	content      *particle // the content model bound to fields
	fields       []field
	byKey        map[string]int
	wildcards    []*wildcard
	revisits     bool     // an element has several places in the content model, or one in a repeating group
	positional   bool     // a child of unknown name is the field in its position
	item         *Element // of an array
	rank         int      // an array's dimensions
	implied      bool     // an array that is only a pair of brackets in an arrayType
}

// A field is one key of a complex type: every occurrence of one element name in its content model.
type field struct {
	key     string
	element *Element
	occurs
}

type occurs struct{ min, max int }

func (o occurs) repeats() bool { return o.max > 1 }

var once = occurs{1, 1}

type attribute struct {
	name       xml.Name
	key        string
	text       *simple
	required   bool
	prohibited bool
	preset     preset
}

type particleKind int

const (
	elementParticle particleKind = iota
	wildcardParticle
	sequenceParticle // xsd:all too, since declared order is a valid order
	choiceParticle
)

type particle struct {
	kind particleKind
	occurs
	element  *Element
	wildcard *wildcard
	children []*particle
	slot     int // once bound: the index of an element's field; wildcards share the slot wildSlot
}

const wildSlot = -1

type wildcard struct {
	target     string   // the declaring schema's namespace
	namespaces []string // those admitted; empty admits any
	other      bool     // admits all but the target and none
	process    string   // strict, lax or skip
}

func (w *wildcard) admits(namespace string) bool {
	if w.other {
		return namespace != "" && namespace != w.target
	}
	return len(w.namespaces) == 0 || slices.Contains(w.namespaces, namespace)
}

// home is the namespace of the wildcard's elements whose keys name none.
func (w *wildcard) home() string {
	if len(w.namespaces) > 0 {
		return w.namespaces[0]
	}
	return w.target
}

func (t *Type) wildcardFor(namespace string) *wildcard {
	for _, w := range t.wildcards {
		if w.admits(namespace) {
			return w
		}
	}
	return nil
}

// HasChildren reports whether the type's values are objects of child elements, rather than text or lists.
func (t *Type) HasChildren() bool { return t.text == nil && t.form != arrayForm }

// Declares reports whether the type has a child element of that local name.
func (t *Type) Declares(local string) bool {
	_, ok := t.byKey[local]
	return ok
}

// scalar reports whether the type's values are bare text, with no object around it.
func (t *Type) scalar() bool { return t.text != nil && len(t.attributes) == 0 && !t.anyAttribute }

// holdsList reports whether one of the type's values can be a list.
func (t *Type) holdsList() bool {
	return t.form == arrayForm || t.form == untypedForm || t.text != nil && t.text.holdsList()
}

func (t *Type) derivesFrom(ancestor *Type) bool {
	for ; t != nil; t = t.base {
		if t == ancestor {
			return true
		}
	}
	return ancestor.form == untypedForm
}

// concrete returns t and its descendants, less the abstract ones.
func (t *Type) concrete() []*Type {
	var types []*Type
	if !t.abstract {
		types = append(types, t)
	}
	for _, d := range t.derived {
		types = append(types, d.concrete()...)
	}
	return types
}

func (t *Type) keys() []string {
	var keys []string
	for _, f := range t.fields {
		keys = append(keys, f.key)
	}
	for _, a := range t.attributes {
		keys = append(keys, a.key)
	}
	return keys
}

// Clark writes a name as {namespace}local, or as local alone if it has no namespace.
func Clark(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return qualified(name)
}

func qualified(name xml.Name) string { return "{" + name.Space + "}" + name.Local }

// ParseClark reads {namespace}local. It reports false for a bare name, which it returns with no namespace.
func ParseClark(text string) (xml.Name, bool) {
	if end := strings.LastIndexByte(text, '}'); end > 0 && text[0] == '{' {
		return xml.Name{Space: text[1:end], Local: text[end+1:]}, true
	}
	return xml.Name{Local: text}, false
}
