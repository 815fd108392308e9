package value

import (
	"iter"
	"maps"
	"slices"
)

// indexFrom is the size at which a map beats scanning the members.
const indexFrom = 16

// A Member is one key of an Object with its value.
type Member struct {
	Key   string
	Value Value
}

// An Object maps keys to values and remembers the order in which they were set.
// A nil *Object reads as an empty one.
type Object struct {
	members []Member
	index   map[string]int
}

// NewObject returns an empty object with room for size members.
func NewObject(size int) *Object { return &Object{members: make([]Member, 0, size)} }

// ObjectOf returns an object of the members that are not undefined.
func ObjectOf(members ...Member) *Object {
	o := NewObject(len(members))
	for _, m := range members {
		o.Set(m.Key, m.Value)
	}
	return o
}

// Len returns the number of keys.
func (o *Object) Len() int {
	if o == nil {
		return 0
	}
	return len(o.members)
}

// Get returns the value at key, or nil.
func (o *Object) Get(key string) Value {
	if i := o.find(key); i >= 0 {
		return o.members[i].Value
	}
	return nil
}

// All yields the members in order.
func (o *Object) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i := range o.Len() {
			if !yield(o.members[i].Key, o.members[i].Value) {
				return
			}
		}
	}
}

// Keys returns the keys in order.
func (o *Object) Keys() []string {
	keys := make([]string, o.Len())
	for i := range keys {
		keys[i] = o.members[i].Key
	}
	return keys
}

// Set changes o in place, so only whoever is still building o may call it. Setting nil removes the key.
func (o *Object) Set(key string, v Value) {
	i := o.find(key)
	switch {
	case i >= 0 && v != nil:
		o.members[i].Value = v
	case i >= 0:
		o.members = slices.Delete(o.members, i, i+1)
		o.reindex()
	case v != nil:
		o.members = append(o.members, Member{key, v})
		if o.index != nil {
			o.index[key] = len(o.members) - 1
		} else {
			o.reindex()
		}
	}
}

// With returns a copy of o in which key is set to v.
func (o *Object) With(key string, v Value) *Object {
	changed := NewObject(o.Len() + 1)
	if o != nil {
		changed.members = append(changed.members, o.members...)
		changed.index = maps.Clone(o.index)
	}
	changed.Set(key, v)
	return changed
}

func (o *Object) find(key string) int {
	if o == nil {
		return -1
	}
	if o.index == nil {
		return slices.IndexFunc(o.members, func(m Member) bool { return m.Key == key })
	}
	if i, ok := o.index[key]; ok {
		return i
	}
	return -1
}

func (o *Object) reindex() {
	o.index = nil
	if len(o.members) < indexFrom {
		return
	}
	o.index = make(map[string]int, len(o.members))
	for i, m := range o.members {
		o.index[m.Key] = i
	}
}
