// Package xmlin is where XML comes in: as a tree with line numbers for files, and as a stream for messages.
//
// It accepts only well-formed XML with well-formed namespaces. It never reads a DTD, expands an
// entity or opens anything.
package xmlin

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2"
	lex "github.com/tdewolff/parse/v2/xml"
)

// Limits that keep the work on a document proportional to its size.
const (
	MaxDepth      = 256  // elements within each other
	MaxAttributes = 256  // on one element, declarations aside
	MaxNamespaces = 1024 // declarations in scope at once
)

// An Error says where and why a document is not XML.
type Error struct {
	File    string
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.File == "" {
		return fmt.Sprintf("line %d: %s", e.Line, e.Message)
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

// Options say how a Reader treats its input.
type Options struct {
	File            string // for errors
	Charset         string // overrides the XML declaration, though not a byte order mark
	SkipDoctype     bool   // otherwise a DOCTYPE is refused, as SOAP requires
	ReplaceControls bool   // read characters that XML forbids as U+FFFD instead of refusing them
	Assume          *Scope // prefixes that the document may use without declaring them
}

// Kind says what Next found.
type Kind int

// The kinds of token. An empty element yields Start and then End.
const (
	Done Kind = iota // the end of the document, or an error: see Err
	Start
	End
	Text // a run of text or a CDATA section; several may follow each other
)

// A Reader streams a document's elements and text. Its strings share the memory of the whole document.
type Reader struct {
	Name  xml.Name   // after Start
	Attrs []xml.Attr // after Start, without namespace declarations; valid until the next Start
	Text  string     // after Text

	options Options
	buffer  []byte // the lexer's input, in which it normalises attribute values
	source  string
	input   *parse.Input
	lexer   *lex.Lexer
	start   int // the offset of the current token
	open    []openElement
	scope   *Scope
	empty   bool // the current start tag closed itself
	rooted  bool // the root element has begun
	partial bool // the reader ends with its first element
	err     error
}

type openElement struct {
	qname string
	outer *Scope
}

// NewReader returns a reader of data, which it does not change or keep.
func NewReader(data []byte, options Options) *Reader {
	r := &Reader{options: options, scope: cmp.Or(options.Assume, rootScope), open: make([]openElement, 0, 8)}
	text, err := Decode(data, options.Charset)
	if err != nil {
		r.fail("%v", err)
		return r
	}
	text = normalizeLineEnds(text)
	if options.ReplaceControls {
		text = bytes.Map(replaceControl, text)
	}
	r.source = string(text)
	if at, problem := checkChars(r.source); at >= 0 {
		r.start = at
		r.fail("%s", problem)
	}
	r.lex(append(text, 0)[:len(text)], 0)
	return r
}

func (r *Reader) lex(buffer []byte, offset int) {
	r.buffer, r.input = buffer, parse.NewInputBytes(buffer)
	r.lexer = lex.NewLexer(r.input)
	r.seek(offset)
}

func (r *Reader) seek(offset int) {
	r.input.Move(offset - r.input.Offset())
	r.input.Skip()
}

// Err returns the *Error that stopped the reader, or nil.
func (r *Reader) Err() error { return r.err }

// Scope returns the namespace declarations of the innermost open element.
func (r *Reader) Scope() *Scope { return r.scope }

// Depth returns how many elements are open.
func (r *Reader) Depth() int { return len(r.open) }

// Size returns the length of the document as UTF-8.
func (r *Reader) Size() int { return len(r.source) }

// Mentions reports whether text occurs anywhere in the document, which can spare a search for an element.
func (r *Reader) Mentions(text string) bool { return strings.Contains(r.source, text) }

// Keep returns a string of the document that is safe to hold on to: a copy, unless the document is small.
func (r *Reader) Keep(text string) string {
	const small = 4096
	if len(r.source) <= small {
		return text
	}
	return strings.Clone(text)
}

// Offset returns how much of the document has been read.
func (r *Reader) Offset() int { return r.input.Offset() }

// Attr returns the value of an attribute of the element just started.
func (r *Reader) Attr(space, local string) (string, bool) { return findAttr(r.Attrs, space, local) }

func findAttr(attrs []xml.Attr, space, local string) (string, bool) {
	for i := range attrs {
		if a := &attrs[i]; a.Name.Local == local && a.Name.Space == space {
			return a.Value, true
		}
	}
	return "", false
}

func (r *Reader) fail(format string, args ...any) Kind {
	if r.err == nil {
		r.err = &Error{r.options.File, 1 + strings.Count(r.source[:r.start], "\n"), fmt.Sprintf(format, args...)}
	}
	return Done
}

// Next advances to the next token.
func (r *Reader) Next() Kind {
	if r.empty && r.err == nil {
		r.empty = false
		return r.pop()
	}
	for r.err == nil && (!r.partial || !r.rooted || len(r.open) > 0) {
		if r.start = r.input.Offset(); r.skipExpectedEnd() {
			return r.pop()
		}
		token, _ := r.lexer.Next()
		raw := r.source[r.start:r.input.Offset()]
		switch token {
		case lex.StartTagToken:
			return r.startTag(raw[1:])
		case lex.EndTagToken:
			return r.endTag(raw)
		case lex.TextToken:
			if len(r.open) > 0 {
				r.Text = r.unescape(raw)
				return r.unlessFailed(Text)
			}
			if text := TrimSpace(raw); text != "" {
				r.start += strings.Index(raw, text)
				r.fail("text outside the root element: this is not an XML document")
			}
		case lex.CDATAToken:
			if len(r.open) == 0 || !strings.HasSuffix(raw, "]]>") {
				return r.fail("a CDATA section that is not closed or not within an element")
			}
			r.Text = raw[len("<![CDATA[") : len(raw)-len("]]>")]
			return Text
		case lex.ErrorToken:
			return r.endOfInput()
		default:
			r.skipMarkup(token, raw)
		}
	}
	return Done
}

func (r *Reader) unlessFailed(kind Kind) Kind {
	if r.err != nil {
		return Done
	}
	return kind
}

func (r *Reader) endOfInput() Kind {
	if len(r.open) > 0 {
		return r.fail("the document ends before </%s>", r.open[len(r.open)-1].qname)
	}
	if !r.rooted {
		return r.fail("the document has no root element")
	}
	return Done
}

// skipMarkup passes over a comment, a DOCTYPE or a processing instruction.
func (r *Reader) skipMarkup(token lex.TokenType, raw string) {
	switch token {
	case lex.CommentToken:
		if !strings.HasSuffix(raw[len("<!--"):], "-->") {
			r.fail("a comment is not closed")
		}
	case lex.DOCTYPEToken:
		if !r.options.SkipDoctype || r.rooted {
			r.fail("a DOCTYPE is not allowed here; remove it")
		}
	default:
		// The lexer would read an instruction's free text as attributes.
		length := strings.Index(r.source[r.start+1:], "?>")
		if length < 1 || !IsNCName(raw[len("<?"):]) {
			r.fail("a processing instruction is malformed")
			return
		}
		r.seek(r.start + 1 + length)
		r.lexer.Next()
	}
}

// Child advances to the next child of the open element, passing over text. At that element's end it returns false.
func (r *Reader) Child() bool {
	for {
		if kind := r.Next(); kind != Text {
			return kind == Start
		}
	}
}

// Skip advances past the end of the innermost open element.
func (r *Reader) Skip() {
	for depth := len(r.open); len(r.open) >= depth; {
		if r.Next() == Done {
			return
		}
	}
}

// A Mark is the place of an element in a document.
type Mark struct {
	offset int
	outer  *Scope
}

// Offset returns where in the document the element begins.
func (m Mark) Offset() int { return m.offset }

// Mark returns the place of the element just started.
func (r *Reader) Mark() Mark { return Mark{r.start, r.open[len(r.open)-1].outer} }

// At returns a second reader, which has just started the marked element and ends with it.
// The two must not be used concurrently.
func (r *Reader) At(m Mark) *Reader {
	fork := &Reader{options: r.options, source: r.source, scope: m.outer, partial: true}
	fork.lex(r.buffer, m.offset)
	fork.Next()
	return fork
}

// Fork returns a second reader in the same state, to try something without moving r.
// The two must not be used concurrently.
func (r *Reader) Fork() *Reader {
	fork := *r
	fork.open, fork.Attrs = slices.Clone(r.open), slices.Clone(r.Attrs)
	fork.lex(r.buffer, r.Offset())
	return &fork
}

// XML advances past the element just started and returns it as a document of its own.
func (r *Reader) XML() string {
	mark, own := r.Mark(), r.scope
	if r.Skip(); r.err != nil {
		return ""
	}
	return selfContained(r.source[mark.offset:r.Offset()], own, mark.outer)
}
