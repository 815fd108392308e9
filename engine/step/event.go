package step

import "castile/value"

// EventKind names a fact in an instance's history. The names are stored, so they never change.
type EventKind string

// The kinds of Event.
const (
	InstanceStarted EventKind = "instance-started"
	InstanceEnded   EventKind = "instance-ended" // State is its final Status
	ActivityStarted EventKind = "activity-started"
	ActivityEnded   EventKind = "activity-ended" // State is completed, exception or terminated; these make the trace
	TransitionTaken EventKind = "transition-taken"
	DataWritten     EventKind = "data-written"    // Name is the field; if State is appended, Value has only the items added at the path in Message
	CallSending     EventKind = "call-sending"    // Name is service.Operation
	CallDispatched  EventKind = "call-dispatched" // By is the task server
	CallSettled     EventKind = "call-settled"    // State is the task.Kind
	ExceptionRaised EventKind = "exception-raised"
	TimerFired      EventKind = "timer-fired"
	MessageSent     EventKind = "message-sent"
	MessageReceived EventKind = "message-received"
	WorkCompleted   EventKind = "work-completed"
	IncidentOpened  EventKind = "incident-opened"
	IncidentClosed  EventKind = "incident-closed" // State is the Resolution, if an operator gave one
	Noted           EventKind = "note"
)

// An Event is one fact. Fields that do not apply are empty.
type Event struct {
	Kind     EventKind
	Process  string
	Activity string
	Name     string
	State    string
	Message  string
	By       string
	Call     string
	Attempt  int
	Value    value.Value

	// Request and Response are a settled call's messages.
	Request, Response []byte
}

// Status is where an instance stands.
type Status string

// The statuses. Incident wins over Running, and Running over Waiting.
const (
	Running    Status = "running"
	Waiting    Status = "waiting"
	InIncident Status = "incident"
	Completed  Status = "completed"
	Failed     Status = "failed"
	Terminated Status = "terminated"
)

// Ended reports whether the status is final.
func (s Status) Ended() bool { return s == Completed || s == Failed || s == Terminated }
