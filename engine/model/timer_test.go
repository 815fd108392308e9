package model_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"castile/engine/model"
	"castile/internal/sketch"
	"castile/value"
)

func timer(t *testing.T, text string) *model.Timer {
	t.Helper()
	return node(t, process(t, fmt.Sprintf("process p unit=h\ndata wait\nt: catch timer[%s]", text)), "t").Trigger.Timer
}

func TestTimerDue(t *testing.T) {
	for text, want := range map[string]string{
		"PT1H30M":                     "2027-01-31T13:30:00Z",
		"pt0,5s":                      "2027-01-31T12:00:00.5Z",
		"P1M":                         "2027-02-28T12:00:00Z",
		"P1Y1M":                       "2028-02-29T12:00:00Z",
		"P2W":                         "2027-02-14T12:00:00Z",
		"P1.5D":                       "2027-02-02T00:00:00Z",
		"3 Days":                      "2027-02-03T12:00:00Z",
		"1 HOUR, and 30  minutes":     "2027-01-31T13:30:00Z",
		"1h30m":                       "2027-01-31T13:30:00Z",
		"250 ms":                      "2027-01-31T12:00:00.25Z",
		"2":                           "2027-01-31T14:00:00Z",
		"2027-04-20":                  "2027-04-20T00:00:00Z",
		"2027/4/20 09:30":             "2027-04-20T09:30:00Z",
		"2027-04-20T09:00:00.5+02:00": "2027-04-20T07:00:00.5Z",
		"R3/PT1H":                     "2027-01-31T13:00:00Z",
		"R/2020-01-01T09:00:00Z/P1D":  "2027-02-01T09:00:00Z",
		"wait":                        "2027-01-31T15:00:00Z",
		`wait + " minutes"`:           "2027-01-31T12:03:00Z",
		"2 * 3":                       "2027-01-31T18:00:00Z",
	} {
		due, err := timer(t, text).Due(data(t, `{"wait": 3}`), noon)
		if got := due.UTC().Format(time.RFC3339Nano); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestSharkDateScript(t *testing.T) {
	const script = "var d = new java.util.Date(); d.setTime(ACTIVITY_ACTIVATED_TIME.getTime() + 5 * 1000); d;"
	due, err := timer(t, script).Due(data(t, `{"ACTIVITY_ACTIVATED_TIME": "2027-01-31T11:00:00Z"}`), noon)
	if want := noon.Add(5*time.Second - time.Hour); err != nil || !due.Equal(want) {
		t.Errorf("got %v, %v; want %v", due, err, want)
	}
}

func TestTimerRepeats(t *testing.T) {
	for text, want := range map[string]string{
		"PT1H":                        "01-31 13",
		"R3/PT1H":                     "01-31 13, 01-31 14, 01-31 15",
		"R/P1D":                       "02-01 12, 02-02 12, 02-03 12, 02-04 12",
		"R3/2027-01-31T18:00:00Z/P1M": "01-31 18, 02-28 18, 03-31 18",
		"R4/2027-01-30T00:00:00Z/P1D": "02-01 00, 02-02 00",
	} {
		timer := timer(t, text)
		due, err := timer.Due(env{}, noon)
		var firings []string
		for again := true; again && err == nil && len(firings) < 4; {
			firings = append(firings, due.Format("01-02 15"))
			due, again, err = timer.Next(env{}, due, len(firings))
		}
		if got := strings.Join(firings, ", "); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestBadTimesAreFindings(t *testing.T) {
	for text, want := range map[string]string{
		"20/04/09": "YYYY-MM-DD", "4.5.2027": "YYYY-MM-DD", "2027-02-30": "not a date",
		"PT": "not an ISO 8601 duration", "P1D2D": "not an ISO 8601 duration", "P1H": "with T before hours", "-PT1H": "not an ISO",
		"P400Y": "longer than 200 years", "P0.5M": "fraction of a month",
		"R0/PT1H": "repetitions", "R/PT0S": "once a second", `"soon"`: "is not a time", "0 - 5": "is not a time",
	} {
		definition, findings := sketch.Check(t, fmt.Sprintf("t: catch timer[%s]", text))
		if !mentions(findings, "bad-time", want) {
			t.Errorf("%s: got %v, want %q", text, findings, want)
		}
		if _, err := definition.Processes[0].Nodes[0].Trigger.Timer.Due(env{}, noon); err == nil {
			t.Errorf("%s: the timer runs", text)
		}
	}
}

func FuzzTimer(f *testing.F) {
	for _, seed := range []string{"P1Y2M3DT4H5M6.7S", "R3/2027-01-01/P1M", "1 hour 30 minutes", "2027-04-20T09:00+02:00", "12.5"} {
		f.Add(seed)
	}
	definition := sketch.Definition(f, "data wait\nt: catch timer[wait]")
	timer := definition.Processes[0].Nodes[0].Trigger.Timer
	f.Fuzz(func(t *testing.T, text string) {
		e := env{value.ObjectOf(value.Member{Key: "wait", Value: value.String(text)})}
		due, err := timer.Due(e, noon)
		if err != nil {
			return
		}
		if next, again, err := timer.Next(e, due, 1); err != nil || again && !next.After(due) {
			t.Errorf("%q fires at %v and then at %v: %v", text, due, next, err)
		}
	})
}
