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
	id   string
	pins int // guarded by residents.mu

	mu      sync.Mutex
	state   *step.State    // nil until loaded
	row     store.Instance // as last submitted
	journal journal
	last    *store.Commit // holds its latest step
	calls   map[attemptKey]*attempt
	waiters []chan<- settled
	// trace is nil unless it is whole and short; otherwise the history has it.
	trace []TraceEntry
}

type residents struct {
	mu     sync.Mutex
	byID   map[string]*resident
	empty  sync.Cond
	closed bool
}

func (rs *residents) init() {
	rs.byID = map[string]*resident{}
	rs.empty.L = &rs.mu
}

// acquire pins an instance's one resident, which may have yet to be loaded.
func (rs *residents) acquire(id string) (*resident, error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.closed {
		return nil, unavailable("it is shutting down")
	}
	r := rs.byID[id]
	if r == nil {
		r = &resident{id: id}
		rs.byID[id] = r
	}
	r.pins++
	return r, nil
}

// pin adds a pin to a resident on which the caller has one.
func (rs *residents) pin(r *resident) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r.pins++
}

func (rs *residents) release(r *resident) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r.pins--; r.pins == 0 {
		delete(rs.byID, r.id)
		if len(rs.byID) == 0 {
			rs.empty.Broadcast()
		}
	}
}

func (rs *residents) count() int {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return len(rs.byID)
}

func (rs *residents) closeWhenEmpty() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for len(rs.byID) > 0 {
		rs.empty.Wait()
	}
	rs.closed = true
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
