package desk

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"castile/domain"
	"castile/domain/taskserver"
	"castile/engine/step"
	"castile/gateway/access"
	"castile/internal/bus"
	"castile/internal/store"
	"castile/internal/wire"
	"castile/people/worklist"
)

// A Desk is where a task server's people sign in and work. Only reading instances needs the centre.
type Desk struct {
	Users    *access.Directory
	Worklist *worklist.Worklist

	server    *taskserver.Server
	centre    line
	questions questions
	enrolling sync.Mutex
	roster    atomic.Pointer[roster] // without its People, which Users holds
}

const keptRoster = "roster"

// Open readies the desk of a task server that has yet to run.
func Open(ctx context.Context, server *taskserver.Server) (_ *Desk, err error) {
	d := &Desk{server: server, centre: line{bus: server.Bus, node: bus.Centre}}
	if d.Users, err = access.Load(ctx, server.Store); err != nil {
		return nil, err
	}
	d.Users.Log = server.Log
	d.Worklist = &worklist.Worklist{Store: server.Store, Chart: d.Users.Chart,
		Keep: func(ctx context.Context, _ worklist.Entry, after *worklist.Entry) error { return d.keep(ctx, after) }}
	d.roster.Store(&roster{})
	if err := errors.Join(d.recall(ctx, "identity", &d.centre.address), d.recall(ctx, keptRoster, d.roster.Load())); err != nil {
		return nil, err
	}
	server.Bus.HandleIdempotent(handler(d.admit, d.hearRoster))
	server.Bus.HandleIdempotent(handler(d.admit, d.hearOffer))
	server.Bus.HandleIdempotent(handler(d.admit, d.hearWithdrawal))
	server.Bus.HandleIdempotent(handler(d.admit, d.hearVerdict))
	server.Bus.Listen(listener(d.admit, d.hearQuestion))
	server.Bus.Listen(listener(d.admit, d.questions.hear))
	return d, nil
}

func (d *Desk) recall(ctx context.Context, kind string, into any) error {
	kept, err := d.server.Store.Kept(ctx, kind, "")
	if err != nil {
		return ignore(err, store.ErrNotFound)
	}
	return wire.Unmarshal(kept, into)
}

// Run keeps telling the centre whether people can reach the desk, until ctx ends. If they cannot, the centre keeps their work.
func (d *Desk) Run(ctx context.Context, open bool) {
	hourly := time.NewTicker(time.Hour)
	defer hourly.Stop()
	for pause := domain.Heartbeat / 10; ctx.Err() == nil; pause = min(2*pause, domain.Heartbeat) {
		_ = d.centre.bus.Signal(d.centre.write(&hello{Open: open, Roster: d.roster.Load().Digest}))
		select {
		case <-time.After(pause):
		case <-hourly.C:
			if err := d.server.Store.ForgetStamps(ctx, time.Now().Add(-remembered)); err != nil {
				d.server.Log.Warn("old tasks were not forgotten", "error", err)
			}
		case <-ctx.Done():
		}
	}
}

func (d *Desk) admit(ctx context.Context, from string, to domain.Address) (line, bool, error) {
	ours := from == bus.Centre && to.Enrolment == d.centre.address.Enrolment
	if ours && to != d.centre.address {
		// This server is about to stop. Left unacknowledged, the message goes to the one that it is meant for.
		<-ctx.Done()
		return line{}, false, ctx.Err()
	}
	return d.centre, ours, nil
}

func (d *Desk) hearRoster(ctx context.Context, _ line, r *roster) error {
	d.enrolling.Lock()
	defer d.enrolling.Unlock()
	if !r.Issued.After(d.roster.Load().Issued) {
		return nil
	}
	if err := d.Users.Install(ctx, r.People); err != nil {
		return err
	}
	r.People = access.Snapshot{}
	kept, err := wire.Marshal(r)
	if err == nil {
		err = d.server.Store.Replace(ctx, keptRoster, "", kept)
	}
	if err == nil {
		d.roster.Store(r)
	}
	return err
}

func (d *Desk) hearOffer(ctx context.Context, _ line, o *offer) error {
	return d.Worklist.Receive(ctx, o.Item)
}

func (d *Desk) hearWithdrawal(ctx context.Context, _ line, w *withdrawal) error {
	return d.Worklist.Withdraw(ctx, w.Item, w.Term)
}

func (d *Desk) hearVerdict(ctx context.Context, _ line, v *verdict) (err error) {
	s := &v.Submission
	write := func(b *store.Batch) { b.DropWorkResult(s.ID) }
	if s.Refusal != "" {
		d.server.Log.Warn("a result was refused; castile tasks results lists it", "task", s.ID, "by", s.By)
		if err := d.Worklist.Retract(ctx, s); err != nil {
			return err
		}
		if write, err = s.Keep(); err != nil {
			return err
		}
	}
	return d.server.Commits.Submit(write).Wait()
}

func (d *Desk) hearQuestion(ctx context.Context, l line, q *question) error {
	if q.Swap == nil {
		return nil
	}
	now, err := d.swap(ctx, q.Swap, q.Was)
	for errors.Is(err, store.ErrStale) {
		now, err = d.swap(ctx, q.Swap, q.Was)
	}
	if err == nil {
		l.reply(q, answer{Holding: now})
	}
	return err
}

// swap returns who holds the item afterwards, or nil if it is not here for that term.
func (d *Desk) swap(ctx context.Context, wanted *holding, was string) (*holding, error) {
	item, err := d.Worklist.Read(ctx, wanted.Item)
	if err != nil || item.Custody.Term != wanted.Custody.Term {
		return nil, ignore(err, store.ErrNotFound)
	}
	if item.Holder == was {
		item.Holder = wanted.Holder
		err = d.keep(ctx, &item.Entry)
	}
	return holdingOf(&item.Entry), err
}

// keep stores a change of holder together with the message that reports it.
func (d *Desk) keep(ctx context.Context, after *worklist.Entry) error {
	after.Custody.Edition++
	write, done := d.centre.bus.Send(d.centre.write(holdingOf(after)))
	return d.Worklist.Save(ctx, worklist.Change{Entry: after, Write: write, Done: done})
}

// Deliver takes an item off the worklists, and keeps its result until the centre has had it. It returns the item's process.
func (d *Desk) Deliver(ctx context.Context, key store.Item, complete step.CompleteWork) (process string, err error) {
	for {
		item, err := d.Worklist.Read(ctx, key)
		if errors.Is(err, store.ErrNotFound) || err == nil && item.Holder != complete.By {
			return "", &step.Rejection{Cause: step.Gone, Message: "the task has just been completed, withdrawn or handed on"}
		} else if err != nil {
			return "", err
		}
		if err := d.submit(ctx, item, worklist.Result{Data: complete.Data, Choose: complete.Choose}); !errors.Is(err, store.ErrStale) {
			return item.Process, err
		}
	}
}

func (d *Desk) submit(ctx context.Context, item *worklist.Item, result worklist.Result) error {
	submission := item.Submit(result)
	keep, err := submission.Keep()
	if err != nil {
		return err
	}
	message := d.centre.write(&completion{submission})
	if err := message.Check(); err != nil {
		return &step.Rejection{Cause: step.Invalid, Message: fmt.Sprintf("the result cannot be sent: %v", err)}
	}
	send, done := d.centre.bus.Send(message)
	return d.Worklist.Save(ctx, worklist.Change{Entry: &item.Entry, Done: done, Write: func(b *store.Batch) {
		b.RemoveWorkItem(item.Key())
		keep(b)
		send(b)
	}})
}
