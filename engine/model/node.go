package model

import (
	"castile/finding"
	"castile/value"
	"castile/xpdl"
)

// Kind says what a node does between its join and its split.
type Kind uint8

// The kinds of Node.
const (
	Pass    Kind = iota // nothing: a route, a plain start or end, a step with no implementation
	Script              // runs Script
	Invoke              // calls a service
	Human               // waits until a person completes it
	Unbound             // automatic, but nothing says what to call: an incident, which rehearsal passes through
	Subflow             // runs another process
	Block               // runs Body
	Catch               // waits for Trigger: an intermediate event, a receive task, a triggered start, a boundary event
	Throw               // raises Trigger: an intermediate or end event, a send task
)

// Join says when tokens that arrive start the node.
type Join uint8

// The joins.
const (
	Merge         Join = iota // each token starts it
	AllJoin                   // one token on every incoming edge
	InclusiveJoin             // every token that can still arrive
	QuorumJoin                // the first Quorum edges; it resets once the rest have arrived or no longer can
)

// Split says which exits are taken.
type Split uint8

// The splits.
const (
	AllSplit       Split = iota // every exit whose condition holds: parallel, or no declared split
	ExclusiveSplit              // the first exit whose condition holds
	InclusiveSplit              // every exit whose condition holds, and at least one
	EventSplit                  // the exit whose Catch node fires first
)

// A Node is an activity. Several tools in one activity compile to a Block of Hidden nodes.
type Node struct {
	Index    int // in Process.Nodes
	ID, Name string
	Pos      finding.Pos
	Hidden   bool // made by the compiler, so left out of traces
	Graph    *Graph
	Kind     Kind

	In         []*Edge // exception edges included
	Out        []*Edge // normal exits, in the order they are tried, Otherwise last
	Exceptions []*Edge // likewise
	Join       Join
	Quorum     int
	CancelRest bool // starting the node withdraws the tokens that could still reach it
	Split      Split
	Undecided  bool // the exclusive or inclusive split has no conditions, so a person chooses

	OnStart, OnEnd []Assignment
	Loop           *Loop
	Deadlines      []*Deadline
	Boundaries     []*Node // Catch nodes attached to this one
	AttachedTo     *Node
	Interrupting   bool  // of a boundary event
	Compensation   *Node // undoes a completed run of this node; no edge leads to it
	Transaction    bool  // a Block that a Cancel end event compensates and leaves

	Script    *Formula
	Call      *Call
	Subflow   *SubflowCall
	Body      *Graph
	Trigger   *Trigger
	Performer string
	Form      *value.Type // a record of the data fields that a person may set

	Source *xpdl.Activity // nil if Hidden
}

// Label is what the modeller calls the node.
func (n *Node) Label() string {
	if n.Name != "" {
		return n.Name
	}
	return n.ID
}

// A Loop repeats a node's work between one join and one split. Its formulas can read `loopCounter`, from 0.
type Loop struct {
	// A standard loop runs while While holds, at most Maximum times if that is positive.
	While      *Formula
	TestBefore bool
	Maximum    int

	// A multi-instance loop has Over, which gives a count or a list.
	Over       *Formula
	Item       string // the name under which a run reads its list item
	Sequential bool
	Until      *Formula // tested as each run ends; true ends the loop and withdraws the other runs
	FlowEach   bool     // a token leaves for every run, not one for all
	FlowWhen   *Formula // with FlowEach: only for a run at whose end this holds
	FlowFirst  bool     // the one token leaves when the first run ends, and the other runs go on
	// Collect is evaluated as each run ends, and its Target gets the list of results in item order.
	Collect *Assignment

	itemType *value.Type
}

// A Deadline raises an exception at a node that has been active too long.
type Deadline struct {
	Timer        *Timer
	Exception    string
	Interrupting bool // SYNCHR
}

// A SubflowCall passes data to another process and back.
type SubflowCall struct {
	Process *Process
	Async   bool         // start a separate instance and go on
	Input   *Formula     // gives an object keyed by the callee's parameters
	Output  []Assignment // reads as `reply` the callee's output, or if Async the new instance's id
}

// TriggerKind says what an event waits for or raises.
type TriggerKind string

// The kinds of Trigger.
const (
	MessageTrigger      TriggerKind = "message"
	SignalTrigger       TriggerKind = "signal"
	TimerTrigger        TriggerKind = "timer"
	ConditionTrigger    TriggerKind = "condition"
	ErrorTrigger        TriggerKind = "error"
	CancelTrigger       TriggerKind = "cancel"
	CompensationTrigger TriggerKind = "compensation"
	TerminateTrigger    TriggerKind = "terminate"
)

// A Trigger is the cause or result of an event. Link events compile to plain edges.
type Trigger struct {
	Kind      TriggerKind
	Name      string       // of the message, signal or error; a catching error with none catches all
	Key       *Formula     // a message's correlation key; nil is the instance's conversation
	Payload   *Formula     // of a thrown message or signal
	Output    []Assignment // of a caught one, reading it as `message`
	Timer     *Timer
	Condition *Formula
	Activity  *Node // the one node to compensate; nil means all in the graph
}
