package expr

import (
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"castile/value"
)

// precision is the least number of decimal places, and of significant digits, in a quotient that does not end sooner.
const precision = 20

const (
	zero value.Number = "0"
	one  value.Number = "1"
)

func integer(n int) value.Value { return value.Int(int64(n)) }

// numeric reads a number, or text that spells one in plain digits. A code such as "1E5" stays text.
func numeric(v value.Value) (value.Number, bool) {
	switch v := v.(type) {
	case value.Number:
		return v, true
	case value.String:
		if len(v) > value.MaxDigits {
			break
		}
		if text := strings.TrimSpace(string(v)); text != "" && strings.Trim(text, "+-.0123456789") == "" {
			n, err := value.ParseNumber(text)
			return n, err == nil
		}
	}
	return "", false
}

func asNumber(v value.Value) value.Number {
	n, ok := numeric(v)
	if !ok {
		fail("expected a number, found %s", describe(v))
	}
	return n
}

func whole(v value.Value) int {
	i, ok := asNumber(v).Int64()
	if !ok {
		fail("expected a whole number of at most 64 bits, found %s", describe(v))
	}
	return int(i)
}

func isZero(n value.Number) bool { return strings.Trim(string(n), "-0.") == "" }

func sign(n value.Number) int {
	switch {
	case isZero(n):
		return 0
	case n[0] == '-':
		return -1
	}
	return 1
}

// compute charges by the digits, and extra when they are too many for machine integers.
func (m *machine) compute(f func(a, b value.Number) value.Number, a, b value.Value) value.Number {
	x, y := asNumber(a), asNumber(b)
	result := f(x, y)
	if digits := len(x) + len(y) + len(result); digits > 20 {
		m.step(digits / 2)
	}
	return result
}

func fromDecimal(d decimal.Decimal) value.Number {
	n := value.FromDecimal(d)
	if len(n) > value.MaxDigits {
		fail("a number grew past %d digits; round it on the way", value.MaxDigits)
	}
	return n
}

// small returns a and b as machine integers if they are whole and even their product cannot overflow.
func small(a, b value.Number) (x, y int64, ok bool) {
	if len(a)+len(b) > 18 || strings.Contains(string(a), ".") || strings.Contains(string(b), ".") {
		return 0, 0, false
	}
	x, _ = strconv.ParseInt(string(a), 10, 64)
	y, _ = strconv.ParseInt(string(b), 10, 64)
	return x, y, true
}

func add(a, b value.Number) value.Number {
	if x, y, ok := small(a, b); ok {
		return value.Int(x + y)
	}
	return fromDecimal(a.Decimal().Add(b.Decimal()))
}

func subtract(a, b value.Number) value.Number {
	if x, y, ok := small(a, b); ok {
		return value.Int(x - y)
	}
	return fromDecimal(a.Decimal().Sub(b.Decimal()))
}

func multiply(a, b value.Number) value.Number {
	if x, y, ok := small(a, b); ok {
		return value.Int(x * y)
	}
	return fromDecimal(a.Decimal().Mul(b.Decimal()))
}

func remainder(a, b value.Number) value.Number {
	if isZero(b) {
		fail("division by zero")
	}
	if x, y, ok := small(a, b); ok {
		return value.Int(x % y)
	}
	_, rest := a.Decimal().QuoRem(b.Decimal(), 0)
	return fromDecimal(rest)
}

// divide keeps the scale that a has over b, so 10.00 / 4 is 2.50.
func divide(a, b value.Number) value.Number {
	if isZero(b) {
		fail("division by zero")
	}
	x, y := a.Decimal(), b.Decimal()
	scale := max(0, y.Exponent()-x.Exponent())
	places := max(scale, precision, precision+magnitude(y)-magnitude(x))
	return shortest(x.DivRound(y, places), scale)
}

func magnitude(d decimal.Decimal) int32 { return int32(d.NumDigits()) + d.Exponent() }

// shortest drops trailing zeros, down to scale places.
func shortest(d decimal.Decimal, scale int32) value.Number {
	_, fraction, _ := strings.Cut(d.String(), ".")
	return fromDecimal(d.Round(max(scale, int32(len(fraction)))))
}

func power(base, exponent value.Number) value.Number {
	n := whole(exponent)
	result := one
	for rest := n; rest != 0; rest /= 2 {
		if rest%2 != 0 {
			result = tamed(result, base)
		}
		if rest/2 != 0 {
			base = tamed(base, base)
		}
	}
	if n < 0 {
		return divide(one, result)
	}
	return result
}

// tamed multiplies, keeping enough places that compound interest stays exact to the cent and within MaxDigits.
func tamed(a, b value.Number) value.Number {
	d := a.Decimal().Mul(b.Decimal())
	return fromDecimal(d.Round(min(-d.Exponent(), 5*precision-min(0, magnitude(d)))))
}

func negate(v value.Value) value.Value   { return subtract(zero, asNumber(v)) }
func positive(v value.Value) value.Value { return asNumber(v) }

func truncate(v value.Value) value.Value {
	digits, _, _ := strings.Cut(string(asNumber(v)), ".")
	if digits == "-0" {
		return zero
	}
	return value.Number(digits)
}
