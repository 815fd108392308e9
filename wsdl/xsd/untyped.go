package xsd

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"castile/finding"
	"castile/internal/xmlin"
	"castile/value"
)

var (
	kindName = xml.Name{Space: ValueNamespace, Local: "kind"}

	// foreignType is for content that somebody else's schema governs, so it is written with no marks of ours.
	foreignType    = untyped(AnyType.Name)
	foreignElement = Untyped(xml.Name{})
	// memberElement declares what is inside an xsd:anyType, where marks keep every value apart from every other.
	memberElement = &Element{Type: AnyType, Nillable: true}
)

// Untyped declares an element that no schema describes.
func Untyped(name xml.Name) *Element { return &Element{Name: name, Type: foreignType, Nillable: true} }

var escapedChar = regexp.MustCompile(`_x([0-9A-F]{8}|[0-9A-F]{4})?_`)

// EscapeName makes an NCName of any text, reversibly, the way .NET and SQL/XML do: a space becomes _x0020_.
func EscapeName(text string) string {
	if xmlin.IsNCName(text) && !strings.Contains(text, "_x") {
		return text
	}
	if text == "" {
		return "_x_"
	}
	var name strings.Builder
	for i, r := range text {
		switch {
		case xmlin.IsNameChar(r, i == 0) && !looksEscaped(text[i:]):
			name.WriteRune(r)
		case r > 0xFFFF:
			fmt.Fprintf(&name, "_x%08X_", r)
		default:
			fmt.Fprintf(&name, "_x%04X_", r)
		}
	}
	return name.String()
}

// looksEscaped reports whether text could be read as starting with an escape, once the rest of it is escaped.
func looksEscaped(text string) bool {
	digits, ok := strings.CutPrefix(text[:min(len(text), 14)], "_x")
	rest := strings.TrimLeft(digits, "0123456789ABCDEF")
	count := len(digits) - len(rest)
	return ok && rest != "" && (count == 0 || count == 4 || count == 8) && (rest[0] == '_' || !xmlin.IsNameChar(rune(rest[0]), false) || rest[0] >= 0x80)
}

func unescapeName(name string) string {
	if !strings.Contains(name, "_x") {
		return name
	}
	return escapedChar.ReplaceAllStringFunc(name, func(escape string) string {
		code, err := strconv.ParseUint(escape[2:len(escape)-1], 16, 31)
		if err != nil {
			return ""
		}
		return string(rune(code))
	})
}

// keyOf gives the key of an undeclared element, which names its namespace unless that is home.
func keyOf(name xml.Name, home string) string {
	if name.Space == home {
		return unescapeName(name.Local)
	}
	return qualified(name)
}

// nameOf undoes keyOf.
func nameOf(key, home string) xml.Name {
	if name, ok := ParseClark(key); ok && xmlin.IsNCName(name.Local) && name.Space != home {
		return name
	}
	return xml.Name{Space: home, Local: EscapeName(key)}
}

// attributeName reads an undeclared attribute's key. It refuses those that would change how the XML is read.
func attributeName(key string) (xml.Name, bool) {
	written, ok := strings.CutPrefix(key, value.AttributePrefix)
	name, _ := ParseClark(written)
	reserved := name.Local == "xmlns" || name.Space == InstanceNamespace || name.Space == ValueNamespace
	return name, ok && xmlin.IsNCName(name.Local) && Clark(name) == written && !reserved
}

// A wildChild is an element that fills a wildcard.
type wildChild struct {
	step
	name        xml.Name
	declaration *Element
	value       value.Value
}

