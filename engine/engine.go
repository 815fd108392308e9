// Package engine runs processes durably. It feeds commands to the pure step function, commits what changed,
// and only then acknowledges anything or acts on the outside world.
package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"castile/engine/model"
	"castile/engine/step"
	"castile/internal/store"
	"castile/task"
)

// Errors that callers can act on. A command that does not fit its instance gives a *step.Rejection.
var (
	// ErrNotFound is the error for an unknown process, instance or message name.
	ErrNotFound = errors.New("not found")
	// ErrUnavailable means that nothing was done, and that the same request may succeed later.
	ErrUnavailable = errors.New("the server cannot take work now")
)

// A Catalog knows what has been deployed.
type Catalog interface {
	step.Definitions
	// Deployed returns the current version of every process, by id. The caller does not change the map.
	Deployed() map[string]Deployed
}

// Deployed is a process as one version defines it.
type Deployed struct {
	Version int64
	Process *model.Process
}

// Config is what an Engine works with. Store, Catalog and Tasks are required.
type Config struct {
	Store   *store.Store
	Catalog Catalog
	Tasks   task.Server
	Log     *slog.Logger
	Metrics prometheus.Registerer
	Limits  step.Limits
	// Router, if set, sends calls to other nodes' task servers, by way of a Recorder.
	Router    Router
	Recorders []Recorder

	// MaxActive bounds the instances in memory, which are those with calls to make; past it, starts are refused.
	// The default is 50,000.
	MaxActive int
	// SendWithin is how long a call marked as sending may take to leave. After a crash, a call in doubt
	// cannot be settled before this has passed. The default is 10 seconds.
	SendWithin time.Duration
	// IgnoreSchedules keeps timer start events from firing.
	IgnoreSchedules bool
}

// An Engine owns every instance in its store.
type Engine struct {
	Config
	metrics   *metrics
	committer *store.Committer
	residents residents
	requests  singleflight.Group
	post      *post
	timers    *alarm
	schedules *alarm
	lastStamp atomic.Int64

	// accepting ends when Drain begins.
	accepting context.Context
	stop      context.CancelFunc
	loops     sync.WaitGroup
}

// New starts an engine, which takes up whatever its store's last one left unfinished.
func New(config Config) *Engine {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.MaxActive = cmp.Or(config.MaxActive, 50_000)
	config.SendWithin = cmp.Or(config.SendWithin, 10*time.Second)
	e := &Engine{Config: config, post: newPost(), timers: newAlarm(), schedules: newAlarm()}
	e.residents.init()
	e.accepting, e.stop = context.WithCancel(context.Background())
	e.metrics = newMetrics(e)
	e.committer = store.NewCommitter(config.Store, config.Log, func(took time.Duration) { e.metrics.commitSeconds.Observe(took.Seconds()) })

	e.loops.Go(e.recoverCalls)
	e.loops.Go(e.deliverPost)
	e.loops.Go(func() { e.keep(e.timers, "firing timers", e.wakeDue) })
	if !config.IgnoreSchedules {
		e.loops.Go(func() { e.keep(e.schedules, "starting scheduled processes", e.startScheduled) })
	}
	return e
}

// Redeployed tells the engine that its catalog has changed.
func (e *Engine) Redeployed() { e.schedules.ringBy(time.Now()) }

// Drain stops taking work, lets the calls already sent finish, and commits their outcomes, so that none is left in doubt.
// Queued calls stay queued for the next engine. If ctx ends first, it gives up as a crash would.
func (e *Engine) Drain(ctx context.Context) error {
	e.stop()
	drained := make(chan struct{})
	go func() {
		e.loops.Wait()
		e.residents.closeWhenEmpty()
		close(drained)
	}()
	defer e.committer.Close()
	select {
	case <-drained:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Committer returns the writer whose transactions the engine's steps share, for others' writes to share too.
func (e *Engine) Committer() *store.Committer { return e.committer }

// Failed yields an error if the engine can never commit again. The process should then exit.
func (e *Engine) Failed() <-chan error { return e.committer.Failed() }

// Health returns nil if the engine is taking work.
func (e *Engine) Health() error {
	if e.accepting.Err() != nil {
		return unavailable("it is shutting down")
	}
	if err := e.committer.Health(); err != nil {
		return unavailable(err.Error())
	}
	return nil
}

// Quiet reports whether nothing will happen until a timer fires or someone outside acts.
func (e *Engine) Quiet() bool {
	// Work passes between the post and instances, never leaving both empty; looking twice catches it in passing.
	return e.post.idle() && e.residents.count() == 0 && e.post.idle()
}

// now never gives the same microsecond twice, so that stored times order waits and messages.
func (e *Engine) now() time.Time {
	for {
		last := e.lastStamp.Load()
		stamp := max(time.Now().UnixMicro(), last+1)
		if e.lastStamp.CompareAndSwap(last, stamp) {
			return time.UnixMicro(stamp).UTC()
		}
	}
}
