package xmlin

import (
	"encoding/xml"
	"strings"

	lex "github.com/tdewolff/parse/v2/xml"
)

func (r *Reader) startTag(qname string) Kind {
	switch {
	case len(r.open) == 0 && r.rooted:
		return r.fail("<%.40s> is a second root element", qname)
	case len(r.open) == MaxDepth:
		return r.fail("elements are nested more than %d deep", MaxDepth)
	}
	r.rooted = true
	r.open = append(r.open, openElement{qname, r.scope})
	r.Attrs = r.Attrs[:0]
	for r.err == nil {
		from := r.input.Offset()
		switch token, _ := r.lexer.Next(); token {
		case lex.AttributeToken:
			r.attribute(r.source[from:r.input.Offset()])
		case lex.StartTagCloseToken, lex.StartTagCloseVoidToken:
			r.empty = token == lex.StartTagCloseVoidToken
			r.resolveNames(qname)
			return r.unlessFailed(Start)
		default:
			r.fail("the tag <%.40s is not closed", qname)
		}
	}
	return Done
}

var attributeSpaces = strings.NewReplacer("\n", " ", "\t", " ")

func (r *Reader) attribute(raw string) {
	name, quoted, _ := strings.Cut(raw, "=")
	name, quoted = TrimSpace(name), TrimSpace(quoted)
	if len(quoted) < 2 || quoted[0] != '"' && quoted[0] != '\'' || quoted[len(quoted)-1] != quoted[0] {
		r.fail("the attribute %.40q needs a value in quotes", name)
		return
	}
	text := quoted[1 : len(quoted)-1]
	if strings.IndexByte(text, '<') >= 0 {
		r.fail("the attribute %.40q holds a <; write it as &lt;", name)
		return
	}
	if strings.IndexByte(text, '\n') >= 0 || strings.IndexByte(text, '\t') >= 0 {
		text = attributeSpaces.Replace(text)
	}
	text = r.unescape(text)
	switch prefix, local := splitQName(name); {
	case name == "xmlns":
		r.declare("", text)
	case prefix == "xmlns" && IsNCName(local):
		r.declare(local, text)
	case len(r.Attrs) == MaxAttributes:
		r.fail("an element has more than %d attributes", MaxAttributes)
	default:
		r.Attrs = append(r.Attrs, xml.Attr{Name: xml.Name{Local: name}, Value: text})
	}
}

func (r *Reader) declare(prefix, uri string) {
	for s := r.scope; s != r.open[len(r.open)-1].outer; s = s.outer {
		if s.prefix == prefix {
			r.fail("the prefix %q is declared twice on one element", prefix)
		}
	}
	if prefix == "xmlns" || prefix == "xml" && uri != XMLNamespace {
		r.fail("the prefix %q is reserved", prefix)
	}
	if r.scope.size == MaxNamespaces {
		r.fail("more than %d namespace declarations are in scope", MaxNamespaces)
	}
	r.scope = &Scope{prefix, uri, r.scope, r.scope.size + 1}
}

// resolveNames runs at the end of a start tag, since a declaration may follow its use.
func (r *Reader) resolveNames(qname string) {
	r.Name = r.resolve(qname, true)
	for i := range r.Attrs {
		name := r.resolve(r.Attrs[i].Name.Local, false)
		if _, repeated := findAttr(r.Attrs[:i], name.Space, name.Local); repeated {
			r.fail("<%s> has the attribute %s twice", qname, name.Local)
		}
		r.Attrs[i].Name = name
	}
}

func (r *Reader) resolve(qname string, isElement bool) xml.Name {
	prefix, local := splitQName(qname)
	if !IsNCName(local) {
		r.fail("%.40q is not an XML name", qname)
	}
	if prefix == "" && !isElement {
		return xml.Name{Local: local}
	}
	uri, ok := r.scope.Lookup(prefix)
	if !ok {
		r.fail("the prefix of %.80s is not declared; add xmlns:%.40s", qname, prefix)
	}
	return xml.Name{Space: uri, Local: local}
}

// skipExpectedEnd passes over the open element's end tag if that is next: comparing is quicker than lexing.
func (r *Reader) skipExpectedEnd() bool {
	rest, ok := strings.CutPrefix(r.source[r.start:], "</")
	if !ok || len(r.open) == 0 {
		return false
	}
	if rest, ok = strings.CutPrefix(rest, r.open[len(r.open)-1].qname); !ok || !strings.HasPrefix(rest, ">") {
		return false
	}
	r.seek(len(r.source) - len(rest) + 1)
	return true
}

func (r *Reader) endTag(raw string) Kind {
	if len(r.open) == 0 {
		return r.fail("%.40s closes nothing", raw)
	}
	qname := r.open[len(r.open)-1].qname
	if rest, ok := strings.CutPrefix(raw[len("</"):], qname); !ok || TrimSpace(rest) != ">" {
		return r.fail("expected </%s>, found %.40s", qname, raw)
	}
	return r.pop()
}

func (r *Reader) pop() Kind {
	last := len(r.open) - 1
	r.scope, r.open = r.open[last].outer, r.open[:last]
	return End
}
