package xpdl

import (
	"cmp"
	"slices"

	"castile/finding"
)

// A graphBuilder joins activities with transitions, and reports those that do not fit.
type graphBuilder struct {
	*reader
	inFlow        map[*Flow]map[string]*Activity
	flowsOf       map[string][]*Flow      // by activity id
	twins         map[*Activity]*Activity // the second activity that has the key's id
	transitionIDs map[*Flow]uniqueIDs     // shared by the flows of a process
}

// connect reads the transitions. It needs every activity of the file, because some tools write all their
// transitions in the main process, wherever the activities are.
func (r *reader) connect() {
	g := &graphBuilder{r, map[*Flow]map[string]*Activity{}, map[string][]*Flow{}, map[*Activity]*Activity{}, map[*Flow]uniqueIDs{}}
	for _, p := range r.pkg.Processes {
		ids := uniqueIDs{}
		for _, flow := range p.Flows() {
			g.transitionIDs[flow] = ids
			g.addActivities(flow)
		}
	}
	for _, p := range r.pkg.Processes {
		for flow, holder := range r.flows(p) {
			for _, n := range holder.list("Transitions", "Transition") {
				p.Written.Transitions++
				g.addTransition(flow, r.readTransition(n), n.attr("From"), n.attr("To"))
			}
		}
	}
	g.orderExits()
}

func (g *graphBuilder) addActivities(flow *Flow) {
	first := byID(flow.Activities)
	g.inFlow[flow] = first
	flow.Activities = slices.DeleteFunc(flow.Activities, func(a *Activity) bool { return g.isCopy(a, first[a.ID]) })
	taken := uniqueIDs{}
	for id := range first {
		taken[id] = 1
		g.flowsOf[id] = append(g.flowsOf[id], flow)
	}
	for _, a := range flow.Activities {
		original := first[a.ID]
		if original == a {
			continue
		}
		id := a.ID
		a.ID = taken.claim(id)
		if original != nil {
			g.twins[original] = cmp.Or(g.twins[original], a)
			g.findings.Add(finding.Warning, "duplicate-id", a.Pos,
				"the activity at line %d also has the id %q, so this one is called %q; give it an id of its own", original.Pos.Line, id, a.ID)
		}
	}
}

// isCopy reports an activity that is merely written twice, as Oryx does with those in a pool.
func (g *graphBuilder) isCopy(a, original *Activity) bool {
	if original == nil || original == a || !g.node(&a.Element).sameAs(g.node(&original.Element)) {
		return false
	}
	g.node(&a.Element).settle()
	g.once(finding.Info, "duplicate-id", a.Pos, "an activity is written twice, word for word, and is read once", "remove the copy")
	return true
}

func (g *graphBuilder) addTransition(flow *Flow, t *Transition, from, to string) {
	if others := g.flowsOf[from]; g.inFlow[flow][from] == nil && len(others) == 1 && g.inFlow[others[0]][to] != nil {
		flow = others[0]
	}
	t.From, t.To = g.inFlow[flow][from], g.inFlow[flow][to]
	if t.From == nil {
		g.findings.Add(finding.Warning, "dangling-transition", t.Pos,
			"the transition comes from %q, which is no activity here, so it is never taken; connect or remove it", from)
		return
	}
	if t.To == nil {
		g.findings.Add(finding.Error, "dangling-transition", t.Pos,
			"the transition from %q leads to %q, which is no activity of the same process or block; connect or remove it", t.From.Label(), to)
		return
	}
	for _, end := range []*Activity{t.From, t.To} {
		if twin := g.twins[end]; twin != nil {
			delete(g.twins, end) // one finding for each id is enough
			g.findings.Add(finding.Error, "ambiguous-transition", t.Pos,
				"the transition could mean the activity %q at line %d or at line %d; give each an id of its own", end.ID, end.Pos.Line, twin.Pos.Line)
		}
	}
	written := t.ID
	if t.ID = g.transitionIDs[flow].claim(cmp.Or(written, from+"-"+to)); written != "" && t.ID != written {
		g.findings.Add(finding.Info, "duplicate-id", t.Pos,
			"another transition has the id %q, so this one is called %q; give it an id of its own", written, t.ID)
	}
	flow.connect(t)
}

func (f *Flow) connect(t *Transition) {
	f.Transitions = append(f.Transitions, t)
	t.From.Out, t.To.In = append(t.From.Out, t), append(t.To.In, t)
}

