package project

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"castile/datalayer/schema"
	"castile/finding"
	"castile/project/internal/tree"
	"castile/value"
)

// Data is an entry under `data`.
type Data struct {
	Pos finding.Pos
	schema.Declaration
	// Imported says that another project defines it. The entry then holds the fields that this one relies on.
	Imported bool
	// DefinedAt is its project's definition node.
	DefinedAt string `yaml:"-"`

	entry    *tree.Node
	unusable bool // its fields are already reported
}

// DataNamed returns the data with that id, or nil.
func (p *Project) DataNamed(id string) *Data {
	if i := slices.IndexFunc(p.Data, func(d *Data) bool { return d.ID == id }); i >= 0 {
		return p.Data[i]
	}
	return nil
}

func (l *loader) readData() {
	for _, entry := range l.section("data") {
		at, before := tree.Join("data", entry.Key), len(l.Findings)
		d := &Data{DefinedAt: l.Standing.DefinedAt, entry: entry.Clone()}
		d.ID = entry.Key
		file := d.entry.Get("template").Take(func(n *tree.Node) bool { return n.Key == "file" })
		l.Decode(d.entry, at, d)
		if l.require(entry, at, "fields") && len(l.Findings) == before {
			// Its owner may only be known once its suppliers are.
			l.add(mistakes((&schema.Declaration{ID: d.ID, Owner: Centre, Fields: d.Fields}).Validate(), entry, d.Pos))
		}
		if len(file) > 0 {
			l.readTemplate(d.Template, file[0], tree.Join(at, "template.file"))
		}
		if d.Imported {
			l.Known(entry, at, []string{"imported", "owner", "fields"})
		}
		d.unusable, l.Data = len(l.Findings) > before, append(l.Data, d)
	}
}

var templateFormats = map[string]string{".html": "html", ".htm": "html", ".xml": "xml", ".txt": "text"}

func (l *loader) readTemplate(template *schema.Template, file *tree.Node, at string) {
	name := slashed(file.Text)
	saved, err := l.files.ReadFile(name)
	if template.Text != "" {
		l.Invalid(file, at, "cannot stand beside text; keep one")
		return
	}
	if err == nil {
		l.keep(name)
		template.Text, _, err = transform.String(unicode.BOMOverride(transform.Nop), string(saved))
	}
	if err != nil {
		l.fail("unreadable", l.Pos(file, at), "%v; name a file in the project's folder", err)
	}
	template.Format = cmp.Or(template.Format, templateFormats[strings.ToLower(path.Ext(name))])
}

// checkData runs once every step has said what it supplies and receives.
func (x *exchanges) checkData() {
	for _, d := range x.Data {
		suppliers := x.suppliers[d.ID]
		if d.Owner == "" && len(suppliers) > 0 {
			d.Owner = suppliers[0].node
		}
		d.Owner = cmp.Or(d.Owner, x.Standing.Tree.DataNode(x.Standing.DefinedAt))
		if !d.unusable && x.checkNodes(d) {
			x.checkSuppliers(d, suppliers)
			x.add(mistakes(d.Validate(), d.entry, d.Pos))
		}
	}
	for _, r := range x.receives {
		for _, id := range r.query.Data {
			if d := x.DataNamed(id); !d.Imported && len(x.suppliers[id]) == 0 {
				x.fail("never-supplied", r.pos, "nothing supplies %s; add a `supply` to a step, or if another project defines it, "+
					"write `imported: true` under data.%[1]s", id)
			} else if !d.Imported {
				x.add(r.check(&d.Declaration))
			}
		}
	}
}

// checkNodes reports whether the declaration names only data nodes that there are.
func (x *exchanges) checkNodes(d *Data) bool {
	before, departments, top := len(x.Findings), x.Standing.Tree, x.Standing.DefinedAt
	check := func(node string, keys ...string) {
		at := x.Pos(cmp.Or(d.entry.Get(keys...), d.entry), tree.Join(d.Pos.Element, strings.Join(keys, ".")))
		if x.knowsDepartment(node, at) && departments.DataNode(node) != node {
			x.fail("unknown-department", at, "%s has no data node of its own; write %s, or make it a domain in %s", node, departments.DataNode(node), x.Standing.File)
		}
	}
	check(d.Owner, "owner")
	for node := range d.Readers {
		if node != schema.Every {
			check(node, "readers", node)
		}
	}
	for node := range d.Subscriptions {
		check(node, "subscriptions", node)
	}
	if len(x.Findings) == before && !d.Imported && !departments.Governs(top, d.Owner) && d.Owner != departments.DataNode(top) {
		x.fail("outside-subtree", d.Pos, "%s may define data only for its own subtree, and %s is held by %s; define it higher up, "+
			"and write `imported: true` here", top, d.ID, d.Owner)
	}
	return len(x.Findings) == before
}

func (x *exchanges) checkSuppliers(d *Data, suppliers []supplier) {
	given := map[string]bool{}
	for _, s := range suppliers {
		if s.node != d.Owner {
			x.fail("two-owners", s.pos, "%s is held by %s, and this step would supply it under %s; all its suppliers must run under "+
				"one data node, so change `at`, or declare other data", d.ID, d.Owner, s.node)
		}
		for _, name := range d.Names() {
			given[name] = given[name] || s.fields == nil || slices.Contains(s.fields, name)
		}
	}
	for _, field := range d.Fields {
		if len(suppliers) > 0 && !d.Imported && field.Required && !given[field.Name] {
			x.fail("missing-field", suppliers[0].pos, "no supply of %s gives the required %q; add it, or declare `optional %[2]s`", d.ID, field.Name)
		}
	}
}

// CheckData reports what the project says of data that does not agree with the definitions in force, which are by id.
func (p *Project) CheckData(defined map[string]*Data) (findings finding.List) {
	for _, d := range p.Data {
		switch current := defined[d.ID]; {
		case d.Imported && current == nil:
			findings.Add(finding.Error, "unknown-data", d.Pos, "no deployed project defines %s%s; deploy that one first",
				d.ID, finding.Suggest(d.ID, slices.Sorted(maps.Keys(defined))))
		case d.Imported:
			findings = append(findings, p.checkImport(d, current)...)
		case current != nil:
			findings = append(findings, mistakes(d.CheckChange(&current.Declaration), d.entry, d.Pos)...)
		}
	}
	return findings.Sorted()
}

func (p *Project) checkImport(d, current *Data) (findings finding.List) {
	relied := schema.Declaration{ID: d.ID, Owner: d.Owner, Fields: slices.DeleteFunc(slices.Clone(current.Fields), func(f value.Field) bool {
		return !slices.Contains(d.Names(), f.Name)
	})}
	for i := range relied.Fields {
		relied.Fields[i].Required = false
	}
	if err := relied.CheckChange(&d.Declaration); err != nil {
		findings.Add(finding.Error, "import-differs", d.Pos, "%s is defined with other fields or types than these (%v); copy them from its definition", d.ID, err)
	}
	for _, s := range p.suppliers[d.ID] {
		if s.node != current.Owner {
			findings.Add(finding.Error, "two-owners", s.pos, "%s is held by %s, and this step would supply it under %s; change `at`", d.ID, current.Owner, s.node)
		}
	}
	for _, r := range p.receives {
		if slices.Contains(r.query.Data, d.ID) {
			findings = append(findings, r.check(&current.Declaration)...)
		}
	}
	return findings
}
