package xsd

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strings"
	"sync"

	"castile/finding"
	"castile/internal/xmlin"
	"castile/value"
)

// MaxWarnings bounds the warnings kept for one message.
const MaxWarnings = 50

// A Decoder reads XML into values by their schema. Children may come in any order.
//
// Unless it is Strict, it keeps what the schema does not expect and adds a warning.
// Errors in the XML itself are the xmlin.Reader's to report.
type Decoder struct {
	Strict      bool
	Attachments []Attachment
	Warnings    []string

	trail
	references
	set      *Set
	members  []member // of all open elements
	arranger arranger
	depth    int
	diffgram *bool // whether to look for one; nil until that matters
}

// A member is one child or attribute that has been read.
type member struct {
	key   string
	slot  int // a field's index, wildSlot or noSlot
	value value.Value
}

const noSlot = -2

var decoders = sync.Pool{New: func() any { return new(Decoder) }}

// NewDecoder returns a decoder for one message.
func (s *Set) NewDecoder() *Decoder {
	d := decoders.Get().(*Decoder)
	d.set = s
	return d
}

// Release offers d's memory to later decoders. What it has read stays valid, but d must not be used again.
func (d *Decoder) Release() {
	const modest = 256
	if cap(d.members) <= modest {
		clear(d.members[:cap(d.members)])
		*d = Decoder{members: d.members[:0], arranger: d.arranger, trail: trail{steps: d.steps[:0]}}
		decoders.Put(d)
	}
}

// Element reads the element that r has just started. The paths of errors and warnings begin with key.
func (d *Decoder) Element(r *xmlin.Reader, key string, declaration *Element) value.Value {
	d.enter(key, -1)
	defer d.leave()
	return d.element(r, declaration)
}

// Children reads the element that r has just started and its following siblings as the children of type t.
func (d *Decoder) Children(r *xmlin.Reader, t *Type, started bool) *value.Object {
	c := content{t: t, first: len(d.members)}
	for ; started && d.err == nil; started = r.Child() {
		if HasID(r) && d.ids != nil && c.children >= len(t.fields) {
			r.Skip()
		} else {
			d.child(r, &c)
		}
	}
	return d.object(&c)
}

// Complain makes an error when reading strictly, and otherwise a warning.
func (d *Decoder) Complain(key, format string, args ...any) {
	if d.Strict {
		d.fail(key, format, args...)
	} else if len(d.Warnings) < MaxWarnings {
		d.Warnings = append(d.Warnings, d.errorAt(key, format, args...).Error())
	}
}

// unknown spares the search for a suggestion once nobody will read it.
func (d *Decoder) unknown(t *Type, key string) {
	if len(d.Warnings) < MaxWarnings && d.err == nil {
		d.Complain(key, "is not a known field%s", finding.Suggest(key, t.keys()))
	}
}

// instance is what an element's attributes say about the element itself.
type instance struct {
	isNil    bool
	typeName string
	href     string
	kind     string
	isArray  bool
}

func (d *Decoder) instanceOf(r *xmlin.Reader) instance {
	var is instance
	for _, a := range r.Attrs {
		switch space, local := modern(a.Name.Space), a.Name.Local; {
		case space == InstanceNamespace && (local == "nil" || local == "null"):
			is.isNil = isTrue(a.Value)
		case space == InstanceNamespace && local == "type":
			is.typeName = a.Value
		case a.Name == kindName:
			is.kind = a.Value
		case d.ids == nil:
		case a.Name == hrefName:
			is.href = a.Value
		case local == "ref" && space == Encoding12Namespace:
			is.href = "#" + strings.TrimPrefix(a.Value, "#")
		case local == "arrayType" || local == "itemType" || local == "arraySize":
			is.isArray = space == Encoding11Namespace || space == Encoding12Namespace
		}
	}
	return is
}

