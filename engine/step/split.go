package step

import (
	"castile/engine/model"
)

func (s *State) leave(t *token) error {
	switch {
	case len(t.node.Out) == 0:
		s.remove(t)
		return nil
	case t.node.Split == model.EventSplit:
		s.race(t)
		return nil
	case t.spec.Undecided:
		s.offer(t, deciding)
		return nil
	}
	exits, err := s.chooseExits(t)
	if err != nil {
		return err
	}
	if len(exits) == 0 {
		if t.node.Split != model.AllSplit {
			return trouble(NoExitIncident, "no exit of %s has a true condition, and none is marked OTHERWISE", t.node.Label())
		}
		s.note(t, "no exit of %s has a true condition, so this branch ends", t.node.Label())
	}
	s.depart(t, exits)
	return nil
}

func (s *State) chooseExits(t *token) ([]*model.Edge, error) {
	out := t.node.Out
	if len(out) == 1 && s.specOf(t, out[0]).Condition == nil && s.oracle == nil {
		return out, nil
	}
	var taken, fallback, unknown []*model.Edge
	env := s.envOf(t)
	for _, e := range out {
		spec := s.specOf(t, e)
		if spec.Otherwise {
			fallback = append(fallback, e)
			continue
		}
		open, err := env.holds(spec.Condition)
		switch {
		case err != nil && s.oracle == nil:
			return nil, err
		case err != nil:
			unknown = append(unknown, e)
		case open:
			taken = append(taken, e)
		}
		if len(taken) > 0 && t.node.Split == model.ExclusiveSplit {
			break
		}
	}
	if len(taken) == 0 {
		taken = fallback
	}
	if t.node.Split == model.ExclusiveSplit {
		taken = taken[:min(1, len(taken))]
	}
	if s.oracle != nil {
		taken = s.oracle.Exits(env.fork(), taken, unknown)
	}
	return taken, nil
}

// depart replaces t with a token on each of the exits.
func (s *State) depart(t *token, exits []*model.Edge) {
	s.remove(t)
	for _, e := range exits {
		s.take(t, e)
	}
}

// take sends a token down an exit of from's node.
func (s *State) take(from *token, e *model.Edge) {
	if len(s.specOf(from, e).Assign) == 0 {
		s.arrive(from, e)
		return
	}
	t := s.add(from.parent, asActivity, crossing, e.From)
	t.setEdge(e)
	t.Fired, t.Reply = from.bringsEvent(), from.Reply
	s.advance(t)
}

func (s *State) cross(t *token) error {
	if err := s.assign(t, s.specOf(t, t.edge).Assign); err != nil {
		return err
	}
	s.endCrossing(t)
	return nil
}

func (s *State) endCrossing(t *token) {
	s.remove(t)
	s.arrive(t, t.edge)
}

// bringsEvent reports whether t comes from a decided race, with the event that won it as its Reply.
func (t *token) bringsEvent() bool { return t.Fired && (t.Phase == racing || t.Phase == crossing) }

// arrive brings a token to the end of e.
func (s *State) arrive(from *token, e *model.Edge) {
	if !e.From.Hidden || !e.To.Hidden {
		s.log(from, Event{Kind: TransitionTaken, Name: e.ID})
	}
	scope := from.parent
	switch {
	case from.bringsEvent():
		s.launch(scope, asActivity, starting, e.To).setFired(from.Reply)
	case e.To.CancelRest: // it starts once the split's other tokens are on their way, so that it can withdraw them
		s.park(scope, e)
	case e.To.Join == model.Merge || len(e.To.In) == 1:
		s.launch(scope, asActivity, starting, e.To)
	default:
		s.park(scope, e)
	}
}

// race waits for the first of the events that follow a gateway.
func (s *State) race(t *token) {
	t.Phase, t.Fired = racing, false
	for _, e := range t.node.Out {
		s.launch(t, asWatcher, working, e.To).setEdge(e)
	}
}
