package taskserver

import (
	"context"

	"castile/domain"
	"castile/internal/bus"
)

func (s *Server) listen() {
	s.Bus.HandleIdempotent(hear(s, s.hearCall))
	s.Bus.HandleIdempotent(hear(s, s.journal.recall))
	s.Bus.HandleIdempotent(hear(s, s.definitions.add))
	s.Bus.HandleIdempotent(hear(s, s.hearStarted))
	s.Bus.Listen((*domain.Briefing).Kind(nil), func(message bus.Message) {
		if message.From != bus.Centre {
			return
		}
		if to, briefing, err := domain.Read[domain.Briefing](message); err == nil && to == s.address {
			select {
			case s.briefings <- briefing:
			default:
			}
		} else if err == nil && to.Enrolment == s.address.Enrolment {
			poke(s.supplanted)
		}
	})
}

// hear returns a kind of message, and a handler that passes on those of them that are meant for this database.
func hear[T any, B interface {
	*T
	domain.Body
}](s *Server, take func(context.Context, B) error) (string, func(context.Context, bus.Message) error) {
	return B(nil).Kind(), func(ctx context.Context, message bus.Message) error {
		switch to, body, err := domain.Read[T, B](message); {
		case message.From != bus.Centre || err == nil && to.Enrolment != s.address.Enrolment:
			return nil
		case err != nil:
			return err
		case to.Journal != "" && to.Journal != s.address.Journal:
			// Left unacknowledged, it goes to the server that it is meant for.
			poke(s.supplanted)
			<-ctx.Done()
			return ctx.Err()
		default:
			return take(ctx, body)
		}
	}
}

// maxIntake bounds the calls that are looked up and journalled together.
const maxIntake = 256

type arrival struct {
	call  *domain.Call
	taken chan error
}

func (s *Server) hearCall(ctx context.Context, call *domain.Call) error {
	a := arrival{call, make(chan error, 1)}
	select {
	case s.arrivals <- a:
	case <-ctx.Done():
	}
	select {
	case err := <-a.taken:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// admitArrivals journals together all the calls that came while the last ones were being journalled.
func (s *Server) admitArrivals(ctx context.Context) {
	for {
		var group []arrival
		select {
		case a := <-s.arrivals:
			group = append(group, a)
		case <-ctx.Done():
			return
		}
		for len(group) < maxIntake && len(s.arrivals) > 0 {
			group = append(group, <-s.arrivals)
		}
		calls := make([]*domain.Call, len(group))
		for i, a := range group {
			calls[i] = a.call
		}
		// The drivers start a goroutine for each statement that can be cancelled.
		err := s.journal.take(context.WithoutCancel(ctx), calls)
		for _, a := range group {
			a.taken <- err
		}
	}
}
