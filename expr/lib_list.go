package expr

import (
	"slices"
	"strings"

	"castile/value"
)

func init() {
	const sized = onText | onList | onObject
	define("length size len", builtin{on: sized, result: givesInteger, peeks: true, run: length})
	method("isEmpty", sized, 0, 0, givesBoolean, func(c call) value.Value { return value.Bool(length(c) == zero) })
	define("includes contains containsKey hasOwnProperty", builtin{on: sized, min: 1, max: 1, result: givesBoolean, peeks: true, run: func(c call) value.Value {
		return value.Bool(c.contains(c.this, c.args[0]))
	}})
	method("get getOrDefault", onList|onObject, 1, 2, givesItem, func(c call) value.Value {
		if v := c.get(c.this, c.args[0]); v != nil {
			return v
		}
		return c.arg(1)
	})
	method("at", onList, 1, 1, givesItem, func(c call) value.Value {
		i := whole(c.args[0])
		if i < 0 {
			i += len(c.list())
		}
		if i < 0 {
			return nil
		}
		return c.get(c.this, integer(i))
	})
	method("indexOf", onList, 1, 1, givesInteger, func(c call) value.Value { return integer(c.position(c.list(), c.args[0])) })
	method("slice", onList, 0, 2, givesReceiver, func(c call) value.Value {
		from, to := span(c, len(c.list()))
		return c.list()[from:to:to]
	})
	method("concat", onList, 1, many, gives(listOf(nil)), func(c call) value.Value { return c.flatten(c.list(), c.args) })
	method("flat", onList, 0, 0, gives(listOf(nil)), func(c call) value.Value { return c.flatten(value.List{}, c.list()) })
	method("join", onList, 0, 1, givesString, join)
	method("join", onText, 1, 1, givesString, func(c call) value.Value { // Python's, on the separator
		return join(call{c.machine, asList(c.args[0]), []value.Value{c.this}})
	})
	method("reduce", onList, 1, 2, givesAny, reduce)
	method("distinct", onList, 0, 0, givesReceiver, distinct)
	method("keys", onList, 0, 0, gives(listOf(integerType)), func(c call) value.Value {
		indexes := c.appended(nil, c.list()...)
		for i := range indexes {
			indexes[i] = integer(i)
		}
		return indexes
	})
	plain("ArrayList", 0, 0, gives(listOf(nil)), func(call) value.Value { return value.List{} })
	plain("HashMap LinkedHashMap", 0, 0, givesAny, func(call) value.Value { return value.NewObject(0) })
	defineChanges()
	plain("Array.isArray", 1, 1, givesBoolean, func(c call) value.Value { return value.Bool(shapeOf(c.args[0]) == onList) })
	defineCallbacks()

	for name, f := range map[string]func(key, member value.Value) value.Value{
		"keys":    func(key, _ value.Value) value.Value { return key },
		"values":  func(_, member value.Value) value.Value { return member },
		"entries": func(key, member value.Value) value.Value { return value.List{key, member} },
	} {
		run := func(c call, object value.Value) value.Value {
			list := value.List{}
			for key, member := range asObject(object).All() {
				list = c.appended(list, f(value.String(key), member))
			}
			return list
		}
		method(name, onObject, 0, 0, gives(listOf(nil)), func(c call) value.Value { return run(c, c.this) })
		plain("Object."+name, 1, 1, gives(listOf(nil)), func(c call) value.Value { return run(c, c.args[0]) })
	}
}

func defineChanges() {
	define("push append", builtin{on: onList, min: 1, max: many, result: givesInteger, change: func(c call) (_, _ value.Value) {
		return c.appended(c.list(), c.args...), integer(len(c.list()) + len(c.args))
	}})
	define("pop", builtin{on: onList, result: givesItem, change: func(c call) (_, _ value.Value) {
		last := max(0, len(c.list())-1)
		return c.list()[:last:last], c.get(c.this, integer(last))
	}})
	define("unshift", builtin{on: onList, min: 1, max: many, result: givesInteger, change: func(c call) (_, _ value.Value) {
		return c.appended(c.appended(nil, c.args...), c.list()...), integer(len(c.list()) + len(c.args))
	}})
	define("shift", builtin{on: onList, result: givesItem, change: func(c call) (_, _ value.Value) {
		return slices.Clip(c.list()[min(1, len(c.list())):]), c.get(c.this, zero)
	}})
	define("splice", builtin{on: onList, min: 1, max: many, result: givesReceiver, change: func(c call) (_, _ value.Value) {
		list := c.list()
		from, _ := span(c, len(list))
		to := from + min(max(c.wholeOr(1, len(list)), 0), len(list)-from)
		return c.flatten(value.List{}, value.List{list[:from], value.List(c.args[min(2, len(c.args)):]), list[to:]}), list[from:to:to]
	}})
	define("reverse", builtin{on: onList, result: givesReceiver, change: func(c call) (_, _ value.Value) {
		list := c.appended(nil, c.list()...)
		slices.Reverse(list)
		return list, list
	}})
	define("sort", builtin{on: onList, max: 1, result: givesReceiver, callback: true, change: sortList})
	define("sorted toSorted", builtin{on: onList, max: 1, result: givesReceiver, callback: true, run: func(c call) value.Value {
		list, _ := sortList(c)
		return list
	}})
}

