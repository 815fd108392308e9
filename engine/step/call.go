package step

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"castile/engine/model"
	"castile/task"
	"castile/value"
)

// A callState says where a call's latest attempt is.
type callState string

const (
	idle       callState = "" // settled, or waiting for the time of the next
	queued     callState = "queued"
	sending    callState = "sending"
	dispatched callState = "dispatched"
)

// busy reports whether the engine itself has to make the attempt.
func (c callState) busy() bool { return c == queued || c == sending }

// A call is one run of a step's use of a service, over all its attempts.
type call struct {
	ID      string        `json:"id"`
	State   callState     `json:"state,omitzero"`
	Attempt int           `json:"attempt,omitzero"`
	Failed  int           `json:"failed,omitzero"` // tries used up since the call or its look-up was last begun
	Input   value.Value   `json:"input,omitzero"`
	Headers *value.Object `json:"headers,omitzero"`
	SendBy  instant       `json:"sendBy,omitzero"` // of the latest attempt that was not a look-up

	Server string `json:"server,omitzero"` // that has the attempt, while it is dispatched

	// While Doubt is set the call may have been carried out, and any attempt is a look-up.
	Doubt   string      `json:"doubt,omitzero"`
	Inquiry value.Value `json:"inquiry,omitzero"` // the look-up's input
	Asked   instant     `json:"asked,omitzero"`   // when the latest look-up was queued

	Replied bool `json:"replied,omitzero"` // the service has answered without a fault
	Redo    bool `json:"redo,omitzero"`    // if that answer is still a business error, call again
}

func (s *State) invoke(t *token) error {
	if s.hasOrphan(t) {
		s.hold(t)
		return nil
	}
	if t.Call == nil {
		s.LastCall++
		t.Call = &call{ID: s.id + "-" + strconv.Itoa(s.LastCall)}
		s.calls[t.Call.ID] = t
	}
	*t.Call = call{ID: t.Call.ID, Attempt: t.Call.Attempt}
	t.Reply, t.Headers, t.Fault = nil, nil, nil
	env := s.envOf(t)
	input, err := env.eval(t.spec.Call.Input)
	if err != nil {
		return err
	}
	headers, err := env.object(t.spec.Call.Headers)
	if err != nil {
		return err
	}
	t.Call.Input, t.Call.Headers = input, headers
	s.queue(t)
	return nil
}

// queue asks for the next attempt.
func (s *State) queue(t *token) {
	t.Phase = waiting
	t.Call.Attempt++
	if t.Call.Doubt != "" {
		t.Call.Asked = instantOf(s.now)
	}
	s.setCallState(t, queued)
	s.emit(QueueCall{s.attempt(t)})
}

func (s *State) attempt(t *token) *task.Call {
	c, spec := t.Call, t.spec.Call
	attempt := &task.Call{
		ID: c.ID, Attempt: c.Attempt, Instance: s.id, Version: t.specVersion(),
		Service: spec.Service, Operation: spec.Operation, Input: c.Input, Headers: c.Headers,
	}
	if c.Doubt != "" {
		attempt.Operation, attempt.Input, attempt.Headers = spec.Lookup.Operation, c.Inquiry, nil
	}
	return attempt
}

func (s *State) setCallState(t *token, state callState) {
	if t.Call.State.busy() {
		s.busy--
	}
	if t.Call.State, t.Call.Server = state, ""; state.busy() {
		s.busy++
	}
	s.touch(t)
}

// logCall fills in what an event says about t's latest attempt.
func (s *State) logCall(t *token, event Event) {
	operation := t.spec.Call.Operation
	if t.Call.Doubt != "" {
		operation = t.spec.Call.Lookup.Operation
	}
	event.Name, event.Call, event.Attempt = t.spec.Call.Service+"."+operation, t.Call.ID, t.Call.Attempt
	s.log(t, event)
}

func (s *State) queuedAttempt(call string, attempt int) (*token, error) {
	t := s.calls[call]
	if t == nil || t.Call.Attempt != attempt || t.Call.State != queued {
		return nil, reject(Gone, "attempt %d at call %s is not queued", attempt, call)
	}
	return t, nil
}

func (s *State) markSending(cmd MarkSending) error {
	t, err := s.queuedAttempt(cmd.Call, cmd.Attempt)
	if err != nil {
		return err
	}
	if t.Call.Doubt == "" {
		t.Call.SendBy = instantOf(cmd.SendBy)
	}
	s.setCallState(t, sending)
	s.logCall(t, Event{Kind: CallSending})
	return nil
}

