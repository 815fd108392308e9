package rest

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"castile/engine"
	"castile/engine/step"
	"castile/gateway/access"
	"castile/internal/store"
	"castile/value"
)

func (a *api) incidentRoutes() {
	operate := needs(access.Operate)
	handle(a, route{"listIncidents", http.MethodGet, "/incidents", "List open incidents", operate}, a.incidents)
	handle(a, route{"retryIncident", http.MethodPost, "/incidents/{id}/retry", "Run the step again", operate}, a.retry)
	handle(a, route{"completeIncident", http.MethodPost, "/incidents/{id}/complete", "Go on as if the step had succeeded", operate}, a.complete)
	handle(a, route{"failIncident", http.MethodPost, "/incidents/{id}/fail", "Raise an exception at the step", operate}, a.fail)
}

// ItemQuery selects incidents or tasks.
type ItemQuery struct {
	Instance string `query:"instance"`
	Process  string `query:"process"`
	Activity string `query:"activity"`
	Paging
}

func (q ItemQuery) filter() (want store.ItemFilter, err error) {
	want = store.ItemFilter{Instance: q.Instance, Process: q.Process, Activity: q.Activity, Limit: q.Limit}
	if q.After != "" {
		want.After, err = engine.ParseItemID(q.After)
	}
	return want, err
}

func (a *api) incidents(ctx context.Context, in *struct {
	ItemQuery
	Kind string `query:"kind" example:"in-doubt"`
}) (none Page[engine.Incident], err error) {
	want, err := in.filter()
	if err != nil {
		return none, err
	}
	want.Kind = in.Kind
	found, err := a.Engine.Incidents(ctx, want)
	return page(found, in.Paging, func(i engine.Incident) string { return i.ID }), err
}

// Repair is what every way of resolving an incident can take.
type Repair struct {
	Data   *value.Object `json:"data,omitzero" required:"false" doc:"New values for data fields, stored first"`
	Reason string        `json:"reason,omitempty" doc:"Kept in the history"`
}

// A Retry is the body of a request to run a step again.
type Retry struct {
	Repair
	Adopt bool `json:"adopt,omitempty" doc:"Use the step's binding and conditions from the process's current version"`
}

// A Completion is the body of a request to go on past a step.
type Completion struct {
	Repair
	Result jsontext.Value `json:"result,omitempty" doc:"The reply that the service would have given"`
}

// An Exception is the body of a request to fail a step.
type Exception struct {
	Repair
	Exception string `json:"exception,omitempty" doc:"Its name; with no path for it, the instance fails"`
}

type itemRequest[Body any] struct {
	ID string `path:"id"`
	Waiting
	Body *Body
}

func (a *api) retry(ctx context.Context, in *itemRequest[Retry]) (*engine.Instance, error) {
	body := orEmpty(in.Body)
	return a.resolve(ctx, in.ID, in.Waiting, body.as(ctx, step.Retry), body.Adopt)
}

func (a *api) complete(ctx context.Context, in *itemRequest[Completion]) (_ *engine.Instance, err error) {
	body := orEmpty(in.Body)
	resolve := body.as(ctx, step.Complete)
	if resolve.Result, err = valueOf("result", body.Result); err != nil {
		return nil, err
	}
	return a.resolve(ctx, in.ID, in.Waiting, resolve, false)
}

func (a *api) fail(ctx context.Context, in *itemRequest[Exception]) (*engine.Instance, error) {
	body := orEmpty(in.Body)
	resolve := body.as(ctx, step.Fail)
	resolve.Exception = body.Exception
	return a.resolve(ctx, in.ID, in.Waiting, resolve, false)
}

func (r Repair) as(ctx context.Context, action step.Resolution) step.Resolve {
	return step.Resolve{Action: action, Data: r.Data, Reason: r.Reason, By: access.From(ctx).Name}
}

func (a *api) resolve(ctx context.Context, id string, waiting Waiting, resolve step.Resolve, adopt bool) (*engine.Instance, error) {
	return a.actOn(ctx, id, waiting, func(incident store.Item) (*engine.Instance, error) {
		return a.Engine.Resolve(ctx, incident, resolve, adopt)
	})
}

// actOn does something to an incident or task, then waits for its instance if asked.
func (a *api) actOn(ctx context.Context, id string, waiting Waiting, act func(store.Item) (*engine.Instance, error)) (*engine.Instance, error) {
	item, err := engine.ParseItemID(id)
	if err != nil {
		return nil, err
	}
	patience, err := waiting.patience()
	if err != nil {
		return nil, err
	}
	instance, err := act(item)
	if err != nil {
		return nil, err
	}
	return a.Engine.Await(ctx, instance, patience), nil
}
