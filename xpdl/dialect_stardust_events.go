package xpdl

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"castile/finding"
)

var boundaryMarker = regexp.MustCompile(`^ON_BOUNDARY_EVENT\((.*)\)$`)

// stardustHandlers turns event handlers into exception exits, deadlines and events.
func stardustHandlers(r *reader, p *Process, e *flowEditor, a *Activity) {
	edges := map[string][]*Transition{} // by handler id
	for _, t := range a.Out {
		if m := boundaryMarker.FindStringSubmatch(t.Condition.Text); m != nil {
			t.Type, t.Exception, t.Condition = Exception, m[1], Expr{}
			edges[m[1]] = append(edges[m[1]], t)
		}
	}
	for _, h := range r.carnot(&a.Element).list("EventHandlers", "EventHandler") {
		id := h.attr("Id")
		actions := slices.DeleteFunc(h.list("EventActions", "EventAction"), func(action *node) bool {
			return len(edges[id]) > 0 && action.has("Type", "abortActivity")
		})
		var understood bool
		if len(edges[id]) > 0 {
			understood = r.stardustBoundary(e, a, h, edges[id]) && len(actions) == 0
		} else if len(actions) == 1 {
			understood = r.stardustEvent(a, h, actions[0])
		}
		if !understood {
			r.reportHook(p, a, h.pos, fmt.Sprintf("the action of the %s handler %q", h.attr("Type"), id))
		}
		delete(edges, id)
	}
	for id, unhandled := range edges {
		r.findings.Add(finding.Warning, "unknown-handler", unhandled[0].Pos,
			"%q has no event handler %q, so only an exception of that name takes this transition; add the handler or remove the transition", a.Label(), id)
	}
	a.Out = slices.DeleteFunc(a.Out, func(t *Transition) bool { return t.From != a })
}

// stardustBoundary reads a handler that transitions leave from.
func (r *reader) stardustBoundary(e *flowEditor, a *Activity, h *node, edges []*Transition) bool {
	interrupting := !strings.EqualFold(carnotAttribute(h, "carnot:engine:event:boundaryEventType"), "Non-interrupting")
	switch trigger := r.stardustTrigger(h); {
	case h.has("Type", "exception"):
		for _, t := range edges {
			switch t.Exception = carnotAttribute(h, "carnot:engine:exceptionName"); t.Exception {
			case "", "java.lang.Throwable", "java.lang.Exception", "java.lang.RuntimeException":
				t.Type, t.Exception = DefaultException, ""
			}
		}
	case h.has("Type", "subprocessException"): // the handler's id is the error code
	case trigger == nil:
		return false
	case trigger.Kind == TimerTrigger:
		a.Deadlines = append(a.Deadlines, Deadline{Pos: h.pos, When: trigger.Time, Exception: h.attr("Id"), Async: !interrupting})
	default:
		event := e.addActivity(a.ID+"~"+h.attr("Id"), IntermediateEvent, h.pos)
		event.Name, event.Out = h.attr("Name"), edges
		event.Event = &Event{Triggers: []*Trigger{trigger}, Interrupting: interrupting}
		event.attachTo(a)
		for _, t := range edges {
			t.From, t.Type, t.Exception = event, Normal, ""
		}
	}
	return true
}

var stardustThrows = map[string]struct {
	kind      TriggerKind
	attribute string
}{
	"throwError":      {ErrorTrigger, "carnot:engine:errorCode"},
	"throwEscalation": {EscalationTrigger, "carnot:engine:escalationCode"},
	"sendSignal":      {SignalTrigger, "stardust:bpmn:signal:name"},
}

// stardustEvent recognises an empty activity that only stands for a throwing or catching event.
func (r *reader) stardustEvent(a *Activity, h, action *node) bool {
	if a.Kind != NoTask || r.carnot(&a.Element).has("Implementation", "Manual") || len(a.Boundaries)+len(a.Deadlines) > 0 {
		return false
	}
	throw, throws := stardustThrows[action.attr("Type")]
	trigger := r.stardustTrigger(h)
	switch {
	case throws && h.has("Type", "statechange"):
		trigger = &Trigger{Kind: throw.kind, Pos: action.pos, Name: carnotAttribute(action, throw.attribute)}
	case trigger == nil || !action.has("Type", "completeActivity"):
		return false
	}
	a.Kind, a.Manual, a.ManualFinish = IntermediateEvent, false, false
	a.Event = &Event{Triggers: []*Trigger{trigger}, Throw: throws}
	if throws && len(a.Out) == 0 {
		a.Kind = EndEvent
	}
	return true
}

var stardustPeriod = regexp.MustCompile(`^0*(\d+):0*(\d+):0*(\d+):0*(\d+):0*(\d+):0*(\d+)$`)

// stardustTrigger returns what a timer, signal or escalation handler waits for.
func (r *reader) stardustTrigger(h *node) *Trigger {
	switch {
	case h.has("Type", "signal"):
		return &Trigger{Kind: SignalTrigger, Pos: h.pos, Name: cmp.Or(carnotAttribute(h, "stardust:bpmn:signal:name"), h.attr("Id"))}
	case h.has("Type", "escalation"):
		return &Trigger{Kind: EscalationTrigger, Pos: h.pos, Name: h.attr("Id")}
	case !h.has("Type", "timer"):
		return nil
	}
	when := stardustPeriod.ReplaceAllString(carnotAttribute(h, "carnot:engine:period"), "P${1}Y${2}M${3}DT${4}H${5}M${6}S")
	if carnotAttribute(h, "carnot:engine:useData") == "true" {
		// The field holds the moment itself, as a date or in milliseconds since 1970.
		when = "new Date(" + carnotAttribute(h, "carnot:engine:data") + ")"
	}
	return &Trigger{Kind: TimerTrigger, Pos: h.pos, Time: r.exprAt(h, when)}
}
