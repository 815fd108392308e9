package xpdl

import (
	"cmp"
	"strings"
)

// triggerElements gives the kind of each element that describes a trigger, by its name in lower case.
var triggerElements = map[string]TriggerKind{
	"triggerresultmessage": MessageTrigger, "triggertimer": TimerTrigger, "resulterror": ErrorTrigger,
	"triggerescalation": EscalationTrigger, "triggerresultcancel": CancelTrigger,
	"triggerresultcompensation": CompensationTrigger, "resultcompensation": CompensationTrigger,
	"triggerconditional": ConditionTrigger, "triggerrule": ConditionTrigger, "triggerresultsignal": SignalTrigger,
	"triggerresultlink": LinkTrigger, "resultterminate": TerminateTrigger,
}

// anyTrigger is the declared kind of a multiple event.
const anyTrigger TriggerKind = "multiple"

var triggerKinds = map[string]TriggerKind{
	"NONE": "", "MESSAGE": MessageTrigger, "TIMER": TimerTrigger, "ERROR": ErrorTrigger, "ESCALATION": EscalationTrigger,
	"CANCEL": CancelTrigger, "COMPENSATION": CompensationTrigger, "CONDITIONAL": ConditionTrigger, "RULE": ConditionTrigger,
	"SIGNAL": SignalTrigger, "LINK": LinkTrigger, "TERMINATE": TerminateTrigger,
	"MULTIPLE": anyTrigger, "PARALLELMULTIPLE": anyTrigger,
}

func (r *reader) readEvent(a *Activity, n *node) {
	e := &Event{All: n.has("Trigger", "ParallelMultiple"), Interrupting: !n.has("Interrupting", "false", "0")}
	a.Event = e
	declaredBy := "Trigger"
	switch {
	case n.is("StartEvent"):
		a.Kind = StartEvent
	case n.is("EndEvent"):
		a.Kind, e.Throw, declaredBy = EndEvent, true, "Result"
	default:
		a.Kind = IntermediateEvent
	}
	declared := choose(r, n, declaredBy, triggerKinds, "")

	for _, holder := range append(n.all("TriggerMultiple", "TriggerIntermediateMultiple", "ResultMultiple"), n) {
		for _, child := range holder.children {
			kind := triggerElements[strings.ToLower(child.name)]
			if kind == "" || declared != "" && declared != anyTrigger && declared != kind {
				continue
			}
			child.read = true
			e.Triggers = append(e.Triggers, r.readTrigger(kind, child))
			e.Throw = e.Throw || a.Kind == IntermediateEvent && child.has("CatchThrow", "THROW")
		}
	}
	if len(e.Triggers) == 0 && declared != "" {
		if declared == anyTrigger {
			declared = MessageTrigger // the one kind that a binding can name and a caller can send
		}
		e.Triggers = []*Trigger{{Kind: declared, Pos: n.pos}}
	}
	// XPDL 2.0 had no element for a timer's expression, so some tools keep it in the event's Deadline.
	if t := a.Trigger(TimerTrigger); t != nil && t.Time.Text == "" && len(a.Deadlines) == 1 && a.Deadlines[0].Exception == "" {
		t.Time, a.Deadlines = a.Deadlines[0].When, nil
	}
}

func (r *reader) readTrigger(kind TriggerKind, n *node) *Trigger {
	t := &Trigger{Kind: kind, Pos: n.pos, Name: n.attr("Name", "ErrorCode", "EscalationCode", "ConditionName", "RuleName", "LinkId")}
	switch kind {
	case MessageTrigger:
		t.Message, t.Operation = r.readMessage(n.child("Message")), r.readOperation(n)
		if t.Message != nil {
			t.Name = t.Message.Name
		}
	case TimerTrigger:
		date, cycle := r.exprOrAttr(n, "TimeDate"), r.exprOrAttr(n, "TimeCycle")
		if t.Time = date; date.Text == "" && cycle.Text != "" {
			t.Time, t.Cycle = cycle, true
		}
	case ConditionTrigger:
		t.Condition = r.expr(n)
	}
	return t
}

// eventNode returns the StartEvent, IntermediateEvent or EndEvent within an activity.
func eventNode(activity *node) *node {
	return activity.child("Event").child("StartEvent", "IntermediateEvent", "EndEvent")
}

// Trigger returns the activity's first trigger of that kind, or nil.
func (a *Activity) Trigger(kind TriggerKind) *Trigger {
	if a.Event != nil {
		for _, t := range a.Event.Triggers {
			if t.Kind == kind {
				return t
			}
		}
	}
	return nil
}

// linkName pairs link events. Many tools name only the event.
func linkName(a *Activity) string {
	return strings.ToLower(strings.Join(strings.Fields(cmp.Or(a.Trigger(LinkTrigger).Name, a.Name)), " "))
}
