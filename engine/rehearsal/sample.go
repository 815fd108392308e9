package rehearsal

import (
	"regexp"
	"slices"
	"time"

	"castile/engine/model"
	"castile/value"
)

// input returns the given input with a sample for each parameter that it lacks and that has no initial value.
func (s *stage) input(process *model.Process) *value.Object {
	input := value.NewObject(len(process.Params))
	for _, param := range process.Params {
		if param.Mode&model.In != 0 && (param.Initial == nil || s.sometimes(2)) {
			input.Set(param.Name, s.sample(param.Type, s.hintsFor(process)[param.Name], 0))
		}
	}
	for name, v := range s.options.Input.All() {
		input.Set(name, v)
	}
	return input
}

// vary returns, when exploring, values for some of the form's fields that decide the route. No form means all fields.
func (s *stage) vary(id string, form *value.Type) *value.Object {
	if !s.explore {
		return nil
	}
	process, data := s.def.Process(id), value.NewObject(2)
	for _, field := range process.Fields {
		literals, decides := s.hintsFor(process)[field.Name]
		if decides && (form == nil || form.Field(field.Name) != nil) && s.sometimes(2) {
			data.Set(field.Name, s.sample(field.Type, literals, 0))
		}
	}
	return data
}

// hints holds, for each name that a condition reads, the values that those conditions mention.
type hints map[string][]value.Value

var literal = regexp.MustCompile(`"([^"]*)"|'([^']*)'|\b(\d+(?:\.\d+)?)\b`)

func (s *stage) hintsFor(process *model.Process) hints {
	if s.hints[process] != nil {
		return s.hints[process]
	}
	h := hints{}
	for _, e := range process.Edges {
		h.learn(e.Condition)
	}
	for _, node := range process.Nodes {
		if node.Trigger != nil {
			h.learn(node.Trigger.Condition)
		}
	}
	s.hints[process] = h
	return h
}

func (h hints) learn(condition *model.Formula) {
	if condition == nil || condition.Program == nil {
		return
	}
	for _, name := range condition.Program.Reads() {
		h[name] = append(h[name], literalsIn(condition)...)
	}
}

// literalsIn returns the texts and numbers that a condition mentions.
func literalsIn(condition *model.Formula) []value.Value {
	var literals []value.Value
	for _, match := range literal.FindAllStringSubmatch(condition.Program.Source(), -1) {
		n, err := value.ParseNumber(match[3])
		if err != nil {
			literals = append(literals, value.String(match[1]+match[2]))
			continue
		}
		one := value.Int(1).Decimal() // a boundary needs a value on each side of it
		literals = append(literals, n, value.FromDecimal(n.Decimal().Add(one)), value.FromDecimal(n.Decimal().Sub(one)))
	}
	return literals
}

// sampleDepth is where samples of recursive types stop.
const sampleDepth = 4

// sample returns a plain value of type t. When exploring, it is often one of the literals instead.
func (s *stage) sample(t *value.Type, literals []value.Value, depth int) value.Value {
	switch {
	case t == nil:
	case t.Kind == value.ListKind:
		list := value.List{}
		for depth < sampleDepth && len(list) < 2 && !s.sometimes(4) {
			list = append(list, s.sample(t.Item, literals, depth+1))
		}
		return list
	case t.Kind == value.RecordKind && depth > sampleDepth:
		return value.Null{}
	case t.Kind == value.RecordKind:
		record := value.NewObject(len(t.Fields))
		for _, field := range t.Fields {
			if field.Required || depth < 2 {
				record.Set(field.Name, s.sample(field.Type, literals, depth+1))
			}
		}
		return record
	}
	var fitting []value.Value
	for _, v := range slices.Concat(scalars(t), literals) {
		if v, err := t.Convert(v); err == nil {
			fitting = append(fitting, v)
		}
	}
	switch {
	case len(fitting) == 0:
		return value.Null{}
	case s.explore:
		return oneOf(s.random, fitting)
	}
	return fitting[0]
}

// scalars returns values of a simple type, the plainest first.
func scalars(t *value.Type) []value.Value {
	if t == nil {
		t = &value.Type{}
	}
	var members []value.Value
	for _, member := range t.Values {
		members = append(members, value.String(member))
	}
	switch t.Kind {
	case value.BooleanKind:
		return append(members, value.Bool(true), value.Bool(false))
	case value.IntegerKind, value.DecimalKind:
		return append(members, value.Int(1), value.Int(0), value.Int(3))
	case value.DateKind:
		return append(members, value.String(epoch.Format(time.DateOnly)))
	case value.TimeKind:
		return append(members, value.String(epoch.Format(time.TimeOnly)))
	case value.DateTimeKind:
		return append(members, value.String(epoch.Format(time.RFC3339)))
	}
	return append(members, value.String("sample"))
}
