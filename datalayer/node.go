// Package datalayer runs data nodes, which hold a department's data and read that of the others.
//
// Each data id has one owner, whose tables are also its log: every supply is a numbered version, and no version is
// dropped. Whoever wants data asks the owner for a span of versions, so nothing between nodes has to be durable,
// ordered or delivered once. A receive, a snapshot and a subscription's feed differ only in the span.
//
// Make one Network for the process's bus, Open each node on it, then Organise and Define at the root.
// Package schema has the declarations, and docs/data.md is the manual.
package datalayer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"castile/datalayer/internal/table"
)

// ErrUnreachable is the error for another node that does not answer. It says nothing of that node's data.
var ErrUnreachable = errors.New("does not answer")

// A Refusal is an error that trying again will not cure. Nothing was stored.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

func isRefusal(err error) bool {
	_, is := errors.AsType[*Refusal](err)
	return is
}

// Config describes a data node.
type Config struct {
	Name string
	// Database is a SQLite file or a postgres:// URL. Each node needs its own, though several processes
	// may run one node on one PostgreSQL database.
	Database string
	Network  *Network
	Log      *slog.Logger
	// Patience is how long another node may be silent before it counts as unreachable; 10 seconds by default.
	Patience time.Duration
	// Heartbeat is how often an idle replica learns that it is current, and how soon a lost message
	// is made up for; half a second by default.
	Heartbeat time.Duration
}

// A Node is one process's part in a data node. It is safe for concurrent use.
type Node struct {
	config   Config
	db       *table.DB
	supplies chan *pendingSupply
	changed  signals // an owned table or a replica has advanced

	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	reloading sync.Mutex
	catalog   atomic.Pointer[catalog]
}

// Open starts a node, which at once takes up the stubs and subscriptions in its database. It needs no other node to be up.
func Open(ctx context.Context, config Config) (*Node, error) {
	config.Patience, config.Heartbeat = cmp.Or(config.Patience, 10*time.Second), cmp.Or(config.Heartbeat, 500*time.Millisecond)
	config.Log = cmp.Or(config.Log, slog.Default()).With("data_node", config.Name)
	db, err := table.Open(ctx, config.Database)
	if err != nil {
		return nil, fmt.Errorf("data node %s: %w", config.Name, err)
	}
	n := &Node{config: config, db: db, supplies: make(chan *pendingSupply, suppliesAtOnce)}
	n.ctx, n.stop = context.WithCancel(context.WithoutCancel(ctx))
	n.catalog.Store(&catalog{})
	if err = n.claim(ctx); err == nil {
		err = n.reload()
	}
	if err == nil {
		err = config.Network.attach(n)
	}
	if err != nil {
		_ = n.Close()
		return nil, fmt.Errorf("data node %s: %w", config.Name, err)
	}
	n.workers.Go(n.commitSupplies)
	n.workers.Go(n.keepStubs)
	return n, nil
}

// Name returns the node's name.
func (n *Node) Name() string { return n.config.Name }

// Close stops the node. A supply under way is either stored or not, and may be repeated.
func (n *Node) Close() error {
	n.config.Network.detach(n)
	n.reloading.Lock() // so that no follower starts from here on
	n.stop()
	n.reloading.Unlock()
	n.workers.Wait()
	return n.db.Close()
}

// pause reports false if ctx ended before the time passed or wake was ready.
func pause(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// signals wake this process's waiters, by data id. They are only hints: waiters also poll, for other processes' changes.
type signals struct{ waiting sync.Map }

func (s *signals) next(data string) <-chan struct{} {
	ready, _ := s.waiting.LoadOrStore(data, make(chan struct{}))
	return ready.(chan struct{})
}

func (s *signals) fire(data string) {
	if ready, ok := s.waiting.LoadAndDelete(data); ok {
		close(ready.(chan struct{}))
	}
}

// await calls done until it reports true or fails, or a heartbeat has passed.
func (n *Node) await(ctx context.Context, data string, done func() (bool, error)) error {
	for deadline := time.Now().Add(n.config.Heartbeat); ; {
		changed := n.changed.next(data)
		if ok, err := done(); ok || err != nil || time.Now().After(deadline) {
			return err
		}
		if !pause(ctx, n.config.Heartbeat/4, changed) {
			return ctx.Err()
		}
	}
}
