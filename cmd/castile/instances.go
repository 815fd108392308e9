package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"castile/engine"
	"castile/gateway/client"
	"castile/gateway/rest"
	"castile/value"
)

func init() {
	register("instances", operating, "List, start, read and terminate instances.", &instancesVerb{})
}

type instancesVerb struct {
	List      instancesList      `cmd:"" default:"withargs" help:"List instances, newest first."`
	Start     instancesStart     `cmd:"" help:"Start an instance."`
	Show      instancesShow      `cmd:"" help:"Print an instance's trace, incidents and output."`
	History   instancesHistory   `cmd:"" help:"Print everything that has happened to an instance."`
	Data      instancesData      `cmd:"" help:"Print an instance's data fields."`
	Terminate instancesTerminate `cmd:"" help:"End an instance at once."`
}

func (*instancesVerb) Help() string { return (*instancesList)(nil).Help() }

type instancesList struct {
	Process string `placeholder:"ID" help:"Only those of this process."`
	State   string `help:"Only those running, waiting, in incident, completed, failed or terminated."`
	Limit   int    `default:"50" help:"At most this many; 0 is all."`
	remote
}

func (*instancesList) Help() string {
	return `Examples:
  castile instances --state incident
  castile instances list --process order --limit 0 --json`
}

func (c *instancesList) Run(ctx context.Context) error {
	return list(ctx, c.remote, "instances", url.Values{"process": {c.Process}, "state": {strings.ToLower(c.State)}}, c.Limit,
		"ID PROCESS VERSION STATE STARTED BY", func(i engine.Summary) []string {
			return []string{i.ID, i.Process, strconv.FormatInt(i.Version, 10), string(i.State), localTime(i.CreatedAt), i.StartedBy}
		})
}

type instancesStart struct {
	Process string `arg:"" help:"The process's id."`
	Input   string `placeholder:"JSON|@FILE" help:"Its IN parameters."`
	Key     string `help:"An idempotency key: a repeat with the same one gets the first instance."`
	waiting
	remote
}

func (*instancesStart) Help() string {
	return `Examples:
  castile instances start order --input '{"customer": "ACME", "item": "BOLT-8", "quantity": 3}' --wait 30s
  castile instances start order --input @order.json --key PO-1047`
}

func (c *instancesStart) Run(ctx context.Context) error {
	input, err := readObject("--input", c.Input)
	if err != nil {
		return err
	}
	return c.act(ctx, c.remote, client.Request{Path: []string{"processes", c.Process, "instances"}, Key: c.Key, Body: rest.Start{Input: input}})
}

type instancesShow struct {
	ID string `arg:"" help:"The instance."`
	waiting
	remote
}

func (*instancesShow) Help() string {
	return `Examples:
  castile instances show $ID
  castile instances show $ID --wait 1m --json`
}

func (c *instancesShow) Run(ctx context.Context) error {
	return c.act(ctx, c.remote, client.Request{Method: http.MethodGet, Path: []string{"instances", c.ID}})
}

type instancesHistory struct {
	ID       string `arg:"" help:"The instance."`
	Messages bool   `help:"Also print each call's request and reply."`
	remote
}

func (*instancesHistory) Help() string {
	return `Examples:
  castile instances history $ID
  castile instances history $ID --messages`
}

func (c *instancesHistory) Run(ctx context.Context) error {
	request := client.Request{Path: []string{"instances", c.ID, "history"}, Query: url.Values{"messages": {strconv.FormatBool(c.Messages)}}}
	_, err := ask(ctx, c.remote, request, func(history rest.Page[engine.HistoryEntry]) {
		for _, e := range history.Items {
			fmt.Printf("%s  %-16s  %-20s  %s\n", e.At.Local().Format("2006-01-02 15:04:05.000"), e.Kind, oneLine(e.Activity), oneLine(describeEvent(e)))
			printMessage("    > ", e.Request)
			printMessage("    < ", e.Response)
		}
	})
	return err
}

func printMessage(prefix, message string) {
	for line := range strings.Lines(message) {
		fmt.Println(prefix + strings.TrimRight(oneLine(line), " "))
	}
}

type instancesData struct {
	ID string `arg:"" help:"The instance."`
	remote
}

func (*instancesData) Help() string {
	return `Examples:
  castile instances data $ID`
}

func (c *instancesData) Run(ctx context.Context) error {
	c.JSON = true
	_, err := ask[*value.Object](ctx, c.remote, client.Request{Path: []string{"instances", c.ID, "data"}}, nil)
	return err
}

type instancesTerminate struct {
	ID     string `arg:"" help:"The instance."`
	Reason string `help:"Why, for the history."`
	remote
}

func (*instancesTerminate) Help() string {
	return `Examples:
  castile instances terminate $ID --reason "the customer cancelled"`
}

func (c *instancesTerminate) Run(ctx context.Context) error {
	return waiting{}.act(ctx, c.remote, client.Request{Path: []string{"instances", c.ID, "terminate"}, Body: rest.Termination{Reason: c.Reason}})
}
