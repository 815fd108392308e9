package expr

import (
	"regexp"
	"strconv"
	"time"

	"castile/value"
)

// Dates are ISO 8601 text throughout, so a Date made by a script is data like any other.
func init() {
	now := func(c call) value.Value { return dateTime(c.now()) }
	define("now", builtin{result: givesDateTime, clocked: true, run: now})
	define("today", builtin{result: gives(dateType), clocked: true, run: func(c call) value.Value { return date(c.now()) }})
	define("Date.now System.currentTimeMillis", builtin{result: givesInteger, clocked: true, run: func(c call) value.Value {
		return value.Int(c.now().UnixMilli())
	}})
	define("Date", builtin{max: 6, result: givesDateTime, clocked: true, run: func(c call) value.Value {
		switch len(c.args) {
		case 0:
			return now(c)
		case 1:
			return instant(c.args[0])
		}
		day := shifted(value.String("2000-01-01"), 12*(whole(c.args[0])-2000)+whole(c.args[1]), c.wholeOr(2, 1)-1, 0)
		return instant(shifted(day, 0, 0, 3600*c.wholeOr(3, 0)+60*c.wholeOr(4, 0)+c.wholeOr(5, 0)))
	}})
	plain("Date.parse", 1, 1, givesInteger, func(c call) value.Value { return value.Int(asTime(c.args[0]).UnixMilli()) })
	define("setDate", builtin{on: onText, min: 1, max: 1, result: givesInteger, change: func(c call) (_, _ value.Value) {
		next := shifted(c.this, 0, whole(c.args[0])-asTime(c.this).Day(), 0)
		return next, value.Int(asTime(next).UnixMilli())
	}})
	define("setTime", builtin{on: onText, min: 1, max: 1, result: givesDateTime, change: func(c call) (_, _ value.Value) {
		next := instant(c.args[0])
		return next, next
	}})
	for name, part := range map[string]func(time.Time) int{
		"getTime": func(t time.Time) int { return int(t.UnixMilli()) }, "getMonth": func(t time.Time) int { return int(t.Month()) - 1 },
		"getDay": func(t time.Time) int { return int(t.Weekday()) }, "getFullYear": time.Time.Year, "getDate": time.Time.Day,
		"getHours": time.Time.Hour, "getMinutes": time.Time.Minute, "getSeconds": time.Time.Second,
	} {
		method(name, onText, 0, 0, givesInteger, func(c call) value.Value { return integer(part(asTime(c.this))) })
		method("getUTC"+name[len("get"):], onText, 0, 0, givesInteger, func(c call) value.Value { return integer(part(asTime(c.this).UTC())) })
	}
	method("toISOString", onText, 0, 0, givesDateTime, func(c call) value.Value {
		return value.String(asTime(c.this).UTC().Format("2006-01-02T15:04:05.000Z"))
	})
	method("toDate", onText, 0, 0, gives(dateType), func(c call) value.Value { return date(asTime(c.this)) })
	for name, want := range map[string]int{"before": -1, "after": 1} {
		method(name, onText, 1, 1, givesBoolean, func(c call) value.Value { return value.Bool(asTime(c.this).Compare(asTime(c.args[0])) == want) })
	}
	method("daysBetween", onText, 1, 1, givesInteger, func(c call) value.Value {
		return value.Int((asTime(c.args[0]).Unix() - asTime(c.this).Unix()) / (24 * 60 * 60))
	})
	method("addDays", onText, 1, 1, givesDateTime, func(c call) value.Value { return shifted(c.this, 0, whole(c.args[0]), 0) })
	method("addMonths", onText, 1, 1, givesDateTime, func(c call) value.Value { return shifted(c.this, whole(c.args[0]), 0, 0) })
	method("addDuration", onText, 1, 1, givesDateTime, addDuration)
}

func date(t time.Time) value.Value { return value.String(inRange(t).Format(time.DateOnly)) }

func dateTime(t time.Time) value.Value { return value.String(inRange(t).Format(time.RFC3339Nano)) }

func inRange(t time.Time) time.Time {
	if t.Year() < 1 || t.Year() > 9999 {
		fail("the date falls outside the years 1 to 9999")
	}
	return t
}

func instant(v value.Value) value.Value {
	if _, ok := v.(value.Number); ok {
		return dateTime(time.UnixMilli(int64(whole(truncate(v)))).UTC())
	}
	return dateTime(asTime(v))
}

var isoDuration = regexp.MustCompile(
	`^(-)?P(?:(\d{1,9})Y)?(?:(\d{1,9})M)?(?:(\d{1,9})W)?(?:(\d{1,9})D)?(?:T(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9})S)?)?$`)

func addDuration(c call) value.Value {
	text := c.text(c.args[0])
	parts := isoDuration.FindStringSubmatch(text)
	if parts == nil || text[len(text)-1] == 'P' || text[len(text)-1] == 'T' {
		fail("%s is not an ISO 8601 duration in whole units, such as P3D or PT1H30M", describe(c.args[0]))
	}
	n := func(i int) int {
		count, _ := strconv.Atoi(parts[1] + "0" + parts[i])
		return count
	}
	return shifted(c.this, 12*n(2)+n(3), 7*n(4)+n(5), 3600*n(6)+60*n(7)+n(8))
}

// shifted keeps to the last day of a shorter month, and keeps a date a date unless seconds are added.
func shifted(v value.Value, months, days, seconds int) value.Value {
	const farthest = 4_000_000
	if min(months, days) < -farthest || max(months, days) > farthest {
		fail("the date falls outside the years 1 to 9999")
	}
	t := asTime(v)
	first := t.AddDate(0, months, 1-t.Day())
	t = first.AddDate(0, 0, min(t.Day(), first.AddDate(0, 1, -1).Day())-1+days)
	if _, kind := value.Moment(string(v.(value.String))); kind == value.DateKind && seconds == 0 {
		return date(t)
	}
	return dateTime(time.Unix(t.Unix()+int64(seconds), int64(t.Nanosecond())).In(t.Location()))
}
