package store

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"castile/internal/chore"
)

// maxBacklog bounds the bytes waiting to be committed. Past it, new work is refused.
const maxBacklog = 256 << 20

var errAbandoned = errors.New("the server stopped before the database confirmed the change")

// A Commit is one transaction that many writers share.
type Commit struct {
	done chan struct{}
	err  error // set before done closes; once a commit has failed, every later one does
}

// Done is closed once Wait would not block.
func (c *Commit) Done() <-chan struct{} { return c.done }

// Wait returns nil once the transaction is durable. It fails only if the Committer has stopped for good.
func (c *Commit) Wait() error {
	<-c.done
	return c.err
}

// A Committer is the store's one writer. While a transaction is under way, the next one fills.
// Writes become durable in the order they were submitted, and a failing database delays them but drops none.
type Committer struct {
	store   *Store
	log     *slog.Logger
	timed   func(time.Duration)
	failed  chan error
	filled  chan struct{}
	stalled atomic.Bool
	close   func()

	mu    sync.Mutex
	batch *Batch
	next  *Commit
	dead  bool
}

// NewCommitter starts the writer. timed, if not nil, is told how long each transaction took.
func NewCommitter(s *Store, log *slog.Logger, timed func(time.Duration)) *Committer {
	c := &Committer{store: s, log: log, timed: timed, failed: make(chan error, 1), filled: make(chan struct{}, 1), batch: new(Batch)}
	ctx, cancel := context.WithCancel(context.Background())
	c.close = cancel
	go c.run(ctx)
	return c
}

// Close abandons what is not yet being written.
func (c *Committer) Close() { c.close() }

// Failed yields the reason, such as ErrFenced or ErrUnstorable, if the Committer can never write again.
func (c *Committer) Failed() <-chan error { return c.failed }

// Submit adds writes to the next transaction. fill must not block.
func (c *Committer) Submit(fill func(*Batch)) *Commit {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dead {
		return c.next
	}
	fill(c.batch)
	if c.next == nil {
		c.next = &Commit{done: make(chan struct{})}
		c.filled <- struct{}{}
	}
	return c.next
}

func (c *Committer) run(ctx context.Context) {
	spare := new(Batch)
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

func (c *Committer) write(ctx context.Context, batch *Batch) error {
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		began := time.Now()
		// The drivers start a goroutine for each statement that can be cancelled.
		err := c.store.commit(context.WithoutCancel(ctx), batch)
		if err == nil {
			if c.timed != nil {
				c.timed(time.Since(began))
			}
			if c.stalled.Swap(false) {
				c.log.Info("the database takes writes again")
			}
			return nil
		}
		if errors.Is(err, ErrFenced) || errors.Is(err, ErrUnstorable) || errors.Is(err, errGone) {
			c.failed <- err
			return err
		}
		c.stalled.Store(true)
		c.log.Error("the database failed a commit; trying it again", "error", err)
		if !chore.Sleep(ctx, pause) {
			return errAbandoned
		}
	}
}

func (c *Committer) die(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil {
		c.next = &Commit{done: make(chan struct{})}
	}
	c.dead, c.next.err = true, err
	close(c.next.done)
}

// Health says why new work should be refused, or returns nil.
func (c *Committer) Health() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.dead || c.stalled.Load():
		return errors.New("its database is not taking writes")
	case c.batch.Bytes() > maxBacklog:
		return errors.New("its database is behind")
	}
	return nil
}
