package adapters

import (
	"context"
	"time"

	"castile/task"
)

// A slot is a place at a gate, with the connection that was in force when it was granted.
type slot struct {
	gate       *gate
	connection *connection
	call       *task.Call
	epoch      int // the breaker's
}

func (s *slot) Timeout() time.Duration { return s.connection.Settings.CallTimeout() }

func (s *slot) Release() { s.gate.finish(s, "", 0) }

func (s *slot) Send(ctx context.Context, sendBy time.Time) task.Outcome {
	ctx, cancel := context.WithTimeout(ctx, s.Timeout())
	defer cancel()
	outcome := s.connection.adapter.Call(ctx, s.call, sendBy)
	s.gate.finish(s, outcome.Kind, outcome.RetryAfter)
	return outcome
}

// An unknownService is the slot of a call that has nowhere to go.
type unknownService string

func (unknownService) Timeout() time.Duration { return time.Second }

func (unknownService) Release() {}

func (name unknownService) Send(context.Context, time.Time) task.Outcome {
	return *Failure(task.Refused, "no service %q is configured: add it under services in castile.yaml, deploy, and retry", name)
}
