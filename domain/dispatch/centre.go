// Package dispatch is the centre's side of task domains: the registry of task servers, and the routing of calls to them.
//
// The database holds who belongs and which calls are open, so any engine may do any of it.
package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"castile/engine"
	"castile/internal/bus"
	"castile/internal/errkind"
	"castile/internal/store"
	"castile/project"
	"castile/project/catalog"
)

// Config is what a Centre works with.
type Config struct {
	Store   *store.Store
	Catalog *catalog.Catalog
	Log     *slog.Logger
	Broker  Broker
}

// Broker says how task servers are reached.
type Broker struct {
	// URL and CAFile are an external broker's. Without a URL, the embedded one is used.
	URL, CAFile string
	Embedded    bus.Embedded
	// Always opens the bus even while there is no task server.
	Always bool
}

// A Centre is an engine's Router, and one of its Recorders.
type Centre struct {
	Config
	// Placed, if it is set before the engine starts, gives task servers to services that no project lists.
	Placed func(service string) (project.Domains, bool)
	// MayStart returns a *step.Rejection unless a task server may start a process in a user's name. Set it before Run.
	MayStart func(ctx context.Context, server, user, process string) error

	engine  *engine.Engine
	running chan struct{} // closed once engine is set
	changed <-chan struct{}
	revived chan struct{} // a task server has become live

	refreshing sync.Mutex
	registry   atomic.Pointer[[]*member]

	opening     sync.Mutex
	closed      bool
	attached    []func(*bus.Bus)
	bus         atomic.Pointer[bus.Bus] // nil until one is needed
	recallsOwed atomic.Bool
}

// Open reads the registry. Until Run, calls for task servers wait.
func Open(ctx context.Context, config Config) (*Centre, error) {
	c := &Centre{Config: config, running: make(chan struct{}), revived: make(chan struct{}, 1), changed: config.Store.Watch(membersTopic)}
	c.registry.Store(new([]*member))
	c.recallsOwed.Store(true)
	return c, c.refresh(ctx)
}

// Attach lets another part of the server use the bus. It is called before Run, and attach before the bus starts, if it does.
func (c *Centre) Attach(attach func(*bus.Bus)) { c.attached = append(c.attached, attach) }

// Has reports whether a task server has been added, and not retired.
func (c *Centre) Has(id string) bool {
	m := c.member(id)
	return m != nil && m.Standing != store.Retired
}

const choresEvery = time.Second

// Run serves the task servers until ctx ends. The engine's Committer must outlast it.
func (c *Centre) Run(ctx context.Context, e *engine.Engine) {
	c.engine = e
	close(c.running)
	defer c.closeBus()
	tick := time.NewTicker(choresEvery)
	defer tick.Stop()
	var reported string
	for stale := false; ctx.Err() == nil; {
		var err error
		if stale {
			err = c.refresh(ctx)
			stale = err != nil
		}
		err = errors.Join(err, c.openBusIfNeeded(ctx), c.chores(ctx))
		if err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			c.Log.Error("task servers cannot be served; trying again", "error", err)
		}
		select {
		case <-c.changed:
			stale = true
		case <-c.revived:
		case <-tick.C:
		case <-ctx.Done():
		}
	}
}

// NeedsBroker reports whether Run opens the bus.
func (c *Centre) NeedsBroker() bool {
	return c.Broker.Always || slices.ContainsFunc(c.members(), func(m *member) bool { return m.Standing != store.Retired })
}

func (c *Centre) openBusIfNeeded(ctx context.Context) error {
	if !c.NeedsBroker() {
		return nil
	}
	_, err := c.openBus(ctx)
	return err
}

func (c *Centre) openBus(ctx context.Context) (*bus.Bus, error) {
	select {
	case <-c.running:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	c.opening.Lock()
	defer c.opening.Unlock()
	if c.closed {
		return nil, engine.ErrUnavailable
	}
	if b := c.bus.Load(); b != nil {
		return b, nil
	}
	b, err := bus.OpenCentre(ctx, bus.Config{Store: c.Store, Committer: c.engine.Committer(), Log: c.Log, CAFile: c.Broker.CAFile},
		bus.CentreConfig{URL: c.Broker.URL, Embedded: c.Broker.Embedded, Nodes: c.keys, Leads: c.engine.Leads})
	if err != nil {
		return nil, errkind.Errorf(engine.ErrUnavailable, "%v; see --broker and --broker-listen of castile serve", err)
	}
	c.listen(b)
	for _, attach := range c.attached {
		attach(b)
	}
	c.bus.Store(b)
	b.Start()
	return b, nil
}

// keys refreshes the registry first, so that the bus never admits a server that the registry lacks.
func (c *Centre) keys(ctx context.Context) (map[string]bus.Key, error) {
	err, keys := c.refresh(ctx), map[string]bus.Key{}
	for _, m := range c.members() {
		if m.Standing == store.Admitted {
			keys[m.ID] = bus.Key(m.Credential)
		}
	}
	return keys, err
}

func (c *Centre) closeBus() {
	c.opening.Lock()
	defer c.opening.Unlock()
	c.closed = true
	if b := c.bus.Load(); b != nil {
		b.Close()
	}
}
