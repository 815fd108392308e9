package project

import (
	"fmt"
	"slices"

	"castile/engine/soundness"
	"castile/finding"
)

// An acceptance says that the conditions of a process rule out what a soundness finding describes.
type acceptance struct {
	Pos     finding.Pos
	Code    string
	Element string
	Reason  string

	used bool
}

func (c *config) acceptances() []*acceptance {
	var all, complete []*acceptance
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

func (a *acceptance) covers(process string, f finding.Finding) bool {
	return a.Code == f.Code && (a.Element == process+"/"+f.Element || a.Element == f.Element)
}

// report sums up the processes of the named files, having checked the soundness of all.
func (l *loader) report(roots []string, skipSoundness bool) {
	l.dropEchoes()
	accepted := l.acceptances()
	for _, process := range l.Definition.Processes {
		var verdict soundness.Report
		if !skipSoundness {
			verdict = soundness.Check(process)
			l.add(accept(accepted, process.ID, verdict.Findings))
		}
		if source := process.Source; slices.Contains(roots, source.Package.Pos.File) {
			l.Processes = append(l.Processes, ProcessReport{process.ID, source.Written.Activities, source.Written.Transitions, verdict.Sound})
		}
	}
	for _, a := range accepted {
		if !a.used && !skipSoundness {
			l.Findings.Add(finding.Warning, "unused-accept", a.Pos, "there is no soundness finding %s at %s to accept; correct or remove the item", a.Code, a.Element)
		}
	}
}

// dropEchoes removes what is said of the `undefined` that stands in for a value which could not be read.
func (l *loader) dropEchoes() {
	unread := map[finding.Pos]bool{}
	for _, f := range l.Findings {
		unread[f.Pos] = unread[f.Pos] || f.Code == "needs-quotes" || f.Code == "config-value"
	}
	l.Findings = slices.DeleteFunc(l.Findings, func(f finding.Finding) bool { return f.Code == "missing-field" && unread[f.Pos] })
}

// accept turns the findings that are accepted into information.
func accept(accepted []*acceptance, process string, findings finding.List) finding.List {
	for i, f := range findings {
		for _, a := range accepted {
			if a.covers(process, f) {
				a.used, findings[i].Severity = true, finding.Info
				findings[i].Message = fmt.Sprintf("%s (accepted: %s)", f.Message, excerpt(a.Reason))
			}
		}
		if findings[i].Severity == finding.Error {
			findings[i].Message += fmt.Sprintf(", or if the data rules this out, add `accept: [{code: %s, element: %s, reason: ...}]` to castile.yaml",
				f.Code, yamlText(process+"/"+f.Element))
		}
	}
	return findings
}
