package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"castile/domain/dispatch"
	"castile/engine"
	"castile/gateway/rest"
	"castile/internal/bus"
	"castile/internal/bus/broker"
	"castile/internal/store"
)

// DomainsConfig says how task servers are reached. With the zero value, no port opens until the first is added.
type DomainsConfig struct {
	// BrokerURL and BrokerCA are an external broker's. The other fields are the embedded one's.
	BrokerURL, BrokerCA string
	// Listen is 127.0.0.1:7422 by default.
	Listen string
	// Dir keeps the queues. By default it is beside a SQLite file, or else castile.db.broker.
	Dir string
	// CertFile and KeyFile replace the self-made certificate that tokens pin.
	CertFile, KeyFile string
}

const defaultBrokerListen = "127.0.0.1:7422"

// check finds now what would otherwise show only in the log, once the engine has started.
func (c DomainsConfig) check() error {
	if c.BrokerURL != "" {
		trust, err := broker.Trust(nil, c.BrokerCA)
		if err == nil {
			_, err = broker.ParseEndpoint(c.BrokerURL, trust)
		}
		return err
	}
	if _, err := LoadTLS(c.CertFile, c.KeyFile, ""); err != nil {
		return fmt.Errorf("--broker-cert and --broker-key: %w", err)
	}
	return nil
}

// checkEmbedded refuses to start an engine whose embedded broker no task server could reach.
func (s *Server) checkEmbedded(ctx context.Context, listen string) error {
	if s.store.Shared() {
		writers, err := s.store.Writers(ctx)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(writers, func(w store.Writer) bool { return w.ID != s.store.Writer() && !w.Leaving }) {
			return errors.New("another engine uses this database, and task servers reach several only through an external broker; give each --broker")
		}
	}
	trial, err := net.Listen("tcp", listen)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --broker-listen", err)
	}
	return trial.Close()
}

type domains struct {
	centre *dispatch.Centre
	origin string
}

// openDomains runs before the engine starts, and may add to its settings.
func (s *Server) openDomains(ctx context.Context, settings *engine.Config) (err error) {
	c, beside := s.config.Domains, s.config.Database
	if err := c.check(); err != nil {
		return err
	}
	if store.IsPostgres(beside) {
		beside = "castile.db"
	}
	s.domains.origin = s.config.PublicURL
	s.domains.centre, err = dispatch.Open(ctx, dispatch.Config{Store: s.store, Catalog: s.catalog, Log: s.config.Log, Broker: dispatch.Broker{
		URL: c.BrokerURL, CAFile: c.BrokerCA, Always: c.BrokerURL != "" || c.Listen != "",
		Embedded: bus.Embedded{Listen: cmp.Or(c.Listen, defaultBrokerListen), Dir: cmp.Or(c.Dir, beside+".broker"), CertFile: c.CertFile, KeyFile: c.KeyFile},
	}})
	if err == nil && c.BrokerURL == "" && s.domains.centre.NeedsBroker() {
		err = s.checkEmbedded(ctx, s.domains.centre.Broker.Embedded.Listen)
	}
	settings.Router, settings.Recorders = s.domains.centre, append(slices.Clip(settings.Recorders), s.domains.centre)
	return err
}

// runDomains runs from when the engine has started until it has drained.
func (s *Server) runDomains(ctx context.Context) {
	var following sync.WaitGroup
	following.Go(func() { s.catalog.Follow(ctx, s.engine.Redeployed) })
	s.domains.centre.Run(ctx, s.engine)
	following.Wait()
}

func (d *domains) api() rest.Domains { return rest.Domains{Centre: d.centre, Origin: d.origin} }
