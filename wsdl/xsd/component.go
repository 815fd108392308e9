package xsd

import (
	"cmp"
	"encoding/xml"
	"slices"
	"strconv"
	"strings"

	"castile/internal/xmlin"
)

var schemaName = xml.Name{Space: Namespace, Local: "schema"}

func isTrue(text string) bool {
	text = xmlin.TrimSpace(text)
	return text == "true" || text == "1"
}

func markedList(node *xmlin.Element) bool {
	kind, _ := node.LookupAttr(ValueNamespace, "kind")
	return kind == "list"
}

func presetOf(node *xmlin.Element) preset {
	if text, ok := node.LookupAttr("", "fixed"); ok {
		return preset{text, true}
	}
	return preset{text: node.Attr("default")}
}

func (c *Compiler) elementRef(in *declaration, node *xmlin.Element, qname string) *Element {
	name := in.resolve(node, qname)
	if name != schemaName {
		if d := c.find(in, node, "element", name); d != nil {
			return c.globalElement(d)
		}
		c.warnUndefined(in, node, "element", name)
	}
	return &Element{Name: name, Type: AnyType}
}

func (c *Compiler) globalElement(d *declaration) *Element {
	if d.element != nil {
		return d.element
	}
	d.element, d.busy = c.element(d, d.node, d.name), true
	if qname := d.node.Attr("substitutionGroup"); qname != "" {
		head := c.elementRef(d, d.node, qname)
		if declared := c.declarations[symbol{"element", head.Name}]; declared != nil && !declared.busy {
			head.substitutes = append(head.substitutes, d.element)
		}
		if d.element.Type == AnyType {
			d.element.Type = head.Type
		}
	}
	d.busy = false
	return d.element
}

func (c *Compiler) element(in *declaration, node *xmlin.Element, name xml.Name) *Element {
	e := &Element{
		Name: name, Type: cmp.Or(c.typeOf(in, node, "type"), AnyType), Nillable: isTrue(node.Attr("nillable")),
		abstract: isTrue(node.Attr("abstract")), neverAbsent: markedList(node), preset: presetOf(node),
	}
	e.key, _ = node.LookupAttr(ValueNamespace, "key")
	return e
}

// typeOf returns the type that node names in an attribute or holds as a child, or nil.
func (c *Compiler) typeOf(in *declaration, node *xmlin.Element, attr string) *Type {
	if qname := node.Attr(attr); qname != "" {
		if attr == "base" && in.redefines != nil && in.kind == "type" && in.resolve(node, qname) == in.name {
			return c.declaredType(in.redefines)
		}
		return c.typeRef(in, node, qname)
	}
	if inline := cmp.Or(node.Child("complexType"), node.Child("simpleType")); inline != nil {
		return c.newType(in, inline)
	}
	return nil
}

// localName applies form, or the schema's default for it, to a local element or attribute.
func (in *declaration) localName(node *xmlin.Element, formDefault string) xml.Name {
	name := xml.Name{Local: xmlin.TrimSpace(node.Attr("name"))}
	if cmp.Or(node.Attr("form"), in.Schema.Attr(formDefault)) == "qualified" {
		name.Space = in.Namespace
	}
	return name
}

func (c *Compiler) complexType(in *declaration, node *xmlin.Element, t *Type) {
	content := cmp.Or(node.Child("complexContent"), node.Child("simpleContent"))
	body := cmp.Or(content.Child("extension"), content.Child("restriction"), node)
	t.abstract = isTrue(node.Attr("abstract"))
	t.mixed = isTrue(cmp.Or(content.Attr("mixed"), node.Attr("mixed")))
	for _, child := range body.Children {
		t.declared = cmp.Or(t.declared, c.particle(in, child))
	}
	if body != node {
		c.inherit(in, body, t)
	}
	c.addAttributes(in, body, t)
	switch {
	case t.Name == mapName:
		t.form = mapForm
	case t.form == arrayForm || markedList(node):
		c.array(in, body, t)
	case describesDataSet(t.declared):
		t.form = dataSetForm
	}
}

func (c *Compiler) inherit(in *declaration, derivation *xmlin.Element, t *Type) {
	base := c.define(cmp.Or(c.typeOf(in, derivation, "base"), AnyType))
	t.base, t.text = base, base.text
	t.attributes = slices.Clone(base.attributes)
	c.particles += len(t.attributes)
	if base.form == arrayForm {
		t.form, t.item, t.rank = arrayForm, base.item, base.rank
	}
	if derivation.Parent.Name.Local == "simpleContent" {
		t.text = textOf(base)
		if inline := derivation.Child("simpleType"); inline != nil {
			t.text = textOf(c.define(c.newType(in, inline)))
		}
		t.text = restrict(t.text, derivation)
	}
	if derivation.Name.Local == "restriction" {
		return
	}
	t.anyAttribute = base.anyAttribute && (t.text == nil || base.form != untypedForm)
	t.mixed = t.mixed || base.mixed && base.form != untypedForm
	inherited := base.declared
	if base.form == untypedForm && t.text == nil {
		inherited = anyContent(in.Namespace)
	}
	if inherited != nil && t.declared != nil {
		inherited = &particle{kind: sequenceParticle, occurs: once, children: []*particle{inherited, t.declared}}
	}
	t.declared = cmp.Or(inherited, t.declared)
}