func (d *Decoder) element(r *xmlin.Reader, declaration *Element) value.Value {
	if d.depth++; d.depth > xmlin.MaxDepth {
		d.fail("", "is nested more than %d deep", xmlin.MaxDepth)
	}
	defer func() { d.depth-- }()
	is := d.instanceOf(r)
	switch {
	case d.err != nil:
		r.Skip()
		return value.Null{}
	case is.isNil:
		if d.Strict && !declaration.Nillable && d.ids == nil {
			d.fail("", "cannot be nil")
		}
		r.Skip()
		return value.Null{}
	case strings.HasPrefix(is.href, "#") || is.href != "" && d.attachment(is.href) != nil:
		return d.follow(r, is.href, declaration)
	}
	t, typeKey := d.actualType(r, declaration.Type, is)
	switch t.form {
	case arrayForm:
		return d.array(r, t)
	case mapForm:
		return d.entries(r)
	case dataSetForm:
		return d.dataSet(r)
	}
	isWrapper := len(t.fields) == 1 && t.fields[0].repeats()
	switch {
	case is.isArray && !isWrapper:
		return d.array(r, &Type{item: declaration}) // as Axis sends an element that repeats
	case t.text == nil && len(t.fields) == 0 && d.holdsDataSet(r):
		return d.dataSet(r)
	}
	c := content{t: t, home: r.Name.Space, first: len(d.members), isObject: is.kind == "object" || t == structType, isArray: is.isArray}
	if typeKey != "" {
		d.members = append(d.members, member{value.TypeKey, noSlot, value.String(typeKey)})
	}
	d.attributes(r, t)
	return d.content(r, &c, declaration.preset)
}

// actualType applies xsi:type, and also returns what "#type" is to say, if anything.
func (d *Decoder) actualType(r *xmlin.Reader, declared *Type, is instance) (*Type, string) {
	isUntyped := declared.form == untypedForm
	var named *Type
	var name xml.Name
	if is.typeName != "" && (!declared.scalar() || len(declared.derived) > 0) {
		name, _ = r.Scope().Resolve(is.typeName)
		named = d.set.typeNamed(name)
	} else if isUntyped && d.ids != nil && r.Name.Space == Encoding11Namespace {
		named = builtins[r.Name]
	}
	switch {
	case isUntyped && (named == nil || named == AnyType) && (is.isArray || is.kind == "list"):
		return anyArray, ""
	case declared.scalar() && !declared.abstract && (named == nil || named.scalar() || !named.derivesFrom(declared)):
		// Text stays text, unless its type adds attributes.
	case name.Local == "" && named == nil || name == declared.Name:
		if declared.abstract && d.Strict && len(declared.derived) > 0 {
			d.fail("", "the type %s is abstract; name a concrete one in xsi:type", declared.Name.Local)
		}
	case named != nil && isUntyped && named.scalar():
		return named, ""
	case named != nil && named.derivesFrom(declared):
		return named, named.key
	case isUntyped:
		return declared, qualified(name)
	case d.ids == nil:
		d.Complain("", "the xsi:type %s is not derived from %s", Clark(name), cmp.Or(declared.Name.Local, "the declared type"))
	}
	return declared, ""
}

const utilityNamespace = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-utility-1.0.xsd"

// isPlumbing reports whether an undeclared attribute belongs to a protocol rather than to the data.
func (d *Decoder) isPlumbing(name xml.Name) bool {
	switch modern(name.Space) {
	case InstanceNamespace, Envelope11Namespace, Envelope12Namespace, Encoding11Namespace, Encoding12Namespace,
		ValueNamespace, diffgramNamespace, msdataNamespace, utilityNamespace:
		return true
	}
	return d.ids != nil && name == xml.Name{Local: "id"}
}

