package step

import (
	"castile/task"
	"castile/value"
)

// doubt deals with a call that may have been carried out and must not be repeated.
func (s *State) doubt(t *token, why string) {
	c, lookup := t.Call, t.spec.Call.Lookup
	c.Doubt, c.Failed = why, 0
	if lookup == nil {
		s.stallInDoubt(t, "ask the service whether it was")
		return
	}
	var err error
	if c.Inquiry, err = s.envOf(t).eval(lookup.Input); err != nil {
		s.stallInDoubt(t, "the look-up cannot be made: "+err.Error())
		return
	}
	s.inquireAt(t, c.SendBy)
}

func (s *State) inquireAt(t *token, due instant) {
	if s.reached(due) {
		s.queue(t)
	} else {
		s.setTimer(t, due)
	}
}

func (s *State) stallInDoubt(t *token, finding string) {
	t.Phase, t.Reply = waiting, nil
	spec := t.spec.Call
	s.stall(t, trouble(InDoubtIncident, "%s.%s may have been carried out (%s); %s", spec.Service, spec.Operation, t.Call.Doubt, finding))
}

// concludeLookup never takes a failure for "not found".
func (s *State) concludeLookup(t *token, outcome task.Outcome) {
	switch outcome.Kind {
	case task.Replied:
		t.Reply = outcome.Reply
		s.resume(t, inquiring)
	case task.Lapsed:
		s.queue(t)
	default:
		if outcome.Kind == task.Refused || !s.backOff(t, outcome.RetryAfter) {
			s.stallInDoubt(t, "the look-up failed: "+outcome.Message)
		}
	}
}

func (s *State) readLookup(t *token) error {
	c, lookup, env := t.Call, t.spec.Call.Lookup, s.envOf(t)
	found, err := env.holds(lookup.Found)
	result := t.Reply
	if found && lookup.Result != nil {
		result, err = env.eval(lookup.Result)
	}
	believed := instantOf(c.SendBy.time().Add(lookup.Settle))
	switch t.Reply = nil; {
	case err != nil:
		s.stallInDoubt(t, "the look-up's reply cannot be read: "+err.Error())
	case found:
		s.note(t, "%s found that call %s was carried out", lookup.Operation, c.ID)
		c.Doubt, c.Inquiry, c.Replied = "", nil, true
		t.Reply, t.Phase = result, judging
	case c.Asked < believed:
		s.inquireAt(t, believed)
	case lookup.Resend:
		s.note(t, "%s did not find call %s, so it was not carried out", lookup.Operation, c.ID)
		c.Doubt, c.Inquiry, c.Failed = "", nil, 0
		if t.Role != asOrphan {
			s.queue(t)
		}
	default:
		s.stallInDoubt(t, lookup.Operation+" did not find it "+lookup.Settle.String()+" later, so a retry should be safe")
	}
	if t.Role == asOrphan && c.Doubt == "" {
		s.remove(t)
	}
	return nil
}

// dropCall parts t from its call. One that may have reached the service lives on as an orphan.
func (s *State) dropCall(t *token) {
	c := t.Call
	if c == nil {
		return
	}
	if t.Role != asOrphan && (c.State == sending || c.State == dispatched || c.Doubt != "") {
		if c.Doubt == "" {
			s.recall(c)
		}
		s.orphan(t)
		return
	}
	if c.State == queued {
		s.emit(WithdrawCall{Call: c.ID, Attempt: c.Attempt})
	}
	s.setCallState(t, idle)
	delete(s.calls, c.ID)
	t.Call = nil
	if t.Role == asOrphan {
		s.release()
	}
}

// orphan moves t's call, with its timer and incident, to a token that belongs to no scope.
func (s *State) orphan(t *token) {
	o := s.add(&s.limbo, asOrphan, waiting, nil)
	o.Process, o.Version, o.Node = t.frame.process.ID, t.specVersion(), t.Node
	o.frame, o.node, o.spec = &frame{scope: o, process: t.frame.process}, t.spec, t.spec
	if t.spec.Call.Lookup != nil {
		o.Locals = t.visibleData()
	}
	o.Call, t.Call = t.Call, nil
	s.calls[o.Call.ID] = o
	if o.Incident, t.Incident = t.Incident, nil; o.Incident != nil {
		s.tickets[o.Incident.Number] = o
	}
	if t.Due != 0 {
		s.setTimer(o, t.Due)
	}
	if t.Phase == inquiring {
		o.Reply = t.Reply
		s.resume(o, inquiring)
	}
}

// visibleData copies the data fields and loop items that t can read.
func (t *token) visibleData() *value.Object {
	data := t.frame.data()
	for ; t != t.frame.scope; t = t.parent {
		data = merged(t.Locals, data)
	}
	return data
}

// hasOrphan reports whether an earlier run of t's step has a call that is not settled.
func (s *State) hasOrphan(t *token) bool {
	for o := s.limbo.first; o != nil; o = o.next {
		if o.Node == t.Node && o.Process == t.frame.process.ID {
			return true
		}
	}
	return false
}
