package main

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"castile/gateway/client"
	"castile/project"
	"castile/project/catalog"
)

func init() { register("deploy", operating, "Send a project to a running server.", &deployVerb{}) }

type deployVerb struct {
	Path string `arg:"" help:"A project's folder, or one XPDL file."`
	remote
}

func (*deployVerb) Help() string {
	return `New instances start on the new version; running ones keep theirs.
${NAME} is read on the server, which must allow it with --allow-env.

Examples:
  castile deploy orders/
  castile deploy orders/ --server https://castile.example.com --json`
}

func (c *deployVerb) Run(ctx context.Context) error {
	p, err := project.Load(c.Path, project.Options{})
	if err != nil {
		return unusable(err)
	}
	upload, err := catalog.NewUpload(p)
	if err != nil {
		return err
	}
	deployment := catalog.Deployment{Processes: []string{}, Findings: p.Findings}
	if len(p.Findings.Errors()) == 0 {
		deployment, err = ask(ctx, c.remote, client.Request{Method: http.MethodPost, Path: []string{"deployments"}, Body: upload}, printDeployment)
	} else {
		err = printAs(c.JSON, deployment, printDeployment)
	}
	if err != nil {
		return err
	}
	return refuseErrors(deployment.Findings)
}

func printDeployment(d catalog.Deployment) {
	switch {
	case d.Changed:
		fmt.Printf("Deployed version %d: %s\n", d.Version, oneLine(strings.Join(d.Processes, ", ")))
	case d.Version != 0:
		fmt.Printf("Nothing has changed in the definition, which stays version %d.\n", d.Version)
	}
}
