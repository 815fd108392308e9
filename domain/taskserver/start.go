package taskserver

import (
	"context"
	"errors"

	"castile/domain"
	"castile/engine/model"
	"castile/internal/store"
	"castile/internal/wire"
)

const keptStarted = "started"

// Processes returns the processes that may be started here, by id, as the centre last said.
func (s *Server) Processes(ctx context.Context) (map[string]*model.Process, error) {
	var versions map[string]int64
	if err := s.read(ctx, keptProcesses, "", &versions); err != nil {
		return nil, err
	}
	processes := map[string]*model.Process{}
	for id, version := range versions {
		if p, err := s.definitions.project(ctx, version); err == nil {
			processes[id] = p.Definition.Process(id)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return processes, nil
}

// Start asks the centre for an instance, and returns once the request is durable here, even while the server is cut off.
// The caller has signed start.By in, and the centre checks that they may start the process.
func (s *Server) Start(ctx context.Context, start domain.Start) error {
	if start.Key == "" || start.By == "" {
		return errors.New("a start needs a key and the name of its user")
	}
	message := s.write(&start)
	message.ID = start.Name()
	return s.Bus.Post(ctx, message)
}

// Started returns the centre's answer to a Start, or nil while there is none.
func (s *Server) Started(ctx context.Context, start domain.Start) (started *domain.Started, err error) {
	err = s.read(ctx, keptStarted, start.Name(), &started)
	return started, err
}

func (s *Server) hearStarted(_ context.Context, started *domain.Started) error {
	body, err := wire.Marshal(started)
	if err != nil {
		return err
	}
	return s.Commits.Submit(func(b *store.Batch) { b.Keep(keptStarted, started.Name, body) }).Wait()
}

// read leaves into as it is if nothing is kept under the name.
func (s *Server) read(ctx context.Context, kind, name string, into any) error {
	body, err := s.Store.Kept(ctx, kind, name)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return wire.Unmarshal(body, into)
}
