package schema

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	html "html/template"
	"io"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"castile/value"
)

// The limits of a template and of what it renders, in bytes.
const (
	MaxTemplate = 256 << 10
	MaxRendered = 8 << 20
)

// A Template renders a record as a document. Its text is a Go template with only the actions that docs/data.md lists.
type Template struct {
	Format string `yaml:"format"` // html, xml or text
	Text   string `yaml:"text"`
}

var formats = map[string]struct{ mediaType, extension string }{
	"html": {"text/html; charset=utf-8", ".html"},
	"xml":  {"application/xml", ".xml"},
	"text": {"text/plain; charset=utf-8", ".txt"},
}

// Values are compared as they print, so that a null, a decimal and an integer can all meet a constant.
var functions = map[string]any{
	"eq": func(a, b any) bool { return printed(a) == printed(b) },
	"ne": func(a, b any) bool { return printed(a) != printed(b) },
}

func printed(v any) string {
	switch text := v.(type) {
	case string:
		return text
	case xmlText:
		return string(text)
	}
	return fmt.Sprint(v)
}

// A Renderer is a compiled Template. It is safe for concurrent use.
type Renderer struct {
	MediaType, Extension string

	record  *value.Type
	xml     bool
	execute func(io.Writer, any) error
}

// Compile checks the template against the type of its records.
func (t *Template) Compile(record *value.Type) (*Renderer, error) {
	format, known := formats[t.Format]
	if !known {
		return nil, fmt.Errorf("the format is html, xml or text, not %q", t.Format)
	}
	if len(t.Text) > MaxTemplate || strings.TrimSpace(t.Text) == "" {
		return nil, fmt.Errorf("a template has a text of up to %d KiB", MaxTemplate>>10)
	}
	plain, err := template.New("document").Funcs(functions).Parse(strings.TrimPrefix(t.Text, "\uFEFF"))
	if err != nil {
		return nil, err
	}
	if len(plain.Templates()) > 1 {
		return nil, errors.New("a template cannot define others")
	}
	if _, err := (confiner{plain.Tree, record}).check(plain.Root, record); err != nil {
		return nil, err
	}
	r := &Renderer{MediaType: format.mediaType, Extension: format.extension, record: record, xml: t.Format == "xml", execute: plain.Execute}
	if t.Format == "html" {
		escaped, err := html.New("document").Funcs(functions).AddParseTree("document", plain.Tree)
		if err != nil {
			return nil, err
		}
		r.execute = escaped.Execute
	}
	_, err = r.Render(nil) // HTML that cannot be escaped shows on first use
	return r, err
}

// Render returns a record's document. A null prints as nothing.
func (r *Renderer) Render(record *value.Object) ([]byte, error) {
	var out bounded
	err := r.execute(&out, r.plain(record, r.record))
	return out.bytes.Bytes(), err
}

type bounded struct{ bytes bytes.Buffer }

func (b *bounded) Write(p []byte) (int, error) {
	if b.bytes.Len()+len(p) > MaxRendered {
		return 0, fmt.Errorf("the document is larger than %d MiB; supply it as a file", MaxRendered>>20)
	}
	return b.bytes.Write(p)
}

// xmlText escapes itself when printed.
type xmlText string

func (t xmlText) String() string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(t))
	return out.String()
}

func (r *Renderer) plain(v value.Value, t *value.Type) any {
	switch t.Kind {
	case value.RecordKind:
		object, _ := v.(*value.Object)
		fields := make(map[string]any, len(t.Fields))
		for _, field := range t.Fields {
			fields[field.Name] = r.plain(object.Get(field.Name), field.Type)
		}
		return fields
	case value.ListKind:
		list, _ := v.(value.List)
		items := make([]any, len(list))
		for i, item := range list {
			items[i] = r.plain(item, t.Item)
		}
		return items
	}
	if truth, ok := v.(value.Bool); ok {
		return bool(truth)
	}
	if n, ok := v.(value.Number); ok && t.Kind == value.IntegerKind {
		whole, _ := n.Int64()
		return whole
	}
	text, scalar := value.Text(v)
	if !scalar && v != nil && v != (value.Null{}) {
		text = value.JSON(v)
	}
	if r.xml {
		return xmlText(text)
	}
	return text
}

