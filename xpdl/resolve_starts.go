package xpdl

import (
	"slices"

	"castile/finding"
)

// resolveStarts adds to the Starts that a dialect has marked.
func (r *reader) resolveStarts(owner *Element, flow *Flow) {
	n := r.node(owner)
	if id := n.attr("DefaultStartActivityId"); id != "" {
		if a := r.activityNamed(byID(flow.Activities), id, n); a != nil && !a.isTriggeredStart() {
			flow.Starts = []*Activity{a}
			return
		}
	}
	entered := map[*Activity]bool{}
	for _, a := range flow.Activities {
		if link := a.Trigger(LinkTrigger); link != nil {
			entered[link.Activity] = true
		}
	}
	var flagged, events, roots []*Activity
	for _, a := range flow.Activities {
		switch {
		case entered[a]:
		case a.Kind == StartEvent:
			events = append(events, a)
		case r.node(&a.Element).flag("StartActivity"):
			flagged = append(flagged, a)
		case a.isRoot():
			roots = append(roots, a)
		}
	}
	starts := slices.Concat(events, flagged)
	if len(starts) == 0 && !r.dialect.onlyMarkedStarts {
		starts = roots
	}
	marked := setOf(flow.Starts)
	flow.Starts = append(flow.Starts, slices.DeleteFunc(starts, func(a *Activity) bool { return marked[a] || a.isTriggeredStart() })...)

	if first := slices.IndexFunc(flow.Activities, (*Activity).canStart); len(flow.Starts)+len(events) == 0 && first >= 0 {
		flow.Starts = flow.Activities[first : first+1 : first+1]
		r.findings.Add(finding.Warning, "no-start", owner.Pos,
			"every activity of %q follows another, so it begins at the first, %q; add a start event", owner.Label(), flow.Starts[0].Label())
	}
	if len(events) > 1 && len(flow.Starts) > 1 {
		r.findings.Add(finding.Warning, "several-starts", flow.Starts[1].Pos,
			"%q has %d plain start events, and they all start together; if they are alternatives, give each a trigger", owner.Label(), len(flow.Starts))
	}
}

func (a *Activity) isTriggeredStart() bool { return a.Kind == StartEvent && len(a.Event.Triggers) > 0 }

// canStart is false for what only an event or a compensation sets going.
func (a *Activity) canStart() bool {
	return !a.ForCompensation && (a.Event == nil || a.Event.AttachedTo == nil) && (a.Set == nil || !a.Set.TriggeredByEvent)
}

// isRoot reports whether no other activity leads to this one.
func (a *Activity) isRoot() bool {
	return a.canStart() && !slices.ContainsFunc(a.In, func(t *Transition) bool { return t.From != a })
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
