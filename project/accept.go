package project

import (
	"slices"

	"castile/finding"
)

// An acceptance says that the conditions of a process rule out what a soundness finding describes.
type acceptance struct {
	Pos     finding.Pos
	Code    string
	Element string
	Reason  string
}

func (c *config) acceptances() []acceptance {
	var all, complete []acceptance
	c.Decode(c.root.Get("accept"), "accept", &all)
	for _, a := range all {
		if a.Code == "" || a.Element == "" || a.Reason == "" {
			c.Findings.Add(finding.Error, "missing-key", a.Pos, `each item of accept needs "code", "element" and "reason"; add them`)
			continue
		}
		complete = append(complete, a)
	}
	return complete
}

// report fills in Processes.
func (l *loader) report(roots []string, skipSoundness bool) {
	l.acceptances()
	for _, process := range l.Definition.Processes {
		if slices.Contains(roots, process.Source.Package.Pos.File) {
			l.Processes = append(l.Processes, ProcessReport{ID: process.ID, Activities: process.Source.Written.Activities, Transitions: process.Source.Written.Transitions})
		}
	}
}
