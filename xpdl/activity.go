package xpdl

import "castile/finding"

// Kind says what an activity does between its join and its split.
type Kind string

// The kinds of Activity.
const (
	NoTask            Kind = "none" // Implementation/No, a bare Task, or nothing at all; see Activity.Manual
	Route             Kind = "route"
	ApplicationTask   Kind = "application" // makes Calls, in order
	ServiceTask       Kind = "service"     // calls Operation, if there is one, with Request and Reply
	ScriptTask        Kind = "script"      // runs Script
	RuleTask          Kind = "rule"        // a business rule, of which XPDL says no more
	UserTask          Kind = "user"
	ManualTask        Kind = "manual"
	SendTask          Kind = "send"    // sends Request
	ReceiveTask       Kind = "receive" // waits for Request
	SubflowTask       Kind = "subflow"
	Block             Kind = "block"
	StartEvent        Kind = "start"
	IntermediateEvent Kind = "intermediate"
	EndEvent          Kind = "end"
)

// Gateway is the kind of a join or split.
type Gateway string

// The gateways.
const (
	// Uncontrolled is no gateway: as a join, each token starts the activity; as a split, every exit whose condition holds is taken.
	Uncontrolled Gateway = ""
	Exclusive    Gateway = "exclusive"
	Parallel     Gateway = "parallel"
	Inclusive    Gateway = "inclusive"
	Complex      Gateway = "complex"
	EventBased   Gateway = "event" // only as a split
)

// An Activity is a task, gateway or event. References to other tasks are already replaced by what those do.
type Activity struct {
	Element
	Kind      Kind
	Synthetic bool // not an Activity element, but made from a vendor's extension

	In  []*Transition
	Out []*Transition // exception exits included, in TransitionRefs order, then document order

	Join, Split    Gateway
	JoinCondition  Expr // of a Complex join
	SplitCondition Expr // of a Complex split
	CancelRest     bool // starting the activity withdraws the tokens that could still reach it
	StartQuantity  int  // how many tokens start it, if more than one
	Instantiate    bool // a receive task or event gateway whose trigger begins an instance
	Ends           bool // the producer marks it as an end of its flow

	// Manual says that a person does or confirms the work: by task type, by start or finish mode, or by the
	// producer's convention.
	Manual                    bool
	ManualStart, ManualFinish bool
	Performers                []string // participant ids, or expressions; the lane's if the activity names none
	Priority                  string
	Limit                     Expr // how long it should take; overrunning it interrupts nothing

	Fields      []*Field // local to the activity
	Form        []FormField
	Assignments []Assignment
	Loop        *Loop
	Deadlines   []Deadline

	Calls          []*Call
	Script         Expr
	Operation      *Operation
	Request, Reply *Message
	FaultCatches   []FaultCatch
	Subflow        *Subflow
	Event          *Event // set for the three kinds of event

	Set         *ActivitySet // a Block's body; nil if the file lacks it, which is reported
	SetStart    *Activity    // where the Block enters Set, if not at its Starts
	Transaction bool

	Boundaries      []*Activity // the events attached to it
	Compensation    *Activity   // undoes a completed run of this activity
	ForCompensation bool        // it is some activity's Compensation, so no token starts it

	Lane   *Lane
	Bounds *Bounds // nil if the file does not place it
}

// A FormField is a data field that a person sees (In) or sets (Out). Only some producers list them.
type FormField struct {
	ID       string
	Mode     Mode
	Required bool
}

// A Call is a Tool or TaskApplication.
type Call struct {
	ID, PackageRef string
	Pos            finding.Pos
	Application    *Application // nil if unknown, which is reported
	Arguments      []Argument
	Attributes     Attributes

	// Operation and Script are what this call runs, if the file says; usually they are the application's.
	Operation *Operation
	Script    Expr
	// Parameters are the formal parameters that Arguments map onto; usually the application's.
	Parameters []*Field
}

