package catalog

import (
	"context"
	"slices"

	"castile/internal/store"
)

const deployedTopic = "deployed"

// Follow takes up what other servers on the same database deploy, until ctx ends. It calls changed after each.
func (c *Catalog) Follow(ctx context.Context, changed func()) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.announced:
		}
		c.deploying.Lock()
		before := c.Current()
		err := c.catchUp(ctx)
		c.deploying.Unlock()
		if err != nil && ctx.Err() == nil {
			c.Log.Error("the current deployment cannot be read", "error", err)
		}
		if c.Current() != before {
			changed()
		}
	}
}

// catchUp puts in force what the database says is deployed. The caller holds c.deploying.
func (c *Catalog) catchUp(ctx context.Context) error {
	// Connections are read second, so that there is one for every service that has a route.
	routes, err := c.Store.Routes(ctx)
	if err != nil {
		return err
	}
	connections, stored, err := c.readConnections(ctx)
	if err != nil || stored == c.stored && sameRoutes(routes, c.Current()) {
		return err
	}
	current, err := c.follow(ctx, routes, connections)
	if err == nil {
		err = c.configure(current, connections, nil)
	}
	if err == nil {
		c.connections, c.stored = connections, stored
		c.current.Store(current)
	}
	return err
}

func sameRoutes(routes []store.Route, current *Current) bool {
	return len(routes) == len(current.routes) && !slices.ContainsFunc(routes, func(r store.Route) bool { return !slices.Contains(current.routes, r) })
}
