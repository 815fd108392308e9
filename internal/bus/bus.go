// Package bus carries messages between nodes, from an outbox in the sender's store to an inbox in the receiver's:
// at least once on the wire, once in effect. Order is not promised, even between two messages of one commit.
//
// Open the centre with OpenCentre and any other node with Join, register handlers, then call Start.
// Close the bus before its Committer and Store.
package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"castile/internal/bus/broker"
	"castile/internal/store"
)

// Centre is the address of the process server, however many engines it has.
const Centre = "centre"

// MaxPayload is the size of the largest message that a receiver accepts.
const MaxPayload = 256 << 20

// A Message is addressed to the centre or to a named node. The centre relays those between other nodes.
type Message struct {
	// From is set by the bus, and cannot be forged.
	From string
	To   string
	// Kind chooses the handler: up to 64 letters, digits and . _ - signs. Those that begin with "bus." are taken.
	Kind string
	// ID makes messages of one sender and kind the same message. If it is empty, the bus makes a new one.
	ID string
	// Payload must not be changed once it is sent.
	Payload []byte
}

// Config is what every node needs.
type Config struct {
	Store     *store.Store
	Committer *store.Committer
	Log       *slog.Logger
	// CAFile holds the authorities of an external broker's certificate, if they are not the system's.
	CAFile string
	// Concurrency bounds the handlers that run at once; 512 by default.
	Concurrency int
	// Remember is the least time for which an ID is known after its message was handled; a day by default.
	// The copies that the bus itself makes are known however late they come.
	Remember time.Duration
}

// A Bus is one process's end of the bus.
type Bus struct {
	config   Config
	name     string
	process  string // makes serials unique among the engines of the centre
	sent     atomic.Uint32
	endpoint *broker.Endpoint
	leads    func() bool
	centre   *centre // nil at other nodes

	ctx     context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup
	closing sync.Once

	mu    sync.RWMutex
	links map[string]*link // by peer
	begun bool

	handlers  map[string]handler
	listeners map[string]func(Message)
	slots     *semaphore.Weighted
	running   sync.Map // the keys of the messages in hand
	receipts  chan receipt
	heldDue   chan struct{}
	confirmed confirmed
	cleared   sync.Map // by sender, a clearance
}

func newBus(config Config, name string) *Bus {
	config.Log = cmp.Or(config.Log, slog.Default())
	config.Concurrency = cmp.Or(config.Concurrency, 512)
	config.Remember = cmp.Or(config.Remember, 24*time.Hour)
	b := &Bus{
		config: config, name: name, process: rand.Text()[:8], leads: func() bool { return true },
		links: map[string]*link{}, handlers: map[string]handler{}, listeners: map[string]func(Message){},
		slots:    semaphore.NewWeighted(int64(config.Concurrency)),
		receipts: make(chan receipt, config.Concurrency), heldDue: make(chan struct{}, 1),
	}
	b.ctx, b.stop = context.WithCancel(context.Background())
	b.Listen(kindAsk, b.answerPruning)
	b.HandleIdempotent(kindClear, b.noteClearance)
	return b
}

// Join opens the bus of the node that a token names. It does not need the broker to be up.
func Join(config Config, token Token) (*Bus, error) {
	trust, err := broker.Trust(token.pin, config.CAFile)
	if err != nil {
		return nil, err
	}
	endpoint, err := broker.ParseEndpoint(token.url, trust)
	if err != nil {
		return nil, err
	}
	endpoint.LogIn(token.node, token.password)
	b := newBus(config, token.node)
	b.endpoint = endpoint
	b.links[Centre] = b.newLink(Centre, token.key())
	return b, nil
}

// Name returns the node's own address.
func (b *Bus) Name() string { return b.name }

// Start begins to publish and receive, in the background and through any outage. Handlers are registered before it.
func (b *Bus) Start() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.begun = true
	for _, l := range b.links {
		b.workers.Go(l.run)
	}
	b.workers.Go(b.commitReceipts)
	b.workers.Go(b.retryHeld)
	b.workers.Go(b.prune)
	if b.centre != nil {
		b.workers.Go(b.followNodes)
	}
}

// Close cancels the handlers and waits for them. What is unpublished or unhandled is kept for the next start.
func (b *Bus) Close() {
	b.closing.Do(func() {
		b.mu.Lock()
		b.stop()
		b.mu.Unlock()
		b.workers.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = await(ctx, b.removeConfirmed()) // rows left behind are only published again
		if b.centre != nil && b.centre.embedded != nil {
			b.centre.embedded.Close()
		}
	})
}

// Connected reports whether the broker would now take a message for a node. It says nothing of the node itself.
func (b *Bus) Connected(to string) bool { return b.linkTo(to).connection() != nil }

// Behind reports whether a message for a node may have been waiting in the outbox for some seconds.
func (b *Bus) Behind(ctx context.Context, to string) bool {
	found, err := b.config.Store.HasOutgoing(ctx, b.hop(to), serialAt(time.Now().Add(-abandonedAfter)))
	return found || err != nil
}

// hop returns the peer through which a node is reached.
func (b *Bus) hop(node string) string {
	if b.centre == nil {
		return Centre
	}
	return node
}

// linkTo returns the link towards a node, or nil if it is not admitted.
func (b *Bus) linkTo(node string) *link {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.links[b.hop(node)]
}

func await(ctx context.Context, commit *store.Commit) error {
	select {
	case <-commit.Done():
		return commit.Wait()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// report logs a failure that will be tried again, unless closing caused it.
func (b *Bus) report(what string, err error, details ...any) {
	if err != nil && b.ctx.Err() == nil {
		b.config.Log.Warn(what, append(details, "error", err)...)
	}
}
