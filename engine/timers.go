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
	err := e.command(ctx, row.ID, step.Wake{}, nil)
	if err == nil || errors.Is(err, ErrUnavailable) || ctx.Err() != nil {
		return err
	}
	return errors.Join(err, e.Store.PostponeWake(ctx, row.ID, row.WakeAt, time.Now().Add(brokenPause)))
}
