package expr

import (
	"slices"
	"strings"

	"github.com/dop251/goja/token"

	"castile/value"
)

type literal struct{ value value.Value }

func (n literal) eval(*machine) value.Value  { return n.value }
func (n literal) infer(*checker) *value.Type { return typeOf(n.value) }

// A spread is ...list among items or arguments.
type spread struct{ node }

func (n spread) infer(c *checker) *value.Type { return itemOf(n.node.infer(c)) }

// push evaluates items or arguments onto the stack and returns where they begin.
func (m *machine) push(nodes []node) int {
	base := len(m.stack)
	for _, n := range nodes {
		v := m.eval(n)
		if _, ok := n.(spread); !ok {
			m.stack = append(m.stack, v)
			continue
		}
		items := asList(v)
		m.spend(len(items) * cell)
		m.stack = append(m.stack, items...)
	}
	return base
}

func (m *machine) pop(base int) {
	clear(m.stack[base:])
	m.stack = m.stack[:base]
}

type listNode []node

func (n listNode) eval(m *machine) value.Value {
	m.spend(len(n) * cell)
	list := make(value.List, 0, len(n))
	for i, item := range n {
		v := m.eval(item)
		if _, spreads := item.(spread); spreads {
			items := asList(v)
			m.spend(len(items) * cell)
			list = append(slices.Grow(list, len(items)+len(n)-i-1), items...)
		} else if v != nil {
			list = append(list, data(v))
		}
	}
	return list
}

func (n listNode) infer(c *checker) *value.Type {
	var common *value.Type
	for i, item := range n {
		if t := item.infer(c); i == 0 {
			common = t
		} else {
			common = either(common, t)
		}
	}
	return listOf(common)
}

// A property with no key spreads its value.
type property struct{ key, value node }

type objectNode []property

func (n objectNode) eval(m *machine) value.Value {
	m.spend((len(n) + 1) * cell)
	object := value.NewObject(len(n))
	for _, p := range n {
		if p.key != nil {
			object.Set(m.text(m.eval(p.key)), data(m.eval(p.value)))
		} else if v := m.eval(p.value); truthy(v) {
			m.merge(object, asObject(v))
		}
	}
	return object
}

func (m *machine) merge(into, from *value.Object) {
	m.spend(from.Len() * cell)
	for key, member := range from.All() {
		into.Set(key, member)
	}
}

func (n objectNode) infer(c *checker) *value.Type {
	record := &value.Type{Kind: value.RecordKind}
	set := func(field value.Field, present bool) {
		record.Fields = slices.DeleteFunc(record.Fields, func(f value.Field) bool { return f.Name == field.Name })
		if present {
			record.Fields = append(record.Fields, field)
		}
	}
	for _, p := range n {
		c.visit(p.key)
		t := p.value.infer(c)
		switch key, named := constantText(p.key); {
		case named:
			constant, isConstant := p.value.(literal)
			set(value.Field{Name: key, Type: t, Required: true}, !isConstant || constant.value != nil)
		case p.key == nil && kindOf(t) == value.RecordKind:
			record.Open = record.Open || t.Open
			for _, field := range t.Fields {
				set(field, true)
			}
		default:
			record.Open = true
		}
	}
	return record
}

type template []node

func (n template) eval(m *machine) value.Value {
	var b strings.Builder
	for _, part := range n {
		text := m.text(m.eval(part))
		m.spend(len(text))
		b.WriteString(text)
	}
	return value.String(b.String())
}

func (n template) infer(c *checker) *value.Type {
	c.visit(n...)
	return stringType
}

type conditional struct{ test, then, otherwise node }

func (n *conditional) eval(m *machine) value.Value {
	if truthy(m.eval(n.test)) {
		return m.eval(n.then)
	}
	return m.eval(n.otherwise)
}

func (n *conditional) infer(c *checker) *value.Type {
	c.visit(n.test)
	return either(n.then.infer(c), n.otherwise.infer(c))
}

// A logical is &&, || or ??, which give one of their operands.
type logical struct {
	operator    token.Token
	left, right node
}

func (n *logical) eval(m *machine) value.Value {
	left := m.eval(n.left)
	settled := !absent(left)
	if n.operator != token.COALESCE {
		settled = truthy(left) == (n.operator == token.LOGICAL_OR)
	}
	if settled {
		return left
	}
	return m.eval(n.right)
}

func (n *logical) infer(c *checker) *value.Type { return either(n.left.infer(c), n.right.infer(c)) }

type binary struct {
	operator    *operator
	left, right node
}

func (n *binary) eval(m *machine) value.Value {
	return n.operator.apply(m, m.peek(n.left), m.peek(n.right))
}

func (n *binary) infer(c *checker) *value.Type {
	return n.operator.result(c, n.left.infer(c), n.right.infer(c))
}

type unary struct {
	apply   func(value.Value) value.Value
	result  *value.Type
	operand node
}

func (n *unary) eval(m *machine) value.Value { return n.apply(m.eval(n.operand)) }

func (n *unary) infer(c *checker) *value.Type {
	c.visit(n.operand)
	return n.result
}

// A function is the definition from which closures are made.
type function struct {
	args   []*variable // receive the arguments
	params []node      // bind the parameters from args
	unit
}

// A closure is a function as a value. It embeds Null only to be a value.Value.
type closure struct {
	value.Null
	*function
	outer *frame
}

func (n *function) eval(m *machine) value.Value {
	m.spend(cell)
	return &closure{function: n, outer: m.frame}
}

func (n *function) infer(c *checker) *value.Type {
	n.inferCall(c)
	return nil
}

// inferCall returns the type of the function's result, given those of its first arguments.
func (n *function) inferCall(c *checker, args ...*value.Type) *value.Type {
	for i, arg := range n.args[:min(len(args), len(n.args))] {
		c.bind(arg, args[i])
	}
	c.visit(n.params...)
	return n.unit.infer(c)
}

func (m *machine) invoke(callee value.Value, args ...value.Value) value.Value {
	f, ok := callee.(*closure)
	if !ok {
		fail("expected a function such as x => x.total, found %s", describe(callee))
	}
	if m.depth++; m.depth > MaxNesting {
		exceed("functions call each other more than %d deep", MaxNesting)
	}
	m.step(f.slots)
	caller := m.frame
	m.frame = &frame{slots: make([]value.Value, f.slots), outer: f.outer}
	for i, arg := range f.args[:min(len(args), len(f.args))] {
		m.frame.slots[arg.slot] = args[i]
	}
	for _, param := range f.params {
		m.eval(param)
	}
	result := m.finish(m.eval(f.body))
	m.frame = caller
	m.depth--
	return result
}

// An invocation calls a function that the program defines.
type invocation struct {
	callee node
	args   []node
}

func (n *invocation) eval(m *machine) value.Value {
	callee := m.eval(n.callee)
	base := m.push(n.args)
	result := m.invoke(callee, m.stack[base:]...)
	m.pop(base)
	return result
}

func (n *invocation) infer(c *checker) *value.Type {
	c.visit(n.callee)
	return c.visit(n.args...)
}
