package step

// dispatchCall records that a task server has taken over a queued attempt, which from now on it alone can settle.
func (s *State) dispatchCall(cmd Dispatch) error {
	t, err := s.queuedAttempt(cmd.Call, cmd.Attempt)
	if err != nil {
		return err
	}
	s.setCallState(t, dispatched)
	t.Call.Server = cmd.Server
	s.logCall(t, Event{Kind: CallDispatched, By: cmd.Server})
	return nil
}

// recall asks for a dispatched attempt back. It may be too late, so the attempt stays open until it is settled.
func (s *State) recall(c *call) {
	if c.State == dispatched {
		s.emit(RecallCall{Call: c.ID, Attempt: c.Attempt, Server: c.Server})
	}
}
