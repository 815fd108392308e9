package xsd

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/xml"
	"slices"
	"strings"

	"castile/finding"
	"castile/internal/xmlin"
	"castile/value"
)

// An Encoding is the namespace of a SOAP encoding, or Literal.
type Encoding string

// The encodings.
const (
	Literal    Encoding = ""
	Encoding11 Encoding = Encoding11Namespace
	Encoding12 Encoding = Encoding12Namespace
)

// An Attachment is a MIME part that travels beside an envelope.
type Attachment struct {
	ID          string // the Content-ID, without angle brackets
	ContentType string
	Data        []byte
}

var (
	xsiType    = xml.Name{Space: InstanceNamespace, Local: "type"}
	xsiNil     = xml.Name{Space: InstanceNamespace, Local: "nil"}
	xopInclude = xml.Name{Space: xopNamespace, Local: "Include"}
	hrefName   = xml.Name{Local: "href"}
)

// An Encoder writes values as XML, strictly by their schema. After an error its output is of no use.
type Encoder struct {
	Encoding    Encoding
	Style       xml.Attr     // written on each outermost element, if it has a value: SOAP's encodingStyle
	Result      xml.Name     // if set, an outermost element begins with an rpc:result that names this child
	MTOM        bool         // write base64 content as attachments
	Attachments []Attachment // made so far

	writer
	set      *Set
	arranger arranger
	depth    int
}

// Reset readies e for a new document by set, keeping its memory.
func (e *Encoder) Reset(set *Set) {
	*e = Encoder{set: set, arranger: e.arranger, writer: writer{trail{steps: e.steps[:0]}, e.out[:0], e.bindings[:0]}}
}

// Element writes v as the element that declaration declares. Errors' paths begin with key.
func (e *Encoder) Element(key string, declaration *Element, v value.Value) {
	e.enter(key, -1)
	e.element(declaration.Name, declaration, v)
	e.leave()
}

// Children writes the members of v as the children of type t, with no element around them.
func (e *Encoder) Children(t *Type, v *value.Object) { e.children(t, v) }

// maxWriteDepth leaves room for an envelope, so that whatever is written can be read.
const maxWriteDepth = xmlin.MaxDepth - 8

func (e *Encoder) element(name xml.Name, declaration *Element, v value.Value) {
	if e.depth == maxWriteDepth {
		e.fail("", "is nested more than %d deep", maxWriteDepth)
	}
	if e.err != nil {
		return
	}
	if declaration.Attached {
		e.attachedPart(name, v)
		return
	}
	e.begin(name)
	if e.depth == 0 && e.Style.Value != "" {
		e.attr(e.Style.Name, e.Style.Value)
	}
	object, _ := v.(*value.Object)
	if v == (value.Null{}) || object.Get(value.TextKey) == (value.Null{}) && len(declaration.Type.attributes) > 0 {
		if e.Encoding == Literal {
			e.attributes(declaration.Type, object)
		}
		if !declaration.Nillable && e.Encoding == Literal {
			e.fail("", "cannot be null, since it is not nillable; give a value or leave it out")
		}
		e.attr(xsiNil, "true")
		e.Raw("/>")
		return
	}
	e.depth++
	e.content(name, declaration, v)
	e.depth--
	e.Close(name)
}

// content finishes the start tag of an element and writes what is in it.
func (e *Encoder) content(name xml.Name, declaration *Element, v value.Value) {
	t := e.actualType(declaration.Type, v)
	switch t.form {
	case untypedForm:
		e.untyped(name.Space, declaration, v)
		return
	case arrayForm:
		e.array(t, t != declaration.Type, v)
		return
	}
	if t != declaration.Type || e.Encoding != Literal {
		e.typeAttr(t)
	}
	object, isObject := v.(*value.Object)
	switch {
	case t.text != nil && !isObject:
		e.attributes(t, nil)
		e.text(t.text, declaration.preset, v)
	case !isObject:
		e.fail("", "expected an object, found %s", value.Describe(v))
	case t.form == mapForm:
		e.entries(t, object)
	case t.form == dataSetForm:
		e.dataSet(object)
	default:
		e.attributes(t, object)
		e.mixedContent(t, declaration.preset, object)
	}
}

