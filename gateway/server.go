// Package gateway is a whole server: a store, an engine and a task server behind the SOAP endpoints and the REST API.
package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"castile/engine"
	"castile/internal/store"
	"castile/project"
	"castile/project/catalog"
)

// Config is what a Server is told. Database and Listen are required.
type Config struct {
	Database string           // a SQLite file or a postgres:// URL
	Listen   string           // host:port
	Project  *project.Project // the server's own folder, if it has one
	// Env reads the variables that connections name. Uploaded projects may name only those in AllowEnv.
	Env      func(string) (string, bool)
	AllowEnv []string

	People  PeopleConfig
	Domains DomainsConfig
	Data    DataNodes
	TLS     *tls.Config
	// PublicURL is the server's address as its clients know it. By default WSDLs echo the request's Host.
	PublicURL string

	RunTimeout   time.Duration // how long a SOAP caller waits for a process; 60 seconds by default
	MaxBodyBytes int64         // of a request, after decompression; 64 MiB by default
	Log          *slog.Logger
	Recorders    []engine.Recorder
}

// A Server has its port, its database and a running engine.
type Server struct {
	// URL is where it listens.
	URL string
	// GeneratedPassword is admin's, if this start had to make one up.
	GeneratedPassword string

	config   Config
	listener net.Listener
	store    *store.Store
	people   people
	domains  domains
	data     data
	catalog  *catalog.Catalog
	engine   *engine.Engine
	metrics  *prometheus.Registry
}

// Open starts a server, which answers requests once Serve is called.
func Open(ctx context.Context, config Config) (*Server, error) {
	config.RunTimeout = cmp.Or(config.RunTimeout, time.Minute)
	config.MaxBodyBytes = cmp.Or(config.MaxBodyBytes, 64<<20)
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	s := &Server{config: config, metrics: prometheus.NewRegistry()}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

// open does whatever can fail before it makes up a password or starts the engine.
func (s *Server) open(ctx context.Context) (err error) {
	c := s.config
	if s.store, err = store.OpenShared(ctx, c.Database); err != nil {
		return err
	}
	if s.listener, err = net.Listen("tcp", c.Listen); err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.URL = "http://" + s.listener.Addr().String()
	if c.TLS != nil {
		s.listener, s.URL = tls.NewListener(s.listener, c.TLS), "https://"+s.listener.Addr().String()
	}
	deployments := catalog.Config{Store: s.store, Folder: c.Project, Env: c.Env, AllowEnv: c.AllowEnv, Log: c.Log}
	deployments.Organisation = s.standingOf
	if err := s.readOrganisation(ctx); err != nil {
		return err
	}
	if s.catalog, err = catalog.Open(ctx, deployments); err != nil {
		return err
	}
	settings := engine.Config{Store: s.store, Catalog: s.catalog, Log: c.Log, Metrics: s.metrics, Recorders: c.Recorders}
	if err := s.openDomains(ctx, &settings); err != nil {
		return err
	}
	if err := s.openData(ctx, &settings); err != nil {
		return err
	}
	if err := s.openPeople(ctx, &settings); err != nil {
		return err
	}
	s.registerMetrics()
	s.engine = engine.New(settings)
	return nil
}

// Run opens and serves until ctx ends. A server that can commit no more starts afresh from what is stored.
func Run(ctx context.Context, config Config, opened func(*Server)) error {
	for {
		s, err := Open(ctx, config)
		if err != nil {
			return err
		}
		opened(s)
		switch err := s.Serve(ctx); {
		case ctx.Err() == nil && errors.Is(err, store.ErrFenced):
			s.config.Log.Warn("the other engines took over while this one was stalled; joining them again")
		case ctx.Err() == nil && errors.Is(err, store.ErrUnstorable):
			s.config.Log.Error("going back to the last commit, as after a crash", "error", err)
		default:
			return err
		}
	}
}

// Engine returns the server's engine, for a program that embeds it.
func (s *Server) Engine() *engine.Engine { return s.engine }

const (
	// drainGrace is how long a stopping server waits for the database and its clients, beyond its slowest service.
	drainGrace  = 30 * time.Second
	idleTimeout = 2 * time.Minute
)

// Serve answers requests until ctx ends, then drains and closes the server.
func (s *Server) Serve(ctx context.Context) error {
	web := &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	stopped := make(chan error, 1)
	go func() { stopped <- web.Serve(s.listener) }()
	working, stopWorking := context.WithCancel(context.Background())
	var background sync.WaitGroup
	background.Go(func() { s.runDomains(working) })
	background.Go(func() { s.runPeople(working) })
	background.Go(func() { s.data.Run(working) })
	var err error
	select {
	case <-ctx.Done():
	case err = <-stopped:
	case err = <-s.engine.Failed():
	}

	s.config.Log.Info("draining: calls already sent will finish")
	draining, cancel := context.WithTimeoutCause(context.Background(), s.catalog.LongestCall()+drainGrace,
		errors.New("the server stopped before it had drained; calls that were under way will be in doubt"))
	defer cancel()
	// The port stays open meanwhile, so that callers get a refusal they can retry on, and those waiting get their instance's id.
	err = errors.Join(err, s.engine.Drain(draining))
	stopWorking()
	background.Wait()
	s.engine.Close()
	leaving, cancel := context.WithTimeout(context.Background(), drainGrace)
	defer cancel()
	if web.Shutdown(leaving) != nil {
		_ = web.Close()
	}
	return errors.Join(err, s.close())
}

func (s *Server) close() error {
	var err error
	if s.listener != nil {
		_ = s.listener.Close() // Serve has usually closed it
	}
	if s.data.Centre != nil {
		err = s.data.Close()
	}
	if s.catalog != nil {
		err = errors.Join(err, s.catalog.Close())
	}
	if s.store != nil {
		err = errors.Join(err, s.store.Close())
	}
	return err
}
