package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"syscall"

	"castile/gateway/demo"
)

func init() {
	register("demo", running, "Run an example beside a mock ERP, with no set-up.", &demoVerb{})
}

type demoVerb struct {
	Listen string `placeholder:"ADDR" help:"Where to listen. By default 127.0.0.1:8080, or a free port if that is taken."`
}

func (*demoVerb) Help() string {
	return `Examples:
  castile demo
  CASTILE_ADMIN_PASSWORD=secret castile demo --listen 127.0.0.1:9000`
}

func (c *demoVerb) Run(ctx context.Context) error {
	password := os.Getenv("CASTILE_ADMIN_PASSWORD")
	err := demo.Run(ctx, os.Stdout, cmp.Or(c.Listen, defaultListen), password)
	if c.Listen == "" && errors.Is(err, syscall.EADDRINUSE) {
		return demo.Run(ctx, os.Stdout, "127.0.0.1:0", password)
	}
	return err
}
