package expr

import (
	"errors"
	"fmt"

	"castile/value"
)

// A Target is a place to assign to: a name, or a path within its value.
type Target struct {
	program *Program
	place   place
	root    string
}

// CompileTarget compiles a target such as a, a.b or a.b[i].
func CompileTarget(src string) (*Target, error) {
	p, err := Compile(src)
	if err != nil {
		return nil, err
	}
	if whole, ok := p.root.(*unit); ok && whole.slots == 0 {
		if root, ok := rootOf(whole.body).(freeName); ok {
			return &Target{p, whole.body.(place), string(root)}, nil
		}
	}
	return nil, fmt.Errorf("cannot assign to %q; write a data field or a path, as in order.lines[0].quantity", src)
}

// Root returns the name at which the target begins.
func (t *Target) Root() string { return t.root }

// Source returns the text that the target was compiled from.
func (t *Target) Source() string { return t.program.source }

// Reads returns the names that the target's indexes read.
func (t *Target) Reads() []string { return t.program.Reads()[1:] }

// Type returns the type of the place, given that of its root.
func (t *Target) Type(root *value.Type) (*value.Type, error) {
	found, problems := t.program.Check(func(name string) (*value.Type, bool) {
		if name == t.root {
			return root, true
		}
		return nil, true
	})
	return found, errors.Join(problems...)
}

// Set returns a copy of root that holds v at the target, creating the records and lists on the way.
// The index just past a list's end appends, and undefined removes a key.
func (t *Target) Set(root, v value.Value, env Env) (changed value.Value, err error) {
	if _, whole := t.place.(freeName); whole {
		return v, nil
	}
	err = evaluate(env, func(m *machine) {
		m.bound = []value.Member{{Key: t.root, Value: root}}
		t.place.update(m, func(value.Value) value.Value { return v })
		changed = m.writes[0].Value
	})
	return changed, err
}
