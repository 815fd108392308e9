package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"castile/gateway/client"
	"castile/people/org"
)

func init() {
	register("org", operating, "Show or replace the organisation: departments, roles and users.", &orgVerb{})
}

type orgVerb struct {
	Show  orgShow  `cmd:"" default:"withargs" help:"Print the organisation, as a file that apply takes."`
	Check orgCheck `cmd:"" help:"Check a file, offline."`
	Apply orgApply `cmd:"" help:"Replace the organisation with a file's."`
}

func (*orgVerb) Help() string { return (*orgApply)(nil).Help() }

type orgShow struct{ remote }

func (*orgShow) Help() string {
	return `Examples:
  castile org show > org.yaml`
}

func (c *orgShow) Run(ctx context.Context) error {
	var unwritten error
	_, err := ask(ctx, c.remote, client.Request{Path: []string{"organisation"}}, func(o org.Organisation) {
		encoder := yaml.NewEncoder(os.Stdout)
		encoder.SetIndent(2)
		unwritten = encoder.Encode(o)
	})
	if err != nil {
		return err
	}
	return unwritten
}

type orgCheck struct {
	File string `arg:"" help:"The organisation's YAML file."`
}

func (*orgCheck) Help() string {
	return `Examples:
  castile org check org.yaml`
}

func (c *orgCheck) Run() error {
	o, err := readOrganisation(c.File)
	if err == nil {
		printCounts(*o)
	}
	return err
}

type orgApply struct {
	orgCheck
	remote
}

func (*orgApply) Help() string {
	return `Users that an earlier file listed and this one does not are removed. Those made by castile users set stay.

Examples:
  castile org apply org.yaml
  castile org show`
}

func (c *orgApply) Run(ctx context.Context) error {
	o, err := readOrganisation(c.File)
	if err == nil {
		_, err = ask(ctx, c.remote, client.Request{Method: http.MethodPut, Path: []string{"organisation"}, Body: o}, printCounts)
	}
	return err
}

func printCounts(o org.Organisation) {
	fmt.Printf("departments: %d, roles: %d, users: %d\n", len(o.Departments), len(o.Roles), len(o.Users))
}

func readOrganisation(file string) (*org.Organisation, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, unusable(err)
	}
	o, findings := org.Parse(file, data)
	lines := make([]string, len(findings))
	for i, f := range findings {
		lines[i] = f.String()
	}
	if len(lines) > 0 {
		return nil, fmt.Errorf("the organisation has mistakes:\n%s", strings.Join(lines, "\n"))
	}
	// An export that failed must not be taken for the wish to remove everyone.
	if len(o.Departments)+len(o.Roles)+len(o.Users) == 0 {
		return nil, unusable(fmt.Errorf("%s lists nothing; to remove the organisation, apply a file that lists only the user admin", file))
	}
	return &o, nil
}
