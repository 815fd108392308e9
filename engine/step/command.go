package step

import (
	"time"

	"castile/task"
	"castile/value"
)

// A Command is one thing that happens to an instance.
type Command interface{ isCommand() }

// Start begins a new instance. It is the first command, and comes once.
type Start struct {
	Process string
	Input   *value.Object
	// Conversation is the key of messages that declare none. Empty means the instance's own id.
	Conversation string
	// Event is the triggered start event that fired, if one did, and Payload its message or signal.
	Event   string
	Payload value.Value
}

// MarkSending records that a queued attempt holds a slot and may reach its service until SendBy.
type MarkSending struct {
	Call    string
	Attempt int
	SendBy  time.Time
}

// Dispatch hands a queued attempt to another node's task server, in place of MarkSending. That server journals its own
// sending and reports doubt only once the call can no longer arrive, so Recover leaves the attempt alone.
type Dispatch struct {
	Call    string
	Attempt int
	Server  string
}

// Settle reports what became of an attempt.
type Settle struct {
	Call    string
	Attempt int
	Outcome task.Outcome
}

// Recover tells an instance that whoever was making its calls has died.
// Queued calls are asked for again, and those that were sending are in doubt.
type Recover struct{}

// Wake fires the timers that are due.
type Wake struct{}

// Deliver hands a message or signal to the wait that asked for it.
type Deliver struct {
	Wait    int
	Payload value.Value
}

// CompleteWork ends a person's task with Data, or their decision with Choose: transition ids or names.
type CompleteWork struct {
	Work   int
	Data   *value.Object
	Choose []string
	By     string
}

// Resolution is what an operator does about an incident.
type Resolution string

// The resolutions.
const (
	Retry    Resolution = "retry"
	Complete Resolution = "complete" // go on as if the service had replied with Result
	Fail     Resolution = "fail"     // raise Exception at the step; with no path for it, the instance fails
)

// Resolve ends an incident, first storing Data in the data fields that it names.
type Resolve struct {
	Incident  int
	Action    Resolution
	Data      *value.Object
	Result    value.Value
	Exception string
	// Adopt, on a retry, is the version whose binding and conditions this step uses from now on. Zero keeps its own.
	Adopt  int64
	By     string
	Reason string
}

// Terminate ends the instance. Calls already sent are still settled and recorded.
type Terminate struct {
	By, Reason string
}

func (Start) isCommand()        {}
func (MarkSending) isCommand()  {}
func (Dispatch) isCommand()     {}
func (Settle) isCommand()       {}
func (Recover) isCommand()      {}
func (Wake) isCommand()         {}
func (Deliver) isCommand()      {}
func (CompleteWork) isCommand() {}
func (Resolve) isCommand()      {}
func (Terminate) isCommand()    {}

// Cause says why a command was rejected.
type Cause uint8

// The causes.
const (
	Invalid  Cause = iota // its data is wrong
	Gone                  // what it refers to is over, or never was
	TooEarly              // a call in doubt may still be on its way
)

// A Rejection is the error for a command that changed nothing.
type Rejection struct {
	Cause   Cause
	Message string
}

func (r *Rejection) Error() string { return r.Message }
