// Package tree reads YAML as a tree of raw text with line numbers, and fills structs from it.
//
// YAML never decides what a scalar means: 0010, no and 2027-01-02 stay the text that was written.
package tree

import (
	"cmp"
	"iter"
	"slices"
)

// Kind says what a Node holds.
type Kind string

// The kinds of Node.
const (
	Scalar  Kind = ""
	Mapping Kind = "mapping"
	List    Kind = "list"
)

// A Node is one value of a document. A nil *Node is a key that was not written.
type Node struct {
	Key      string // under which its mapping holds it
	Line     int    // of the key, if it has one
	Kind     Kind
	Text     string
	Children []*Node
}

// Empty reports whether nothing was written, or one of YAML's spellings of nothing.
func (n *Node) Empty() bool {
	return n == nil || n.Kind == Scalar && (n.Text == "" || n.Text == "~" || n.Text == "null")
}

// All returns the entries of a mapping or the items of a list.
func (n *Node) All() []*Node {
	if n == nil {
		return nil
	}
	return n.Children
}

// Get returns the node at a path of keys, or nil.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		i := slices.IndexFunc(n.All(), func(child *Node) bool { return child.Key == key })
		if i < 0 {
			return nil
		}
		n = n.Children[i]
	}
	return n
}

// Value returns the text under a key, or "".
func (n *Node) Value(key string) string {
	if child := n.Get(key); child != nil {
		return child.Text
	}
	return ""
}

// Take removes the children that match and returns them.
func (n *Node) Take(match func(*Node) bool) []*Node {
	var taken, kept []*Node
	for _, child := range n.All() {
		if match(child) {
			taken = append(taken, child)
		} else {
			kept = append(kept, child)
		}
	}
	if taken != nil {
		n.Children = kept
	}
	return taken
}

// Clone returns a deep copy.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	clone := *n
	clone.Children = nil
	for _, child := range n.Children {
		clone.Children = append(clone.Children, child.Clone())
	}
	return &clone
}

// Equal reports whether two nodes say the same, on whatever lines and with their keys in whatever order.
func (n *Node) Equal(other *Node) bool {
	if n == nil || other == nil {
		return n == other
	}
	return n.Key == other.Key && n.Kind == other.Kind && n.Text == other.Text && slices.EqualFunc(n.byKey(), other.byKey(), (*Node).Equal)
}

func (n *Node) byKey() []*Node {
	return slices.SortedStableFunc(slices.Values(n.Children), func(a, b *Node) int { return cmp.Compare(a.Key, b.Key) })
}

// Leaves yields every scalar below n with the keys that lead to it from n. The path is valid only during the yield.
func (n *Node) Leaves() iter.Seq2[[]string, *Node] {
	return func(yield func([]string, *Node) bool) { n.leaves(nil, yield) }
}

func (n *Node) leaves(path []string, yield func([]string, *Node) bool) bool {
	for _, child := range n.All() {
		below := path
		if n.Kind == Mapping {
			below = append(below, child.Key)
		}
		if child.Kind == Scalar && !yield(below, child) || !child.leaves(below, yield) {
			return false
		}
	}
	return true
}
