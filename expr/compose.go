package expr

import (
	"slices"
	"strconv"
	"strings"

	"castile/value"
)

// A Member is a key of an object, or a bound name, with the program that gives its value.
type Member struct {
	Key     string
	Program *Program
}

// Literal returns a program that gives v.
func Literal(v value.Value) *Program {
	if v == nil {
		return &Program{source: "undefined", root: literal{}}
	}
	return &Program{source: value.JSON(v), root: literal{v}}
}

// Object returns a program that builds an object. A member that gives undefined is left out.
func Object(members ...Member) *Program {
	p, root, sources := &Program{}, objectNode{}, []string{}
	for _, member := range members {
		root = append(root, property{key: literal{value.String(member.Key)}, value: member.Program.root})
		sources = append(sources, strconv.Quote(member.Key)+": "+member.Program.source)
		p.include(member.Program)
	}
	p.root, p.source = root, "{"+strings.Join(sources, ", ")+"}"
	return p
}

// List returns a program that builds a list. An item that gives undefined is left out.
func List(items ...*Program) *Program {
	p, root, sources := &Program{}, listNode{}, []string{}
	for _, item := range items {
		root = append(root, item.root)
		sources = append(sources, item.source)
		p.include(item)
	}
	p.root, p.source = root, "["+strings.Join(sources, ", ")+"]"
	return p
}

// Let returns a program that evaluates the bindings in the outer scope, then body with them in scope.
// If body assigns to a bound name, that is a write like any other.
func Let(bindings []Member, body *Program) *Program {
	p := &Program{source: body.source, root: &letNode{slices.Clone(bindings), body.root}}
	p.include(body)
	p.reads = slices.DeleteFunc(p.reads, func(name string) bool {
		return slices.ContainsFunc(bindings, func(b Member) bool { return b.Key == name })
	})
	for _, binding := range bindings {
		p.include(binding.Program)
	}
	return p
}

func (p *Program) include(part *Program) {
	p.reads, p.writes = union(p.reads, part.reads...), union(p.writes, part.writes...)
	p.clocked = p.clocked || part.clocked
}

func union(set []string, names ...string) []string {
	for _, name := range names {
		if !slices.Contains(set, name) {
			set = append(set, name)
		}
	}
	return set
}

type letNode struct {
	bindings []Member
	body     node
}

func (n *letNode) eval(m *machine) value.Value {
	outer := m.bound
	inner := append(make([]value.Member, 0, len(outer)+len(n.bindings)), outer...)
	for _, binding := range n.bindings {
		inner = append(inner, value.Member{Key: binding.Key, Value: m.eval(binding.Program.root)})
	}
	m.bound = inner
	result := m.eval(n.body)
	m.bound = outer
	return result
}

func (n *letNode) infer(c *checker) *value.Type {
	outer, bound := c.types, map[string]*value.Type{}
	for _, binding := range n.bindings {
		bound[binding.Key] = binding.Program.root.infer(c)
	}
	defer func() { c.types = outer }()
	c.types = func(name string) (*value.Type, bool) {
		if t, ok := bound[name]; ok {
			return t, true
		}
		return outer(name)
	}
	return n.body.infer(c)
}
