package step

import (
	"time"

	"castile/engine/model"
	"castile/task"
	"castile/value"
)

// An Effect is something the caller does once, and only after the state that asked for it is durable.
// Waits, work and incidents have numbers that an instance never reuses.
type Effect interface{ isEffect() }

// QueueCall asks for a slot, then MarkSending, the attempt itself, and Settle.
type QueueCall struct{ Call *task.Call }

// WithdrawCall takes back a call that is still queued.
type WithdrawCall struct {
	Call    string
	Attempt int
}

// RecallCall asks a task server not to send a dispatched attempt. A Settle still follows, sent or not.
type RecallCall struct {
	Call    string
	Attempt int
	Server  string
}

// Spawn starts a separate instance of the same version: an asynchronous subflow.
type Spawn struct {
	Start Start
	// ID, if set, is the id that the instance must get, because its parent has stored it. It ends as the parent's does.
	ID string
}

// Publish sends a message to the one instance that waits, or will wait, for its name and key,
// or a signal to all that wait for its name now.
type Publish struct {
	Kind      model.TriggerKind
	Name, Key string
	Payload   value.Value
}

// OpenWait asks for a Deliver.
type OpenWait struct {
	Wait      int
	Process   string
	Activity  string
	Kind      model.TriggerKind
	Name, Key string
}

// CloseWait follows every OpenWait, delivered or not.
type CloseWait struct{ Wait int }

// OpenWork asks a person for a CompleteWork.
type OpenWork struct{ Work Work }

// CloseWork follows every OpenWork, completed or not.
type CloseWork struct{ Work int }

// OpenIncident asks an operator for a Resolve.
type OpenIncident struct{ Incident Incident }

// CloseIncident follows every OpenIncident, resolved or not.
type CloseIncident struct{ Incident int }

func (QueueCall) isEffect()     {}
func (WithdrawCall) isEffect()  {}
func (RecallCall) isEffect()    {}
func (Spawn) isEffect()         {}
func (Publish) isEffect()       {}
func (OpenWait) isEffect()      {}
func (CloseWait) isEffect()     {}
func (OpenWork) isEffect()      {}
func (CloseWork) isEffect()     {}
func (OpenIncident) isEffect()  {}
func (CloseIncident) isEffect() {}

// Work is a task or a decision that waits for a person.
type Work struct {
	Number    int
	Process   string // differs from the instance's inside a subflow
	Activity  string
	Name      string
	Performer string
	Choices   []Choice // set for a decision
	Several   bool     // more than one may be chosen
}

// A Choice is one exit of a decision.
type Choice struct {
	Transition string `json:"transition"`
	Name       string `json:"name"`
}

// The kinds of Incident.
const (
	InDoubtIncident     = "in-doubt"
	FaultIncident       = "fault"
	UnreachableIncident = "unreachable" // the tries ran out
	RefusedIncident     = "refused"
	ExpressionIncident  = "expression"
	NoExitIncident      = "no-exit"
	UnboundIncident     = "unbound"
	StuckIncident       = "stuck" // tokens wait at a join that nothing can complete
	LimitIncident       = "limit"
)

// An Incident is a step that cannot go on without an operator.
type Incident struct {
	Number    int
	Kind      string
	Process   string
	Activity  string
	Message   string
	Call      string    // the call's id, if it is about one
	NotBefore time.Time // a call in doubt cannot be settled earlier
}
