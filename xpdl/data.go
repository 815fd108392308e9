package xpdl

import "castile/finding"

// Mode says which way a parameter carries data.
type Mode uint8

// The modes. A plain data field has neither bit.
const (
	In Mode = 1 << iota
	Out
	InOut = In | Out
)

// A Field is a DataField or FormalParameter. Its ID is what expressions call it: its Name, if the file's Id is generated.
type Field struct {
	Element
	Type *Type // never nil; IsArray makes it a List
	Mode Mode

	Initial Expr
	// Literal says that Initial.Text is the value itself, to be read by Type, and not an expression.
	Literal bool

	ReadOnly, Required bool
	Correlation        bool // messages find the instance by this field
}

// A TypeDeclaration names a type.
type TypeDeclaration struct {
	Element
	Type *Type
}

// TypeKind is the kind of a Type.
type TypeKind string

// The kinds of Type. Those from String to Performer are XPDL's basic types.
const (
	Any         TypeKind = "ANY" // the file gives no type, or one that only its producer knows
	String      TypeKind = "STRING"
	Float       TypeKind = "FLOAT"
	Integer     TypeKind = "INTEGER"
	Boolean     TypeKind = "BOOLEAN"
	DateTime    TypeKind = "DATETIME"
	Date        TypeKind = "DATE"
	Time        TypeKind = "TIME"
	Ref         TypeKind = "REFERENCE"
	Performer   TypeKind = "PERFORMER"
	Declared    TypeKind = "DECLARED"
	Schema      TypeKind = "SCHEMA"
	External    TypeKind = "EXTERNAL" // an element or type of an XSD or WSDL
	Record      TypeKind = "RECORD"
	Union       TypeKind = "UNION"
	Enumeration TypeKind = "ENUMERATION"
	Array       TypeKind = "ARRAY"
	List        TypeKind = "LIST"
)

// A Type is a data type.
type Type struct {
	Kind TypeKind
	Pos  finding.Pos

	Name string // of a Declared type
	// Declaration is what Name refers to, or nil if that is unknown, which is reported.
	// A record or list may contain itself through it; a chain of bare names never loops.
	Declaration *TypeDeclaration

	Schema       []byte     // a self-contained xsd:schema document, in UTF-8
	Reference    *Reference // of an External type
	Members      []Member   // of a Record or Union
	Values       []string   // of an Enumeration
	Item         *Type      // of an Array or List
	Lower, Upper int        // an Array's first and last index

	Length, Precision, Scale int // 0 if not given
}

// A Member is part of a record or union. XPDL gives members no name, so Name is "" unless the producer added one.
type Member struct {
	Name string
	Type *Type
}

// An Argument is an ActualParameter or DataMapping. For an Out parameter, Value names where the result goes.
type Argument struct {
	Formal string // "" means that it maps by position
	Mode   Mode   // as a DataMapping gives it; 0 leaves it to the formal parameter
	Value  Expr
}

// An Assignment stores Value in Target, which is a data field or a path within one.
type Assignment struct {
	Target, Value Expr
	AtEnd         bool // AssignTime; it means nothing on a transition
}

// A Message is what a task or event sends or receives.
type Message struct {
	ID, Name  string
	Pos       finding.Pos
	From, To  string // participants or processes
	FaultName string
	Arguments []Argument
}
