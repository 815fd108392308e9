package xpdl

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"castile/finding"
	"castile/internal/xmlin"
)

// A reader imports one file, in two passes. The first reads the standard elements, applies the producer's dialect
// and resolves each flow. The second, link, runs once the imported packages are there.
type reader struct {
	pkg      *Package
	root     *node
	dialect  *dialect
	findings finding.List

	nodes    map[*Element]*node // where each element came from; nil for what was synthesised
	types    []*Type            // every type in the file
	lanes    map[string]*Lane
	repeated map[string]*repeat

	partners map[string]*node // the PartnerLinks of the process being read
}

func read(file string, data []byte) (*reader, error) {
	tree, err := xmlin.Parse(file, data)
	if err != nil {
		return nil, err
	}
	root := newNode(tree, finding.Pos{File: file})
	if !root.is("Package") || root.foreign {
		return nil, fmt.Errorf("%s: not XPDL: the root element is %s in namespace %q, not the WfMC's Package; export the model as XPDL",
			root.pos, root.name, tree.Name.Space)
	}
	r := &reader{root: root, nodes: map[*Element]*node{}, lanes: map[string]*Lane{}, repeated: map[string]*repeat{}}
	r.readPackage()
	r.dialect = recognise(r)
	r.pkg.Dialect = r.dialect.name
	r.pkg.index(r)
	for _, pool := range r.pkg.Pools {
		pool.Process = r.pkg.names.processes[r.node(&pool.Element).attr("Process")]
	}
	for _, adapt := range r.dialect.adapt {
		adapt(r)
	}
	r.resolve()
	return r, nil
}

func (r *reader) node(e *Element) *node { return r.nodes[e] }

// element fills in what every named element has.
func (r *reader) element(e *Element, n *node) {
	e.ID, e.Name, e.Pos = n.attr("Id"), n.attr("Name"), n.pos
	e.Documentation = documentation(n, n.child("ProcessHeader", "PackageHeader"), n.child("Object").settle())
	for _, a := range n.list("ExtendedAttributes", "ExtendedAttribute") {
		e.Attributes = append(e.Attributes, Attribute{Name: a.attr("Name"), Value: a.value(), Pos: a.pos})
	}
	r.nodes[e] = n
}

func documentation(holders ...*node) string {
	var parts []string
	for _, holder := range holders {
		for _, n := range holder.all("Description", "Documentation") {
			if text := n.settle().text(); text != "" {
				parts = append(parts, text)
			}
		}
	}
	return strings.Join(parts, "\n\n")
}

// expr reads an expression that is the element's text, or that of an Expression within it.
func (r *reader) expr(n *node) Expr {
	if n == nil {
		return Expr{}
	}
	for _, inner := range n.all("Expression", "Xpression") {
		if inner.text() != "" {
			n = inner
			break
		}
	}
	e := r.exprAt(n, n.text())
	if language := scriptLanguage(n); language != "" {
		e.Language = language
	}
	return e
}

// scriptLanguage prefers ScriptType. A ScriptGrammar should be a URL, but TIBCO names the language there.
func scriptLanguage(n *node) string {
	if grammar := n.attr("ScriptGrammar"); n.attr("ScriptType") == "" && !strings.Contains(grammar, ":") {
		return strings.ToLower(grammar)
	}
	return strings.ToLower(n.attr("ScriptType"))
}

// exprAt returns text as an expression in the package's language.
func (r *reader) exprAt(n *node, text string) Expr {
	return Expr{Text: text, Language: r.pkg.Language, Pos: n.pos}
}

// exprOrAttr reads what XPDL 2.0 wrote as an attribute and 2.1 as an element.
func (r *reader) exprOrAttr(n *node, names ...string) Expr {
	if e := r.expr(n.child(names...)); e.Text != "" || n == nil {
		return e
	}
	return r.exprAt(n, n.attr(names...))
}

// number reads a whole number. Blank is 0.
func (r *reader) number(n *node, name, text string) int {
	if text == "" {
		return 0
	}
	i, err := strconv.Atoi(text)
	if err != nil {
		r.findings.Add(finding.Warning, "bad-value", n.pos, "%s is %q, so it is ignored; write a whole number", name, text)
		return 0
	}
	return i
}

// choose reads an attribute that has a fixed set of values. The keys of choices are in upper case.
func choose[T any](r *reader, n *node, name string, choices map[string]T, absent T) T {
	text := n.attr(name)
	if text == "" {
		return absent
	}
	choice, ok := choices[strings.ToUpper(text)]
	if !ok {
		r.findings.Add(finding.Error, "bad-value", n.pos, "%s has %s=%q; write one of %s",
			n.name, name, text, strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
		return absent
	}
	return choice
}

// A repeat is a finding that is reported once for the file, at its first place.
type repeat struct {
	finding.Finding
	remedy string
	count  int
}

func (r *reader) once(severity finding.Severity, code string, at finding.Pos, problem, remedy string) {
	if seen := r.repeated[problem]; seen != nil {
		seen.count++
		return
	}
	r.repeated[problem] = &repeat{finding.Finding{Severity: severity, Code: code, Pos: at, Message: problem}, remedy, 1}
}

// report returns all the findings. Call it last.
func (r *reader) report() finding.List {
	r.reportUnread(r.root)
	for _, f := range r.repeated {
		if f.count > 1 {
			f.Message += fmt.Sprintf(" (%d places in this file)", f.count)
		}
		f.Message += "; " + f.remedy
		r.findings = append(r.findings, f.Finding)
	}
	return r.findings.Sorted()
}

// key is what castile.yaml calls an activity or transition.
func key(p *Process, e *Element) string { return p.ID + "/" + e.ID }

// uniqueIDs hands out ids that are not yet taken.
type uniqueIDs map[string]int

func (taken uniqueIDs) claim(id string) string {
	id = cmp.Or(id, "unnamed")
	for candidate := id; ; candidate = id + "~" + strconv.Itoa(taken[id]) {
		if taken[candidate] == 0 {
			taken[candidate] = 1
			return candidate
		}
		taken[id]++
	}
}
