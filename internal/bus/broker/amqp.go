package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/google/uuid"
	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// heartbeat has RabbitMQ drop a frozen process, and requeue what it held, within three times as long.
	heartbeat = 3 * time.Second
	// settleTime keeps messages out of a new queue. RabbitMQ 3.10 confirms them before it has saved the queue's
	// registration, and if it is killed then, the queue never starts again.
	settleTime = time.Second
)

// AMQPPermissions returns the patterns that give a node all it needs on RabbitMQ, and nothing of another's.
func AMQPPermissions(node string) (configure, write, read string) {
	listeners := `castile\.down\.` + node + `\.signal\..+`
	return "^" + listeners + "$",
		`^(castile\.up\.` + node + `(\.signal)?|` + listeners + `)$`,
		`^castile\.down\.` + node + `(\.signal(\..+)?)?$`
}

// An amqpConn gives each topic an exchange of its own, because RabbitMQ grants the right to publish by exchange.
type amqpConn struct {
	node    string
	lost    func(error)
	conn    *amqp.Connection
	channel *amqp.Channel
	returns chan amqp.Return

	publishing sync.Mutex // so that a returned message is the one being published
}

func (e *Endpoint) dialAMQP(u *url.URL, node string, lost func(error)) (Conn, error) {
	conn, err := amqp.DialConfig(u.String(), amqp.Config{Heartbeat: heartbeat, TLSClientConfig: e.tls.Clone(), Dial: amqp.DefaultDial(patience)})
	if err != nil {
		return nil, err
	}
	c := &amqpConn{node: node, lost: lost, conn: conn}
	if c.channel, err = conn.Channel(); err == nil {
		err = errors.Join(c.channel.Confirm(false), c.channel.Qos(window, 0, false))
	}
	if err != nil {
		_ = c.Close()
		return nil, err
	}
	c.returns = c.channel.NotifyReturn(make(chan amqp.Return, window))
	closed := c.channel.NotifyClose(make(chan *amqp.Error, 1))
	go func() {
		if err := <-closed; err != nil {
			lost(err)
		}
	}()
	return c, nil
}

func (c *amqpConn) Declare(context.Context) error {
	queues := []string{Up(c.node), Down(c.node)}
	fresh := !c.hasExchange(Down(c.node))
	for _, queue := range queues {
		if _, err := c.channel.QueueDeclare(queue, true, false, false, false, amqp.Table{amqp.QueueTypeArg: amqp.QueueTypeQuorum}); err != nil {
			return fmt.Errorf("creating the queue %s: %w", queue, err)
		}
	}
	if fresh {
		time.Sleep(settleTime)
	}
	for _, queue := range queues {
		err := cmp.Or(
			c.channel.ExchangeDeclare(Signals(queue), amqp.ExchangeFanout, true, false, false, false, nil),
			c.channel.ExchangeDeclare(queue, amqp.ExchangeFanout, true, false, false, false, nil),
			c.channel.QueueBind(queue, "", queue, false, nil))
		if err != nil {
			return fmt.Errorf("creating the exchanges of %s: %w", queue, err)
		}
	}
	return nil
}

// hasExchange asks on a channel of its own, because the answer no closes it.
func (c *amqpConn) hasExchange(name string) bool {
	channel, err := c.conn.Channel()
	if err != nil {
		return false
	}
	defer channel.Close()
	return channel.ExchangeDeclarePassive(name, amqp.ExchangeFanout, true, false, false, false, nil) == nil
}

func (c *amqpConn) Publish(topic string, messages ...*message.Message) error {
	for _, m := range messages {
		var err error
		if isSignal(topic) {
			err = c.channel.PublishWithContext(m.Context(), topic, "", false, false, amqp.Publishing{Body: m.Payload})
		} else {
			err = c.store(topic, m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// store also watches for a return, because RabbitMQ confirms a message that reached no queue.
func (c *amqpConn) store(queue string, m *message.Message) error {
	c.publishing.Lock()
	defer c.publishing.Unlock()
	ctx, cancel := context.WithTimeout(m.Context(), 2*patience)
	defer cancel()
	confirmation, err := c.channel.PublishWithDeferredConfirmWithContext(ctx, queue, "", true, false,
		amqp.Publishing{Body: m.Payload, DeliveryMode: amqp.Persistent})
	if err != nil {
		return err
	}
	confirmed, err := confirmation.WaitContext(ctx)
	select {
	case <-c.returns:
		confirmed = false
	default:
	}
	if err == nil && !confirmed {
		return fmt.Errorf("the broker did not store a message in the queue %s", queue)
	}
	return err
}

func (c *amqpConn) Subscribe(ctx context.Context, topic string) (<-chan *message.Message, error) {
	deliveries, err := c.consume(topic)
	if err != nil {
		return nil, fmt.Errorf("reading %s, which the process server creates: %w", topic, err)
	}
	f, out := newFeed(ctx)
	go func() {
		for d := range deliveries {
			if isSignal(topic) {
				f.signal(d.Body)
			} else if ctx.Err() == nil {
				go f.deliver(d.Body, func() error { return d.Ack(false) }, func() error { return d.Nack(false, true) }, func() error { return nil })
			}
		}
		c.lost(fmt.Errorf("the broker stopped delivering %s", topic))
	}()
	return out, nil
}

func (c *amqpConn) consume(topic string) (<-chan amqp.Delivery, error) {
	if !isSignal(topic) {
		return c.channel.Consume(topic, "", false, false, false, false, nil)
	}
	listener := topic + "." + uuid.NewString()
	if _, err := c.channel.QueueDeclare(listener, false, true, true, false, amqp.Table{amqp.QueueMaxLenArg: window}); err != nil {
		return nil, err
	}
	if err := c.channel.QueueBind(listener, "", topic, false, nil); err != nil {
		return nil, err
	}
	return c.channel.Consume(listener, "", true, true, false, false, nil)
}

func (c *amqpConn) Close() error { return c.conn.CloseDeadline(time.Now().Add(time.Second)) }
