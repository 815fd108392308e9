// Package catalog holds a server's deployments: every version for the instances that run on it,
// the current one of each process and endpoint, and today's connection to each service.
package catalog

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"castile/adapters"
	"castile/engine"
	"castile/internal/store"
	"castile/project"
)

// Config is what a Catalog works with. Folder, AllowEnv and Organisation may be empty.
type Config struct {
	Store *store.Store
	// Folder is the server's own project. Its connections are trusted, and no upload changes them.
	Folder   *project.Project
	Env      func(string) (string, bool)
	AllowEnv []string // the variables that uploads may read
	Log      *slog.Logger
	// Organisation bounds what each definition node may deploy. Without one there are no departments.
	Organisation Organisation
}

// A Catalog is safe for concurrent use.
type Catalog struct {
	Config
	// Prepare, if it is set before any upload, is given each new deployment before it is stored, and may refuse it.
	Prepare func(context.Context, *Current) error

	tasks       *adapters.Server
	longestCall atomic.Int64

	versions sync.Map // *project.Project by number
	loading  singleflight.Group

	announced   <-chan struct{}
	deploying   sync.Mutex
	connections map[string]connection
	stored      string // the connections as the database has them
	current     atomic.Pointer[Current]
}

// Open reads what has been deployed, then deploys the folder if it has changed since it was last served.
// So a restart does not undo a later upload.
func Open(ctx context.Context, config Config) (*Catalog, error) {
	c := &Catalog{Config: config, announced: config.Store.Watch(deployedTopic)}
	c.tasks = adapters.NewServer(c.contract)
	if err := c.Store.Deploying(ctx, func() error { return c.deployFolder(ctx) }); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

// Close frees the connections to services.
func (c *Catalog) Close() error { return c.tasks.Close() }

// Tasks returns the task server that calls the services.
func (c *Catalog) Tasks() *adapters.Server { return c.tasks }

// LongestCall is the longest time-out that any service has had.
func (c *Catalog) LongestCall() time.Duration { return time.Duration(c.longestCall.Load()) }

// Current returns what is deployed now. A deployment replaces it and never changes it.
func (c *Catalog) Current() *Current { return c.current.Load() }

// Deployed implements engine.Catalog.
func (c *Catalog) Deployed() map[string]engine.Deployed { return c.Current().Processes }

// Current is the latest version of everything that has a name.
type Current struct {
	Processes map[string]engine.Deployed
	Services  map[string]Versioned[*project.Service]
	Endpoints map[string]Versioned[*project.Endpoint] // by path
	Data      map[string]Versioned[*project.Data]
	// Placement holds the domains of those services and processes that have any.
	// A service's include project.Centre if this server calls it too.
	Placement project.Placement

	routes []store.Route
}

// Versioned is a part of a project with the number of the version that it is from.
type Versioned[T any] struct {
	Version int64
	Part    T
}

// The kinds of route.
const (
	processRoute  = "process"
	serviceRoute  = "service"
	endpointRoute = "endpoint"
	dataRoute     = "data"
)

func routesOf(p *project.Project, version int64) []store.Route {
	var routes []store.Route
	for _, process := range p.Definition.Processes {
		// Modelling tools add empty processes, which nobody means to serve.
		if len(process.Nodes) > 0 {
			routes = append(routes, store.Route{Kind: processRoute, Name: process.ID, Version: version})
		}
	}
	for _, service := range p.Services {
		routes = append(routes, store.Route{Kind: serviceRoute, Name: service.Name, Version: version})
	}
	for _, endpoint := range p.Endpoints {
		routes = append(routes, store.Route{Kind: endpointRoute, Name: endpoint.Path, Version: version})
	}
	for _, data := range p.Data {
		if !data.Imported {
			routes = append(routes, store.Route{Kind: dataRoute, Name: data.ID, Version: version})
		}
	}
	return routes
}

// follow loads what the routes point at.
func (c *Catalog) follow(ctx context.Context, routes []store.Route, connections map[string]connection) (*Current, error) {
	current := &Current{routes: routes, Processes: map[string]engine.Deployed{},
		Services: map[string]Versioned[*project.Service]{}, Endpoints: map[string]Versioned[*project.Endpoint]{},
		Data:      map[string]Versioned[*project.Data]{},
		Placement: project.Placement{Services: map[string]project.Domains{}, Processes: map[string]project.Domains{}}}
	placements := map[int64]project.Placement{}
	for _, route := range routes {
		p, err := c.version(ctx, route.Version)
		if err != nil {
			return nil, err
		}
		if !current.add(route, p) {
			return nil, fmt.Errorf("version %d no longer has its %s %s: %v", route.Version, route.Kind, route.Name, p.Findings.Errors())
		}
		if _, read := placements[route.Version]; !read {
			placements[route.Version] = p.Placement()
		}
		current.place(route, placements[route.Version], connections)
	}
	return current, nil
}

func (current *Current) place(route store.Route, placement project.Placement, connections map[string]connection) {
	if domains := placement.Processes[route.Name]; route.Kind == processRoute && domains != nil {
		current.Placement.Processes[route.Name] = domains
	}
	if domains := placement.Services[route.Name]; route.Kind == serviceRoute && domains != nil {
		if slices.Contains(domains, project.AnyDomain) && connections[route.Name].Keys != nil {
			domains = append(slices.Clip(domains), project.Centre)
		}
		current.Placement.Services[route.Name] = domains
	}
}

// CallsItself reports whether this server is among those that call a service.
func (current *Current) CallsItself(service string) bool {
	domains, placed := current.Placement.Services[service]
	return !placed || domains.Include(project.Centre)
}

func (current *Current) add(route store.Route, p *project.Project) bool {
	switch route.Kind {
	case processRoute:
		process := p.Definition.Process(route.Name)
		current.Processes[route.Name] = engine.Deployed{Version: route.Version, Process: process}
		return process != nil
	case serviceRoute:
		service := p.Service(route.Name)
		current.Services[route.Name] = Versioned[*project.Service]{route.Version, service}
		return service != nil
	case dataRoute:
		data := p.DataNamed(route.Name)
		current.Data[route.Name] = Versioned[*project.Data]{route.Version, data}
		return data != nil
	}
	for _, endpoint := range p.Endpoints {
		if endpoint.Path == route.Name {
			current.Endpoints[route.Name] = Versioned[*project.Endpoint]{route.Version, endpoint}
			return true
		}
	}
	return false
}
