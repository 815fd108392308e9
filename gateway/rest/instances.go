package rest

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"castile/engine"
	"castile/engine/step"
	"castile/gateway/access"
	"castile/internal/store"
	"castile/value"
)

// MaxWait bounds how long a request waits for an instance.
const MaxWait = 10 * time.Minute

func (a *api) instanceRoutes() {
	own := needs(access.Start, access.Operate)
	operate := needs(access.Operate)
	handle(a, route{"startInstance", http.MethodPost, "/processes/{id}/instances", "Start an instance", needs(access.Start)}, a.start)
	handle(a, route{"listInstances", http.MethodGet, "/instances", "List instances, newest first", own}, a.instances)
	handle(a, route{"getInstance", http.MethodGet, "/instances/{id}", "Read an instance", own}, a.instance)
	handle(a, route{"getHistory", http.MethodGet, "/instances/{id}/history", "Read an instance's history", operate}, a.history)
	handle(a, route{"getData", http.MethodGet, "/instances/{id}/data", "Read an instance's data fields", operate}, a.data)
	handle(a, route{"terminateInstance", http.MethodPost, "/instances/{id}/terminate", "End an instance at once", operate}, a.terminate)
}

// Waiting lets a request wait for its instance.
type Waiting struct {
	Wait string `query:"wait" example:"30s" doc:"Answer once the instance has ended or has an incident, or after this long"`
}

func (w Waiting) patience() (time.Duration, error) {
	if w.Wait == "" {
		return 0, nil
	}
	patience, err := time.ParseDuration(w.Wait)
	if err != nil || patience < 0 || patience > MaxWait {
		return 0, huma.Error400BadRequest(fmt.Sprintf("wait: %q is not a time such as 30s, up to %s", w.Wait, MaxWait))
	}
	return patience, nil
}

// A Start is the body of a request to start an instance.
type Start struct {
	Input        *value.Object `json:"input,omitzero" required:"false" doc:"The IN and INOUT formal parameters"`
	Conversation string        `json:"conversation,omitempty" doc:"The key of its messages that declare none; by default its id"`
}

func (a *api) start(ctx context.Context, in *struct {
	Process string `path:"id"`
	Key     string `header:"Idempotency-Key" doc:"A repeat with the same key, by the same user, gets the first instance"`
	Waiting
	Body *Start
}) (*engine.Instance, error) {
	patience, err := in.patience()
	if err != nil {
		return nil, err
	}
	if err := a.MayStart(access.From(ctx), in.Process); err != nil {
		return nil, err
	}
	body := orEmpty(in.Body)
	instance, err := a.Engine.Start(ctx, engine.Request{Process: in.Process, Input: body.Input, Conversation: body.Conversation,
		Key: in.Key, By: access.From(ctx).Name})
	if err != nil {
		return nil, err
	}
	return a.Engine.Await(ctx, instance, patience), nil
}

func orEmpty[T any](body *T) *T {
	if body == nil {
		return new(T)
	}
	return body
}

func (a *api) instances(ctx context.Context, in *struct {
	Process string `query:"process"`
	State   string `query:"state" enum:"running,waiting,incident,completed,failed,terminated"`
	Paging
}) (Page[engine.Summary], error) {
	want := store.InstanceFilter{Process: in.Process, Status: in.State, Before: in.After, Limit: in.Limit}
	if user := access.From(ctx); !user.May(access.Operate) {
		want.StartedBy = user.Name
	}
	found, err := a.Engine.Instances(ctx, want)
	return page(found, in.Paging, func(s engine.Summary) string { return s.ID }), err
}

func (a *api) instance(ctx context.Context, in *struct {
	ID string `path:"id"`
	Waiting
}) (*engine.Instance, error) {
	patience, err := in.patience()
	if err != nil {
		return nil, err
	}
	instance, err := a.Engine.Instance(ctx, in.ID)
	if err != nil {
		return nil, err
	}
	if !access.From(ctx).MaySee(instance.StartedBy) {
		return nil, engine.NoInstance(in.ID)
	}
	return a.Engine.Await(ctx, instance, patience), nil
}

func (a *api) history(ctx context.Context, in *struct {
	ID       string `path:"id"`
	Messages bool   `query:"messages" doc:"Include each call's request and reply"`
}) (Page[engine.HistoryEntry], error) {
	history, err := a.Engine.History(ctx, in.ID, in.Messages)
	return Page[engine.HistoryEntry]{Items: history}, err
}

func (a *api) data(ctx context.Context, in *struct {
	ID string `path:"id"`
}) (*value.Object, error) {
	return a.Engine.Data(ctx, in.ID)
}

// A Termination is the body of a request to end an instance.
type Termination struct {
	Reason string `json:"reason,omitempty" doc:"Kept in the history"`
}

func (a *api) terminate(ctx context.Context, in *struct {
	ID   string `path:"id"`
	Body *Termination
}) (*engine.Instance, error) {
	return a.Engine.Terminate(ctx, in.ID, step.Terminate{By: access.From(ctx).Name, Reason: orEmpty(in.Body).Reason})
}
