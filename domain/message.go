// Package domain holds what the centre and a department's task server say to each other.
// The centre's side is package dispatch, and the department's package taskserver.
//
// Any message may arrive twice, late or out of order.
package domain

import (
	"strconv"
	"time"

	"castile/adapters"
	"castile/project"
	"castile/task"
	"castile/value"
)

const (
	// Heartbeat is how often a task server sends its Status.
	Heartbeat = time.Second
	// QuietSpell is well beyond the time in which a broker delivers again what was not acknowledged.
	QuietSpell = time.Minute
	// ClockSkew is how far the engines' clocks may differ without a journal forgetting a call that is still open.
	ClockSkew = 5 * time.Minute
)

// An Address names the one journal that may make a task server's calls.
// Only it knows which have been sent, so no other may act on them, whatever id it runs under.
type Address struct {
	// Enrolment is made when a server is added. It outlives a change of token, and ends when the server is retired.
	Enrolment string
	// Journal is made with the server's database. It is empty in a message that any may have.
	Journal string
}

// A Ticket names one attempt at a call.
type Ticket struct {
	Instance, Call string
	Attempt        int
	// Seal shows that the centre gave the attempt to the server that reports on it.
	Seal []byte
}

// Key identifies the attempt.
func (t Ticket) Key() string { return t.Call + "#" + strconv.Itoa(t.Attempt) }

// A Call asks for one attempt, and is answered with one Result.
type Call struct {
	Ticket
	Issued             time.Time
	Version            int64
	Service, Operation string
	Input              value.Value
	Headers            *value.Object
}

// Task returns the call as an adapter takes it.
func (c *Call) Task() *task.Call {
	return &task.Call{ID: c.Call, Attempt: c.Attempt, Instance: c.Instance, Version: c.Version,
		Service: c.Service, Operation: c.Operation, Input: c.Input, Headers: c.Headers}
}

// A Recall withdraws a Call that has not left, even one that has yet to arrive. Its Result is then task.Lapsed.
type Recall struct {
	Ticket
	Issued time.Time
	// Audit says that the server seems to have no such call, although the centre has no Result.
	// Unless it has, something was lost on the way, and the Result is task.InDoubt.
	Audit bool
}

// A Result settles a Call.
type Result struct {
	Ticket
	Outcome task.Outcome
}

// A Status registers a task server and shows that it is alive. It is answered with a Briefing.
type Status struct {
	Services []Offer
	// Load counts the calls that it has taken and has no outcome for.
	Load int
	// Reported, if set, says that every call that reached it with an earlier time of issue was reported on
	// a QuietSpell ago, and that it has heard from the centre ever since.
	Reported time.Time
	Stopping bool
	// Wanted are the versions whose Definition it lacks.
	Wanted []int64
}

// An Offer is a service that a task server can call.
type Offer struct {
	Name string `json:"name"`
	// Paused says that its circuit breaker or a maintenance window holds calls back.
	Paused bool `json:"paused,omitzero" required:"false"`
}

// Paused reports whether a service's calls are being held back.
func Paused(stats adapters.Stats) bool { return stats.Maintenance || stats.Breaker == adapters.Open }

// A Briefing tells a task server what it should have.
type Briefing struct {
	// Processes holds the current version of each process that may be started there.
	Processes map[string]int64
	// Versions are those of the processes, and of the services that it is asked to call.
	Versions []int64
	// Horizon is a time before which every call issued to the server has been settled.
	Horizon time.Time
}

// A Definition is a version's files, which hold no connection.
type Definition struct {
	Version int64
	Files   project.Bundle
}

// A Start asks for an instance on behalf of someone who has signed in at the task server. It is answered with Started.
type Start struct {
	// Key makes a repeat harmless: one user's requests for one process with one key give one instance.
	Key     string
	Process string
	By      string
	Input   *value.Object
}

// Name identifies the request.
func (s Start) Name() string { return strconv.Quote(s.Process) + strconv.Quote(s.By) + s.Key }

// Started says what came of a Start: an instance or a refusal.
type Started struct {
	Name              string
	Instance, Refusal string
}
