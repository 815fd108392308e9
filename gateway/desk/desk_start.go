package desk

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"castile/domain"
	"castile/engine"
	"castile/engine/step"
	"castile/gateway/access"
	"castile/internal/store"
	"castile/value"
)

// Queued is the state of a start that the centre has yet to answer.
const Queued step.Status = "queued"

// queuedPrefix begins the id of such a start, which goes on with its process and key, and names its instance ever after.
const queuedPrefix = "queued-"

// keptQueued holds the ids that were given out, so that no other id reads as queued.
const keptQueued = "queued"

// maxKeyBytes leaves room for the task server's id in the key that the engine gets.
const maxKeyBytes = 150

// Start asks the centre for an instance, and gives it a moment to answer. The request is durable whether or not it does.
func (d *Desk) Start(ctx context.Context, user access.User, start domain.Start, wait time.Duration) (*engine.Instance, error) {
	if err := d.checkStart(ctx, user, start); err != nil {
		return nil, err
	}
	start.Key, start.By = cmp.Or(start.Key, rand.Text()), user.Name
	if err := d.server.Start(ctx, start); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(patience); d.server.Connected() && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if started, err := d.server.Started(ctx, start); started != nil || err != nil {
			break
		}
	}
	instance, err := d.await(ctx, wait, func() (*engine.Instance, error) {
		known, err := d.outcome(ctx, start)
		if err != nil || known.State == Queued || wait == 0 {
			return known, err
		}
		// The instance exists, so the answer is no error even if the centre has gone since.
		now, _ := d.read(ctx, start.By, known.ID)
		return cmp.Or(now, known), nil
	})
	if err == nil && instance.State == Queued {
		err = d.server.Store.Replace(ctx, keptQueued, start.Name(), []byte(instance.ID))
	}
	return instance, err
}

func (d *Desk) checkStart(ctx context.Context, user access.User, start domain.Start) error {
	processes, err := d.server.Processes(ctx)
	if err != nil {
		return err
	}
	roles, listed := d.roster.Load().Starts[start.Process]
	if !listed || processes[start.Process] == nil {
		return fmt.Errorf("%w: no process %q is deployed to %s; list it under domains in castile.yaml", engine.ErrNotFound, start.Process, d.server.Bus.Name())
	}
	if err := user.RequireRole(start.Process, roles); err != nil {
		return err
	}
	if len(start.Key) > maxKeyBytes {
		return &step.Rejection{Message: fmt.Sprintf("an idempotency key has up to %d bytes here", maxKeyBytes)}
	}
	if _, err := processes[start.Process].Input.Convert(cmp.Or(start.Input, value.NewObject(0))); err != nil {
		return &step.Rejection{Message: fmt.Sprintf("the input of %s: %v", start.Process, err)}
	}
	return nil
}

// outcome returns what is known here of a start.
func (d *Desk) outcome(ctx context.Context, start domain.Start) (*engine.Instance, error) {
	started, err := d.server.Started(ctx, start)
	known := &engine.Instance{Summary: engine.Summary{State: Queued, Process: start.Process, StartedBy: start.By}, Output: value.NewObject(0)}
	switch {
	case err != nil:
		return nil, err
	case started == nil:
		known.ID = queuedPrefix + base64.RawURLEncoding.EncodeToString([]byte(start.Process+"\x00"+start.Key))
	case started.Refusal != "":
		return nil, &step.Rejection{Message: started.Refusal}
	default:
		known.ID, known.State = started.Instance, step.Running
	}
	return known, nil
}

// Instance returns an instance that the user started, once it is settled or the wait is over.
func (d *Desk) Instance(ctx context.Context, user, id string, wait time.Duration) (*engine.Instance, error) {
	return d.await(ctx, wait, func() (*engine.Instance, error) {
		if strings.HasPrefix(id, queuedPrefix) {
			known, err := d.queued(ctx, user, id)
			if err != nil || known.State == Queued {
				return known, err
			}
			id = known.ID
		}
		return d.read(ctx, user, id)
	})
}

// queued returns what has come of a start that was answered to the user as queued.
func (d *Desk) queued(ctx context.Context, user, id string) (*engine.Instance, error) {
	name, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(id, queuedPrefix))
	start := domain.Start{By: user}
	start.Process, start.Key, _ = strings.Cut(string(name), "\x00")
	if kept, err := d.server.Store.Kept(ctx, keptQueued, start.Name()); string(kept) != id {
		return nil, cmp.Or(ignore(err, store.ErrNotFound), engine.NoInstance(id))
	}
	return d.outcome(ctx, start)
}

const whenBack = "instances are read there, so try again once it is back"

func (d *Desk) read(ctx context.Context, user, id string) (*engine.Instance, error) {
	a, err := d.questions.ask(ctx, d.centre, question{By: user, Instance: id}, whenBack)
	if err != nil {
		return nil, err
	}
	if a.Instance == nil {
		return nil, engine.NoInstance(id)
	}
	a.Instance.Output = cmp.Or(a.Instance.Output, value.NewObject(0))
	return a.Instance, nil
}

// await looks ever less often, down to once a second.
func (d *Desk) await(ctx context.Context, wait time.Duration, look func() (*engine.Instance, error)) (*engine.Instance, error) {
	deadline := time.Now().Add(wait)
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		instance, err := look()
		if err != nil || instance.Settled() || !time.Now().Before(deadline) {
			return instance, err
		}
		select {
		case <-time.After(min(pause, time.Until(deadline))):
		case <-ctx.Done():
			return instance, nil
		}
	}
}

// Instances returns a page of the instances that want.StartedBy started, and the size that a full page has.
func (d *Desk) Instances(ctx context.Context, want store.InstanceFilter) (found []engine.Summary, limit int, err error) {
	a, err := d.questions.ask(ctx, d.centre, question{By: want.StartedBy, Instances: &want}, whenBack)
	if err != nil {
		return nil, 0, err
	}
	return a.Instances, min(want.Limit, maxListed), nil
}
