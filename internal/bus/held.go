package bus

import (
	"errors"
	"time"

	"golang.org/x/sync/semaphore"

	"castile/internal/chore"
	"castile/internal/store"
)

const (
	// heldLease is how long a held message is left to the process that is handling it.
	heldLease = 6 * time.Second
	// heldParts bounds the memory of the held messages in hand, at 64 MiB. A larger one is handled alone.
	heldParts = 256

	firstRetry, lastRetry = 100 * time.Millisecond, 30 * time.Second
)

// hold stores the parts of large messages, and messages that failed or are slow, so that they keep nothing else waiting.
func (b *Bus) hold(parts []*envelope, attempts []*attempt) error {
	if len(parts)+len(attempts) == 0 {
		return nil
	}
	if err := b.ctx.Err(); err != nil {
		return err
	}
	now := time.Now()
	err := await(b.ctx, b.config.Committer.Submit(func(batch *store.Batch) {
		for _, e := range parts {
			batch.Hold(e, now)
		}
		for _, a := range attempts {
			batch.Hold(a.envelope, now.Add(heldLease))
		}
	}))
	if err != nil {
		return err
	}
	chore.Nudge(b.heldDue)
	for _, a := range attempts {
		b.workers.Go(func() {
			<-a.ended
			b.settle(a.envelope, 0, a.err)
		})
	}
	return nil
}

// settle releases a held message, or sets its next turn.
func (b *Bus) settle(e *envelope, attempts int, err error) {
	if err == nil {
		b.config.Committer.Submit(func(batch *store.Batch) { batch.ReleaseHeld(e) })
		return
	}
	pause := min(firstRetry<<min(attempts, 16), lastRetry)
	if !errors.Is(err, errInHand) {
		b.report("a message was not handled, and will be tried again", err, "kind", e.Kind, "from", e.From, "id", e.ID, "in", pause)
	}
	b.report("a message cannot be postponed", b.config.Store.PostponeHeld(b.ctx, e, time.Now().Add(pause)))
	time.AfterFunc(pause, func() { chore.Nudge(b.heldDue) })
}

// retryHeld handles held messages as they become whole and due.
func (b *Bus) retryHeld() {
	memory := semaphore.NewWeighted(heldParts)
	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	for {
		now := time.Now()
		claimed, err := b.config.Store.ClaimHeld(b.ctx, now, now.Add(heldLease))
		if b.report("the held messages cannot be read", err); err != nil {
			claimed = nil
		}
		for _, h := range claimed {
			weight := int64(min(h.Parts, heldParts))
			if memory.Acquire(b.ctx, weight) != nil {
				return
			}
			b.workers.Go(func() {
				defer memory.Release(weight)
				b.retry(&h)
			})
		}
		if len(claimed) > 0 {
			continue
		}
		select {
		case <-b.heldDue:
		case <-sweep.C:
		case <-b.ctx.Done():
			return
		}
	}
}

func (b *Bus) retry(h *store.Held) {
	err := b.config.Store.LoadHeld(b.ctx, &h.Envelope)
	if errors.Is(err, store.ErrNotFound) {
		return
	}
	if err == nil {
		for _, a := range b.begin([]*envelope{&h.Envelope}) {
			<-a.ended
			err = a.err
		}
	}
	b.settle(&h.Envelope, h.Attempts, err)
}
