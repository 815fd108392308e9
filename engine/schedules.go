package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"castile/engine/model"
	"castile/engine/step"
	"castile/internal/store"
	"castile/value"
)

// startScheduled fires the timer start events that are due, and returns when the next one is.
func (e *Engine) startScheduled(context.Context) (next time.Time, err error) {
	if e.Store.Shared() {
		// Another engine may take a deployment, or the lead.
		defer func() { next = earlier(next, time.Now().Add(rescheduleEvery)) }()
	}
	err = e.asLeader(func(lead *tenure) (err error) {
		next, err = e.advanceSchedules(lead.open)
		return err
	})
	if isElsewhere(err) {
		err = nil
	}
	return next, err
}

const rescheduleEvery = 5 * time.Second

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (e *Engine) advanceSchedules(ctx context.Context) (next time.Time, err error) {
	known, err := e.Store.Schedules(ctx)
	if err != nil {
		return next, err
	}
	for _, deployed := range e.Catalog.Deployed() {
		for _, node := range deployed.Process.Body.Triggered {
			if node.Trigger.Kind != model.TimerTrigger {
				continue
			}
			due, err := e.advanceSchedule(ctx, deployed, node, known)
			if err = e.tolerate(deployed.Process.ID, err); err != nil {
				return next, err
			}
			next = earlier(next, due)
		}
	}
	return next, nil
}

// advanceSchedule counts from a timer's first deployment, so a date that was already past then never fires.
// Firings missed while the server was down are made up by a single one.
func (e *Engine) advanceSchedule(ctx context.Context, deployed Deployed, node *model.Node, known []store.Schedule) (time.Time, error) {
	timer, now := node.Trigger.Timer, time.Now().UTC()
	s := store.Schedule{Process: deployed.Process.ID, Activity: node.ID, Timer: fingerprint(timer), LastAt: now}
	save := func(batch *store.Batch) { batch.PutSchedule(s) }
	i := slices.IndexFunc(known, func(k store.Schedule) bool {
		return k.Process == s.Process && k.Activity == s.Activity && k.Timer == s.Timer
	})
	if i < 0 {
		return now, e.committer.Submit(save).Wait()
	}
	s = known[i]
	due, err := nextFiring(timer, s)
	if err != nil || due.IsZero() || due.After(now) {
		return due, err
	}
	for ; err == nil && !due.IsZero() && !due.After(now); due, err = nextFiring(timer, s) {
		s.Fired, s.LastAt = s.Fired+1, due
	}
	_, err = e.start(ctx, store.Instance{Version: deployed.Version}, step.Start{Process: s.Process, Event: node.ID}, save)
	return due, err
}

// nextFiring returns zero once the timer is spent.
func nextFiring(timer *model.Timer, s store.Schedule) (due time.Time, err error) {
	again := true
	if s.Fired == 0 {
		due, err = timer.Due(clockOnly(s.LastAt), s.LastAt)
	} else {
		due, again, err = timer.Next(clockOnly(s.LastAt), s.LastAt, s.Fired)
	}
	if err != nil || !again || !due.After(s.LastAt) {
		return time.Time{}, err
	}
	return due, nil
}

// fingerprint is the same for timers that mean the same, so that deploying again neither repeats nor delays a firing.
func fingerprint(timer *model.Timer) string {
	epoch := time.Unix(0, 0).UTC()
	first, _ := timer.Due(clockOnly(epoch), epoch)
	second, again, _ := timer.Next(clockOnly(first), first, 1)
	return fmt.Sprint(first.Unix(), second.Unix(), again)
}

// clockOnly is what a start event's formula can read: there is no instance yet.
type clockOnly time.Time

func (clockOnly) Lookup(string) (value.Value, bool) { return nil, false }
func (c clockOnly) Now() time.Time                  { return time.Time(c) }
