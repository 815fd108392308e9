package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"castile/internal/store"
	"castile/project"
)

// folderSetting holds the number of the version that the server's own folder last gave.
const folderSetting = "folder-version"

// A change is a deployment on its way in.
type change struct {
	project     *project.Project // nil if nothing is being deployed
	version     store.Version
	isNew       bool
	replaces    int64 // the version that the server's own folder gave before, if this is its next
	routes      []store.Route
	connections map[string]connection
	settings    map[string]string
}

// A ConnectionError says that a service's connection cannot be made as written.
type ConnectionError struct{ error }

// A preparationError is what Prepare refused a deployment with.
type preparationError struct{ error }

// supersede makes the change's project a new version, and points its routes at it.
func (c *Catalog) supersede(ctx context.Context, ch *change, by string) error {
	last, err := c.Store.LastVersion(ctx)
	ch.isNew, ch.version = true, store.Version{Number: last + 1, Hash: ch.project.Bundle.Hash(), DeployedAt: time.Now(), DeployedBy: by}
	added := routesOf(ch.project, ch.version.Number)
	ch.routes = append(slices.DeleteFunc(slices.Clone(ch.routes), func(old store.Route) bool {
		return slices.ContainsFunc(added, func(r store.Route) bool { return r.Kind == old.Kind && r.Name == old.Name })
	}), added...)
	return err
}

// apply makes the change durable, and only then lets instances start on it.
func (c *Catalog) apply(ctx context.Context, ch *change) (err error) {
	deployment := store.Deployment{Version: ch.version, Routes: ch.routes, Settings: ch.settings}
	if ch.isNew {
		c.versions.Store(ch.version.Number, ch.project)
		defer func() {
			if err != nil {
				c.versions.Delete(ch.version.Number)
			}
		}()
		if deployment.Files, err = pack(ch.project.Bundle); err != nil {
			return err
		}
	}
	if deployment.Settings[connectionsSetting], err = encodeConnections(ch.connections); err != nil {
		return err
	}
	current, err := c.follow(ctx, ch.routes, ch.connections)
	if err != nil {
		return err
	}
	if err := c.configure(current, ch.connections, ch.project); err != nil {
		return ConnectionError{err}
	}
	if err := c.store(ctx, ch, current, deployment); err != nil {
		if before := c.Current(); before != nil {
			err = errors.Join(err, c.configure(before, c.connections, nil))
		}
		return err
	}
	c.connections, c.stored = ch.connections, deployment.Settings[connectionsSetting]
	c.current.Store(current)
	c.Store.Announce(ctx, deployedTopic)
	if ch.isNew {
		c.Log.Info("deployed", "version", ch.version.Number, "by", ch.version.DeployedBy)
	}
	return nil
}

// store comes last, since what Prepare does cannot be undone.
func (c *Catalog) store(ctx context.Context, ch *change, current *Current, deployment store.Deployment) error {
	if ch.isNew && c.Prepare != nil {
		if err := c.Prepare(ctx, current); err != nil {
			return preparationError{err}
		}
	}
	return c.Store.Deploy(context.WithoutCancel(ctx), deployment)
}

func (c *Catalog) servedVersion(ctx context.Context) (store.Version, error) {
	setting, err := c.Store.Setting(ctx, folderSetting)
	if err != nil || setting == "" {
		return store.Version{}, err
	}
	number, err := strconv.ParseInt(setting, 10, 64)
	if err != nil {
		return store.Version{}, err
	}
	return c.Store.Version(ctx, number)
}

func (c *Catalog) deployFolder(ctx context.Context) error {
	served, err := c.servedVersion(ctx)
	if err != nil {
		return err
	}
	routes, err := c.Store.Routes(ctx)
	if err != nil {
		return err
	}
	ch := &change{project: c.Folder, routes: routes, settings: map[string]string{}}
	if ch.connections, _, err = c.readConnections(ctx); err != nil {
		return err
	}
	if c.Folder == nil {
		return c.apply(ctx, ch)
	}
	if c.Folder.Bundle.Hash() == served.Hash {
		c.versions.Store(served.Number, c.Folder)
		return c.apply(ctx, ch)
	}
	ch.replaces = served.Number
	refused, err := c.admitStanding(ctx, ch, "")
	for _, f := range refused {
		err = errors.Join(err, fmt.Errorf("%s: %s", f.Pos, f.Message))
	}
	if err != nil {
		return err
	}
	// What has left the folder can no longer be started. Its services and data stay for the instances that still use them.
	ch.routes = slices.DeleteFunc(routes, func(r store.Route) bool {
		return r.Version == served.Number && r.Kind != serviceRoute && r.Kind != dataRoute
	})
	if err := c.supersede(ctx, ch, "the server's folder"); err != nil {
		return err
	}
	ch.settings[folderSetting] = strconv.FormatInt(ch.version.Number, 10)
	return c.apply(ctx, ch)
}
