package step_test

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"castile/engine/step"
	"castile/value"
)

// A transcript writes results as the scripts expect them.
type transcript struct {
	strings.Builder
	trace []string // activities that ended in a row, which share a line
}

func (t *transcript) print(format string, args ...any) {
	if len(t.trace) > 0 {
		fmt.Fprintln(t, "ran", strings.Join(t.trace, " "))
		t.trace = nil
	}
	fmt.Fprintln(t, strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (t *transcript) result(process string, result step.Result) {
	for _, e := range result.Events {
		if e.Process != process {
			e.Activity = e.Process + "/" + e.Activity
		}
		switch e.Kind {
		case step.ActivityEnded:
			t.trace = append(t.trace, strings.TrimSuffix(e.Activity+"("+e.State+")", "(completed)"))
		case step.DataWritten:
			t.trace = append(t.trace, "["+strings.TrimSpace(e.Name+" "+e.Message+" "+e.State)+"="+value.JSON(e.Value)+"]")
		case step.CallSettled:
			t.print("settled %s %s", attemptName(e.Call, e.Attempt), e.State)
		case step.ExceptionRaised:
			t.print("raised %s at %s", e.Name, e.Activity)
		case step.IncidentOpened:
			t.print("%s incident at %s: %s", e.Name, cmp.Or(e.Activity, "the start"), place.ReplaceAllString(e.Message, ""))
		case step.Noted:
			t.print("note: %s", e.Message)
		}
	}
	for _, effect := range result.Effects {
		switch e := effect.(type) {
		case step.QueueCall:
			t.print("queue %s %s %s", nameOf(e), e.Call.Operation, strings.TrimSuffix(value.JSON(e.Call.Input), "{}"))
		case step.WithdrawCall:
			t.print("withdraw %s", attemptName(e.Call, e.Attempt))
		case step.RecallCall:
			t.print("recall %s from %s", attemptName(e.Call, e.Attempt), e.Server)
		case step.Spawn:
			t.print("spawn %s %s in conversation %s", e.Start.Process, value.JSON(e.Start.Input), e.Start.Conversation)
			if e.ID != "" {
				t.print("as %s", e.ID)
			}
		case step.Publish:
			t.print("publish %s %s key=%s %s", e.Kind, e.Name, e.Key, value.JSON(e.Payload))
		}
	}
}

// place matches where a formula is, which would change with every edit to a sketch.
var place = regexp.MustCompile(`(sketch\.xpdl|castile\.yaml):\d+: `)

// standing prints the status and all that the instance waits for.
func (t *transcript) standing(w *world) {
	parts := []string{"= " + string(w.state.Status())}
	if failure := w.state.Failure(); failure != nil {
		parts = append(parts, "by "+failure.Names[0])
	}
	if w.state.Status() == step.Completed && w.state.Output().Len() > 0 {
		parts = append(parts, value.JSON(w.state.Output()))
	}
	for _, effect := range w.open {
		text := subject(effect)
		switch e := effect.(type) {
		case step.QueueCall:
			text = "call " + text
		case step.OpenWait:
			text = strings.TrimSuffix(fmt.Sprintf("%s %s key=%s", e.Kind, text, e.Key), " key=")
		case step.OpenWork:
			text = strings.TrimSuffix(fmt.Sprintf("work %s %v", text, e.Work.Choices), " []")
		case step.OpenIncident:
			text = e.Incident.Kind + " incident"
		}
		parts = append(parts, text)
	}
	if due, ok := w.state.NextWake(); ok {
		parts = append(parts, "wake in "+due.Sub(w.now).String())
	}
	t.print("%s", strings.Join(parts, ", "))
}
