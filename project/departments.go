package project

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"castile/finding"
	"castile/project/internal/tree"
)

// A Tree is an organisation's departments, by id. Each is a definition node, and Centre stands above them all.
type Tree map[string]Branch

// A Branch is a department's place in a Tree.
type Branch struct {
	Parent string
	// Domain says that it has a run node and a data node of its own. Server, the id of its task server, implies it.
	Domain bool
	Server string
}

func (b Branch) isDomain() bool { return b.Domain || b.Server != "" }

// line returns a department and those above it, nearest first, and then Centre.
func (t Tree) line(department string) (line []string) {
	for _, known := t[department]; known && !slices.Contains(line, department); _, known = t[department] {
		line, department = append(line, department), t[department].Parent
	}
	return append(line, Centre)
}

// Governs reports whether lower is higher itself, or in its subtree.
func (t Tree) Governs(higher, lower string) bool { return slices.Contains(t.line(lower), higher) }

// DataNode returns a department's local data node: the nearest domain at or above it, or else Centre.
func (t Tree) DataNode(department string) string {
	line := t.line(department)
	return line[slices.IndexFunc(line, func(id string) bool { return id == Centre || t[id].isDomain() })]
}

// DataNodes returns the names of all data nodes, Centre first.
func (t Tree) DataNodes() []string {
	return append([]string{Centre}, slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(id string) bool { return id == Centre || !t[id].isDomain() })...)
}

// servedBy returns the data nodes whose run node is a task server, or for Centre the process server.
func (t Tree) servedBy(server string) []string {
	return slices.DeleteFunc(t.DataNodes(), func(node string) bool { return cmp.Or(t[node].Server, Centre) != server })
}

// A Standing is a project's place in its organisation.
type Standing struct {
	// File is the organisation's, from the project's folder. Without one there is only Centre.
	File string
	Tree Tree
	// DefinedAt is the definition node whose project it is.
	DefinedAt string
	Pos       finding.Pos
}

// OrganisationFile returns the path of the file that holds a loaded project's organisation, or "".
func (p *Project) OrganisationFile() string {
	if p.Standing.File == "" {
		return ""
	}
	return locateFile(p.Dir, p.Standing.File)
}

func (l *loader) readStanding() {
	var written struct{ Organisation, DefinedAt string }
	l.Fill(l.root, "", &written)
	l.Standing = Standing{Tree: Tree{}, DefinedAt: cmp.Or(written.DefinedAt, Centre), Pos: l.Pos(l.root.Get("defined_at"), "defined_at")}
	if written.Organisation != "" {
		l.Standing.File = slashed(written.Organisation)
		l.readTree(l.Standing.File)
	}
	if !l.knowsDepartment(l.Standing.DefinedAt, l.Standing.Pos) {
		l.Standing.DefinedAt = Centre
	}
}

// readTree bundles only the departments of the organisation's file, since its people are no part of a definition.
func (l *loader) readTree(file string) {
	text, err := l.files.ReadFile(file)
	if err != nil {
		l.fail("unreadable", l.Pos(l.root.Get("organisation"), "organisation"), "%v; name the file that holds the departments", err)
		return
	}
	root, findings := tree.Parse(file, text)
	l.add(findings)
	root.Take(func(section *tree.Node) bool { return section.Key != "departments" })
	decoder, departments := tree.Decoder{File: file, Findings: &l.Findings}, l.Standing.Tree
	for _, entry := range decoder.Entries(root.Get("departments"), "departments") {
		var branch Branch
		decoder.Fill(entry, tree.Join("departments", entry.Key), &branch)
		departments[entry.Key] = branch
	}
	for _, entry := range root.Get("departments").All() {
		path, line := tree.Join("departments", entry.Key), departments.line(entry.Key)
		if entry.Key == Centre {
			decoder.Invalid(entry, path, "has the process server's own name; choose another")
		} else if top := line[len(line)-2]; departments[top].Parent != "" && (top == entry.Key || departments[top].Parent == entry.Key) {
			decoder.Invalid(entry, path, "has a parent that is unknown or lies below it; name a department above it")
		}
	}
	if root != nil {
		l.Bundle[file] = tree.Format(root, false)
	}
}

func (l *loader) knowsDepartment(id string, at finding.Pos) bool {
	departments := l.Standing.Tree
	_, known := departments[id]
	switch {
	case known || id == Centre:
		return true
	case l.Standing.File == "":
		l.fail("unknown-department", at, "there is no department %q; name the file that holds the departments, with `organisation: FILE`", id)
	default:
		l.fail("unknown-department", at, "there is no department %q%s; add it to %s", id, finding.Suggest(id, slices.Sorted(maps.Keys(departments))), l.Standing.File)
	}
	return false
}

// CheckStanding reports where the project's departments differ from an organisation's, and each run node that it would
// give work to although that is not below its definition node.
func (p *Project) CheckStanding(actual Tree) finding.List {
	return p.checkStanding(actual, p.Placement())
}

func (p *Project) checkStanding(actual Tree, placement Placement) (findings finding.List) {
	for id, own := range p.Standing.Tree {
		if other, known := actual[id]; !known || own.Parent != other.Parent || own.isDomain() != other.isDomain() {
			findings.Add(finding.Error, "organisation-differs", finding.Pos{File: p.Standing.File, Element: tree.Join("departments", id)},
				"the server's organisation lacks the department %s, or has it elsewhere; correct the file, or apply it with `castile org apply`", id)
		}
	}
	top := p.Standing.DefinedAt
	if top == Centre {
		return findings.Sorted()
	}
	accepts := func(server string) bool {
		return slices.ContainsFunc(actual.servedBy(server), func(node string) bool { return actual.Governs(top, node) || node == actual.DataNode(top) })
	}
	refuse := func(at finding.Pos, what string, servers Domains) {
		if outside := slices.DeleteFunc(slices.Clone(servers), accepts); len(outside) > 0 {
			findings.Add(finding.Error, "outside-subtree", at, "%s is given to %s, which takes no definitions from %s; name a task server "+
				"of its own subtree with `domain`, or define the project higher up", what, strings.Join(outside, " and "), top)
		}
	}
	for _, service := range p.Services {
		servers, placed := placement.Services[service.Name]
		if !placed {
			servers = Domains{Centre}
		}
		refuse(service.Pos, "the service "+service.Name, servers)
	}
	for id, servers := range placement.Processes {
		refuse(p.Standing.Pos, "the process "+id, servers)
	}
	return findings.Sorted()
}
