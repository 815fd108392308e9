package engine

import (
	"context"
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
	due, err := e.Store.DueToWake(ctx, now, timerPage)
	if err != nil {
		return time.Time{}, err
	}
	if len(due) == 0 {
		return e.Store.NextWake(ctx)
	}
	return now, each(due, func(row store.Instance) error {
		err := e.command(ctx, row.ID, step.Wake{}, nil)
		if err == nil || rejectedAs(err, step.Gone) {
			return nil
		}
		if err := e.tolerate(row.ID, err); err != nil {
			return err
		}
		return e.postpone(row)
	})
}

func (e *Engine) postpone(row store.Instance) error {
	row.WakeAt = time.Now().Add(brokenPause)
	return e.committer.Submit(func(batch *store.Batch) { batch.PutInstance(&row) }).Wait()
}
