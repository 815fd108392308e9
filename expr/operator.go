package expr

import (
	"strings"

	"github.com/dop251/goja/token"

	"castile/value"
)

type operator struct {
	apply  func(m *machine, a, b value.Value) value.Value
	result func(c *checker, a, b *value.Type) *value.Type
}

var operators map[token.Token]*operator

func init() {
	operators = map[token.Token]*operator{
		token.PLUS:             {(*machine).plus, plusType},
		token.MINUS:            {(*machine).minus, arithmeticType},
		token.MULTIPLY:         arithmetic(multiply),
		token.SLASH:            {arithmetic(divide).apply, quotientType},
		token.REMAINDER:        arithmetic(remainder),
		token.EXPONENT:         {arithmetic(power).apply, quotientType},
		token.AND:              bitwise(func(a, b int64) int64 { return a & b }),
		token.OR:               bitwise(func(a, b int64) int64 { return a | b }),
		token.EQUAL:            comparison((*machine).equal, true),
		token.NOT_EQUAL:        comparison((*machine).equal, false),
		token.STRICT_EQUAL:     comparison((*machine).identical, true),
		token.STRICT_NOT_EQUAL: comparison((*machine).identical, false),
		token.LESS:             comparison((*machine).less, true),
		token.GREATER_OR_EQUAL: comparison((*machine).less, false),
		token.GREATER:          comparison((*machine).greater, true),
		token.LESS_OR_EQUAL:    comparison((*machine).greater, false),
		token.IN:               membership(true),
		notIn:                  membership(false),
	}
}

func arithmetic(f func(a, b value.Number) value.Number) *operator {
	return &operator{func(m *machine, a, b value.Value) value.Value { return m.compute(f, a, b) }, arithmeticType}
}

func comparison(f func(m *machine, a, b value.Value) bool, want bool) *operator {
	return &operator{func(m *machine, a, b value.Value) value.Value { return value.Bool(f(m, a, b) == want) }, comparisonType}
}

func membership(want bool) *operator {
	return &operator{
		func(m *machine, a, b value.Value) value.Value { return value.Bool(m.contains(b, a) == want) },
		func(*checker, *value.Type, *value.Type) *value.Type { return booleanType },
	}
}

// bitwise is also Java's & and | on booleans.
func bitwise(f func(a, b int64) int64) *operator {
	bit := map[value.Bool]int64{true: 1}
	apply := func(_ *machine, a, b value.Value) value.Value {
		x, xIsBool := a.(value.Bool)
		if y, yIsBool := b.(value.Bool); xIsBool && yIsBool {
			return value.Bool(f(bit[x], bit[y]) == 1)
		}
		return value.Int(f(int64(whole(truncate(a))), int64(whole(truncate(b)))))
	}
	return &operator{apply, func(*checker, *value.Type, *value.Type) *value.Type { return nil }}
}

func (m *machine) plus(a, b value.Value) value.Value {
	_, aIsText := a.(value.String)
	_, bIsText := b.(value.String)
	if !aIsText && !bIsText {
		return m.compute(add, a, b)
	}
	if long, _ := a.(value.String); len(long) >= longText {
		return m.lengthened(string(long), m.text(b))
	}
	x, y := m.text(a), m.text(b)
	if _, ok := b.(value.Number); ok && isMoment(x) {
		fail("cannot add a number to the date %s; use addDays or addDuration, or a template string to join them", x)
	}
	m.spend(len(x) + len(y))
	return value.String(x + y)
}

// longText is the length from which adding to a text avoids copying it.
const longText = 1 << 10

// lengthened keeps a loop of += linear: the long text that was last added to grows in place.
func (m *machine) lengthened(text, more string) value.Value {
	if m.growing == nil || m.growing.String() != text {
		m.spend(len(text))
		m.growing = new(strings.Builder)
		m.growing.WriteString(text)
	}
	m.spend(2 * len(more))
	m.growing.WriteString(more)
	return value.String(m.growing.String())
}

// minus gives the milliseconds between two dates.
func (m *machine) minus(a, b value.Value) value.Value {
	if x, y, ok := moments(a, b); ok {
		return value.Int(x.UnixMilli() - y.UnixMilli())
	}
	return m.compute(subtract, a, b)
}

// text refuses what JavaScript would write as "undefined" or "[object Object]".
func (m *machine) text(v value.Value) string {
	text, ok := value.Text(v)
	if !ok && absent(v) {
		fail(`expected text, found %s; give a default, as in (x ?? "")`, describe(v))
	} else if !ok {
		fail("expected text, found %s; use join or JSON.stringify", describe(v))
	}
	m.scan(len(text))
	return text
}

// truthy is JavaScript's rule, except that the text "false" is false.
func truthy(v value.Value) bool {
	switch v := v.(type) {
	case value.Bool:
		return bool(v)
	case value.Number:
		return !isZero(v)
	case value.String:
		return v != "" && !strings.EqualFold(string(v), "false")
	}
	return !absent(v)
}

func not(v value.Value) value.Value { return value.Bool(!truthy(v)) }

// pythonNot also takes an empty list or object for false.
func pythonNot(v value.Value) value.Value {
	switch v := v.(type) {
	case value.List:
		return value.Bool(len(v) == 0)
	case *value.Object:
		return value.Bool(v.Len() == 0)
	}
	return not(v)
}

func typeName(v value.Value) value.Value {
	switch v.(type) {
	case nil:
		return value.String("undefined")
	case value.Bool:
		return value.String("boolean")
	case value.Number:
		return value.String("number")
	case value.String:
		return value.String("string")
	case *closure:
		return value.String("function")
	}
	return value.String("object")
}

func plusType(c *checker, a, b *value.Type) *value.Type {
	switch {
	case shapeOfType(a) == onText || shapeOfType(b) == onText:
		return stringType
	case kindOf(a) == value.AnyKind || kindOf(b) == value.AnyKind:
		return nil
	}
	return arithmeticType(c, a, b)
}

func arithmeticType(c *checker, a, b *value.Type) *value.Type {
	for _, t := range []*value.Type{a, b} {
		if shapeOfType(t)&(onText|onNumber) == 0 {
			c.reportf("arithmetic needs numbers, not a %s", t)
		}
	}
	if kindOf(a) == value.IntegerKind && kindOf(b) == value.IntegerKind {
		return integerType
	}
	return decimalType
}

func quotientType(c *checker, a, b *value.Type) *value.Type {
	arithmeticType(c, a, b)
	return decimalType
}

func comparisonType(c *checker, a, b *value.Type) *value.Type {
	if x, y := shapeOfType(a), shapeOfType(b); x&y == 0 && (x|y)&(onList|onObject) != 0 {
		c.reportf("cannot compare %s with %s; compare an item, a field or the length", a, b)
	}
	return booleanType
}
