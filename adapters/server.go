package adapters

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"castile/task"
)

// A Service is today's way of reaching a logical service.
type Service struct {
	Settings Settings
	// Extra is whatever else Open depends on, such as the kind of service or its database. It is only compared.
	Extra any
	// Open makes the adapter, without contacting the service.
	Open func(Settings, Resolver) (Adapter, error)
}

// A Server is the in-process task server.
type Server struct {
	resolve     Resolver
	gates       atomic.Pointer[map[string]*gate]
	configuring sync.Mutex
	connections map[string]*connection
}

var _ task.Server = (*Server)(nil)

// NewServer returns a server with no services yet.
func NewServer(resolve Resolver) *Server {
	s := &Server{resolve: resolve}
	s.gates.Store(&map[string]*gate{})
	return s
}

// Configure replaces the set of services, or on an error changes nothing.
// A service whose settings and files are as before keeps its sockets, cookies and login.
// Calls in flight finish as they began, and waiting ones keep their places.
func (s *Server) Configure(services map[string]Service) error {
	s.configuring.Lock()
	defer s.configuring.Unlock()
	connections, err := s.connect(services)
	if err != nil {
		return err
	}
	gates := maps.Clone(*s.gates.Load())
	for name := range connections {
		if gates[name] == nil {
			gates[name] = new(gate)
		}
	}
	for name, g := range gates {
		g.connect(connections[name])
	}
	s.connections = connections
	s.gates.Store(&gates)
	return nil
}

func (s *Server) connect(services map[string]Service) (map[string]*connection, error) {
	connections := make(map[string]*connection, len(services))
	var opened []*connection
	for _, name := range slices.Sorted(maps.Keys(services)) {
		c := &connection{Service: services[name]}
		c.files = fingerprint(&c.Settings)
		if old := s.connections[name]; old != nil && old.sameAs(c) {
			connections[name] = old
			continue
		}
		if err := c.open(s.resolve); err != nil {
			for _, c := range opened {
				c.release()
			}
			return nil, fmt.Errorf("service %s: %w", name, err)
		}
		connections[name], opened = c, append(opened, c)
	}
	return connections, nil
}

// Close removes every service. Each adapter closes when its last call ends.
func (s *Server) Close() error { return s.Configure(nil) }

// TryReserve implements task.Server. It never overtakes a waiting call.
func (s *Server) TryReserve(call *task.Call) task.Slot {
	if g := (*s.gates.Load())[call.Service]; g != nil {
		return g.tryReserve(call)
	}
	return unknownService(call.Service)
}

// Reserve implements task.Server.
func (s *Server) Reserve(ctx context.Context, call *task.Call) (task.Slot, error) {
	if g := (*s.gates.Load())[call.Service]; g != nil {
		return g.reserve(ctx, call)
	}
	return unknownService(call.Service), nil
}

// Stats describe a service at one moment.
type Stats struct {
	InFlight    int
	Waiting     int
	Breaker     BreakerState
	Maintenance bool
}

// Stats returns the state of each configured service, by name.
func (s *Server) Stats() map[string]Stats {
	now, stats := time.Now(), map[string]Stats{}
	for name, g := range *s.gates.Load() {
		g.mu.Lock()
		if c := g.connection; c != nil {
			stats[name] = Stats{g.inFlight, g.waiting.Len(), g.breaker.state(now), c.schedule.remaining(now) > 0}
		}
		g.mu.Unlock()
	}
	return stats
}

// A connection is an open Service. Its users are the gate, while it is in force, and the slots granted on it.
type connection struct {
	Service
	files    string
	schedule schedule
	adapter  Adapter
	users    atomic.Int32
}

func (c *connection) open(resolve Resolver) (err error) {
	if err := c.Settings.Validate(); err != nil {
		return err
	}
	if c.schedule, err = newSchedule(c.Settings.Maintenance); err != nil {
		return err
	}
	c.users.Store(1)
	c.adapter, err = c.Open(c.Settings, resolve)
	return err
}

func (c *connection) sameAs(other *connection) bool {
	return c.files == other.files && reflect.DeepEqual(c.Settings, other.Settings) && reflect.DeepEqual(c.Extra, other.Extra)
}

func (c *connection) release() {
	if c.users.Add(-1) == 0 {
		_ = c.adapter.Close() // every call has its outcome, so a failure here loses nothing
	}
}

// fingerprint changes when a certificate is renewed in place.
func fingerprint(s *Settings) string {
	sum := sha256.New()
	for _, name := range s.Files() {
		data, _ := os.ReadFile(s.Path(name)) // Open reports a file that cannot be read
		sum.Write(data)
	}
	return string(sum.Sum(nil))
}
