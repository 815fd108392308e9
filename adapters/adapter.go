// Package adapters is the task server, and what the adapters below it share: connection settings and secrecy.
//
// An Adapter holds what belongs to a service today: its endpoint, credentials, sockets and login.
// What belongs to a deployment, the contract, it looks up for each call through a Resolver.
package adapters

import (
	"context"
	"errors"
	"fmt"
	"time"

	"castile/task"
)

// An Adapter makes single attempts at the operations of one service. It is safe for concurrent use.
type Adapter interface {
	// Call makes one attempt, begins no request after sendBy, and returns promptly once ctx ends.
	// A zero sendBy sets no limit. An outcome's RetryAfter holds back every call to the service for that long.
	Call(ctx context.Context, call *task.Call, sendBy time.Time) task.Outcome
	// Close frees the adapter's connections. No call is in flight, and none follows.
	Close() error
}

// A Resolver returns a service's contract as one deployment had it. The contract's type is the adapter's to name.
// It runs for every call, so it keeps what it has compiled. It returns a *Unavailable if trying again may help.
type Resolver func(ctx context.Context, version int64, service string) (contract any, err error)

// Unavailable is a Resolver's passing failure, such as a database that does not answer.
type Unavailable struct{ Err error }

func (u *Unavailable) Error() string { return u.Err.Error() }
func (u *Unavailable) Unwrap() error { return u.Err }

// Fixed returns a Resolver that gives one contract for every version.
func Fixed(contract any) Resolver {
	return func(context.Context, int64, string) (any, error) { return contract, nil }
}

// ContractOf returns the contract that applies to call, or else the outcome that ends the attempt.
func ContractOf[C any](ctx context.Context, resolve Resolver, call *task.Call) (C, *task.Outcome) {
	found, err := resolve(ctx, call.Version, call.Service)
	contract, ok := found.(C)
	if err == nil && ok {
		return contract, nil
	}
	kind := task.Refused
	if _, passing := errors.AsType[*Unavailable](err); passing || ctx.Err() != nil {
		kind = task.Unsent
	}
	if err == nil {
		err = errors.New("it was another kind of service then; restore that kind, or give the new one a name of its own")
	}
	return contract, Failure(kind, "service %s as deployed in version %d: %v", call.Service, call.Version, err)
}

// Failure returns an outcome with no reply.
func Failure(kind task.Kind, format string, args ...any) *task.Outcome {
	return &task.Outcome{Kind: kind, Message: fmt.Sprintf(format, args...)}
}
