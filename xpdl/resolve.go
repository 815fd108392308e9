package xpdl

import (
	"cmp"
	"regexp"
	"strings"

	"castile/finding"
)

// resolve turns the references within the file into pointers, and works out what XPDL leaves implied.
func (r *reader) resolve() {
	r.renameReferences()
	associated := r.pkg.associated()
	for _, p := range r.pkg.Processes {
		r.resolveBlocks(p)
		for _, flow := range p.Flows() {
			activities := byID(flow.Activities)
			for _, a := range flow.Activities {
				r.resolveEvent(a, activities)
				r.resolveFaultCatches(a)
				resolveExceptions(p, a)
				for _, id := range associated[a.ID] {
					compensate(a, activities[id])
				}
			}
			r.resolveLinks(flow)
		}
	}
	r.resolveCollaboration()
	for _, p := range r.pkg.Processes {
		r.resolveStarts(&p.Element, &p.Flow)
		for _, set := range p.Sets {
			r.resolveStarts(&set.Element, &set.Flow)
		}
	}
}

func (r *reader) resolveBlocks(p *Process) {
	sets := uniquely(r, p.Sets, finding.Error, "activity set")
	members := map[*ActivitySet]map[string]*Activity{}
	for _, set := range p.Sets {
		members[set] = byID(set.Activities)
	}
	for a := range p.activities() {
		n := r.node(&a.Element).child("BlockActivity")
		if a.Kind != Block {
			continue
		}
		id := n.attr("ActivitySetId", "BlockId")
		if a.Set = sets[id]; a.Set == nil {
			r.findings.Add(finding.Error, "unknown-activity-set", n.pos,
				"the block %q runs the activity set %q, which the process lacks; export the model with its sub-processes", a.Label(), id)
			continue
		}
		if start := n.attr("StartActivityId"); start != "" {
			a.SetStart = r.activityNamed(members[a.Set], start, n)
		}
	}
	r.breakBlockCycles(p)
	placeEventSets(p)
	if n := r.node(&p.Element); n.attr("DefaultStartActivitySetId") != "" {
		r.findings.Add(finding.Warning, "unsupported", n.pos,
			"DefaultStartActivitySetId is ignored, so %q begins in its own activities; start it with a block activity for that set", p.Label())
	}
}

// placeEventSets gives the process a block for each event sub-process that no block stands for.
func placeEventSets(p *Process) {
	placed := map[*ActivitySet]bool{}
	for a := range p.activities() {
		placed[a.Set] = true
	}
	e := edit(&p.Flow)
	for _, set := range p.Sets {
		if set.TriggeredByEvent && !placed[set] {
			block := e.addActivity(set.ID+"~block", Block, set.Pos)
			block.Name, block.Set = set.Name, set
		}
	}
}

func (r *reader) activityNamed(activities map[string]*Activity, id string, by *node) *Activity {
	if activities[id] == nil {
		r.findings.Add(finding.Error, "unknown-activity", by.pos,
			"%s refers to %q, which is no activity of the process or block in question; correct the id", by.name, id)
	}
	return activities[id]
}

func (r *reader) breakBlockCycles(p *Process) {
	open := map[*ActivitySet]bool{} // false once finished
	var visit func(*ActivitySet)
	visit = func(set *ActivitySet) {
		if _, seen := open[set]; seen || set == nil {
			return
		}
		open[set] = true
		for _, a := range set.Activities {
			if open[a.Set] {
				r.findings.Add(finding.Error, "recursive-block", a.Pos, "the block %q contains itself; use a subflow for recursion", a.Label())
				a.Set, a.SetStart = nil, nil
			}
			visit(a.Set)
		}
		open[set] = false
	}
	for _, set := range p.Sets {
		visit(set)
	}
}

// resolveEvent attaches a boundary event, and settles whether an intermediate event throws.
func (r *reader) resolveEvent(a *Activity, activities map[string]*Activity) {
	n := eventNode(r.node(&a.Element))
	if a.Event == nil || n == nil {
		return
	}
	if id := n.attr("Target"); id != "" && a.Kind == IntermediateEvent && !n.has("IsAttached", "false") {
		if host := r.activityNamed(activities, id, n); host != nil && host.Event == nil {
			a.attachTo(host)
			return
		} else if host != nil {
			r.findings.Add(finding.Error, "bad-value", n.pos, "%q is attached to another event; attach it to a task or block", a.Label())
		}
	}
	onlyCaughtAtBoundary := cmp.Or(a.Trigger(ErrorTrigger), a.Trigger(EscalationTrigger), a.Trigger(CompensationTrigger)) != nil
	if a.Kind == IntermediateEvent && len(a.In) > 0 && onlyCaughtAtBoundary {
		a.Event.Throw = true
	}
	ref := n.child("TriggerResultCompensation", "ResultCompensation")
	if t := a.Trigger(CompensationTrigger); t != nil && a.Event.Throw && ref.attr("ActivityId") != "" {
		t.Activity = r.activityNamed(activities, ref.attr("ActivityId"), ref)
	}
}

func (a *Activity) attachTo(host *Activity) {
	a.Event.AttachedTo, a.Event.Throw = host, false
	host.Boundaries = append(host.Boundaries, a)
}

