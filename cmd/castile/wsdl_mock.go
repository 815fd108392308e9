package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"castile/adapters/mock"
	"castile/wsdl"
)

type wsdlMock struct {
	contractSource
	Listen string `default:"127.0.0.1:8081" placeholder:"ADDR" help:"Where to listen (${default})."`
	Script string `placeholder:"FILE" help:"Rules for replies, faults and delays, as YAML."`
	Quiet  bool   `help:"Do not print each call as a line of JSON."`
}

func (*wsdlMock) Help() string {
	return `A script gives each operation its rules. The first that applies answers:
  Reserve:
    - when: request.quantity > 100
      fault: OutOfStock
    - reply: {id: R-1, sku: =request.sku}
      delay: 200ms

Examples:
  castile wsdl mock erp.wsdl
  castile wsdl mock erp.wsdl --script erp-mock.yaml --listen 127.0.0.1:9000`
}

func (c *wsdlMock) Run(ctx context.Context) error {
	contract, err := c.loadAndWarn(ctx)
	if err != nil {
		return err
	}
	service, err := c.service(contract)
	if err != nil {
		return unusable(fmt.Errorf("%s: %w", c.Script, err))
	}
	calls := json.NewEncoder(os.Stdout)
	calls.SetEscapeHTML(false)
	service.Observe = func(call mock.Call) {
		if !c.Quiet {
			_ = calls.Encode(call) // the mock goes on even if nobody reads its log
		}
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return unusable(fmt.Errorf("%w; choose another address with --listen", err))
	}
	fmt.Fprintf(os.Stderr, "Mocking %d operations at http://%s/ (the contract is at ?wsdl)\n", len(contract.Operations()), listener.Addr())
	server := &http.Server{Handler: service, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (c *wsdlMock) service(contract *wsdl.Contract) (*mock.Service, error) {
	if c.Script == "" {
		return mock.New(contract, nil)
	}
	text, err := os.ReadFile(c.Script)
	if err != nil {
		return nil, err
	}
	script, err := mock.ParseScript(text)
	if err != nil {
		return nil, err
	}
	return mock.New(contract, script)
}
