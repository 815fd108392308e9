// Package task holds the messages that pass between the engine and a task server.
//
// A task server makes single attempts and says truthfully what became of each.
// Whether to try again is the engine's decision alone.
package task

import (
	"context"
	"time"

	"castile/value"
)

// A Call asks for one attempt at one operation of a logical service.
type Call struct {
	ID        string // the same on every attempt at one run of a step
	Attempt   int    // counts from 1 and never repeats for an ID, look-ups included
	Instance  string
	Version   int64 // of the deployment whose contract applies; connections are always the current ones
	Service   string
	Operation string
	Input     value.Value
	Headers   *value.Object
}

// Kind says what is known about an attempt.
type Kind string

// The kinds of Outcome.
const (
	Replied Kind = "replied" // carried out: a reply, or 2xx to a one-way call
	Faulted Kind = "faulted" // the service answered with a fault
	Unsent  Kind = "unsent"  // certainly not carried out, and worth another try
	Refused Kind = "refused" // certainly not carried out, and only a person can help: a bad input, a rejected login
	Lapsed  Kind = "lapsed"  // not sent because the send-by time had passed; costs no try
	InDoubt Kind = "in-doubt"
)

// An Outcome is the result of one attempt. No part of it holds a credential.
type Outcome struct {
	Kind       Kind
	Reply      value.Value
	Headers    *value.Object
	Fault      *Fault
	Message    string        // why there is no reply
	Warnings   []string      // ways in which the reply departs from its contract
	RetryAfter time.Duration // asked for by the service

	// Request and Response are the messages as they travelled, for the history.
	Request, Response []byte
}

// A Fault is an error that a service reported.
type Fault struct {
	Names   []string // what an exception path may call it: the WSDL fault, the detail element, the local parts of its codes
	Code    string
	Message string
	Detail  value.Value
}

// A Server hands out the right to make calls.
type Server interface {
	// TryReserve returns a slot if the call's service can take it now, and nil otherwise. It never blocks.
	TryReserve(call *Call) Slot
	// Reserve waits for a slot, first come first served. It fails only when ctx ends.
	Reserve(ctx context.Context, call *Call) (Slot, error)
}

// A Slot is the right to make one attempt. Exactly one of Send and Release is called, once.
type Slot interface {
	// Send makes the attempt and frees the slot. It writes no byte of the request after sendBy.
	Send(ctx context.Context, sendBy time.Time) Outcome
	// Release frees the slot unused.
	Release()
	// Timeout is the longest that Send takes.
	Timeout() time.Duration
}
