package expr

import (
	"slices"

	"castile/value"
)

// Assigning to an item or key copies its container, unless an earlier assignment made that copy and nothing else has
// seen it since. The machine then owns it, and changes it in place, which keeps a loop of assignments linear.
//
// machine.owned maps each such container to its holder: the owned container that it is in, or nil for a variable.
// Reading a container as a whole ends the ownership. Those inside it lose theirs too, since its next copy is not their holder.

// identity tells a container apart from an equal one. It is nil for an empty list and for a scalar.
func identity(v value.Value) any {
	if list, ok := v.(value.List); ok && len(list) > 0 {
		return &list[0]
	} else if object, ok := v.(*value.Object); ok {
		return object
	}
	return nil
}

func (m *machine) owns(container value.Value) bool {
	holder, ok := m.owned[identity(container)]
	return ok && holder == m.holder
}

// descend takes ownership of a container, as the holder of what the assignment changes next.
func (m *machine) descend(container value.Value) {
	if m.owned == nil {
		m.owned = map[any]any{}
	}
	id := identity(container)
	m.owned[id], m.holder = m.holder, id
}

func (m *machine) share(v value.Value) value.Value {
	if m.owned != nil {
		delete(m.owned, identity(v))
	}
	return v
}

// peek evaluates n for a caller that only looks at the value, or else shares it.
func (m *machine) peek(n node) value.Value {
	if p, ok := n.(place); ok && m.owned != nil {
		m.step(1)
		return p.peek(m)
	}
	return m.eval(n)
}

func (m *machine) changedObject(object *value.Object, key string, change func(value.Value) value.Value) *value.Object {
	old := object.Get(key)
	if m.spend(cell); !m.owns(object) {
		m.spend(object.Len() * cell)
		object = object.With(key, old)
	}
	m.descend(object)
	v := data(change(old))
	if v == nil {
		m.step(object.Len() / 2) // removing a key moves the others
	}
	object.Set(key, v)
	return object
}

func (m *machine) changedList(list value.List, key value.Value, change func(value.Value) value.Value) value.List {
	if key == value.String("length") {
		return slices.Clip(list[:min(index(change(integer(len(list)))), len(list))])
	}
	i := index(key)
	if i > len(list) {
		fail("cannot set item %d of a list of %d; use push to add one", i, len(list))
	}
	if i == len(list) {
		return m.appended(list, change(nil))
	}
	if !m.owns(list) {
		m.spend(len(list) * cell / 2)
		list = slices.Clone(list)
	}
	m.descend(list)
	list[i] = item(change(list[i]))
	return list
}
