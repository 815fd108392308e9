package step

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// An incident is what is stored of an Incident. As an error, it is one that has yet to be opened.
type incident struct {
	Number  int    `json:"number"`
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

func (i *incident) Error() string { return i.Message }

func trouble(kind, format string, args ...any) error {
	return &incident{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// stall opens an incident at t. An error that is not from trouble is a formula's.
func (s *State) stall(t *token, err error) {
	if !errors.As(err, &t.Incident) {
		t.Incident = &incident{Kind: ExpressionIncident, Message: err.Error()}
	}
	t.Incident.Number = s.issueTicket(t)
	s.stalled++
	s.touch(t)
	opened := t.describeIncident()
	s.log(t, Event{Kind: IncidentOpened, Name: opened.Kind, Message: opened.Message, Call: opened.Call})
	s.emit(OpenIncident{opened})
}

func (t *token) describeIncident() Incident {
	described := Incident{
		Number: t.Incident.Number, Kind: t.Incident.Kind, Message: t.Incident.Message,
		Process: t.frame.process.ID, Activity: t.Node,
	}
	if t.Call != nil {
		described.Call = t.Call.ID
		if t.Call.Doubt != "" {
			described.NotBefore = t.Call.SendBy.time()
		}
	}
	return described
}

// stalledBy returns the token that has the incident, or nil.
func (s *State) stalledBy(number int) *token {
	if t := s.tickets[number]; t != nil && t.Incident != nil && t.Incident.Number == number {
		return t
	}
	return nil
}

// closeIncident closes t's incident, if it has one, filling in the event that says so.
func (s *State) closeIncident(t *token, event Event) {
	closed := t.Incident
	if closed == nil {
		return
	}
	t.Incident = nil
	delete(s.tickets, closed.Number)
	s.stalled--
	s.touch(t)
	event.Kind, event.Name = IncidentClosed, closed.Kind
	s.log(t, event)
	s.emit(CloseIncident{closed.Number})
	if t.Held {
		s.release()
	}
}

func (s *State) resolve(cmd Resolve) error {
	t := s.stalledBy(cmd.Incident)
	if t == nil {
		return reject(Gone, "instance %s has no open incident %d", s.id, cmd.Incident)
	}
	if err := s.checkResolution(t, cmd); err != nil {
		return err
	}
	adopted, err := s.findAdoption(t, cmd.Adopt)
	if err != nil {
		return err
	}
	env, err := s.stage(t, cmd.Data)
	if err != nil {
		return err
	}

	kind, halted := t.Incident.Kind, t.Held
	s.closeIncident(t, Event{State: string(cmd.Action), By: cmd.By, Message: cmd.Reason, Value: cmd.Result})
	env.commit()
	if cmd.Adopt != 0 {
		s.adopt(t, cmd.Adopt, adopted)
	}
	switch {
	case halted && cmd.Action != Fail: // closing the incident has let the tokens go
	case t.Role == asOrphan:
		s.remove(t)
	case cmd.Action == Retry:
		s.retry(t, kind)
	case cmd.Action == Complete:
		s.skip(t, cmd)
	default:
		s.fail(t, cmd)
	}
	return nil
}

func (s *State) checkResolution(t *token, cmd Resolve) error {
	switch {
	case cmd.Action != Retry && cmd.Action != Complete && cmd.Action != Fail:
		return reject(Invalid, "%q is not a resolution; use retry, complete or fail", cmd.Action)
	case cmd.Adopt != 0 && cmd.Action != Retry:
		return reject(Invalid, "only a retry can adopt another version")
	case t.Call != nil && t.Call.Doubt != "" && !s.reached(t.Call.SendBy):
		return reject(TooEarly, "call %s may still be on its way until %s", t.Call.ID, t.Call.SendBy.time().Format(time.RFC3339))
	case t.Role == asOrphan && !t.Held && (cmd.Action == Retry || cmd.Data.Len() > 0):
		return reject(Invalid, "the process has moved on from call %s: complete the incident if it was carried out, or fail it if not", t.Call.ID)
	}
	return nil
}

// retry does again what failed. Only a call that has no good reply is made again.
func (s *State) retry(t *token, kind string) {
	switch {
	case t.Role == asArrival:
		s.destabilize(t.parent)
	case t.Phase == watching:
		s.resume(t, checking)
	case kind == FaultIncident && t.Role == asDeadline:
		t.Since = instantOf(s.now)
		s.resume(t, working)
	case kind == FaultIncident && t.Call.Replied:
		t.Call.Redo = true
		s.resume(t, judging)
	case kind == FaultIncident || t.Phase == waiting:
		t.Call.Doubt = ""
		s.resume(t, working)
	default:
		s.resume(t, t.Phase)
	}
}

// skip goes on as if the phase that failed had been done.
func (s *State) skip(t *token, cmd Resolve) {
	switch {
	case t.Role == asArrival:
		s.startJoin(t.parent, t.parent.joinAt(t.node))
		s.destabilize(t.parent)
	case t.Role == asDeadline, t.Role == asWatcher && t.edge == nil:
		s.remove(t)
	case t.Role == asWatcher:
		s.fire(t, cmd.Result)
	case t.Role == asScope:
		s.enterProcess(t)
	case t.Phase == crossing:
		s.endCrossing(t)
	case t.Phase == starting:
		s.activate(t)
		s.resume(t, t.Phase)
	case t.Phase == expanding, t.Phase == collecting:
		s.resume(t, ending)
	case t.Phase == repeating:
		s.endLoop(t.parent)
	case t.Phase == ending && t.Role == asRun:
		if t.spec.Loop.FlowWhen == nil {
			s.flowFrom(t.parent)
		}
		s.completeRun(t, cmd.Result, false)
	case t.Phase == ending:
		s.deactivate(t)
		s.resume(t, t.Phase)
	case t.Phase == leaving:
		s.offer(t, deciding)
	default:
		s.skipWork(t, cmd)
	}
}

// skipWork takes cmd.Result for the step's reply. With none, there is nothing to store.
func (s *State) skipWork(t *token, cmd Resolve) {
	next := ending
	switch {
	case cmd.Result != nil && t.Call != nil:
		t.Reply, next = cmd.Result, judging
	case cmd.Result != nil:
		t.Reply, next = cmd.Result, mapping
	case t.Phase == judging:
		next = mapping
	}
	if t.Call != nil {
		t.Call.Doubt, t.Call.Redo, t.Call.Replied = "", false, true
	}
	t.Fault, t.Fatal = nil, false
	s.resume(t, next)
}

func (s *State) fail(t *token, cmd Resolve) {
	if t.Role == asArrival {
		s.consume(t.parent.joinAt(t.node))
		t = s.add(t.parent, asActivity, raising, t.node)
	}
	if t.Call != nil {
		t.Call.Doubt = ""
	}
	if cmd.Exception != "" || t.Fault == nil {
		name := cmp.Or(cmd.Exception, "failed")
		t.Fault = &fault{Names: []string{name}, Code: name, Message: cmp.Or(cmd.Reason, "an operator failed the step")}
	}
	t.Fatal, t.Forks = true, false
	s.resume(t, raising)
}
