package xpdl

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"castile/finding"
)

// stardust is Eclipse Stardust, once CARNOT and Infinity. Each element's behaviour is in its CarnotExt attribute.
var stardust = &dialect{
	name:     "stardust",
	vendors:  []string{"eclipse process manager", "sungard", "carnot"},
	marks:    []string{"CarnotExt", "http://www.carnot.ag/"},
	adapt:    []func(*reader){stardustData, stardustApplications, stardustProcesses},
	cosmetic: regexp.MustCompile(`^(CarnotExt|qualityControl|carnot:.*)$`),
}

// carnot returns Stardust's own element for e.
func (r *reader) carnot(e *Element) *node {
	if ext := r.node(e).setting("CarnotExt"); ext != nil && len(ext.children) > 0 {
		return ext.children[0]
	}
	return nil
}

func carnotAttribute(owner *node, name string) string {
	for _, n := range owner.list("Attributes", "Attribute") {
		if n.attr("Name") == name {
			return cmp.Or(n.attr("Value"), n.child("Value").text())
		}
	}
	return ""
}

// stardustData leaves out the fields that Stardust's engine fills in, so that reading one shows as an unknown name.
func stardustData(r *reader) {
	r.pkg.Fields = slices.DeleteFunc(r.pkg.Fields, func(f *Field) bool {
		n := r.carnot(&f.Element)
		if text := carnotAttribute(n, "carnot:engine:defaultValue"); text != "" && f.Initial.Text == "" {
			f.Initial, f.Literal = r.exprAt(n, text), true
		}
		if !n.flag("IsPredefined") {
			return false
		}
		delete(r.pkg.names.fields, f.ID)
		*f.Type = Type{Kind: Any}
		return true
	})
}

func stardustApplications(r *reader) {
	for _, app := range r.pkg.applications() {
		n := r.carnot(&app.Element)
		// A name may be written {namespace}local.
		local := func(attribute string) string {
			name := carnotAttribute(n, "carnot:engine:"+attribute)
			return name[strings.LastIndex(name, "}")+1:]
		}
		switch {
		case n.has("Type", "webservice") && local("wsOperationName") != "":
			name, _, _ := strings.Cut(local("wsOperationName"), "(")
			app.Native, app.Operation = "", &Operation{
				Location: carnotAttribute(n, "carnot:engine:wsdlUrl"),
				Service:  local("wsServiceName"), Port: local("wsPortName"), Name: name, Pos: n.pos,
			}
		case n.flag("IsInteractive") || n.flag("Interactive"):
			app.Form, app.Operation = true, nil
		case n != nil:
			app.Native, app.Operation = cmp.Or(app.Native, n.attr("Type")), nil
		}
	}
}

func stardustProcesses(r *reader) {
	for _, p := range r.pkg.Processes {
		n := r.carnot(&p.Element)
		for _, trigger := range n.list("Triggers", "Trigger") {
			if !trigger.has("Type", "manual") {
				r.findings.Add(finding.Warning, "vendor-trigger", trigger.pos,
					"the %s trigger does not start %q; have its sender start the process by SOAP or REST", trigger.attr("Type"), p.Label())
			}
		}
		for _, handler := range n.list("EventHandlers", "EventHandler") {
			r.findings.Add(finding.Warning, "vendor-hook", handler.pos,
				"the %s handler of the process %q is not run; model it with events", handler.attr("Type"), p.Label())
		}
		e := edit(&p.Flow)
		for _, a := range slices.Clone(p.Activities) {
			stardustActivity(r, p, a)
			stardustHandlers(r, p, e, a)
			stardustConditions(a)
		}
		placeSymbols(n.child("Diagrams").child("Diagram"), e.byID)
	}
}

