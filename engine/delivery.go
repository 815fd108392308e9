package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"castile/engine/model"
	"castile/engine/step"
	"castile/internal/store"
	"castile/value"
)

const deliveryPage = 256

// deliverAt reports whether the address is worth another look.
func (e *Engine) deliverAt(ctx context.Context, address store.Address) (more bool, err error) {
	limit := 1
	if address.Kind == spawnKind || address.Key == "" {
		limit = deliveryPage
	}
	pending, err := e.Store.PendingMessages(ctx, address, limit)
	if err != nil || len(pending) == 0 {
		return false, err
	}
	if address.Kind == spawnKind {
		return true, each(pending, func(m store.Message) error { return e.spawn(ctx, m) })
	}
	for _, m := range pending {
		deliver := e.deliverMessage
		if address.Kind == string(model.SignalTrigger) {
			deliver = e.broadcast
		}
		if more, err = deliver(ctx, m); !more || err != nil {
			break
		}
	}
	return more, err
}

// deliverMessage gives a message to the instance that has waited longest, or else starts a process that begins with it.
// It reports false if the message has to stay.
func (e *Engine) deliverMessage(ctx context.Context, m store.Message) (bool, error) {
	waits, err := e.Store.Waits(ctx, m.Address, time.Time{}, deliveryPage)
	if err != nil {
		return false, err
	}
	for _, wait := range waits {
		if delivered, err := e.deliver(ctx, m, wait, m.ID); delivered || err != nil {
			return delivered, err
		}
	}
	starts := e.startsOn(m)
	if len(starts) == 0 {
		return false, nil
	}
	_, err = e.start(ctx, starts[0].origin, starts[0].start, consuming(m))
	return true, e.setAsideIfRejected(m, err)
}

// broadcast gives a signal to everything that was waiting when it came. Doing so twice is harmless.
func (e *Engine) broadcast(ctx context.Context, m store.Message) (bool, error) {
	for more := true; more; {
		waits, err := e.Store.Waits(ctx, m.Address, m.ReceivedAt, deliveryPage)
		if err != nil {
			return false, err
		}
		var reached atomic.Bool
		if err := each(waits, func(wait store.Item) error {
			delivered, err := e.deliver(ctx, m, wait, "")
			reached.CompareAndSwap(false, delivered)
			return err
		}); err != nil {
			return false, err
		}
		more = len(waits) == deliveryPage && reached.Load()
	}
	for _, s := range e.startsOn(m) {
		s.origin.RequestKey = m.ID + " " + s.start.Event
		if _, err := e.startOnce(ctx, s.origin, s.start); ctx.Err() != nil || e.tolerate(s.start.Process, err) != nil {
			return false, err
		}
	}
	return true, e.committer.Submit(consuming(m)).Wait()
}

func (e *Engine) deliver(ctx context.Context, m store.Message, wait store.Item, consume string) (bool, error) {
	err := e.send(ctx, &request{Instance: wait.Instance, Deliver: &step.Deliver{Wait: wait.Number, Payload: payloadOf(m)}, Consume: consume})
	if rejectedAs(err, step.Gone) {
		return false, nil
	}
	if ctx.Err() != nil {
		return false, ctx.Err() // it may yet arrive, so no other wait can have it
	}
	return err == nil, e.tolerate(wait.Instance, err)
}

func consuming(m store.Message) func(*store.Batch) {
	return func(batch *store.Batch) { batch.ConsumeMessage(m.ID) }
}

func payloadOf(m store.Message) value.Value {
	// payload wrote it, so it is JSON or empty.
	v, _ := value.ParseJSON(m.Payload)
	return v
}

type triggeredStart struct {
	origin store.Instance
	start  step.Start
}

// startsOn returns the start events that a message or signal fires, by process id.
func (e *Engine) startsOn(m store.Message) []triggeredStart {
	var starts []triggeredStart
	all := e.Catalog.Deployed()
	for _, id := range slices.Sorted(maps.Keys(all)) {
		for _, node := range all[id].Process.Body.Triggered {
			if (store.Address{Kind: string(node.Trigger.Kind), Name: node.Trigger.Name, Key: m.Key}).Stored() == m.Address {
				starts = append(starts, triggeredStart{
					store.Instance{Version: all[id].Version},
					step.Start{Process: id, Event: node.ID, Payload: payloadOf(m), Conversation: m.Key},
				})
			}
		}
	}
	return starts
}

type spawned struct {
	ID           string        `json:"id"`
	Version      int64         `json:"version"`
	By           string        `json:"by"`
	Process      string        `json:"process"`
	Input        *value.Object `json:"input"`
	Conversation string        `json:"conversation"`
}

func spawnPayload(parent store.Instance, spawn step.Spawn) []byte {
	start := spawn.Start
	return payload(value.ObjectOf(
		value.Member{Key: "id", Value: value.String(spawn.ID)},
		value.Member{Key: "version", Value: value.Int(parent.Version)},
		value.Member{Key: "by", Value: value.String(parent.StartedBy)},
		value.Member{Key: "process", Value: value.String(start.Process)},
		value.Member{Key: "input", Value: start.Input},
		value.Member{Key: "conversation", Value: value.String(start.Conversation)},
	))
}

func (e *Engine) spawn(ctx context.Context, m store.Message) error {
	var child spawned
	if err := json.Unmarshal(m.Payload, &child); err != nil {
		return fmt.Errorf("the subflow that instance %s starts: %w", m.Key, err)
	}
	origin := store.Instance{ID: child.ID, RequestKey: child.ID, Version: child.Version, StartedBy: child.By, Parent: m.Key}
	start := step.Start{Process: child.Process, Input: child.Input, Conversation: child.Conversation}
	if child.ID == "" {
		_, err := e.start(ctx, origin, start, consuming(m))
		return e.setAsideIfRejected(m, err)
	}
	// The id decides which engine starts it, and as a request key makes a repeat harmless.
	if _, err := e.startOnce(ctx, origin, start); err != nil {
		return e.setAsideIfRejected(m, err)
	}
	return e.committer.Submit(consuming(m)).Wait()
}

// setAsideIfRejected sets aside a message that can never start its process, so that it does not hold up those behind it.
func (e *Engine) setAsideIfRejected(m store.Message, err error) error {
	if _, rejected := errors.AsType[*step.Rejection](err); !rejected {
		return err
	}
	e.Log.Error("a message cannot start its process; castile messages lists it", "message", m.ID, "name", m.Name, "error", err)
	return e.committer.Submit(func(batch *store.Batch) { batch.SetMessageAside(m.ID) }).Wait()
}
