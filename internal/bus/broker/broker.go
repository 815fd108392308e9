// Package broker joins one node to the centre through NATS JetStream or RabbitMQ, as a Watermill publisher and subscriber.
//
// Watermill's stock subscribers take one message at a time and let a frozen process keep its share of a queue,
// and its AMQP publisher confirms messages that reached no queue. The adapters here do neither.
package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"

	"castile/internal/loopback"
)

const (
	// window is how many messages of a queue may be unacknowledged.
	window = 32
	// patience is how long a broker may take to answer.
	patience = 5 * time.Second
)

// Up names the durable queue from a node to the centre.
func Up(node string) string { return "castile.up." + node }

// Down names the durable queue from the centre to a node.
func Down(node string) string { return "castile.down." + node }

const signalSuffix = ".signal"

// Signals names the topic beside a queue that stores nothing, and reaches every process that is listening.
func Signals(queue string) string { return queue + signalSuffix }

func isSignal(topic string) bool { return strings.Count(topic, ".") == 3 }

// A Conn carries one node's topics. Publishing to a queue returns once the broker has stored the message.
// Deliveries come without waiting for earlier ones to be acknowledged, and those never acknowledged go to the next connection.
// A Conn does not reconnect: after any failure, close it and dial again.
type Conn interface {
	message.Publisher
	message.Subscriber
	// Declare creates those of the node's queues that are missing, which only the centre may do.
	Declare(ctx context.Context) error
}

// An Endpoint is a broker and the way in to it.
type Endpoint struct {
	urls     []*url.URL
	tls      *tls.Config
	embedded *Embedded
}

// ParseEndpoint reads a URL, or for a cluster several with commas between. Its errors hold no credentials.
func ParseEndpoint(location string, trust *tls.Config) (*Endpoint, error) {
	e := &Endpoint{tls: trust}
	for one := range strings.SplitSeq(location, ",") {
		u, err := url.Parse(strings.TrimSpace(one))
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return nil, errors.New("the broker's URL is malformed; write tls://user:password@host:4222 or amqps://user:password@host/vhost, " +
				"with any of @ : / ? # % , in the password percent-encoded")
		}
		secure, known := map[string]string{"nats": "tls", "tls": "tls", "amqp": "amqps", "amqps": "amqps"}[u.Scheme]
		switch {
		case !known:
			return nil, errors.New("the broker's URL must begin with nats://, tls://, amqp:// or amqps://")
		case u.Scheme != secure && !loopback.Is(u.Hostname()):
			return nil, fmt.Errorf("the broker is not on this machine, so it needs TLS: write %s:// for %s://", secure, u.Scheme)
		}
		e.urls = append(e.urls, u)
	}
	return e, nil
}

// LogIn sets the credentials of every URL that has none.
func (e *Endpoint) LogIn(user, password string) {
	for _, u := range e.urls {
		if u.User == nil {
			u.User = url.UserPassword(user, password)
		}
	}
}

// Dial connects for the sake of one node's topics. lost is called, perhaps more than once, when the connection is of no more use.
func (e *Endpoint) Dial(node string, lost func(error)) (Conn, error) {
	if e.embedded != nil {
		return dialNATS("", node, lost, e.embedded.centreOptions()...)
	}
	var failures error
	for _, u := range e.urls {
		dial := e.dialNATS
		if strings.HasPrefix(u.Scheme, "amqp") {
			dial = e.dialAMQP
		}
		conn, err := dial(u, node, lost)
		if err == nil {
			return conn, nil
		}
		failures = errors.Join(failures, fmt.Errorf("broker %s: %w", u.Host, err))
	}
	return nil, failures
}

// A feed is the channel of a subscription, which may be closed while deliveries are being offered.
type feed struct {
	ctx context.Context
	in  chan *message.Message
}

func newFeed(ctx context.Context) (feed, <-chan *message.Message) {
	f, out := feed{ctx, make(chan *message.Message, 4*window)}, make(chan *message.Message)
	go func() {
		defer close(out)
		for {
			select {
			case m := <-f.in:
				select {
				case out <- m:
				case <-ctx.Done():
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return f, out
}

// signal drops the payload if the subscriber is behind.
func (f feed) signal(payload []byte) {
	select {
	case f.in <- message.NewMessage("", payload):
	default:
	}
}

// deliver offers a payload and tells the broker what became of it, and every second until then that it is in hand.
// A report that fails needs no answer: the broker delivers the message again.
func (f feed) deliver(payload []byte, ack, nack, working func() error) {
	m, in := message.NewMessage("", payload), f.in
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case in <- m:
			in = nil
		case <-tick.C:
			_ = working()
		case <-m.Acked():
			_ = ack()
			return
		case <-m.Nacked():
			_ = nack()
			return
		case <-f.ctx.Done():
			_ = nack()
			return
		}
	}
}
