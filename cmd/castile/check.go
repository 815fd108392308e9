package main

import (
	"fmt"
	"os"

	"castile/engine/soundness"
	"castile/project"
)

func init() {
	register("check", building, "Verify a project or an XPDL file, offline.", &checkCommand{})
}

type checkCommand struct {
	Path    string `arg:"" help:"A project's folder, or one XPDL file."`
	JSON    bool   `name:"json" help:"Print the processes and findings as JSON."`
	PNML    string `name:"pnml" placeholder:"FILE" help:"Write a process's workflow net to this file."`
	Process string `placeholder:"ID" help:"Report on this process only."`
}

func (*checkCommand) Help() string {
	return `An export with no castile.yaml beside it is checked for rehearsal: its unbound steps are warnings.
The exit status is 1 if there is an error, and 2 if there is no XPDL to read.

Examples:
  castile check orders/
  castile check export.xpdl --json
  castile check orders/ --process order --pnml order.pnml`
}

func (c *checkCommand) Run() error {
	p, err := project.Load(c.Path, project.Options{RehearseBare: true})
	if err != nil {
		return unusable(err)
	}
	report, err := p.Report(c.Process)
	if err != nil {
		return unusable(err)
	}
	if c.JSON {
		err = printJSON(report)
	} else {
		_, err = fmt.Print(report)
	}
	if err == nil && c.PNML != "" {
		err = c.writeNet(p)
	}
	if err == nil && len(report.Findings.Errors()) > 0 {
		return errReported
	}
	return err
}

func (c *checkCommand) writeNet(p *project.Project) error {
	process, err := p.Choose(c.Process)
	if err != nil {
		return unusable(err)
	}
	return unusable(os.WriteFile(c.PNML, soundness.PNML(process), 0o644))
}
