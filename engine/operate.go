package engine

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"

	"castile/engine/step"
	"castile/internal/chore"
	"castile/internal/store"
)

// An Incident is a step that needs an operator.
type Incident struct {
	ID        string    `json:"id"`
	Instance  string    `json:"instance"`
	Kind      string    `json:"kind"`
	Process   string    `json:"process"`
	Activity  string    `json:"activity"`
	Message   string    `json:"message"`
	Call      string    `json:"call,omitempty" doc:"The id of the call that it is about"`
	NotBefore time.Time `json:"notBefore,omitzero" doc:"A call in doubt may still be on its way until then"`
	OpenedAt  time.Time `json:"openedAt,omitzero"`
}

// itemID is the public name of an incident or a piece of work.
func itemID(item store.Item) string { return item.Instance + "." + strconv.Itoa(item.Number) }

// ParseItemID reads the id of an incident or a piece of work.
func ParseItemID(id string) (store.Item, error) {
	instance, digits, _ := strings.Cut(id, ".")
	number, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return store.Item{}, notFound("%q names no incident or task; such an id is an instance's id, a dot and a number", id)
	}
	return store.Item{Instance: instance, Number: int(number)}, nil
}

// Incidents lists open incidents.
func (e *Engine) Incidents(ctx context.Context, want store.ItemFilter) ([]Incident, error) {
	rows, err := e.Store.Incidents(ctx, want)
	if err != nil {
		return nil, e.unreadable(ctx, err)
	}
	return mapped(rows, func(i store.Incident) Incident {
		return Incident{ID: itemID(i.Item), Instance: i.Instance, Kind: i.Kind, Process: i.Process, Activity: i.Activity,
			Message: i.Message, Call: i.Call, NotBefore: i.NotBefore, OpenedAt: i.OpenedAt}
	}), nil
}

// Resolve ends an incident. With adopt, a retry uses the step's binding from the current version of the process.
// If the incident is a call that may still be on its way, Resolve first waits until it cannot be.
func (e *Engine) Resolve(ctx context.Context, incident store.Item, resolve step.Resolve, adopt bool) (*Instance, error) {
	instance, err := e.Instance(ctx, incident.Instance)
	if err != nil {
		return nil, err
	}
	resolve.Incident = incident.Number
	if adopt {
		deployed, err := e.deployed(instance.Process)
		if err != nil {
			return nil, err
		}
		resolve.Adopt = deployed.Version
	}
	for _, open := range instance.Incidents {
		if left := time.Until(open.NotBefore); open.ID == itemID(incident) && left > 0 && left <= e.SendWithin {
			chore.Sleep(ctx, left+time.Millisecond)
		}
	}
	return e.operate(ctx, &request{Instance: incident.Instance, Resolve: &resolve})
}

// CompleteWork ends a task or decision.
func (e *Engine) CompleteWork(ctx context.Context, item store.Item, complete step.CompleteWork) (*Instance, error) {
	complete.Work = item.Number
	return e.operate(ctx, &request{Instance: item.Instance, CompleteWork: &complete})
}

// Terminate ends an instance at once.
func (e *Engine) Terminate(ctx context.Context, id string, terminate step.Terminate) (*Instance, error) {
	return e.operate(ctx, &request{Instance: id, Terminate: &terminate})
}

// operate runs a person's command, and returns the instance as that left it.
func (e *Engine) operate(ctx context.Context, asked *request) (*Instance, error) {
	if err := cmp.Or(ctx.Err(), e.Health()); err != nil {
		return nil, err
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
	if r, err := e.residents.acquire(asked.Instance); err == nil {
		return (&turn{Engine: e, r: r}).runAndDescribe(ctx, asked.command())
	}
	if err := e.forward(ctx, partitionOf(asked.Instance), asked); err != nil {
		return nil, err
	}
	return afterCommit(e.Instance(ctx, asked.Instance))
}
