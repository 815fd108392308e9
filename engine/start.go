package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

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
	if err := e.Health(); err != nil {
		return nil, err
	}
	ctx, cancel := bounded(ctx)
	defer cancel()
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
	instance, err := e.start(ctx, origin, start, nil)
	if !isElsewhere(err) {
		return instance, err
	}
	// This engine holds no partition yet. The key keeps the other from starting it twice.
	origin.RequestKey = newID()
	return e.startOnce(ctx, origin, start)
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
	if e.residents.count() > e.MaxActive {
		return unavailable("too many instances are waiting for their services")
	}
	return e.writable()
}

// startOnce starts an instance unless its request key has been used. The key decides which engine does.
func (e *Engine) startOnce(ctx context.Context, origin store.Instance, start step.Start) (*Instance, error) {
	instance, err := e.startOnceHere(ctx, origin, start)
	if !isElsewhere(err) {
		return instance, err
	}
	if err := e.forward(ctx, partitionOf(idFor(origin, start)), &request{Start: &start, Origin: origin}); err != nil {
		return nil, err
	}
	return afterCommit(e.requested(ctx, origin, start))
}

// idFor returns the id that origin has been promised, or else a new one in its key's partition.
func idFor(origin store.Instance, start step.Start) string {
	if origin.ID != "" {
		return origin.ID
	}
	return newIDIn(partitionFor(keyOf(origin, start)))
}

func keyOf(origin store.Instance, start step.Start) string {
	return start.Process + "\x00" + origin.StartedBy + "\x00" + store.StoredKey(origin.RequestKey)
}

func (e *Engine) startOnceHere(ctx context.Context, origin store.Instance, start step.Start) (*Instance, error) {
	key := keyOf(origin, start)
	return once(ctx, e, key, func(ctx context.Context) (*Instance, error) {
		// The pin comes first, so that no other engine can use the key after it has been looked for.
		r, err := e.residents.acquire(idFor(origin, start))
		if err != nil {
			return nil, err
		}
		defer e.residents.release(r)
		if instance, err := e.requested(ctx, origin, start); !errors.Is(err, ErrNotFound) {
			return instance, err
		}
		return e.startIn(ctx, r, origin, start, nil)
	})
}

func (e *Engine) requested(ctx context.Context, origin store.Instance, start step.Start) (*Instance, error) {
	id, err := e.Requested(ctx, start.Process, origin.StartedBy, origin.RequestKey)
	if err != nil {
		return nil, err
	}
	return e.Instance(ctx, id)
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
		return result, context.Cause(ctx)
	}
}

func (e *Engine) start(ctx context.Context, origin store.Instance, start step.Start, also func(*store.Batch)) (*Instance, error) {
	r, err := e.residents.acquireNew()
	if err != nil {
		return nil, err
	}
	defer e.residents.release(r)
	return e.startIn(ctx, r, origin, start, also)
}

// startIn begins an instance in a new resident that the caller has pinned.
func (e *Engine) startIn(ctx context.Context, r *resident, origin store.Instance, start step.Start, also func(*store.Batch)) (*Instance, error) {
	if err := e.admit(); err != nil {
		return nil, err
	}
	origin.ID, origin.Partition, origin.Process, origin.CreatedAt = r.id, partitionOf(r.id), start.Process, e.now()
	r.row, r.state, r.trace = origin, step.New(e.Catalog, origin.Version, r.id, e.Limits), []TraceEntry{}
	e.residents.pin(r)
	return (&turn{Engine: e, r: r, also: also}).runAndDescribe(ctx, start)
}
