package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"castile/engine/step"
	"castile/finding"
	"castile/internal/store"
	"castile/value"
)

// A Request asks for a new instance of a process's current version.
type Request struct {
	Process string
	Input   *value.Object
	// Key, if set, makes a repeat harmless: the same user's next request with it gets the first instance.
	Key string
	By  string
	// Conversation is the key under which the instance sends and awaits messages that declare none.
	Conversation string
	// AllowNull lets a required parameter be null. Otherwise that counts as missing: it is what most clients send for unset.
	AllowNull bool
}

// Start begins an instance and returns it once it is durable.
func (e *Engine) Start(ctx context.Context, request Request) (*Instance, error) {
	deployed, err := e.deployed(request.Process)
	if err != nil {
		return nil, err
	}
	for _, parameter := range deployed.Process.Input.Fields {
		if _, null := request.Input.Get(parameter.Name).(value.Null); null && parameter.Required && !request.AllowNull {
			return nil, &step.Rejection{Cause: step.Invalid, Message: parameter.Name + ": is required, and cannot be null"}
		}
	}
	origin := store.Instance{Version: deployed.Version, RequestKey: request.Key, StartedBy: request.By}
	start := step.Start{Process: request.Process, Input: request.Input, Conversation: request.Conversation}
	if request.Key != "" {
		return e.startOnce(ctx, origin, start)
	}
	if err := e.admit(); err != nil {
		return nil, err
	}
	return e.start(ctx, origin, start, nil)
}

func (e *Engine) deployed(process string) (Deployed, error) {
	all := e.Catalog.Deployed()
	deployed, ok := all[process]
	if !ok {
		return deployed, notFound("no process %q is deployed%s", process, finding.Suggest(process, slices.Sorted(maps.Keys(all))))
	}
	return deployed, nil
}

func (e *Engine) admit() error {
	if e.residents.count() >= e.MaxActive {
		return unavailable("too many instances are waiting for their services")
	}
	return e.Health()
}

// startOnce starts an instance unless its request key has been used.
func (e *Engine) startOnce(ctx context.Context, origin store.Instance, start step.Start) (*Instance, error) {
	return once(ctx, e, "start\x00"+start.Process+"\x00"+origin.StartedBy+"\x00"+origin.RequestKey, func(ctx context.Context) (*Instance, error) {
		id, err := e.Requested(ctx, start.Process, origin.StartedBy, origin.RequestKey)
		if err == nil {
			return e.Instance(ctx, id)
		}
		if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		if err := e.admit(); err != nil {
			return nil, err
		}
		return e.start(ctx, origin, start, nil)
	})
}

// Requested returns the id of the instance that a user started with a request key.
func (e *Engine) Requested(ctx context.Context, process, by, key string) (string, error) {
	id, err := e.Store.Requested(ctx, process, by, key)
	if errors.Is(err, store.ErrNotFound) {
		return "", notFound("%s has started no instance of %s with the key %q", by, process, key)
	}
	if err != nil {
		return "", e.unreadable(ctx, err)
	}
	return id, nil
}

// once lets concurrent requests with one key share a single run, which outlives any that stop waiting:
// a repeat must not look for the key while the first is still to be committed.
func once[T any](ctx context.Context, e *Engine, key string, run func(context.Context) (T, error)) (result T, err error) {
	select {
	case shared := <-e.requests.DoChan(key, func() (any, error) { return run(context.WithoutCancel(ctx)) }):
		return shared.Val.(T), shared.Err
	case <-ctx.Done():
		return result, ctx.Err()
	}
}

func (e *Engine) start(ctx context.Context, origin store.Instance, start step.Start, also func(*store.Batch)) (*Instance, error) {
	r, err := e.residents.acquire(newID())
	if err != nil {
		return nil, err
	}
	origin.ID, origin.Process, origin.CreatedAt = r.id, start.Process, e.now()
	r.row, r.state, r.trace = origin, step.New(e.Catalog, origin.Version, r.id, e.Limits), []TraceEntry{}
	return (&turn{Engine: e, r: r, also: also}).runAndDescribe(ctx, start)
}

// newID gives ids that sort by age, so that the store's indexes grow at one end.
func newID() string { return uuid.Must(uuid.NewV7()).String() }
