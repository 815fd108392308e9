package engine

import (
	"context"
	"errors"
	"time"

	"castile/engine/step"
	"castile/internal/store"
)

const (
	timerPage = 1000
	// brokenPause is how long an instance that could not be woken is left alone.
	brokenPause = time.Minute
)

// wakeDue fires one page of due timers, and returns when to look again.
func (e *Engine) wakeDue(ctx context.Context) (time.Time, error) {
	now := time.Now()
	due, err := e.Store.DueToWake(ctx, e.residents.held(), now, timerPage)
	if err != nil {
		return time.Time{}, err
	}
	if len(due) == 0 {
		return e.NextWake(ctx)
	}
	return now, each(due, func(row store.Instance) error { return e.tolerate(row.ID, e.wake(ctx, row)) })
}

func (e *Engine) wake(ctx context.Context, row store.Instance) error {
	r, err := e.residents.acquire(row.ID)
	if err != nil {
		return err
	}
	defer e.residents.release(r)
	e.residents.pin(r)
	err = (&turn{Engine: e, r: r}).run(ctx, step.Wake{})
	if err == nil || errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
		return err
	}
	row.WakeAt = time.Now().Add(brokenPause)
	return errors.Join(err, e.committer.Submit(func(batch *store.Batch) { batch.PutInstance(&row) }).Wait())
}