func (s *State) settle(cmd Settle) error {
	t, outcome := s.calls[cmd.Call], cmd.Outcome
	if t == nil || t.Call.Attempt != cmd.Attempt || t.Call.State == idle {
		return reject(Gone, "attempt %d at call %s is not open", cmd.Attempt, cmd.Call)
	}
	switch outcome.Kind {
	case task.Replied, task.Unsent, task.Refused, task.Lapsed, task.InDoubt:
	case task.Faulted:
		outcome.Fault = cmp.Or(outcome.Fault, &task.Fault{Message: outcome.Message})
		outcome.Message = (*fault)(outcome.Fault).String()
	default:
		return reject(Invalid, "%q is not a kind of outcome", outcome.Kind)
	}
	if t.Call.State == dispatched && t.Call.Doubt == "" {
		t.Call.SendBy = instantOf(s.now)
	}
	s.conclude(t, outcome)
	return nil
}

// conclude records an attempt's outcome and decides what follows from it.
func (s *State) conclude(t *token, outcome task.Outcome) {
	s.setCallState(t, idle)
	s.logCall(t, Event{
		Kind: CallSettled, State: string(outcome.Kind), Message: outcome.Message,
		Request: outcome.Request, Response: outcome.Response,
	})
	for _, warning := range outcome.Warnings {
		s.note(t, "%s", warning)
	}
	switch kind := outcome.Kind; {
	case t.Call.Doubt != "":
		s.concludeLookup(t, outcome)
	case kind == task.InDoubt && !t.spec.Call.Repeatable:
		s.doubt(t, cmp.Or(outcome.Message, "no reply came"))
	case t.Role == asOrphan:
		s.remove(t)
	case kind == task.Replied:
		t.Reply, t.Headers, t.Call.Replied = outcome.Reply, outcome.Headers, true
		s.resume(t, judging)
	case kind == task.Faulted:
		t.Fault = (*fault)(outcome.Fault)
		s.resume(t, raising)
	case kind == task.Lapsed:
		s.queue(t)
	case kind == task.Refused:
		s.stall(t, trouble(RefusedIncident, "%s", outcome.Message))
	case !s.backOff(t, outcome.RetryAfter):
		s.stall(t, trouble(UnreachableIncident, "try %d was the last: %s", t.Call.Failed, outcome.Message))
	}
}

// backOff uses up a try and sets the time of the next. It reports false if there is to be none.
func (s *State) backOff(t *token, atLeast time.Duration) bool {
	policy := t.spec.Call.Policy
	if t.Call.Failed++; t.Call.Failed >= policy.Attempts {
		return false
	}
	s.setTimer(t, instantOf(s.now.Add(max(backoff(policy, t.Call.Failed), atLeast))))
	return true
}

func backoff(policy model.Policy, failed int) time.Duration {
	wait, ceiling := policy.Backoff, max(policy.Backoff, policy.MaxBackoff)
	for ; failed > 1 && wait > 0 && wait < ceiling; failed-- {
		wait += min(wait, ceiling-wait)
	}
	return wait
}

func (s *State) retryTransient(t *token) bool {
	retried := t.spec.Call != nil && slices.ContainsFunc(t.spec.Call.Transient, t.Fault.answersTo) && s.backOff(t, 0)
	if retried {
		t.Fault, t.Reply, t.Call.Replied = nil, nil, false
	}
	return retried
}

// judge raises the first business error that the reply shows.
func (s *State) judge(t *token) error {
	f, err := s.businessError(t)
	if err != nil {
		return err
	}
	switch t.Fault = f; {
	case f == nil:
		t.Phase = mapping
	case t.Call.Redo:
		t.Phase = working
	default:
		t.Phase = raising
	}
	return nil
}

func (s *State) businessError(t *token) (*fault, error) {
	if t.spec.Call == nil {
		return nil, nil
	}
	for _, business := range t.spec.Call.Errors {
		env := s.envOf(t)
		shown, err := env.holds(business.When)
		if err != nil {
			return nil, err
		}
		if shown {
			message, err := env.eval(business.Message)
			text, simple := value.Text(message)
			if !simple && message != nil {
				text = value.JSON(message)
			}
			return &fault{Names: []string{business.Name}, Code: business.Name, Message: text, Detail: t.Reply}, err
		}
	}
	return nil, nil
}

func (s *State) recoverCalls() {
	for _, t := range slices.SortedFunc(maps.Values(s.calls), byAge) {
		switch c := t.Call; {
		case c.State == queued:
			s.emit(QueueCall{s.attempt(t)})
		case !c.State.busy():
		case c.Doubt != "" || t.spec.Call.Repeatable && t.Role != asOrphan:
			// The crash was ours, so it costs the call no try.
			s.logCall(t, Event{Kind: CallSettled, State: string(task.InDoubt), Message: crashed})
			s.queue(t)
		default:
			s.conclude(t, task.Outcome{Kind: task.InDoubt, Message: crashed})
		}
	}
}

const crashed = "the engine stopped while the call was being sent"