// orderExits applies TransitionRefs, and settles each activity's gateways now that its transitions are known.
func (g *graphBuilder) orderExits() {
	for _, a := range g.pkg.activities() {
		n := g.node(&a.Element)
		var join, split *node
		for _, restriction := range n.list("TransitionRestrictions", "TransitionRestriction") {
			join, split = cmp.Or(join, restriction.child("Join")), cmp.Or(split, restriction.child("Split"))
		}
		join.child("TransitionRefs").settle()
		refs := split.list("TransitionRefs", "TransitionRef")
		fromEnd := map[string]int{} // so that an exit which is not listed, at 0, sorts last
		for i, ref := range slices.Backward(refs) {
			fromEnd[ref.attr("Id")] = len(refs) - i
		}
		slices.SortStableFunc(a.Out, func(s, t *Transition) int {
			return fromEnd[g.node(&t.Element).attr("Id")] - fromEnd[g.node(&s.Element).attr("Id")]
		})
		completion := g.quantity(n, "CompletionQuantity")
		for _, t := range a.normalExits() {
			t.Quantity = max(t.Quantity, completion) // tools that write both mean one number
		}
		g.readGateways(a, n.child("Route"), join, split)
	}
}

var gateways = map[string]Gateway{
	"XOR": Exclusive, "EXCLUSIVE": Exclusive, "AND": Parallel, "PARALLEL": Parallel, "OR": Inclusive, "INCLUSIVE": Inclusive,
	"COMPLEX": Complex, "XOREVENT": EventBased, "NONE": Uncontrolled,
}

// readGateways prefers an explicit GatewayType, then Join and Split, then the version's default.
func (r *reader) readGateways(a *Activity, route, join, split *node) {
	declared := choose(r, route, "GatewayType", gateways, Uncontrolled)
	settle := func(side *node, edges int) Gateway {
		own := choose(r, side, "Type", gateways, Uncontrolled)
		if edges > 1 && declared != Uncontrolled && own != Uncontrolled && own != declared && own != EventBased {
			r.findings.Add(finding.Warning, "gateway-conflict", side.pos,
				"%q is drawn as %s but its %s says %s, and it runs as drawn; make the two agree", a.Label(), declared, side.name, own)
		}
		if route != nil && r.bpmn() {
			return cmp.Or(declared, own, Exclusive)
		}
		return cmp.Or(declared, own)
	}
	a.Join, a.Split = settle(join, len(a.In)), settle(split, len(a.Out))
	byEvent := route.has("ExclusiveType", "Event") || route.has("XORType", "Event") ||
		split.has("ExclusiveType", "Event") || split.has("Type", "XOREVENT")
	if a.Split == Exclusive && byEvent {
		a.Split = EventBased
	}
	if a.Join == EventBased {
		a.Join = Exclusive
	}
	if route.flag("ParallelEventBased") {
		a.Split = Parallel // each event then waits on its own branch
	}
	a.Instantiate = a.Instantiate || route.flag("Instantiate")
	// The schema itself misspells the attribute on Join.
	if text := cmp.Or(route.attr("IncomingCondition"), join.attr("IncomingCondtion", "IncomingCondition")); text != "" {
		a.JoinCondition = r.exprAt(cmp.Or(route, join), text)
	}
	if text := cmp.Or(route.attr("OutgoingCondition"), split.attr("OutgoingCondition")); text != "" {
		a.SplitCondition = r.exprAt(cmp.Or(route, split), text)
	}
}

// A flowEditor adds what a dialect implies to a flow, under ids that the flow does not use.
type flowEditor struct {
	*Flow
	byID  map[string]*Activity
	taken uniqueIDs
}

func edit(flow *Flow) *flowEditor {
	e := &flowEditor{Flow: flow, byID: byID(flow.Activities), taken: uniqueIDs{}}
	for _, a := range flow.Activities {
		e.taken[a.ID] = 1
	}
	for _, t := range flow.Transitions {
		e.taken[t.ID] = 1
	}
	return e
}

func (e *flowEditor) addActivity(id string, kind Kind, at finding.Pos) *Activity {
	a := &Activity{Element: Element{ID: e.taken.claim(id), Pos: at}, Kind: kind, Synthetic: true}
	e.Activities = append(e.Activities, a)
	return a
}

func (e *flowEditor) addTransition(from, to *Activity, at finding.Pos) *Transition {
	t := &Transition{Element: Element{ID: e.taken.claim(from.ID + "-" + to.ID), Pos: at}, From: from, To: to, Synthetic: true}
	e.connect(t)
	return t
}
