package step

import (
	"cmp"
	"fmt"
	"slices"

	"castile/engine/model"
	"castile/value"
)

// isAwaited reports whether the trigger is one that a token can wait for, as opposed to one that is raised at it.
func isAwaited(trigger *model.Trigger) bool {
	if trigger == nil {
		return false
	}
	switch trigger.Kind {
	case model.MessageTrigger, model.SignalTrigger, model.TimerTrigger, model.ConditionTrigger:
		return true
	}
	return false
}

func (t *token) setFired(payload value.Value) { t.Fired, t.Reply = true, payload }

// listen makes t wait for its node's trigger, unless that has already happened.
func (s *State) listen(t *token) error {
	trigger := t.spec.Trigger
	switch {
	case t.Fired && t.Reply == nil:
		t.Phase = ending
	case t.Fired:
		t.Phase = mapping
	case !isAwaited(trigger):
		s.fire(t, nil)
	case trigger.Kind == model.TimerTrigger:
		return s.startTimer(t, trigger.Timer)
	case trigger.Kind == model.ConditionTrigger:
		t.Phase = checking
	default:
		key, err := s.correlationKey(t)
		if err != nil {
			return err
		}
		t.Phase, t.Wait = waiting, s.issueTicket(t)
		s.emit(OpenWait{Wait: t.Wait, Process: t.frame.process.ID, Activity: t.Node, Kind: trigger.Kind, Name: trigger.Name, Key: key})
	}
	return nil
}

func (s *State) startTimer(t *token, timer *model.Timer) error {
	due, err := timer.Due(s.envOf(t), t.Since.time())
	if err != nil {
		return err
	}
	s.setTimer(t, instantOf(due))
	return nil
}

func (s *State) armDeadline(t *token) error {
	if t.Round >= len(t.spec.Deadlines) { // an adopted version has dropped it
		s.remove(t)
		return nil
	}
	return s.startTimer(t, t.spec.Deadlines[t.Round].Timer)
}

// issueTicket returns a new number by which the outside can refer to t.
func (s *State) issueTicket(t *token) int {
	s.LastTicket++
	s.tickets[s.LastTicket] = t
	return s.LastTicket
}

// stopListening closes t's timer, wait and work item.
func (s *State) stopListening(t *token) {
	s.stopTimer(t)
	if t.Wait != 0 {
		s.emit(CloseWait{t.Wait})
		delete(s.tickets, t.Wait)
	}
	if t.Work != 0 {
		s.emit(CloseWork{t.Work})
		delete(s.tickets, t.Work)
	}
	t.Wait, t.Work = 0, 0
}

func (s *State) correlationKey(t *token) (string, error) {
	trigger := t.spec.Trigger
	if trigger.Kind != model.MessageTrigger {
		return "", nil
	}
	if trigger.Key == nil {
		return s.conversation(), nil
	}
	v, err := s.envOf(t).eval(trigger.Key)
	if err != nil {
		return "", err
	}
	key, simple := value.Text(v)
	if !simple {
		return "", located(trigger.Key, fmt.Errorf("a correlation key must be text or a number, not %s", value.Describe(v)))
	}
	return key, nil
}

func (s *State) deliver(cmd Deliver) error {
	t := s.tickets[cmd.Wait]
	if t == nil || t.Wait != cmd.Wait {
		return reject(Gone, "instance %s has no open wait %d", s.id, cmd.Wait)
	}
	s.log(t, Event{Kind: MessageReceived, Name: t.spec.Trigger.Name, Value: cmd.Payload})
	s.stopListening(t)
	s.fire(t, cmd.Payload)
	return nil
}

// fire goes on from a trigger that t was waiting for.
func (s *State) fire(t *token, payload value.Value) {
	watched := t.parent
	switch {
	case t.Role != asWatcher:
		t.setFired(payload)
		s.resume(t, working)
		return
	case t.edge != nil:
		watched.setFired(payload)
		s.depart(watched, []*model.Edge{t.edge})
		return
	case t.node.Interrupting:
		s.remove(watched)
	case t.spec.Trigger.Kind == model.TimerTrigger: // wake sets it again if it is a cycle
	case t.spec.Trigger.Kind == model.ConditionTrigger:
		t.Fired = true // not again until the condition has been false
		s.watch(t)
	default:
		s.resume(t, working)
	}
	s.launch(watched.parent, asActivity, starting, t.node).setFired(payload)
}

func (s *State) checkCondition(t *token) error {
	holds, err := s.envOf(t).holds(t.spec.Trigger.Condition)
	if err != nil {
		return err
	}
	if holds && !t.Fired {
		s.fire(t, nil)
	} else {
		t.Fired = holds
		s.watch(t)
	}
	return nil
}

// watch makes t wait for its frame's data to change.
func (s *State) watch(t *token) {
	t.Phase = watching
	s.touch(t)
	t.frame.watchers = append(t.frame.watchers, t)
}

func (s *State) wakeWatchers(f *frame) {
	slices.SortFunc(f.watchers, byAge)
	for _, t := range f.watchers {
		if !t.gone && t.Phase == watching {
			s.resume(t, checking)
		}
	}
	f.watchers = nil
}

// reportEndlessWatch opens an incident if the instance waits only for data that nothing is left to change.
func (s *State) reportEndlessWatch() {
	if s.End != "" || len(s.tickets)+len(s.timers)+len(s.calls) > 0 {
		return
	}
	for _, t := range s.allTokens() {
		if t.Phase == watching {
			s.stall(t, trouble(StuckIncident, "%s waits for a condition, and no step is left that could make it true", t.node.Label()))
			return
		}
	}
}

func (s *State) throw(t *token) error {
	trigger := cmp.Or(t.spec.Trigger, &model.Trigger{})
	payload, err := s.envOf(t).eval(trigger.Payload)
	if err != nil {
		return err
	}
	switch trigger.Kind {
	case model.MessageTrigger, model.SignalTrigger:
		key, err := s.correlationKey(t)
		if err != nil {
			return err
		}
		s.log(t, Event{Kind: MessageSent, Name: trigger.Name, Value: payload})
		s.emit(Publish{Kind: trigger.Kind, Name: trigger.Name, Key: key, Payload: payload})
	case model.CompensationTrigger:
		t.Phase = compensating
		return nil
	case model.ErrorTrigger, model.CancelTrigger, model.TerminateTrigger:
		return s.throwFinal(t, payload)
	}
	t.Phase = ending
	return nil
}

// throwFinal does the events that no token leaves, so their closing assignments come first.
func (s *State) throwFinal(t *token, payload value.Value) error {
	if err := s.assign(t, t.spec.OnEnd); err != nil {
		return err
	}
	s.endActivity(t, "completed")
	switch trigger := t.spec.Trigger; trigger.Kind {
	case model.ErrorTrigger:
		t.Fault = &fault{
			Names: []string{cmp.Or(trigger.Name, "error")}, Code: trigger.Name,
			Message: "the process reached " + t.node.Label(), Detail: payload,
		}
		t.Phase, t.Fatal = raising, true
	case model.CancelTrigger:
		s.withdrawOthers(t)
		t.Phase = compensating
	default:
		s.withdrawOthers(t)
		s.remove(t)
	}
	return nil
}

// withdrawOthers leaves t the only token in its scope.
func (s *State) withdrawOthers(t *token) {
	scope := t.scope()
	for _, other := range scope.children() {
		if other != t && other != t.parent {
			s.remove(other)
		}
	}
	for _, j := range scope.joins {
		s.removeAll(j.arrivals())
	}
	scope.joins = nil
}
