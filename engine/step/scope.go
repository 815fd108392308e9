package step

import (
	"crypto/sha256"
	"fmt"

	"castile/engine/model"
	"castile/value"
)

// scope returns the nearest scope above t.
func (t *token) scope() *token {
	for t = t.parent; t.Role != asScope; {
		t = t.parent
	}
	return t
}

// openProcess starts a run of a process, with data of its own, below caller.
func (s *State) openProcess(caller *token, process *model.Process, version int64, input *value.Object) *token {
	scope := s.launch(caller, asScope, opening, nil)
	scope.Process, scope.Version, scope.Reply = process.ID, version, input
	scope.frame = newFrame(scope, process)
	for _, field := range process.Fields {
		v := input.Get(field.Name)
		if v == nil {
			v = field.Type.Zero()
		}
		s.store(scope.frame, field, v)
	}
	return scope
}

func (s *State) open(scope *token) error {
	input, _ := scope.Reply.(*value.Object)
	if err := s.initialize(scope, input); err != nil {
		return err
	}
	s.enterProcess(scope)
	return nil
}

func (s *State) enterProcess(scope *token) {
	scope.Phase, scope.Reply = waiting, nil
	if scope.Fired {
		s.resume(scope.first, starting) // the start event that Start named
	} else {
		s.enter(scope, scope.frame.process.Body)
	}
}

// enter starts a graph plainly. If it has only triggered starts, the caller stands in for the first one's trigger.
func (s *State) enter(scope *token, graph *model.Graph) {
	for _, node := range graph.Starts {
		s.launch(scope, asActivity, starting, node)
	}
	if len(graph.Starts) == 0 && len(graph.Triggered) > 0 {
		s.launch(scope, asActivity, starting, graph.Triggered[0]).setFired(nil)
	}
	s.destabilize(scope)
}

func (s *State) callSubflow(t *token) error {
	callee := t.spec.Subflow.Process
	given, err := s.envOf(t).object(t.spec.Subflow.Input)
	if err != nil {
		return err
	}
	input, err := checkInput(callee, withZeros(callee, given))
	if err != nil {
		return err
	}
	if t.spec.Subflow.Async {
		s.spawn(t, input)
		return nil
	}
	if t.frame.depth >= s.limits.Depth {
		return trouble(LimitIncident, "subflows are nested %d deep; look for a recursion that never ends", s.limits.Depth)
	}
	t.Phase = waiting
	s.openProcess(t, callee, t.specVersion(), input)
	return nil
}

func (s *State) spawn(t *token, input *value.Object) {
	spawn := Spawn{Start: Start{Process: t.spec.Subflow.Process.ID, Input: input, Conversation: s.conversation()}}
	if len(t.spec.Subflow.Output) > 0 {
		spawn.ID = s.childID(t)
		t.Reply = value.String(spawn.ID)
	}
	s.emit(spawn)
	t.Phase = mapping
}

// childID derives a version 7 UUID from the token. It keeps the parent's last two digits, and so its partition.
func (s *State) childID(t *token) string {
	sum, ms := sha256.Sum256(fmt.Appendf(nil, "%s/%d", s.id, t.ID)), s.now.UnixMilli()
	sum[0], sum[2] = sum[0]&0x0f|0x70, sum[2]&0x3f|0x80
	id := fmt.Sprintf("%08x-%04x-%x-%x-%x", ms>>16, ms&0xffff, sum[:2], sum[2:4], sum[4:10])
	kept := min(2, len(s.id))
	return id[:len(id)-kept] + s.id[len(s.id)-kept:]
}

// destabilize asks for t to be looked at once the present step is over, if it is a scope.
func (s *State) destabilize(t *token) {
	if t.Role == asScope && !t.unstable {
		t.unstable = true
		s.unstable = append(s.unstable, t)
	}
}

// stabilize starts the joins that have nothing more to wait for, and closes the scopes that are empty.
func (s *State) stabilize() {
	for i := 0; i < len(s.unstable); i++ {
		scope := s.unstable[i]
		scope.unstable = false
		if scope.gone || scope.Phase != waiting || s.End != "" {
			continue
		}
		s.reviewJoins(scope)
		if scope.first == nil && !s.reportStuck(scope) {
			s.closeScope(scope)
		}
	}
	s.unstable = s.unstable[:0]
}

// closeScope hands control back to whatever opened the scope.
func (s *State) closeScope(scope *token) {
	switch owner := scope.parent; {
	case scope == s.root:
		s.finish(Completed, Event{})
		return
	case scope.undoes():
		s.continueUndoing(scope)
		return
	case scope.Process != "":
		owner.Reply = scope.frame.output()
		s.resume(owner, mapping)
	default:
		s.resume(owner, ending)
	}
	s.passUndosUp(scope)
	s.remove(scope)
}
