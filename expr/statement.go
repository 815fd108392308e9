package expr

import (
	"cmp"
	"slices"

	"castile/value"
)

// A jump is a break, continue or return on its way out to the statement that ends it.
type jump uint8

const (
	onward jump = iota
	breaking
	continuing
	returning
)

// finish gives the value of a function or program whose last statement gave completion.
func (m *machine) finish(completion value.Value) value.Value {
	if m.jump == returning {
		m.jump = onward
		return m.returned
	}
	return completion
}

// A unit is a body with its own variables.
type unit struct {
	body    node
	slots   int
	returns bool // has a return statement
}

func (n *unit) eval(m *machine) value.Value {
	outer := m.frame
	if n.slots > 0 {
		m.frame = &frame{slots: make([]value.Value, n.slots)}
	}
	result := m.finish(n.body.eval(m))
	m.frame = outer
	return result
}

func (n *unit) infer(c *checker) *value.Type {
	if t := n.body.infer(c); !n.returns {
		return t
	}
	return nil
}

// A block gives the value of its last statement.
type block []node

func (n block) eval(m *machine) (last value.Value) {
	for _, statement := range n {
		if last = m.eval(statement); m.jump != onward {
			break
		}
	}
	return last
}

func (n block) infer(c *checker) (last *value.Type) {
	for _, statement := range n {
		last = statement.infer(c)
	}
	return last
}

// A located statement puts its line in errors.
type located struct {
	node
	line int
}

func (n *located) eval(m *machine) value.Value {
	m.line = n.line
	return n.node.eval(m)
}

type declaration struct {
	variable *variable
	value    node
}

func (n *declaration) eval(m *machine) value.Value {
	m.frame.slots[n.variable.slot] = m.eval(n.value)
	return nil
}

func (n *declaration) infer(c *checker) *value.Type {
	c.bind(n.variable, n.value.infer(c))
	return nil
}

// bind gives a variable a type only if nothing changes it later.
func (c *checker) bind(v *variable, t *value.Type) {
	if !v.reassigned && !v.changed {
		c.locals[v] = t
	}
}

type leave struct {
	jump  jump
	value node
}

func (n *leave) eval(m *machine) value.Value {
	m.returned = m.eval(n.value)
	m.jump = n.jump
	return nil
}

func (n *leave) infer(c *checker) *value.Type { return n.value.infer(c) }

// pass runs a loop's body once and reports whether to go on.
func (m *machine) pass(body node) bool {
	m.eval(body)
	stop := m.jump == breaking || m.jump == returning
	if m.jump != returning {
		m.jump = onward
	}
	return !stop
}

type loop struct {
	test, body, update node
	bodyFirst          bool
}

func (n *loop) eval(m *machine) value.Value {
	for skip := n.bodyFirst; (skip || truthy(m.eval(n.test))) && m.pass(n.body); skip = false {
		m.eval(n.update)
	}
	return nil
}

func (n *loop) infer(c *checker) *value.Type { return c.visit(n.test, n.body, n.update) }

// An each is for-of, or for-in over the keys.
type each struct {
	item       *variable
	over, body node
}

func (n *each) eval(m *machine) value.Value {
	over := m.eval(n.over)
	if text, ok := over.(value.String); ok {
		over = m.characters(string(text))
	}
	for _, v := range asList(over) {
		if m.frame.slots[n.item.slot] = v; !m.pass(n.body) {
			break
		}
	}
	return nil
}

func (n *each) infer(c *checker) *value.Type {
	c.bind(n.item, itemOf(n.over.infer(c)))
	return c.visit(n.body)
}

// A selection is a switch. The test of its default case is nil.
type selection struct {
	subject node
	tests   []node
	bodies  block
}

func (n *selection) eval(m *machine) value.Value {
	subject := m.eval(n.subject)
	first := slices.IndexFunc(n.tests, func(test node) bool { return test != nil && m.equal(subject, m.eval(test)) })
	if first < 0 {
		first = slices.IndexFunc(n.tests, func(test node) bool { return test == nil })
	}
	if first < 0 {
		return nil
	}
	var last value.Value
	for _, body := range n.bodies[first:] {
		for _, statement := range body.(block) {
			v := m.eval(statement)
			if m.jump == breaking {
				m.jump = onward
				return last
			}
			if last = v; m.jump != onward {
				return last
			}
		}
	}
	return last
}

func (n *selection) infer(c *checker) *value.Type {
	c.visit(n.subject)
	c.visit(n.tests...)
	return c.visit(n.bodies)
}

// A guarded is try, with catch if handler is set. What is caught is {message}.
type guarded struct {
	body, handler, finally node
	caught                 *variable
}

func (n *guarded) eval(m *machine) (result value.Value) {
	frame, depth, base := m.frame, m.depth, len(m.stack)
	try := func(body node) *Error {
		failure := attempt(func() { result = m.eval(body) })
		if failure == nil {
			return nil
		}
		if failure.limit {
			panic(failure)
		}
		m.step(100 * (1 + m.depth - depth))
		m.frame, m.depth = frame, depth
		m.pop(base)
		return failure
	}
	failure := try(n.body)
	if failure != nil && n.handler != nil {
		frame.slots[n.caught.slot] = value.ObjectOf(value.Member{Key: "message", Value: value.String(failure.Message)})
		failure = try(n.handler)
	}
	pending, returned := m.jump, m.returned
	m.jump = onward
	if m.eval(n.finally); m.jump != onward {
		return nil
	}
	if failure != nil {
		panic(failure)
	}
	m.jump, m.returned = pending, returned
	return result
}

func (n *guarded) infer(c *checker) *value.Type { return c.visit(n.body, n.handler, n.finally) }

func throw(v value.Value) value.Value {
	var name string
	if object, ok := v.(*value.Object); ok {
		name, _ = value.Text(object.Get("name"))
		v = object.Get("message")
	}
	message, _ := value.Text(v)
	panic(&Error{Message: cmp.Or(message, name, "the script threw an exception"), Thrown: cmp.Or(name, message, "error")})
}
