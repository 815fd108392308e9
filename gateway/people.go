package gateway

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"castile/engine"
	"castile/gateway/access"
	"castile/gateway/desk"
	"castile/gateway/rest"
	office "castile/people"
	"castile/people/notify"
	"castile/people/org"
	"castile/people/worklist"
)

// PeopleConfig says who the users are, how they sign in and how they are told of incidents. All of it is optional.
type PeopleConfig struct {
	AdminPassword string
	Organisation  *org.Organisation // applied at each start
	LDAP          *access.LDAP
	OIDC          *access.OIDC
	Notify        notify.Settings
}

type people struct {
	users  *access.Directory
	office *office.Office
	hub    *desk.Hub
}

// openPeople runs before the engine starts, and may add to its settings.
func (s *Server) openPeople(ctx context.Context, settings *engine.Config) error {
	c, log := s.config.People, s.config.Log
	users, err := access.Load(ctx, s.store)
	if err != nil {
		return err
	}
	users.LDAP, users.OIDC, users.Log = c.LDAP, c.OIDC, log
	if c.Organisation != nil {
		if err := users.Apply(ctx, *c.Organisation); err != nil {
			return fmt.Errorf("--org: %w", err)
		}
	}
	s.people = people{users: users, office: office.New(office.Config{
		Catalog:  s.catalog,
		Worklist: &worklist.Worklist{Store: s.store, Chart: users.Chart},
		Notifier: &notify.Notifier{Settings: c.Notify, Store: s.store, Chart: users.Chart, Log: log},
		Log:      log,
	})}
	s.people.hub = desk.NewHub(desk.HubConfig{Store: s.store, Catalog: s.catalog, Users: users, Office: s.people.office, Engine: s.Engine, Log: log})
	s.domains.centre.Attach(s.people.hub.Attach)
	s.domains.centre.MayStart = s.people.hub.MayStart
	settings.Recorders = append(slices.Clip(settings.Recorders), s.people.office)
	s.GeneratedPassword, err = users.EnsureAdmin(ctx, c.AdminPassword)
	return err
}

// runPeople runs from when the engine has started until it has drained.
func (s *Server) runPeople(ctx context.Context) {
	var chores sync.WaitGroup
	chores.Go(func() { s.people.users.Follow(ctx) })
	chores.Go(func() { s.people.office.Run(ctx) })
	chores.Go(func() { s.people.office.Notifier.Run(ctx, s.engine.Leads) })
	chores.Go(func() { s.people.hub.Run(ctx) })
	chores.Wait()
}

func (p *people) api() rest.People {
	return rest.People{Users: p.users, Worklist: p.office.Worklist, MayStart: p.mayStart}
}

// mayStart returns an *access.Denial unless a user who has the right to start may start this process.
func (p *people) mayStart(user access.User, process string) error {
	roles, err := p.office.Starters(process)
	if err != nil {
		return err
	}
	return user.RequireRole(process, roles)
}
