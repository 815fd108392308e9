package expr

import (
	"cmp"
	"encoding/base64"
	"strings"
	"unicode"
	"unicode/utf8"

	"castile/value"
)

func init() {
	for names, f := range map[string]func(string) string{
		"toUpperCase upper": strings.ToUpper, "toLowerCase lower": strings.ToLower, "trim strip": strings.TrimSpace,
		"trimStart lstrip": func(s string) string { return strings.TrimLeftFunc(s, unicode.IsSpace) },
		"trimEnd rstrip":   func(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) },
		"toBase64 btoa":    func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }, "fromBase64 atob": fromBase64,
	} {
		method(names, onText, 0, 0, givesString, func(c call) value.Value { return c.built(f(c.text(c.this))) })
	}
	for names, f := range map[string]func(a, b string) bool{
		"startsWith startswith": strings.HasPrefix, "endsWith endswith": strings.HasSuffix,
	} {
		method(names, onText, 1, 1, givesBoolean, func(c call) value.Value { return value.Bool(f(c.text(c.this), c.text(c.args[0]))) })
	}
	method("equalsIgnoreCase", onText, 1, 1, givesBoolean, func(c call) value.Value {
		return value.Bool(!absent(c.args[0]) && strings.EqualFold(c.text(c.this), c.text(c.args[0])))
	})
	method("indexOf", onText, 1, 1, givesInteger, func(c call) value.Value { return textIndex(c, strings.Index) })
	method("lastIndexOf", onText, 1, 1, givesInteger, func(c call) value.Value { return textIndex(c, strings.LastIndex) })
	method("slice", onText, 0, 2, givesString, func(c call) value.Value {
		runes := []rune(c.text(c.this))
		from, to := span(c, len(runes))
		return c.built(string(runes[from:to]))
	})
	method("substring", onText, 1, 2, givesString, func(c call) value.Value {
		runes := []rune(c.text(c.this))
		from, to := min(max(whole(c.args[0]), 0), len(runes)), min(max(c.wholeOr(1, len(runes)), 0), len(runes))
		return c.built(string(runes[min(from, to):max(from, to)]))
	})
	method("substr", onText, 1, 2, givesString, func(c call) value.Value {
		runes := []rune(c.text(c.this))
		from, _ := span(c, len(runes))
		return c.built(string(runes[from:][:min(max(c.wholeOr(1, len(runes)), 0), len(runes)-from)]))
	})
	method("isBlank", onText, 0, 0, givesBoolean, func(c call) value.Value { return value.Bool(strings.TrimSpace(c.text(c.this)) == "") })
	method("charAt", onText, 1, 1, givesString, func(c call) value.Value {
		return cmp.Or(c.get(c.this, asNumber(c.args[0])), value.Value(value.String("")))
	})
	method("padStart", onText|onNumber, 1, 2, givesString, func(c call) value.Value { return c.built(padding(c) + c.text(c.this)) })
	method("padEnd", onText|onNumber, 1, 2, givesString, func(c call) value.Value { return c.built(c.text(c.this) + padding(c)) })
	method("repeat", onText, 1, 1, givesString, func(c call) value.Value { return value.String(c.repeat(c.text(c.this), whole(c.args[0]))) })
	method("concat", onText, 1, 1, givesString, func(c call) value.Value { return c.built(c.text(c.this) + c.text(c.args[0])) })

	method("toString", onScalar, 0, 0, givesString, func(c call) value.Value { return value.String(c.text(c.this)) })
	method("equals", onData, 1, 1, givesBoolean, func(c call) value.Value { return value.Bool(c.equal(c.this, c.args[0])) })
	method("compareTo localeCompare", onScalar, 1, 1, givesInteger, func(c call) value.Value {
		order := c.compare(c.this, c.args[0])
		if order == 0 && !c.equal(c.this, c.args[0]) {
			order = strings.Compare(c.text(c.this), c.text(c.args[0]))
		}
		return integer(order)
	})
	plain("String String.valueOf Integer.toString Long.toString str", 1, 1, givesString, func(c call) value.Value { return value.String(c.text(c.args[0])) })
	plain("JSON.stringify", 1, 1, givesString, func(c call) value.Value { return c.built(value.JSON(c.export(c.args[0]))) })
	plain("JSON.parse", 1, 1, givesAny, func(c call) value.Value {
		text := c.text(c.args[0])
		c.spend(len(text) * cell)
		return c.export(must(value.ParseJSON([]byte(text))))
	})
	plain("Error Exception RuntimeException", 0, 1, givesAny, func(c call) value.Value {
		return value.ObjectOf(value.Member{Key: "message", Value: c.arg(0)})
	})
	// Exported scripts print their progress. There is nowhere to print to, and that is no reason to refuse them.
	plain("System.out.println System.err.println console.log", 0, many, givesAny, func(call) value.Value { return nil })
}

func fromBase64(text string) string {
	decoded := must(base64.StdEncoding.DecodeString(text))
	if !utf8.Valid(decoded) {
		fail("the base64 data is not UTF-8 text; pass it on as it is")
	}
	return string(decoded)
}

func textIndex(c call, find func(text, part string) int) value.Value {
	text := c.text(c.this)
	if at := find(text, c.text(c.args[0])); at >= 0 {
		return integer(utf8.RuneCountInString(text[:at]))
	}
	return integer(-1)
}

// span reads slice's arguments, which count from the end if negative.
func span(c call, size int) (from, to int) {
	bound := func(i int) int {
		if i < 0 {
			return max(0, size+i)
		}
		return min(i, size)
	}
	from = bound(c.wholeOr(0, 0))
	return from, max(from, bound(c.wholeOr(1, size)))
}

func (m *machine) repeat(text string, count int) string {
	if count < 0 {
		fail("cannot repeat text %d times", count)
	}
	m.spend(len(text) * min(count, MaxMemory+1))
	return strings.Repeat(text, count)
}

func padding(c call) string {
	fill, missing := []rune(c.textOr(1, " ")), max(0, whole(c.args[0]))-utf8.RuneCountInString(c.text(c.this))
	if missing <= 0 || len(fill) == 0 {
		return ""
	}
	return c.repeat(string(fill), missing/len(fill)) + string(fill[:missing%len(fill)])
}
