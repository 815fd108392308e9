package engine

import (
	"context"
	"slices"
	"time"

	"castile/internal/chore"
	"castile/internal/store"
)

const (
	// maxHeldTrace bounds the trace that a resident keeps to spare its waiters a read.
	maxHeldTrace = 10_000

	firstPoll = 5 * time.Millisecond
	lastPoll  = 500 * time.Millisecond
)

// settled is an instance that a waiter may report once commit is durable.
type settled struct {
	view   *Instance
	commit *store.Commit
}

func (r *resident) snapshot() settled {
	view := describe(r.row, r.state, r.journal.next-1)
	view.Trace = slices.Clip(r.trace)
	return settled{view, r.last}
}

// report tells those who want to know where the turn has left its instance.
func (t *turn) report() {
	r := t.r
	if r.trace != nil {
		if r.trace = extendTrace(r.trace, r.row.Process, t.events); len(r.trace) > maxHeldTrace {
			r.trace = nil
		}
	}
	if t.wantView {
		t.view = r.snapshot().view
	}
	if len(r.waiters) > 0 && summarise(r.row).Settled() {
		now := r.snapshot()
		for _, waiter := range r.waiters {
			waiter <- now
		}
		r.waiters = nil
	}
}

// Await returns an instance once it has ended or has an incident. When patience runs out or the engine drains,
// it returns the instance as it then stands. It cannot fail, so that a caller always learns of an instance it has started.
func (e *Engine) Await(ctx context.Context, known *Instance, patience time.Duration) *Instance {
	if patience == 0 || known.Settled() {
		return known
	}
	latest, err := e.await(ctx, known.ID, patience)
	if err != nil {
		return known
	}
	return latest
}

// await listens for an instance that this engine holds, and polls for one that it does not.
func (e *Engine) await(ctx context.Context, id string, patience time.Duration) (*Instance, error) {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for pause := firstPoll; waiting.Err() == nil && e.accepting.Err() == nil; pause = min(pause*3/2, lastPoll) {
		if view := e.awaitHere(waiting, id); view != nil {
			return e.withTrace(ctx, view)
		}
		if !chore.Sleep(waiting, pause) {
			break
		}
		if row, err := e.Store.Instance(waiting, id); err == nil && summarise(row).Settled() {
			break
		}
	}
	return e.Instance(ctx, id)
}

// awaitHere returns nil if ctx ends first, or the instance is or goes elsewhere.
func (e *Engine) awaitHere(ctx context.Context, id string) *Instance {
	r, err := e.residents.acquire(id)
	if err != nil {
		return nil
	}
	news := make(chan settled, 1)
	defer func() {
		r.mu.Lock()
		r.waiters = slices.DeleteFunc(r.waiters, func(waiter chan<- settled) bool { return waiter == news })
		r.mu.Unlock()
		e.residents.release(r)
	}()
	if e.listen(ctx, r, news) != nil {
		return nil
	}
	select {
	case latest := <-news:
		if latest.durable(ctx) {
			return latest.view
		}
	case <-r.tenure.open.Done():
	case <-ctx.Done():
	}
	return nil
}

func (e *Engine) listen(ctx context.Context, r *resident, news chan<- settled) error {
	for {
		r.mu.Lock()
		loaded := r.state != nil
		switch {
		case loaded && summarise(r.row).Settled():
			news <- r.snapshot()
		case loaded:
			r.waiters = append(r.waiters, news)
		}
		r.mu.Unlock()
		if loaded {
			return nil
		}
		if err := e.command(ctx, r.id, nil, nil); err != nil {
			return err
		}
	}
}

func (s settled) durable(ctx context.Context) bool {
	if s.commit == nil {
		return true
	}
	select {
	case <-s.commit.Done():
		return s.commit.Wait() == nil
	case <-ctx.Done():
		return false
	}
}
