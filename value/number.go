package value

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// MaxDigits bounds a number written out in full, so that 1e999999999 cannot exhaust memory.
const MaxDigits = 1000

// A Number is an exact decimal in plain notation, with its scale: 1.10 stays 1.10.
// Its text is valid both as a JSON number and as an xsd:decimal. Make one with ParseNumber, Int or FromDecimal.
type Number string

// Int returns n as a Number.
func Int(n int64) Number { return Number(strconv.FormatInt(n, 10)) }

// FromDecimal returns d as a Number with d's scale.
func FromDecimal(d decimal.Decimal) Number { return Number(d.StringFixed(max(0, -d.Exponent()))) }

// ParseNumber reads a JSON number, an xsd:decimal or a finite xsd:double.
func ParseNumber(text string) (Number, error) {
	if len(text) > MaxDigits {
		return "", fmt.Errorf("a number may have at most %d digits", MaxDigits)
	}
	if isPlain(text) {
		return Number(text), nil
	}
	d, err := decimal.NewFromString(text)
	if err != nil || strings.Contains(text, ".-") || strings.Contains(text, ".+") {
		return "", fmt.Errorf("%q is not a number", text)
	}
	if exponent := int(d.Exponent()); d.NumDigits()+exponent > MaxDigits-3 || -exponent > MaxDigits-3 {
		return "", fmt.Errorf("%s has more than %d digits when written out", text, MaxDigits)
	}
	return FromDecimal(d), nil
}

// Decimal returns n for arithmetic.
func (n Number) Decimal() decimal.Decimal { return decimal.RequireFromString(string(n)) }

// Int64 returns n if it is whole and fits 64 bits.
func (n Number) Int64() (int64, bool) {
	whole, fraction, _ := strings.Cut(string(n), ".")
	i, err := strconv.ParseInt(whole, 10, 64)
	return i, err == nil && strings.Trim(fraction, "0") == ""
}

func isPlain(text string) bool {
	whole, fraction, pointed := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	return allDigits(whole) && (whole[0] != '0' || len(whole) == 1) && (!pointed || allDigits(fraction))
}

func allDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}
