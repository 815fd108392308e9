package adapters

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // a window's zone must not depend on what the host has installed
)

// A schedule is a service's maintenance windows, parsed.
type schedule []window

type window struct {
	days     [7]bool
	from, to int // minutes on the clock since the midnight before it begins
	zone     *time.Location
}

const minutesPerDay = 24 * 60

func newSchedule(windows []Window) (schedule, error) {
	parsed := make(schedule, len(windows))
	for i, w := range windows {
		if err := parsed[i].parse(w); err != nil {
			err.Key = fmt.Sprintf("maintenance.%d.%s", i, err.Key)
			return nil, err
		}
	}
	return parsed, nil
}

func (w *window) parse(text Window) (err *SettingError) {
	if w.from, err = parseClock("from", text.From); err != nil {
		return err
	}
	if w.to, err = parseClock("to", text.To); err != nil {
		return err
	}
	if w.to <= w.from {
		w.to += minutesPerDay
	}
	if w.zone, _ = time.LoadLocation(text.Zone); w.zone == nil || text.Zone == "" {
		return &SettingError{"time_zone", fmt.Sprintf("%q is not a zone such as Europe/Berlin or UTC", text.Zone)}
	}
	for day := range w.days {
		w.days[day] = len(text.Days) == 0
	}
	for _, name := range text.Days {
		day, ok := parseDay(name)
		if !ok {
			return &SettingError{"days", fmt.Sprintf("%q is not a day such as sat or Saturday", name)}
		}
		w.days[day] = true
	}
	return nil
}

func parseClock(key, text string) (int, *SettingError) {
	if text == "24:00" {
		return minutesPerDay, nil
	}
	t, err := time.Parse("15:04", text)
	if err != nil {
		return 0, &SettingError{key, fmt.Sprintf("%q is not a time of day such as 22:30", text)}
	}
	return t.Hour()*60 + t.Minute(), nil
}

func parseDay(name string) (time.Weekday, bool) {
	for day := range time.Weekday(7) {
		if strings.EqualFold(name, day.String()) || strings.EqualFold(name, day.String()[:3]) {
			return day, true
		}
	}
	return 0, false
}

// remaining returns how long a window that holds now still lasts, or 0 outside all of them.
func (s schedule) remaining(now time.Time) time.Duration {
	for _, w := range s {
		local := now.In(w.zone)
		year, month, today := local.Date()
		for back := range 2 {
			begins := time.Date(year, month, today-back, 0, w.from, 0, 0, w.zone)
			ends := time.Date(year, month, today-back, 0, w.to, 0, 0, w.zone)
			if w.days[(int(local.Weekday())+7-back)%7] && !now.Before(begins) && now.Before(ends) {
				return ends.Sub(now)
			}
		}
	}
	return 0
}
