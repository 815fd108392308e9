package step

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"castile/engine/model"
	"castile/expr"
	"castile/value"
)

// An env is what a token's formulas can see. Writes are visible to them at once, and to all else after commit.
type env struct {
	state  *State
	token  *token
	fault  *fault // stands in for the frame's while an exception path is being chosen
	staged []write
	read   *value.Object // what has been looked up, if an oracle wants to know
}

type write struct {
	field *model.Field
	value value.Value
}

func (s *State) envOf(t *token) *env {
	e := &env{state: s, token: t, fault: t.frame.scope.Fault}
	if s.oracle != nil {
		e.read = value.NewObject(2)
	}
	return e
}

// Now implements expr.Env.
func (e *env) Now() time.Time { return e.state.now }

// Lookup implements expr.Env.
func (e *env) Lookup(name string) (value.Value, bool) {
	v, known := e.find(name)
	if e.read != nil {
		e.read.Set(name, v)
	}
	return v, known
}

// find looks among the data fields, then the loop items from the innermost out, then the engine's own names.
func (e *env) find(name string) (value.Value, bool) {
	f := e.token.frame
	if field := f.field(name); field != nil {
		if i := e.stagedAt(field); i >= 0 {
			return e.staged[i].value, true
		}
		return f.values[field.Index], true
	}
	for t := e.token; t != nil && t.frame == f; t = t.parent {
		if v := t.Locals.Get(name); v != nil {
			return v, true
		}
	}
	return e.builtin(name)
}

func (e *env) builtin(name string) (value.Value, bool) {
	t := e.token
	switch name {
	case "reply", "message":
		return t.Reply, true
	case "replyHeaders":
		return merged(nil, t.Headers), true
	case "fault":
		return e.fault.value(), true
	case "instance":
		return value.ObjectOf(textMember("id", e.state.id), textMember("conversation", e.state.conversation())), true
	case "call":
		if t.Call != nil {
			return value.ObjectOf(textMember("id", t.Call.ID)), true
		}
	case "request":
		if t.Call != nil {
			return t.Call.Input, true
		}
	case "ACTIVITY_ACTIVATED_TIME", "ACTIVITY_ACCEPTED_TIME", "shark_activity_created_time":
		return t.Since.text(), true
	case "PROCESS_STARTED_TIME":
		return t.frame.scope.Since.text(), true
	}
	return nil, false
}

func textMember(key, text string) value.Member {
	return value.Member{Key: key, Value: value.String(text)}
}

func located(f *model.Formula, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", f.Pos, err)
}

func broken(f *model.Formula) error { return located(f, errors.New(f.Problem)) }

// eval gives undefined for no formula.
func (e *env) eval(f *model.Formula) (value.Value, error) {
	if f == nil {
		return nil, nil
	}
	if f.Program == nil {
		return nil, broken(f)
	}
	v, err := f.Program.Eval(e) // its limits are within those of checkSize
	return v, located(f, err)
}

// holds is true for no formula.
func (e *env) holds(f *model.Formula) (bool, error) {
	if f == nil {
		return true, nil
	}
	if f.Program == nil {
		return false, broken(f)
	}
	holds, err := f.Program.Test(e)
	return holds, located(f, err)
}

// object evaluates a formula that must give an object, or nothing.
func (e *env) object(f *model.Formula) (*value.Object, error) {
	v, err := e.eval(f)
	object, ok := v.(*value.Object)
	if err == nil && !ok && v != nil {
		err = located(f, fmt.Errorf("expected an object, found %s", value.Describe(v)))
	}
	return object, err
}

func (e *env) stagedAt(field *model.Field) int {
	return slices.IndexFunc(e.staged, func(w write) bool { return w.field == field })
}

func (e *env) set(name string, v value.Value) error {
	field := e.token.frame.field(name)
	if field == nil {
		unknown := &expr.UnknownNameError{Name: name}
		for _, field := range e.token.frame.process.Fields {
			unknown.Known = append(unknown.Known, field.Name)
		}
		return fmt.Errorf("only a data field can be set: %w", unknown)
	}
	v, err := fit(field, e.token.frame.values[field.Index], v)
	if err != nil {
		return err
	}
	if i := e.stagedAt(field); i >= 0 {
		e.staged[i].value = v
	} else {
		e.staged = append(e.staged, write{field, v})
	}
	return nil
}

// setTarget stores v where an assignment says.
func (e *env) setTarget(a model.Assignment, v value.Value) error {
	if a.Target == nil {
		return broken(a.Value)
	}
	root, _ := e.find(a.Target.Root())
	root, err := a.Target.Set(root, v, e)
	if err == nil {
		err = e.set(a.Target.Root(), root)
	}
	return located(a.Value, err)
}

func (e *env) commit() {
	s, t := e.state, e.token
	for _, w := range e.staged {
		event := Event{Kind: DataWritten, Name: w.field.Name, Value: w.value}
		if path, items := appended(t.frame.values[w.field.Index], w.value); items != nil {
			event.State, event.Message, event.Value = "appended", strings.Join(path, "."), items
		}
		s.store(t.frame, w.field, w.value)
		s.log(t, event)
	}
	if len(e.staged) > 0 {
		s.wakeWatchers(t.frame)
	}
}

// assign runs all the assignments in order, or none.
func (s *State) assign(t *token, assignments []model.Assignment) error {
	if len(assignments) == 0 {
		return nil
	}
	env := s.envOf(t)
	for _, a := range assignments {
		v, err := env.eval(a.Value)
		if err == nil {
			err = env.setTarget(a, v)
		}
		if err != nil {
			return err
		}
	}
	env.commit()
	return nil
}

func (s *State) runScript(t *token, script *model.Formula) error {
	if script.Program == nil {
		return broken(script)
	}
	env := s.envOf(t)
	_, writes, err := script.Program.Run(env)
	if err != nil {
		return located(script, err)
	}
	for _, w := range writes {
		if err := env.set(w.Key, w.Value); err != nil {
			return located(script, err)
		}
	}
	env.commit()
	return nil
}

// stage checks data that came with a command, and returns it ready to commit.
func (s *State) stage(t *token, data *value.Object) (*env, error) {
	env := s.envOf(t)
	for name, v := range data.All() {
		if err := env.set(name, v); err != nil {
			return nil, reject(Invalid, "%v", err)
		}
	}
	return env, nil
}
