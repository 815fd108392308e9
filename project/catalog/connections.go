package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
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

func (c *Catalog) storedConnections(ctx context.Context) (map[string]connection, error) {
	stored, err := c.Store.Setting(ctx, connectionsSetting)
	if err != nil {
		return nil, err
	}
	connections := map[string]connection{}
	return connections, json.Unmarshal([]byte(cmp.Or(stored, "{}")), &connections)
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
		reached, err := c.connect(service.Part, connections[name])
		if err != nil && deploying != nil && deploying.Service(name) != nil {
			return err
		}
		if err != nil {
			c.Log.Error("a service cannot be called", "service", name, "error", err)
			reached = adapters.Service{Extra: err.Error(), Open: func(adapters.Settings, adapters.Resolver) (adapters.Adapter, error) {
				return unconfigured{err}, nil
			}}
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

// unconfigured is the adapter of a service whose connection cannot be made.
type unconfigured struct{ reason error }

func (u unconfigured) Call(context.Context, *task.Call, time.Time) task.Outcome {
	return task.Outcome{Kind: task.Unsent, Message: u.reason.Error()}
}

func (unconfigured) Close() error { return nil }
