package dispatch

import (
	"math"
	"math/rand/v2"

	"castile/adapters"
	"castile/domain"
	"castile/engine"
	"castile/engine/step"
	"castile/internal/bus"
	"castile/internal/store"
	"castile/project"
	"castile/task"
)

// nobody stands in for the task server of a call that no live one offers. Such a call is never published,
// so it can be given to whichever comes first.
const nobody = "(none yet)"

// Route implements engine.Router.
func (c *Centre) Route(call *task.Call) string {
	id, chosen := c.resolve(call.Service)
	if chosen != nil {
		chosen.load.Add(1)
	}
	return id
}

// resolve returns the least loaded live server that is given the service: "" for the centre's own, or else nobody.
func (c *Centre) resolve(service string) (id string, chosen *member) {
	domains, placed := c.Catalog.Current().Placement.Services[service]
	if !placed && c.Placed != nil {
		domains, placed = c.Placed(service)
	}
	if !placed {
		return "", nil
	}
	id, least := nobody, math.Inf(1)
	if domains.Include(project.Centre) {
		id, least = "", c.ownBurden(service)
	}
	for _, m := range c.members() {
		if offer, offered := m.offer(service); offered && domains.Include(m.ID) && c.bus.Load().Connected(m.ID) {
			if b := burden(m.load.Load(), offer.Paused); b < least {
				id, chosen, least = m.ID, m, b
			}
		}
	}
	return id, chosen
}

// burden ranks servers: by load, any whose service is paused last, and equals at random.
func burden(load int64, paused bool) float64 {
	if paused {
		load += math.MaxInt32
	}
	return float64(max(load, 0)) + rand.Float64()
}

func (c *Centre) ownBurden(service string) float64 {
	stats := c.Catalog.Tasks().Stats()
	return burden(int64(loadOf(stats)), domain.Paused(stats[service]))
}

func loadOf(services map[string]adapters.Stats) (load int) {
	for _, stats := range services {
		load += stats.InFlight + stats.Waiting
	}
	return load
}

// Record implements engine.Recorder. It keeps the list of open dispatches, and posts calls and recalls.
func (c *Centre) Record(s *engine.Step) (write func(*store.Batch), done func()) {
	if len(s.Dispatched)+len(s.Recalled) == 0 && !c.inUse() {
		return nil, nil
	}
	var r record
	for _, d := range s.Dispatched {
		r.dispatch(d, c.member(d.Server), s)
	}
	b := c.bus.Load()
	for _, d := range s.Recalled {
		if m := c.member(d.Server); m != nil && b != nil {
			r.messages = append(r.messages, m.write(&domain.Recall{Ticket: m.ticket(s.Instance.ID, d.Call.ID, d.Call.Attempt), Issued: s.At}))
		} else {
			r.unwanted = append(r.unwanted, attempt{d.Call.ID, d.Call.Attempt})
			done = func() { c.recallsOwed.Store(true) }
		}
	}
	for i := range s.Events {
		if e := &s.Events[i]; e.Kind == step.CallSettled {
			r.closed = append(r.closed, attempt{e.Call, e.Attempt})
		}
	}
	if r.messages != nil {
		r.post, done = b.Send(r.messages...)
	}
	return r.write, done
}

// inUse reports whether anything has to do with task servers.
func (c *Centre) inUse() bool {
	return len(c.members()) > 0 || len(c.Catalog.Current().Placement.Services) > 0
}

type attempt struct {
	call   string
	number int
}

// A record is what one step adds to its transaction.
type record struct {
	opened           []store.Dispatch
	unwanted, closed []attempt
	messages         []bus.Message
	post             func(*store.Batch)
}

func (r *record) dispatch(d engine.Dispatch, to *member, s *engine.Step) {
	call := d.Call
	r.opened = append(r.opened, store.Dispatch{Call: call.ID, Attempt: call.Attempt, Instance: s.Instance.ID, Server: d.Server,
		Service: call.Service, Version: call.Version, IssuedAt: s.At})
	if to != nil {
		r.messages = append(r.messages, to.write(&domain.Call{Ticket: to.ticket(s.Instance.ID, call.ID, call.Attempt), Issued: s.At,
			Version: call.Version, Service: call.Service, Operation: call.Operation, Input: call.Input, Headers: call.Headers}))
	}
}

func (r *record) write(b *store.Batch) {
	for _, d := range r.opened {
		b.OpenDispatch(d)
	}
	for _, a := range r.unwanted {
		b.UnwantDispatch(a.call, a.number)
	}
	for _, a := range r.closed {
		b.CloseDispatch(a.call, a.number)
	}
	if r.post != nil {
		r.post(b)
	}
}