func (e *Encoder) mixedContent(t *Type, p preset, object *value.Object) {
	text := object.Get(value.TextKey)
	switch {
	case t.text != nil && text == nil:
		e.children(t, object)
		e.text(t.text, p, value.String(p.text))
	case t.text != nil:
		e.children(t, object)
		e.text(t.text, p, text)
	case text != nil && t.mixed:
		e.text(textOf(nil), p, text)
		e.children(t, object)
	case text != nil:
		e.fail(value.TextKey, "is not allowed: this element holds only other elements")
	default:
		if e.Raw(">"); e.depth == 1 && e.Result.Local != "" {
			e.Leaf(xml.Name{Space: rpcNamespace, Local: "result"}, e.QName(e.Result))
		}
		e.children(t, object)
	}
}

// typeAttr writes xsi:type. An anonymous simple type goes by its nearest named ancestor.
func (e *Encoder) typeAttr(t *Type) {
	for t != nil && t.Name.Local == "" && t.scalar() {
		t = t.base
	}
	if t != nil && t.Name.Local != "" {
		e.qnameAttr(xsiType, t.Name, "")
	}
}

// actualType returns the type that v names in "#type", else the declared one.
func (e *Encoder) actualType(declared *Type, v value.Value) *Type {
	object, _ := v.(*value.Object)
	named, isNamed := object.Get(value.TypeKey).(value.String)
	switch {
	case !isNamed && !declared.abstract:
		return declared
	case declared.form == untypedForm:
		if t := e.set.Type(string(named)); t != nil {
			return t
		}
		return declared
	}
	candidates := declared.concrete()
	if !isNamed && len(candidates) == 1 {
		return candidates[0]
	}
	var keys []string
	for _, t := range candidates {
		if isNamed && answersTo(t.Name, string(named)) {
			return t
		}
		keys = append(keys, t.key)
	}
	switch {
	case len(candidates) == 0 && !isNamed:
		// The contract offers nothing better than the abstract type.
	case isNamed:
		e.fail(value.TypeKey, "%q is not one of %s%s", named, listed(keys), finding.Suggest(string(named), keys))
	default:
		e.fail("", "the type %s is abstract; set %q to one of %s", declared.Name.Local, value.TypeKey, listed(keys))
	}
	return declared
}

func (e *Encoder) attributes(t *Type, object *value.Object) {
	for _, a := range t.attributes {
		v := object.Get(a.key)
		if _, isNull := v.(value.Null); isNull {
			v = nil
		}
		if v == nil && a.required && a.preset.fixed {
			v = value.String(a.preset.text)
		}
		e.enter(a.key, -1)
		if v != nil {
			e.attr(a.name, e.lexical(a.text, a.preset, v))
		} else if a.required {
			e.fail("", "is required but missing")
		}
		e.leave()
	}
	for key, v := range object.All() {
		if !strings.HasPrefix(key, value.AttributePrefix) || t.attribute(key) != nil {
			continue
		}
		name, ok := attributeName(key)
		isSOAP := name.Space == Envelope11Namespace || name.Space == Envelope12Namespace // mustUnderstand, on a header
		if !ok || !t.anyAttribute && !isSOAP || slices.ContainsFunc(t.attributes, func(a *attribute) bool { return a.name == name }) {
			e.unknown(t, key)
			return
		}
		e.enter(key, -1)
		e.attr(name, e.lexical(textOf(nil), preset{}, v))
		e.leave()
	}
}

func (e *Encoder) unknown(t *Type, key string) {
	e.fail(key, "is not a known field%s", finding.Suggest(key, t.keys()))
}

