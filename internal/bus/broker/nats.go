package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	watermill "github.com/ThreeDotsLabs/watermill-nats/v2/pkg/nats"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	consumerName = "reader"
	ackWait      = 5 * time.Second
	// pullExpiry is below ackWait, so what a frozen process left is never handed back to it.
	pullExpiry = 4 * time.Second
)

func streamName(queue string) string { return strings.ReplaceAll(queue, ".", "_") }

func replies(node string) string { return "castile.reply." + node }

// NATSPermissions returns all the subjects that a node needs, which are its own.
func NATSPermissions(node string) (publish, subscribe []string) {
	reader := streamName(Down(node)) + "." + consumerName
	return []string{
		Up(node), Signals(Up(node)),
		"$JS.API.CONSUMER.INFO." + reader, "$JS.API.CONSUMER.MSG.NEXT." + reader,
		"$JS.ACK." + reader + ".>", "$JS.ACK.*.*." + reader + ".>",
	}, []string{Signals(Down(node)), replies(node) + ".>"}
}

type natsConn struct {
	node   string
	lost   func(error)
	conn   *nats.Conn
	js     jetstream.JetStream
	queues *watermill.Publisher
}

func (e *Endpoint) dialNATS(u *url.URL, node string, lost func(error)) (Conn, error) {
	var options []nats.Option
	if u.Scheme == "tls" {
		options = append(options, nats.Secure(e.tls.Clone()))
	}
	return dialNATS(u.String(), node, lost, options...)
}

func dialNATS(location, node string, lost func(error), options ...nats.Option) (Conn, error) {
	conn, err := nats.Connect(location, append(options,
		nats.NoReconnect(), nats.Timeout(patience), nats.FlusherTimeout(patience), nats.CustomInboxPrefix(replies(node)),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { lost(err) }),
		nats.ClosedHandler(func(c *nats.Conn) { lost(cmp.Or(c.LastError(), nats.ErrConnectionClosed)) }))...)
	if err != nil {
		return nil, err
	}
	c := &natsConn{node: node, lost: lost, conn: conn}
	if c.js, err = jetstream.New(conn, jetstream.WithDefaultTimeout(patience)); err == nil {
		c.queues, err = watermill.NewPublisherWithNatsConn(conn, watermill.PublisherPublishConfig{
			Marshaler: &watermill.NATSMarshaler{}, SubjectCalculator: watermill.DefaultSubjectCalculator,
		}, nil)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return c, nil
}

func (c *natsConn) Declare(ctx context.Context) error {
	for _, queue := range []string{Up(c.node), Down(c.node)} {
		if err := c.declare(ctx, queue); err != nil {
			return fmt.Errorf("creating the stream %s: %w", streamName(queue), err)
		}
	}
	return nil
}

// declare leaves an existing stream as its operator has set it.
func (c *natsConn) declare(ctx context.Context, queue string) error {
	config := jetstream.StreamConfig{
		Name: streamName(queue), Subjects: []string{queue},
		Retention: jetstream.WorkQueuePolicy, Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew,
	}
	if c.conn.ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	stream, err := c.js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = c.js.CreateStream(ctx, config)
	}
	if err != nil {
		return err
	}
	if _, err = stream.Consumer(ctx, consumerName); errors.Is(err, jetstream.ErrConsumerNotFound) {
		_, err = stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: ackWait, MaxAckPending: window,
		})
	}
	return err
}

func (c *natsConn) Publish(topic string, messages ...*message.Message) error {
	if !isSignal(topic) {
		return c.queues.Publish(topic, messages...)
	}
	for _, m := range messages {
		if err := c.conn.Publish(topic, m.Payload); err != nil {
			return err
		}
	}
	return nil
}

func (c *natsConn) Subscribe(ctx context.Context, topic string) (<-chan *message.Message, error) {
	f, out := newFeed(ctx)
	if isSignal(topic) {
		_, err := c.conn.Subscribe(topic, func(m *nats.Msg) { f.signal(m.Data) })
		return out, err
	}
	consumer, err := c.js.Consumer(ctx, streamName(topic), consumerName)
	if err != nil {
		return nil, fmt.Errorf("reading the queue %s, which the process server creates: %w", topic, err)
	}
	consuming, err := consumer.Consume(func(m jetstream.Msg) { go f.deliver(m.Data(), m.Ack, m.Nak, m.InProgress) },
		jetstream.PullMaxMessages(window), jetstream.PullExpiry(pullExpiry),
		jetstream.ConsumeErrHandler(func(_ jetstream.ConsumeContext, err error) { c.lost(err) }))
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, consuming.Stop)
	return out, nil
}

func (c *natsConn) Close() error {
	c.conn.Close()
	return nil
}
