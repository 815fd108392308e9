package project

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	"castile/engine/model"
	"castile/finding"
	"castile/project/internal/tree"
)

// sections are the top-level keys of castile.yaml.
var sections = []string{"services", "bindings", "conditions", "endpoints", "processes", "domains", "accept", "organisation", "defined_at", "data"}

// A config reads the parts of one castile.yaml.
type config struct {
	tree.Decoder
	root *tree.Node // nil if there is no file
}

func newConfig(file string, root *tree.Node, findings *finding.List) *config {
	c := &config{root: root}
	c.Decoder = tree.Decoder{File: file, Findings: findings, Custom: map[reflect.Type]func(*tree.Node, string) any{
		reflect.TypeFor[*model.Source]():       func(n *tree.Node, path string) any { return c.source(n, path) },
		reflect.TypeFor[[]model.NamedSource](): func(n *tree.Node, path string) any { return c.namedSources(n, path) },
	}}
	c.Known(root, "", sections)
	return c
}

// section returns the entries under a top-level key.
func (c *config) section(name string) []*tree.Node {
	return c.Entries(c.root.Get(name), name)
}

// require reports each of the keys that the mapping lacks, and whether it has them all.
func (c *config) require(n *tree.Node, path string, keys ...string) bool {
	complete := true
	for _, key := range keys {
		entry := n.Get(key)
		if entry != nil && (entry.Kind != tree.Scalar || entry.Text != "") {
			continue
		}
		complete = false
		if at := c.Pos(entry, tree.Join(path, key)); !slices.ContainsFunc(*c.Findings, func(f finding.Finding) bool { return f.Pos == at }) {
			c.Findings.Add(finding.Error, "missing-key", c.Pos(n, path), "%s needs %q; add it", path, key)
		}
	}
	return complete
}

// source reads an expression or a tree of them. What it reports becomes `undefined`, so that it is reported once.
func (c *config) source(n *tree.Node, path string) *model.Source {
	source := &model.Source{Pos: c.Pos(n, path)}
	switch n.Kind {
	case tree.Mapping:
		source.Fields = c.namedSources(n, path)
	case tree.List:
		source.Items = []*model.Source{}
		for _, item := range n.Children {
			source.Items = append(source.Items, c.source(item, path))
		}
	default:
		source.Text = c.expression(n, path)
	}
	return source
}

func (c *config) namedSources(n *tree.Node, path string) []model.NamedSource {
	sources := []model.NamedSource{}
	for _, entry := range c.Entries(n, path) {
		source := c.source(entry, tree.Join(path, entry.Key))
		sources = append(sources, model.NamedSource{Name: entry.Key, Pos: source.Pos, Source: source})
	}
	return sources
}

// looksLikeData matches codes and dates, which as expressions would be other numbers than they seem.
var looksLikeData = regexp.MustCompile(`^(0\d+|\d{4}-\d\d?-\d\d?([T ]\d\d?:.*)?|\d{4}-0\d|\d\d?([-/.])\d\d?[-/.]\d{4}|\d{4}/\d\d?/\d\d?)$`)

func (c *config) expression(n *tree.Node, path string) string {
	switch text := strings.TrimSpace(n.Text); {
	case text == "":
		c.Invalid(n, path, `is empty; write an expression, '""' for empty text, null for xsi:nil, or undefined to leave it out`)
	case looksLikeData.MatchString(text):
		c.Findings.Add(finding.Error, "needs-quotes", c.Pos(n, path), `%s would be read as a number or a sum; for the text, write '"%s"'`, text, text)
	case strings.HasPrefix(text, "${"):
		c.Invalid(n, path, "is an expression, where ${NAME} does not expand; pass the value in as a parameter of the process")
	default:
		return n.Text
	}
	return "undefined"
}

func (c *config) bindings() []*model.Binding {
	keys := slices.DeleteFunc(tree.Keys(model.Binding{}), func(key string) bool { return key == "key" })
	var bindings []*model.Binding
	for _, entry := range c.section("bindings") {
		path, binding := tree.Join("bindings", entry.Key), &model.Binding{}
		c.Known(entry, path, keys)
		c.Fill(entry, path, binding)
		binding.Key = entry.Key
		c.dropIncomplete(entry, path, binding)
		bindings = append(bindings, binding)
	}
	return bindings
}

// dropIncomplete reports and removes the parts of a binding that lack a key, so that the rest can still be checked.
func (c *config) dropIncomplete(entry *tree.Node, path string, binding *model.Binding) {
	if binding.Each != nil && !c.require(entry.Get("each"), tree.Join(path, "each"), "over") {
		binding.Each = nil
	}
	if slices.ContainsFunc(binding.Errors, func(e model.ErrorSource) bool { return e.Name == "" || e.When == nil }) {
		c.Findings.Add(finding.Error, "missing-key", c.Pos(entry.Get("errors"), path), `each of %s.errors needs "name" and "when"; add them`, path)
		binding.Errors = nil
	}
	if slices.ContainsFunc(binding.Supply, func(s *model.SupplySource) bool { return s.Data == "" || s.Fields == nil && s.File == nil }) {
		c.Findings.Add(finding.Error, "missing-key", c.Pos(entry.Get("supply"), path), `each of %s.supply needs "data", and "fields" or "file"; add them`, path)
		binding.Supply = nil
	}
	if slices.ContainsFunc(binding.Receive, func(r *model.ReceiveSource) bool { return len(r.Data) == 0 || len(r.Output) == 0 }) {
		c.Findings.Add(finding.Error, "missing-key", c.Pos(entry.Get("receive"), path), `each of %s.receive needs "data" and "output"; add them`, path)
		binding.Receive = nil
	}
}

func (c *config) conditions() []*model.Condition {
	var conditions []*model.Condition
	for _, entry := range c.section("conditions") {
		path := tree.Join("conditions", entry.Key)
		if entry.Kind != tree.Scalar {
			c.Invalid(entry, path, "must be one expression; put it in single quotes")
			continue
		}
		conditions = append(conditions, &model.Condition{Key: entry.Key, Source: c.source(entry, path)})
	}
	return conditions
}