// A Subflow is a call of another process.
type Subflow struct {
	ID, PackageRef string
	Pos            finding.Pos
	Process        *Process // nil if unknown, which is reported
	Async          bool
	Arguments      []Argument
	InstanceField  string // receives the id of an asynchronous instance
}

// A FaultCatch is a WebServiceFaultCatch. The transition it names has already been made an exception exit.
type FaultCatch struct {
	Name       string // "" catches every fault
	Pos        finding.Pos
	Message    *Message
	Transition *Transition
}

// A Loop repeats an activity.
type Loop struct {
	Pos           finding.Pos
	MultiInstance bool

	// A standard loop runs while Condition holds, at most Maximum times if that is positive.
	Condition  Expr
	TestBefore bool
	Maximum    int

	// A multi-instance loop runs once for each of Over, which gives a count or a list. Over may be empty.
	Over       Expr
	Item       string // the field in which a run finds its list item
	Sequential bool
	Flow       LoopFlow
	Until      Expr // of FlowComplex
}

// LoopFlow says when tokens leave a multi-instance activity.
type LoopFlow uint8

// The values of MI_FlowCondition.
const (
	FlowAll     LoopFlow = iota // one, when all runs have ended
	FlowEach                    // one for each run ("None")
	FlowOne                     // one, when the first run ends
	FlowComplex                 // as Loop.Until says
)

// A Deadline raises an exception at an activity that has been active too long.
type Deadline struct {
	Pos       finding.Pos
	When      Expr // ISO 8601, prose such as "3 days", a number in the process's unit, or a script that yields a date
	Exception string
	Async     bool // the activity goes on
}

// An Event is the cause or result of a start, intermediate or end event.
type Event struct {
	Triggers []*Trigger // none for a plain event, several for a multiple one
	All      bool       // a multiple event that needs all its triggers, not any one
	Throw    bool       // an end event, or an intermediate event that raises its triggers

	AttachedTo   *Activity // of a boundary event
	Interrupting bool
}

// TriggerKind says what an event waits for or raises.
type TriggerKind string

// The kinds of Trigger.
const (
	MessageTrigger      TriggerKind = "message"
	TimerTrigger        TriggerKind = "timer"
	ErrorTrigger        TriggerKind = "error"
	EscalationTrigger   TriggerKind = "escalation"
	CancelTrigger       TriggerKind = "cancel"
	CompensationTrigger TriggerKind = "compensation"
	ConditionTrigger    TriggerKind = "condition"
	SignalTrigger       TriggerKind = "signal"
	LinkTrigger         TriggerKind = "link"
	TerminateTrigger    TriggerKind = "terminate"
)

// A Trigger is one cause or result of an event. Exports often leave out everything but Kind.
type Trigger struct {
	Kind TriggerKind
	Pos  finding.Pos
	Name string // of the message, signal, link or condition, or the error or escalation code

	Message   *Message
	Operation *Operation
	Time      Expr // a timer's date or duration
	Cycle     bool // Time came from TimeCycle: a duration, or a repeating interval
	Condition Expr

	// Activity is the one activity to compensate, or the catching event that a thrown link leads to.
	Activity *Activity
}

// ConditionType says when a transition is taken.
type ConditionType uint8

// The condition types.
const (
	Normal           ConditionType = iota // when Condition holds, or always if there is none
	Otherwise                             // when no other normal exit is taken
	Exception                             // on the exception named, or on one for which Condition holds, or on any
	DefaultException                      // on an exception that no other exit takes
)

// A Transition leads from one activity to another.
type Transition struct {
	Element
	From, To  *Activity
	Synthetic bool // not a Transition element, but made from a vendor's extension

	Type        ConditionType
	Condition   Expr
	Exception   string // the name that an Exception exit catches; Condition is then empty
	Assignments []Assignment
	Quantity    int // how many tokens it carries, if more than one: its own, or its source's CompletionQuantity

	Points []Point // bend points, and often the two ends, measured from the diagram's corner
}
