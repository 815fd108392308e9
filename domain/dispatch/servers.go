package dispatch

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"castile/domain"
	"castile/engine"
	"castile/engine/step"
	"castile/internal/bus"
	"castile/internal/errkind"
	"castile/internal/store"
	"castile/internal/wire"
	"castile/project"
)

// A Server is a task server as an operator sees it.
type Server struct {
	ID       string         `json:"id"`
	Health   string         `json:"health" enum:"new,live,down,revoked,retired"`
	Load     int            `json:"load" doc:"The calls that it last said it was queuing or making"`
	Open     int            `json:"open" doc:"The calls that it has been given and has not settled"`
	SeenAt   time.Time      `json:"seenAt,omitzero" required:"false"`
	Services []domain.Offer `json:"services"`
}

// Servers lists the task servers, by id.
func (c *Centre) Servers(ctx context.Context) ([]Server, error) {
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	servers := []Server{}
	for _, m := range c.members() {
		var status domain.Status
		if m.Status != nil {
			if err := wire.Unmarshal(m.Status, &status); err != nil {
				return nil, err
			}
		}
		open, err := c.Store.CountDispatches(ctx, m.ID)
		if err != nil {
			return nil, err
		}
		s := Server{ID: m.ID, Health: m.health(), Load: status.Load, SeenAt: m.SeenAt, Services: status.Services}
		for _, count := range open {
			s.Open += count
		}
		servers = append(servers, s)
	}
	return servers, nil
}

func (m *member) health() string {
	switch {
	case m.Standing != store.Admitted:
		return string(m.Standing)
	case m.live():
		return "live"
	case m.SeenAt.IsZero():
		return "new"
	}
	return "down"
}

// Add admits a task server and returns its token. One that was revoked goes on with its database and its calls;
// one that was retired starts afresh. url is the broker as the server reaches it, if that is not where it listens.
func (c *Centre) Add(ctx context.Context, id, url string) (token string, err error) {
	if !project.IsDomainID(id) {
		return "", reject(step.Invalid, "%q cannot be a task server's id; %s, and neither %s nor %s", id, project.DomainIDRule, project.Centre, project.AnyDomain)
	}
	row, was := store.TaskServer{ID: id, Enrolment: rand.Text(), SealKey: rand.Text()}, store.Retired
	switch m, err := c.find(ctx, id); {
	case errors.Is(err, engine.ErrNotFound):
	case err != nil:
		return "", err
	case m.Standing == store.Admitted:
		return "", reject(step.Gone, "the task server %s has a token; to replace it, run castile servers revoke %[1]s first", id)
	case m.Standing == store.Revoked:
		row, was = m.TaskServer, store.Revoked
	default:
		// The new journal would take the old one's calls for unsent.
		if err := c.giveUp(ctx, id); err != nil {
			return "", err
		}
	}
	b, err := c.openBus(ctx)
	if err != nil {
		return "", err
	}
	issued, key, err := b.Issue(id, url, bus.Key(row.Credential))
	if err != nil {
		return "", reject(step.Invalid, "%v; see --broker-url", err)
	}
	row.Standing, row.Credential = store.Admitted, string(key)
	if err := c.put(ctx, row, was); err != nil {
		return "", err
	}
	return domain.Token{Bus: issued, Enrolment: row.Enrolment}.Reveal(), nil
}

// Revoke shuts a task server out. Its calls stay its own, and it can be added again.
func (c *Centre) Revoke(ctx context.Context, id string) error {
	m, err := c.find(ctx, id)
	if err != nil || m.Standing != store.Admitted {
		return err
	}
	row := m.TaskServer
	row.Standing = store.Revoked
	return c.put(ctx, row, m.Standing)
}

// Retire gives up a task server for good, and puts its open calls in doubt.
func (c *Centre) Retire(ctx context.Context, id string) error {
	m, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	// Its standing is beside the point: a server that has just been revoked is still making its calls.
	if last := m.last.Load(); time.Since(m.SeenAt) < silence && (last == nil || !last.Stopping || last.Load > 0) {
		return reject(step.Gone, "the task server %s was running a moment ago, and may still make its calls; stop it, and try again in %v", id, silence)
	}
	row := m.TaskServer
	row.Standing = store.Retired
	if err := c.put(ctx, row, m.Standing); err != nil {
		return err
	}
	return c.giveUp(ctx, id)
}

// Withdraw asks a task server to hand back the calls that it has not sent, and returns how many it has open.
func (c *Centre) Withdraw(ctx context.Context, id string) (int, error) {
	m, err := c.find(ctx, id)
	if err == nil {
		_, err = c.openBus(ctx)
	}
	if err != nil {
		return 0, err
	}
	return c.recallAll(ctx, m, store.DispatchFilter{Before: time.Now()}, false)
}

func (c *Centre) find(ctx context.Context, id string) (*member, error) {
	select {
	case <-c.running:
	case <-ctx.Done():
	}
	if err := c.refresh(ctx); err != nil {
		return nil, err
	}
	if m := c.member(id); m != nil {
		return m, nil
	}
	return nil, errkind.Errorf(engine.ErrNotFound, "there is no task server %q; castile servers lists them", id)
}

func (c *Centre) put(ctx context.Context, row store.TaskServer, was store.Standing) error {
	ctx = context.WithoutCancel(ctx)
	changed, err := c.Store.PutTaskServer(ctx, row, was)
	if err != nil {
		return err
	}
	if !changed {
		return reject(step.Gone, "someone else has just changed the task server %s; look at castile servers, and try again", row.ID)
	}
	c.Store.Announce(ctx, membersTopic)
	if b := c.bus.Load(); b != nil {
		return b.Refresh(ctx)
	}
	return c.refresh(ctx)
}

func reject(cause step.Cause, format string, args ...any) error {
	return &step.Rejection{Cause: cause, Message: fmt.Sprintf(format, args...)}
}
