package adapters

import (
	"cmp"
	"container/list"
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"castile/task"
)

// A gate decides when the calls to one service may start. It outlives every change of the service's settings.
type gate struct {
	mu         sync.Mutex
	connection *connection // nil once the service is removed
	inFlight   int
	waiting    list.List // of *waiter, in the order they will be served
	limiter    *rate.Limiter
	breaker    breaker
	timer      *time.Timer // serves the waiters when only time stands in their way
}

type waiter struct {
	call    *task.Call
	granted chan task.Slot
}

// recheck bounds a timed wait, because windows follow the wall clock and that can be set.
const recheck = time.Minute

// connect puts c, which may be nil, in force. Calls that hold a slot finish on the connection they were given.
func (g *gate) connect(c *connection) {
	g.mu.Lock()
	old := g.connection
	if c == old {
		g.mu.Unlock()
		return
	}
	g.connection = c
	if c != nil {
		// New settings may well be the cure, so they start with a closed breaker.
		g.breaker = breaker{settings: c.Settings.Breaker, epoch: g.breaker.epoch + 1}
		g.setRate(c.Settings.RateLimit)
	}
	g.serve(time.Now())
	g.mu.Unlock()
	if old != nil {
		old.release()
	}
}

// setRate keeps the limiter's tokens, so that deploying again grants no extra burst.
func (g *gate) setRate(r *RateLimit) {
	if r == nil {
		g.limiter = nil
		return
	}
	limit, burst := rate.Limit(float64(r.Calls)/cmp.Or(r.Per, time.Second).Seconds()), max(r.Burst, 1)
	if g.limiter == nil {
		g.limiter = rate.NewLimiter(limit, burst)
	}
	g.limiter.SetLimit(limit)
	g.limiter.SetBurst(burst)
}

func (g *gate) tryReserve(call *task.Call) task.Slot {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.waiting.Len() > 0 {
		return nil
	}
	slot, _ := g.admit(call, time.Now())
	return slot
}

func (g *gate) reserve(ctx context.Context, call *task.Call) (task.Slot, error) {
	w := &waiter{call, make(chan task.Slot, 1)}
	g.mu.Lock()
	place := g.waiting.PushBack(w)
	g.serve(time.Now())
	g.mu.Unlock()
	select {
	case slot := <-w.granted:
		return slot, nil
	case <-ctx.Done():
	}
	g.mu.Lock()
	g.waiting.Remove(place)
	g.mu.Unlock()
	if len(w.granted) > 0 {
		(<-w.granted).Release()
	}
	return nil, ctx.Err()
}

// admit returns a slot if a call may start now. Otherwise it returns the time to wait, or 0 if a call must end first.
func (g *gate) admit(call *task.Call, now time.Time) (task.Slot, time.Duration) {
	c := g.connection
	if c == nil {
		return unknownService(call.Service), 0
	}
	if g.inFlight >= cmp.Or(c.Settings.Concurrency, DefaultConcurrency) || g.breaker.probing {
		return nil, 0
	}
	if g.breaker.state(now) == Open {
		return nil, g.breaker.until.Sub(now)
	}
	if wait := c.schedule.remaining(now); wait > 0 {
		return nil, wait
	}
	if g.limiter != nil && !g.limiter.AllowN(now, 1) {
		seconds := (1 - g.limiter.TokensAt(now)) / float64(g.limiter.Limit())
		return nil, max(time.Duration(seconds*float64(time.Second)), time.Microsecond)
	}
	g.inFlight++
	c.users.Add(1)
	return &slot{gate: g, connection: c, call: call, epoch: g.breaker.admit()}, 0
}

// serve hands slots to as many waiters as may start.
func (g *gate) serve(now time.Time) {
	for g.waiting.Len() > 0 {
		first := g.waiting.Front()
		w := first.Value.(*waiter)
		slot, wait := g.admit(w.call, now)
		if slot == nil {
			if wait > 0 {
				g.serveAfter(min(wait, recheck))
			}
			return
		}
		g.waiting.Remove(first)
		w.granted <- slot
	}
}

func (g *gate) serveAfter(wait time.Duration) {
	if g.timer != nil {
		g.timer.Reset(wait)
		return
	}
	g.timer = time.AfterFunc(wait, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.serve(time.Now())
	})
}

func (g *gate) finish(s *slot, kind task.Kind, pause time.Duration) {
	g.mu.Lock()
	now := time.Now()
	g.inFlight--
	if s.connection == g.connection {
		g.breaker.record(s.epoch, kind, pause, now)
	}
	g.serve(now)
	g.mu.Unlock()
	s.connection.release()
}
