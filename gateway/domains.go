package gateway

import (
	"context"

	"castile/engine"
	"castile/gateway/rest"
)

// DomainsConfig says how task servers are reached.
type DomainsConfig struct{}

type domains struct{}

// openDomains runs before the engine starts, and may add to its settings.
func (s *Server) openDomains(context.Context, *engine.Config) error { return nil }

// runDomains runs from when the engine has started until it has drained.
func (s *Server) runDomains(context.Context) {}

func (s *Server) closeDomains() error { return nil }

func (d *domains) api() rest.Domains { return rest.Domains{} }
