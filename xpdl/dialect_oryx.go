package xpdl

import "regexp"

// oryx is the Oryx editor, from which Signavio grew.
var oryx = &dialect{
	name:     "oryx",
	vendors:  []string{"hasso plattner", "oryx", "signavio"},
	marks:    []string{"Oryx", "Signavio"},
	adapt:    []func(*reader){oryxTimers, moveLanesWithPools, oryxShapes, func(r *reader) { r.demoteLabels(isProse) }},
	cosmetic: regexp.MustCompile(`^(activitytype|showdiamondmarker|bgcolor)$`),
}

// oryxTimers reads Oryx's own spelling of a timer's attributes.
func oryxTimers(r *reader) {
	for _, a := range r.pkg.activities() {
		t, n := a.Trigger(TimerTrigger), eventNode(r.node(&a.Element)).child("TriggerTimer")
		if t != nil && t.Time.Text == "" && n != nil {
			t.Time, t.Cycle = r.exprAt(n, n.attr("TimerCycle", "TimerDate")), n.attr("TimerCycle") != ""
		}
	}
}

// oryxShapes measures activities from the diagram's corner. Oryx measures them from their pool's.
func oryxShapes(r *reader) {
	for _, pool := range r.pkg.Pools {
		if pool.Process == nil {
			continue
		}
		for _, a := range pool.Process.Activities {
			a.Bounds.moveWith(pool)
		}
	}
}
