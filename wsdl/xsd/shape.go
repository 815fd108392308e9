package xsd

import (
	"slices"

	"castile/value"
)

// Shape describes the values of t. The result is shared, may have cycles, and must not be changed.
func (s *Set) Shape(t *Type) *value.Type {
	s.shapesMu.Lock()
	defer s.shapesMu.Unlock()
	return s.shape(t)
}

func (s *Set) shape(t *Type) *value.Type {
	if known := s.shapes[t]; known != nil {
		return known
	}
	shape := &value.Type{Kind: value.RecordKind, Name: t.Name.Local}
	s.shapes[t] = shape
	switch {
	case t.form == untypedForm:
		shape.Kind, shape.Name = value.AnyKind, ""
	case t.form == arrayForm:
		shape.Kind, shape.Item = value.ListKind, s.shape(t.item.Type)
		for range t.rank - 1 {
			shape.Item = listOf(shape.Item)
		}
	case t.form != declaredForm:
		shape.Open = true
	case t.scalar():
		if *shape = *t.text.shape(); t.Name.Space != Namespace {
			shape.Name = t.Name.Local
		}
	default:
		s.recordShape(t, shape)
	}
	return shape
}

func (s *Set) recordShape(t *Type, shape *value.Type) {
	shape.Open = len(t.wildcards) > 0 || t.anyAttribute || len(t.derived) > 0
	for _, a := range t.attributes {
		shape.Fields = append(shape.Fields, value.Field{Name: a.key, Type: a.text.shape(), Required: a.required && !a.preset.fixed})
	}
	if t.text != nil || t.mixed {
		shape.Fields = append(shape.Fields, value.Field{Name: value.TextKey, Type: textOf(t).shape()})
	}
	for _, f := range t.fields {
		item := s.shape(f.element.Type)
		if f.repeats() {
			item = listOf(item)
		}
		shape.Fields = append(shape.Fields, value.Field{Name: f.key, Type: item, Required: f.min > 0})
	}
}

func listOf(item *value.Type) *value.Type { return &value.Type{Kind: value.ListKind, Item: item} }

var temporalKinds = map[string]value.Kind{"date": value.DateKind, "time": value.TimeKind, "dateTime": value.DateTimeKind}

func (s *simple) shape() *value.Type {
	shape := &value.Type{Kind: value.StringKind, Values: slices.Clip(s.enumeration)}
	switch s.primitive {
	case booleanKind:
		shape.Kind = value.BooleanKind
	case integerKind:
		shape.Kind = value.IntegerKind
	case decimalKind, floatKind:
		shape.Kind = value.DecimalKind
	case listKind:
		return listOf(s.item.shape())
	case unionKind:
		return &value.Type{Kind: value.AnyKind}
	}
	if kind, ok := temporalKinds[s.builtin]; ok {
		shape.Kind = kind
	}
	return shape
}
