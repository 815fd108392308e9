package taskserver

import (
	"sync"
	"time"

	"castile/internal/store"
)

// A change is part of a transaction. done, which may be nil, follows once it is durable.
type change struct {
	write func(*store.Batch)
	done  func()
}

func (j *journal) commit(changes ...change) error {
	err := j.commits.Submit(func(b *store.Batch) {
		for _, c := range changes {
			c.write(b)
		}
	}).Wait()
	for _, c := range changes {
		if err == nil && c.done != nil {
			c.done()
		}
	}
	return err
}

// A busy server lets results gather for a moment. Each batch of them costs a sync to disk here, at the broker
// and at the centre, and comes back as one batch of calls.
const (
	busyLoad  = 8
	gatherFor = 3 * time.Millisecond
)

type gathering struct {
	mu      sync.Mutex
	changes []change
	commit  func() error // of the changes so far, run once for all who wait on it
}

// commitSoon is commit, in company if there is likely to be any.
func (j *journal) commitSoon(changes ...change) error {
	if j.load.Load() < busyLoad {
		return j.commit(changes...)
	}
	g := &j.gathering
	g.mu.Lock()
	if g.changes == nil {
		g.commit = sync.OnceValue(func() error {
			time.Sleep(gatherFor)
			g.mu.Lock()
			gathered := g.changes
			g.changes = nil
			g.mu.Unlock()
			return j.commit(gathered...)
		})
	}
	g.changes = append(g.changes, changes...)
	commit := g.commit
	g.mu.Unlock()
	return commit()
}
