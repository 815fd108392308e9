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
	// ErrUnconfirmed means that the request may or may not have taken effect. Repeating it is safe if it has a key.
	ErrUnconfirmed = errors.New("the request may or may not have taken effect")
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
	// cannot be settled before this has passed. The default is 8 seconds.
	SendWithin time.Duration
	// Lease is how long an engine may be silent before the others take its instances. It must exceed SendWithin,
	// so that a stalled engine sends nothing afterwards. The default is 10 seconds.
	Lease time.Duration
	// IgnoreSchedules keeps timer start events from firing.
	IgnoreSchedules bool
}

// An Engine owns the instances of the partitions that it leases: all of them, unless it shares its store.
type Engine struct {
	Config
	metrics    *metrics
	committer  *store.Committer
	residents  residents
	requests   singleflight.Group
	post       *post
	forwarding forwarding
	timers     *alarm
	schedules  *alarm
	lastStamp  atomic.Int64

	// accepting ends when Drain begins.
	accepting context.Context
	stop      context.CancelFunc
	loops     sync.WaitGroup
	// running ends with Close. The leases, and other engines' requests, outlast accepting.
	running context.Context
	end     context.CancelFunc
}

// New starts an engine, which takes up whatever its store's last one left unfinished.
func New(config Config) *Engine {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	config.MaxActive = cmp.Or(config.MaxActive, 50_000)
	config.SendWithin = cmp.Or(config.SendWithin, 8*time.Second)
	config.Lease = cmp.Or(config.Lease, 10*time.Second)
	e := &Engine{Config: config, post: newPost(), timers: newAlarm(), schedules: newAlarm()}
	e.residents.init()
	e.running, e.end = context.WithCancel(context.Background())
	e.accepting, e.stop = context.WithCancel(e.running)
	e.metrics = newMetrics(e)
	e.committer = store.NewCommitter(config.Store, config.Log, func(took time.Duration) { e.metrics.commitSeconds.Observe(took.Seconds()) })

	e.forwarding.taken = make(chan struct{}, 1)
	e.lease()
	forwards, answers := e.Store.Watch(forwardTopic), e.Store.Watch(answerTopic)
	go e.whenever(e.running, forwards, e.forwarding.taken, "serving other engines", e.serveForwards)
	e.loops.Go(func() { e.whenever(e.accepting, answers, nil, "reading other engines' answers", e.collectAnswers) })
	e.loops.Go(func() { e.whenever(e.accepting, e.post.arrived, nil, "delivering messages", e.sortPost) })
	e.loops.Go(func() { e.keep(e.timers, "firing timers", e.wakeDue) })
	if !config.IgnoreSchedules {
		e.loops.Go(func() { e.keep(e.schedules, "starting scheduled processes", e.startScheduled) })
	}
	return e
}

// Redeployed tells the engine that its catalog has changed.
func (e *Engine) Redeployed() { e.schedules.ringBy(time.Now()) }

// Drain stops taking work, lets the calls already sent finish, and commits their outcomes, so that none is left in doubt.
// Queued calls stay queued for the next engine. If ctx ends first, closing the engine is as a crash.
func (e *Engine) Drain(ctx context.Context) error {
	e.stop()
	e.residents.closeAll()
	go e.Store.Announce(e.running, leaseTopic)
	drained := make(chan struct{})
	go func() {
		e.loops.Wait()
		e.residents.awaitEmpty()
		close(drained)
	}()
	select {
	case <-drained:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Close follows Drain, once nothing else uses the Committer. It hands the engine's partitions to the others.
func (e *Engine) Close() {
	e.end()
	reachable := e.committer.Health() == nil
	e.committer.Close()
	if e.Store.Shared() && reachable && e.Store.Leave(context.Background()) == nil {
		e.Store.Announce(context.Background(), leaseTopic)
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
	return e.writable()
}

func (e *Engine) writable() error {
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

// NextWake returns when the engine's earliest timer is due, or zero.
func (e *Engine) NextWake(ctx context.Context) (time.Time, error) {
	return e.Store.NextWake(ctx, e.residents.held())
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
