package dispatch

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"castile/domain"
	"castile/internal/bus"
	"castile/internal/store"
)

const (
	membersTopic = "task-servers"
	// silence is how long a task server counts as live after its last status.
	silence = 5 * domain.Heartbeat
)

// A member is a task server as the registry last had it, with what this engine has heard from it.
type member struct {
	store.TaskServer
	*presence
}

// A presence lasts as long as an enrolment. Every engine hears every status, so it needs no storing.
type presence struct {
	last atomic.Pointer[heard]
	// load is what it last reported, corrected by the calls given to it and settled since.
	load atomic.Int64
}

type heard struct {
	*domain.Status
	at time.Time
}

func (m *member) live() bool {
	last := m.last.Load()
	return m.Standing == store.Admitted && last != nil && !last.Stopping && time.Since(last.at) < silence
}

func (m *member) address() domain.Address {
	return domain.Address{Enrolment: m.Enrolment, Journal: m.Journal}
}

// offer returns what a live server says of a service.
func (m *member) offer(service string) (domain.Offer, bool) {
	if m.live() {
		for _, offer := range m.last.Load().Services {
			if offer.Name == service {
				return offer, true
			}
		}
	}
	return domain.Offer{}, false
}

func (m *member) write(body domain.Body) bus.Message { return domain.Write(m.ID, m.address(), body) }

const sealBytes = 16

func (m *member) ticket(instance, call string, attempt int) domain.Ticket {
	t := domain.Ticket{Instance: instance, Call: call, Attempt: attempt}
	mac := hmac.New(sha256.New, []byte(m.SealKey))
	mac.Write([]byte(instance + "\x00" + t.Key()))
	t.Seal = mac.Sum(nil)[:sealBytes]
	return t
}

// holds reports whether the ticket was issued to this server.
func (m *member) holds(t domain.Ticket) bool {
	return hmac.Equal(t.Seal, m.ticket(t.Instance, t.Call, t.Attempt).Seal)
}

// members returns the registry, by id.
func (c *Centre) members() []*member { return *c.registry.Load() }

func (c *Centre) member(id string) *member {
	members := c.members()
	if i, found := slices.BinarySearchFunc(members, id, func(m *member, id string) int { return strings.Compare(m.ID, id) }); found {
		return members[i]
	}
	return nil
}

// refresh reads the registry.
func (c *Centre) refresh(ctx context.Context) error {
	c.refreshing.Lock()
	defer c.refreshing.Unlock()
	rows, err := c.Store.TaskServers(ctx)
	if err != nil {
		return err
	}
	members := make([]*member, len(rows))
	for i, row := range rows {
		members[i] = &member{row, new(presence)}
		if old := c.member(row.ID); old != nil && old.Enrolment == row.Enrolment {
			members[i].presence = old.presence
		}
	}
	c.registry.Store(&members)
	return nil
}
