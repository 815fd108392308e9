package xpdl

import (
	"slices"
	"strings"

	"castile/finding"
	"castile/internal/xmlin"
)

// A node is an XML element that remembers whether the importer looked at it, so that the rest can be reported.
// Names match in any letter case. Its methods are safe on nil, which stands for an absent element.
type node struct {
	xml      *xmlin.Element
	name     string
	pos      finding.Pos // Element is the nearest Id at or above it
	children []*node
	foreign  bool // outside XPDL's namespaces
	read     bool
	settled  bool // nothing within it is to be reported
}

func newNode(e *xmlin.Element, outer finding.Pos) *node {
	n := &node{xml: e, name: e.Name.Local, pos: outer, foreign: !isXPDL(e.Name.Space)}
	n.pos.Line = e.Line
	if id := n.attr("Id"); id != "" && n.is(owners...) && !n.foreign {
		n.pos.Element = id
	}
	n.children = make([]*node, len(e.Children))
	for i, child := range e.Children {
		n.children[i] = newNode(child, n.pos)
	}
	return n
}

// owners are the elements whose Id is their own name, not a reference.
var owners = []string{
	"Activity", "Transition", "DataField", "FormalParameter", "Application", "Participant", "TypeDeclaration",
	"WorkflowProcess", "ActivitySet", "Pool", "Lane", "MessageFlow", "Association", "ExternalPackage", "Package",
}

// isXPDL accepts every version's namespace, since files mix them, and none, as in the days of the DTD.
func isXPDL(namespace string) bool {
	return namespace == "" || strings.Contains(namespace, "wfmc.org/")
}

func (n *node) is(names ...string) bool {
	for _, name := range names {
		if n != nil && len(name) == len(n.name) && strings.EqualFold(name, n.name) {
			return true
		}
	}
	return false
}

// all returns the children that have one of the names. Within XPDL, a vendor's elements do not match.
func (n *node) all(names ...string) []*node {
	if n == nil {
		return nil
	}
	var found []*node
	for _, child := range n.children {
		if (n.foreign || !child.foreign) && child.is(names...) {
			child.read = true
			found = append(found, child)
		}
	}
	return found
}

// child returns the first child that has one of the names.
func (n *node) child(names ...string) *node {
	if n == nil {
		return nil
	}
	for _, child := range n.children {
		if (n.foreign || !child.foreign) && child.is(names...) {
			child.read = true
			return child
		}
	}
	return nil
}

// list returns the items within every container of that name.
func (n *node) list(container string, items ...string) []*node {
	var found []*node
	for _, c := range n.all(container) {
		found = append(found, c.all(items...)...)
	}
	return found
}

// vendor returns the first child with that name in any namespace. The caller answers for all that is within it.
func (n *node) vendor(name string) *node {
	if n == nil {
		return nil
	}
	for _, child := range n.children {
		if child.is(name) {
			return child.settle()
		}
	}
	return nil
}

// extended returns the ExtendedAttributes that have one of the names. The caller answers for them.
func (n *node) extended(names ...string) []*node {
	var found []*node
	for _, e := range n.list("ExtendedAttributes", "ExtendedAttribute") {
		for _, name := range names {
			if strings.EqualFold(e.attr("Name"), name) {
				found = append(found, e.settle())
			}
		}
	}
	return found
}

// setting returns the first ExtendedAttribute that has one of the names.
func (n *node) setting(names ...string) *node {
	if found := n.extended(names...); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (n *node) settle() *node {
	if n != nil {
		n.read, n.settled = true, true
	}
	return n
}

// attr returns the first of the named attributes that is not blank, trimmed.
func (n *node) attr(names ...string) string {
	if n == nil {
		return ""
	}
	for _, name := range names {
		for _, a := range n.xml.Attrs {
			if strings.EqualFold(a.Name.Local, name) && isXPDL(a.Name.Space) {
				if text := strings.TrimSpace(a.Value); text != "" {
					return text
				}
			}
		}
	}
	return ""
}

// vendorAttr returns the first attribute, in any namespace, that has one of the names.
func (n *node) vendorAttr(names ...string) string {
	if n != nil {
		for _, a := range n.xml.Attrs {
			if slices.Contains(names, a.Name.Local) {
				return strings.TrimSpace(a.Value)
			}
		}
	}
	return ""
}

// has reports whether the attribute has one of the values, in any letter case.
func (n *node) has(name string, values ...string) bool {
	text := n.attr(name)
	for _, v := range values {
		if strings.EqualFold(text, v) {
			return true
		}
	}
	return false
}

func (n *node) flag(name string) bool { return n.has(name, "true", "1", "yes") }

func (n *node) text() string {
	if n == nil {
		return ""
	}
	return strings.TrimSpace(n.xml.Text)
}

// sameAs reports whether two elements say the same, however they are indented.
func (n *node) sameAs(other *node) bool {
	return n.xml.Name == other.xml.Name && n.text() == other.text() && slices.Equal(n.xml.Attrs, other.xml.Attrs) &&
		slices.EqualFunc(n.children, other.children, (*node).sameAs)
}

// value is that of an ExtendedAttribute.
func (n *node) value() string {
	if v := n.attr("Value"); v != "" {
		return v
	}
	return n.text()
}
