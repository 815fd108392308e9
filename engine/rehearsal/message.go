package rehearsal

import (
	"slices"

	"castile/engine/model"
	"castile/engine/step"
)

func (s *stage) await(c *cue, wait step.OpenWait) {
	switch i := slices.IndexFunc(s.mail, func(m step.Publish) bool { return matches(m, wait) }); {
	case i >= 0:
		c.payload = s.mail[i].Payload
		s.mail = slices.Delete(s.mail, i, i+1)
	case c.node.AttachedTo != nil:
		if c.rank = reluctant; s.strays(c.node.AttachedTo) {
			c.rank = prompt
		}
	case s.strays(c.node):
		c.rank = reluctant
	default:
		c.rank = expected
	}
}

func matches(m step.Publish, wait step.OpenWait) bool {
	return m.Kind == wait.Kind && m.Name == wait.Name && m.Key == wait.Key
}

func (s *stage) publish(m step.Publish) {
	for _, c := range s.cues {
		if wait, waits := c.effect.(step.OpenWait); waits && !c.over && c.rank != prompt && matches(m, wait) {
			if c.rank, c.payload = prompt, m.Payload; m.Kind == model.MessageTrigger {
				return
			}
		}
	}
	starts := startsOn(s.def, m.Kind, m.Name)
	for _, start := range starts {
		start.Payload, start.Conversation = m.Payload, m.Key
		s.cues = append(s.cues, &cue{effect: step.Spawn{Start: start}})
	}
	if m.Kind == model.MessageTrigger && len(starts) == 0 {
		s.mail = append(s.mail, m)
	}
}

// startsOn returns the starts that a message or signal triggers. A message starts only one instance.
func startsOn(def *model.Definition, kind model.TriggerKind, name string) []step.Start {
	var starts []step.Start
	for _, process := range def.Processes {
		for _, node := range process.Body.Triggered {
			if node.Trigger.Kind == kind && node.Trigger.Name == name && (kind == model.SignalTrigger || starts == nil) {
				starts = append(starts, step.Start{Process: process.ID, Event: node.ID})
			}
		}
	}
	return starts
}

// publishes reports whether a step sends a message or signal.
func publishes(node *model.Node) bool {
	return node.Kind == model.Throw && node.Trigger != nil && (node.Trigger.Kind == model.MessageTrigger || node.Trigger.Kind == model.SignalTrigger)
}

// rankOf holds back a made-up message while another instance that can send the real one is under way.
func (s *stage) rankOf(c *cue) rank {
	if c.rank != expected {
		return c.rank
	}
	wait := c.effect.(step.OpenWait)
	sends := func(n *model.Node) bool {
		return publishes(n) && n.Trigger.Kind == wait.Kind && n.Trigger.Name == wait.Name
	}
	for _, other := range s.actors {
		if process := s.def.Process(other.State.Process()); other != c.actor && process != nil && !other.State.Status().Ended() && slices.ContainsFunc(process.Nodes, sends) {
			return reluctant
		}
	}
	return expected
}
