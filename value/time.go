package value

import (
	"fmt"
	"strings"
	"time"
)

// The layouts of each kind of date. time.Parse admits a fraction of a second in all that have seconds.
var (
	dateLayouts     = []string{"2006-01-02", "2006-01-02Z07:00"}
	timeLayouts     = []string{"15:04:05", "15:04:05Z07:00", "15:04", "15:04Z07:00"}
	dateTimeLayouts = []string{
		time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
		"2006-01-02T15:04", "2006-01-02T15:04Z07:00",
	}
)

// ParseTime reads an ISO 8601 date, or date and time, in the zone it names or else in UTC.
// A space may stand for the T.
func ParseTime(text string) (time.Time, error) {
	if t, kind := Moment(text); kind != "" {
		return t, nil
	}
	return time.Time{}, dateError(text, DateTimeKind)
}

// Moment is ParseTime for text that may well be something else. The kind is DateKind, DateTimeKind or "".
func Moment(text string) (time.Time, Kind) {
	const day = len("2006-01-02")
	if len(text) < day || text[4] != '-' || text[7] != '-' {
		return time.Time{}, ""
	}
	layouts, kind := dateLayouts, DateKind
	if len(text) > day && (text[day] == 'T' || text[day] == ' ') {
		layouts, kind, text = dateTimeLayouts, DateTimeKind, strings.Replace(text, " ", "T", 1)
	}
	if t, ok := parseLayouts(text, layouts); ok {
		return t, kind
	}
	return time.Time{}, ""
}

func parseLayouts(text string, layouts []string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

// checkDate admits a date where a date and time is declared and the reverse,
// because XPDL's DATE and DATETIME both stand for an instant in the engines that export it.
func checkDate(text string, kind Kind) error {
	if kind == TimeKind {
		if _, ok := parseLayouts(text, timeLayouts); ok {
			return nil
		}
	} else if _, found := Moment(text); found != "" {
		return nil
	}
	return dateError(text, kind)
}

func dateError(text string, kind Kind) error {
	if kind == TimeKind {
		return fmt.Errorf("%s is not a time of day; write hours, minutes and seconds, as in 14:30:00", Brief(String(text)))
	}
	cause := "is not an ISO 8601 date"
	parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("/.- ", r) })
	if len(parts) >= 3 && len(parts[0]) <= 2 && allDigits(parts[0]+parts[1]+parts[2]) {
		cause = "is ambiguous, since countries order day and month differently"
	}
	return fmt.Errorf("%s %s; write year-month-day, as in 2024-01-31 or 2024-01-31T14:30:00Z", Brief(String(text)), cause)
}
