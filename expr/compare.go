package expr

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"castile/value"
)

// identical is ===, which converts nothing and compares lists and objects by content.
func (m *machine) identical(a, b value.Value) bool {
	switch x := a.(type) {
	case value.Number:
		y, ok := b.(value.Number)
		return ok && compareNumbers(x, y) == 0
	case value.String:
		m.scan(len(x))
	case value.List, *value.Object:
		if shapeOf(a) == shapeOf(b) {
			m.scan(m.weigh(a, 0))
		}
	}
	return value.Equal(a, b)
}

// equal is ==, which reads text as the number, boolean or date that it is compared with.
func (m *machine) equal(a, b value.Value) bool {
	if absent(a) || absent(b) {
		return absent(a) && absent(b)
	}
	switch shapeOf(data(a)) | shapeOf(data(b)) {
	case onText:
		if m.identical(a, b) {
			return true
		}
		x, y, ok := moments(a, b)
		return ok && x.Equal(y)
	case onNumber, onBool, onList, onObject:
		return m.identical(a, b)
	case onNumber | onText:
		x, y, ok := m.numbers(a, b)
		return ok && compareNumbers(x, y) == 0
	case onBool | onText, onBool | onNumber:
		if a == value.String("") || b == value.String("") {
			return false
		}
		x, xErr := booleanType.Convert(a)
		if y, yErr := booleanType.Convert(b); xErr == nil && yErr == nil {
			return x == y
		}
	}
	fail("cannot compare %s with %s", describe(a), describe(b))
	return false
}

func (m *machine) less(a, b value.Value) bool    { return m.compare(a, b) < 0 }
func (m *machine) greater(a, b value.Value) bool { return m.compare(a, b) > 0 }

// compare orders numbers and numeric text by size, dates by instant, and other text by code point.
func (m *machine) compare(a, b value.Value) int {
	if x, y, ok := m.numbers(a, b); ok {
		return compareNumbers(x, y)
	}
	if x, y, ok := moments(a, b); ok {
		return x.Compare(y)
	}
	switch shapeOf(a) | shapeOf(b) {
	case onText:
		x, y := m.text(a), m.text(b)
		if isMoment(x) != isMoment(y) && startsWithDigit(x) && startsWithDigit(y) {
			asTime(a)
			asTime(b)
		}
		return strings.Compare(x, y)
	case onBool:
		return strings.Compare(m.text(a), m.text(b))
	}
	fail("cannot tell whether %s is less than %s", describe(a), describe(b))
	return 0
}

func startsWithDigit(text string) bool { return text != "" && text[0] >= '0' && text[0] <= '9' }

func (m *machine) numbers(a, b value.Value) (x, y value.Number, ok bool) {
	if x, ok = numeric(a); ok {
		y, ok = numeric(b)
	}
	m.scan(len(x) + len(y))
	return x, y, ok
}

func isMoment(text string) bool {
	_, kind := value.Moment(text)
	return kind != ""
}

func moments(a, b value.Value) (x, y time.Time, ok bool) {
	aText, _ := a.(value.String)
	bText, _ := b.(value.String)
	x, kind := value.Moment(string(aText))
	if kind != "" {
		y, kind = value.Moment(string(bText))
	}
	return x, y, kind != ""
}

func asTime(v value.Value) time.Time {
	text, ok := v.(value.String)
	if !ok {
		fail("expected a date, found %s", describe(v))
	}
	return must(value.ParseTime(string(text)))
}

// compareNumbers works on the digits, so that a condition allocates nothing.
func compareNumbers(a, b value.Number) int {
	if order := cmp.Compare(sign(a), sign(b)); order != 0 {
		return order
	}
	aWhole, aFraction, _ := strings.Cut(string(a), ".")
	bWhole, bFraction, _ := strings.Cut(string(b), ".")
	return sign(a) * cmp.Or(cmp.Compare(len(aWhole), len(bWhole)), strings.Compare(aWhole, bWhole),
		strings.Compare(strings.TrimRight(aFraction, "0"), strings.TrimRight(bFraction, "0")))
}

// contains looks for an item of a list, a key of an object or a part of a text.
func (m *machine) contains(whole, part value.Value) bool {
	switch whole := whole.(type) {
	case value.List:
		return m.position(whole, part) >= 0
	case *value.Object:
		return whole.Get(m.text(part)) != nil
	}
	return strings.Contains(m.text(whole), m.text(part))
}

func (m *machine) position(list value.List, wanted value.Value) int {
	return slices.IndexFunc(list, func(v value.Value) bool {
		m.step(1)
		return m.equal(v, wanted)
	})
}
