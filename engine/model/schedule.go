package model

import (
	"errors"
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"
)

const (
	day = 24 * time.Hour
	// maxYears keeps every wait within what a time.Duration holds.
	maxYears = 200
	// endless is the repetition count of a cycle with no limit.
	endless = -1
)

// errNotTime marks text that makes no attempt at being a time, and so may be an expression.
var errNotTime = errors.New("is not a time; write a duration such as PT2H or 3 days, or a date such as 2027-04-20T09:00:00Z")

// A period is a length of time. Months and days follow the calendar.
type period struct {
	months, days int
	clock        time.Duration
}

// after adds the period n times. A month after 31 January is the last day of February.
func (p period) after(t time.Time, n int) time.Time {
	moved := t.AddDate(0, n*p.months, 0)
	if moved.Day() != t.Day() {
		moved = moved.AddDate(0, 0, -moved.Day())
	}
	return moved.AddDate(0, 0, n*p.days).Add(time.Duration(n) * p.clock)
}

// shortest is the least time that the period can take.
func (p period) shortest() time.Duration { return time.Duration(28*p.months+p.days)*day + p.clock }

// A schedule says when a timer fires: at a date, after a period, or several times.
type schedule struct {
	start  time.Time // the first firing; zero means one period after the timer is set
	period period
	times  int
}

// first returns the first firing of a timer set at from. A cycle skips the firings that are already past.
func (s schedule) first(from time.Time) time.Time {
	if s.start.IsZero() {
		return s.period.after(from, 1)
	}
	if due, ok := s.next(from.Add(-time.Nanosecond), 0); ok {
		return due
	}
	return s.start
}

// next returns the firing that follows last, if there is one.
func (s schedule) next(last time.Time, fired int) (time.Time, bool) {
	if s.times == 1 {
		return time.Time{}, false
	}
	if s.start.IsZero() {
		return s.period.after(last, 1), s.times == endless || fired < s.times
	}
	passed := int(max(0, last.Sub(s.start)) / s.period.shortest())
	n := sort.Search(passed+1, func(n int) bool { return s.period.after(s.start, n).After(last) })
	return s.period.after(s.start, n), s.times == endless || n < s.times
}

const amount = `(\d+(?:[.,]\d+)?)`

var (
	isoLike     = regexp.MustCompile(`^-?P(T|[\d.,T-]*\d[\d.,YMWDTHS-]*)?$`)
	isoDuration = regexp.MustCompile(`^P(?:` + amount + `Y)?(?:` + amount + `M)?(?:` + amount + `W)?(?:` + amount + `D)?` +
		`(?:T(?:` + amount + `H)?(?:` + amount + `M)?(?:` + amount + `S)?)?$`)
	isoUnits  = []string{"Y", "M", "w", "D", "h", "m", "s"}
	isoCycle  = regexp.MustCompile(`^R(\d*)/(?:(\d[^/]+)/)?(P[^/]*)$`)
	isoDate   = regexp.MustCompile(`^\d{4}[-/]\d\d?[-/]\d\d?([T ]\d.*|Z|[-+]\d\d:\d\d)?$`)
	localDate = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d{2,4}([T ]\d.*)?$`)
	number    = regexp.MustCompile(`^\d+(\.\d+)?$`)
	prosePart = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]+)[ ,]*(?:and )?`)
)

// parseSchedule reads a time. A bare number counts XPDL's DurationUnit, or seconds if there is none.
func parseSchedule(text, unit string) (schedule, error) {
	text = strings.Join(strings.Fields(text), " ")
	s, err := readSchedule(strings.ToUpper(text), unit)
	if err != nil {
		return s, fmt.Errorf("%q %w", text, err)
	}
	return s, nil
}

func readSchedule(text, unit string) (s schedule, err error) {
	s.times = 1
	switch {
	case isoCycle.MatchString(text):
		return parseCycle(isoCycle.FindStringSubmatch(text))
	case len(text) > 1 && isoLike.MatchString(text):
		s.period, err = parseISODuration(text)
	case isoDate.MatchString(text):
		s.start, err = parseDate(text)
	case localDate.MatchString(text):
		err = errors.New("does not say which part is the day, the month and the year; write it as YYYY-MM-DD")
	case number.MatchString(text):
		if unit == "" {
			unit = "s"
		}
		err = s.period.add(text, unit)
	default:
		s.period, err = parseProse(strings.ToLower(text))
	}
	return s, err
}

