package main

import (
	"os"

	"castile/project"
	"castile/xpdl/diagram"
)

func init() {
	register("draw", building, "Draw a process as SVG.", &drawCommand{})
}

type drawCommand struct {
	Path    string `arg:"" help:"A project's folder, or one XPDL file."`
	Process string `placeholder:"ID" help:"The process to draw, if there are several."`
	Output  string `short:"o" placeholder:"FILE" help:"Write to this file instead of standard output."`
	Layout  bool   `help:"Ignore the file's coordinates and lay the process out afresh."`
}

func (*drawCommand) Help() string {
	return `Examples:
  castile draw order.xpdl -o order.svg
  castile draw orders/ --process refund --layout > refund.svg`
}

func (c *drawCommand) Run() error {
	p, err := project.Load(c.Path, project.Options{Rehearsal: true, SkipSoundness: true})
	if err != nil {
		return unusable(err)
	}
	process, err := p.Choose(c.Process)
	if err != nil {
		return unusable(err)
	}
	svg := diagram.SVG(process.Source, diagram.Options{Layout: c.Layout})
	if c.Output != "" {
		return unusable(os.WriteFile(c.Output, svg, 0o644))
	}
	_, err = os.Stdout.Write(svg)
	return err
}
