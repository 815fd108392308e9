package step

import (
	"slices"

	"castile/engine/model"
	"castile/value"
)

// rememberUndo notes in scope that a run of node has completed, with the loop item that it had.
func (s *State) rememberUndo(scope *token, node *model.Node, within string, locals *value.Object) {
	undo := s.add(scope, asUndo, waiting, node)
	undo.Within, undo.Locals = within, locals
}

// passUndosUp lets the steps of a completed block or subflow be compensated from outside it, unless it has a handler of its own.
func (s *State) passUndosUp(scope *token) {
	owner := scope.parent
	switch {
	case owner.node.Compensation != nil || len(scope.kept) == 0:
	case scope.Process != "":
		s.copyProcess(owner.scope(), scope, asUndo).Within = owner.Node
	default:
		for _, undo := range scope.kept {
			s.copyUndo(owner.scope(), undo, owner.Node, owner.Locals)
		}
	}
}

func (s *State) copyUndo(parent, undo *token, within string, locals *value.Object) {
	if undo.Process != "" {
		s.copyProcess(parent, undo, asUndo).Within = within
	} else {
		s.rememberUndo(parent, undo.node, within, merged(locals, undo.Locals))
	}
}

// copyProcess copies the data and undos of a completed subflow, which its handlers will need, to below parent.
// A token is never moved, since a parent must be older than its children.
func (s *State) copyProcess(parent, from *token, r role) *token {
	t := s.add(parent, r, waiting, nil)
	t.Process, t.Version, t.Since = from.Process, from.Version, from.Since
	t.frame = newFrame(t, from.frame.process)
	for i, field := range t.frame.process.Fields {
		s.store(t.frame, field, from.frame.values[i])
	}
	for _, undo := range from.kept {
		s.copyUndo(t, undo, undo.Within, nil)
	}
	return t
}

// compensate undoes the latest run that t is to undo. It is called again when that has ended.
func (s *State) compensate(t *token) {
	undo := takeUndo(t)
	switch {
	case undo != nil:
		t.Phase = waiting
		s.startUndo(t, undo)
	case t.spec.Trigger.Kind == model.CancelTrigger:
		s.leaveCancelled(t)
	default:
		t.Phase = ending
	}
}

// startUndo opens a scope below parent that runs a step's handler, or reopens a subflow for continueUndoing.
func (s *State) startUndo(parent, undo *token) {
	if undo.Process != "" {
		s.destabilize(s.copyProcess(parent, undo, asScope))
	} else {
		scope := s.add(parent, asScope, waiting, nil)
		scope.Locals = undo.Locals
		handler := s.launch(scope, asActivity, starting, undo.node.Compensation)
		handler.Fired = handler.node.AttachedTo != nil
	}
	s.remove(undo)
}

// undoes reports whether startUndo opened the scope.
func (t *token) undoes() bool { return t.parent.Role == asScope || t.parent.spec.Kind == model.Throw }

// continueUndoing goes on from a scope of startUndo's that has no token left.
func (s *State) continueUndoing(scope *token) {
	if last := len(scope.kept) - 1; scope.Process != "" && last >= 0 {
		undo := scope.kept[last]
		scope.kept = scope.kept[:last]
		s.startUndo(scope, undo)
		return
	}
	if s.remove(scope); scope.parent.Role != asScope {
		s.resume(scope.parent, compensating)
	}
}

// takeUndo finds the latest undo in t's scope. One for a named activity may be in a scope further out.
func takeUndo(t *token) *token {
	only := t.spec.Trigger.Activity
	for scope := t.scope(); ; scope = scope.scope() {
		for i, undo := range slices.Backward(scope.kept) {
			if only == nil || only.ID == undo.Node || only.ID == undo.Within {
				scope.kept = slices.Delete(scope.kept, i, i+1)
				return undo
			}
		}
		if only == nil || scope.Process != "" {
			return nil
		}
	}
}

// leaveCancelled leaves a compensated scope by its cancel boundary event, or as usual if it has none.
func (s *State) leaveCancelled(t *token) {
	s.remove(t)
	owner := t.scope().parent
	if owner.node == nil {
		return
	}
	for _, boundary := range owner.node.Boundaries {
		if boundary.Trigger != nil && boundary.Trigger.Kind == model.CancelTrigger {
			activity := owner.activity()
			s.remove(activity)
			s.launch(activity.parent, asActivity, starting, boundary).setFired(nil)
			return
		}
	}
}

// activity returns the activity token that a run, watcher or deadline belongs to, and otherwise t itself.
func (t *token) activity() *token {
	if t.Role == asRun || t.Role == asWatcher || t.Role == asDeadline {
		return t.parent
	}
	return t
}
