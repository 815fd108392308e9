package expr

import (
	"slices"
	"strings"
	"sync"
	"time"

	"castile/value"
)

// cell is what one item of a list or member of an object is charged, in bytes.
const cell = 32

// A node is one construct of a compiled program.
type node interface {
	eval(m *machine) value.Value
	infer(c *checker) *value.Type
}

// A machine is the state of one evaluation.
type machine struct {
	env     Env
	bound   []value.Member // by Let, innermost last
	writes  []value.Member
	frame   *frame
	stack   []value.Value // the arguments of built-in calls under way
	tails   map[*value.Value]int
	growing *strings.Builder
	owned   map[any]any
	holder  any // of the container that an assignment is about to change

	jump     jump
	returned value.Value

	line, steps, memory, depth int
}

// A frame holds the variables of one call of a function, or of the program itself.
type frame struct {
	slots []value.Value
	outer *frame
}

var machines = sync.Pool{New: func() any { return new(machine) }}

func evaluate(env Env, work func(*machine)) error {
	m := machines.Get().(*machine)
	m.env = env
	failure, line := attempt(func() { work(m) }), m.line
	clear(m.stack)
	*m = machine{stack: m.stack[:0]}
	machines.Put(m)
	if failure == nil {
		return nil
	}
	failure.Line = line
	return failure
}

func (m *machine) eval(n node) value.Value {
	m.step(1)
	return n.eval(m)
}

func (m *machine) step(n int) {
	if m.steps += n; m.steps > MaxSteps {
		exceed("stopped after %d steps; look for a loop that never ends", MaxSteps)
	}
}

// scan charges for reading so many bytes of text.
func (m *machine) scan(bytes int) { m.step(bytes / 16) }

// spend is called before building anything whose size depends on data.
func (m *machine) spend(bytes int) {
	if m.memory += bytes; m.memory > MaxMemory {
		exceed("stopped after building %d MiB of data; work on less at a time", MaxMemory>>20)
	}
}

// weigh returns v's size when written out, which sharing can make far larger than the memory it holds.
func (m *machine) weigh(v value.Value, depth int) int {
	if depth >= value.MaxDepth && shapeOf(v)&(onList|onObject) != 0 {
		exceed("a value is nested more than %d deep", value.MaxDepth)
	}
	m.step(1)
	size := 8
	switch v := v.(type) {
	case value.String:
		size += len(v)
	case value.Number:
		size += len(v)
	case value.List:
		for _, item := range v {
			size += m.weigh(item, depth+1)
		}
	case *value.Object:
		for key, member := range v.All() {
			size += len(key) + m.weigh(member, depth+1)
		}
	}
	return size
}

// export vouches for a value that code without limits is about to walk.
func (m *machine) export(v value.Value) value.Value {
	m.spend(m.weigh(data(v), 0))
	return v
}

func (m *machine) lookup(name string) (value.Value, bool) {
	for _, members := range [...][]value.Member{m.writes, m.bound} {
		m.step(len(members) / 16)
		for _, member := range slices.Backward(members) {
			if member.Key == name {
				return member.Value, true
			}
		}
	}
	if m.env == nil {
		return nil, false
	}
	return m.env.Lookup(name)
}

func (m *machine) now() time.Time {
	if m.env == nil {
		fail("there is no clock here")
	}
	return m.env.Now().UTC()
}

// appended leaves list as it is, yet is linear over a loop: an array that this evaluation made
// grows in place for whichever list reaches to its end.
func (m *machine) appended(list value.List, items ...value.Value) value.List {
	size := len(list) + len(items)
	if size == 0 {
		return value.List{}
	}
	if len(list) == 0 || size > cap(list) || m.tails[&list[0]] != len(list) {
		m.spend(2 * size * cell)
		list = append(make(value.List, 0, 2*size), list...)
	}
	for _, v := range items {
		list = append(list, item(v))
	}
	if m.tails == nil {
		m.tails = map[*value.Value]int{}
	}
	m.tails[&list[0]] = size
	return list
}

// data refuses the two things that a variable can hold but data cannot.
func data(v value.Value) value.Value {
	switch v.(type) {
	case *closure, *pattern:
		fail("%s cannot be used as data", describe(v))
	}
	return v
}

// item is v as a list holds it.
func item(v value.Value) value.Value {
	if v == nil {
		return value.Null{}
	}
	return data(v)
}

func absent(v value.Value) bool { return v == nil || v == value.Null{} }

func describe(v value.Value) string {
	switch v.(type) {
	case *closure:
		return "a function"
	case *pattern:
		return "a regular expression"
	}
	return value.Brief(v)
}
