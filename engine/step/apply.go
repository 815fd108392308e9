package step

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"castile/engine/model"
	"castile/value"
)

// Apply carries out cmd and moves every token until it must wait.
// An error leaves the state untouched. It is a *Rejection, unless Definitions failed.
func (s *State) Apply(cmd Command, now time.Time) (Result, error) {
	s.turn = turn{now: now.UTC(), agenda: s.agenda[:0], unstable: s.unstable[:0]}
	if err := s.handle(cmd); err != nil {
		return Result{}, err
	}
	s.run()
	s.reportEndlessWatch()
	result := s.result
	s.result = Result{}
	return result, nil
}

// handle hands cmd to its handler, which checks everything before it changes anything.
func (s *State) handle(cmd Command) error {
	if _, starts := cmd.(Start); !starts && s.root == nil {
		return reject(Gone, "instance %s has not started", s.id)
	}
	switch cmd := cmd.(type) {
	case Start:
		return s.start(cmd)
	case MarkSending:
		return s.markSending(cmd)
	case Dispatch:
		return s.dispatchCall(cmd)
	case Settle:
		return s.settle(cmd)
	case Deliver:
		return s.deliver(cmd)
	case CompleteWork:
		return s.completeWork(cmd)
	case Resolve:
		return s.resolve(cmd)
	case Terminate:
		return s.terminate(cmd)
	case Recover:
		s.recoverCalls()
	case Wake:
		s.wake()
	default:
		return reject(Invalid, "%T is not a command", cmd)
	}
	return nil
}

func reject(cause Cause, format string, args ...any) error {
	return &Rejection{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

func (s *State) start(cmd Start) error {
	if s.root != nil {
		return reject(Invalid, "instance %s has already started", s.id)
	}
	def, err := s.definition(s.version)
	if err != nil {
		return err
	}
	process := def.Process(cmd.Process)
	if process == nil {
		return reject(Gone, "version %d has no process %q", s.version, cmd.Process)
	}
	var event *model.Node
	if cmd.Event != "" {
		if event = nodeByID(process.Body.Triggered, cmd.Event); event == nil {
			return reject(Invalid, "process %q has no triggered start event %q", process.ID, cmd.Event)
		}
	}
	input := cmp.Or(cmd.Input, value.NewObject(0))
	if event != nil {
		input = withZeros(process, input) // a trigger has a payload, and no parameters to give
	}
	if input, err = checkInput(process, input); err != nil {
		return reject(Invalid, "%v", err)
	}

	s.Conversation = cmd.Conversation
	s.root = s.openProcess(&token{}, process, s.version, input)
	s.log(s.root, Event{Kind: InstanceStarted, Value: input})
	if event != nil {
		s.root.Fired = true
		s.add(s.root, asActivity, starting, event).setFired(cmd.Payload)
	}
	return nil
}

func (s *State) conversation() string { return cmp.Or(s.Conversation, s.id) }

func (s *State) terminate(cmd Terminate) error {
	if s.End != "" {
		return reject(Gone, "instance %s has already ended: it is %s", s.id, s.End)
	}
	s.finish(Terminated, Event{By: cmd.By, Message: cmd.Reason})
	return nil
}

// finish ends the instance, filling in the event that says so.
func (s *State) finish(status Status, event Event) {
	s.clear(s.root)
	s.closeIncident(s.root, Event{})
	s.End, s.root.Phase = status, waiting
	s.touch(s.root)
	event.Kind, event.State = InstanceEnded, string(status)
	s.log(s.root, event)
}

func nodeByID(nodes []*model.Node, id string) *model.Node {
	if i := slices.IndexFunc(nodes, func(n *model.Node) bool { return n.ID == id }); i >= 0 {
		return nodes[i]
	}
	return nil
}
