// Package taskserver is a department's task server: it makes the calls that the centre dispatches to it,
// with connections that only it has, and never makes one twice.
package taskserver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"castile/adapters"
	"castile/domain"
	"castile/internal/bus"
	"castile/internal/store"
	"castile/internal/wire"
	"castile/project"
	"castile/task"
)

// Config is what a Server works with. Only CAFile may be empty.
type Config struct {
	// Store is the server's own, opened for it alone.
	Store      *store.Store
	Token      domain.Token
	Department *project.Department
	// CAFile holds the authorities of the broker's certificate, if neither the token nor the system does.
	CAFile string
	Log    *slog.Logger
}

// A Server is one process's run on a task server's database.
type Server struct {
	Config
	// Bus and Commits are there for what else the department runs. Its handlers are registered before Run.
	Bus     *bus.Bus
	Commits *store.Committer
	Tasks   *adapters.Server

	address     domain.Address
	definitions *definitions
	journal     *journal
	arrivals    chan arrival
	briefings   chan *domain.Briefing
	// supplanted is poked by a message that is meant for another database.
	supplanted chan struct{}
}

// sendWithin is how long a call that is journalled as sending may take to leave.
const sendWithin = 8 * time.Second

// Open readies a server. It needs neither the centre nor the broker, and makes no call before Run.
func Open(ctx context.Context, config Config) (_ *Server, err error) {
	s := &Server{Config: config, arrivals: make(chan arrival, maxIntake), briefings: make(chan *domain.Briefing, 1), supplanted: make(chan struct{}, 1)}
	if s.address, err = identify(ctx, config.Store, config.Token); err != nil {
		return nil, err
	}
	s.definitions = &definitions{store: s.Store, asking: make(chan struct{}, 1), wanted: map[int64]chan struct{}{}}
	s.Tasks = adapters.NewServer(s.definitions.contract)
	if err := s.Tasks.Configure(s.Department.Services); err != nil {
		return nil, err
	}
	s.Commits = store.NewCommitter(s.Store, s.Log, nil)
	if s.Bus, err = bus.Join(bus.Config{Store: s.Store, Committer: s.Commits, Log: s.Log, CAFile: s.CAFile}, s.Token.Bus); err != nil {
		s.Commits.Close()
		return nil, errors.Join(err, s.Tasks.Close())
	}
	s.journal = &journal{store: s.Store, commits: s.Commits, tasks: guarded{s.Tasks, s.Department, s.definitions},
		sendWithin: sendWithin, ready: s.definitions.ready, post: s.postResult, retry: s.pauseAfter}
	s.listen()
	return s, nil
}

const keptIdentity = "identity"

// identify returns the database's address, which its first start gives it.
func identify(ctx context.Context, db *store.Store, token domain.Token) (address domain.Address, err error) {
	kept, err := db.Kept(ctx, keptIdentity, "")
	if errors.Is(err, store.ErrNotFound) {
		if kept, err = wire.Marshal(domain.Address{Enrolment: token.Enrolment, Journal: rand.Text()}); err == nil {
			err = db.Replace(ctx, keptIdentity, "", kept)
		}
	}
	if err == nil {
		err = wire.Unmarshal(kept, &address)
	}
	if err == nil && address.Enrolment != token.Enrolment {
		err = fmt.Errorf("the database belongs to another task server, or to a retired %s; give this one its own token, or an empty database", token.Bus.Node())
	}
	return address, err
}

// Run works until ctx ends, lets the calls that have left finish, and closes the server.
func (s *Server) Run(ctx context.Context) error {
	running, stop := context.WithCancel(ctx)
	defer stop()
	reporting, stopReporting := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	s.journal.running = running
	err := s.journal.resume(ctx)
	if err == nil {
		s.Bus.Start()
		loops.Go(func() { s.admitArrivals(reporting) })
		loops.Go(func() { s.followBriefings(reporting) })
		loops.Go(func() { s.beat(reporting) })
		err = s.await(ctx)
	}
	if stop(); err != nil {
		s.Bus.Close() // at once, so that the broker keeps what has not been taken
	}
	err = errors.Join(err, s.drain())
	stopReporting()
	s.Bus.Close()
	s.Commits.Close()
	loops.Wait()
	return errors.Join(err, s.Tasks.Close())
}

func (s *Server) await(ctx context.Context) error {
	select {
	case <-ctx.Done():
		s.Log.Info("draining: calls already sent will finish")
		return nil
	case err := <-s.Commits.Failed():
		return err
	case <-s.supplanted:
		return fmt.Errorf("the task server %s joined with another database, and only that one knows which calls were sent; "+
			"start it on that one, or if it is lost run castile servers retire %[1]s, then castile servers add %[1]s", s.Bus.Name())
	}
}

const (
	// drainGrace is how long a stopping server waits for its database, beyond its slowest service.
	drainGrace = 30 * time.Second
	// reportGrace is how long it waits for the broker to take its last results, which are otherwise kept for the next start.
	reportGrace = 3 * time.Second
)

func (s *Server) drain() error {
	patience := drainGrace
	for _, service := range s.Department.Services {
		patience = max(patience, drainGrace+service.Settings.CallTimeout())
	}
	drained := make(chan struct{})
	go func() {
		s.journal.drain()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(patience):
		return errors.New("the server stopped before it had drained; calls that were under way will be in doubt")
	}
	_ = s.Bus.Signal(s.write(s.status()))
	for deadline := time.Now().Add(reportGrace); time.Now().Before(deadline) && s.Connected() && s.hasUnreported(context.Background()); {
		time.Sleep(20 * time.Millisecond)
	}
	return nil
}

// Load counts the calls that are queued or being made.
func (s *Server) Load() int { return int(s.journal.load.Load()) }

// Connected reports whether the broker can be reached.
func (s *Server) Connected() bool { return s.Bus.Connected(bus.Centre) }

func (s *Server) write(body domain.Body) bus.Message {
	return domain.Write(bus.Centre, s.address, body)
}

func (s *Server) postResult(result *domain.Result) (c change) {
	message := s.write(result)
	if err := message.Check(); err != nil {
		message = s.write(&domain.Result{Ticket: result.Ticket, Outcome: *adapters.Failure(task.InDoubt, "its outcome cannot be reported: %v", err)})
	}
	c.write, c.done = s.Bus.Send(message)
	return c
}

func (s *Server) pauseAfter(err error) {
	if s.journal.running.Err() == nil {
		s.Log.Error("the journal cannot be read; trying again", "error", err)
		time.Sleep(time.Second)
	}
}