func (e *Encoder) appendWild(children []wildChild, t *Type, key string, v value.Value) []wildChild {
	var name xml.Name
	var w *wildcard
	if len(t.wildcards) > 0 {
		if name, _ = ParseClark(key); name.Local == key || !xmlin.IsNCName(name.Local) {
			name = nameOf(key, t.wildcards[0].home())
		}
		w = t.wildcardFor(name.Space)
	}
	if w == nil {
		e.unknown(t, key)
		return children
	}
	declaration := e.set.wildDeclaration(w, name)
	list, ok := v.(value.List)
	if !ok {
		return append(children, wildChild{step{key, -1}, name, declaration, v})
	}
	for i, item := range list {
		children = append(children, wildChild{step{key, i}, name, declaration, item})
	}
	return children
}

func (s *Set) wildDeclaration(w *wildcard, name xml.Name) *Element {
	if global := s.elements[name]; global != nil && w.process != "skip" {
		return global
	}
	return foreignElement
}

// scalarType is the built-in type that a number, boolean or string is sent as where the schema names none.
func scalarType(v value.Value) *Type {
	switch v := v.(type) {
	case value.Bool:
		return builtin("boolean")
	case value.Number:
		if n, err := strconv.ParseInt(string(v), 10, 64); err != nil {
			return builtin("decimal")
		} else if n != int64(int32(n)) {
			return builtin("long")
		}
		return builtin("int")
	}
	return builtin("string")
}

// untyped finishes the start tag of an element in the namespace home, and writes v by its own shape.
func (e *Encoder) untyped(home string, declaration *Element, v value.Value) {
	member := memberElement
	if declaration.Type == foreignType {
		member = foreignElement
	}
	switch v := v.(type) {
	case *value.Object:
		e.untypedObject(home, member, v)
	case value.List:
		if e.Encoding != Literal {
			e.array(anyArray, false, v)
			return
		}
		e.attr(kindName, "list")
		e.Raw(">")
		e.items(xml.Name{Space: home, Local: "item"}, member, v)
	default:
		if _, isString := v.(value.String); !isString || e.Encoding != Literal || declaration != member && member == memberElement {
			e.typeAttr(scalarType(v))
		}
		e.text(textOf(nil), declaration.preset, v)
	}
}

func (e *Encoder) untypedObject(home string, member *Element, object *value.Object) {
	var text value.Value
	var children []value.Member
	for key, v := range object.All() {
		s, isString := v.(value.String)
		_, isScalar := value.Text(v)
		switch name, isAttribute := attributeName(key); {
		case isAttribute && isString:
			e.attr(name, string(s))
		case key == value.TextKey && isScalar:
			text = v
		case key == value.TypeKey && isString:
			e.foreignTypeAttr(string(s))
		default:
			children = append(children, value.Member{Key: key, Value: v})
		}
	}
	if _, named := object.Get(value.TypeKey).(value.String); !named && e.Encoding != Literal {
		e.typeAttr(structType)
	} else if children == nil && member == memberElement && e.depth > 1 && (object.Len() == 0 || object.Len() == 1 && text != nil) {
		e.attr(kindName, "object")
	}
	if text == nil {
		text = value.String("")
	}
	e.text(textOf(nil), preset{}, text)
	for _, child := range children {
		e.enter(child.Key, -1)
		e.untypedMember(nameOf(child.Key, home), member, child.Value)
		e.leave()
	}
}

// untypedMember writes a list as repeated elements, unless a reader could not tell that it was one.
func (e *Encoder) untypedMember(name xml.Name, member *Element, v value.Value) {
	if list, ok := v.(value.List); ok && e.Encoding == Literal && (len(list) > 1 || member == foreignElement) {
		e.items(name, member, list)
	} else {
		e.element(name, member, v)
	}
}

// foreignTypeAttr writes an xsi:type that the contract does not define.
func (e *Encoder) foreignTypeAttr(key string) {
	name, ok := ParseClark(key)
	if !ok || !xmlin.IsNCName(name.Local) {
		var keys []string
		for _, t := range e.set.named {
			keys = append(keys, t.key)
		}
		e.fail(value.TypeKey, "the contract has no type %q%s; write one from elsewhere as {namespace}name", key, finding.Suggest(key, keys))
	}
	e.qnameAttr(xsiType, name, "")
}
