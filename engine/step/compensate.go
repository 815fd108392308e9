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

// passUndosUp lets the steps of a completed block be compensated from outside it, unless it has a handler of its own.
func (s *State) passUndosUp(scope *token) {
	block := scope.parent
	if block.node.Compensation != nil {
		return
	}
	for _, undo := range scope.kept {
		s.rememberUndo(block.scope(), undo.node, block.Node, merged(block.Locals, undo.Locals))
	}
}

// compensate runs the handler of the latest run that t is to undo. It is called again when that has ended.
func (s *State) compensate(t *token) {
	undo := takeUndo(t)
	switch {
	case undo != nil:
		s.remove(undo)
		t.Phase = waiting
		scope := s.add(t, asScope, waiting, nil)
		scope.Locals = undo.Locals
		handler := s.launch(scope, asActivity, starting, undo.node.Compensation)
		handler.Fired = handler.node.AttachedTo != nil
	case t.spec.Trigger.Kind == model.CancelTrigger:
		s.leaveCancelled(t)
	default:
		t.Phase = ending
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
