package step_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"castile/engine/step"
	"castile/internal/sketch"
	"castile/task"
	"castile/value"
)

func mustApply(t *testing.T, w *world, cmd step.Command) {
	t.Helper()
	if _, err := w.apply(cmd); err != nil {
		t.Fatal(err)
	}
}

func wantRejection(t *testing.T, w *world, cmd step.Command, cause step.Cause) {
	t.Helper()
	_, err := w.apply(cmd)
	if rejection, ok := errors.AsType[*step.Rejection](err); !ok || rejection.Cause != cause {
		t.Errorf("%+v gave %v, want a rejection with cause %d", cmd, err, cause)
	}
}

func TestStaleCommandsAreGone(t *testing.T) {
	w := newWorld(t, versions{sketch.Definition(t, "c: call erp.Pay\nh: human\nm: receive M")}, step.Limits{})
	wantRejection(t, w, step.Wake{}, step.Gone)
	mustApply(t, w, step.Start{Process: "main"})
	wantRejection(t, w, step.Start{Process: "main"}, step.Invalid)

	first := w.calls()[0]
	lapsed := step.Settle{Call: first.ID, Attempt: 1, Outcome: task.Outcome{Kind: task.Lapsed}}
	wantRejection(t, w, step.Settle{Call: first.ID, Attempt: 1}, step.Invalid)
	mustApply(t, w, lapsed)
	wantRejection(t, w, lapsed, step.Gone)
	wantRejection(t, w, w.sending(first), step.Gone)

	// Work is number 1 and the wait number 2, and neither answers to the other's command.
	wantRejection(t, w, step.Deliver{Wait: 1}, step.Gone)
	wantRejection(t, w, step.CompleteWork{Work: 2}, step.Gone)
	wantRejection(t, w, step.Resolve{Incident: 1, Action: step.Retry}, step.Gone)

	second := w.calls()[0]
	mustApply(t, w, step.Terminate{})
	wantRejection(t, w, w.sending(second), step.Gone)
	wantRejection(t, w, step.CompleteWork{Work: 1}, step.Gone)
	wantRejection(t, w, step.Deliver{Wait: 2}, step.Gone)
}

func TestWorkItemShowsItsOwnProcessAndItem(t *testing.T) {
	w := newWorld(t, versions{sketch.Definition(t, `
		data outer: string
		s: subflow review in[{names: ["Ann", "Bo"]}]
		process review
		in names: list(string)
		h: human performer=clerk name="Check it" each[names] as=who`)}, step.Limits{})
	mustApply(t, w, step.Start{Process: "main"})
	item, open := w.state.WorkItem(2)
	got := fmt.Sprintln(open, item.Process, item.Name, item.Performer, value.JSON(item.Data), item.Form.Field("outer"))
	if want := `true review Check it clerk {"loopCounter":1,"who":"Bo","names":["Ann","Bo"]} <nil>` + "\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if _, open := w.state.WorkItem(3); open {
		t.Error("there is no work 3")
	}
}

func TestEveryValueSurvivesAReload(t *testing.T) {
	const input = `{"x":{"z":null,"a":[1.10,12345678901234567890.5,"",{},[],false,"<\u0000é"]},"y":null}`
	w := newWorld(t, versions{sketch.Definition(t, "inout x\ninout y\nh: human")}, step.Limits{})
	var object value.Object
	if err := object.UnmarshalJSON([]byte(input)); err != nil {
		t.Fatal(err)
	}
	mustApply(t, w, step.Start{Process: "main", Input: &object})
	if got := value.JSON(w.restore(w.snapshot).Output()); got != input {
		t.Errorf("got %s", got)
	}
}

func TestAValueThatCouldNotBeReloadedIsRefused(t *testing.T) {
	def := sketch.Definition(t, "in x\nh: human")
	for _, nest := range []struct {
		times int
		wrap  func(value.Value) value.Value
	}{
		{value.MaxDepth, func(v value.Value) value.Value { return value.List{v} }},
		{60, func(v value.Value) value.Value { return value.List{v, v} }},
	} {
		var v value.Value = value.Null{}
		for range nest.times {
			v = nest.wrap(v)
		}
		start := step.Start{Process: "main", Input: value.ObjectOf(value.Member{Key: "x", Value: v})}
		if _, err := step.New(versions{def}, 1, "i", step.Limits{}).Apply(start, epoch); !strings.Contains(fmt.Sprint(err), "nested more than") {
			t.Errorf("%d levels gave %v", nest.times, err)
		}
	}
}

// storedInstance is in format 1, and every later release must read it.
const storedInstance = `{"format":1,"head":{"lastToken":6,"lastCall":1},
"tokens":[
 {"id":1,"role":"scope","phase":"waiting","since":1799053200000000,"process":"main","version":1},
 {"id":4,"parent":1,"role":"activity","phase":"waiting","since":1799053200000000,"node":"pay","begun":true,
  "call":{"id":"i-1","state":"sending","attempt":1,"input":{"n":2},"sendBy":1799053210000000}},
 {"id":5,"parent":1,"role":"arrival","phase":"waiting","since":1799053200000000,"node":"join","edge":"a-join"},
 {"id":6,"parent":4,"role":"deadline","phase":"waiting","since":1799053200000000,"node":"pay","due":1799056800000000,
  "fault":{"names":["Late"]},"aLaterKey":true}],
"data":[{"scope":1,"field":"n","value":2},{"scope":1,"field":"total","value":0}]}`

func TestAStoredInstanceIsReadByName(t *testing.T) {
	const fields = "out total: decimal\ndata n: integer\n"
	const steps = "join: and\npay: call erp.Pay out[total = n * reply] deadline[Late: PT1H]\nfork: and\nfork -> pay, a -> join"
	defs := versions{sketch.Definition(t, fields+steps)}
	state, err := step.Restore(defs, 1, "i", step.Limits{}, []byte(storedInstance))
	if err != nil {
		t.Fatal(err)
	}
	if due, _ := state.NextWake(); !due.Equal(epoch.Add(time.Hour)) || !state.Busy() {
		t.Errorf("it wakes at %v, and Busy is %t", due, state.Busy())
	}
	_, err = state.Apply(step.Settle{Call: "i-1", Attempt: 1, Outcome: task.Outcome{Kind: task.Replied, Reply: value.Int(21)}}, epoch)
	if got := value.JSON(state.Output()); err != nil || state.Status() != step.Completed || got != `{"total":42}` {
		t.Errorf("it is %s with %s, and the error is %v", state.Status(), got, err)
	}

	for damage, want := range map[[2]string]string{
		{`"format":1`, `"format":2`}:     "newer Castile",
		{`"node":"join"`, `"node":"x"`}:  `no step "x"`,
		{`"field":"n"`, `"field":"x"`}:   `no data field "x"`,
		{`"parent":4`, `"parent":3`}:     "parent 3 is missing",
		{`"version":1`, `"version":7`}:   "version 7",
		{`"value":0}]}`, `"value":0}],`}: "part 1 of 1",
	} {
		damaged := strings.Replace(storedInstance, damage[0], damage[1], 1)
		if _, err := step.Restore(defs, 1, "i", step.Limits{}, []byte(damaged)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with %s: got %v, want %q", damage[1], err, want)
		}
	}
}
