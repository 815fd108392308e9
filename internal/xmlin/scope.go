package xmlin

import (
	"cmp"
	"encoding/xml"
	"html"
	"strings"
)

// XMLNamespace is the namespace that the prefix xml always has.
const XMLNamespace = "http://www.w3.org/XML/1998/namespace"

// A Scope is the namespace declarations in force at some element, innermost first. It never changes.
type Scope struct {
	prefix, uri string
	outer       *Scope
	size        int // how many the document has declared; 0 for a prefix that is only assumed
}

var rootScope = &Scope{prefix: "xml", uri: XMLNamespace}

// Bind returns s, which may be nil, with one more prefix, for Options.Assume.
func (s *Scope) Bind(prefix, uri string) *Scope {
	return &Scope{prefix: prefix, uri: uri, outer: cmp.Or(s, rootScope)}
}

// Lookup returns the namespace bound to prefix. The empty prefix always has one, if only "".
func (s *Scope) Lookup(prefix string) (string, bool) {
	for ; s != nil; s = s.outer {
		if s.prefix == prefix {
			return s.uri, true
		}
	}
	return "", prefix == ""
}

// Resolve reads a QName such as "tns:Order". If its prefix is undeclared, it returns the local name and false.
func (s *Scope) Resolve(qname string) (xml.Name, bool) {
	prefix, local := splitQName(TrimSpace(qname))
	uri, ok := s.Lookup(prefix)
	return xml.Name{Space: uri, Local: local}, ok
}

func splitQName(qname string) (prefix, local string) {
	if i := strings.IndexByte(qname, ':'); i > 0 {
		return qname[:i], qname[i+1:]
	}
	return "", qname
}

// selfContained returns an element's source with the declarations that it inherits added to its start tag.
func selfContained(source string, own, inherited *Scope) string {
	nameEnd := strings.IndexAny(source, " \t\n/>")
	var out strings.Builder
	out.WriteString(source[:nameEnd])
	seen := map[string]bool{"xml": true}
	for s := own; s != inherited; s = s.outer {
		seen[s.prefix] = true
	}
	for s := inherited; s != nil; s = s.outer {
		if !seen[s.prefix] && (s.size > 0 || strings.Contains(source, s.prefix+":")) {
			seen[s.prefix] = true
			out.WriteString(strings.TrimSuffix(" xmlns:"+s.prefix, ":") + `="` + html.EscapeString(s.uri) + `"`)
		}
	}
	out.WriteString(source[nameEnd:])
	return out.String()
}
