package expr

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"castile/finding"
	"castile/value"
)

// A shape is a set of kinds of value.
type shape uint8

const (
	onText shape = 1 << iota
	onNumber
	onBool
	onList
	onObject
	onPattern
	onNothing

	onScalar = onText | onNumber | onBool
	onData   = onScalar | onList | onObject
	onAny    = onData | onPattern | onNothing
)

func shapeOf(v value.Value) shape {
	switch v.(type) {
	case value.String:
		return onText
	case value.Number:
		return onNumber
	case value.Bool:
		return onBool
	case value.List:
		return onList
	case *value.Object:
		return onObject
	case *pattern:
		return onPattern
	}
	return onNothing
}

func shapeOfType(t *value.Type) shape {
	switch kindOf(t) {
	case value.AnyKind:
		return onAny
	case value.IntegerKind, value.DecimalKind:
		return onNumber
	case value.BooleanKind:
		return onBool
	case value.ListKind:
		return onList
	case value.RecordKind:
		return onObject
	}
	return onText
}

// many stands for any number of arguments.
const many = 1 << 30

// A builtin is a method, which can also be called as a function of its receiver, or with no shape a plain function.
type builtin struct {
	on       shape
	min, max int // arguments, not counting a receiver
	result   typeRule
	run      func(c call) value.Value
	// change, in place of run, gives the receiver's next value and the call's result.
	change   func(c call) (next, result value.Value)
	callback bool // the first argument is a function of an item
	peeks    bool // its result holds no part of the receiver
	clocked  bool // with no arguments it reads the clock
}

// A typeRule gives a call's type from those of its receiver and of its callback's result.
type typeRule func(receiver, callback *value.Type) *value.Type

func gives(t *value.Type) typeRule               { return func(_, _ *value.Type) *value.Type { return t } }
func givesReceiver(t, _ *value.Type) *value.Type { return t }
func givesItem(t, _ *value.Type) *value.Type     { return itemOf(t) }

var (
	givesAny      = gives(nil)
	givesString   = gives(stringType)
	givesBoolean  = gives(booleanType)
	givesInteger  = gives(integerType)
	givesDecimal  = gives(decimalType)
	givesDateTime = gives(dateTimeType)
)

// methods and functions are filled in by the files of the library as the program starts.
var (
	methods   = map[string][]*builtin{}
	functions = map[string]*builtin{}
)

// define adds b under each of the space-separated names.
func define(names string, b builtin) {
	for name := range strings.FieldsSeq(names) {
		if b.on == 0 {
			functions[name] = &b
		} else {
			methods[name] = append(methods[name], &b)
		}
	}
}

func method(names string, on shape, least, most int, result typeRule, run func(call) value.Value) {
	define(names, builtin{on: on, min: least, max: most, result: result, run: run})
}

func plain(names string, least, most int, result typeRule, run func(call) value.Value) {
	method(names, 0, least, most, result, run)
}

// A call is what a builtin is given. The arguments are only valid until it returns.
type call struct {
	*machine
	this value.Value
	args []value.Value
}

func (c call) arg(i int) value.Value {
	if i < len(c.args) {
		return c.args[i]
	}
	return nil
}

func (c call) wholeOr(i, otherwise int) int {
	if c.arg(i) == nil {
		return otherwise
	}
	return whole(c.args[i])
}

func (c call) textOr(i int, otherwise string) string {
	if c.arg(i) == nil {
		return otherwise
	}
	return c.text(c.args[i])
}

// built charges for text whose size is within a small multiple of what it was made from.
func (m *machine) built(text string) value.Value {
	m.spend(len(text))
	return value.String(text)
}

func (m *machine) characters(text string) value.List {
	m.spend(len(text) * cell)
	list := make(value.List, 0, len(text))
	for _, r := range text {
		list = append(list, value.String(r))
	}
	return list
}

func asList(v value.Value) value.List {
	list, ok := v.(value.List)
	if !ok {
		fail("expected a list, found %s", describe(v))
	}
	return list
}

func asObject(v value.Value) *value.Object {
	object, ok := v.(*value.Object)
	if !ok {
		fail("expected an object, found %s", describe(v))
	}
	return object
}

// A builtinCall calls the first candidate that suits its receiver, which is nil for a plain function.
type builtinCall struct {
	name       string
	candidates []*builtin
	receiver   node
	path       string // how the source spells the receiver
	args       []node
	stores     bool // the receiver is a place, and takes what a changing method makes of it
}

func (n *builtinCall) pick(s shape) *builtin {
	for _, b := range n.candidates {
		if b.on == 0 || b.on&s != 0 {
			return b
		}
	}
	return nil
}

func (n *builtinCall) eval(m *machine) (result value.Value) {
	c := call{machine: m}
	if n.receiver != nil {
		if c.this = m.peek(n.receiver); c.this == (skipped{}) {
			return c.this
		}
	}
	b := n.pick(shapeOf(c.this))
	if b == nil && absent(c.this) && len(n.candidates) > 0 {
		fail("cannot call %s because %s is %s; write ?. if it may be missing", n.name, n.path, describe(c.this))
	} else if b == nil {
		fail("%v", n.unknown(value.Describe(c.this), shapeOf(c.this)))
	}
	if !b.peeks {
		m.share(c.this)
	}
	base := m.push(n.args)
	c.args = m.stack[base:]
	if err := n.arity(b, len(c.args)); err != nil {
		fail("%v", err)
	}
	m.step(2)
	if b.change == nil {
		result = b.run(c)
	} else {
		result = n.change(b, c)
	}
	m.pop(base)
	return result
}

func (n *builtinCall) change(b *builtin, c call) value.Value {
	next, result := b.change(c)
	if n.stores {
		n.receiver.(place).update(c.machine, func(value.Value) value.Value { return next })
	}
	return result
}

func (n *builtinCall) arity(b *builtin, count int) error {
	switch {
	case count < b.min:
		return fmt.Errorf("%s is given %d arguments but needs %d", n.name, count, b.min)
	case count > b.max:
		return fmt.Errorf("%s is given %d arguments but takes at most %d", n.name, count, b.max)
	}
	return nil
}

func (n *builtinCall) unknown(receiver string, s shape) error {
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(methods)), func(name string) bool {
		return !slices.ContainsFunc(methods[name], func(b *builtin) bool { return b.on&s != 0 })
	})
	return fmt.Errorf("%s (%s) has no method %q%s", n.path, receiver, n.name, finding.Suggest(n.name, known))
}

func (n *builtinCall) infer(c *checker) *value.Type {
	var receiver, callback *value.Type
	if n.receiver != nil {
		receiver = anyText(n.receiver.infer(c))
	}
	b := n.pick(shapeOfType(receiver))
	if b == nil {
		c.report(n.unknown(receiver.String(), shapeOfType(receiver)))
		return c.visit(n.args...)
	}
	certain := kindOf(receiver) != value.AnyKind || len(n.candidates) == 1
	counted := certain
	for i, arg := range n.args {
		_, spreads := arg.(spread)
		counted = counted && !spreads
		if f, ok := arg.(*function); ok && i == 0 && b.callback {
			callback = f.inferCall(c, itemOf(receiver))
		} else {
			arg.infer(c)
		}
	}
	if err := n.arity(b, len(n.args)); err != nil && counted {
		c.report(err)
	}
	if !certain {
		return nil
	}
	return b.result(receiver, callback)
}