// A confiner admits only actions whose work is bounded by the size of the template times that of the record:
// a loop can only descend into a list below the dot, and no function builds or compares anything large.
type confiner struct {
	tree *parse.Tree
	root *value.Type
}

// check returns the type of a node that names a field.
func (c confiner) check(n parse.Node, dot *value.Type) (*value.Type, error) {
	switch n := n.(type) {
	case *parse.TextNode, *parse.StringNode, *parse.NumberNode, *parse.BoolNode:
		return nil, nil
	case *parse.DotNode:
		return dot, nil
	case *parse.FieldNode:
		return c.path(n, dot, n.Ident)
	case *parse.VariableNode:
		return c.path(n, c.root, n.Ident[1:])
	case *parse.ListNode:
		if n == nil {
			return nil, nil
		}
		return nil, c.all(n.Nodes, dot)
	case *parse.ActionNode:
		return nil, c.scalars(dot, n.Pipe)
	case *parse.IfNode:
		return nil, cmp.Or(c.tested(dot, n.Pipe), c.all([]parse.Node{n.List, n.ElseList}, dot))
	case *parse.RangeNode:
		return nil, c.loop(n, dot)
	case *parse.PipeNode:
		if len(n.Decl) == 0 && len(n.Cmds) == 1 {
			return c.command(n.Cmds[0], dot)
		}
	}
	return nil, c.mistake(n, errors.New("a template has only fields, if, range, eq, ne, and, or, not and len"))
}

func (c confiner) command(n *parse.CommandNode, dot *value.Type) (*value.Type, error) {
	switch n.Args[0].String() {
	case "eq", "ne", "and", "or":
		return nil, c.scalars(dot, n.Args[1:]...)
	case "not", "len":
		return nil, c.tested(dot, n.Args[1:]...)
	}
	if len(n.Args) > 1 {
		return c.check(n, dot)
	}
	return c.check(n.Args[0], dot)
}

func (c confiner) all(nodes []parse.Node, dot *value.Type) error {
	for _, n := range nodes {
		if _, err := c.check(n, dot); err != nil {
			return err
		}
	}
	return nil
}

func (c confiner) scalars(dot *value.Type, nodes ...parse.Node) error {
	return c.noneOf(dot, nodes, value.ListKind, value.RecordKind)
}

// tested refuses a record, since a null one is rendered with empty fields and would count as true.
func (c confiner) tested(dot *value.Type, nodes ...parse.Node) error {
	return c.noneOf(dot, nodes, value.RecordKind)
}

func (c confiner) noneOf(dot *value.Type, nodes []parse.Node, kinds ...value.Kind) error {
	for _, n := range nodes {
		t, err := c.check(n, dot)
		if err != nil {
			return err
		}
		if t != nil && slices.Contains(kinds, t.Kind) {
			return c.mistake(n, fmt.Errorf("this is a %s; name a record's field, or range over a list", t.Kind))
		}
	}
	return nil
}

func (c confiner) loop(n *parse.RangeNode, dot *value.Type) error {
	list, err := c.check(n.Pipe, dot)
	if err != nil {
		return err
	}
	if list == nil || list.Kind != value.ListKind || strings.Contains(n.Pipe.String(), "$") {
		return c.mistake(n.Pipe, errors.New("range takes a list below the dot, as in {{range .lines}}"))
	}
	if _, err := c.check(n.List, list.Item); err != nil {
		return err
	}
	_, err = c.check(n.ElseList, dot)
	return err
}

func (c confiner) path(n parse.Node, t *value.Type, names []string) (*value.Type, error) {
	for _, name := range names {
		if t.Kind != value.RecordKind {
			return nil, c.mistake(n, fmt.Errorf("a %s has no field %s", t.Kind, name))
		}
		var err error
		if t, err = t.Member(name); err != nil {
			return nil, c.mistake(n, err)
		}
	}
	return t, nil
}

func (c confiner) mistake(n parse.Node, err error) error {
	where, _ := c.tree.ErrorContext(n)
	return fmt.Errorf("%s: %w", where, err)
}
