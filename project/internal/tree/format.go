package tree

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Format writes a document that Parse reads back as n. It has no comments or aliases.
// With keepLines each key stays on its line, unless an alias brought it from an earlier one.
func Format(n *Node, keepLines bool) []byte {
	f := &formatter{line: 1, keepLines: keepLines}
	f.node(n, 0)
	return append(f.out, '\n')
}

// MarshalText implements encoding.TextMarshaler, for a node that has no Key.
func (n *Node) MarshalText() ([]byte, error) { return Format(n, true), nil }

// UnmarshalText implements encoding.TextUnmarshaler. Only Parse makes nodes, so none from outside can be ill-formed.
func (n *Node) UnmarshalText(text []byte) error {
	root, findings := Parse("", text)
	if root == nil {
		return errors.New(findings[0].Message)
	}
	*n = *root
	return nil
}

type formatter struct {
	out       []byte
	line      int
	keepLines bool
}

func (f *formatter) node(n *Node, depth int) {
	if f.keepLines && n.Line > f.line {
		f.out = fmt.Appendf(f.out, "%s%*s", strings.Repeat("\n", n.Line-f.line), 2*depth, "")
		f.line = n.Line
	}
	if n.Key != "" {
		f.out = append(strconv.AppendQuote(f.out, n.Key), ": "...)
	}
	if n.Kind == Scalar {
		f.out = strconv.AppendQuote(f.out, n.Text)
		return
	}
	brackets := "{}"
	if n.Kind == List {
		brackets = "[]"
	}
	f.out = append(f.out, brackets[0])
	for i, child := range n.Children {
		if i > 0 {
			f.out = append(f.out, ',')
		}
		f.node(child, depth+1)
	}
	f.out = append(f.out, brackets[1])
}

// yaml returns n for a type that reads YAML itself.
func (n *Node) yaml() *yaml.Node {
	kinds := map[Kind]yaml.Kind{Scalar: yaml.ScalarNode, Mapping: yaml.MappingNode, List: yaml.SequenceNode}
	node := &yaml.Node{Kind: kinds[n.Kind], Line: n.Line, Value: n.Text}
	for _, child := range n.Children {
		if n.Kind == Mapping {
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Line: child.Line, Value: child.Key})
		}
		node.Content = append(node.Content, child.yaml())
	}
	return node
}