// lexical returns the text to write for v.
func (e *Encoder) lexical(s *simple, p preset, v value.Value) string {
	text, problem := s.write(v)
	if problem == "" && p.fixed && !s.same(text, p.text) {
		problem = "must be " + excerpt(p.text)
	}
	switch {
	case problem != "":
		e.fail("", "%s", problem)
	case p.fixed && s.primitive != qnameKind:
		return p.text // some validators compare spellings
	case s.builtin == "swaRef":
		return e.attach("", text)
	case s.primitive == qnameKind || s.primitive == listKind && s.item.primitive == qnameKind:
		words := strings.Fields(text)
		for i, word := range words {
			name, _ := ParseClark(word)
			words[i] = e.QName(name)
		}
		return strings.Join(words, " ")
	}
	return text
}

func (s *simple) same(a, b string) bool {
	x, _ := s.parse(a, nil)
	y, _ := s.parse(b, nil)
	return s.primitive == qnameKind || value.Equal(x, y)
}

// text finishes a start tag and writes simple content.
func (e *Encoder) text(s *simple, p preset, v value.Value) {
	e.Raw(">")
	text := e.lexical(s, p, v)
	if e.MTOM && s.primitive == base64Kind && s.builtin != "swaRef" && text != "" {
		e.Leaf(xopInclude, "", xml.Attr{Name: hrefName, Value: e.attach("", text)})
		return
	}
	e.escaped(text, false)
}

// attach makes an attachment of valid base64 and returns its cid: URL.
func (e *Encoder) attach(idPrefix, text string) string {
	data, _ := base64.StdEncoding.DecodeString(text)
	id := idPrefix + rand.Text() + "@castile"
	e.Attachments = append(e.Attachments, Attachment{ID: id, ContentType: "application/octet-stream", Data: data})
	return "cid:" + id
}

// attachedPart names its attachment as the WS-I Attachments Profile asks. Only an encoded body points to it.
func (e *Encoder) attachedPart(name xml.Name, v value.Value) {
	href := e.attach(name.Local+"=", e.lexical(Binary().text, preset{}, v))
	if e.Encoding != Literal {
		e.Leaf(name, "", xml.Attr{Name: hrefName, Value: href})
	}
}

// occurrences counts the elements that v stands for, as the value of a key that may repeat or not.
func occurrences(repeats bool, v value.Value) int {
	if list, ok := v.(value.List); ok && repeats {
		return len(list)
	}
	return 1
}

func isExtra(key string) bool {
	return key == value.TextKey || key == value.TypeKey || strings.HasPrefix(key, value.AttributePrefix)
}

func (e *Encoder) children(t *Type, object *value.Object) {
	var wild []wildChild
	e.arranger.reset(t)
	for key, v := range object.All() {
		if slot, ok := t.byKey[key]; ok && t.fields[slot].key == key {
			e.arranger.add(slot, occurrences(t.fields[slot].repeats(), v))
		} else if !isExtra(key) || e.depth == 0 {
			wild = e.appendWild(wild, t, key, v)
		}
	}
	e.arranger.add(wildSlot, len(wild))
	first := len(e.arranger.runs)
	if m := e.arranger.arrange(); m != nil {
		e.fail(m.key, "%s", m.problem)
	}
	for _, r := range e.arranger.runs[first:] {
		if r.slot != wildSlot {
			e.field(&t.fields[r.slot], object.Get(t.fields[r.slot].key), r)
			continue
		}
		for _, child := range wild[r.from:r.to] {
			e.enter(child.key, child.index)
			e.element(child.name, child.declaration, child.value)
			e.leave()
		}
	}
	e.arranger.runs = e.arranger.runs[:first]
}

func (e *Encoder) field(f *field, v value.Value, r run) {
	list, ok := v.(value.List)
	if !ok || !f.repeats() {
		e.Element(f.key, f.element, v)
		return
	}
	for i := r.from; i < r.to; i++ {
		e.enter(f.key, i)
		e.element(f.element.Name, f.element, list[i])
		e.leave()
	}
}
