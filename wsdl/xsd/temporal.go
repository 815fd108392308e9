package xsd

import (
	"regexp"
	"strings"
	"time"
)

// layouts spells the date and time types. Y is a year, M, D, h, m and s are two digits, and the rest is literal.
var layouts = map[string]string{
	"dateTime": "Y-M-DTh:m:s", "timeInstant": "Y-M-DTh:m:s", "date": "Y-M-D", "time": "h:m:s",
	"gYear": "Y", "gYearMonth": "Y-M", "gMonth": "--M", "gMonthDay": "--M-D", "gDay": "---D",
}

// fitsLayout reports whether text is a real date or time in that layout, with or without a zone.
func fitsLayout(text, layout string) bool {
	year, month, day, hour, minute, second := 2000, 1, 1, 0, 0, 0
	in := scanner{rest: text}
	for i := range len(layout) {
		switch layout[i] {
		case 'Y':
			in.accept('-')
			year = in.number(4, 9)
		case 'M':
			month = in.number(2, 2)
		case 'D':
			day = in.number(2, 2)
		case 'h':
			hour = in.number(2, 2)
		case 'm':
			minute = in.number(2, 2)
		case 's':
			if second = in.number(2, 2); in.accept('.') {
				in.number(1, len(text))
			}
		default:
			in.expect(layout[i])
		}
	}
	in.zone()
	isDate := year > 0 && month >= 1 && month <= 12 && time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day
	isTime := hour < 24 && minute < 60 && second < 60 || hour == 24 && minute+second == 0
	return !in.failed && in.rest == "" && isDate && isTime
}

type scanner struct {
	rest   string
	failed bool
}

func (s *scanner) accept(c byte) bool {
	if s.rest == "" || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) expect(c byte) { s.failed = !s.accept(c) || s.failed }

func (s *scanner) number(fewest, most int) int {
	n, digits := 0, 0
	for ; digits < min(most, len(s.rest)) && s.rest[digits]-'0' < 10; digits++ {
		n = n*10 + int(s.rest[digits]-'0')
	}
	s.rest, s.failed = s.rest[digits:], s.failed || digits < fewest
	return n
}

func (s *scanner) zone() {
	if !s.accept('Z') && (s.accept('+') || s.accept('-')) {
		hours := s.number(2, 2)
		s.expect(':')
		minutes := s.number(2, 2)
		s.failed = s.failed || minutes > 59 || hours*60+minutes > 14*60
	}
}

var durationForm = regexp.MustCompile(`^-?P(\d+Y)?(\d+M)?(\d+D)?(T(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?$`)

func isDuration(text string) bool {
	return durationForm.MatchString(text) && !strings.HasSuffix(text, "P") && !strings.HasSuffix(text, "T")
}
