package expr

import (
	"slices"
	"unicode/utf8"

	"castile/value"
)

// A place is a node that can be assigned to. No value that anything else can see ever changes: see own.go.
type place interface {
	node
	peek(m *machine) value.Value // is eval, but leaves the value owned
	update(m *machine, change func(old value.Value) value.Value)
}

// rootOf returns the name or variable at which a path begins, or nil if n is no path.
func rootOf(n node) place {
	switch n := n.(type) {
	case freeName:
		return n
	case local:
		return n
	case *member:
		return rootOf(n.of)
	}
	return nil
}

// A freeName is a name that the program does not declare.
type freeName string

func (n freeName) eval(m *machine) value.Value { return m.share(n.peek(m)) }

func (n freeName) peek(m *machine) value.Value {
	v, ok := m.lookup(string(n))
	if !ok {
		fail("%v", &UnknownNameError{Name: string(n)})
	}
	return v
}

func (n freeName) update(m *machine, change func(value.Value) value.Value) {
	old, _ := m.lookup(string(n))
	m.holder = nil
	v := data(change(old))
	if i := slices.IndexFunc(m.writes, func(w value.Member) bool { return w.Key == string(n) }); i >= 0 {
		m.writes[i].Value = v
	} else {
		m.writes = append(m.writes, value.Member{Key: string(n), Value: v})
	}
}

func (n freeName) infer(c *checker) *value.Type {
	t, ok := c.types(string(n))
	if !ok {
		c.report(&UnknownNameError{Name: string(n)})
	}
	return t
}

// A local is a use of a variable, so many functions inside the one that declares it.
type local struct {
	*variable
	hops int
}

func (n local) cell(m *machine) *value.Value {
	f := m.frame
	for range n.hops {
		f = f.outer
	}
	return &f.slots[n.slot]
}

func (n local) eval(m *machine) value.Value { return m.share(n.peek(m)) }
func (n local) peek(m *machine) value.Value { return *n.cell(m) }

func (n local) update(m *machine, change func(value.Value) value.Value) {
	slot := n.cell(m)
	m.holder = nil
	*slot = change(*slot)
}

func (n local) infer(c *checker) *value.Type { return c.locals[n.variable] }

// A member is of.key or of[key].
type member struct {
	of, key node
	path    string // how the source spells of
}

// skipped is what the rest of a chain sees once ?. has met nothing.
type skipped struct{ value.Null }

func (n *member) eval(m *machine) value.Value { return m.share(n.peek(m)) }

func (n *member) peek(m *machine) value.Value {
	of := m.peek(n.of)
	if of == (skipped{}) {
		return of
	}
	key := m.eval(n.key)
	if absent(of) {
		fail("cannot read %s because %s is %s; write ?. if it may be missing", describe(key), n.path, describe(of))
	}
	return m.get(of, key)
}

func (m *machine) get(of, key value.Value) value.Value {
	switch of := of.(type) {
	case *value.Object:
		return of.Get(m.text(key))
	case value.List:
		if key == value.String("length") {
			return integer(len(of))
		}
		if i := index(key); i < len(of) {
			return of[i]
		}
		return nil
	case value.String:
		m.scan(len(of))
		if key == value.String("length") {
			return integer(utf8.RuneCountInString(string(of)))
		}
		if _, ok := key.(value.Number); ok {
			return character(string(of), index(key))
		}
	}
	fail("%s has no field %s", describe(of), describe(key))
	return nil
}

func character(text string, i int) value.Value {
	for _, r := range text {
		if i--; i < 0 {
			return value.String(r)
		}
	}
	return nil
}

func index(key value.Value) int {
	if _, ok := numeric(key); !ok {
		fail("a list has no field %s; pick an item with [0], or use map", describe(key))
	}
	i := whole(key)
	if i < 0 {
		fail("the index %d is negative; use at(%[1]d) to count from the end", i)
	}
	return i
}

func (n *member) update(m *machine, change func(value.Value) value.Value) {
	key := m.eval(n.key)
	n.of.(place).update(m, func(of value.Value) value.Value {
		_, indexed := key.(value.Number)
		if list, ok := of.(value.List); ok || absent(of) && indexed {
			return m.changedList(list, key, change)
		}
		object, ok := of.(*value.Object)
		if !ok && !absent(of) {
			fail("cannot set %s because %s is %s", describe(key), n.path, describe(of))
		}
		return m.changedObject(object, m.text(key), change)
	})
}

func (n *member) infer(c *checker) *value.Type {
	of := n.of.infer(c)
	n.key.infer(c)
	key, named := constantText(n.key)
	switch kind := kindOf(of); {
	case kind == value.AnyKind:
		return nil
	case kind == value.RecordKind && named:
		t, err := of.Member(key)
		if err != nil {
			c.reportf("%s: %v", n.path, err)
		}
		return t
	case key == "length" && shapeOfType(of)&(onText|onList) != 0:
		return integerType
	case kind == value.ListKind && named:
		c.reportf("%s is a list, so it has no field %q; pick an item with [0], or use map", n.path, key)
	case kind == value.ListKind:
		return of.Item
	case named:
		c.reportf("%s is of type %s, so it has no field %q", n.path, of, key)
	}
	return nil
}

// An optional is what stands before ?. in a chain.
type optional struct{ node }

func (n optional) eval(m *machine) value.Value {
	if v := m.eval(n.node); !absent(v) {
		return v
	}
	return skipped{}
}

// A chain is a whole path that contains ?.
type chain struct{ node }

func (n chain) eval(m *machine) value.Value {
	if v := m.eval(n.node); v != (skipped{}) {
		return v
	}
	return nil
}

// A repeated node is checked where else it stands. Checking it twice would double the work at each level of nesting.
type repeated struct{ node }

func (repeated) infer(*checker) *value.Type { return nil }

// An assignment is =, or with an operator +=, ++ and their kind.
type assignment struct {
	to       place
	value    node
	operator *operator
	postfix  bool
}

func (n *assignment) eval(m *machine) value.Value {
	var before value.Value
	if n.operator != nil && rootOf(n.to) == n.to {
		before = m.eval(n.to)
	}
	after := m.eval(n.value)
	n.to.update(m, func(old value.Value) value.Value {
		if n.operator != nil {
			if before == nil {
				before = old
			}
			after = n.operator.apply(m, before, after)
		}
		return after
	})
	if n.postfix {
		return before
	}
	return after
}

func (n *assignment) infer(c *checker) *value.Type {
	to, from := n.to.infer(c), n.value.infer(c)
	if n.operator != nil {
		return n.operator.result(c, to, from)
	}
	// A record may be filled in over several statements, so only its kind is held against it.
	if root, ok := rootOf(n.to).(freeName); ok && (kindOf(from) != value.RecordKind || kindOf(to) != value.RecordKind) {
		if err := value.Fits(from, to); err != nil {
			c.reportf("assigning to %s: %v", root, err)
		}
	}
	return from
}
