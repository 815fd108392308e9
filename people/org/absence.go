package org

import (
	"fmt"
	"strings"
	"time"

	"castile/finding"
)

// An Absence lets a substitute see and do a user's work. Either end may be left open.
type Absence struct {
	Substitute string      `json:"substitute" yaml:"substitute"`
	From       string      `json:"from,omitempty" yaml:"from,omitempty" doc:"The first day, or a time"`
	Until      string      `json:"until,omitempty" yaml:"until,omitempty" doc:"The last day, or a time"`
	Pos        finding.Pos `json:"-" yaml:",omitempty"`
}

// A period includes its start and not its end. A zero end is open.
type period struct{ start, end time.Time }

func (p period) includes(t time.Time) bool {
	return !t.Before(p.start) && (p.end.IsZero() || t.Before(p.end))
}

func (a Absence) period() (period, error) {
	first, err := parseMoment(a.From)
	if err != nil {
		return period{}, err
	}
	last, err := parseMoment(a.Until)
	if err != nil {
		return period{}, err
	}
	if !last.end.IsZero() && !last.end.After(first.start) {
		return period{}, fmt.Errorf("it ends on %s, before it starts on %s; swap the two", a.Until, a.From)
	}
	return period{first.start, last.end}, nil
}

var (
	dayLayouts  = []string{"2006-1-2", "2006/1/2", "2 Jan 2006", "2 January 2006", "Jan 2, 2006", "January 2, 2006"}
	timeLayouts = []string{time.RFC3339, "2006-1-2T15:04:05", "2006-1-2T15:04", "2006-1-2 15:04:05Z07:00", "2006-1-2 15:04:05", "2006-1-2 15:04"}
)

// parseMoment returns a whole day or an instant. Without an offset it is in the server's time zone.
func parseMoment(text string) (period, error) {
	if text = strings.TrimSpace(text); text == "" {
		return period{}, nil
	}
	for _, layout := range dayLayouts {
		if day, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return period{day, day.AddDate(0, 0, 1)}, nil
		}
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return period{t, t}, nil
		}
	}
	return period{}, fmt.Errorf("%q is not a date that reads only one way; write the year first, as in 2027-03-01 or 2027-03-01 14:00", text)
}
