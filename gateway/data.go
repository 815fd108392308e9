package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"castile/domain/datahost"
	"castile/domain/taskserver"
	"castile/engine"
	"castile/gateway/access"
	"castile/people/org"
	"castile/project"
)

// DataNodes gives data nodes their databases, by name: each a SQLite file, a postgres:// URL, or "" for the default.
type DataNodes map[string]string

func treeOf(o org.Organisation) project.Tree {
	departments := make(project.Tree, len(o.Departments))
	for id, d := range o.Departments {
		departments[id] = project.Branch{Parent: d.Parent, Domain: d.Domain, Server: d.Server}
	}
	return departments
}

type data struct {
	*datahost.Centre
	// atStart stands for the organisation until people are open, which is last, since it may make up a password.
	atStart *org.Organisation
}

func (s *Server) readOrganisation(ctx context.Context) error {
	if s.data.atStart = s.config.People.Organisation; s.data.atStart != nil {
		return nil
	}
	users, err := access.Load(ctx, s.store)
	if err == nil {
		s.data.atStart = new(users.Organisation())
	}
	return err
}

func (s *Server) organisation() org.Organisation {
	if s.people.users == nil {
		return *s.data.atStart
	}
	return s.people.users.Organisation()
}

// standingOf implements catalog.Organisation.
func (s *Server) standingOf(user string) (project.Tree, string) {
	o := s.organisation()
	departments, own := treeOf(o), o.Users[user].Department
	for id := range departments {
		if own != "" && !departments.Governs(own, id) {
			return departments, own
		}
	}
	return departments, project.Centre // whoever is above every department answers for the centre too
}

// openData runs once domains are open, and before the engine starts.
func (s *Server) openData(ctx context.Context, settings *engine.Config) error {
	departments := func() project.Tree { return treeOf(s.organisation()) }
	for name := range s.config.Data {
		if known := departments().DataNodes(); !slices.Contains(known, name) {
			return fmt.Errorf("--data-node: there is no data node %q; name one of %s", name, strings.Join(known, ", "))
		}
	}
	centre := datahost.NewCentre(datahost.Config{
		Catalog: s.catalog, Departments: departments, Server: s.dataServer, Databases: s.config.Data, Store: s.config.Database, Log: s.config.Log})
	s.domains.centre.Attach(centre.Attach)
	s.data.Centre, s.catalog.Prepare, s.domains.centre.Placed, settings.Tasks = centre, s.prepare, centre.Domains, centre
	return centre.Define(ctx, s.catalog.Current())
}

// dataServer returns the task server that runs a department's data node, or "" for the centre.
// One that has joined as data-DEPARTMENT runs it apart from the department's own.
func (s *Server) dataServer(node string) string {
	if alone := "data-" + strings.ToLower(node); s.domains.centre.Has(alone) {
		return alone
	}
	return s.organisation().Departments[node].Server
}

// hostData opens a task server's data nodes and offers them to the centre. It is called before the server runs.
func hostData(ctx context.Context, server *taskserver.Server, nodes DataNodes) (*datahost.Host, error) {
	host := datahost.NewHost(server.Bus, server.Log)
	for name, database := range nodes {
		if err := host.Open(ctx, name, cmp.Or(database, datahost.FileName(name))); err != nil {
			return nil, errors.Join(fmt.Errorf("--data-node: %w", err), host.Close())
		}
	}
	services := host.Services()
	maps.Copy(services, server.Department.Services)
	if err := server.Tasks.Configure(services); err != nil {
		return nil, errors.Join(err, host.Close())
	}
	return host, nil
}
