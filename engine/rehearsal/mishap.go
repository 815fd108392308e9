package rehearsal

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"castile/engine/model"
	"castile/engine/step"
	"castile/task"
	"castile/value"
)

const rehearsed = "raised by the rehearsal"

// mishap returns a fault that the step or a block around it has a path for, if the step is to stray.
func (s *stage) mishap(a *actor, at *model.Node) *task.Fault {
	if !s.strays(at) {
		return nil
	}
	var faults []*task.Fault
	for node := at; node != nil; node = s.blocks[node.Graph] {
		for _, e := range node.Exceptions {
			if e.Condition == nil {
				faults = append(faults, s.faultCalled(e.Exception, at.Call))
			} else if fault := s.faultFor(e.Condition, a.State.Data(), at.Call); fault != nil {
				faults = append(faults, fault)
			}
		}
		for _, boundary := range node.Boundaries {
			if boundary.Trigger != nil && boundary.Trigger.Kind == model.ErrorTrigger {
				faults = append(faults, s.faultCalled(boundary.Trigger.Name, at.Call))
			}
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return oneOf(s.random, faults)
}

// faultCalled gives a fault that the call declares a sample for its detail. With no name, any declared one will do.
func (s *stage) faultCalled(name string, call *model.Call) *task.Fault {
	if name == "" && call != nil && len(call.Faults()) > 0 {
		name = oneOf(s.random, call.Faults())
	}
	name = cmp.Or(name, "error")
	fault := &task.Fault{Names: []string{name}, Code: name, Message: rehearsed}
	if detail := call.Detail(name); detail != nil {
		fault.Detail = s.sample(detail, nil, 0)
	}
	return fault
}

// detailPath matches a path into a fault's detail, and after it the bracket that makes its last part a method.
var detailPath = regexp.MustCompile(`\bfault\.detail((?:\??\.\w+)+)(\(?)`)

// faultFor looks, among faults made of a condition's own literals, for one that satisfies it. Only a service's has a detail.
func (s *stage) faultFor(condition *model.Formula, data *value.Object, call *model.Call) *task.Fault {
	const tries = 100
	if condition.Program == nil {
		return nil
	}
	literals := append(literalsIn(condition), value.Bool(true))
	text := func() string {
		text, _ := value.Text(oneOf(s.random, literals))
		return text
	}
	for range tries {
		fault := s.faultCalled(text(), call)
		fault.Message = cmp.Or(text(), rehearsed)
		for _, match := range detailPath.FindAllStringSubmatch(condition.Program.Source(), -1) {
			if path := strings.Split(strings.ReplaceAll(match[1], "?", ""), ".")[1:]; call != nil {
				fault.Detail = withPath(fault.Detail, path[:len(path)-len(match[2])], oneOf(s.random, literals))
			}
		}
		if holds, _ := condition.Program.Test(trial{data, fault, s.now}); holds {
			return fault
		}
	}
	return nil
}

func withPath(v value.Value, path []string, leaf value.Value) value.Value {
	if len(path) == 0 {
		return leaf
	}
	object, _ := v.(*value.Object)
	return object.With(path[0], withPath(object.Get(path[0]), path[1:], leaf))
}

// A trial is what an exception path's condition would see.
type trial struct {
	data  *value.Object
	fault *task.Fault
	now   time.Time
}

func (t trial) Now() time.Time { return t.now }

func (t trial) Lookup(name string) (value.Value, bool) {
	if v := t.data.Get(name); v != nil || name != "fault" {
		return v, v != nil
	}
	return step.FaultValue(t.fault), true
}