func defineCallbacks() {
	over := func(name string, least int, result typeRule, run func(call) value.Value) {
		define(name, builtin{on: onList, min: least, max: 1, result: result, run: run, callback: true})
	}
	over("map", 1, func(_, t *value.Type) *value.Type { return listOf(t) }, func(c call) value.Value { return c.mapped() })
	over("flatMap", 1, gives(listOf(nil)), func(c call) value.Value { return c.flatten(value.List{}, c.mapped()) })
	over("forEach", 1, givesAny, func(c call) value.Value { c.mapped(); return nil })
	over("some any", 0, givesBoolean, func(c call) value.Value { return value.Bool(c.first(true) >= 0) })
	over("every all", 0, givesBoolean, func(c call) value.Value { return value.Bool(c.first(false) < 0) })
	over("findIndex", 1, givesInteger, func(c call) value.Value { return integer(c.first(true)) })
	over("find", 1, givesItem, func(c call) value.Value {
		if i := c.first(true); i >= 0 {
			return c.list()[i]
		}
		return nil
	})
	over("filter", 1, givesReceiver, func(c call) value.Value {
		kept := value.List{}
		for i, v := range c.list() {
			if truthy(c.apply(i)) {
				c.spend(cell)
				kept = append(kept, v)
			}
		}
		return kept
	})
	over("sum", 0, givesDecimal, func(c call) value.Value {
		total := zero
		for i := range c.list() {
			total = c.compute(add, total, c.apply(i))
		}
		return total
	})
}

func (c call) list() value.List { return c.this.(value.List) }

// apply gives the callback's result for an item, or the item if there is no callback.
func (c call) apply(i int) value.Value {
	if c.step(1); len(c.args) == 0 {
		return c.list()[i]
	}
	return c.invoke(c.args[0], c.list()[i], integer(i), c.this)
}

func (c call) mapped() value.List {
	c.spend(len(c.list()) * cell)
	list := make(value.List, len(c.list()))
	for i := range list {
		list[i] = item(c.apply(i))
	}
	return list
}

func (c call) first(want bool) int {
	for i := range c.list() {
		if truthy(c.apply(i)) == want {
			return i
		}
	}
	return -1
}

func (m *machine) flatten(list value.List, parts []value.Value) value.List {
	m.step(len(parts))
	for _, part := range parts {
		if inner, ok := part.(value.List); ok {
			list = m.appended(list, inner...)
		} else {
			list = m.appended(list, part)
		}
	}
	return list
}

func reduce(c call) value.Value {
	total, first := c.arg(1), 0
	if len(c.args) == 1 {
		if len(c.list()) == 0 {
			fail("cannot reduce an empty list with no start value; give one, as in reduce(f, 0)")
		}
		total, first = c.list()[0], 1
	}
	for i := first; i < len(c.list()); i++ {
		total = c.invoke(c.args[0], total, c.list()[i], integer(i))
	}
	return total
}

// distinct keeps the first of the items that are written alike.
func distinct(c call) value.Value {
	seen := map[string]bool{}
	return slices.DeleteFunc(c.appended(nil, c.list()...), func(v value.Value) bool {
		text := value.JSON(c.export(v))
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

func length(c call) value.Value {
	if object, ok := c.this.(*value.Object); ok {
		return integer(object.Len())
	}
	return c.get(c.this, value.String("length"))
}

func join(c call) value.Value {
	separator, parts := c.textOr(0, ","), make([]string, len(c.list()))
	for i, v := range c.list() {
		if !absent(v) {
			parts[i] = c.text(v)
		}
		c.spend(cell + len(parts[i]) + len(separator))
	}
	return value.String(strings.Join(parts, separator))
}

// sortList takes a comparison of two items, or a function of one that gives its key.
func sortList(c call) (_, _ value.Value) {
	order := c.compare
	if f, ok := c.arg(0).(*closure); ok && len(f.args) == 1 {
		order = func(a, b value.Value) int { return c.compare(c.invoke(f, a), c.invoke(f, b)) }
	} else if c.arg(0) != nil {
		order = func(a, b value.Value) int { return sign(asNumber(c.invoke(c.args[0], a, b))) }
	}
	list := c.appended(nil, c.list()...)
	slices.SortStableFunc(list, order)
	return list, list
}
