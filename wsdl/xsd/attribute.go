package xsd

import (
	"cmp"
	"slices"

	"castile/internal/xmlin"
	"castile/value"
)

func (c *Compiler) addAttributes(in *declaration, parent *xmlin.Element, t *Type) {
	for _, node := range parent.Children {
		switch node.Name.Local {
		case "attribute":
			c.addAttribute(t, c.attribute(in, node))
		case "anyAttribute":
			t.anyAttribute = true
		case "attributeGroup":
			group := c.attributeGroupRef(in, node)
			t.anyAttribute = t.anyAttribute || group.anyAttribute
			for _, a := range group.attributes {
				c.addAttribute(t, *a)
			}
		}
	}
}

func (c *Compiler) attributeGroupRef(in *declaration, node *xmlin.Element) *Type {
	d := c.group(in, node)
	if d == nil {
		return AnyType
	}
	if d.attributes == nil {
		d.attributes, d.busy = &Type{}, true
		c.addAttributes(d, d.node, d.attributes)
		d.busy = false
	}
	return d.attributes
}

// addAttribute adds a to t, in place of an inherited attribute of the same name.
func (c *Compiler) addAttribute(t *Type, a attribute) {
	if c.particles += 1 + len(t.attributes)/64; c.particles > MaxParticles {
		return
	}
	t.attributes = slices.DeleteFunc(t.attributes, func(b *attribute) bool { return b.name == a.name })
	if a.prohibited {
		return
	}
	if a.key = value.AttributePrefix + a.name.Local; t.attribute(a.key) != nil {
		a.key = value.AttributePrefix + qualified(a.name)
	}
	t.attributes = append(t.attributes, &a)
}

func (t *Type) attribute(key string) *attribute {
	for _, a := range t.attributes {
		if a.key == key {
			return a
		}
	}
	return nil
}

func (c *Compiler) attribute(in *declaration, node *xmlin.Element) attribute {
	use := node.Attr("use")
	a := attribute{name: in.localName(node, "attributeFormDefault"), required: use == "required", prohibited: use == "prohibited", preset: presetOf(node)}
	if qname := node.Attr("ref"); qname != "" {
		a.name = in.resolve(node, qname)
		if d := c.find(in, node, "attribute", a.name); d != nil {
			in, node, a.name, a.preset = d, d.node, d.name, cmp.Or(a.preset, presetOf(d.node))
		} else {
			c.warnUndefined(in, node, "attribute", a.name)
		}
	}
	a.text = textOf(c.define(c.typeOf(in, node, "type")))
	return a
}
