package main

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"castile/gateway/client"
	"castile/gateway/rest"
)

func init() {
	register("registry", operating, "Search the services and processes, and see who offers them.", &registryVerb{})
}

type registryVerb struct {
	Name      string `arg:"" optional:"" help:"Part of a name."`
	Operation string `placeholder:"TEXT" help:"Part of an operation's name."`
	Namespace string `placeholder:"TEXT" help:"Part of a namespace."`
	remote
}

func (*registryVerb) Help() string {
	return `Examples:
  castile registry
  castile registry --operation reserve --json`
}

func (c *registryVerb) Run(ctx context.Context) error {
	query := url.Values{"name": {c.Name}, "operation": {c.Operation}, "namespace": {c.Namespace}}
	_, err := ask(ctx, c.remote, client.Request{Path: []string{"registry"}, Query: query}, func(found rest.Page[rest.Listing]) {
		printTable("NAME KIND DOMAINS LIVE WAITING WSDL", found.Items, func(l rest.Listing) []string {
			return []string{l.Name, l.Kind, strings.Join(l.Domains, ","), strings.Join(l.Servers, ","), strconv.Itoa(l.Waiting), l.WSDL}
		})
	})
	return err
}
