package step

import (
	"castile/engine/model"
)

func (s *State) begin(t *token) error {
	if err := s.assign(t, t.spec.OnStart); err != nil {
		return err
	}
	s.activate(t)
	return nil
}

// activate sets up what watches over an activity, and turns to its work.
func (s *State) activate(t *token) {
	for i, deadline := range t.spec.Deadlines {
		d := s.launch(t, asDeadline, working, t.node)
		d.Round, d.Forks = i, !deadline.Interrupting
		d.Fault = &fault{Names: []string{deadline.Exception}, Message: "the deadline of " + t.node.Label() + " has passed"}
	}
	for _, boundary := range t.node.Boundaries {
		if isAwaited(boundary.Trigger) {
			s.launch(t, asWatcher, working, boundary)
		}
	}
	if t.spec.Loop != nil {
		s.startLoop(t)
	} else {
		t.Phase = working
	}
}

// work does what the node is for, once.
func (s *State) work(t *token) error {
	switch t.Role {
	case asDeadline:
		return s.armDeadline(t)
	case asWatcher:
		return s.listen(t)
	}
	s.beginActivity(t)
	switch t.spec.Kind {
	case model.Script:
		if err := s.runScript(t, t.spec.Script); err != nil {
			return s.raiseThrown(t, err)
		}
	case model.Invoke:
		return s.invoke(t)
	case model.Human:
		s.offer(t, waiting)
		return nil
	case model.Unbound:
		return trouble(UnboundIncident, "nothing says what %s does: bind %s/%s in castile.yaml, deploy, and retry with that version",
			t.node.Label(), t.frame.process.ID, t.Node)
	case model.Subflow:
		return s.callSubflow(t)
	case model.Block:
		t.Phase = waiting
		s.enter(s.add(t, asScope, waiting, nil), t.node.Body)
		return nil
	case model.Catch:
		return s.listen(t)
	case model.Throw:
		return s.throw(t)
	}
	t.Phase = ending
	return nil
}

func (s *State) mapReply(t *token) error {
	var output []model.Assignment
	switch spec := t.spec; {
	case spec.Call != nil:
		output = spec.Call.Output
	case spec.Subflow != nil:
		output = spec.Subflow.Output
	case spec.Trigger != nil:
		output = spec.Trigger.Output
	}
	if err := s.assign(t, output); err != nil {
		return err
	}
	t.Phase = ending
	return nil
}

func (s *State) end(t *token) error {
	if t.Role == asRun {
		return s.endRun(t)
	}
	if err := s.assign(t, t.spec.OnEnd); err != nil {
		return err
	}
	s.deactivate(t)
	return nil
}

// deactivate completes an activity and turns to its exits.
func (s *State) deactivate(t *token) {
	s.clear(t)
	s.dropCall(t)
	t.Phase = leaving
	if t.spec.Loop == nil {
		s.completeActivity(t)
	} else if t.spec.Loop.FlowEach || t.Left {
		s.remove(t)
	}
}

// beginActivity opens a run in the history. Steps that take no time are only recorded when they end.
func (s *State) beginActivity(t *token) {
	if t.Begun || t.node.Hidden {
		return
	}
	t.Begun = true
	if kind := t.spec.Kind; kind != model.Pass && kind != model.Script && kind != model.Throw && !t.Fired {
		s.log(t, Event{Kind: ActivityStarted})
	}
}

func (s *State) completeActivity(t *token) {
	s.endActivity(t, "completed")
	if t.node.Compensation != nil {
		s.rememberUndo(t.scope(), t.node, t.Node, t.Locals)
	}
}

func (s *State) endActivity(t *token, state string) {
	if t.Begun {
		t.Begun = false
		s.log(t, Event{Kind: ActivityEnded, State: state})
	}
}
