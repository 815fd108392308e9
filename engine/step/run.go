package step

import (
	"fmt"
	"slices"
)

// run moves tokens until none can.
func (s *State) run() {
	for next := 0; ; next++ {
		s.stabilize()
		if next == len(s.agenda) {
			break
		}
		t := s.agenda[next]
		if !t.movable() {
			continue
		}
		if err := s.spend(t); err != nil {
			s.halt(s.agenda[next:], err)
			break
		}
		s.advance(t)
	}
	clear(s.agenda)
	s.agenda = s.agenda[:0]
}

func (t *token) movable() bool {
	return !t.gone && !t.Held && t.Incident == nil && !t.Phase.passive()
}

// spend counts a step against the limits.
func (s *State) spend(t *token) error {
	if s.steps++; s.steps > s.limits.Steps {
		return trouble(LimitIncident, "%d steps ran without a wait, so a loop may never end; a retry runs as many again", s.limits.Steps)
	}
	if t.Phase == starting && len(s.tokens) > s.limits.Tokens {
		return trouble(LimitIncident, "more than %d tokens are alive; look for a loop that forks and never joins", s.limits.Tokens)
	}
	return nil
}

// halt holds every token that could move, under one incident at the first.
func (s *State) halt(agenda []*token, err error) {
	for _, t := range agenda {
		if t.movable() {
			s.hold(t)
		}
	}
	s.stall(agenda[0], err)
}

func (s *State) hold(t *token) {
	t.Held = true
	s.touch(t)
	s.held = append(s.held, t)
}

// release lets the held tokens try again. Those whose obstacle remains are held again.
func (s *State) release() {
	slices.SortFunc(s.held, byAge)
	for _, t := range s.held {
		if t.Held = false; !t.gone {
			s.resume(t, t.Phase)
		}
	}
	s.held = nil
}

// advance takes t through its phases until it waits, fails or is gone.
func (s *State) advance(t *token) {
	s.touch(t)
	for t.movable() {
		if err := s.perform(t); err != nil {
			s.stall(t, err)
		}
	}
}

// perform does t's phase. With an error, the phase has changed no data and can be done again.
func (s *State) perform(t *token) error {
	switch t.Phase {
	case opening:
		return s.open(t)
	case crossing:
		return s.cross(t)
	case starting:
		return s.begin(t)
	case expanding:
		return s.expand(t)
	case repeating:
		return s.repeat(t)
	case working:
		return s.work(t)
	case checking:
		return s.checkCondition(t)
	case compensating:
		s.compensate(t)
		return nil
	case inquiring:
		return s.readLookup(t)
	case judging:
		return s.judge(t)
	case mapping:
		return s.mapReply(t)
	case collecting:
		return s.collect(t)
	case ending:
		return s.end(t)
	case leaving:
		return s.leave(t)
	case raising:
		return s.raise(t)
	}
	panic(fmt.Sprintf("step: token %d of instance %s cannot move in phase %q", t.ID, s.id, t.Phase))
}
