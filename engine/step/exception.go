package step

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"castile/engine/model"
	"castile/expr"
	"castile/task"
	"castile/value"
)

// A fault is a task.Fault as it is stored.
type fault struct {
	Names   []string    `json:"names,omitempty"`
	Code    string      `json:"code,omitzero"`
	Message string      `json:"message,omitzero"`
	Detail  value.Value `json:"detail,omitzero"`
}

func (f *fault) name() string {
	if len(f.Names) == 0 {
		return f.Code
	}
	return f.Names[0]
}

func (f *fault) answersTo(name string) bool {
	return slices.ContainsFunc(f.Names, func(own string) bool { return strings.EqualFold(own, name) })
}

func (f *fault) String() string {
	if f.name() == "" || f.Message == "" {
		return f.name() + f.Message
	}
	return f.name() + ": " + f.Message
}

// FaultValue is what formulas read as `fault`.
func FaultValue(f *task.Fault) value.Value { return (*fault)(f).value() }

func (f *fault) value() value.Value {
	if f == nil {
		return nil
	}
	return value.ObjectOf(
		textMember("name", f.name()), textMember("code", f.Code), textMember("message", f.Message),
		value.Member{Key: "detail", Value: f.Detail},
	)
}

// A handler is the way out of an activity for an exception: exception edges or an error boundary event.
type handler struct {
	at       *token
	edges    []*model.Edge
	boundary *model.Node
}

// raise takes the nearest path for t.Fault.
func (s *State) raise(t *token) error {
	h, err := s.findHandler(t)
	if err != nil {
		return err
	}
	if h == nil {
		return s.uncaught(t)
	}
	s.logException(t)
	if t.Forks {
		s.remove(t)
	} else {
		s.unwind(t, h.at)
	}
	catcher := h.at.frame.scope
	catcher.Fault = t.Fault
	s.touch(catcher)
	if h.boundary != nil {
		s.launch(h.at.parent, asActivity, starting, h.boundary).setFired(t.Fault.value())
	}
	for _, e := range h.edges {
		s.take(h.at, e)
	}
	return nil
}

// raiseThrown raises what a script threw, if there is a path for it. Any other failure of a script is returned.
func (s *State) raiseThrown(t *token, failure error) error {
	thrown, ok := errors.AsType[*expr.Error](failure)
	if !ok || thrown.Thrown == "" {
		return failure
	}
	t.Fault = &fault{Names: []string{thrown.Thrown}, Code: thrown.Thrown, Message: thrown.Message}
	if h, err := s.findHandler(t); h == nil {
		t.Fault = nil
		return cmp.Or(err, failure)
	}
	t.Phase = raising
	return nil
}

func (s *State) logException(t *token) {
	s.log(t, Event{Kind: ExceptionRaised, Name: t.Fault.name(), Message: t.Fault.Message, Value: t.Fault.Detail})
}

// unwind removes the tokens from t up to last. Their activities end in exception, and those beside them are terminated.
func (s *State) unwind(t, last *token) {
	for ; ; t = t.parent {
		s.clear(t)
		s.endActivity(t, "exception")
		s.remove(t)
		if t == last {
			return
		}
	}
}

func (s *State) uncaught(t *token) error {
	switch {
	case t.Fatal:
		s.logException(t)
		for t := t; t != s.root; t = t.parent {
			s.unwind(t, t)
		}
		s.Uncaught = t.Fault
		s.finish(Failed, Event{Name: t.Fault.name(), Message: t.Fault.Message})
		return nil
	case t.Forks:
		s.note(t, "%s, and no exception path takes it", t.Fault)
		s.remove(t)
		return nil
	case t.Call != nil && s.retryTransient(t):
		return nil
	}
	return trouble(FaultIncident, "%s", t.Fault)
}

func (s *State) findHandler(thrower *token) (*handler, error) {
	for t := thrower; t != nil; t = t.parent {
		if t.Role != asActivity {
			continue
		}
		if h, err := s.handlerAt(t, thrower); h != nil || err != nil {
			return h, err
		}
	}
	return nil, nil
}

// handlerAt tries what names or tests the fault before what catches everything, and edges before boundary events.
// The first edge that matches wins. Others that say just the same are a fork, unless the split is exclusive.
func (s *State) handlerAt(t, thrower *token) (*handler, error) {
	env := s.envOf(t)
	env.fault = thrower.Fault
	var specific, general, fallback []*model.Edge
	for _, e := range t.node.Exceptions {
		switch spec := s.specIn(thrower.Adopts, t.frame, e); {
		case spec.Otherwise:
			fallback = append(fallback, e)
		case spec.Exception != "":
			if thrower.Fault.answersTo(spec.Exception) && (len(specific) == 0 || specific[0].Exception == spec.Exception) {
				specific = append(specific, e)
			}
		case spec.Condition == nil:
			general = append(general, e)
		case len(specific) == 0:
			holds, err := env.holds(spec.Condition)
			if err != nil {
				return nil, err
			}
			if holds {
				specific = append(specific, e)
			}
		}
	}
	named, unnamed := errorBoundaries(t.node, thrower.Fault)
	for _, h := range []handler{{t, specific, nil}, {t, nil, named}, {t, general, nil}, {t, nil, unnamed}, {t, fallback, nil}} {
		if t.node.Split == model.ExclusiveSplit {
			h.edges = h.edges[:min(1, len(h.edges))]
		}
		if len(h.edges) > 0 || h.boundary != nil {
			return &h, nil
		}
	}
	return nil, nil
}

// errorBoundaries returns the first boundary event that names f, and the first that catches every error.
func errorBoundaries(node *model.Node, f *fault) (named, unnamed *model.Node) {
	for _, boundary := range slices.Backward(node.Boundaries) {
		switch trigger := boundary.Trigger; {
		case trigger == nil || trigger.Kind != model.ErrorTrigger:
		case trigger.Name == "":
			unnamed = boundary
		case f.answersTo(trigger.Name):
			named = boundary
		}
	}
	return named, unnamed
}
