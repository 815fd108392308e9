package gateway

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"castile/domain/datahost"
	"castile/engine"
	"castile/engine/step"
	"castile/internal/store"
	"castile/project"
	"castile/project/catalog"
)

const (
	oncePoll = 5 * time.Millisecond
	// onceAttempts gives an unreachable service 15 seconds, since someone is waiting at a terminal.
	onceAttempts = 5
)

// RunOnce runs one instance against the project's real services, on a store and data nodes that it throws away.
// It returns when nothing more will happen without a person, or no timer is due within longestWait, or ctx ends.
func RunOnce(ctx context.Context, p *project.Project, request engine.Request, longestWait time.Duration) (_ *engine.Instance, err error) {
	p.ShortenRetries(onceAttempts)
	dir, err := os.MkdirTemp("", "castile-run-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	database := filepath.Join(dir, "castile.db")
	s, err := store.Open(ctx, database)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	log, departments := slog.New(slog.DiscardHandler), p.Standing.Tree
	deployed, err := catalog.Open(ctx, catalog.Config{Store: s, Folder: p, Env: os.LookupEnv, Log: log,
		Organisation: func(string) (project.Tree, string) { return departments, project.Centre }})
	if err != nil {
		return nil, err
	}
	defer deployed.Close()
	data := datahost.NewCentre(datahost.Config{Catalog: deployed, Store: database, Log: log,
		Departments: func() project.Tree { return departments }, Server: func(string) string { return "" }})
	defer data.Close()
	if err := data.Define(ctx, deployed.Current()); err != nil {
		return nil, err
	}

	e := engine.New(engine.Config{Store: s, Catalog: deployed, Tasks: data, IgnoreSchedules: true})
	defer e.Close()
	instance, err := e.Start(ctx, request)
	if err == nil {
		err = awaitRest(ctx, e, instance, longestWait)
	}
	// Even an interrupted run learns how its calls ended.
	ctx = context.WithoutCancel(ctx)
	if err = errors.Join(err, e.Drain(ctx)); err != nil {
		return nil, err
	}
	return e.Instance(ctx, instance.ID)
}

// awaitRest gives the instances that the first has started longestWait more, once that one has ended.
func awaitRest(ctx context.Context, e *engine.Engine, first *engine.Instance, longestWait time.Duration) error {
	var ended time.Time
	for ctx.Err() == nil && (ended.IsZero() || time.Since(ended) < longestWait) {
		if done, err := atRest(context.WithoutCancel(ctx), e, longestWait); done {
			return err
		}
		time.Sleep(oncePoll)
		if row, err := e.Store.Instance(ctx, first.ID); err == nil && ended.IsZero() && step.Status(row.Status).Ended() {
			ended = time.Now()
		}
	}
	return nil
}

func atRest(ctx context.Context, e *engine.Engine, longestWait time.Duration) (bool, error) {
	if !e.Quiet() {
		return false, nil
	}
	wake, err := e.NextWake(ctx)
	if err != nil {
		return true, err
	}
	return e.Quiet() && (wake.IsZero() || time.Until(wake) > longestWait), nil
}
