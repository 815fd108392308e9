package xpdl

import (
	"slices"

	"castile/finding"
)

// names indexes what a package or process declares. The first declaration of an id wins.
type names struct {
	types        map[string]*TypeDeclaration
	participants map[string]*Participant
	applications map[string]*Application
	fields       map[string]*Field
	processes    map[string]*Process
}

type identified interface {
	comparable
	element() *Element
}

func (e *Element) element() *Element { return e }

// byID indexes the first item that has each id. An item with no id cannot be referred to.
func byID[T identified](items []T) map[string]T {
	index := make(map[string]T, len(items))
	for _, item := range slices.Backward(items) {
		index[item.element().ID] = item
	}
	delete(index, "")
	return index
}

// uniquely is byID, reporting the items that an earlier one hides.
func uniquely[T identified](r *reader, items []T, severity finding.Severity, what string) map[string]T {
	index := byID(items)
	for _, item := range items {
		e := item.element()
		if first, ok := index[e.ID]; !ok {
			r.findings.Add(finding.Warning, "incomplete", e.Pos, "the %s has no Id, so nothing can use it; give it one", what)
		} else if first != item {
			r.findings.Add(severity, "duplicate-id", e.Pos,
				"the %s %q is already declared at line %d, and that one is used; rename or remove this one", what, e.ID, first.element().Pos.Line)
		}
	}
	return index
}

func (p *Package) index(r *reader) {
	p.names = names{
		types:        uniquely(r, p.Types, finding.Warning, "type"),
		participants: uniquely(r, p.Participants, finding.Info, "participant"),
		applications: uniquely(r, p.Applications, finding.Warning, "application"),
		fields:       uniquely(r, p.Fields, finding.Warning, "data field"),
		processes:    uniquely(r, p.Processes, finding.Error, "process"),
	}
	for _, process := range p.Processes {
		process.names = names{
			participants: uniquely(r, process.Participants, finding.Info, "participant"),
			applications: uniquely(r, process.Applications, finding.Warning, "application"),
			fields:       uniquely(r, slices.Concat(process.Parameters, process.Fields), finding.Warning, "data field"),
		}
	}
}

// find looks in the package, then in what it imports, nearest first. A packageRef narrows the search to that package.
func find[T any](p *Package, packageRef string, in func(*names) *T) *T {
	for _, q := range p.visible(packageRef) {
		if found := in(&q.names); found != nil {
			return found
		}
	}
	return nil
}

func (p *Package) visible(packageRef string) []*Package {
	for _, imported := range p.Imports {
		if packageRef != "" && imported.Package != nil && (imported.ID == packageRef || imported.Href == packageRef) {
			return []*Package{imported.Package}
		}
	}
	all, seen := []*Package{p}, map[*Package]bool{p: true}
	for i := 0; i < len(all); i++ {
		if packageRef != "" && all[i].ID == packageRef {
			return all[i : i+1]
		}
		for _, imported := range all[i].Imports {
			if q := imported.Package; q != nil && !seen[q] {
				seen[q] = true
				all = append(all, q)
			}
		}
	}
	return all
}

// Process returns the process with that id in the package or its imports, or nil.
func (p *Package) Process(id string) *Process {
	return find(p, "", func(n *names) *Process { return n.processes[id] })
}

// Type returns the type declaration with that id in the package or its imports, or nil.
func (p *Package) Type(id string) *TypeDeclaration {
	return find(p, "", func(n *names) *TypeDeclaration { return n.types[id] })
}

// Participant returns the participant with that id in the process, its package or the imports, or nil.
func (p *Process) Participant(id string) *Participant {
	if found := p.names.participants[id]; found != nil {
		return found
	}
	return find(p.Package, "", func(n *names) *Participant { return n.participants[id] })
}

// Application returns the application with that id in the process, its package or the imports, or nil.
func (p *Process) Application(id string) *Application {
	if found := p.names.applications[id]; found != nil {
		return found
	}
	return find(p.Package, "", func(n *names) *Application { return n.applications[id] })
}

// Field returns the parameter or data field with that id in the process or its package, or nil.
// XPDL does not share data fields between packages.
func (p *Process) Field(id string) *Field {
	if found := p.names.fields[id]; found != nil {
		return found
	}
	return p.Package.names.fields[id]
}

// Data returns what an instance holds: the parameters, then the process's and the package's data fields, each id once.
func (p *Process) Data() []*Field {
	var data []*Field
	for _, fields := range [][]*Field{p.Parameters, p.Fields, p.Package.Fields} {
		for _, f := range fields {
			if p.Field(f.ID) == f {
				data = append(data, f)
			}
		}
	}
	return data
}
