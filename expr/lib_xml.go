package expr

import (
	"strings"

	"github.com/beevik/etree"

	"castile/internal/xmlin"
	"castile/value"
)

// With no schema to go by, leaves are text, an element is a list only if it repeats, and names lose their namespaces.
func init() {
	method("parseXML", onText, 0, 0, givesAny, func(c call) value.Value {
		text := c.text(c.this)
		c.spend(len(text) * cell)
		// The text is already decoded, and a byte order mark overrides whatever its declaration says.
		root := must(xmlin.Parse("parseXML", []byte("\uFEFF"+strings.TrimLeft(text, "\uFEFF \t\r\n"))))
		return value.ObjectOf(value.Member{Key: root.Name.Local, Value: fromElement(root)})
	})
	method("toXML", onObject, 0, 0, givesString, func(c call) value.Value {
		document := etree.NewDocument()
		document.WriteSettings.CanonicalText, document.WriteSettings.CanonicalAttrVal = true, true
		c.fill(&document.Element, c.export(c.this))
		if len(document.Child) != 1 || document.Root() == nil || len(document.Attr) > 0 {
			fail("toXML needs an object with one key, the root element")
		}
		return c.built(must(document.WriteToString()))
	})
}

func fromElement(e *xmlin.Element) value.Value {
	if len(e.Attrs)+len(e.Children) == 0 {
		return value.String(e.Text)
	}
	object := value.NewObject(len(e.Attrs) + len(e.Children))
	for _, attr := range e.Attrs {
		object.Set(value.AttributePrefix+attr.Name.Local, value.String(attr.Value))
	}
	for _, child := range e.Children {
		switch earlier := object.Get(child.Name.Local).(type) {
		case nil:
			object.Set(child.Name.Local, fromElement(child))
		case value.List:
			object.Set(child.Name.Local, append(earlier, fromElement(child)))
		default:
			object.Set(child.Name.Local, value.List{earlier, fromElement(child)})
		}
	}
	if e.Text != "" {
		object.Set(value.TextKey, value.String(e.Text))
	}
	return object
}

func (m *machine) fill(e *etree.Element, v value.Value) {
	object, ok := v.(*value.Object)
	if !ok && !absent(v) {
		e.CreateText(m.xmlText(v))
	}
	for key, member := range object.All() {
		if name, ok := strings.CutPrefix(key, value.AttributePrefix); ok {
			e.CreateAttr(xmlName(name), m.xmlText(member))
		} else if key == value.TextKey {
			e.CreateText(m.xmlText(member))
		} else {
			for _, repeat := range m.flatten(nil, []value.Value{member}) {
				m.spend(8*cell + 2*len(key))
				m.fill(e.CreateElement(xmlName(key)), repeat)
			}
		}
	}
}

func xmlName(name string) string {
	if !xmlin.IsNCName(strings.Replace(name, ":", "_", 1)) || strings.HasPrefix(name, ":") || strings.HasSuffix(name, ":") {
		fail("%q cannot be the name of an XML element or attribute", name)
	}
	return name
}

func (m *machine) xmlText(v value.Value) string {
	text := m.text(v)
	if strings.ContainsFunc(text, func(r rune) bool { return !xmlin.IsChar(r) }) {
		fail("%s holds a control character, which XML cannot carry; remove it with replace", describe(v))
	}
	return text
}
