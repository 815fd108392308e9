package engine

import (
	"context"
	"time"

	"castile/engine/step"
	"castile/internal/store"
	"castile/task"
)

// A Recorder adds writes of its own to the transaction of each step, which is how anything outside the engine
// learns of a step exactly once: a worklist, an outbox, a notification.
type Recorder interface {
	// Record runs under the instance's lock, so it does no I/O and keeps nothing of State.
	// write runs as the step joins its batch, and done once that is durable. Either may be nil, and neither may block.
	Record(step *Step) (write func(*store.Batch), done func())
}

// A Step is what one command did to an instance.
type Step struct {
	Instance Summary
	At       time.Time
	State    *step.State
	Events   []step.Event
	Effects  []step.Effect

	// Dispatched are the calls that this step hands to other nodes' task servers, each of which owes one Settle.
	Dispatched []Dispatch
	// Recalled are earlier ones that are no longer wanted. One that has not been sent is settled as task.Lapsed.
	Recalled []Dispatch
}

// A Dispatch is a call in the hands of a task server. Of a recalled call, only ID, Attempt and Instance are set.
type Dispatch struct {
	Server string
	Call   *task.Call
}

// A Router decides which task server makes a call, at the moment it is due.
type Router interface {
	// Route returns a task server's id, or "" for the engine's own. It does no I/O.
	Route(call *task.Call) string
}

// Settle reports what became of a dispatched call, and returns once that is durable. A repeat is ignored.
// An outcome of task.Lapsed has the call routed afresh. Any engine takes it for any instance.
func (e *Engine) Settle(ctx context.Context, instance string, settle step.Settle) error {
	if err := e.send(ctx, &request{Instance: instance, Settle: &settle}); !rejectedAs(err, step.Gone) {
		return err
	}
	return nil
}

func (t *turn) record() (writes []func(*store.Batch)) {
	if len(t.Recorders) == 0 {
		return nil
	}
	s := &Step{Instance: summarise(t.r.row), At: t.at, State: t.r.state, Events: t.events, Effects: t.effects,
		Dispatched: t.dispatched, Recalled: t.recalled}
	for _, recorder := range t.Recorders {
		write, done := recorder.Record(s)
		if write != nil {
			writes = append(writes, write)
		}
		if done != nil {
			t.done = append(t.done, done)
		}
	}
	return writes
}
