package wsdl

import (
	"bytes"
	"slices"

	"github.com/beevik/etree"

	"castile/internal/xmlin"
	"castile/wsdl/xsd"
)

// definitionOrder is the order that WSDL's own schema asks of its children. Documentation and policies precede them.
var definitionOrder = []string{"types", "message", "portType", "binding", "service"}

// merge returns the contract as one document, or nil if it is one already or cannot be made one.
func (c *Contract) merge(publicURL string) []byte {
	if len(c.Documents) == 1 || slices.ContainsFunc(c.Documents, c.resistsMerging) {
		return nil
	}
	var whole *etree.Document
	var members []*etree.Element
	types := etree.NewElement("types")
	types.CreateAttr("xmlns", wsdlNamespace)
	for i, d := range c.Documents {
		part := etree.NewDocument()
		if part.ReadFromBytes(xmlin.Rewrite(d.root, d.addresses(publicURL))) != nil {
			return nil
		}
		if i == 0 {
			whole = part
		}
		for _, e := range detach(part.Root()) {
			if e.Tag == "schema" {
				types.AddChild(withoutLocations(e))
			} else if i == 0 || e.Tag != "documentation" {
				members = append(members, e)
			}
		}
	}
	members = append(members, types)
	slices.SortStableFunc(members, func(a, b *etree.Element) int {
		return slices.Index(definitionOrder, a.Tag) - slices.Index(definitionOrder, b.Tag)
	})
	whole.Root().Child = nil
	for _, e := range members {
		whole.Root().AddChild(e)
	}
	var out bytes.Buffer
	whole.WriteSettings = etree.WriteSettings{CanonicalText: true, CanonicalAttrVal: true}
	_, _ = whole.WriteTo(&out) // a buffer takes everything
	return out.Bytes()
}

// resistsMerging reports whether d would change its meaning in the root document: as definitions of another
// namespace, a schema that redefines another, or one that takes its includer's namespace.
func (c *Contract) resistsMerging(d *Document) bool {
	return !xsd.IsSchema(d.root) && d.root.Attr("targetNamespace") != c.Namespace || slices.ContainsFunc(d.links, func(l link) bool {
		kind := l.node.Name.Local
		return kind == "redefine" || kind == "include" && l.to.root.Attr("targetNamespace") != l.node.Parent.Attr("targetNamespace")
	})
}

// detach returns the schemas and WSDL components in e, each with the namespace declarations that it needs elsewhere.
func detach(e *etree.Element) []*etree.Element {
	switch e.Tag {
	case "import":
		return nil
	case "definitions", "types":
		var members []*etree.Element
		for _, child := range e.ChildElements() {
			members = append(members, detach(child)...)
		}
		return members
	}
	for outer := e.Parent(); outer != nil; outer = outer.Parent() {
		for _, a := range outer.Attr {
			if (a.Space == "xmlns" || a.FullKey() == "xmlns") && !hasAttr(e, a.FullKey()) {
				e.CreateAttr(a.FullKey(), a.Value)
			}
		}
	}
	if !hasAttr(e, "xmlns") {
		e.CreateAttr("xmlns", "")
	}
	return []*etree.Element{e.Copy()}
}

func hasAttr(e *etree.Element, key string) bool {
	return slices.ContainsFunc(e.Attr, func(a etree.Attr) bool { return a.FullKey() == key })
}

// withoutLocations makes a schema find what it imports and includes beside itself.
func withoutLocations(schema *etree.Element) *etree.Element {
	for _, child := range schema.ChildElements() {
		switch child.Tag {
		case "include":
			schema.RemoveChild(child)
		case "import":
			child.RemoveAttr("schemaLocation")
		}
	}
	return schema
}