func (d *Decoder) attributes(r *xmlin.Reader, t *Type) {
	first := len(d.members)
	for _, a := range r.Attrs {
		i := slices.IndexFunc(t.attributes, func(b *attribute) bool { return b.name == a.Name })
		if i < 0 && d.isPlumbing(a.Name) {
			continue
		}
		if i < 0 && !t.anyAttribute {
			i = slices.IndexFunc(t.attributes, func(b *attribute) bool { return b.name.Local == a.Name.Local })
		}
		if i >= 0 {
			declared := t.attributes[i]
			d.members = append(d.members, member{declared.key, noSlot, d.scalar(declared.key, declared.text, declared.preset, r.Keep(a.Value), r.Scope())})
			continue
		}
		key := value.AttributePrefix + Clark(a.Name)
		if !t.anyAttribute && a.Name.Space != xmlin.XMLNamespace {
			d.unknown(t, key)
		}
		if !t.scalar() { // A string must not turn into an object.
			d.members = append(d.members, member{key, noSlot, value.String(r.Keep(a.Value))})
		}
	}
	for _, a := range t.attributes {
		if a.required && !slices.ContainsFunc(d.members[first:], func(m member) bool { return m.key == a.key }) {
			d.Complain(a.key, "is required but missing")
		}
	}
}

// scalar reads text. What is not valid is passed on as a string.
func (d *Decoder) scalar(key string, s *simple, p preset, text string, scope *xmlin.Scope) value.Value {
	text = cmp.Or(text, p.text)
	if s.builtin == "swaRef" {
		return d.attached(xmlin.TrimSpace(text))
	}
	v, ok := s.parse(text, scope)
	if !ok {
		d.Complain(key, "%s", s.invalid(text))
		return value.String(text)
	}
	if !d.Strict {
		return v
	}
	if problem := s.violation(text, v); problem != "" {
		d.fail(key, "%s", problem)
	} else if p.fixed && !s.same(text, p.text) {
		d.fail(key, "must be %s", excerpt(p.text))
	}
	return v
}

// content is the state of reading what is within one element.
type content struct {
	t        *Type
	home     string // the element's own namespace
	first    int    // where its members begin
	children int
	slot     int // of the latest child
	run      int // how many of that field came in a row
	isObject bool
	isArray  bool // its children are items of its one field, whatever their names
}

func (d *Decoder) content(r *xmlin.Reader, c *content, p preset) value.Value {
	t, scope := c.t, r.Scope()
	var text textRuns
	for kind := r.Next(); kind == xmlin.Start || kind == xmlin.Text; kind = r.Next() {
		switch {
		case kind == xmlin.Text:
			if t.text != nil || t.mixed || xmlin.TrimSpace(r.Text) != "" {
				text.add(r.Text)
			}
		case r.Name == xopInclude && (t.text != nil || t.form == untypedForm):
			href, _ := r.Attr("", "href")
			text = textRuns{first: string(d.attached(href))}
			r.Skip()
		default:
			d.child(r, c)
		}
	}
	switch all := r.Keep(text.String()); {
	case t.text != nil && c.children == 0:
		v := d.scalar("", t.text, p, all, scope)
		if t.scalar() && len(d.members) == c.first {
			return v
		}
		d.members = append(d.members, member{value.TextKey, noSlot, v})
	case t.form == untypedForm && len(d.members) == c.first && !c.isObject:
		return value.String(all)
	case xmlin.TrimSpace(all) != "":
		if !t.mixed {
			d.Complain("", "expected child elements, found the text %s", excerpt(xmlin.TrimSpace(all)))
		}
		d.members = append(d.members, member{value.TextKey, noSlot, value.String(all)})
	}
	return d.object(c)
}

// textRuns joins pieces of text, copying nothing while there is only one.
type textRuns struct {
	first string
	all   []byte
}

func (t *textRuns) add(text string) {
	switch {
	case t.first == "":
		t.first = text
	case t.all == nil:
		t.all = append([]byte(t.first), text...)
	default:
		t.all = append(t.all, text...)
	}
}

func (t *textRuns) String() string {
	if t.all == nil {
		return t.first
	}
	return string(t.all)
}