func parseCycle(match []string) (s schedule, err error) {
	s.times = endless
	if match[1] != "" {
		if s.times, err = strconv.Atoi(match[1]); err != nil || s.times == 0 {
			return s, errors.New("has no usable number of repetitions; write it like R3/PT1H, or R/PT1H for no limit")
		}
	}
	if match[2] != "" {
		if s.start, err = parseDate(match[2]); err != nil {
			return s, err
		}
	}
	if s.period, err = parseISODuration(match[3]); err == nil && s.period.shortest() < time.Second {
		err = errors.New("repeats more often than once a second; lengthen its period")
	}
	return s, err
}

func parseISODuration(text string) (p period, err error) {
	match := isoDuration.FindStringSubmatch(text)
	if match == nil || text == "P" || strings.HasSuffix(text, "T") {
		return p, errors.New("is not an ISO 8601 duration; write it like P2D or PT1H30M, with T before hours, minutes and seconds")
	}
	for i, count := range match[1:] {
		if count != "" && err == nil {
			err = p.add(strings.Replace(count, ",", ".", 1), isoUnits[i])
		}
	}
	return p, err
}

// parseDate reads an ISO 8601 date or time. One with no zone is in UTC.
func parseDate(text string) (time.Time, error) {
	text = strings.NewReplacer("/", "-", " ", "T").Replace(text)
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, zone := range []string{"Z07:00", "Z0700", ""} {
			if t, err := time.Parse("2006-1-2"+clock+zone, text); err == nil && t.Year() >= 1970 {
				return t, nil
			}
		}
	}
	return time.Time{}, errors.New("is not a date from 1970 on; write it like 2027-04-20 or 2027-04-20T09:00:00Z")
}

var proseUnits = map[string]string{
	"year": "Y", "y": "Y", "month": "M", "week": "w", "w": "w", "day": "D", "d": "D", "hour": "h", "hr": "h", "h": "h",
	"minute": "m", "min": "m", "m": "m", "second": "s", "sec": "s", "s": "s", "millisecond": "ms", "ms": "ms",
}

func parseProse(text string) (p period, err error) {
	for err == nil {
		match := prosePart.FindStringSubmatch(text)
		if match == nil {
			return p, errNotTime
		}
		unit, known := proseUnits[match[2]]
		if !known {
			if unit, known = proseUnits[strings.TrimSuffix(match[2], "s")]; !known {
				return p, errNotTime
			}
		}
		err = p.add(match[1], unit)
		if text = text[len(match[0]):]; text == "" {
			break
		}
	}
	return p, err
}

var unitPeriods = map[string]period{
	"Y": {months: 12}, "M": {months: 1}, "w": {days: 7}, "D": {days: 1},
	"h": {clock: time.Hour}, "m": {clock: time.Minute}, "s": {clock: time.Second}, "ms": {clock: time.Millisecond},
}

// add lengthens the period by a decimal number of units.
func (p *period) add(count, unit string) error {
	one := unitPeriods[unit]
	n, err := decimal.NewFromString(count)
	if err != nil {
		return errNotTime
	}
	room := decimal.NewFromInt(int64(maxYears*365*day - p.shortest()))
	if n.Mul(decimal.NewFromInt(int64(one.shortest()))).GreaterThan(room) {
		return fmt.Errorf("is longer than %d years; shorten it", maxYears)
	}
	months := n.Mul(decimal.NewFromInt(int64(one.months)))
	if !months.IsInteger() {
		return errors.New("has a fraction of a month, which has no fixed length; write it in days")
	}
	days := n.Mul(decimal.NewFromInt(int64(one.days)))
	clock := n.Mul(decimal.NewFromInt(int64(one.clock))).Add(days.Sub(days.Floor()).Mul(decimal.NewFromInt(int64(day))))
	p.months += int(months.IntPart())
	p.days += int(days.IntPart())
	p.clock += time.Duration(clock.IntPart())
	return nil
}
