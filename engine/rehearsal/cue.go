package rehearsal

import (
	"slices"
	"time"

	"castile/engine/model"
	"castile/engine/step"
	"castile/task"
	"castile/value"
)

// A rank says how soon a cue is answered.
type rank uint8

const (
	prompt    rank = iota // calls, people, and messages that another instance sent
	expected              // messages from outside that the process waits for
	reluctant             // only when no timer is left: boundary events, what another instance may yet send, and whatever is meant to be late
)

// tiresome is how often a step in a rut is answered in the normal way before its other ways out are tried.
const tiresome = 3

// A cue is an effect that waits for an answer.
type cue struct {
	actor   *actor
	effect  step.Effect
	node    *model.Node // nil for a call or a spawn
	rank    rank
	payload value.Value
	over    bool
}

func (s *stage) receive(a *actor, effect step.Effect) {
	switch effect := effect.(type) {
	case step.QueueCall, step.Spawn:
		s.cues = append(s.cues, &cue{actor: a, effect: effect})
	case step.OpenWork:
		c := s.expect(a, effect, effect.Work.Number, effect.Work.Process, effect.Work.Activity)
		if len(effect.Work.Choices) == 0 && s.strays(c.node) {
			c.rank = reluctant
		}
	case step.OpenIncident:
		s.expect(a, effect, effect.Incident.Number, effect.Incident.Process, effect.Incident.Activity)
	case step.OpenWait:
		s.await(s.expect(a, effect, effect.Wait, effect.Process, effect.Activity), effect)
	case step.Publish:
		s.publish(effect)
	case step.CloseWork:
		a.close(effect.Work)
	case step.CloseIncident:
		a.close(effect.Incident)
	case step.CloseWait:
		a.close(effect.Wait)
	}
}

func (s *stage) expect(a *actor, effect step.Effect, number int, process, activity string) *cue {
	c := &cue{actor: a, effect: effect, node: s.nodes[[2]string{process, activity}]}
	a.open[number] = c
	s.cues = append(s.cues, c)
	return c
}

func (a *actor) close(number int) {
	a.open[number].over = true
	delete(a.open, number)
}

// strays reports whether a step should go any way but its normal one: to explore, or because that leads nowhere.
func (s *stage) strays(node *model.Node) bool {
	return s.sometimes(4) || s.played[node] >= tiresome && s.inRut(node) && s.random.IntN(2) == 0
}

// inRut reports whether a step comes round again whatever the data is: no normal path leads from it,
// or from a block around it, to an end, or it is an event that wins a race and leads back to it.
func (s *stage) inRut(node *model.Node) bool {
	if slices.ContainsFunc(node.In, func(e *model.Edge) bool { return e.From.Split == model.EventSplit && leadsTo(node, e.From) }) {
		return true
	}
	for ; node != nil; node = s.blocks[node.Graph] {
		if !slices.ContainsFunc(walk(node, nil), func(n *model.Node) bool { return len(n.Out) == 0 }) {
			return true
		}
	}
	return false
}

// pick returns the oldest cue of a rank. Among messages, and when exploring, the seed chooses.
func (s *stage) pick(r rank) *cue {
	var ranked []*cue
	for _, c := range s.cues {
		if s.rankOf(c) == r {
			if r == prompt && !s.explore {
				return c
			}
			ranked = append(ranked, c)
		}
	}
	if len(ranked) == 0 {
		return nil
	}
	return oneOf(s.random, ranked)
}

func (s *stage) answer(c *cue) {
	c.over = true
	s.played[c.node]++
	switch effect := c.effect.(type) {
	case step.QueueCall:
		s.call(c.actor, effect.Call)
	case step.Spawn:
		if err := s.start(effect.Start, effect.ID); err != nil {
			s.note("did not start %s: %v", effect.Start.Process, err)
		}
	case step.OpenWait:
		s.play(c.actor, step.Deliver{Wait: effect.Wait, Payload: c.payload})
	case step.OpenWork:
		s.work(c, effect.Work)
	case step.OpenIncident:
		s.resolve(c, effect.Incident)
	}
}

func (s *stage) call(a *actor, call *task.Call) {
	sendBy := s.now.Add(time.Second)
	if s.apply(a, step.MarkSending{Call: call.ID, Attempt: call.Attempt, SendBy: sendBy}) != nil {
		return // withdrawn
	}
	sending := a.Events[len(a.Events)-1]
	node := s.nodes[[2]string{sending.Process, sending.Activity}]
	s.played[node]++
	outcome := task.Outcome{Kind: task.Replied}
	if fault := s.mishap(a, node); fault != nil {
		outcome = task.Outcome{Kind: task.Faulted, Fault: fault}
	} else if s.options.Answer != nil {
		outcome = s.options.Answer(call)
	}
	s.play(a, step.Settle{Call: call.ID, Attempt: call.Attempt, Outcome: outcome})
}

func (s *stage) work(c *cue, work step.Work) {
	item, _ := c.actor.State.WorkItem(work.Number)
	complete := step.CompleteWork{Work: work.Number, By: "rehearsal", Data: s.vary(work.Process, item.Form)}
	if len(work.Choices) > 0 {
		for _, e := range s.guess(c.node, c.node.Out) {
			complete.Choose = append(complete.Choose, e.ID)
		}
		s.note("%s has no conditions to decide it, so the seed chose", c.node.Label())
	}
	s.play(c.actor, complete)
}

// resolve passes through what is only unbound or cannot be evaluated. Any other incident is the process's own, and stays.
func (s *stage) resolve(c *cue, incident step.Incident) {
	resolve := step.Resolve{Incident: incident.Number, Action: step.Complete, By: "rehearsal"}
	switch {
	case incident.Kind == step.UnboundIncident:
		resolve.Data = s.vary(incident.Process, nil)
		if fault := s.mishap(c.actor, c.node); fault != nil {
			resolve.Action, resolve.Exception, resolve.Reason = step.Fail, fault.Code, fault.Message
		}
	case incident.Kind == step.ExpressionIncident:
		s.note("skipped what cannot be evaluated: %s", incident.Message)
	case incident.Kind == step.StuckIncident && c.node.Trigger != nil && c.node.Trigger.Kind == model.ConditionTrigger:
		s.note("took the condition of %s to have come true", c.node.Label())
	default:
		return
	}
	s.play(c.actor, resolve)
}
