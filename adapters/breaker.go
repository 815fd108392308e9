package adapters

import (
	"cmp"
	"time"

	"castile/task"
)

// BreakerState says whether a service's recent answers let calls through.
type BreakerState string

// The states of a breaker.
const (
	Closed   BreakerState = "closed"    // calls go ahead
	Open     BreakerState = "open"      // calls wait
	HalfOpen BreakerState = "half-open" // one call at a time tries the service
)

// maxPause bounds the wait that a service can impose on all its callers.
const maxPause = time.Hour

// A breaker opens after too many failures in a row, or when an outcome asks for a pause.
type breaker struct {
	settings *Breaker // nil if failures never open it
	failures int
	until    time.Time // zero while closed
	// epoch counts openings. A call admitted before the latest one says nothing about the service now.
	epoch   int
	probing bool
}

func (b *breaker) state(now time.Time) BreakerState {
	switch {
	case b.until.IsZero():
		return Closed
	case now.Before(b.until):
		return Open
	}
	return HalfOpen
}

// admit notes that a call goes ahead, and returns the epoch to record it under.
func (b *breaker) admit() int {
	b.probing = !b.until.IsZero()
	return b.epoch
}

// record notes how an admitted call ended. The kind is empty if it was never tried.
func (b *breaker) record(epoch int, kind task.Kind, pause time.Duration, now time.Time) {
	pause = min(pause, maxPause)
	if epoch == b.epoch {
		b.probing = false
		switch kind {
		case task.Replied, task.Faulted:
			b.failures, b.until = 0, time.Time{}
		case task.Unsent, task.InDoubt:
			b.failures++
			if b.settings != nil && b.failures >= b.settings.Failures {
				pause = max(pause, cmp.Or(b.settings.Cooldown, DefaultCooldown))
			} else {
				b.until = time.Time{}
			}
		}
	}
	if pause > 0 && now.Add(pause).After(b.until) {
		b.until, b.probing = now.Add(pause), false
		b.epoch++
	}
}