func (r *reader) resolveFaultCatches(a *Activity) {
	if len(a.FaultCatches) == 0 {
		return
	}
	exits := byID(a.Out)
	for i, n := range taskNode(r.node(&a.Element)).all("WebServiceFaultCatch") {
		c := &a.FaultCatches[i]
		n.child("BlockActivity")
		t := exits[n.child("TransitionRef").attr("Id")]
		switch {
		case t == nil:
			r.findings.Add(finding.Warning, "unknown-transition", c.Pos,
				"the fault catch names no exit of %q, so the fault is not caught; draw an exception transition for it", a.Label())
		case c.Name == "" || t.Exception != "" && t.Exception != c.Name:
			t.Type, t.Exception, t.Condition = DefaultException, "", Expr{}
			if c.Name != "" {
				r.findings.Add(finding.Warning, "unsupported", c.Pos,
					"several faults share the transition %q, which therefore catches every fault; draw one transition for each", t.ID)
			}
		case t.Type != DefaultException:
			t.Type, t.Exception, t.Condition = Exception, c.Name, Expr{}
		}
		c.Transition = t
	}
}

var exceptionName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.$: -]*$`)

// resolveExceptions tells the names of exceptions from conditions, which XPDL writes in the same place.
func resolveExceptions(p *Process, a *Activity) {
	raised := map[string]bool{}
	for _, d := range a.Deadlines {
		raised[d.Exception] = true
	}
	for _, t := range a.Out {
		name := t.Condition.Text
		if len(name) > 2 && (name[0] == '"' || name[0] == '\'') && name[len(name)-1] == name[0] {
			name = name[1 : len(name)-1]
		}
		root, _, _ := strings.Cut(t.Condition.Text, ".")
		isData := p.Field(root) != nil || root == "fault" || root == "true" || root == "false"
		switch {
		case name == "" && t.Type == Normal && t.Name != "" && raised[t.Name]:
			t.Type, t.Exception = Exception, t.Name // as in the XPDL 2.0 specification's own sample
		case name == "":
		case t.Type == Exception && (raised[name] || !isData && exceptionName.MatchString(name)),
			t.Type == Normal && raised[name] && !isData:
			t.Type, t.Exception, t.Condition = Exception, name, Expr{}
		}
	}
}

// resolveLinks pairs link events. Tools get CatchThrow wrong, so the transitions say which end an event is.
func (r *reader) resolveLinks(flow *Flow) {
	var throws []*Activity
	catches := map[string]*Activity{}
	for _, a := range flow.Activities {
		if a.Trigger(LinkTrigger) == nil {
			continue
		}
		if len(a.In)+len(a.Out) > 0 {
			a.Event.Throw = len(a.Out) == 0
		}
		if a.Event.Throw {
			throws = append(throws, a)
		} else {
			catches[linkName(a)] = cmp.Or(catches[linkName(a)], a)
		}
	}
	for _, a := range throws {
		t := a.Trigger(LinkTrigger)
		if t.Activity = catches[linkName(a)]; t.Activity == nil {
			r.findings.Add(finding.Warning, "unknown-link", a.Pos,
				"no link event in the same process or block catches %q, so the path ends here; give the two ends one name", cmp.Or(t.Name, a.Label()))
		}
	}
}

// resolveCollaboration follows the ids in pools and message flows.
func (r *reader) resolveCollaboration() {
	ends, pools := map[string]Endpoint{}, map[*Process]*Pool{}
	for _, pool := range r.pkg.Pools {
		pools[pool.Process] = pool
		ends[pool.ID] = Endpoint{ID: pool.ID, Pool: pool, Process: pool.Process}
	}
	for p, a := range r.pkg.activities() {
		a.Lane = cmp.Or(a.Lane, pools[p].laneAround(a.Bounds))
		if ends[a.ID].Activity == nil {
			ends[a.ID] = Endpoint{ID: a.ID, Pool: pools[p], Process: p, Activity: a}
		}
	}
	for _, f := range r.pkg.MessageFlows {
		for _, end := range []*Endpoint{&f.Source, &f.Target} {
			if found, ok := ends[end.ID]; ok {
				*end = found
			} else {
				r.findings.Add(finding.Warning, "dangling-message-flow", f.Pos,
					"the message flow names %q, which is no activity or pool; connect or remove it", end.ID)
			}
		}
	}
	r.inferThrows()
}

// inferThrows makes a sender of each intermediate message event that only sends, as XPDL 2.0 has no CatchThrow.
func (r *reader) inferThrows() {
	receives := map[*Activity]bool{}
	for _, f := range r.pkg.MessageFlows {
		receives[f.Target.Activity] = true
	}
	for _, f := range r.pkg.MessageFlows {
		a := f.Source.Activity
		if a != nil && !receives[a] && a.Kind == IntermediateEvent && a.Event.AttachedTo == nil && a.Trigger(MessageTrigger) != nil &&
			eventNode(r.node(&a.Element)).child("TriggerResultMessage").attr("CatchThrow") == "" {
			a.Event.Throw = true
		}
	}
}

// associated returns the ids that associations join to each id, in either direction.
func (p *Package) associated() map[string][]string {
	others := map[string][]string{}
	for _, a := range p.Associations {
		others[a.Source], others[a.Target] = append(others[a.Source], a.Target), append(others[a.Target], a.Source)
	}
	return others
}

func compensate(event, handler *Activity) {
	if handler != nil && event.Trigger(CompensationTrigger) != nil && event.Event.AttachedTo != nil && handler.Event == nil {
		event.Event.AttachedTo.Compensation, handler.ForCompensation = handler, true
	}
}
