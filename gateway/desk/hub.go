package desk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"castile/domain"
	"castile/engine"
	"castile/gateway/access"
	"castile/internal/bus"
	"castile/internal/store"
	"castile/people"
	"castile/people/worklist"
	"castile/project/catalog"
)

// HubConfig is what a Hub works with.
type HubConfig struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Users   *access.Directory
	Office  *people.Office
	// Engine is not called before Attach.
	Engine func() *engine.Engine
	Log    *slog.Logger
}

// A Hub serves the desks from one engine. All that it knows is in the database, so every engine has one.
type Hub struct {
	HubConfig
	work      *worklist.Worklist
	bus       atomic.Pointer[bus.Bus]
	changed   chan struct{}
	questions questions
	rosters   sync.Map // *issue, by task server
}

// NewHub returns a Hub that the office and its worklist tell of their changes.
func NewHub(config HubConfig) *Hub {
	h := &Hub{HubConfig: config, work: config.Office.Worklist, changed: make(chan struct{}, 1)}
	h.work.Keep, h.Office.Changed = h.keep, h.wake
	return h
}

// Attach gives the Hub a bus that has yet to start.
func (h *Hub) Attach(b *bus.Bus) {
	h.bus.Store(b)
	b.HandleIdempotent(handler(h.admit, h.hearHolding))
	b.HandleIdempotent(handler(h.admit, h.hearCompletion))
	b.Listen(listener(h.admit, h.hearHello))
	b.Listen(listener(h.admit, h.hearQuestion))
	b.Listen(listener(h.admit, h.questions.hear))
}

func (h *Hub) wake() {
	select {
	case h.changed <- struct{}{}:
	default:
	}
}

// Run keeps each item where it belongs until ctx ends.
func (h *Hub) Run(ctx context.Context) {
	hourly := time.NewTicker(time.Hour)
	defer hourly.Stop()
	for ctx.Err() == nil {
		var err error
		select {
		case <-h.changed:
			err = h.place(ctx)
		case <-hourly.C:
			err = h.Store.ForgetCustodies(ctx, time.Now().Add(-remembered))
		case <-ctx.Done():
		}
		if err != nil && ctx.Err() == nil {
			h.Log.Warn("the task servers' worklists are behind; trying again", "error", err)
		}
	}
}

// lines returns the way to each task server that has joined and is not retired.
func (h *Hub) lines(ctx context.Context) (map[string]line, error) {
	servers, err := h.Store.TaskServers(ctx)
	lines := map[string]line{}
	for _, s := range servers {
		if s.Standing != store.Retired && s.Journal != "" {
			lines[s.ID] = line{h.bus.Load(), s.ID, domain.Address{Enrolment: s.Enrolment, Journal: s.Journal}}
		}
	}
	return lines, err
}

func (h *Hub) admit(ctx context.Context, from string, address domain.Address) (line, bool, error) {
	lines, err := h.lines(ctx)
	l, known := lines[from]
	return l, known && l.address == address, err
}

// keptDesk holds, by task server, the database whose desk last said that it is open.
const keptDesk = "desk"

func (h *Hub) isOpen(ctx context.Context, l line) (bool, error) {
	journal, err := h.Store.Kept(ctx, keptDesk, l.node)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return string(journal) == l.address.Journal, err
}

func (h *Hub) place(ctx context.Context) error {
	lines, err := h.lines(ctx)
	if err != nil {
		return err
	}
	open := map[string]string{}
	for id, l := range lines {
		if isOpen, err := h.isOpen(ctx, l); err != nil || l.bus == nil {
			return err
		} else if isOpen {
			open[id] = id
		}
	}
	chart := h.Users.Chart()
	return errors.Join(h.work.Place(ctx, worklist.Placement{
		Server: func(domain string) string { return open[chart.Server(domain)] },
		Send: func(item *worklist.Item) (func(*store.Batch), func(), error) {
			l := lines[item.Custody.Server]
			message := l.write(&offer{item})
			write, done := l.bus.Send(message)
			return write, done, message.Check()
		},
	}), h.withdraw(ctx, lines))
}

const withdrawnAtOnce = 256

// withdraw tells the desks of the terms that are over.
func (h *Hub) withdraw(ctx context.Context, lines map[string]line) error {
	b := h.bus.Load()
	if b == nil {
		return nil
	}
	over, err := h.Store.UntoldCustodies(ctx, withdrawnAtOnce)
	if err != nil || len(over) == 0 {
		return err
	}
	var messages []bus.Message
	for _, c := range over {
		if l, ok := lines[c.Server]; ok {
			messages = append(messages, l.write(&withdrawal{c.Item, c.Term}))
		}
	}
	defer h.wake()
	return h.send(func(batch *store.Batch) {
		for _, c := range over {
			batch.TellCustody(c)
		}
	}, messages...)
}

// send commits some writes together with messages.
func (h *Hub) send(write func(*store.Batch), messages ...bus.Message) error {
	send, done := h.bus.Load().Send(messages...)
	err := h.Engine().Committer().Submit(func(b *store.Batch) {
		write(b)
		send(b)
	}).Wait()
	if err == nil {
		done()
	}
	return err
}

// arrival is how long a change waits for an item that is on its way to its desk.
const arrival = time.Second

// keep has an item's desk decide on a change of holder. An assignment takes the item back without asking.
func (h *Hub) keep(ctx context.Context, before worklist.Entry, after *worklist.Entry) error {
	if after.Custody != before.Custody {
		defer h.wake()
		return h.work.Save(ctx, after.Recall())
	}
	lines, err := h.lines(ctx)
	if err != nil {
		return err
	}
	l := lines[before.Custody.Server]
	l.node = before.Custody.Server
	for deadline := time.Now().Add(arrival); time.Now().Before(deadline); time.Sleep(arrival / 20) {
		a, err := h.questions.ask(ctx, l, question{Swap: holdingOf(after), Was: before.Holder},
			"it keeps this task, so do it there, or have an operator assign it elsewhere")
		if err != nil {
			return err
		}
		if a.Holding != nil && a.Holding.Item == before.Key() {
			return h.adopt(ctx, l, a.Holding, after)
		}
	}
	if now, err := h.work.Read(ctx, before.Key()); err != nil || now.Custody != before.Custody {
		return store.ErrStale
	}
	return unavailable(fmt.Sprintf("task %s is on its way to or from the task server %s; try again shortly", before.ID, l.node))
}

// adopt takes a desk's answer to a swap, and returns store.ErrStale if someone else got in first.
func (h *Hub) adopt(ctx context.Context, l line, now *holding, wanted *worklist.Entry) error {
	if err := h.hearHolding(ctx, l, now); err != nil || now.Holder == wanted.Holder {
		return err
	}
	if now.Custody.Edition <= wanted.Custody.Edition {
		return fmt.Errorf("the task server %s has an older copy of task %s than it had before", l.node, wanted.ID)
	}
	return store.ErrStale
}
