package expr

import (
	"regexp"
	"strings"
	"time"

	"castile/value"
)

// dateFields gives Go's layout for each field of Java's date patterns, and of strftime's.
var dateFields = map[string]string{
	"yyyy": "2006", "yy": "06", "MMMM": "January", "MMM": "Jan", "MM": "01", "M": "1", "dd": "02", "d": "2", "DDD": "002",
	"EEEE": "Monday", "EEE": "Mon", "HH": "15", "hh": "03", "h": "3", "a": "PM", "mm": "04", "ss": "05", ".SSS": ".000",
	"XXX": "Z07:00", "Z": "-0700",

	"%Y": "2006", "%y": "06", "%B": "January", "%b": "Jan", "%m": "01", "%d": "02", "%j": "002", "%A": "Monday", "%a": "Mon",
	"%H": "15", "%I": "03", "%p": "PM", "%M": "04", "%S": "05", ".%f": ".000000", "%z": "-0700",
}

var (
	javaDatePart     = regexp.MustCompile(`(?s)''|'(?:[^']|'')*'|\.S+|y+|M+|d+|D+|E+|H+|h+|m+|s+|X+|Y+|.`)
	strftimeDatePart = regexp.MustCompile(`(?s)\.%f|%?.`)
)

func init() {
	method("formatDate strftime", onText, 1, 1, givesString, func(c call) value.Value { return c.formatDate(c.this, c.args[0]) })
	method("parseDate strptime", onText, 1, 1, givesDateTime, func(c call) value.Value { return c.parseDate(c.this, c.args[0]) })
	// A SimpleDateFormat is its pattern.
	plain("SimpleDateFormat", 1, 1, givesString, func(c call) value.Value { return value.String(c.text(c.args[0])) })
	method("format", onText, 1, 1, givesString, func(c call) value.Value { return c.formatDate(c.args[0], c.this) })
	method("parse", onText, 1, 1, givesDateTime, func(c call) value.Value { return c.parseDate(c.args[0], c.this) })
}

// renderPattern returns a date pattern with each field replaced by what render makes of its layout.
func (m *machine) renderPattern(pattern value.Value, render func(layout string) string) string {
	text, parts := m.text(pattern), javaDatePart
	if m.step(10 * len(text)); strings.Contains(text, "%") {
		parts = strftimeDatePart
	}
	return parts.ReplaceAllStringFunc(text, func(part string) string {
		switch layout, java := dateFields[part], parts == javaDatePart; {
		case layout != "" && (java || len(part) > 1):
			return render(layout)
		case part == "%%", part == "''":
			return part[:1]
		case java && part[0] == '\'':
			return strings.ReplaceAll(strings.TrimSuffix(part[1:], "'"), "''", "'")
		case part[0] == '%', java && strings.ContainsFunc(part, func(r rune) bool { return 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z' }):
			fail("%s is not a field of a date pattern; write one like yyyy-MM-dd'T'HH:mm:ss, with other letters in single quotes", part)
		}
		return part
	})
}

func (m *machine) formatDate(date, pattern value.Value) value.Value {
	return m.built(m.renderPattern(pattern, asTime(date).Format))
}

// parseDate gives a date if the pattern has no hour.
func (m *machine) parseDate(text, pattern value.Value) value.Value {
	result := date
	t, err := time.Parse(m.renderPattern(pattern, func(layout string) string {
		if layout == "15" || layout == "03" || layout == "3" {
			result = dateTime
		}
		return layout
	}), m.text(text))
	if err != nil {
		fail("%s is not a date of the form %s", describe(text), describe(pattern))
	}
	return result(t)
}
