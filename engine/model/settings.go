package model

import (
	"time"

	"castile/finding"
	"castile/value"
)

// Settings is what castile.yaml adds to the XPDL, still as source text.
type Settings struct {
	Bindings   []*Binding
	Conditions []*Condition
	Services   Services
	Exchanges  Exchanges
	// Rehearsal makes a step that is unbound or a formula that cannot be compiled a warning, not an error.
	Rehearsal bool
}

// A Source is an expression, or a tree of them shaped like the value it builds. One of Text, Fields and Items is set.
type Source struct {
	Pos    finding.Pos
	Text   string
	Fields []NamedSource
	Items  []*Source
}

// A NamedSource is one key of a YAML mapping.
type NamedSource struct {
	Name   string
	Pos    finding.Pos
	Source *Source
}

// A Condition replaces a transition's condition. Key is process/transition, by id.
// The text "otherwise" makes it the default exit.
type Condition struct {
	Key    string
	Source *Source
}

// A Binding says what a step does. Key is process/activity or an application id.
// At most one of Call, Script, Subflow, Human and Skip is set; with none the step stays what the XPDL made it.
type Binding struct {
	Key string
	Pos finding.Pos

	Call    string // service.Operation
	Script  *Source
	Subflow string
	Human   bool
	Skip    bool

	Input     *Source // a request, a subflow's parameters or a thrown message
	Headers   *Source
	Output    []NamedSource // by target
	Errors    []ErrorSource
	Performer string

	Message   string        // the name of the message sent or awaited
	Correlate *Source       // its key
	Timer     *Source       // of a timer event
	When      *Source       // of a conditional event, or a standard loop
	Deadlines []NamedSource // by exception name; replaces that deadline's time
	Quorum    int           // of a complex join
	Each      *EachSource

	CancelRest    bool          // starting the step withdraws the tokens that could still reach it
	Form          []string      // the data fields that a person may set
	Before, After []NamedSource // by target; they replace the activity's assignments at its start and end

	At      string // the department in which the step runs
	Receive []*ReceiveSource
	Supply  []*SupplySource

	Initial *Source       // of a data field, whose Key is process/field
	Assign  []NamedSource // of a transition, whose Key is process/transition
}

// An ErrorSource is the source of a BusinessError.
type ErrorSource struct {
	Name          string
	When, Message *Source
}

// An EachSource makes a step multi-instance.
type EachSource struct {
	Over          *Source
	As            string
	Sequential    bool
	Until         *Source
	Collect, Into *Source
}

// Services resolves what steps call and the schema types that data has, so that the engine need not know WSDL.
// Its errors are whole sentences that end with the remedy.
type Services interface {
	// Operation resolves a binding's "service.Operation".
	Operation(call string) (*Operation, error)
	// Referenced resolves an operation that the XPDL file at `from` itself names.
	Referenced(from finding.Pos, ref OperationRef) (*Operation, error)
	// WithLookups returns the operations that have a look-up, so that it is checked even if no step calls them.
	WithLookups() []*Operation
	// ExternalType resolves an ExternalReference to a schema's element or type.
	ExternalType(from finding.Pos, location, name string) (*value.Type, error)
	// InlineType compiles the self-contained schema of a SchemaType.
	InlineType(from finding.Pos, schema []byte) (*value.Type, error)
}

// An OperationRef is how XPDL names an operation. Only Operation is always set.
type OperationRef struct {
	Location, Service, Port, Operation string
	Address                            string // the service's own URL
}

// An Operation is the protocol-free view of something a service offers.
type Operation struct {
	Service, Name           string
	Request, Reply, Headers *value.Type // Reply is nil if there is none
	Faults                  []string
	Details                 map[string]*value.Type // of those Faults whose detail has a declared type
	Policy                  Policy
	Lookup                  *LookupSource
}

// A LookupSource is the source of a Lookup.
type LookupSource struct {
	Operation            *Operation
	Input, Found, Result *Source
	Settle               time.Duration
	Resend               bool
}
