package step_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/go-cmp/cmp"

	"castile/engine/model"
	"castile/engine/step"
	"castile/task"
	"castile/value"
)

var epoch = time.Date(2027, time.January, 4, 9, 0, 0, 0, time.UTC)

// versions numbers definitions from 1.
type versions []*model.Definition

func (v versions) Definition(version int64) (*model.Definition, error) {
	if version < 1 || version > int64(len(v)) {
		return nil, errors.New("no such version")
	}
	return v[version-1], nil
}

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A world is the runtime that an instance sees. It gives each command to three copies, which must agree:
// one never reloaded, one reloaded each time from all its changes, and one from a snapshot.
type world struct {
	t      failer
	defs   versions
	limits step.Limits
	now    time.Time

	state    *step.State
	changes  [][]byte
	snapshot []byte

	open []step.Effect // asked for and not yet closed, oldest first
	sent map[string]bool
	away map[string]bool // sent by way of a task server
}

func newWorld(t failer, defs versions, limits step.Limits) *world {
	return &world{t: t, defs: defs, limits: limits, now: epoch, state: step.New(defs, 1, "i", limits), sent: map[string]bool{}, away: map[string]bool{}}
}

func (w *world) restore(snapshot []byte, changes ...[]byte) *step.State {
	state, err := step.Restore(w.defs, 1, "i", w.limits, snapshot, changes...)
	if err != nil {
		w.t.Fatalf("%v", err)
	}
	return state
}

var sameObjects = cmp.Transformer("json", func(o *value.Object) string { return value.JSON(o) })

func (w *world) apply(cmd step.Command) (step.Result, error) {
	w.t.Helper()
	before := string(w.state.AppendSnapshot(nil))
	result, err := w.state.Apply(cmd, w.now)
	after := w.state.AppendSnapshot(nil)
	if err != nil && string(after) != before {
		w.t.Fatalf("%#v was rejected, yet it changed the state from\n%s\nto\n%s", cmd, before, after)
	}
	replayed, reloaded := w.restore(nil, w.changes...), w.restore(w.snapshot)
	for _, other := range []*step.State{replayed, reloaded} {
		got, gotErr := other.Apply(cmd, w.now)
		if fmt.Sprint(gotErr) != fmt.Sprint(err) || !cmp.Equal(result, got, sameObjects) {
			w.t.Fatalf("after a reload, %#v gave %v instead of %v, and (-unbroken +reloaded):\n%s", cmd, gotErr, err, cmp.Diff(result, got, sameObjects))
		}
	}
	w.changes, w.snapshot = append(w.changes, replayed.AppendChanges(nil)), reloaded.AppendSnapshot(nil)
	for _, other := range []*step.State{w.restore(nil, w.changes...), w.restore(w.snapshot)} {
		if got := other.AppendSnapshot(nil); string(got) != string(after) || summary(other) != summary(w.state) {
			w.t.Fatalf("after %#v the state is\n%s %s\nbut reloads as\n%s %s", cmd, summary(w.state), after, summary(other), got)
		}
	}
	w.track(result)
	return result, err
}

func summary(s *step.State) string {
	wake, _ := s.NextWake()
	return fmt.Sprint(s.Status(), s.Busy(), wake, s.Incidents(), value.JSON(s.Data()))
}

// track follows what is open, and holds the instance to the rules of its effects.
func (w *world) track(result step.Result) {
	for _, event := range result.Events {
		switch event.Kind {
		case step.CallSending, step.CallDispatched:
			name := attemptName(event.Call, event.Attempt)
			if w.sent[name] {
				w.t.Fatalf("%s was sent twice", name)
			}
			w.sent[name], w.away[name] = true, event.Kind == step.CallDispatched
		case step.CallSettled:
			w.close(attemptName(event.Call, event.Attempt))
		}
	}
	for _, effect := range result.Effects {
		switch effect := effect.(type) {
		case step.WithdrawCall:
			if name := attemptName(effect.Call, effect.Attempt); w.sent[name] {
				w.t.Fatalf("%s was withdrawn after it was sent", name)
			}
			w.close(attemptName(effect.Call, effect.Attempt))
		case step.RecallCall:
			if name := attemptName(effect.Call, effect.Attempt); !w.away[name] || w.find(name) < 0 || effect.Server != server {
				w.t.Fatalf("%s was recalled from %q, which does not have it", name, effect.Server)
			}
		case step.CloseWait:
			w.close(fmt.Sprint("wait ", effect.Wait))
		case step.CloseWork:
			w.close(fmt.Sprint("work ", effect.Work))
		case step.CloseIncident:
			w.close(fmt.Sprint("incident ", effect.Incident))
		case step.Spawn, step.Publish:
		default:
			if w.sent[nameOf(effect)] {
				w.t.Fatalf("%s was asked for again after it was sent", nameOf(effect))
			}
			if w.find(nameOf(effect)) < 0 { // Recover asks again for queued calls
				w.open = append(w.open, effect)
			}
		}
	}
	local := func(c *task.Call) bool { return !w.away[attemptName(c.ID, c.Attempt)] }
	if busy := slices.ContainsFunc(w.calls(), local); busy != w.state.Busy() {
		w.t.Fatalf("Busy is %t with the calls %v open", w.state.Busy(), w.calls())
	}
	if _, wakes := w.state.NextWake(); len(w.open) == 0 && !wakes && w.state.Process() != "" && !w.state.Status().Ended() {
		w.t.Fatalf("the instance hangs in silence: %s", w.snapshot)
	}
}

func attemptName(call string, attempt int) string { return fmt.Sprintf("%s.%d", call, attempt) }

func nameOf(effect step.Effect) string {
	switch effect := effect.(type) {
	case step.QueueCall:
		return attemptName(effect.Call.ID, effect.Call.Attempt)
	case step.OpenWait:
		return fmt.Sprint("wait ", effect.Wait)
	case step.OpenWork:
		return fmt.Sprint("work ", effect.Work.Number)
	}
	return fmt.Sprint("incident ", effect.(step.OpenIncident).Incident.Number)
}

func (w *world) find(name string) int {
	return slices.IndexFunc(w.open, func(e step.Effect) bool { return nameOf(e) == name })
}

func (w *world) close(name string) {
	i := w.find(name)
	if i < 0 {
		w.t.Fatalf("%s was closed, but is not open", name)
	}
	w.open = slices.Delete(w.open, i, i+1)
}

func (w *world) calls() []*task.Call {
	var calls []*task.Call
	for _, effect := range w.open {
		if queued, ok := effect.(step.QueueCall); ok {
			calls = append(calls, queued.Call)
		}
	}
	return calls
}

func (w *world) isSent(call *task.Call) bool { return w.sent[attemptName(call.ID, call.Attempt)] }

// sending gives a call ten seconds to be sent in.
func (w *world) sending(call *task.Call) step.MarkSending {
	return step.MarkSending{Call: call.ID, Attempt: call.Attempt, SendBy: w.now.Add(10 * time.Second)}
}

const server = "branch"

func dispatching(call *task.Call) step.Dispatch {
	return step.Dispatch{Call: call.ID, Attempt: call.Attempt, Server: server}
}
