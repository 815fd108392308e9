// Package xpdl reads XPDL 0.03 to 2.2 into one process model.
//
// The model hides both the version and the producer's dialect: joins, splits, start activities and exception
// paths are already what the producer meant. Expressions are kept as text, with their language and position.
// Whatever could change behaviour and has no place in the model is reported as a finding.
//
// [Parse] reads one file. [Load] reads several and follows their references to each other.
package xpdl

import "castile/finding"

// An Element is what every named part of a package has.
type Element struct {
	ID, Name      string
	Pos           finding.Pos
	Documentation string // its Description and Documentation
	Attributes    Attributes
}

// Label is what the modeller calls the element.
func (e *Element) Label() string {
	if e.Name != "" {
		return e.Name
	}
	return e.ID
}

// An Attribute is an ExtendedAttribute. Value is its text if it has no Value attribute.
type Attribute struct {
	Name, Value string
	Pos         finding.Pos
}

// Attributes are extended attributes in document order. A name can repeat.
type Attributes []Attribute

// Get returns the value of the first attribute with that name, or "".
func (as Attributes) Get(name string) string {
	for _, a := range as {
		if a.Name == name {
			return a.Value
		}
	}
	return ""
}

// An Expr is an expression or script as written, trimmed. Text is "" if there is none.
type Expr struct {
	Text     string
	Language string // the nearest declaration in lower case, such as "text/javascript"; "" if there is none
	Pos      finding.Pos
}

// A Package is one XPDL file.
type Package struct {
	Element
	Version  string // "0.03", "1.0", "2.0", "2.1" or "2.2"
	Vendor   string // as written
	Dialect  string // the producer whose conventions were applied; "" for none. Consumers need not look at it.
	Language string // of expressions that name none

	Imports      []*Import
	Types        []*TypeDeclaration
	Participants []*Participant
	Applications []*Application
	Fields       []*Field
	Processes    []*Process
	Pools        []*Pool
	MessageFlows []*MessageFlow
	Associations []*Association
	Artifacts    []*Artifact

	names names
}

// An Import is an ExternalPackage.
type Import struct {
	Element
	Href    string
	Package *Package // nil unless Load found it
}

// A Process is one WorkflowProcess.
type Process struct {
	Element
	Flow
	Package *Package
	Private bool // AccessLevel: only a subflow may start it

	Parameters   []*Field
	Fields       []*Field // its own; the package's are visible too
	Participants []*Participant
	Applications []*Application
	Sets         []*ActivitySet
	Assignments  []Assignment

	DurationUnit string // of bare numbers in Limit, deadlines and timers: "Y", "M", "D", "h", "m", "s" or ""
	Limit        Expr
	Priority     string

	// Written counts the elements in the file, activity sets included, whatever was later added or left out.
	Written Counts

	names names
}

// Counts are numbers of elements.
type Counts struct {
	Activities, Transitions int
}

// Flows returns the process's own flow, then those of its activity sets.
func (p *Process) Flows() []*Flow {
	flows := []*Flow{&p.Flow}
	for _, set := range p.Sets {
		flows = append(flows, &set.Flow)
	}
	return flows
}

// An ActivitySet is the body of block activities. No set contains itself, however indirectly.
type ActivitySet struct {
	Element
	Flow
	TriggeredByEvent bool // an event sub-process, begun by its start event while the parent runs
}

// A Flow is a graph of activities. Ids are unique within it, and every transition joins two of its activities.
type Flow struct {
	Activities  []*Activity
	Transitions []*Transition

	// Starts get a token each when the flow is entered plainly. Start events with a trigger are not among them.
	Starts []*Activity

	AdHoc *AdHoc // nil unless people choose the order of the activities
}

// AdHoc describes a flow whose activities have no set order.
type AdHoc struct {
	Sequential bool
	Until      Expr
}

// A Participant is who or what performs activities.
type Participant struct {
	Element
	Type      string // "ROLE", "HUMAN", "SYSTEM", "RESOURCE", "RESOURCE_SET" or "ORGANIZATIONAL_UNIT"
	Reference *Reference
}

// An Application is something that activities call. With neither Operation nor Script, it needs a binding.
type Application struct {
	Element
	Parameters []*Field
	Reference  *Reference // its ExternalReference, whatever that points at
	Operation  *Operation // from Type/WebService, a reference to a WSDL, or a vendor's attributes
	Script     Expr       // reads and writes Parameters by id
	Form       bool       // it is a form that a person fills in
	Native     string     // the Java class or other vendor code behind it, which cannot be run
}

// A Reference is an ExternalReference.
type Reference struct {
	Location, Xref, Namespace string
	Pos                       finding.Pos
}

// An Operation names a web service operation. Only Name is always set. A relative Location is relative to Pos.File.
type Operation struct {
	Location, Service, Port, Name string
	Address                       string // the service's own URL, where the file gives that in place of a WSDL
	Pos                           finding.Pos
}

// A Pool is one party to a collaboration.
type Pool struct {
	Element
	Process     *Process // nil for a black box
	Participant string
	Lanes       []*Lane
	Vertical    bool
	Hidden      bool // its boundary is not drawn
	Bounds      *Bounds
}

// A Lane is a band of a pool.
type Lane struct {
	Element
	Parent     *Lane
	Performers []string
	Bounds     *Bounds
}

// A MessageFlow carries a message between pools. Each end has a pool or process, and an activity if it names one.
type MessageFlow struct {
	Element
	Source, Target Endpoint
	Message        *Message
	Points         []Point
}

// An Endpoint is one end of a message flow.
type Endpoint struct {
	ID       string // as written
	Pool     *Pool
	Process  *Process
	Activity *Activity
}

// An Association joins two elements by id. Those that name a compensation also set Activity.Compensation.
type Association struct {
	Element
	Source, Target string
	Points         []Point
}

// An Artifact is a note, group or data object on the diagram. It has no behaviour.
type Artifact struct {
	Element
	Type   string // "Annotation", "Group" or "DataObject"
	Text   string
	Bounds *Bounds
}

// A Point is a place on the diagram.
type Point struct {
	X, Y float64
}

// Bounds is a shape's top left corner and size. The size is zero if the file gives none.
type Bounds struct {
	Point
	Width, Height float64
	// InLane says that the corner is measured from the corner of the shape's lane, not of the diagram.
	InLane bool
}
