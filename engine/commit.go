package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"castile/internal/store"
)

// maxBacklog bounds the bytes waiting to be committed. Past it, new work is refused.
const maxBacklog = 256 << 20

var errAbandoned = errors.New("the server stopped before the database confirmed the change")

// A commit is one transaction that many instances share.
type commit struct {
	done chan struct{}
	err  error // set before done closes; once a commit has failed, every later one does
}

func (c *commit) wait() error {
	<-c.done
	return c.err
}

// The committer is the store's one writer. While a transaction is under way, the next one fills.
// Writes become durable in the order they were submitted, and a failing database delays them but drops none.
type committer struct {
	store   *store.Store
	log     *slog.Logger
	metrics *metrics
	failed  chan error
	filled  chan struct{}
	stalled atomic.Bool
	close   func()

	mu    sync.Mutex
	batch *store.Batch
	next  *commit
	dead  bool
}

func newCommitter(s *store.Store, log *slog.Logger, m *metrics) *committer {
	c := &committer{store: s, log: log, metrics: m, failed: make(chan error, 1), filled: make(chan struct{}, 1), batch: new(store.Batch)}
	ctx, cancel := context.WithCancel(context.Background())
	c.close = cancel
	go c.run(ctx)
	return c
}

// submit adds writes to the next transaction. fill must not block.
func (c *committer) submit(fill func(*store.Batch)) *commit {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dead {
		return c.next
	}
	fill(c.batch)
	if c.next == nil {
		c.next = &commit{done: make(chan struct{})}
		c.filled <- struct{}{}
	}
	return c.next
}

func (c *committer) run(ctx context.Context) {
	spare := new(store.Batch)
	for {
		select {
		case <-c.filled:
		case <-ctx.Done():
			c.die(errAbandoned)
			return
		}
		c.mu.Lock()
		batch, current := c.batch, c.next
		c.batch, c.next = spare, nil
		c.mu.Unlock()

		current.err = c.write(ctx, batch)
		close(current.done)
		if current.err != nil {
			c.die(current.err)
			return
		}
		batch.Reset()
		spare = batch
	}
}

func (c *committer) write(ctx context.Context, batch *store.Batch) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		began := time.Now()
		// The drivers start a goroutine for each statement that can be cancelled.
		err := c.store.Commit(context.WithoutCancel(ctx), batch)
		if err == nil {
			c.metrics.commitSeconds.Observe(time.Since(began).Seconds())
			if c.stalled.Swap(false) {
				c.log.Info("the database takes writes again")
			}
			return nil
		}
		if errors.Is(err, store.ErrFenced) {
			c.failed <- err
			return err
		}
		c.stalled.Store(true)
		c.log.Error("the database failed a commit; trying it again", "error", err)
		if !sleep(ctx, pause) {
			return errAbandoned
		}
	}
}

func (c *committer) die(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &commit{done: make(chan struct{})}
	}
	c.dead, c.next.err = true, err
	close(c.next.done)
}

func (c *committer) health() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.dead || c.stalled.Load():
		return unavailable("its database is not taking writes")
	case c.batch.Bytes() > maxBacklog:
		return unavailable("its database is behind")
	}
	return nil
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
