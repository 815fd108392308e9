package xpdl

import (
	"cmp"
	"slices"
	"strings"

	"castile/finding"
)

// link follows the references that may lead into other packages. A subflow falls back on any process loaded.
func (r *reader) link(loaded map[string]*Process) {
	r.linkTypes()
	for p, a := range r.pkg.activities() {
		for _, call := range a.Calls {
			r.linkCall(p, a, call)
		}
		if a.Subflow != nil {
			r.linkSubflow(p, a, loaded)
		}
		for lane := a.Lane; lane != nil && len(a.Performers) == 0 && a.isTask(); lane = lane.Parent {
			a.Performers = lane.Performers
		}
		// XPDL calls a step with no implementation manual, unless the file says that it finishes by itself.
		n := r.node(&a.Element)
		modeGiven := n.child("StartMode", "FinishMode") != nil || n.attr("StartMode", "FinishMode") != ""
		if a.Kind == NoTask && !modeGiven && len(a.Performers) > 0 && !p.isAutomatic(a) {
			a.Manual = true
		}
	}
	for _, link := range r.dialect.link {
		link(r)
	}
}

// isAutomatic reports whether a machine performs the activity.
func (p *Process) isAutomatic(a *Activity) bool {
	return slices.ContainsFunc(a.Performers, func(id string) bool {
		performer := p.Participant(id)
		return performer != nil && performer.Type == "SYSTEM"
	})
}

func (r *reader) linkTypes() {
	for _, t := range r.types {
		if t.Kind == External && !namesXML(t.Reference.Location) {
			r.linkVendorType(t)
		}
		if t.Kind != Declared || t.Declaration != nil {
			continue
		}
		if t.Declaration = r.pkg.Type(t.Name); t.Declaration == nil {
			r.findings.Add(finding.Warning, "unknown-type", t.Pos,
				"the type %q is not declared, so it accepts any value; declare it, or add the package that does", t.Name)
		}
	}
}

// linkVendorType handles a reference whose location is an imported package's id, or else a vendor's class or model.
func (r *reader) linkVendorType(t *Type) {
	for _, imported := range r.pkg.Imports {
		if q := imported.Package; q != nil && q.ID == t.Reference.Location && q.names.types[t.Reference.Xref] != nil {
			t.Kind, t.Name, t.Declaration = Declared, t.Reference.Xref, q.names.types[t.Reference.Xref]
			return
		}
	}
	r.replaceVendorType(t)
}

// breakTypeCycles unlinks declarations that are only names for each other. Every package must be linked first.
func (r *reader) breakTypeCycles() {
	walkOf := map[*TypeDeclaration]int{}
	for i, d := range r.pkg.Types {
		for ; d != nil && walkOf[d] == 0; d = d.Type.Declaration {
			walkOf[d] = i + 1
		}
		if d != nil && walkOf[d] == i+1 {
			d.Type.Declaration = nil
			r.findings.Add(finding.Warning, "recursive-type", d.Pos, "the type %q is declared as itself, so it accepts any value; give it a definition", d.ID)
		}
	}
}

func (r *reader) linkCall(p *Process, a *Activity, call *Call) {
	if call.Application == nil && call.PackageRef == "" {
		call.Application = p.names.applications[call.ID]
	}
	call.Application = cmp.Or(call.Application,
		find(r.pkg, call.PackageRef, func(n *names) *Application { return n.applications[call.ID] }), p.names.applications[call.ID])
	app := call.Application
	if app == nil {
		r.findings.Add(finding.Warning, "unknown-application", call.Pos,
			"%q calls the application %q, which is not declared; declare it, add the package that does, or bind %s in castile.yaml",
			a.Label(), call.ID, key(p, &a.Element))
		return
	}
	call.Operation, call.Script, call.Parameters = app.Operation, app.Script, app.Parameters
	a.Manual = a.Manual || app.Form
}

func (r *reader) linkSubflow(p *Process, a *Activity, loaded map[string]*Process) {
	s := a.Subflow
	s.Process = cmp.Or(find(r.pkg, s.PackageRef, func(n *names) *Process { return n.processes[s.ID] }), loaded[s.ID])
	switch {
	case s.Process != nil:
	case strings.Contains(s.ID, "://"):
		r.findings.Add(finding.Warning, "remote-subflow", s.Pos,
			"%q starts a process on another engine; bind %s to a call or a subflow in castile.yaml", a.Label(), key(p, &a.Element))
	default:
		r.findings.Add(finding.Warning, "unknown-process", s.Pos,
			"%q starts the process %q, which is not in this package or its imports; add the file that holds it, or bind %s in castile.yaml",
			a.Label(), s.ID, key(p, &a.Element))
	}
}
