package dispatch

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"castile/domain"
	"castile/engine"
	"castile/engine/step"
	"castile/internal/bus"
	"castile/internal/errkind"
	"castile/internal/store"
	"castile/internal/wire"
)

func (c *Centre) listen(b *bus.Bus) {
	b.HandleIdempotent((*domain.Result).Kind(nil), c.hearResult)
	b.Handle((*domain.Start).Kind(nil), c.hearStart)
	b.Listen((*domain.Status).Kind(nil), func(message bus.Message) {
		ctx, cancel := context.WithTimeout(context.Background(), silence)
		defer cancel()
		if err := c.hearStatus(ctx, message); err != nil {
			c.Log.Warn("a task server's status was not taken", "server", message.From, "error", err)
		}
	})
}

// sender returns who sent a message, or nil if it is to be dropped: it is unreadable, or from an enrolment that has ended.
func (c *Centre) sender(message bus.Message, from domain.Address, unreadable error) *member {
	if m := c.member(message.From); unreadable == nil && m != nil && m.Enrolment == from.Enrolment {
		return m
	}
	c.Log.Warn("a task server's message was dropped", "server", message.From, "kind", message.Kind, "error", unreadable)
	return nil
}

func (c *Centre) hearResult(ctx context.Context, message bus.Message) error {
	from, result, err := domain.Read[domain.Result](message)
	m := c.sender(message, from, err)
	if m == nil {
		return nil
	}
	if !m.holds(result.Ticket) {
		c.Log.Warn("a task server reported on a call that was not its own", "server", m.ID)
		return nil
	}
	m.load.Add(-1)
	return c.settle(ctx, result.Instance, step.Settle{Call: result.Call, Attempt: result.Attempt, Outcome: result.Outcome})
}

func (c *Centre) hearStatus(ctx context.Context, message bus.Message) error {
	from, status, err := domain.Read[domain.Status](message)
	m := c.sender(message, from, err)
	if m == nil || from.Journal == "" {
		return nil
	}
	if m.Journal == "" || c.engine.Leads() && m.Journal == from.Journal {
		if m, err = c.see(ctx, m, from.Journal, status); err != nil {
			return err
		}
	}
	if m.Journal != from.Journal {
		// The address alone tells the impostor to stop.
		return errors.Join(errors.New("it runs on another database than the one that it first joined with"), c.bus.Load().Signal(m.write(&domain.Briefing{})))
	}
	wasLive := m.live()
	m.load.Store(int64(status.Load))
	if m.last.Store(&heard{status, time.Now()}); m.live() != wasLive {
		c.Log.Info("task server", "server", m.ID, "live", !wasLive)
		select {
		case c.revived <- struct{}{}:
		default:
		}
	}
	if !c.engine.Leads() {
		return nil
	}
	return c.brief(ctx, m, status)
}

// see stores a status, for the times when no engine hears the server. The first one settles whose journal counts.
func (c *Centre) see(ctx context.Context, m *member, journal string, status *domain.Status) (*member, error) {
	seen := store.TaskServer{ID: m.ID, Enrolment: m.Enrolment, Journal: journal, SeenAt: time.Now()}
	var err error
	if seen.Status, err = wire.Marshal(status); err == nil {
		err = c.Store.SeeTaskServer(ctx, seen)
	}
	if err == nil && m.Journal == "" {
		err = c.refresh(ctx)
	}
	return c.member(m.ID), err
}

func (c *Centre) brief(ctx context.Context, m *member, status *domain.Status) error {
	briefing := c.briefing(m)
	oldest, err := c.Store.Dispatches(ctx, store.DispatchFilter{Server: m.ID, Before: briefing.Horizon, Limit: 1})
	if err != nil {
		return err
	}
	if len(oldest) > 0 {
		briefing.Horizon = oldest[0].IssuedAt
	}
	err = c.bus.Load().Signal(m.write(briefing))
	for _, version := range status.Wanted {
		err = errors.Join(err, c.sendDefinition(ctx, m, version, slices.Contains(briefing.Versions, version)))
	}
	if before := status.Reported; !before.IsZero() {
		if recent := time.Now().Add(-domain.QuietSpell); recent.Before(before) {
			before = recent
		}
		_, auditing := c.recallAll(ctx, m, store.DispatchFilter{Before: before}, true)
		err = errors.Join(err, auditing)
	}
	return err
}

func (c *Centre) briefing(m *member) *domain.Briefing {
	briefing := &domain.Briefing{Processes: map[string]int64{}, Horizon: time.Now().Add(-domain.ClockSkew)}
	current, versions := c.Catalog.Current(), map[int64]bool{}
	for id, domains := range current.Placement.Processes {
		if version := current.Processes[id].Version; domains.Include(m.ID) {
			briefing.Processes[id], versions[version] = version, true
		}
	}
	for name, domains := range current.Placement.Services {
		if _, offered := m.offer(name); offered && domains.Include(m.ID) {
			versions[current.Services[name].Version] = true
		}
	}
	briefing.Versions = slices.Sorted(maps.Keys(versions))
	return briefing
}

// sendDefinition gives a server a version that it is briefed on, or has an open call for, and no other.
func (c *Centre) sendDefinition(ctx context.Context, m *member, version int64, briefed bool) error {
	if !briefed {
		if open, err := c.Store.Dispatches(ctx, store.DispatchFilter{Server: m.ID, Version: version, Limit: 1}); len(open) == 0 {
			return err
		}
	}
	files, err := c.Catalog.Files(ctx, version)
	if err != nil {
		return err
	}
	return c.bus.Load().Post(ctx, m.write(&domain.Definition{Version: version, Files: files}))
}

func (c *Centre) hearStart(ctx context.Context, message bus.Message) (write func(*store.Batch), done func(), err error) {
	from, start, err := domain.Read[domain.Start](message)
	m := c.sender(message, from, err)
	if m == nil {
		return nil, nil, nil
	}
	started := &domain.Started{Name: start.Name()}
	started.Instance, err = c.start(ctx, m, start)
	if _, rejected := errors.AsType[*step.Rejection](err); rejected || errors.Is(err, engine.ErrNotFound) {
		started.Refusal = err.Error()
	} else if err != nil {
		return nil, nil, err
	}
	write, done = c.bus.Load().Send(domain.Write(m.ID, domain.Address{Enrolment: m.Enrolment}, started))
	return write, done, nil
}

func (c *Centre) start(ctx context.Context, m *member, start *domain.Start) (instance string, err error) {
	key := m.ID + "/" + start.Key
	if refusal := c.checkStart(ctx, m, start); refusal != nil {
		// It may have been allowed when an earlier copy came.
		if instance, err = c.engine.Requested(ctx, start.Process, start.By, key); errors.Is(err, engine.ErrNotFound) {
			err = refusal
		}
		return instance, err
	}
	started, err := c.engine.Start(ctx, engine.Request{Process: start.Process, Input: start.Input, Key: key, By: start.By})
	if err != nil {
		return "", err
	}
	return started.ID, nil
}

func (c *Centre) checkStart(ctx context.Context, m *member, start *domain.Start) error {
	if !c.Catalog.Current().Placement.Processes[start.Process].Include(m.ID) {
		return errkind.Errorf(engine.ErrNotFound, "no process %q is deployed to %s; list it under domains in castile.yaml", start.Process, m.ID)
	}
	return c.MayStart(ctx, m.ID, start.By, start.Process)
}
