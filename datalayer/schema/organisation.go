package schema

import (
	"fmt"
	"maps"
	"slices"

	"castile/finding"
)

// An Organisation is the tree of data nodes, by name. Each stands for its definition node.
type Organisation map[string]Site

// A Site places a data node in the tree and on the bus.
type Site struct {
	Parent string `yaml:"parent"` // empty for the root
	// Address is the bus name of the process that runs it. Several may share one.
	Address string `yaml:"address"`
}

// Validate checks that the nodes form one tree.
func (o Organisation) Validate() error {
	root := o.Root()
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if o[name].Address == "" {
			return fmt.Errorf("the data node %s has no address", name)
		}
		if !o.Governs(root, name) {
			return fmt.Errorf("the parents of the data node %s do not lead to the one root", name)
		}
	}
	return nil
}

// Root returns the node that has no parent.
func (o Organisation) Root() string {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if o[name].Parent == "" {
			return name
		}
	}
	return ""
}

// Governs reports whether lower is higher itself, or in its subtree.
func (o Organisation) Governs(higher, lower string) bool {
	for range len(o) {
		site, known := o[lower]
		if !known || lower == higher {
			return known
		}
		lower = site.Parent
	}
	return false
}

// CheckDefinition says why a node may not make a declaration: it names an unknown node, or an owner outside its subtree.
func (o Organisation) CheckDefinition(by string, d *Declaration) error {
	for _, name := range slices.Concat([]string{d.Owner}, slices.Sorted(maps.Keys(d.Readers)), slices.Sorted(maps.Keys(d.Subscriptions))) {
		if _, known := o[name]; !known && name != Every {
			return fmt.Errorf("%s names the unknown data node %s%s", d.ID, name, finding.Suggest(name, slices.Sorted(maps.Keys(o))))
		}
	}
	if !o.Governs(by, d.Owner) {
		return fmt.Errorf("%s may define data only for its own subtree, and %s is held by %s", by, d.ID, d.Owner)
	}
	return nil
}
