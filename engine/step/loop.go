package step

import (
	"cmp"
	"fmt"
	"slices"

	"castile/engine/model"
	"castile/value"
)

// An activity with a loop waits while its runs do the work. Each run starts the next,
// so the activity's own record, which may hold a long list, is stored only once.

func (s *State) startLoop(t *token) {
	switch loop := t.spec.Loop; {
	case loop.Over != nil:
		t.Phase = expanding
	case loop.TestBefore:
		s.startRun(t, 0, repeating)
	default:
		s.startRun(t, 0, working)
	}
}

func (s *State) startRun(t *token, round int, p phase) {
	t.Phase = waiting
	run := s.launch(t, asRun, p, t.node)
	run.Round = round
	run.Locals = value.NewObject(2)
	run.Locals.Set("loopCounter", value.Int(int64(round)))
	if name := t.spec.Loop.Item; name != "" && t.Items != nil {
		run.Locals.Set(name, t.Items[round])
	} else if name != "" {
		run.Locals.Set(name, value.Int(int64(round)))
	}
}

func (s *State) repeat(run *token) error {
	loop, env := run.spec.Loop, s.envOf(run)
	again := run.Round < loop.Maximum || loop.Maximum <= 0 && (loop.While != nil || run.Round == 0)
	if again {
		var err error
		if again, err = env.holds(loop.While); err != nil {
			return err
		}
	}
	if again && (s.oracle == nil || s.oracle.Repeat(env.fork())) {
		run.Phase = working
	} else {
		s.endLoop(run.parent)
	}
	return nil
}

func (s *State) expand(t *token) error {
	loop := t.spec.Loop
	over, err := s.envOf(t).eval(loop.Over)
	if err != nil {
		return err
	}
	count, err := countOf(over, loop.Over)
	if err != nil {
		return err
	}
	if count > int64(s.limits.Width) {
		return trouble(LimitIncident, "%s would run %d times, and the limit is %d", t.node.Label(), count, s.limits.Width)
	}
	t.Items, _ = over.(value.List)
	switch {
	case count == 0:
		t.Phase = collecting
	case loop.Sequential:
		t.Rounds = int(count)
		s.startRun(t, 0, working)
	default:
		for round := range int(count) {
			s.startRun(t, round, working)
		}
		t.Items = nil
	}
	return nil
}

// countOf says how many runs a multi-instance loop over v has. An absent list is an empty one, as in XML.
func countOf(v value.Value, over *model.Formula) (int64, error) {
	switch v := v.(type) {
	case nil, value.Null:
		return 0, nil
	case value.List:
		return int64(len(v)), nil
	case value.Number:
		if n, whole := v.Int64(); whole && n >= 0 {
			return n, nil
		}
		return 0, located(over, fmt.Errorf("a step cannot run %s times", v))
	}
	return 0, located(over, fmt.Errorf("a multi-instance step needs a count or a list, not %s", value.Describe(v)))
}

// endRun evaluates what the loop asks of a run that has done its work.
func (s *State) endRun(run *token) (err error) {
	loop, env := run.spec.Loop, s.envOf(run)
	var result value.Value
	if loop.Collect != nil {
		if result, err = env.eval(loop.Collect.Value); err != nil {
			return err
		}
	}
	enough := false
	if loop.Until != nil {
		if enough, err = env.holds(loop.Until); err != nil {
			return err
		}
	}
	flows, err := env.holds(loop.FlowWhen)
	if err != nil {
		return err
	}
	if flows {
		s.flowFrom(run.parent)
	}
	s.completeRun(run, result, enough)
	return nil
}

// flowFrom sends a token on for a run that has ended, if its loop does that.
func (s *State) flowFrom(t *token) {
	if loop := t.spec.Loop; loop.FlowFirst && !t.Left {
		t.Left = true
		s.touch(t)
	} else if !loop.FlowEach {
		return
	}
	s.launch(t.parent, asActivity, leaving, t.node)
}

func (s *State) completeRun(run *token, result value.Value, enough bool) {
	t, loop := run.parent, run.spec.Loop
	s.completeActivity(run)
	s.remove(run)
	if loop.Collect != nil {
		kept := s.add(t, asResult, waiting, nil)
		kept.Round, kept.Reply = run.Round, result
	}
	switch next := run.Round + 1; {
	case loop.Over == nil:
		s.startRun(t, next, repeating)
	case !enough && next < t.Rounds:
		s.startRun(t, next, working)
	case enough || t.runs == 0:
		s.endLoop(t)
	}
}

func (s *State) endLoop(t *token) {
	for _, child := range t.children() {
		if child.Role == asRun {
			s.remove(child)
		}
	}
	t.Items = nil
	s.resume(t, collecting)
}

// collect stores the runs' results in item order. A run that gave none counts as null, to keep that order.
func (s *State) collect(t *token) error {
	if collect := t.spec.Loop.Collect; collect != nil {
		byRound := func(a, b *token) int { return cmp.Compare(a.Round, b.Round) }
		results := make(value.List, len(t.kept))
		for i, result := range slices.SortedFunc(slices.Values(t.kept), byRound) {
			if results[i] = result.Reply; results[i] == nil {
				results[i] = value.Null{}
			}
		}
		env := s.envOf(t)
		if err := env.setTarget(*collect, results); err != nil {
			return err
		}
		env.commit()
	}
	t.Phase = ending
	return nil
}
