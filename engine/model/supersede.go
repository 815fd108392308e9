package model

import (
	"slices"

	"castile/finding"
)

// replaceable are the importer's findings about what an element does, as opposed to how the graph is drawn.
var replaceable = []string{
	"unknown-application", "unknown-process", "unknown-activity-set", "remote-subflow", "dynamic-operation", "shared-data",
	"label-condition", "vendor-hook", "vendor-mapping", "unsupported",
}

// Unresolved returns the importer's findings without those about what castile.yaml has replaced,
// and without those that Compile reports more exactly.
func (d *Definition) Unresolved(imported finding.List) finding.List {
	return slices.DeleteFunc(slices.Clone(imported), func(f finding.Finding) bool {
		return slices.Contains(replaceable, f.Code) && d.superseded.covers(f.Pos)
	})
}

// superseded holds places in the XPDL by file and element id, and says of each whether it has been replaced.
// Ids repeat within a file, so the places that stay are needed to tell where a replaced element ends.
type superseded map[[2]string]map[int]bool

func (s superseded) mark(at finding.Pos, replaced bool) {
	element := [2]string{at.File, at.Element}
	if s[element] == nil {
		s[element] = map[int]bool{}
	}
	s[element][at.Line] = s[element][at.Line] || replaced
}

// covers goes by the last place with that id at or before the line.
func (s superseded) covers(at finding.Pos) bool {
	nearest, covered := -1, false
	for line, replaced := range s[[2]string{at.File, at.Element}] {
		if line > nearest && line <= at.Line {
			nearest, covered = line, replaced
		}
	}
	return covered
}

func (c *compiler) supersede(places ...finding.Pos) {
	for _, at := range places {
		c.definition.superseded.mark(at, true)
	}
}
