package project

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"castile/engine/model"
	"castile/finding"
	"castile/xpdl"
)

// A ProcessReport sums up one process. The counts are of the elements as written.
type ProcessReport struct {
	ID          string `json:"id"`
	Activities  int    `json:"activities"`
	Transitions int    `json:"transitions"`
	Sound       *bool  `json:"sound"` // nil is undecided
}

// A Report is the outcome of checking a project.
type Report struct {
	Processes []ProcessReport `json:"processes"`
	Findings  finding.List    `json:"findings"`
}

// Report returns the whole report, or for an id one without what lies within the other processes.
func (p *Project) Report(id string) (Report, error) {
	r := Report{append([]ProcessReport{}, p.Processes...), append(finding.List{}, p.Findings...)}
	if id == "" {
		return r, nil
	}
	chosen, err := p.Choose(id)
	if err != nil {
		return Report{}, err
	}
	own, others := map[finding.Pos]bool{}, map[finding.Pos]bool{}
	for _, process := range p.Definition.Processes {
		if process == chosen {
			p.markPlaces(own, process.Source)
		} else {
			p.markPlaces(others, process.Source)
		}
	}
	r.Processes = slices.DeleteFunc(r.Processes, func(report ProcessReport) bool { return report.ID != id })
	r.Findings = slices.DeleteFunc(r.Findings, func(f finding.Finding) bool {
		place := finding.Pos{File: f.File, Element: f.Element}
		return others[place] && !own[place]
	})
	return r, nil
}

// markPlaces sets the file and element of each part of a process.
func (p *Project) markPlaces(places map[finding.Pos]bool, process *xpdl.Process) {
	file := locateFile(p.Dir, process.Pos.File)
	mark := func(e *xpdl.Element) { places[finding.Pos{File: file, Element: e.Pos.Element}] = true }
	mark(&process.Element)
	for _, field := range slices.Concat(process.Parameters, process.Fields) {
		mark(&field.Element)
	}
	for _, flow := range process.Flows() {
		for _, activity := range flow.Activities {
			mark(&activity.Element)
		}
		for _, transition := range flow.Transitions {
			mark(&transition.Element)
		}
	}
}

// Choose returns the process with that id, or for "" the only one that has activities.
func (p *Project) Choose(id string) (*model.Process, error) {
	if process := p.Definition.Process(id); process != nil && id != "" {
		return process, nil
	}
	var ids []string
	for _, report := range p.Processes {
		if report.Activities > 0 || len(p.Processes) == 1 {
			ids = append(ids, report.ID)
		}
	}
	switch {
	case len(ids) == 0:
		return nil, errors.New("there is no process with activities")
	case id != "":
		return nil, fmt.Errorf("there is no process %q%s; the processes are %s", id, finding.Suggest(id, ids), strings.Join(ids, ", "))
	case len(ids) > 1:
		return nil, fmt.Errorf("there are %d processes; choose one with --process: %s", len(ids), strings.Join(ids, ", "))
	}
	return p.Definition.Process(ids[0]), nil
}

// String gives the findings as a compiler would, then a line for each process and the totals.
func (r Report) String() string {
	var text strings.Builder
	totals := map[finding.Severity]int{}
	for _, f := range r.Findings {
		fmt.Fprintln(&text, f)
		totals[f.Severity]++
	}
	if len(r.Findings) > 0 {
		text.WriteByte('\n')
	}
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, process := range r.Processes {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", process.ID,
			count(process.Activities, "activity", "activities"), count(process.Transitions, "transition", "transitions"), process.verdict())
	}
	_ = table.Flush() // a strings.Builder does not fail
	fmt.Fprintf(&text, "%s, %s, %s\n", count(len(r.Processes), "process", "processes"),
		count(totals[finding.Error], "error", "errors"), count(totals[finding.Warning], "warning", "warnings"))
	return text.String()
}

func (r ProcessReport) verdict() string {
	switch {
	case r.Sound == nil:
		return "undecided"
	case *r.Sound:
		return "sound"
	}
	return "not sound"
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
