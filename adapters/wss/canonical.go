package wss

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"castile/internal/xmlin"
)

const exclusiveC14N = "http://www.w3.org/2001/10/xml-exc-c14n#"

// canonical returns e in Exclusive XML Canonicalization 1.0, without comments.
//
// goxmldsig's version will not do: it orders attributes of different namespaces by their local names,
// which breaks the signature of a Body that has both an encodingStyle and an Id.
func canonical(e *etree.Element, prefixList string) []byte {
	c := canonicalizer{declared: map[string]string{}, written: map[string]string{}}
	for prefix := range strings.FieldsSeq(prefixList) {
		c.inclusive = append(c.inclusive, strings.TrimPrefix(prefix, "#default"))
	}
	for ancestor := e.Parent(); ancestor != nil; ancestor = ancestor.Parent() {
		for _, attr := range ancestor.Attr {
			prefix, ok := declares(attr)
			if _, shadowed := c.declared[prefix]; ok && !shadowed {
				c.declared[prefix] = attr.Value
			}
		}
	}
	c.declared["xml"], c.written["xml"] = xmlin.XMLNamespace, xmlin.XMLNamespace
	c.element(e)
	return c.out.Bytes()
}

type canonicalizer struct {
	out       bytes.Buffer
	inclusive []string          // prefixes that are written whether used or not
	declared  map[string]string // in the document, at this point
	written   map[string]string // in the output, at this point
}

var (
	escapeText      = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", "&#xD;")
	escapeAttribute = strings.NewReplacer("&", "&amp;", "<", "&lt;", `"`, "&quot;", "\t", "&#x9;", "\n", "&#xA;", "\r", "&#xD;")
)

func (c *canonicalizer) element(e *etree.Element) {
	var attrs []etree.Attr
	used := append([]string{e.Space}, c.inclusive...)
	for _, attr := range e.Attr {
		if prefix, ok := declares(attr); ok {
			defer bind(c.declared, prefix, attr.Value)()
			continue
		}
		if attrs = append(attrs, attr); attr.Space != "" {
			used = append(used, attr.Space)
		}
	}
	c.out.WriteString("<" + e.FullTag())
	slices.Sort(used)
	for _, prefix := range used {
		if namespace := c.declared[prefix]; namespace != c.written[prefix] {
			defer bind(c.written, prefix, namespace)()
			c.attribute(strings.TrimSuffix("xmlns:"+prefix, ":"), namespace)
		}
	}
	slices.SortFunc(attrs, func(a, b etree.Attr) int {
		return cmp.Or(strings.Compare(c.namespace(a), c.namespace(b)), strings.Compare(a.Key, b.Key))
	})
	for _, attr := range attrs {
		c.attribute(attr.FullKey(), attr.Value)
	}
	c.out.WriteString(">")
	c.content(e)
	c.out.WriteString("</" + e.FullTag() + ">")
}

func (c *canonicalizer) content(e *etree.Element) {
	for _, child := range e.Child {
		switch child := child.(type) {
		case *etree.Element:
			c.element(child)
		case *etree.CharData:
			c.out.WriteString(escapeText.Replace(child.Data))
		case *etree.ProcInst:
			c.out.WriteString("<?" + child.Target)
			if child.Inst != "" {
				c.out.WriteString(" " + child.Inst)
			}
			c.out.WriteString("?>")
		}
	}
}

func (c *canonicalizer) attribute(name, text string) {
	c.out.WriteString(" " + name + `="` + escapeAttribute.Replace(text) + `"`)
}

func (c *canonicalizer) namespace(attr etree.Attr) string {
	if attr.Space == "" {
		return ""
	}
	return c.declared[attr.Space]
}

// declares returns the prefix that attr binds, if it is a namespace declaration.
func declares(attr etree.Attr) (prefix string, ok bool) {
	if attr.Space == "xmlns" {
		return attr.Key, true
	}
	return "", attr.Space == "" && attr.Key == "xmlns"
}

func bind(scope map[string]string, prefix, namespace string) (undo func()) {
	outer := scope[prefix]
	scope[prefix] = namespace
	return func() { scope[prefix] = outer }
}
