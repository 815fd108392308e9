package bus

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"castile/internal/bus/broker"
	"castile/internal/chore"
)

const (
	// queueBytes bounds what waits in memory for one link. The rest is read back from the outbox, pageBytes at a time.
	queueBytes = 16 << 20
	pageBytes  = 4 << 20
	// sweepEvery is how often the store is searched for work that another engine, or an earlier run, has left.
	sweepEvery = 2 * time.Second
	// abandonedAfter is the age at which the leading engine publishes any outbox row. The others wait twice as long.
	abandonedAfter = 4 * time.Second
)

// A link is the pair of queues between the centre and one node, seen from either end.
type link struct {
	bus        *Bus
	peer, node string
	in, out    string
	key        Key
	ctx        context.Context
	stop       context.CancelFunc
	conn       atomic.Pointer[broker.Conn]
	queue      queue
}

func (b *Bus) newLink(peer string, key Key) *link {
	l := &link{bus: b, peer: peer, key: key, node: peer, in: broker.Up(peer), out: broker.Down(peer)}
	if peer == Centre {
		l.node, l.in, l.out = b.name, broker.Down(b.name), broker.Up(b.name)
	}
	l.queue.ready = make(chan struct{}, 1)
	l.ctx, l.stop = context.WithCancel(b.ctx)
	return l
}

// connection returns nil while the link is down, or is itself nil.
func (l *link) connection() broker.Conn {
	if l != nil {
		if conn := l.conn.Load(); conn != nil {
			return *conn
		}
	}
	return nil
}

// run keeps the link connected, and logs each change in why it is not.
func (l *link) run() {
	const shortest, longest = 50 * time.Millisecond, 2 * time.Second
	pause, reported := shortest, ""
	// A node that has just been admitted may dial before the centre has made its queues.
	patientUntil := time.Now().Add(longest)
	for {
		began := time.Now()
		err := l.session(func() {
			if reported != "" {
				l.bus.config.Log.Info("the broker is reached again", "peer", l.peer)
			}
			reported = ""
		})
		if l.ctx.Err() == nil && err.Error() != reported && time.Now().After(patientUntil) {
			reported = err.Error()
			l.bus.report("no connection through the broker; messages wait in the outbox", err, "peer", l.peer)
		}
		if time.Since(began) > longest {
			pause = shortest
		}
		if !chore.Sleep(l.ctx, pause) {
			return
		}
		pause = min(2*pause, longest)
	}
}

// session uses one connection until it fails, and returns why.
func (l *link) session(connected func()) error {
	ctx, fail := context.WithCancelCause(l.ctx)
	defer fail(nil)
	var dialled atomic.Bool // a cluster's first address may fail before another answers
	conn, err := l.bus.endpoint.Dial(l.node, func(err error) {
		if dialled.Load() {
			fail(err)
		}
	})
	if err != nil {
		return err
	}
	dialled.Store(true)
	closed := make(chan struct{})
	context.AfterFunc(ctx, func() { // closing is what frees a call that the broker does not answer
		l.conn.Store(nil)
		_ = conn.Close()
		close(closed)
	})
	if err = l.subscribe(ctx, conn); err == nil {
		l.conn.Store(&conn)
		connected()
		err = l.pump(ctx, conn)
	}
	fail(err)
	<-closed
	l.conn.Store(nil)
	return context.Cause(ctx)
}

func (l *link) subscribe(ctx context.Context, conn broker.Conn) error {
	if l.peer != Centre {
		if err := conn.Declare(ctx); err != nil {
			return err
		}
	}
	signals, err := conn.Subscribe(ctx, broker.Signals(l.in))
	if err != nil {
		return err
	}
	frames, err := conn.Subscribe(ctx, l.in)
	if err != nil {
		return err
	}
	l.bus.workers.Go(func() {
		for frame := range signals {
			for _, e := range l.open(broker.Signals(l.in), frame) {
				if e.To == l.bus.name || l.bus.leads() {
					_ = l.bus.passSignal(e) // a signal may be lost
				}
			}
		}
	})
	l.bus.workers.Go(func() {
		for frame := range frames {
			l.bus.receive(l.open(l.in, frame), frame)
		}
	})
	return nil
}

// open returns those envelopes of a frame that the peer had the right to send.
func (l *link) open(topic string, frame *message.Message) []envelope {
	all, err := l.key.open(topic, frame.Payload)
	l.bus.report("an unreadable message was dropped", err, "queue", topic)
	valid := all[:0]
	for _, e := range all {
		if wellFormed(&e) && (e.From == l.peer || l.peer == Centre && e.To == l.node) {
			valid = append(valid, e)
		} else {
			l.bus.config.Log.Warn("a malformed or misaddressed message was dropped", "queue", topic)
		}
	}
	return valid
}

func (l *link) publish(conn broker.Conn, topic string, envelopes []envelope) error {
	return conn.Publish(topic, message.NewMessage("", l.key.seal(topic, envelopes)))
}

// pump publishes one frame at a time. What gathers meanwhile shares the next, so batching adds no delay.
func (l *link) pump(ctx context.Context, conn broker.Conn) error {
	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	l.queue.spill()
	for {
		select {
		case <-l.queue.ready:
			envelopes, spilled := l.queue.take()
			err := l.publishAll(conn, envelopes)
			if err == nil && spilled {
				err = l.publishStored(ctx, conn)
			}
			if err != nil {
				return err
			}
		case <-sweep.C:
			l.sweep(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *link) publishAll(conn broker.Conn, envelopes []envelope) error {
	for len(envelopes) > 0 {
		n := frameful(envelopes)
		if err := l.publish(conn, l.out, envelopes[:n]); err != nil {
			return err
		}
		l.bus.confirm(envelopes[:n])
		envelopes = envelopes[n:]
	}
	return nil
}

// publishStored publishes what the outbox holds for the link now.
func (l *link) publishStored(ctx context.Context, conn broker.Conn) error {
	if err := await(ctx, l.bus.removeConfirmed()); err != nil {
		return err
	}
	db := l.bus.config.Store
	last, err := db.LastOutgoing(ctx, l.peer)
	for after := ""; err == nil && after != last; {
		var page []envelope
		if page, after, err = db.Outgoing(ctx, l.peer, after, last, pageBytes); err == nil {
			err = l.publishAll(conn, page)
		}
	}
	return err
}

func (l *link) sweep(ctx context.Context) {
	age := abandonedAfter
	if !l.bus.leads() {
		age *= 2
	}
	found, err := l.bus.config.Store.HasOutgoing(ctx, l.peer, serialAt(time.Now().Add(-age)))
	l.bus.report("the outbox cannot be read", err)
	if found {
		l.queue.spill()
	}
}

// A queue holds committed envelopes, to spare reading them back. Once it has spilled, only the outbox has them all.
type queue struct {
	ready chan struct{}

	mu        sync.Mutex
	envelopes []envelope
	bytes     int
	spilled   bool
}

func (q *queue) add(e envelope) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.bytes += sizeOf(&e)
	if q.spilled = q.spilled || q.bytes > queueBytes; q.spilled {
		q.envelopes = nil
	} else {
		q.envelopes = append(q.envelopes, e)
	}
	chore.Nudge(q.ready)
}

func (q *queue) spill() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.envelopes, q.spilled = nil, true
	chore.Nudge(q.ready)
}

func (q *queue) take() (envelopes []envelope, spilled bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	envelopes, spilled = q.envelopes, q.spilled
	q.envelopes, q.bytes, q.spilled = nil, 0, false
	return envelopes, spilled
}
