package xpdl

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"castile/finding"
)

// bonita is Bonita 4 and its editor, ProEd.
var bonita = &dialect{
	name:           "bonita",
	vendors:        []string{"bonita"},
	marks:          []string{"MadeBy=ProEd", "XOffsetParticipantView"},
	adapt:          []func(*reader){bonitaActivities, bonitaIterations, bonitaVariables, bonitaComparisons},
	cosmetic:       regexp.MustCompile(`^(View|NewParticipant|[XY]Offset.*|ParticipantViewBreakPoint|property)$`),
	performerRules: regexp.MustCompile(`^(PerformerAssign|Mapper|MapperClassName)$`),
}

func bonitaActivities(r *reader) {
	for p, a := range r.pkg.activities() {
		n := r.node(&a.Element)
		if a.Split == Uncontrolled && len(a.Out) > 1 {
			a.Split = Parallel
		}
		a.CancelRest = a.Join == Exclusive && len(a.In) > 1
		for _, hook := range n.extended("hook") {
			r.reportHook(p, a, hook.pos, "the Java hook "+hook.attr("Value"))
		}
		for i := range a.Deadlines {
			bonitaDeadline(a, &a.Deadlines[i])
		}
		if multi := n.setting("MultiInstantiation"); multi != nil {
			a.Loop = &Loop{Pos: multi.pos, MultiInstance: true, Item: multi.vendor("Variable").text()}
			r.findings.Add(finding.Warning, "vendor-hook", multi.pos,
				"the Java class %s, which lists the runs of %q, is not run; give %s an `each` in castile.yaml",
				multi.vendor("MultiInstantiator").text(), a.Label(), key(p, &a.Element))
		}
		width, height := n.setting("CellWidth"), n.setting("CellHeight")
		if a.Bounds != nil {
			a.Bounds.Width, a.Bounds.Height = coordinate(width.value()), coordinate(height.value())
		}
		for _, t := range a.Out {
			t.addPoints("-", each(r.node(&t.Element).extended("BreakPoint"), (*node).value)...)
		}
	}
}

// bonitaDeadline converts milliseconds. The "exception" is a hook class, which leaves the activity running.
func bonitaDeadline(a *Activity, d *Deadline) {
	if ms, err := strconv.ParseUint(d.When.Text, 10, 64); err == nil {
		d.When.Text = "PT" + strings.TrimSuffix(fmt.Sprintf("%d.%03d", ms/1000, ms%1000), ".000") + "S"
	}
	d.Async = d.Async || len(a.normalExits()) == len(a.Out)
}

// bonitaIterations makes transitions of the loop edges that exist only as extended attributes.
func bonitaIterations(r *reader) {
	for _, p := range r.pkg.Processes {
		for _, flow := range p.Flows() {
			e, reentered := edit(flow), map[*Activity]bool{}
			for _, a := range slices.Clone(flow.Activities) {
				var loops []*Transition
				exits := len(a.Out)
				for _, n := range r.node(&a.Element).extended("Iteration") {
					to := r.activityNamed(e.byID, n.vendor("To").text(), n)
					if to == nil {
						continue
					}
					if !reentered[to] {
						reentered[to] = true
						e.bypassJoin(to)
					}
					t := e.addTransition(a, to, n.pos)
					t.Condition = r.exprAt(n, n.attr("Value"))
					t.addPoints("-", each(n.extended("BreakPoint"), (*node).value)...)
					loops = append(loops, t)
				}
				if len(loops) > 0 {
					e.preferLoops(a, slices.Clone(a.Out[:exits]), loops)
				}
			}
		}
	}
}

// bypassJoin lets an iteration enter an activity without waiting at its join, which moves to a route before it.
func (e *flowEditor) bypassJoin(a *Activity) {
	if len(a.In) == 0 {
		e.Starts = append(e.Starts, a)
	}
	if len(a.In) > 1 && a.Join != Exclusive && a.Join != Uncontrolled {
		join := e.addActivity(a.ID+"~join", Route, a.Pos)
		join.Join, join.In, a.In = a.Join, a.In, nil
		for _, t := range join.In {
			t.To = join
		}
		e.addTransition(join, a, a.Pos)
	}
	a.Join = Exclusive
}

// preferLoops takes an activity's ordinary exits only when it does not iterate.
func (e *flowEditor) preferLoops(a *Activity, exits, loops []*Transition) {
	a.Out = loops
	switch len(exits) {
	case 0:
		return
	case 1:
		a.Out = append(a.Out, exits[0])
	default:
		fork := e.addActivity(a.ID+"~split", Route, a.Pos)
		fork.Split, fork.Out = a.Split, exits
		for _, t := range exits {
			t.From = fork
		}
		e.addTransition(a, fork, a.Pos).Type = Otherwise
	}
	a.Split = Exclusive
}

// bonitaVariables leaves activity variables with the process, because the conditions after an activity read them.
func bonitaVariables(r *reader) {
	for _, f := range r.pkg.fields() {
		if n := r.node(&f.Element).setting("PropertyActivity"); n != nil {
			r.once(finding.Info, "local-variable", n.pos, "an activity's own variable is held once for the whole instance",
				"use a separate field for each branch that sets it at the same time")
		}
	}
}

var bonitaComparison = regexp.MustCompile(`^(\w+)\.compareTo\(("[^"\\]*")\) *== *0$`)

// bonitaComparisons rewrites the test that ProEd generates as the equation it is, so that exits are seen to exclude each other.
func bonitaComparisons(r *reader) {
	r.rewriteExprs(func(text string) string { return bonitaComparison.ReplaceAllString(text, "$1.equals($2)") })
}
