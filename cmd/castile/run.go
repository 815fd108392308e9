package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"castile/engine"
	"castile/engine/rehearsal"
	"castile/engine/step"
	"castile/gateway"
	"castile/project"
)

func init() { register("run", running, "Run one instance, for real or as a rehearsal.", &runVerb{}) }

type runVerb struct {
	Path    string        `arg:"" help:"A project's folder, or one XPDL file."`
	Process string        `placeholder:"ID" help:"The process. By default, the only one that no other calls or starts."`
	Input   string        `placeholder:"JSON|@FILE" help:"Its IN parameters."`
	Mock    bool          `help:"Rehearse: services answer from their WSDLs, people and messages come at once, and the clock is virtual."`
	Seed    int64         `placeholder:"N" help:"With --mock, decides whatever the data cannot."`
	Runs    int           `placeholder:"N" help:"With --mock, rehearse this often and report what was covered."`
	MaxWait time.Duration `default:"1m" help:"Without --mock, stop rather than wait longer than this for a timer."`
	JSON    bool          `help:"Print JSON."`
}

func (*runVerb) Help() string {
	return `The instance runs on a store that is thrown away, until it ends or needs a person.
The exit status is 0 only if it completes.

Examples:
  castile run orders/ --input '{"customer": "ACME", "item": "BOLT-8", "quantity": 3}'
  castile run export.xpdl --mock --seed 7
  castile run export.xpdl --mock --runs 200`
}

func (c *runVerb) Validate() error {
	if c.Runs < 0 || c.Runs > 0 && !c.Mock {
		return errors.New("--runs takes a positive number, and needs --mock")
	}
	return nil
}

func (c *runVerb) Run(ctx context.Context) error {
	input, err := readObject("--input", c.Input)
	if err != nil {
		return err
	}
	p, err := project.Load(c.Path, project.Options{Rehearsal: c.Mock, SkipSoundness: c.Mock})
	if err != nil {
		return unusable(err)
	}
	if !c.Mock {
		if err := refuseErrors(p.Findings); err != nil {
			return err
		}
	}
	if c.Process == "" {
		c.Process = c.defaultProcess(p)
	}
	process, err := p.Choose(c.Process)
	if err != nil {
		return unusable(err)
	}
	if c.Mock {
		return c.rehearse(p, rehearsal.Options{Process: process.ID, Input: input, Seed: c.Seed, Answer: p.Answer})
	}
	instance, err := gateway.RunOnce(ctx, p, engine.Request{Process: process.ID, Input: input}, c.MaxWait)
	if _, rejected := errors.AsType[*step.Rejection](err); rejected {
		return unusable(fmt.Errorf("--input: %w", err))
	}
	if err != nil {
		return err
	}
	return errors.Join(printAs(c.JSON, instance, printInstance), requireCompleted(instance))
}

// defaultProcess returns the only process that no other sets going. A rehearsal harms nothing, so of several it takes the first.
func (c *runVerb) defaultProcess(p *project.Project) string {
	ids := mainProcesses(p)
	if len(ids) == 0 || len(ids) > 1 && !c.Mock {
		return ""
	}
	if len(ids) > 1 {
		fmt.Fprintln(os.Stderr, oneLine(fmt.Sprintf("Rehearsing %s; choose another with --process: %s", ids[0], strings.Join(ids[1:], ", "))))
	}
	return ids[0]
}

// mainProcesses returns the processes with activities that no other sets going, or all of them if each is.
func mainProcesses(p *project.Project) []string {
	var all []string
	called := map[string]bool{}
	for _, process := range p.Processes {
		if process.Activities > 0 {
			all = append(all, process.ID)
			for _, callee := range rehearsal.Reach(p.Definition, p.Definition.Process(process.ID))[1:] {
				called[callee.ID] = true
			}
		}
	}
	if uncalled := slices.DeleteFunc(slices.Clone(all), func(id string) bool { return called[id] }); len(uncalled) > 0 {
		return uncalled
	}
	return all
}

func (c *runVerb) rehearse(p *project.Project, options rehearsal.Options) error {
	for _, f := range p.Findings.Errors() {
		fmt.Fprintln(os.Stderr, oneLine(f.String()))
	}
	if c.Runs > 0 {
		coverage, err := rehearsal.Cover(p.Definition, options, c.Runs)
		if err != nil {
			return unusable(fmt.Errorf("--input: %w", err))
		}
		if err := printAs(c.JSON, coverage, printCoverage); err != nil || coverage.Ends[step.InIncident]+coverage.Ends[step.Waiting] == 0 {
			return err
		}
		return errReported
	}
	report := rehearsal.Run(p.Definition, options)
	if report.Err != nil {
		return unusable(fmt.Errorf("--input: %w", report.Err))
	}
	type rehearsed struct {
		*engine.Instance
		Notes []string `json:"notes,omitempty"`
	}
	result := rehearsed{engine.Describe(report.ID, report.State, report.Events), report.Notes}
	return errors.Join(printAs(c.JSON, result, func(r rehearsed) {
		printNotes(r.Notes)
		printInstance(r.Instance)
	}), requireCompleted(result.Instance))
}
