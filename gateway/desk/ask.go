package desk

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"castile/domain"
	"castile/engine"
	"castile/internal/bus"
)

// A line is the way to one other node. The address is the task server's.
type line struct {
	bus     *bus.Bus
	node    string
	address domain.Address
}

func (l line) write(body domain.Body) bus.Message { return domain.Write(l.node, l.address, body) }

// reply signals an answer. If that is lost, the asker gives up.
func (l line) reply(q *question, a answer) {
	a.ID = q.ID
	if err := l.bus.Signal(l.write(&a)); err != nil {
		_ = l.bus.Signal(l.write(&answer{ID: q.ID, Failure: err.Error()}))
	}
}

// unavailable is engine.ErrUnavailable in other words.
type unavailable string

func (u unavailable) Error() string { return string(u) }
func (unavailable) Unwrap() error   { return engine.ErrUnavailable }

const patience = 3 * time.Second

// questions are those that await their answers.
type questions struct{ open sync.Map }

type openQuestion struct{ node, id string }

// ask names the remedy in its error if no answer comes.
func (qs *questions) ask(ctx context.Context, l line, q question, remedy string) (*answer, error) {
	q.ID = rand.Text()
	key, answered := openQuestion{l.node, q.ID}, make(chan *answer, 1)
	qs.open.Store(key, answered)
	defer qs.open.Delete(key)
	if l.bus != nil && l.bus.Connected(l.node) && l.bus.Signal(l.write(&q)) == nil {
		select {
		case a := <-answered:
			if a.Failure != "" {
				return nil, unavailable(fmt.Sprintf("the server %s could not answer: %s; %s", l.node, a.Failure, remedy))
			}
			return a, nil
		case <-time.After(patience):
		case <-ctx.Done():
		}
	}
	return nil, unavailable(fmt.Sprintf("the server %s is not answering; %s", l.node, remedy))
}

func (qs *questions) hear(_ context.Context, l line, a *answer) error {
	if answered, ok := qs.open.LoadAndDelete(openQuestion{l.node, a.ID}); ok {
		answered.(chan *answer) <- a
	}
	return nil
}

// A gate returns the line that a message came by, or false if it is to be dropped.
type gate func(ctx context.Context, from string, address domain.Address) (line, bool, error)

type body[T any] interface {
	*T
	domain.Body
}

// handler returns a kind of message, and what passes on to take those of them that the gate admits.
func handler[T any, B body[T]](admit gate, take func(context.Context, line, B) error) (string, func(context.Context, bus.Message) error) {
	return B(nil).Kind(), func(ctx context.Context, message bus.Message) error {
		address, body, err := domain.Read[T, B](message)
		if err != nil {
			return err
		}
		l, ok, err := admit(ctx, message.From, address)
		if !ok {
			return err
		}
		return take(ctx, l, body)
	}
}

// listener is handler for a signal, whose sender tries again if it fails.
func listener[T any, B body[T]](admit gate, take func(context.Context, line, B) error) (string, func(bus.Message)) {
	kind, handle := handler(admit, take)
	return kind, func(message bus.Message) {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_ = handle(ctx, message)
	}
}
