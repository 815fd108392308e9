package taskserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"castile/adapters"
	"castile/domain"
	"castile/internal/store"
	"castile/internal/wire"
	"castile/project"
	"castile/task"
)

const keptDefinition = "definition"

// definitions are the versions that the centre has sent. They are kept, so that a restart needs no one.
type definitions struct {
	store *store.Store
	// asking is poked when a version turns out to be missing.
	asking chan struct{}
	loaded sync.Map // *project.Project by version

	mu     sync.Mutex
	wanted map[int64]chan struct{}
}

// ready returns nil if the version is here, and otherwise a channel that is closed once it is.
func (d *definitions) ready(version int64) <-chan struct{} {
	if _, ok := d.loaded.Load(version); ok {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.wanted[version] == nil {
		// One that is kept but cannot be used counts as here, so that its calls fail with the reason.
		if _, err := d.project(context.Background(), version); !errors.Is(err, store.ErrNotFound) {
			return nil
		}
		d.wanted[version] = make(chan struct{})
		poke(d.asking)
	}
	return d.wanted[version]
}

func (d *definitions) missing() []int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.wanted))
}

func (d *definitions) add(ctx context.Context, definition *domain.Definition) error {
	body, err := wire.Marshal(definition.Files)
	if err == nil {
		err = d.store.Replace(ctx, keptDefinition, strconv.FormatInt(definition.Version, 10), body)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if arrived := d.wanted[definition.Version]; err == nil && arrived != nil {
		close(arrived)
		delete(d.wanted, definition.Version)
	}
	return err
}

func (d *definitions) project(ctx context.Context, version int64) (*project.Project, error) {
	if p, ok := d.loaded.Load(version); ok {
		return p.(*project.Project), nil
	}
	body, err := d.store.Kept(ctx, keptDefinition, strconv.FormatInt(version, 10))
	if err != nil {
		return nil, &adapters.Unavailable{Err: err}
	}
	var files project.Bundle
	if err := wire.Unmarshal(body, &files); err != nil {
		return nil, err
	}
	p, err := project.Open(files, project.Options{SkipSoundness: true})
	if err != nil {
		return nil, err
	}
	first, _ := d.loaded.LoadOrStore(version, p)
	return first.(*project.Project), nil
}

// contract is an adapters.Resolver.
func (d *definitions) contract(ctx context.Context, version int64, service string) (any, error) {
	p, err := d.project(ctx, version)
	if err != nil {
		return nil, err
	}
	return p.Contract(service)
}

// guarded is a task.Server that makes only the calls that the department allows.
type guarded struct {
	tasks       task.Server
	department  *project.Department
	definitions *definitions
}

func (g guarded) TryReserve(call *task.Call) task.Slot {
	if refused := g.judge(call); refused != nil {
		return refusal{refused}
	}
	return g.tasks.TryReserve(call)
}

func (g guarded) Reserve(ctx context.Context, call *task.Call) (task.Slot, error) {
	if refused := g.judge(call); refused != nil {
		return refusal{refused}, nil
	}
	return g.tasks.Reserve(ctx, call)
}

func (g guarded) judge(call *task.Call) *task.Outcome {
	if _, isData := project.DataNodeOf(call.Service); isData { // the data node judges by its stubs
		return nil
	}
	if _, offered := g.department.Services[call.Service]; !offered {
		return adapters.Failure(task.Unsent, "its task server no longer offers the service %s", call.Service)
	}
	service, failure := adapters.ContractOf[*project.Service](context.Background(), g.service, call)
	if failure != nil {
		return failure
	}
	if err := g.department.Permit(service, call.Operation); err != nil {
		return adapters.Failure(task.Refused, "its task server refused the call: %v", err)
	}
	return nil
}

func (g guarded) service(ctx context.Context, version int64, name string) (any, error) {
	p, err := g.definitions.project(ctx, version)
	if err != nil {
		return nil, err
	}
	if service := p.Service(name); service != nil {
		return service, nil
	}
	return nil, fmt.Errorf("its task server cannot read it: %v; run the centre's version of castile there", p.Findings.Errors())
}

// A refusal is the slot of a call that is not to be made.
type refusal struct{ outcome *task.Outcome }

func (r refusal) Send(context.Context, time.Time) task.Outcome { return *r.outcome }
func (refusal) Release()                                       {}
func (refusal) Timeout() time.Duration                         { return 0 }
