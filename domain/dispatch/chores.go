package dispatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"castile/domain"
	"castile/engine"
	"castile/engine/step"
	"castile/internal/bus"
	"castile/internal/store"
	"castile/task"
)

const dispatchPage = 256

// chores moves on the calls that nobody else will. Two engines may do it at once.
func (c *Centre) chores(ctx context.Context) (err error) {
	if c.bus.Load() != nil && c.recallsOwed.Swap(false) {
		err = c.recallUnwanted(ctx)
	}
	if !c.engine.Leads() {
		return err
	}
	for _, m := range c.members() {
		if m.Standing == store.Retired {
			err = errors.Join(err, c.giveUp(ctx, m.ID))
		}
	}
	return errors.Join(err, c.releaseWaiting(ctx))
}

// recallUnwanted posts the recalls of steps that were taken before the bus was open.
func (c *Centre) recallUnwanted(ctx context.Context) error {
	for _, m := range c.members() {
		if _, err := c.recallAll(ctx, m, store.DispatchFilter{Service: new("")}, false); err != nil {
			c.recallsOwed.Store(true)
			return err
		}
	}
	return nil
}

// releaseWaiting has the engine route afresh each waiting call that can now be made, or is no longer wanted.
func (c *Centre) releaseWaiting(ctx context.Context) error {
	waiting, err := c.Store.CountDispatches(ctx, nobody)
	for service := range waiting {
		if id, _ := c.resolve(service); id != nobody {
			err = errors.Join(err, c.settleAll(ctx, store.DispatchFilter{Server: nobody, Service: &service},
				task.Outcome{Kind: task.Lapsed, Message: "it had waited for a task server"}))
		}
	}
	return err
}

// giveUp puts a retired server's calls in doubt, since only its journal knew which had been sent.
func (c *Centre) giveUp(ctx context.Context, id string) error {
	return c.settleAll(ctx, store.DispatchFilter{Server: id},
		task.Outcome{Kind: task.InDoubt, Message: fmt.Sprintf("the task server %s was retired before it reported on the call", id)})
}

func (c *Centre) settleAll(ctx context.Context, filter store.DispatchFilter, outcome task.Outcome) error {
	filter.Before = time.Now()
	return c.eachPage(ctx, filter, func(page []store.Dispatch) error {
		var settling errgroup.Group
		for _, d := range page {
			settling.Go(func() error {
				return c.settle(ctx, d.Instance, step.Settle{Call: d.Call, Attempt: d.Attempt, Outcome: outcome})
			})
		}
		if err := settling.Wait(); err != nil {
			return err
		}
		// The step that settles a call closes it, but there is none for one that its instance has forgotten.
		return c.Store.CloseDispatches(ctx, page)
	})
}

// settle fails only if trying again may help.
func (c *Centre) settle(ctx context.Context, instance string, settle step.Settle) error {
	err := c.engine.Settle(ctx, instance, settle)
	if _, rejected := errors.AsType[*step.Rejection](err); rejected || errors.Is(err, engine.ErrNotFound) {
		c.Log.Warn("a call's outcome fits no instance", "instance", instance, "call", settle.Call, "error", err)
		return nil
	}
	return err
}

// recallAll asks a server to hand back open calls, or in an audit to account for them.
func (c *Centre) recallAll(ctx context.Context, m *member, filter store.DispatchFilter, audit bool) (count int, err error) {
	filter.Server = m.ID
	err = c.eachPage(ctx, filter, func(page []store.Dispatch) error {
		recalls := make([]bus.Message, len(page))
		for i, d := range page {
			recalls[i] = m.write(&domain.Recall{Ticket: m.ticket(d.Instance, d.Call, d.Attempt), Issued: d.IssuedAt, Audit: audit})
		}
		count += len(page)
		return c.bus.Load().Post(ctx, recalls...)
	})
	return count, err
}

func (c *Centre) eachPage(ctx context.Context, filter store.DispatchFilter, do func([]store.Dispatch) error) error {
	for filter.Limit = dispatchPage; ; {
		page, err := c.Store.Dispatches(ctx, filter)
		if err == nil && len(page) > 0 {
			err = do(page)
		}
		if err != nil || len(page) < dispatchPage {
			return err
		}
		filter.After = &page[len(page)-1]
	}
}
