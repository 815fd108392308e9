package main

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"castile/gateway/access"
	"castile/gateway/client"
	"castile/gateway/rest"
)

func init() { register("tokens", operating, "Make and revoke API tokens.", &tokensVerb{}) }

type tokensVerb struct {
	List   tokensList   `cmd:"" default:"withargs" help:"List tokens."`
	Create tokensCreate `cmd:"" help:"Make a token and print it, this once."`
	Revoke tokensRevoke `cmd:"" help:"End a token."`
}

func (*tokensVerb) Help() string { return (*tokensCreate)(nil).Help() }

type tokensList struct{ remote }

func (*tokensList) Help() string {
	return `Examples:
  castile tokens`
}

func (c *tokensList) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Path: []string{"tokens"}}, func(tokens rest.Page[access.Token]) {
		printTable("ID USER EXPIRES NOTE", tokens.Items, func(t access.Token) []string {
			return []string{t.ID, t.User, localTime(t.ExpiresAt), t.Note}
		})
	})
	return err
}

type tokensCreate struct {
	Name string `arg:"" help:"The user whom it signs in."`
	Days int    `placeholder:"90" help:"How long it lasts."`
	Note string `help:"What it is for."`
	remote
}

func (*tokensCreate) Help() string {
	return `Send it as a bearer token, or in the place of the user's password.

Examples:
  castile tokens create webshop --days 365 --note "order import"
  CASTILE_TOKEN=$(castile tokens create ann) castile tasks`
}

func (c *tokensCreate) Run(ctx context.Context) error {
	request := client.Request{Method: http.MethodPost, Path: []string{"tokens"}, Body: rest.TokenRequest{User: c.Name, Days: c.Days, Note: c.Note}}
	_, err := ask(ctx, c.remote, request, func(t rest.IssuedToken) {
		fmt.Fprintf(os.Stderr, "Token %s signs in %s until %s. It is shown once.\n", t.ID, t.User, localTime(t.ExpiresAt))
		fmt.Println(t.Secret)
	})
	return err
}

type tokensRevoke struct {
	ID string `arg:"" help:"The token's id, as listed."`
	remote
}

func (*tokensRevoke) Help() string {
	return `Examples:
  castile tokens revoke k3v7qa2mzx4d`
}

func (c *tokensRevoke) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Method: http.MethodDelete, Path: []string{"tokens", c.ID}}, func(struct{}) {})
	return err
}