// array finds the item type of a SOAP-encoded array: in a wsdl:arrayType or itemType, else in its one element.
func (c *Compiler) array(in *declaration, body *xmlin.Element, t *Type) {
	t.form, t.item, t.rank = arrayForm, cmp.Or(t.item, anyElement), max(t.rank, 1)
	if p := t.declared; p != nil && len(p.children) == 1 && p.children[0].element != nil {
		t.item = p.children[0].element
	}
	for node := range body.All("attribute") {
		written, _ := node.LookupAttr(wsdlNamespace, "arrayType")
		itemType, _ := node.LookupAttr(wsdlNamespace, "itemType")
		if qname, ranks := splitArrayType(cmp.Or(written, itemType)); qname != "" {
			t.item, t.rank = arrayItem(t.item.Name, c.typeRef(in, node, qname), ranks)
		}
		if size, ok := node.LookupAttr(wsdlNamespace, "arraySize"); ok {
			t.rank = max(1, len(strings.Fields(size)))
		}
	}
	t.declared, t.attributes = nil, nil
}

func occursOf(node *xmlin.Element) occurs {
	count := func(attr string) int {
		text := xmlin.TrimSpace(node.Attr(attr))
		if text == "" {
			return 1
		}
		if n, err := strconv.ParseUint(text, 10, 31); err == nil {
			return int(n)
		}
		return unbounded
	}
	o := occurs{count("minOccurs"), count("maxOccurs")}
	o.min = min(o.min, o.max)
	return o
}

// particle compiles a member of a content model. It returns nil for anything else.
func (c *Compiler) particle(in *declaration, node *xmlin.Element) *particle {
	p := particle{kind: sequenceParticle}
	switch node.Name.Local {
	case "element":
		p.kind = elementParticle
		if qname := node.Attr("ref"); qname != "" {
			p.element = c.elementRef(in, node, qname)
		} else {
			p.element = c.element(in, node, in.localName(node, "elementFormDefault"))
			c.set.locals = append(c.set.locals, p.element)
		}
	case "any":
		p.kind, p.wildcard = wildcardParticle, newWildcard(in.Namespace, node)
	case "group":
		p.children = []*particle{c.groupRef(in, node)}
	case "choice":
		p.kind, p.children = choiceParticle, c.members(in, node)
	case "sequence", "all":
		p.children = c.members(in, node)
	default:
		return nil
	}
	if p.occurs = occursOf(node); p.max == 0 {
		return nil
	}
	return new(p)
}

func (c *Compiler) members(in *declaration, node *xmlin.Element) []*particle {
	members := make([]*particle, 0, len(node.Children))
	for _, child := range node.Children {
		if p := c.particle(in, child); p != nil {
			members = append(members, p)
		}
	}
	return members
}

// anyContent stands in for a content model that is unknown.
func anyContent(target string) *particle {
	return &particle{kind: wildcardParticle, occurs: occurs{0, unbounded}, wildcard: &wildcard{target: target, process: "lax"}}
}

func newWildcard(target string, node *xmlin.Element) *wildcard {
	w := &wildcard{target: target, process: cmp.Or(node.Attr("processContents"), "strict")}
	for namespace := range strings.FieldsSeq(node.Attr("namespace")) {
		switch namespace {
		case "##any":
		case "##other":
			w.other = true
		case "##local":
			w.namespaces = append(w.namespaces, "")
		case "##targetNamespace":
			w.namespaces = append(w.namespaces, target)
		default:
			w.namespaces = append(w.namespaces, namespace)
		}
	}
	return w
}

// group finds the group or attribute group that node refers to. It returns nil, with a warning, if that is
// undefined or contains itself.
func (c *Compiler) group(in *declaration, node *xmlin.Element) *declaration {
	wanted := symbol{node.Name.Local, in.resolve(node, node.Attr("ref"))}
	d := in.redefines
	if d == nil || wanted != in.symbol {
		d = c.find(in, node, wanted.kind, wanted.name)
	}
	switch {
	case d == nil:
		c.warnUndefined(in, node, wanted.kind, wanted.name)
	case d.busy:
		c.warn(in, node, "wsdl-cycle", "the %s %s contains itself; remove this reference", wanted.kind, wanted.name.Local)
		return nil
	}
	return d
}

func (c *Compiler) groupRef(in *declaration, node *xmlin.Element) *particle {
	d := c.group(in, node)
	if d == nil {
		return anyContent(in.Namespace)
	}
	if d.group == nil {
		d.busy = true
		d.group = &particle{kind: sequenceParticle, occurs: once, children: c.members(d, d.node)}
		d.busy = false
	}
	return d.group
}

// textOf returns the simple content of t, or plain text if it has none.
func textOf(t *Type) *simple {
	if t == nil || t.text == nil {
		return builtin("string").text
	}
	return t.text
}

func (c *Compiler) simpleType(in *declaration, node *xmlin.Element, t *Type) {
	if list := node.Child("list"); list != nil {
		t.text = &simple{primitive: listKind, builtin: "list", item: textOf(c.define(c.typeOf(in, list, "itemType")))}
	} else if union := node.Child("union"); union != nil {
		t.text = &simple{primitive: unionKind, builtin: "union"}
		for qname := range strings.FieldsSeq(union.Attr("memberTypes")) {
			t.text.addMember(textOf(c.define(c.typeRef(in, union, qname))))
		}
		for inline := range union.All("simpleType") {
			t.text.addMember(textOf(c.define(c.newType(in, inline))))
		}
	} else {
		restriction := cmp.Or(node.Child("restriction"), node)
		t.base = c.define(c.typeOf(in, restriction, "base"))
		t.text = restrict(textOf(t.base), restriction)
	}
	if t.Name == (xml.Name{Space: swaRefNamespace, Local: "swaRef"}) {
		t.text = &simple{primitive: base64Kind, builtin: "swaRef"}
	}
}
