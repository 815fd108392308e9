package xmlin

import (
	"cmp"
	"html"
	"regexp"
	"slices"
)

// An Edit gives a new value to an unprefixed attribute that an element has.
type Edit struct {
	Element *Element
	Attr    string
	Value   string
}

var (
	attributeSyntax = regexp.MustCompile(`\s([^\s=]+)\s*=\s*("[^"]*"|'[^']*')`)
	declaration     = regexp.MustCompile(`^\s*<\?xml\s[^>]*>`)
)

// Rewrite returns the document that root was parsed from, with the edits made, as UTF-8 with LF line ends.
// Nothing else changes. There may be one edit to an element.
func Rewrite(root *Element, edits []Edit) []byte {
	var out []byte
	text := root.document
	copied := len(declaration.FindString(text))
	if copied > 0 {
		out = []byte(`<?xml version="1.0" encoding="UTF-8"?>`)
	}
	inOrder := func(a, b Edit) int { return cmp.Compare(a.Element.start, b.Element.start) }
	for _, edit := range slices.SortedFunc(slices.Values(edits), inOrder) {
		if from, to := edit.Element.valueSpan(edit.Attr); from > copied {
			out = append(append(out, text[copied:from]...), html.EscapeString(edit.Value)...)
			copied = to
		}
	}
	return append(out, text[copied:]...)
}

// valueSpan returns where the value of an attribute lies between its quotes, or zeros if e lacks it.
func (e *Element) valueSpan(attr string) (from, to int) {
	if _, ok := e.LookupAttr("", attr); !ok {
		return 0, 0
	}
	for at := e.start; ; {
		match := attributeSyntax.FindStringSubmatchIndex(e.document[at:])
		if e.document[at+match[2]:at+match[3]] == attr {
			return at + match[4] + 1, at + match[5] - 1
		}
		at += match[1]
	}
}
