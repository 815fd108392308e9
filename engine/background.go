package engine

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"castile/internal/chore"
)

const (
	// backgroundWidth is how many instances a background job works on at once, and so how many share a commit.
	backgroundWidth = 256
	errorPause      = time.Second
	// longestSleep makes sleepers notice a wall clock that has been set.
	longestSleep = 30 * time.Second
)

// An alarm wakes a job at the earliest time that anyone has asked for.
type alarm struct {
	moved chan struct{}
	mu    sync.Mutex
	at    time.Time
}

func newAlarm() *alarm { return &alarm{moved: make(chan struct{}, 1)} }

func (a *alarm) ringBy(at time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.at.IsZero() || at.Before(a.at) {
		a.at = at
		chore.Nudge(a.moved)
	}
}

// wait returns false if ctx ends before the alarm rings.
func (a *alarm) wait(ctx context.Context) bool {
	for ctx.Err() == nil {
		a.mu.Lock()
		left := longestSleep
		if !a.at.IsZero() {
			left = min(left, time.Until(a.at))
		}
		if left <= 0 {
			a.at = time.Time{}
		}
		a.mu.Unlock()
		if left <= 0 {
			return true
		}
		select {
		case <-time.After(left):
		case <-a.moved:
		case <-ctx.Done():
		}
	}
	return false
}

// keep runs a job now and whenever its alarm rings. The job returns when it is next due, or zero.
func (e *Engine) keep(a *alarm, doing string, job func(context.Context) (time.Time, error)) {
	for a.ringBy(time.Now()); a.wait(e.accepting); {
		next, err := job(e.accepting)
		if err != nil {
			e.pauseAfter(e.accepting, doing, err)
			next = time.Now()
		}
		if !next.IsZero() {
			a.ringBy(next)
		}
	}
}

func (e *Engine) pauseAfter(ctx context.Context, doing string, err error) {
	if ctx.Err() == nil {
		e.Log.Error(doing+" failed; trying again", "error", err)
		chore.Sleep(ctx, errorPause)
	}
}

// tolerate keeps one broken instance from holding up the rest: only an error that would hit them all is returned.
func (e *Engine) tolerate(id string, err error) error {
	if isElsewhere(err) {
		return nil // its new holder goes on with it
	}
	if err == nil || errors.Is(err, ErrUnavailable) || e.accepting.Err() != nil {
		return err
	}
	e.Log.Error("an instance cannot go on", "instance", id, "error", err)
	return nil
}

func each[T any](items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(backgroundWidth)
	for _, item := range items {
		group.Go(func() error { return do(item) })
	}
	return group.Wait()
}

// whenever runs a job now and after either signal, each time until it reports that there is no more to do.
func (e *Engine) whenever(ctx context.Context, first, second <-chan struct{}, doing string, job func(context.Context) (more bool, err error)) {
	for ctx.Err() == nil {
		more, err := job(ctx)
		if err != nil {
			e.pauseAfter(ctx, doing, err)
		} else if !more {
			select {
			case <-first:
			case <-second:
			case <-ctx.Done():
			}
		}
	}
}
