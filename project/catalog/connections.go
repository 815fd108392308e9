package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"castile/adapters"
	"castile/project"
	"castile/task"
)

const connectionsSetting = "connections"

// A connection is how a service is reached today. It is stored with its variables unexpanded and without secrets.
type connection struct {
	project.Connection
	// Dir is set if it came from the server's own folder, and is where its paths start.
	Dir string `json:"dir,omitempty"`
}

// readConnections returns the stored connections, with the folder's own in the place of theirs, and their stored form.
func (c *Catalog) readConnections(ctx context.Context) (connections map[string]connection, stored string, err error) {
	if stored, err = c.Store.Setting(ctx, connectionsSetting); err != nil {
		return nil, "", err
	}
	if err := json.Unmarshal([]byte(cmp.Or(stored, "{}")), &connections); err != nil || c.Folder == nil {
		return connections, stored, err
	}
	dir, err := filepath.Abs(c.Folder.Dir)
	for _, service := range c.Folder.Services {
		connections[service.Name] = connection{c.Folder.Connections[service.Name], dir}
	}
	return connections, stored, err
}

func encodeConnections(connections map[string]connection) (string, error) {
	safe := make(map[string]connection, len(connections))
	for name, c := range connections {
		if c.Keys != nil {
			c.Connection = project.Connections{name: c.Connection}.WithoutSecrets()[name]
		}
		safe[name] = c
	}
	encoded, err := json.Marshal(safe)
	return string(encoded), err
}

// configure points the task server at every current service. A service that is being deployed must be reachable
// as written; any other that is not merely fails its calls, so that it cannot keep the server from starting.
func (c *Catalog) configure(current *Current, connections map[string]connection, deploying *project.Project) error {
	services := map[string]adapters.Service{}
	for name, service := range current.Services {
		if !current.CallsItself(name) && connections[name].Keys == nil {
			services[name] = unreachable(task.Refused, fmt.Errorf("only the task servers %v can reach the service %s; call it from a process "+
				"under castile serve, or give it a connection here", current.Placement.Services[name], name))
			continue
		}
		reached, err := c.connect(service.Part, connections[name])
		if err != nil && deploying != nil && deploying.Service(name) != nil {
			return err
		}
		if err != nil {
			c.Log.Error("a service cannot be called", "service", name, "error", err)
			reached = unreachable(task.Unsent, err)
		}
		services[name] = reached
		c.longestCall.Store(max(c.longestCall.Load(), int64(reached.Settings.CallTimeout())))
	}
	return c.tasks.Configure(services)
}

func (c *Catalog) connect(service *project.Service, with connection) (adapters.Service, error) {
	if with.Dir == "" && with.Keys != nil {
		if refused := (project.Connections{service.Name: with.Connection}).CheckUploaded(c.AllowEnv); len(refused) > 0 {
			return adapters.Service{}, fmt.Errorf("%s: %s", refused[0].Pos, refused[0].Message)
		}
	}
	alone := project.Project{Services: []*project.Service{service}}
	services, err := alone.Connect(project.Connections{service.Name: with.Connection}, c.Env, with.Dir)
	return services[service.Name], err
}

// unreachable returns a service whose every call fails.
func unreachable(kind task.Kind, reason error) adapters.Service {
	failure := failing{task.Outcome{Kind: kind, Message: reason.Error()}}
	return adapters.Service{Extra: failure, Open: func(adapters.Settings, adapters.Resolver) (adapters.Adapter, error) { return failure, nil }}
}

type failing struct{ outcome task.Outcome }

func (f failing) Call(context.Context, *task.Call, time.Time) task.Outcome { return f.outcome }

func (failing) Close() error { return nil }
