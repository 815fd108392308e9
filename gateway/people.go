package gateway

import (
	"context"

	"castile/engine"
	"castile/gateway/access"
	"castile/gateway/rest"
)

// PeopleConfig says how users sign in.
type PeopleConfig struct {
	AdminPassword string
}

type people struct {
	users *access.Directory
}

// openPeople runs before the engine starts, and may add to its settings.
func (s *Server) openPeople(ctx context.Context, _ *engine.Config) (err error) {
	s.people.users, s.GeneratedPassword, err = access.Open(ctx, s.store, s.config.People.AdminPassword)
	return err
}

// runPeople runs from when the engine has started until it has drained.
func (s *Server) runPeople(context.Context) {}

func (p *people) api() rest.People { return rest.People{Users: p.users} }
