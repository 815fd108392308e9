package filter

import (
	"fmt"
	"strings"

	"castile/value"
)

// IsMoment reports whether values of a kind are compared as instants.
func IsMoment(kind value.Kind) bool { return kind == value.DateKind || kind == value.DateTimeKind }

func isNumber(kind value.Kind) bool { return kind == value.IntegerKind || kind == value.DecimalKind }

// SortKey returns text whose bytes sort as a number or a date does, and are equal for equal ones.
func SortKey(kind value.Kind, text string) string {
	if IsMoment(kind) {
		const beforeYearZero = 1e11 // seconds
		t, _ := value.Moment(text)
		return fmt.Sprintf("%012d.%09d", t.Unix()+beforeYearZero, t.Nanosecond())
	}
	digits, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	size := fmt.Sprintf("%04d%s%s", len(whole), whole, fraction)
	if !negative || whole+fraction == "" {
		return "p" + size
	}
	// The closing mark puts -1.5 after -1.55.
	return "n" + strings.Map(func(digit rune) rune { return '9' - digit + '0' }, size) + "~"
}
