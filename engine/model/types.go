package model

import (
	"errors"

	"castile/value"
	"castile/xpdl"
)

var basicKinds = map[xpdl.TypeKind]value.Kind{
	xpdl.String: value.StringKind, xpdl.Performer: value.StringKind, xpdl.Boolean: value.BooleanKind,
	xpdl.Integer: value.IntegerKind, xpdl.Float: value.DecimalKind,
	xpdl.Date: value.DateKind, xpdl.Time: value.TimeKind, xpdl.DateTime: value.DateTimeKind,
}

// valueType returns nil for a type that admits anything, or of which nothing is known.
func (c *compiler) valueType(source *xpdl.Type) *value.Type { return c.namedType(source, "") }

func (c *compiler) namedType(source *xpdl.Type, name string) *value.Type {
	if t, seen := c.types[source]; seen || source == nil {
		return t
	}
	// A record or list may contain itself, so it is remembered before its parts are compiled.
	t := &value.Type{Kind: basicKinds[source.Kind], Name: name}
	switch source.Kind {
	case xpdl.Declared:
		if source.Declaration == nil {
			return nil
		}
		return c.namedType(source.Declaration.Type, source.Name)
	case xpdl.Enumeration:
		t.Kind, t.Values = value.StringKind, source.Values
	case xpdl.Array, xpdl.List:
		c.types[source], t.Kind = t, value.ListKind
		t.Item = c.valueType(source.Item)
	case xpdl.Record:
		c.types[source], t.Kind = t, value.RecordKind
		for _, member := range source.Members {
			if member.Name == "" { // as in standard XPDL, so any key may be the one meant
				t.Open = true
			} else {
				t.Fields = append(t.Fields, value.Field{Name: member.Name, Type: c.valueType(member.Type)})
			}
		}
	case xpdl.Schema, xpdl.External:
		t = c.schemaType(source)
	}
	if t != nil && t.Kind == "" {
		t = nil
	}
	c.types[source] = t
	return t
}

var errNoServices = errors.New("its WSDL or schema is not loaded; check the folder that holds both")

func (c *compiler) schemaType(source *xpdl.Type) *value.Type {
	var t *value.Type
	err := errNoServices
	switch {
	case c.Services == nil:
	case source.Kind == xpdl.Schema:
		t, err = c.Services.InlineType(source.Pos, source.Schema)
	default:
		t, err = c.Services.ExternalType(source.Pos, source.Reference.Location, source.Reference.Xref)
	}
	if err != nil {
		c.warn("untyped", source.Pos, "data of this type is not checked: %v", err)
		return nil
	}
	return t
}

// record returns a type with those fields, none of them required.
func record(fields ...value.Field) *value.Type {
	return &value.Type{Kind: value.RecordKind, Fields: fields}
}

func isKind(t *value.Type, kind value.Kind) bool { return t != nil && t.Kind == kind }

func isUntyped(t *value.Type) bool { return t == nil || t.Kind == value.AnyKind }

var (
	stringType   = &value.Type{Kind: value.StringKind}
	integerType  = &value.Type{Kind: value.IntegerKind}
	dateTimeType = &value.Type{Kind: value.DateTimeKind}
)
