package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"castile/engine/step"
	"castile/internal/store"
)

// A resident is an instance in memory. Its lock makes one command at a time its owner.
// It stays while it is pinned: by a command not yet durable, a call, or a caller who waits for its end.
type resident struct {
	id     string
	tenure *tenure
	pins   int // guarded by residents.mu

	mu      sync.Mutex
	state   *step.State    // nil until loaded
	row     store.Instance // as last submitted
	journal journal
	last    *store.Commit // holds its latest step
	calls   map[attemptKey]*attempt
	// stopLingering is set while the instance is kept for the answers to its dispatched calls.
	stopLingering context.CancelFunc
	waiters       []chan<- settled
	// trace is nil unless it is whole and short; otherwise the history has it.
	trace []TraceEntry
}

// load gives a locked resident its state. It reports whether the state has calls that nobody is making.
func (e *Engine) load(ctx context.Context, r *resident) (orphaned bool, err error) {
	if r.state != nil {
		return false, nil
	}
	if r.last != nil {
		if err := r.last.Wait(); err != nil {
			return false, err
		}
	}
	if r.row, r.state, r.journal, err = e.read(ctx, r.id); err != nil {
		return false, err
	}
	r.trace = nil
	return r.state.Busy() && len(r.calls) == 0, nil
}

// read restores an instance as it was last committed.
func (e *Engine) read(ctx context.Context, id string) (row store.Instance, state *step.State, j journal, err error) {
	row, err = e.Store.Instance(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return row, nil, j, NoInstance(id)
	}
	if err != nil {
		return row, nil, j, e.unreadable(ctx, err)
	}
	steps, err := e.Store.StateSteps(ctx, id)
	if err != nil {
		return row, nil, j, e.unreadable(ctx, err)
	}
	if state, j, err = restore(e.Catalog, row, steps, e.Limits); err != nil {
		return row, nil, j, fmt.Errorf("instance %s cannot be restored: %w", id, err)
	}
	return row, state, j, nil
}

// unreadable keeps a database's own words, which may name hosts and users, for the log.
func (e *Engine) unreadable(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	e.Log.Error("the database failed a read", "error", err)
	return unavailable("its database is not answering")
}
