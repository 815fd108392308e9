// Package datatest opens the real bus for tests and benchmarks of data nodes.
package datatest

import (
	"context"
	"log/slog"
	"maps"
	"path/filepath"
	"sync"

	"castile/internal/bus"
	"castile/internal/store"
	"castile/internal/testenv"
)

// An End is one process's end of the bus, not yet started, with a store of its own.
type End struct {
	*bus.Bus
	config bus.Config

	mu   sync.Mutex
	keys map[string]bus.Key
}

func open(ctx context.Context, dir string, log *slog.Logger, connect func(*End) (*bus.Bus, error)) (*End, error) {
	db, err := store.Open(ctx, filepath.Join(dir, "bus.db"))
	if err != nil {
		return nil, err
	}
	e := &End{config: bus.Config{Store: db, Committer: store.NewCommitter(db, log, nil), Log: log}, keys: map[string]bus.Key{}}
	if e.Bus, err = connect(e); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

// Centre opens the centre, with its embedded broker on loopback.
func Centre(ctx context.Context, dir string, log *slog.Logger) (*End, error) {
	address, err := testenv.FreeAddress()
	if err != nil {
		return nil, err
	}
	return open(ctx, dir, log, func(e *End) (*bus.Bus, error) {
		return bus.OpenCentre(ctx, e.config, bus.CentreConfig{Embedded: bus.Embedded{Dir: dir, Listen: address}, Nodes: e.admitted})
	})
}

// Join opens the end that a token admits.
func Join(ctx context.Context, dir string, log *slog.Logger, token bus.Token) (*End, error) {
	return open(ctx, dir, log, func(e *End) (*bus.Bus, error) { return bus.Join(e.config, token) })
}

func (e *End) admitted(context.Context) (map[string]bus.Key, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return maps.Clone(e.keys), nil
}

// Admit has the centre issue a token.
func (e *End) Admit(ctx context.Context, name string) (bus.Token, error) {
	token, key, err := e.Issue(name, "", "")
	if err != nil {
		return token, err
	}
	e.mu.Lock()
	e.keys[name] = key
	e.mu.Unlock()
	return token, e.Refresh(ctx)
}

// Close closes the bus and its store.
func (e *End) Close() {
	if e.Bus != nil {
		e.Bus.Close()
	}
	e.config.Committer.Close()
	_ = e.config.Store.Close()
}