// stardustActivity does not trust FinishMode, which Stardust writes as Manual even on routes.
func stardustActivity(r *reader, p *Process, a *Activity) {
	n := r.carnot(&a.Element)
	if n == nil {
		return
	}
	a.Manual = a.isTask() && (n.has("Implementation", "Manual") || n.flag("IsHibernatedOnCreation"))
	a.ManualStart, a.ManualFinish = false, a.Manual
	for _, flow := range n.list("DataFlows", "DataFlow") {
		data := flow.child("DataRef")
		mode := choose(r, flow, "Direction", modes, In)
		switch path := strings.Trim(data.attr("Id")+"."+strings.ReplaceAll(data.attr("Expression"), "/", "."), "."); {
		case a.Subflow != nil && flow.has("Context", "processInterface"):
			formal := flow.child("AccessPointRef").attr("Id")
			a.Subflow.Arguments = append(a.Subflow.Arguments, Argument{Formal: formal, Mode: mode, Value: r.exprAt(flow, path)})
		case n.has("Implementation", "Manual"):
			a.Form = append(a.Form, FormField{ID: data.attr("Id"), Mode: mode})
		default:
			r.once(finding.Warning, "vendor-mapping", flow.pos, "Stardust's data flows to applications and events are not applied",
				"give each such step an input and output in castile.yaml")
		}
	}
	if a.Subflow != nil {
		stardustSubflow(r, p, a, n)
	}
}

func stardustSubflow(r *reader, p *Process, a *Activity, n *node) {
	s := a.Subflow
	s.Async = s.Async || n.has("SubProcessMode", "async_separate")
	if slices.ContainsFunc(s.Arguments, func(arg Argument) bool { return arg.Formal != "" }) {
		s.Arguments = slices.DeleteFunc(s.Arguments, func(arg Argument) bool { return arg.Formal == "" })
	}
	shares := n.has("SubProcessMode", "sync_shared") || carnotAttribute(n, "carnot:engine:subprocess:copyAllData") == "true"
	if shares && len(r.pkg.Fields) > 0 {
		r.findings.Add(finding.Warning, "shared-data", s.Pos,
			"the subflow of %q gets only its parameters, not all of this process's data; declare parameters, and map them for %s in castile.yaml",
			a.Label(), key(p, &a.Element))
	}

	ref := r.node(&a.Element).child("Loop").child("LoopMultiInstance").vendor("LoopDataRef")
	if a.Loop == nil || ref == nil {
		return
	}
	_, item, _ := strings.Cut(ref.child("InputItemRef").text(), ":")
	for i, arg := range s.Arguments {
		if arg.Formal == item && arg.Mode == In {
			a.Loop.Over, a.Loop.Item = arg.Value, item
			s.Arguments[i].Value.Text = item
		} else if arg.Mode&Out != 0 {
			r.findings.Add(finding.Warning, "vendor-mapping", arg.Value.Pos,
				"the results of the runs of %q are not collected; give %s an `each` that collects them in castile.yaml", a.Label(), key(p, &a.Element))
		}
	}
}

// stardustConditions drops the `true` that is on every ordinary transition, except where it decides a choice.
func stardustConditions(a *Activity) {
	choice := a.Split != Uncontrolled && a.Split != Parallel && len(a.normalExits()) > 1
	for _, t := range a.Out {
		switch text := strings.ToLower(t.Condition.Text); {
		case text == "true" && choice:
			t.Condition.Text = text
		case text == "true":
			t.Condition = Expr{}
		case text == "otherwise":
			t.Type, t.Condition = Otherwise, Expr{}
		}
	}
}

// placeSymbols reads a diagram. Since version 4.5, a symbol is measured from the pool or lane around it.
func placeSymbols(diagram *node, activities map[string]*Activity) {
	var place func(holder *node, origin Point)
	place = func(holder *node, origin Point) {
		for _, s := range holder.list("Symbols", "Symbol") {
			at := Point{origin.X + coordinate(s.attr("X")), origin.Y + coordinate(s.attr("Y"))}
			if a := activities[s.attr("ModelElement")]; a != nil && s.has("Kind", "ACTIVITY") {
				a.Bounds = &Bounds{Point: at, Width: coordinate(s.attr("Width")), Height: coordinate(s.attr("Height"))}
			}
			if !diagram.has("Mode", "MODE_4_5_0") {
				at = origin
			}
			place(s, at)
		}
	}
	place(diagram, Point{})
}
