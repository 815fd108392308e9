package rehearsal

import (
	"slices"

	"castile/engine/model"
	"castile/engine/step"
	"castile/finding"
)

// Coverage says what a number of rehearsals reached, in the process and in those that it can set going.
type Coverage struct {
	Runs        int                 `json:"runs"`
	Ends        map[step.Status]int `json:"ends"`
	Activities  []Element           `json:"activities"`
	Transitions []Element           `json:"transitions"`
	Notes       []string            `json:"notes,omitempty"`
}

// An Element is an activity or a transition, with the number of runs that reached it.
type Element struct {
	Process string      `json:"process"`
	ID      string      `json:"id"`
	Name    string      `json:"name,omitempty"`
	Pos     finding.Pos `json:"-"`
	Runs    int         `json:"runs"`
}

// Missed returns the elements that no run reached.
func Missed(elements []Element) []Element {
	return slices.DeleteFunc(slices.Clone(elements), func(e Element) bool { return e.Runs > 0 })
}

// Cover rehearses a process runs times, with seeds counting up from options.Seed. The first run is a plain one.
// The others also vary missing input and what people enter, let deadlines pass, and raise the exceptions that have paths.
func Cover(def *model.Definition, options Options, runs int) (Coverage, error) {
	coverage := Coverage{Runs: max(runs, 1), Ends: map[step.Status]int{}}
	reached, noted := map[mark]int{}, map[string]bool{}
	for i := range coverage.Runs {
		report := run(def, options, i > 0)
		if report.Err != nil {
			return Coverage{}, report.Err
		}
		options.Seed++
		coverage.Ends[report.State.Status()]++
		for m := range report.marks() {
			reached[m]++
		}
		for _, note := range report.Notes {
			if !noted[note] {
				noted[note] = true
				coverage.Notes = append(coverage.Notes, note)
			}
		}
	}
	for _, p := range Reach(def, def.Process(options.Process)) {
		for _, n := range p.Nodes {
			if !n.Hidden {
				coverage.Activities = append(coverage.Activities, Element{p.ID, n.ID, n.Name, n.Pos, reached[mark{p.ID, n.ID, ""}]})
			}
		}
		for _, e := range p.Edges {
			if !e.From.Hidden || !e.To.Hidden {
				coverage.Transitions = append(coverage.Transitions, Element{p.ID, e.ID, e.Name, e.Pos, reached[mark{p.ID, "", e.ID}]})
			}
		}
	}
	return coverage, nil
}

// A mark names an activity or a transition.
type mark struct{ process, activity, transition string }

func (r Report) marks() map[mark]bool {
	marks := map[mark]bool{}
	for _, instance := range append([]Instance{r.Instance}, r.Spawned...) {
		for _, event := range instance.Events {
			switch event.Kind {
			case step.TransitionTaken:
				marks[mark{event.Process, "", event.Name}] = true
				fallthrough // an event-based gateway or a loop with no round shows in nothing else
			case step.ActivityStarted, step.ActivityEnded:
				marks[mark{event.Process, event.Activity, ""}] = true
			}
		}
	}
	return marks
}

// Reach returns a process, then every other that it can set going: as a subflow, or by a message or signal.
func Reach(def *model.Definition, process *model.Process) []*model.Process {
	all := []*model.Process{process}
	add := func(p *model.Process) {
		if !slices.Contains(all, p) {
			all = append(all, p)
		}
	}
	for i := 0; i < len(all); i++ {
		for _, node := range all[i].Nodes {
			if node.Subflow != nil {
				add(node.Subflow.Process)
			} else if publishes(node) {
				for _, start := range startsOn(def, node.Trigger.Kind, node.Trigger.Name) {
					add(def.Process(start.Process))
				}
			}
		}
	}
	return all
}
