package datahost

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"castile/adapters"
	"castile/datalayer"
	"castile/datalayer/schema"
	"castile/internal/bus"
	"castile/internal/store"
	"castile/project"
	"castile/project/catalog"
	"castile/task"
)

// Config is what a Centre works with. Only Databases may be empty.
type Config struct {
	Catalog *catalog.Catalog
	// Departments returns the organisation as it is now.
	Departments func() project.Tree
	// Server returns the task server that runs a department's data node, or "" if the centre does.
	Server func(node string) string
	// Databases holds the databases of the centre's data nodes, by name. Store is the engine's, beside which the others' are.
	Databases map[string]string
	Store     string
	Log       *slog.Logger
}

// A Centre runs the process server's data nodes, the first of which is the root. It opens none until some data is deployed.
// As a task.Server it makes the calls to them, and passes on the rest to the catalog's.
type Centre struct {
	Config
	host  *Host
	bus   lateBus
	tasks *adapters.Server
	// served holds the services that tasks is configured with.
	served sync.Map

	opening    sync.Mutex
	organising sync.Mutex
	sites      schema.Organisation // as the root was last told
}

// NewCentre returns a Centre that reaches other processes once Attach is called.
func NewCentre(config Config) *Centre {
	c := &Centre{Config: config, tasks: adapters.NewServer(adapters.Fixed(nil)), bus: lateBus{listeners: map[string]func(bus.Message){}}}
	c.host = NewHost(&c.bus, c.Log)
	return c
}

// Attach takes the centre's bus, before that is started.
func (c *Centre) Attach(b *bus.Bus) {
	for kind, listener := range c.bus.listeners {
		b.Listen(kind, listener)
	}
	c.bus.opened.Store(b)
}

// Close stops the data nodes.
func (c *Centre) Close() error { return errors.Join(c.tasks.Close(), c.host.Close()) }

// Define gives the data nodes the stubs of what is about to be in force.
func (c *Centre) Define(ctx context.Context, current *catalog.Current) error {
	if len(current.Data) == 0 {
		return nil
	}
	if err := c.openOwn(ctx); err != nil {
		return err
	}
	root, stubs := c.host.node(project.Centre), map[string]*schema.Declaration{}
	for _, stub := range root.Stubs() {
		stubs[stub.ID] = &stub.Declaration
	}
	var changed []*schema.Declaration
	for _, id := range slices.Sorted(maps.Keys(current.Data)) {
		d, stub := current.Data[id].Part.Declaration, stubs[id]
		// A deployment that failed after it was prepared leaves fields that the one in force lacks, and no table loses any.
		if inForce := current.Data[id].Version == c.Catalog.Current().Data[id].Version; inForce && stub != nil && d.CheckChange(stub) != nil {
			d.Fields = stub.Fields
		}
		if !bytes.Equal(spelling(&d), spelling(stub)) {
			changed = append(changed, &d)
		}
	}
	if changed == nil {
		return nil
	}
	if err := c.organise(ctx); err != nil {
		return err
	}
	return root.Define(ctx, changed...)
}

func spelling(d *schema.Declaration) []byte {
	text, _ := json.Marshal(d, json.Deterministic(true), json.OmitZeroStructFields(true)) // plain data, which cannot fail
	return text
}

// Run follows the organisation, and what other engines deploy, until ctx ends.
func (c *Centre) Run(ctx context.Context) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for reported := ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if len(c.Catalog.Current().Data) == 0 {
			continue
		}
		if err := c.organise(ctx); err != nil && ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			c.Log.Error("the data nodes cannot follow the organisation", "error", err)
		}
	}
}

