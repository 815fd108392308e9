package engine

import (
	"context"
	"errors"
	"time"

	"castile/engine/step"
	"castile/internal/store"
	"castile/task"
)

type attemptKey struct {
	call    string
	attempt int
}

// An attempt is a call on its way from queued to settled. It pins its instance.
type attempt struct {
	r    *resident
	call *task.Call

	// An attempt that has no slot yet waits for one until queued ends.
	queued   context.Context
	withdraw context.CancelFunc

	slot   task.Slot
	sendBy time.Time
}

func (a *attempt) key() attemptKey { return attemptKey{a.call.ID, a.call.Attempt} }

func (a *attempt) hold(slot task.Slot) {
	if a.slot = slot; slot != nil {
		a.r.tenure.sending.Add(1)
	}
}

// spent follows the slot's Send or Release.
func (a *attempt) spent() {
	a.slot = nil
	a.r.tenure.sending.Add(-1)
}

func (a *attempt) giveUp() {
	if a.slot != nil {
		a.slot.Release()
		a.spent()
	}
}

func (e *Engine) markSending(a *attempt, now time.Time) step.MarkSending {
	a.sendBy = now.Add(e.SendWithin)
	return step.MarkSending{Call: a.call.ID, Attempt: a.call.Attempt, SendBy: a.sendBy}
}

// arrangeCalls sees to it that each call which the step has queued is made, here or by another node.
func (t *turn) arrangeCalls() {
	r := t.r
	for i := 0; i < len(t.effects); i++ {
		switch effect := t.effects[i].(type) {
		case step.QueueCall:
			if server := t.route(effect.Call); server == "" {
				t.arrangeAttempt(effect.Call)
			} else if t.apply(step.Dispatch{Call: effect.Call.ID, Attempt: effect.Call.Attempt, Server: server}) == nil {
				t.dispatched = append(t.dispatched, Dispatch{server, effect.Call})
			}
		case step.RecallCall:
			t.recalled = append(t.recalled, Dispatch{effect.Server, &task.Call{ID: effect.Call, Attempt: effect.Attempt, Instance: r.id}})
		case step.WithdrawCall:
			if a := r.calls[attemptKey{effect.Call, effect.Attempt}]; a != nil && a.withdraw != nil {
				a.withdraw()
			}
		}
	}
}

// lingerFor is how long an instance stays in memory after it has dispatched a call, since most are answered at once.
const lingerFor = 2 * time.Second

func (t *turn) linger() {
	r, residents := t.r, &t.residents
	stop := r.stopLingering
	if len(t.dispatched) > 0 {
		var lingering context.Context
		lingering, r.stopLingering = context.WithTimeout(r.tenure.open, lingerFor)
		residents.pin(r)
		context.AfterFunc(lingering, func() { residents.release(r) })
	} else if r.state.Status() == step.Running {
		return
	}
	if stop != nil {
		stop()
	}
}

func (t *turn) route(call *task.Call) string {
	if t.Router == nil {
		return ""
	}
	return t.Router.Route(call)
}

// arrangeAttempt marks a call as sending at once if its service is free, so that the mark shares the step's commit.
func (t *turn) arrangeAttempt(call *task.Call) {
	r := t.r
	a := &attempt{r: r, call: call}
	if r.calls == nil {
		r.calls = map[attemptKey]*attempt{}
	}
	r.calls[a.key()] = a
	t.residents.pin(r)
	t.attempts = append(t.attempts, a)
	if r.tenure.open.Err() == nil {
		a.hold(t.Tasks.TryReserve(call))
	}
	if a.slot == nil || t.apply(t.markSending(a, t.at)) != nil {
		a.giveUp()
		a.queued, a.withdraw = context.WithCancel(r.tenure.open)
	}
}

// pursue makes an attempt whose queuing is durable, then each one that follows from it.
func (e *Engine) pursue(a *attempt) {
	for a != nil {
		if a.slot == nil && !e.awaitSlot(a) {
			e.endAttempt(a)
			return
		}
		began := time.Now()
		// A call that has been marked is always seen through: cancelling it is what would leave it in doubt.
		outcome := a.slot.Send(context.Background(), a.sendBy)
		a.spent()
		e.metrics.called(a.call, outcome.Kind, time.Since(began))
		next := e.settle(a, outcome)
		e.endAttempt(a)
		a = next
	}
}

// awaitSlot reports whether the attempt got a slot and is durably marked as sending.
func (e *Engine) awaitSlot(a *attempt) bool {
	defer a.withdraw()
	slot, err := e.Tasks.Reserve(a.queued, a.call)
	if err != nil {
		return false
	}
	a.hold(slot)
	if err = a.queued.Err(); err == nil {
		e.residents.pin(a.r)
		err = (&turn{Engine: e, r: a.r}).run(context.Background(), e.markSending(a, time.Now()))
	}
	if err != nil {
		a.giveUp()
	}
	return err == nil
}

func (e *Engine) settle(a *attempt, outcome task.Outcome) (next *attempt) {
	e.residents.pin(a.r)
	t := &turn{Engine: e, r: a.r}
	rejection := t.begin(context.Background(), step.Settle{Call: a.call.ID, Attempt: a.call.Attempt, Outcome: outcome})
	next, err := t.finish()
	if err = errors.Join(rejection, err); err != nil {
		e.Log.Error("a call's outcome was not recorded, so it will be in doubt",
			"instance", a.r.id, "call", a.call.ID, "outcome", outcome.Kind, "error", err)
	}
	return next
}

func (e *Engine) endAttempt(a *attempt) {
	a.r.mu.Lock()
	if a.r.calls[a.key()] == a {
		delete(a.r.calls, a.key())
	}
	a.r.mu.Unlock()
	e.residents.release(a.r)
}

const recoveryPage = 1000

// recoverCalls loads every instance of some partitions that their last holder left with calls to make, which takes them up again.
func (e *Engine) recoverCalls(in store.Partitions) {
	for after := ""; e.accepting.Err() == nil; {
		ids, err := e.Store.BusyInstances(e.accepting, in, after, recoveryPage)
		if err == nil && len(ids) == 0 {
			return
		}
		if err == nil {
			err = each(ids, func(id string) error { return e.tolerate(id, e.command(e.accepting, id, nil, nil)) })
		}
		if err != nil {
			e.pauseAfter(e.accepting, "recovering calls", err)
			continue
		}
		after = ids[len(ids)-1]
	}
}
