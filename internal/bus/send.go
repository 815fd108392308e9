package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"castile/internal/bus/broker"
	"castile/internal/chore"
	"castile/internal/store"
)

// Check says why a message cannot be sent, or returns nil.
func (m Message) Check() error {
	switch {
	case !isWord(m.To) || !isWord(m.Kind):
		return fmt.Errorf("a message cannot be of kind %q and for node %q", m.Kind, m.To)
	case len(m.ID) > maxIDBytes:
		return fmt.Errorf("the id of a %s message has %d bytes, and the limit is %d", m.Kind, len(m.ID), maxIDBytes)
	case len(m.Payload) > MaxPayload:
		return fmt.Errorf("a %s message has %d bytes, and the limit is %d", m.Kind, len(m.Payload), MaxPayload)
	}
	return nil
}

// Send returns the hooks that send messages as part of the caller's own transaction: write adds them to its batch,
// and done, called once that is durable, has them published. Nothing here blocks or does I/O.
// If done is never called they go a few seconds later. A message that fails Check is logged and left out.
func (b *Bus) Send(messages ...Message) (write func(*store.Batch), done func()) {
	envelopes := make([]envelope, 0, len(messages))
	for _, m := range messages {
		if err := m.Check(); err != nil {
			b.config.Log.Error("a message was not sent", "error", err)
			continue
		}
		envelopes = b.cut(envelopes, m)
	}
	return b.dispatch(envelopes)
}

// Post sends messages with no other writes, and returns once they are durable in the outbox.
// If ctx ends first, they may still be sent.
func (b *Bus) Post(ctx context.Context, messages ...Message) error {
	for _, m := range messages {
		if err := m.Check(); err != nil {
			return err
		}
	}
	write, done := b.Send(messages...)
	err := await(ctx, b.config.Committer.Submit(write))
	if err == nil {
		done()
	}
	return err
}

// Signal sends a message of up to 256 KiB that is stored nowhere, and is lost unless its receiver is listening.
// Every engine of the centre gets it. It does not wait for the broker's answer.
func (b *Bus) Signal(m Message) error {
	if err := m.Check(); err != nil {
		return err
	}
	if len(m.Payload) > partBytes {
		return fmt.Errorf("a %s signal has %d bytes, and the limit is %d", m.Kind, len(m.Payload), partBytes)
	}
	return b.passSignal(b.cut(nil, m)[0])
}

var errDisconnected = errors.New("the broker cannot be reached, or the node is not admitted")

func (b *Bus) passSignal(e envelope) error {
	if e.To == b.name {
		b.hear(&e)
		return nil
	}
	l := b.linkTo(e.To)
	conn := l.connection()
	if conn == nil {
		return errDisconnected
	}
	return l.publish(conn, broker.Signals(l.out), []envelope{e})
}

// serialAt sorts below the serials of later times, and above those of earlier ones.
func serialAt(t time.Time) string { return fmt.Sprintf("%014x", t.UnixMicro()) }

// cut appends the parts of a message.
func (b *Bus) cut(envelopes []envelope, m Message) []envelope {
	serial := fmt.Sprintf("%s%s%x", serialAt(time.Now()), b.process, b.sent.Add(1))
	parts := max(1, (len(m.Payload)+partBytes-1)/partBytes)
	for part := range parts {
		envelopes = append(envelopes, envelope{
			From: b.name, To: m.To, Kind: m.Kind, ID: cmp.Or(m.ID, serial), Serial: serial, Part: part, Parts: parts,
			Payload: m.Payload[part*partBytes : min(len(m.Payload), (part+1)*partBytes)],
		})
	}
	return envelopes
}

func (b *Bus) dispatch(envelopes []envelope) (write func(*store.Batch), done func()) {
	write = func(batch *store.Batch) {
		for i := range envelopes {
			if e := &envelopes[i]; e.To == b.name {
				batch.Hold(e, time.Now())
			} else {
				batch.AddOutgoing(b.hop(e.To), e)
			}
		}
	}
	return write, func() {
		for _, e := range envelopes {
			if e.To == b.name {
				chore.Nudge(b.heldDue)
			} else if l := b.linkTo(e.To); l != nil {
				l.queue.add(e)
			}
		}
	}
}

// confirmed gathers the outbox keys of what the broker has stored, so that removing them seldom needs a commit of its own.
type confirmed struct {
	mu   sync.Mutex
	keys []string
}

const gatherConfirmed = 50 * time.Millisecond

func (b *Bus) confirm(envelopes []envelope) {
	b.confirmed.mu.Lock()
	defer b.confirmed.mu.Unlock()
	if len(b.confirmed.keys) == 0 {
		time.AfterFunc(gatherConfirmed, func() {
			if b.ctx.Err() == nil {
				b.removeConfirmed()
			}
		})
	}
	for i := range envelopes {
		b.confirmed.keys = append(b.confirmed.keys, envelopes[i].OutboxKey(b.hop(envelopes[i].To)))
	}
}

func (b *Bus) removeConfirmed() *store.Commit {
	b.confirmed.mu.Lock()
	defer b.confirmed.mu.Unlock()
	return b.config.Committer.Submit(func(batch *store.Batch) {
		for _, key := range b.confirmed.keys {
			batch.RemoveOutgoing(key)
		}
		b.confirmed.keys = nil
	})
}
