package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"castile/finding"
	"castile/internal/store"
	"castile/project"
)

// An Upload is a project as a client sends it.
type Upload struct {
	Files       project.Bundle  `json:"files" doc:"XPDL, WSDL, XSD and castile.yaml, in base64, by path"`
	Connections json.RawMessage `json:"connections,omitempty" doc:"As castile deploy writes them; by default those in castile.yaml"`
}

// NewUpload returns what deploys a loaded project. Secrets that it spells out stay behind.
func NewUpload(p *project.Project) (Upload, error) {
	connections, err := json.Marshal(p.Connections.WithoutSecrets())
	return Upload{Files: p.Bundle, Connections: connections}, err
}

// A Deployment is the outcome of an upload.
type Deployment struct {
	Version   int64        `json:"version" doc:"0 if the upload was refused"`
	Changed   bool         `json:"changed" doc:"It is a new version"`
	Processes []string     `json:"processes"`
	Findings  finding.List `json:"findings"`
}

// Deploy checks an upload and makes it the current version of its processes, services and endpoints.
// Findings with an error refuse it; the error is for the server's own failures.
func (c *Catalog) Deploy(ctx context.Context, upload Upload, by string) (*Deployment, error) {
	d := new(Deployment)
	p, err := project.Open(upload.Files, project.Options{})
	if err == nil && upload.Connections != nil {
		err = json.Unmarshal(upload.Connections, &p.Connections)
	}
	if err != nil {
		d.Findings.Add(finding.Error, "unreadable", finding.Pos{}, "%v", err)
		return d, nil
	}
	c.deploying.Lock()
	defer c.deploying.Unlock()
	return d, c.Store.Deploying(ctx, func() error { return c.deployUpload(ctx, p, by, d) })
}

func (c *Catalog) deployUpload(ctx context.Context, p *project.Project, by string, d *Deployment) (err error) {
	if err := c.catchUp(ctx); err != nil {
		return err
	}
	ch := &change{project: p, routes: c.Current().routes, connections: maps.Clone(c.connections), settings: map[string]string{}}
	if d.Findings = slices.Concat(p.Findings, c.admitConnections(ch)); len(d.Findings.Errors()) > 0 {
		return nil
	}
	refused, err := c.admitStanding(ctx, ch, by)
	if d.Findings = append(d.Findings, refused...); err != nil || len(refused) > 0 {
		return err
	}
	if ch.version, err = c.sameAsCurrent(ctx, p); err == nil && ch.version.Number == 0 {
		err = c.supersede(ctx, ch, by)
	}
	if err == nil {
		err = c.apply(ctx, ch)
	}
	if cause, ok := errors.AsType[ConnectionError](err); ok {
		d.Findings.Add(finding.Error, "bad-connection", finding.Pos{File: project.ConfigFile}, "%v", cause)
		return nil
	}
	if cause, ok := errors.AsType[preparationError](err); ok {
		d.Findings.Add(finding.Error, "data-refused", finding.Pos{File: project.ConfigFile}, "%v", cause)
		return nil
	}
	d.Version, d.Changed = ch.version.Number, ch.isNew
	for _, route := range routesOf(p, d.Version) {
		if route.Kind == processRoute {
			d.Processes = append(d.Processes, route.Name)
		}
	}
	return err
}

// sameAsCurrent returns the version that already provides all of p exactly, or else the zero Version.
func (c *Catalog) sameAsCurrent(ctx context.Context, p *project.Project) (store.Version, error) {
	current, wanted := c.Current().routes, routesOf(p, 0)
	i := slices.IndexFunc(current, func(r store.Route) bool { return slices.Contains(wanted, store.Route{Kind: r.Kind, Name: r.Name}) })
	if i < 0 || slices.ContainsFunc(routesOf(p, current[i].Version), func(r store.Route) bool { return !slices.Contains(current, r) }) {
		return store.Version{}, nil
	}
	version, err := c.Store.Version(ctx, current[i].Version)
	if err != nil || version.Hash != p.Bundle.Hash() {
		return store.Version{}, err
	}
	return version, nil
}

// admitConnections gives the change each of its project's connections that an upload may set.
func (c *Catalog) admitConnections(ch *change) (findings finding.List) {
	for _, service := range ch.project.Services {
		name, wanted := service.Name, ch.project.Connections[service.Name]
		existing, exists := c.connections[name]
		switch other := c.otherUser(name, ch.project); {
		case exists && sameConnection(name, existing.Connection, wanted):
		case exists && other != "":
			findings.Add(finding.Error, "service-taken", service.Pos,
				"the service %s is reached another way for the process %s, which this project does not have; give this one a name of its own", name, other)
		case c.Folder != nil && c.Folder.Service(name) != nil:
			findings.Add(finding.Error, "service-taken", service.Pos,
				"the server's own folder says how to reach %s, and this project differs; change it there and restart, or write the same here", name)
		default:
			if wanted.Keys != nil {
				findings = append(findings, project.Connections{name: wanted}.CheckUploaded(c.AllowEnv)...)
			}
			ch.connections[name] = connection{Connection: wanted}
		}
	}
	return findings
}

// sameConnection counts an upload that says nothing of a connection as agreeing with the one there is.
func sameConnection(name string, existing, wanted project.Connection) bool {
	if wanted.Keys == nil || existing.Keys == nil {
		return wanted.Keys == nil
	}
	withoutSecrets := func(c project.Connection) project.Connection {
		return project.Connections{name: c}.WithoutSecrets()[name]
	}
	return withoutSecrets(existing).Equal(withoutSecrets(wanted))
}

// otherUser names a current process that belongs with the service to a project that shares no process with p.
func (c *Catalog) otherUser(service string, p *project.Project) string {
	processes := c.Current().Processes
	related := map[int64]bool{}
	for id, deployed := range processes {
		related[deployed.Version] = related[deployed.Version] || p.Definition.Process(id) != nil
	}
	for _, id := range slices.Sorted(maps.Keys(processes)) {
		// Current versions are always loaded.
		if other, ok := c.versions.Load(processes[id].Version); ok && !related[processes[id].Version] && other.(*project.Project).Service(service) != nil {
			return id
		}
	}
	return ""
}
