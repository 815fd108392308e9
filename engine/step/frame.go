package step

import (
	"fmt"
	"slices"

	"castile/engine/model"
	"castile/value"
)

// A frame is the data of one run of a process, which its blocks share.
type frame struct {
	scope    *token
	process  *model.Process
	depth    int // of subflows
	values   []value.Value
	written  []bool // the field is in State.written
	byName   map[string]*model.Field
	watchers []*token // conditional events that wait for a write
}

func newFrame(scope *token, process *model.Process) *frame {
	count := len(process.Fields)
	f := &frame{scope: scope, process: process, values: make([]value.Value, count), written: make([]bool, count)}
	if caller := scope.parent.frame; caller != nil {
		f.depth = caller.depth + 1
	}
	const mapFrom = 24 // fields; fewer are quicker to scan than to index
	if count >= mapFrom {
		f.byName = make(map[string]*model.Field, count)
		for _, field := range process.Fields {
			f.byName[field.Name] = field
		}
	}
	return f
}

// field returns nil for an unknown name, and for every name in an orphan's frame, which has no data.
func (f *frame) field(name string) *model.Field {
	if f.byName != nil {
		return f.byName[name]
	}
	for _, field := range f.process.Fields[:len(f.values)] {
		if field.Name == name {
			return field
		}
	}
	return nil
}

func (f *frame) data() *value.Object {
	data := value.NewObject(len(f.values))
	for i, v := range f.values {
		data.Set(f.process.Fields[i].Name, v)
	}
	return data
}

func (f *frame) output() *value.Object {
	output := value.NewObject(len(f.process.Params))
	for _, param := range f.process.Params {
		if param.Mode&model.Out != 0 {
			output.Set(param.Name, f.values[param.Index])
		}
	}
	return output
}

func (s *State) store(f *frame, field *model.Field, v value.Value) {
	if !f.written[field.Index] {
		f.written[field.Index] = true
		s.written = append(s.written, fieldRef{f, field.Index, f.values[field.Index]})
	}
	f.values[field.Index] = v
}

// initialize gives their initial values to the fields that the input does not set. One that fails stays at its zero.
func (s *State) initialize(scope *token, input *value.Object) (failure error) {
	env := s.envOf(scope)
	for _, field := range scope.frame.process.Fields {
		if field.Initial == nil || input.Get(field.Name) != nil {
			continue
		}
		v, err := env.eval(field.Initial)
		if err == nil {
			v, err = fit(field, nil, v)
		}
		if err == nil {
			s.store(scope.frame, field, v)
		} else if failure == nil {
			failure = fmt.Errorf("the initial value of %s: %w", field.Name, err)
		}
	}
	return failure
}

// checkInput converts input to the types of the process's parameters.
func checkInput(process *model.Process, input *value.Object) (*value.Object, error) {
	if err := checkSize(input); err != nil {
		return nil, fmt.Errorf("the input of %s: %w", process.ID, err)
	}
	converted, err := process.Input.Convert(input)
	if err != nil {
		return nil, fmt.Errorf("the input of %s: %w", process.ID, err)
	}
	return converted.(*value.Object), nil
}

// withZeros returns input with a zero for each required parameter that it lacks.
func withZeros(process *model.Process, input *value.Object) *value.Object {
	filled := merged(nil, input)
	for _, param := range process.Input.Fields {
		if param.Required && filled.Get(param.Name) == nil {
			filled.Set(param.Name, param.Type.Zero())
		}
	}
	return filled
}

// merged returns a new object with the members of both. Those of over win.
func merged(under, over *value.Object) *value.Object {
	both := value.NewObject(under.Len() + over.Len())
	for _, o := range []*value.Object{under, over} {
		for key, v := range o.All() {
			both.Set(key, v)
		}
	}
	return both
}

// fit converts v to what field may hold in place of old.
func fit(field *model.Field, old, v value.Value) (value.Value, error) {
	err := checkSize(v)
	if err == nil {
		v, err = field.Type.ConvertChanged(old, v)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field.Name, err)
	}
	return v, nil
}

// maxParts bounds a stored value. Values share their parts, so a few steps could build one too large to write out.
const maxParts = 10_000_000

// checkSize refuses a value that could not be stored and read back.
func checkSize(v value.Value) error {
	if budget := maxParts; !within(v, value.MaxDepth, &budget) {
		return fmt.Errorf("the value is nested more than %d deep or has more than %d parts", value.MaxDepth, maxParts)
	}
	return nil
}

func within(v value.Value, depth int, budget *int) bool {
	*budget--
	switch v := v.(type) {
	case value.List:
		return depth > 0 && !slices.ContainsFunc(v, func(item value.Value) bool { return !within(item, depth-1, budget) })
	case *value.Object:
		for _, member := range v.All() {
			if !within(member, depth-1, budget) {
				return false
			}
		}
		return depth > 0
	}
	return *budget >= 0
}
