package worklist

import (
	"slices"
	"strings"

	"castile/engine/step"
	"castile/internal/errkind"
	"castile/internal/wire"
	"castile/value"
)

// A Form is a record of the data fields that completing an item may set.
// Types may contain themselves, so in JSON it is a table in which they refer to each other by position, from 1.
type Form struct{ Type *value.Type }

type flatType struct {
	Kind   value.Kind  `json:"kind"`
	Name   string      `json:"name"`
	Values []string    `json:"values"`
	Item   int         `json:"item"`
	Fields []flatField `json:"fields"`
	Open   bool        `json:"open"`
}

type flatField struct {
	Name     string `json:"name"`
	Type     int    `json:"type"`
	Required bool   `json:"required"`
}

// MarshalJSON implements json.Marshaler.
func (f Form) MarshalJSON() ([]byte, error) {
	var types []*value.Type
	positions := map[*value.Type]int{nil: 0}
	position := func(t *value.Type) int {
		if _, known := positions[t]; !known {
			types = append(types, t)
			positions[t] = len(types)
		}
		return positions[t]
	}
	var table []flatType
	for position(f.Type); len(table) < len(types); {
		t := types[len(table)]
		flat := flatType{Kind: t.Kind, Name: t.Name, Values: t.Values, Item: position(t.Item), Open: t.Open}
		for _, field := range t.Fields {
			flat.Fields = append(flat.Fields, flatField{field.Name, position(field.Type), field.Required})
		}
		table = append(table, flat)
	}
	return wire.Marshal(table)
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *Form) UnmarshalJSON(data []byte) error {
	var table []flatType
	if err := wire.Unmarshal(data, &table); err != nil {
		return err
	}
	types := make([]value.Type, len(table))
	at := func(position int) *value.Type {
		if position < 1 || position > len(types) {
			return nil
		}
		return &types[position-1]
	}
	for i, flat := range table {
		types[i] = value.Type{Kind: flat.Kind, Name: flat.Name, Values: flat.Values, Item: at(flat.Item), Open: flat.Open}
		for _, field := range flat.Fields {
			types[i].Fields = append(types[i].Fields, value.Field{Name: field.Name, Type: at(field.Type), Required: field.Required})
		}
	}
	f.Type = at(1)
	return nil
}

// A Result is what a person completes an item with.
type Result struct {
	Data   *value.Object `json:"data,omitzero" required:"false" doc:"New values for the task's fields"`
	Choose []string      `json:"choose,omitempty" doc:"For a decision, the ids or names of the transitions to take"`
}

// check refuses what the engine would, so that a person learns of a mistake even when the engine is out of reach.
func (item *Item) check(result Result) error {
	for name, v := range result.Data.All() {
		field := item.Form.Type.Field(name)
		if field == nil {
			return errkind.Errorf(ErrInvalid, "%s: %s does not let a person set this; `castile tasks show` lists its fields", name, item.Name)
		}
		if _, err := field.Type.Convert(v); err != nil {
			return errkind.Errorf(ErrInvalid, "%s: %v", name, err)
		}
	}
	if len(item.Choices) == 0 && len(result.Choose) > 0 {
		return errkind.Errorf(ErrInvalid, "%s is a task, with no exit to choose", item.Name)
	}
	chosen := map[string]bool{}
	for _, name := range result.Choose {
		matches := item.choicesCalled(name)
		if len(matches) != 1 {
			return errkind.Errorf(ErrInvalid, "%q does not name one exit of %s; its exits are %s", name, item.Name, item.exits())
		}
		chosen[matches[0].Transition] = true
	}
	switch {
	case len(chosen) == 0 && len(item.Choices) > 0:
		return errkind.Errorf(ErrInvalid, "%s needs a choice; its exits are %s", item.Name, item.exits())
	case len(chosen) > 1 && !item.Several:
		return errkind.Errorf(ErrInvalid, "%s takes only one exit", item.Name)
	}
	return nil
}

func (d *Detail) choicesCalled(name string) []step.Choice {
	if i := slices.IndexFunc(d.Choices, func(c step.Choice) bool { return c.Transition == name }); i >= 0 {
		return d.Choices[i : i+1]
	}
	return slices.DeleteFunc(slices.Clone(d.Choices), func(c step.Choice) bool { return !strings.EqualFold(c.Name, name) })
}

func (d *Detail) exits() string {
	exits := make([]string, len(d.Choices))
	for i, choice := range d.Choices {
		exits[i] = choice.Transition + " (" + choice.Name + ")"
	}
	return strings.Join(exits, ", ")
}
