package transport

import (
	"context"
	"sync"
	"time"

	"castile/task"
)

const (
	// trialWait is how long other requests wait for the verdict on the first. A refusal comes quickly; slow work is none.
	trialWait = time.Second
	// A first refusal may be a hiccup. From the second on, the hold doubles from longHold to longestHold.
	firstHold   = time.Second
	longHold    = time.Minute
	longestHold = 32 * time.Minute
)

// A loginGuard keeps a wrong password from locking the account. A nil guard lets everything through.
type loginGuard struct {
	mu       sync.Mutex
	accepted bool          // the latest verdict was not a refusal
	trial    chan struct{} // open while one request tries credentials not yet accepted
	hold     time.Duration // set by the latest refusal
	until    time.Time
}

// enter waits while another request is trying the credentials. The caller calls leave when it has its verdict.
func (g *loginGuard) enter(ctx context.Context) (leave func()) {
	if g == nil {
		return func() {}
	}
	var patience <-chan time.Time
	for {
		g.mu.Lock()
		accepted, trial := g.accepted, g.trial
		if !accepted && trial == nil {
			g.trial = make(chan struct{})
			g.mu.Unlock()
			return g.endTrial
		}
		g.mu.Unlock()
		if accepted {
			return func() {}
		}
		if patience == nil {
			patience = time.After(trialWait)
		}
		select {
		case <-trial:
			continue
		case <-patience:
		case <-ctx.Done():
		}
		return func() {}
	}
}

func (g *loginGuard) endTrial() {
	g.mu.Lock()
	defer g.mu.Unlock()
	close(g.trial)
	g.trial = nil
}

// holding returns how much longer requests are held back.
func (g *loginGuard) holding() time.Duration {
	if g == nil {
		return 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.accepted {
		return 0
	}
	return time.Until(g.until)
}

// record notes a verdict, and returns the hold that follows from it.
func (g *loginGuard) record(refused bool) time.Duration {
	if g == nil {
		return 0
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if left := time.Until(g.until); left > 0 && !g.accepted {
		if refused { // it was already on its way at the last refusal, and counts with it
			return left
		}
		return 0
	}
	g.accepted = !refused
	switch {
	case !refused:
		g.hold = 0
	case g.hold == 0:
		g.hold = firstHold
	default:
		g.hold = min(max(2*g.hold, longHold), longestHold)
	}
	g.until = time.Now().Add(g.hold)
	return g.hold
}

// outcome is that of a call that a refused login stopped. Once it was refused twice running, a person is needed.
func (g *loginGuard) outcome(message string, hold time.Duration) *task.Outcome {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.hold < longHold {
		return &task.Outcome{Kind: task.Unsent, Message: message, RetryAfter: hold}
	}
	message += "; check the credentials: calls wait " + hold.Round(time.Second).String() + ", or until changed settings are deployed"
	return &task.Outcome{Kind: task.Refused, Message: message, RetryAfter: hold}
}
