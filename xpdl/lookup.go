package xpdl

// names indexes what a package or process declares. The first declaration of an id wins.
type names struct {
	types        map[string]*TypeDeclaration
	participants map[string]*Participant
	applications map[string]*Application
	fields       map[string]*Field
	processes    map[string]*Process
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
