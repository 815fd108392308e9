package xmlin

import (
	"encoding/xml"
	"iter"
	"slices"
	"strings"
)

// An Element is a node of a parsed file. Attr, Child, All and Resolve are safe on a nil *Element.
type Element struct {
	Name     xml.Name
	Attrs    []xml.Attr // without namespace declarations
	Children []*Element
	Text     string // the text directly within, untrimmed; "" if it is only the white space between children
	Line     int    // of the start tag's <
	Parent   *Element

	scope      *Scope
	document   string
	start, end int
}

// Parse reads a file into a tree, skipping any DOCTYPE. Its error is an *Error.
// Elements with one of the names to omit are checked, but left out of the tree.
func Parse(file string, data []byte, omit ...xml.Name) (*Element, error) {
	b := treeBuilder{Reader: NewReader(data, Options{File: file, SkipDoctype: true}), omit: omit, line: 1}
	var root *Element
	for b.Child() {
		root = b.element(nil)
	}
	if b.err != nil {
		return nil, b.err
	}
	return root, nil
}

type treeBuilder struct {
	*Reader
	omit          []xml.Name
	line, counted int        // the line at the offset counted
	children      []*Element // of all open elements
	text          []byte     // of all open elements
}

func (b *treeBuilder) element(parent *Element) *Element {
	start, firstChild, firstText := b.start, len(b.children), len(b.text)
	b.line += strings.Count(b.source[b.counted:start], "\n")
	b.counted = start
	e := &Element{Name: b.Name, Attrs: append([]xml.Attr(nil), b.Attrs...), Line: b.line, Parent: parent, scope: b.scope}
	blank := true
	for kind := b.Next(); kind == Start || kind == Text; kind = b.Next() {
		switch {
		case kind == Text:
			b.text = append(b.text, b.Text...)
			blank = blank && TrimSpace(b.Text) == ""
		case slices.Contains(b.omit, b.Name):
			b.Skip()
		default:
			child := b.element(e)
			b.children = append(b.children, child)
		}
	}
	if len(b.children) > firstChild {
		e.Children = slices.Clone(b.children[firstChild:])
	}
	if !blank || e.Children == nil {
		e.Text = string(b.text[firstText:])
	}
	b.children, b.text = b.children[:firstChild], b.text[:firstText]
	e.document, e.start, e.end = b.source, start, b.Offset()
	return e
}

// Attr returns the value of the attribute that has this name and no namespace, or "".
func (e *Element) Attr(local string) string {
	text, _ := e.LookupAttr("", local)
	return text
}

// LookupAttr returns the value of an attribute and whether it is there.
func (e *Element) LookupAttr(space, local string) (string, bool) {
	if e == nil {
		return "", false
	}
	return findAttr(e.Attrs, space, local)
}

// Child returns the first child with this local name, in whatever namespace, or nil.
func (e *Element) Child(local string) *Element {
	for child := range e.All(local) {
		return child
	}
	return nil
}

// All yields the children with this local name, in whatever namespace.
func (e *Element) All(local string) iter.Seq[*Element] {
	return func(yield func(*Element) bool) {
		if e == nil {
			return
		}
		for _, child := range e.Children {
			if child.Name.Local == local && !yield(child) {
				return
			}
		}
	}
}

// Walk calls visit on e and all below it, in document order.
func (e *Element) Walk(visit func(*Element)) {
	visit(e)
	for _, child := range e.Children {
		child.Walk(visit)
	}
}

// Resolve reads a QName written on or in e. If its prefix is undeclared, it returns the local name and false.
func (e *Element) Resolve(qname string) (xml.Name, bool) {
	if e == nil {
		return rootScope.Resolve(qname)
	}
	return e.scope.Resolve(qname)
}

// XML returns e as a UTF-8 document of its own: as written, plus the namespace declarations it inherits.
func (e *Element) XML() []byte {
	if e.Parent == nil {
		return []byte(e.document[e.start:e.end])
	}
	return []byte(selfContained(e.document[e.start:e.end], e.scope, e.Parent.scope))
}
