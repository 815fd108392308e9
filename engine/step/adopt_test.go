package step_test

import (
	"errors"
	"strings"
	"testing"

	"castile/engine/step"
	"castile/internal/sketch"
	"castile/task"
	"castile/value"
)

// The other version has no look-up, so it could not read the reply that the step holds.
func TestNoAdoptionWhileALookupIsUnread(t *testing.T) {
	const process = "out id: string\npost: call erp.Post out[id = reply.id]\n"
	s := &session{t: t, defs: versions{
		sketch.Definition(t, process+"operation erp.Post lookup=Find ask[{}] found[true] result[reply]"),
		sketch.Definition(t, process),
	}}
	s.runScript("> start main\n> in-doubt Post\n> wait 1m\n> send Find\n")
	under := func(limits step.Limits) {
		s.world.limits = limits
		s.state = s.restore(s.snapshot)
	}

	under(step.Limits{Steps: -1}) // halts before the first step
	reply := task.Outcome{Kind: task.Replied, Reply: value.ObjectOf(value.Member{Key: "id", Value: value.String("P1")})}
	if _, err := s.apply(step.Settle{Call: "i-1", Attempt: 2, Outcome: reply}); err != nil {
		t.Fatal(err)
	}
	under(step.Limits{})
	retry := step.Resolve{Incident: s.state.Incidents()[0].Number, Action: step.Retry, Adopt: 2}
	_, err := s.apply(retry)
	if rejection, ok := errors.AsType[*step.Rejection](err); !ok || !strings.Contains(rejection.Message, "has yet to be read") {
		t.Fatalf("adopting gave %v", err)
	}
	retry.Adopt = 0
	if _, err := s.apply(retry); err != nil || value.JSON(s.state.Output()) != `{"id":"P1"}` {
		t.Errorf("a plain retry gave %s and %v", value.JSON(s.state.Output()), err)
	}
}
