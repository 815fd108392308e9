// Package value is the one data model shared by process data, SOAP messages, expressions and JSON.
//
// Values are immutable once handed on, so they are shared freely between goroutines and states.
package value

// A Value is a Null, Bool, Number, String, List or *Object.
// A nil Value is undefined: an absent element, which an Object never holds.
type Value interface{ isValue() }

// Null is xsi:nil and JSON's null.
type Null struct{}

// Bool is true or false.
type Bool bool

// String is text. Dates, durations and base64 data are strings too, and keep their spelling.
type String string

// List is an ordered sequence. It holds no undefined item.
type List []Value

func (Null) isValue()    {}
func (Bool) isValue()    {}
func (Number) isValue()  {}
func (String) isValue()  {}
func (List) isValue()    {}
func (*Object) isValue() {}

// The keys that give XML's extras a place in an Object.
const (
	AttributePrefix = "@"     // "@name" is an attribute
	TextKey         = "#text" // the text beside attributes
	TypeKey         = "#type" // the concrete xsi:type
)

// Describe names the kind of v for an error message.
func Describe(v Value) string {
	switch v.(type) {
	case Null:
		return "null"
	case Bool:
		return "a boolean"
	case Number:
		return "a number"
	case String:
		return "a string"
	case List:
		return "a list"
	case *Object:
		return "an object"
	}
	return "undefined"
}

// Text returns the lexical form of a string, number or boolean, and false for anything else.
func Text(v Value) (string, bool) {
	switch v := v.(type) {
	case String:
		return string(v), true
	case Number:
		return string(v), true
	case Bool:
		if v {
			return "true", true
		}
		return "false", true
	}
	return "", false
}
