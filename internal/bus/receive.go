package bus

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"castile/internal/chore"
	"castile/internal/store"
)

// slowAfter is how long a handler may keep its frame from being acknowledged. Its message is then held, and it runs on.
const slowAfter = time.Second

// A Handler decides what a message changes. It may run more than once for a message, but only one run's hooks take effect:
// write commits together with the inbox row, and done is called once that is durable. Either may be nil,
// and neither may block. After an error or a panic the message comes again, with back-off, until it succeeds.
//
// The writes commit apart from the Committer's, so they are ordered only after commits that were waited for.
type Handler func(ctx context.Context, m Message) (write func(*store.Batch), done func(), err error)

type handler struct {
	once       Handler
	idempotent func(context.Context, Message) error
}

// Handle registers the handler of a kind, each of whose messages takes effect once.
func (b *Bus) Handle(kind string, h Handler) { b.handlers[kind] = handler{once: h} }

// HandleIdempotent registers a handler that needs no inbox: it bears repeats, even at the same time,
// and returns nil only once its effect is durable.
func (b *Bus) HandleIdempotent(kind string, h func(context.Context, Message) error) {
	b.handlers[kind] = handler{idempotent: h}
}

// Listen registers the receiver of a kind of Signal. Each peer's signals come one at a time, so it should be quick.
func (b *Bus) Listen(kind string, listener func(Message)) { b.listeners[kind] = listener }

func messageOf(e *envelope) Message {
	return Message{From: e.From, To: e.To, Kind: e.Kind, ID: e.ID, Payload: e.Payload}
}

func (b *Bus) hear(e *envelope) {
	if listener := b.listeners[e.Kind]; listener != nil {
		b.report("a signal was not handled", guard(func() error { listener(messageOf(e)); return nil }), "kind", e.Kind, "from", e.From)
	}
}

func guard(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return run()
}

// An attempt is one run of a handler.
type attempt struct {
	envelope *envelope
	ended    chan struct{}
	err      error // set before ended closes
}

// receive starts a frame's handlers, waiting for room, and acknowledges it once each envelope is handled, held or relayed.
func (b *Bus) receive(envelopes []envelope, frame *message.Message) {
	var whole, parts []*envelope
	var onward []envelope
	for i := range envelopes {
		switch e := &envelopes[i]; {
		case e.To != b.name:
			onward = append(onward, *e)
		case e.Parts > 1:
			parts = append(parts, e)
		default:
			whole = append(whole, e)
		}
	}
	attempts := b.begin(whole)
	b.workers.Go(func() {
		if b.relay(onward) == nil && b.hold(parts, unfinished(attempts)) == nil {
			frame.Ack()
		}
	})
}

// begin starts an attempt for each message that the inbox does not know.
func (b *Bus) begin(whole []*envelope) []*attempt {
	var keys []any
	for _, e := range whole {
		if b.handlers[e.Kind].once != nil {
			keys = append(keys, e.InboxKey())
		}
	}
	handled, err := b.config.Store.Handled(b.ctx, keys)
	attempts := make([]*attempt, 0, len(whole))
	for _, e := range whole {
		if len(handled) > 0 && handled[e.InboxKey()] {
			continue
		}
		a := &attempt{envelope: e, ended: make(chan struct{}), err: err}
		attempts = append(attempts, a)
		if a.err == nil {
			a.err = b.slots.Acquire(b.ctx, 1)
		}
		if a.err != nil {
			close(a.ended)
			continue
		}
		b.workers.Go(func() {
			defer b.slots.Release(1)
			defer close(a.ended)
			a.err = guard(func() error { return b.handle(e) })
		})
	}
	return attempts
}

// unfinished waits a little, and returns the attempts that have failed or are still running.
func unfinished(attempts []*attempt) (left []*attempt) {
	patience, cancel := context.WithTimeout(context.Background(), slowAfter)
	defer cancel()
	for _, a := range attempts {
		select {
		case <-a.ended:
		case <-patience.Done():
		}
		select {
		case <-a.ended:
			if a.err == nil {
				continue
			}
		default:
		}
		left = append(left, a)
	}
	return left
}

var errInHand = errors.New("another copy is being handled")

func (b *Bus) handle(e *envelope) error {
	h, known := b.handlers[e.Kind]
	if !known {
		return errors.New("this node has no handler for its kind")
	}
	key := e.HeldKey()
	if h.once != nil {
		key = e.InboxKey()
	}
	if _, busy := b.running.LoadOrStore(key, nil); busy {
		return errInHand
	}
	defer b.running.Delete(key)
	if h.once == nil {
		return h.idempotent(b.ctx, messageOf(e))
	}
	write, done, err := h.once(b.ctx, messageOf(e))
	if err != nil {
		return err
	}
	r := receipt{store.NewReceipt(e), make(chan error, 1)}
	if write != nil {
		write(&r.Writes)
	}
	b.receipts <- r // there is room for every running handler
	select {
	case err = <-r.committed:
	case <-b.ctx.Done():
		return b.ctx.Err()
	}
	if err == nil && r.Applied && done != nil {
		done()
	}
	return err
}

type receipt struct {
	*store.Receipt
	committed chan error
}

// commitReceipts gives one transaction to all the receipts that gathered during the one before.
func (b *Bus) commitReceipts() {
	for {
		var group []receipt
		select {
		case r := <-b.receipts:
			group = append(group, r)
		case <-b.ctx.Done():
			return
		}
		for len(b.receipts) > 0 {
			group = append(group, <-b.receipts)
		}
		shared := b.commit(group...)
		for _, r := range group {
			if shared == nil {
				r.committed <- nil
			} else {
				r.committed <- b.commitAlone(r)
			}
		}
	}
}

// commitAlone tells writes that the database refuses from a database that is away, whose last answer may have been lost.
func (b *Bus) commitAlone(r receipt) error {
	for {
		away := b.config.Store.Ping(b.ctx) != nil
		err := b.commit(r)
		if err == nil || !away && b.config.Store.Ping(b.ctx) == nil || !chore.Sleep(b.ctx, time.Second) {
			return err
		}
	}
}

func (b *Bus) commit(group ...receipt) error {
	receipts := make([]*store.Receipt, len(group))
	for i, r := range group {
		receipts[i] = r.Receipt
	}
	// The drivers start a goroutine for each statement that can be cancelled.
	return b.config.Store.Receive(context.WithoutCancel(b.ctx), receipts)
}

// relay passes on, at the centre, what one node sends to another. Only the final receiver looks for repeats.
func (b *Bus) relay(envelopes []envelope) error {
	if len(envelopes) == 0 {
		return nil
	}
	write, done := b.dispatch(envelopes)
	err := await(b.ctx, b.config.Committer.Submit(write))
	if err == nil {
		done()
	}
	return err
}
