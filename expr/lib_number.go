package expr

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"castile/value"
)

var constants = map[string]value.Value{
	"Math.PI":           value.Number("3.14159265358979323846"),
	"Math.E":            value.Number("2.71828182845904523536"),
	"Boolean.TRUE":      value.Bool(true),
	"Boolean.FALSE":     value.Bool(false),
	"BigDecimal.ZERO":   zero,
	"BigDecimal.ONE":    one,
	"Integer.MAX_VALUE": value.Int(math.MaxInt32),
	"Integer.MIN_VALUE": value.Int(math.MinInt32),
	"Long.MAX_VALUE":    value.Int(math.MaxInt64),
	"Long.MIN_VALUE":    value.Int(math.MinInt64),
}

var roundingModes = map[string]func(decimal.Decimal, int32) decimal.Decimal{
	"HALF_UP": decimal.Decimal.Round, "HALF_EVEN": decimal.Decimal.RoundBank, "UP": decimal.Decimal.RoundUp,
	"DOWN": decimal.Decimal.RoundDown, "FLOOR": decimal.Decimal.RoundFloor, "CEILING": decimal.Decimal.RoundCeil,
}

func init() {
	const on = onNumber | onText
	for name, mode := range map[string]string{"round": "HALF_UP", "roundEven": "HALF_EVEN", "floor": "FLOOR", "ceil": "CEILING", "trunc": "DOWN"} {
		method(name, on, 0, 1, givesDecimal, func(c call) value.Value { return rounded(c, roundingModes[mode]) })
	}
	method("toFixed", on, 0, 1, givesString, func(c call) value.Value { return value.String(rounded(c, decimal.Decimal.Round)) })
	// JavaScript and Java both round a half upwards here, so -2.5 gives -2.
	plain("Math.round", 1, 1, givesInteger, func(c call) value.Value {
		return fromDecimal(c.compute(add, c.args[0], value.Number("0.5")).Decimal().Floor())
	})
	method("setScale", on, 2, 2, givesDecimal, func(c call) value.Value {
		round := roundingModes[c.text(c.args[1])]
		if round == nil {
			fail("%s is not a rounding mode such as RoundingMode.HALF_UP", describe(c.args[1]))
		}
		return rounded(c, round)
	})
	for mode := range roundingModes {
		constants["RoundingMode."+mode], constants["BigDecimal.ROUND_"+mode] = value.String(mode), value.String(mode)
	}
	method("abs", on, 0, 0, givesDecimal, func(c call) value.Value { return value.Number(strings.TrimPrefix(string(asNumber(c.this)), "-")) })
	method("sign signum", on, 0, 0, givesInteger, func(c call) value.Value { return integer(sign(asNumber(c.this))) })
	method("negate", on, 0, 0, givesDecimal, func(c call) value.Value { return c.compute(subtract, zero, c.this) })
	method("sqrt", on, 0, 0, givesDecimal, squareRoot)
	for name, f := range map[string]func(a, b value.Number) value.Number{
		"pow": power, "plus add": add, "subtract": subtract, "multiply": multiply, "divide": divide,
	} {
		method(name, on, 1, 1, givesDecimal, func(c call) value.Value { return c.compute(f, c.this, c.args[0]) })
	}
	method("intValue longValue shortValue", on, 0, 0, givesInteger, func(c call) value.Value { return truncate(c.this) })
	method("doubleValue floatValue", on, 0, 0, givesDecimal, func(c call) value.Value { return asNumber(c.this) })
	method("booleanValue", onScalar, 0, 0, givesBoolean, func(c call) value.Value { return must(booleanType.Convert(c.this)) })

	plain("min Math.min", 1, many, givesAny, func(c call) value.Value { return extreme(c, slices.MinFunc) })
	plain("max Math.max", 1, many, givesAny, func(c call) value.Value { return extreme(c, slices.MaxFunc) })
	plain("Number parseFloat Number.parseFloat float Double Double.valueOf Double.parseDouble Float Float.valueOf Float.parseFloat "+
		"BigDecimal BigDecimal.valueOf", 1, 1, givesDecimal, func(c call) value.Value { return toNumber(c.args[0]) })
	plain("parseInt Number.parseInt int Integer Integer.valueOf Integer.parseInt Long Long.valueOf Long.parseLong",
		1, 2, givesInteger, parseInt)
	plain("Boolean bool", 1, 1, givesBoolean, func(c call) value.Value { return value.Bool(truthy(c.args[0])) })
	plain("Boolean.valueOf Boolean.parseBoolean", 1, 1, givesBoolean, func(c call) value.Value {
		return value.Bool(!absent(c.args[0]) && strings.EqualFold(c.text(c.args[0]), "true"))
	})
	plain("isNaN", 1, 1, givesBoolean, func(c call) value.Value {
		n, err := decimalType.Convert(c.args[0])
		return value.Bool(err != nil || absent(n))
	})
	plain("Number.isInteger", 1, 1, givesBoolean, func(c call) value.Value {
		n, ok := c.args[0].(value.Number)
		return value.Bool(ok && n.Decimal().IsInteger())
	})
}

// rounded gives exactly the places asked for, so round(5, 2) is 5.00.
func rounded(c call, round func(decimal.Decimal, int32) decimal.Decimal) value.Number {
	const most = 100
	n, places := asNumber(c.this), c.wholeOr(0, 0)
	if places < -most || places > most {
		fail("cannot round to %d places; the most is %d", places, most)
	}
	c.step(10 + len(n))
	return fromDecimal(round(n.Decimal(), int32(places)).Round(int32(places)))
}

func squareRoot(c call) value.Value {
	d := asNumber(c.this).Decimal()
	if d.IsNegative() {
		fail("%s has no square root", describe(c.this))
	}
	places := precision - d.Exponent()
	c.step(10 * (d.NumDigits() + int(places)))
	return shortest(decimal.NewFromBigInt(new(big.Int).Sqrt(d.Shift(2*places).BigInt()), -places), 0)
}

// extreme takes the values one by one or as a list.
func extreme(c call, pick func(value.List, func(a, b value.Value) int) value.Value) value.Value {
	items := value.List(c.args)
	if list, ok := c.args[0].(value.List); ok && len(items) == 1 {
		items = list
	}
	if len(items) == 0 {
		return nil
	}
	c.step(len(items))
	return pick(items, c.compare)
}

func toNumber(v value.Value) value.Value {
	switch {
	case v == value.Bool(true):
		return one
	case v == value.Bool(false):
		return zero
	case absent(v):
		fail("expected a number, found %s", describe(v))
	}
	return must(decimalType.Convert(v))
}

func parseInt(c call) value.Value {
	base := c.wholeOr(1, 10)
	if base == 10 {
		return truncate(toNumber(c.args[0]))
	}
	if text := c.text(c.args[0]); base >= 2 && base <= 36 && len(text) <= value.MaxDigits {
		if i, ok := new(big.Int).SetString(text, base); ok {
			return fromDecimal(decimal.NewFromBigInt(i, 0))
		}
	}
	fail("%s is not a number in base %d", describe(c.args[0]), base)
	return nil
}