// openOwn opens the nodes that belong here.
func (c *Centre) openOwn(ctx context.Context) error {
	c.opening.Lock()
	defer c.opening.Unlock()
	for _, name := range c.Departments().DataNodes() {
		if c.address(name) == bus.Centre && c.host.node(name) == nil {
			if err := c.open(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

// organise tells the root where all nodes are. If that is news, it waits a moment for those that are away.
func (c *Centre) organise(ctx context.Context) error {
	if err := c.openOwn(ctx); err != nil {
		return err
	}
	c.organising.Lock()
	defer c.organising.Unlock()
	departments, sites := c.Departments(), schema.Organisation{project.Centre: {Address: bus.Centre}}
	for _, name := range departments.DataNodes()[1:] {
		sites[name] = schema.Site{Parent: departments.DataNode(departments[name].Parent), Address: c.address(name)}
	}
	if maps.Equal(sites, c.sites) {
		return nil
	}
	err := c.host.node(project.Centre).Organise(ctx, sites)
	if err == nil {
		c.sites = sites
	}
	return err
}

func (c *Centre) address(node string) string {
	if node == project.Centre {
		return bus.Centre
	}
	return cmp.Or(c.Server(node), bus.Centre)
}

func (c *Centre) open(ctx context.Context, name string) (err error) {
	database := c.Databases[name]
	switch {
	case database != "":
	case !store.IsPostgres(c.Store):
		database = filepath.Join(c.Store+".data", FileName(name))
		err = os.MkdirAll(filepath.Dir(database), 0o700)
	case name == project.Centre:
		database = c.Store
	default: // a file would be one engine's alone
		err = fmt.Errorf("the data node %s has no database; start the server with --data-node %[1]s=postgres://…", name)
	}
	if err == nil {
		err = c.host.Open(ctx, name, database)
	}
	if err == nil {
		err = c.tasks.Configure(c.host.Services())
	}
	if err == nil {
		c.served.Store(project.DataService(name), true)
	}
	return err
}

// Domains returns the task server that a data node's calls go to. It reports false for a service that the centre calls, or no data node.
func (c *Centre) Domains(service string) (project.Domains, bool) {
	node, isData := project.DataNodeOf(service)
	if !isData || c.address(node) == bus.Centre {
		return nil, false
	}
	return project.Domains{c.address(node)}, true
}

// TryReserve implements task.Server.
func (c *Centre) TryReserve(call *task.Call) task.Slot {
	if _, isData := project.DataNodeOf(call.Service); !isData {
		return c.Catalog.Tasks().TryReserve(call)
	}
	if _, configured := c.served.Load(call.Service); !configured {
		return nil
	}
	return c.tasks.TryReserve(call)
}

// Reserve implements task.Server.
func (c *Centre) Reserve(ctx context.Context, call *task.Call) (task.Slot, error) {
	if _, isData := project.DataNodeOf(call.Service); !isData {
		return c.Catalog.Tasks().Reserve(ctx, call)
	}
	err := c.openOwn(ctx)
	if _, configured := c.served.Load(call.Service); !configured {
		return absent{cmp.Or(err, fmt.Errorf("the organisation no longer has the data node of %s; see castile org", call.Service))}, nil
	}
	return c.tasks.Reserve(ctx, call)
}

// absent is the slot of a call to a data node that is not open. The step tries again.
type absent struct{ why error }

func (a absent) Send(context.Context, time.Time) task.Outcome {
	return *adapters.Failure(task.Unsent, "%v", a.why)
}
func (absent) Release()               {}
func (absent) Timeout() time.Duration { return time.Second }

// Do carries out an order at its data node, wherever that runs.
func (c *Centre) Do(ctx context.Context, order Order, w io.Writer) error {
	if known := c.Departments().DataNodes(); !slices.Contains(known, order.Node) {
		return &datalayer.Refusal{Reason: fmt.Sprintf("there is no data node %q; name one of %s", order.Node, strings.Join(known, ", "))}
	}
	if address := c.address(order.Node); address != bus.Centre {
		return c.host.forward(ctx, address, order, w)
	}
	if err := c.openOwn(ctx); err != nil {
		return err
	}
	return c.host.do(ctx, order, w)
}

// lateBus is the centre's bus, which opens only once there is a task server.
type lateBus struct {
	listeners map[string]func(bus.Message)
	opened    atomic.Pointer[bus.Bus]
}

func (*lateBus) Name() string { return bus.Centre }

func (l *lateBus) Listen(kind string, listener func(bus.Message)) { l.listeners[kind] = listener }

func (l *lateBus) Signal(m bus.Message) error {
	if b := l.opened.Load(); b != nil {
		return b.Signal(m)
	}
	return datalayer.ErrUnreachable
}
