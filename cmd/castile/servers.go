package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"

	"castile/domain/dispatch"
	"castile/gateway/client"
	"castile/gateway/rest"
)

func init() {
	register("servers", operating, "Manage the departments' task servers.", &serversVerb{})
}

type serversVerb struct {
	List     serversList     `cmd:"" default:"withargs" help:"List task servers with their health, load and services."`
	Add      serversAdd      `cmd:"" help:"Add a task server, or readmit a revoked one, and print its token."`
	Revoke   serversRevoke   `cmd:"" help:"Shut a task server out. Its calls wait until it has a new token."`
	Withdraw serversWithdraw `cmd:"" help:"Have a task server hand back the calls that it has not sent."`
	Retire   serversRetire   `cmd:"" help:"Give up a task server for good. Its calls become in doubt."`
}

func (*serversVerb) Help() string {
	return `Examples:
  castile servers add warehouse > warehouse.token
  castile servers`
}

type serversList struct{ remote }

func (*serversList) Help() string { return "Examples:\n  castile servers" }

func (c *serversList) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Path: []string{"servers"}}, func(servers rest.Page[dispatch.Server]) {
		printTable("ID HEALTH LOAD OPEN SEEN SERVICES", servers.Items, serverRow)
	})
	return err
}

func serverRow(s dispatch.Server) []string {
	seen, services := "-", make([]string, len(s.Services))
	if !s.SeenAt.IsZero() {
		seen = localTime(s.SeenAt)
	}
	for i, offer := range s.Services {
		if services[i] = offer.Name; offer.Paused {
			services[i] += " (paused)"
		}
	}
	return []string{s.ID, s.Health, strconv.Itoa(s.Load), strconv.Itoa(s.Open), seen, strings.Join(services, ", ")}
}

// oneServer holds the arguments of the verbs that act on a task server.
type oneServer struct {
	ID string `arg:"" help:"The task server, as castile.yaml names its domain."`
	remote
}

func (c *oneServer) request(method string, path ...string) client.Request {
	return client.Request{Method: method, Path: append([]string{"servers", c.ID}, path...)}
}

type serversAdd struct {
	oneServer
	BrokerURL string `env:"CASTILE_BROKER_URL" placeholder:"URL" help:"The broker as that server reaches it; an external one's holds that server's own credentials. By default where the embedded one listens."`
}

func (*serversAdd) Help() string {
	return `Examples:
  castile servers add warehouse > warehouse.token
  castile servers add warehouse --broker-url tls://castile.example.com:7422`
}

func (c *serversAdd) Run(ctx context.Context) error {
	request := c.request(http.MethodPost, "token")
	request.Body = rest.Joining{BrokerURL: c.BrokerURL}
	_, err := ask(ctx, c.remote, request, func(admitted rest.Admission) {
		fmt.Fprintln(os.Stderr, "This token is shown once. Give it to castile task-server in CASTILE_JOIN_TOKEN or --token-file.")
		fmt.Println(admitted.Token)
	})
	return err
}

type serversRevoke struct{ oneServer }

func (*serversRevoke) Help() string { return "Examples:\n  castile servers revoke warehouse" }

func (c *serversRevoke) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, c.request(http.MethodDelete, "token"), func(struct{}) {})
	return err
}

type serversWithdraw struct{ oneServer }

func (*serversWithdraw) Help() string { return "Examples:\n  castile servers withdraw warehouse" }

func (c *serversWithdraw) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, c.request(http.MethodPost, "withdrawals"), func(w rest.Withdrawal) {
		fmt.Printf("Calls asked back: %d. Each is routed afresh once %s confirms that it was not sent.\n", w.Calls, c.ID)
	})
	return err
}

type serversRetire struct{ oneServer }

func (*serversRetire) Help() string {
	return `Make sure first that it is stopped and will never start on its database again: it would make the calls it had queued.

Examples:
  castile servers retire warehouse
  castile incidents`
}

func (c *serversRetire) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, c.request(http.MethodDelete), func(struct{}) {})
	return err
}
