// Package model compiles XPDL packages and their settings into the graphs that the step function runs.
//
// A Definition is immutable once compiled. Stored instances refer to its parts by id, never by index,
// so that they outlive changes to the compiler.
package model

import (
	"castile/expr"
	"castile/finding"
	"castile/value"
	"castile/xpdl"
)

// A Definition is every process of one project.
type Definition struct {
	Processes []*Process
	Gaps      []Gap // what castile.yaml has yet to supply

	superseded superseded
}

// Process returns the process with that id, or nil.
func (d *Definition) Process(id string) *Process {
	for _, p := range d.Processes {
		if p.ID == id {
			return p
		}
	}
	return nil
}

// A Process is one WorkflowProcess.
type Process struct {
	ID, Name string
	Pos      finding.Pos
	Fields   []*Field // parameters, then data fields
	Params   []*Field // the formal parameters, in order
	Body     *Graph
	Nodes    []*Node // of Body and every block within it; IDs are unique among them
	Edges    []*Edge // likewise

	// Input and Output are records of the IN and INOUT, and of the OUT and INOUT, parameters.
	Input, Output *value.Type

	Source *xpdl.Process // its ID differs only if another process had the id first
}

// Mode says which way a formal parameter carries data.
type Mode uint8

// The modes. A plain data field has neither bit.
const (
	In Mode = 1 << iota
	Out
	InOut = In | Out
)

// A Field is a data field or formal parameter of a process.
type Field struct {
	Index   int // in Process.Fields
	Name    string
	Pos     finding.Pos
	Type    *value.Type
	Mode    Mode
	Initial *Formula // nil starts it at its type's zero
}

// A Graph is the body of a process or of a block activity. A block shares its process's data.
type Graph struct {
	Nodes []*Node
	// Starts get a token each when the graph is entered plainly.
	Starts []*Node
	// Triggered are start events with a Trigger. Each alone begins an instance when its trigger fires.
	Triggered []*Node
}

// A Formula is an expression or script with its place in the user's files.
// If it could not be compiled, Program is nil and Problem says why; reaching it is an incident.
type Formula struct {
	Program *expr.Program
	Problem string
	Pos     finding.Pos
	Text    string // as written; empty if it was put together from several

	result *value.Type
}

// An Assignment stores a value in a data field, or at a path within one.
// If the target could not be compiled, Target is nil and Value has the Problem.
type Assignment struct {
	Target *expr.Target
	Value  *Formula
}

// An Edge is a transition.
type Edge struct {
	Index     int // in Process.Edges
	ID, Name  string
	Pos       finding.Pos
	From, To  *Node
	Condition *Formula // nil is always true
	Otherwise bool     // taken only if no other exit is
	Assign    []Assignment

	// Exception is the name that an edge in Node.Exceptions catches. With none, Condition decides, reading `fault`;
	// with neither it catches everything, and with Otherwise whatever no other edge caught.
	Exception string
}
