package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"castile/engine/step"
	"castile/internal/store"
)

// A turn is one command's hold on an instance: under its lock the command is applied and its writes submitted,
// and once those are durable its effects happen. A turn owns one pin.
type turn struct {
	*Engine
	r  *resident
	at time.Time

	events               []step.Event
	effects              []step.Effect
	attempts             []*attempt
	dispatched, recalled []Dispatch
	mail                 []store.Address
	done                 []func()
	commit               *store.Commit
	wakeAt               time.Time // set if the instance's next timer has moved
	view                 *Instance // set if wanted
	wantView             bool

	// also adds the caller's own writes to the step's transaction.
	also func(*store.Batch)
}

// begin applies a command to a pinned resident, whose pin passes to the turn. A nil command only recovers its calls.
// The caller must finish the turn, even after an error: recovery may have come first.
func (t *turn) begin(ctx context.Context, command step.Command) (err error) {
	r := t.r
	r.mu.Lock()
	defer r.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			t.Log.Error("a step panicked; the instance goes back to its last commit", "instance", r.id, "panic", cause, "stack", string(debug.Stack()))
			t.abandon()
			err = fmt.Errorf("instance %s met an internal error, which the server's log describes", r.id)
		}
	}()
	orphaned, err := t.load(ctx, r)
	if err != nil {
		return err
	}
	t.at = t.now()
	if orphaned {
		if err := t.apply(step.Recover{}); err != nil {
			return err
		}
	}
	if command != nil {
		if err = t.apply(command); err != nil {
			t.also = nil
		}
	}
	if orphaned || (command != nil && err == nil) {
		t.submit()
	}
	return err
}

func (t *turn) apply(command step.Command) error {
	result, err := t.r.state.Apply(command, t.at)
	if err != nil {
		return err
	}
	t.events = append(t.events, result.Events...)
	t.effects = append(t.effects, result.Effects...)
	return nil
}

// abandon forgets a state that may be half changed, with everything that this turn meant to do.
func (t *turn) abandon() {
	for _, a := range t.attempts {
		delete(t.r.calls, a.key())
		a.giveUp()
		t.residents.release(t.r)
	}
	t.r.state, t.attempts, t.events = nil, nil, nil
}

// submit hands the step to the committer. The lock is still held, so an instance's steps are committed in order.
func (t *turn) submit() {
	r := t.r
	t.arrangeCalls()
	t.linger()
	entry := r.journal.record(r.state)
	entry.Instance, entry.At = r.id, t.at
	entry.Events, entry.Wire = encodeEvents(t.events)

	wakeAt, _ := r.state.NextWake()
	wakeAt = ceilMicrosecond(wakeAt)
	status, busy := string(r.state.Status()), r.state.Busy()
	if !wakeAt.Equal(r.row.WakeAt) {
		t.wakeAt = wakeAt
	}
	rowChanged := status != r.row.Status || busy != r.row.Busy || !wakeAt.Equal(r.row.WakeAt)
	if rowChanged {
		r.row.Status, r.row.Busy, r.row.WakeAt, r.row.ChangedAt = status, busy, wakeAt, t.at
	}
	letters, writes := t.letters(), t.record()

	t.commit = t.committer.Submit(func(batch *store.Batch) {
		if rowChanged {
			batch.PutInstance(&r.row)
		}
		batch.AddStep(&entry)
		t.listItems(batch)
		for _, letter := range letters {
			batch.AddMessage(letter)
		}
		for _, write := range writes {
			write(batch)
		}
		if t.also != nil {
			t.also(batch)
		}
	})
	r.last = t.commit
	t.report()
}

// ceilMicrosecond keeps a stored timer from firing just before it is due.
func ceilMicrosecond(t time.Time) time.Time {
	if t.IsZero() {
		return t
	}
	return t.Add(time.Microsecond - 1).Truncate(time.Microsecond)
}

// listItems keeps the tables of incidents and waits in step with the state.
func (t *turn) listItems(batch *store.Batch) {
	item := func(number int) store.Item { return store.Item{Instance: t.r.id, Number: number} }
	for _, effect := range t.effects {
		switch effect := effect.(type) {
		case step.OpenIncident:
			i := effect.Incident
			batch.OpenIncident(store.Incident{Item: item(i.Number), Kind: i.Kind, Process: i.Process, Activity: i.Activity,
				Message: i.Message, Call: i.Call, NotBefore: i.NotBefore, OpenedAt: t.at})
		case step.CloseIncident:
			batch.CloseIncident(item(effect.Incident))
		case step.OpenWait:
			address := store.Address{Kind: string(effect.Kind), Name: effect.Name, Key: effect.Key}
			batch.OpenWait(item(effect.Wait), address, t.now())
			t.mail = append(t.mail, address)
		case step.CloseWait:
			batch.CloseWait(item(effect.Wait))
		}
	}
}

// finish waits for the commit, then acts on the step's effects and ends the turn.
// One attempt is returned, not started, so that a goroutine which has just made a call can make the next.
func (t *turn) finish() (next *attempt, err error) {
	defer t.residents.release(t.r)
	if t.commit == nil {
		return nil, nil
	}
	if err := t.commit.Wait(); err != nil {
		for _, a := range t.attempts {
			a.giveUp()
			t.endAttempt(a)
		}
		return nil, err
	}
	t.observe(t.r.id, t.events, t.effects)
	for _, done := range t.done {
		done()
	}
	t.post.check(t.mail...)
	if !t.wakeAt.IsZero() {
		t.timers.ringBy(t.wakeAt)
	}
	if len(t.attempts) == 0 {
		return nil, nil
	}
	for _, a := range t.attempts[1:] {
		go t.pursue(a)
	}
	return t.attempts[0], nil
}

// run takes a turn from beginning to end for a caller who may stop waiting, which does not undo it.
func (t *turn) run(ctx context.Context, command step.Command) error {
	rejection := t.begin(ctx, command)
	complete := func() error {
		next, err := t.finish()
		if next != nil {
			go t.pursue(next)
		}
		return err
	}
	if t.commit != nil {
		select {
		case <-t.commit.Done():
		case <-ctx.Done():
			go func() { _ = complete() }()
			return fmt.Errorf("instance %s: %w", t.r.id, context.Cause(ctx))
		}
	}
	if err := complete(); err != nil {
		return err
	}
	return rejection
}

func (t *turn) runAndDescribe(ctx context.Context, command step.Command) (*Instance, error) {
	t.wantView = true
	if err := t.run(ctx, command); err != nil {
		return nil, err
	}
	return afterCommit(t.withTrace(ctx, t.view))
}

// command runs one command on a stored instance, and returns when it is durable.
func (e *Engine) command(ctx context.Context, id string, command step.Command, also func(*store.Batch)) error {
	r, err := e.residents.acquire(id)
	if err != nil {
		return err
	}
	return (&turn{Engine: e, r: r, also: also}).run(ctx, command)
}
