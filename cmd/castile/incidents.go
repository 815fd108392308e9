package main

import (
	"context"
	"net/url"

	"castile/engine"
	"castile/gateway/client"
	"castile/gateway/rest"
)

func init() {
	register("incidents", operating, "List and resolve the steps that need an operator.", &incidentsVerb{})
}

type incidentsVerb struct {
	List     incidentsList     `cmd:"" default:"withargs" help:"List open incidents."`
	Retry    incidentsRetry    `cmd:"" help:"Run the step again. A call in doubt is sent again."`
	Complete incidentsComplete `cmd:"" help:"Go on as if the service had replied."`
	Fail     incidentsFail     `cmd:"" help:"Raise an exception at the step. With no path for it, the instance fails."`
}

func (*incidentsVerb) Help() string { return (*incidentsList)(nil).Help() }

// itemFilter holds the flags that select incidents or tasks.
type itemFilter struct {
	Instance string `placeholder:"ID" help:"Only those of this instance."`
	Process  string `placeholder:"ID" help:"Only those of this process."`
	Limit    int    `help:"At most this many; by default all."`
}

func (f itemFilter) query(name, want string) url.Values {
	return url.Values{"instance": {f.Instance}, "process": {f.Process}, name: {want}}
}

type incidentsList struct {
	Kind string `help:"Only those of this kind, such as in-doubt or fault."`
	itemFilter
	remote
}

func (*incidentsList) Help() string {
	return `Examples:
  castile incidents
  castile incidents list --kind in-doubt --json`
}

func (c *incidentsList) Run(ctx context.Context) error {
	return list(ctx, c.remote, "incidents", c.query("kind", c.Kind), c.Limit, "ID KIND STEP OPENED MESSAGE", func(i engine.Incident) []string {
		return []string{i.ID, i.Kind, i.Process + "/" + i.Activity, localTime(i.OpenedAt), i.Message}
	})
}

// repair holds what every way of resolving an incident takes.
type repair struct {
	ID     string `arg:"" help:"The incident."`
	Data   string `placeholder:"JSON|@FILE" help:"New values for data fields, stored first."`
	Reason string `help:"Why, for the history."`
	waiting
	remote
}

func (r repair) resolve(ctx context.Context, action string, body func(rest.Repair) any) error {
	data, err := readObject("--data", r.Data)
	if err != nil {
		return err
	}
	return r.act(ctx, r.remote, client.Request{Path: []string{"incidents", r.ID, action}, Body: body(rest.Repair{Data: data, Reason: r.Reason})})
}

type incidentsRetry struct {
	Adopt bool `help:"Use the step's binding and conditions from the latest deployment."`
	repair
}

func (*incidentsRetry) Help() string {
	return `Examples:
  castile incidents retry $INCIDENT --data '{"item": "BOLT-8"}' --wait 30s
  castile deploy orders/ && castile incidents retry $INCIDENT --adopt`
}

func (c *incidentsRetry) Run(ctx context.Context) error {
	return c.resolve(ctx, "retry", func(r rest.Repair) any { return rest.Retry{Repair: r, Adopt: c.Adopt} })
}

type incidentsComplete struct {
	Result string `placeholder:"JSON|@FILE" help:"The reply, which the step's binding then reads."`
	repair
}

func (*incidentsComplete) Help() string {
	return `Examples:
  castile incidents complete $INCIDENT --result '{"id": "R-77"}' --reason "found it in the ERP"`
}

func (c *incidentsComplete) Run(ctx context.Context) error {
	result, err := readRawJSON("--result", c.Result)
	if err != nil {
		return err
	}
	return c.resolve(ctx, "complete", func(r rest.Repair) any { return rest.Completion{Repair: r, Result: result} })
}

type incidentsFail struct {
	Exception string `placeholder:"NAME" help:"The exception to raise."`
	repair
}

func (*incidentsFail) Help() string {
	return `Examples:
  castile incidents fail $INCIDENT --exception CreditDenied --reason "refused by telephone"`
}

func (c *incidentsFail) Run(ctx context.Context) error {
	return c.resolve(ctx, "fail", func(r rest.Repair) any { return rest.Exception{Repair: r, Exception: c.Exception} })
}
