package main

import (
	"context"
	"fmt"

	"castile/value"
)

type wsdlSample struct {
	contractSource
	Operation string `arg:"" help:"The operation's name; name#2 is its second overload."`
	Port      string `help:"The port; by default the first that offers the operation."`
	Reply     bool   `help:"Print a reply instead of an input."`
	Headers   bool   `help:"Print the SOAP headers instead of the body."`
	JSON      bool   `name:"json" hidden:""`
}

func (*wsdlSample) Help() string {
	return `Examples:
  castile wsdl sample erp.wsdl Reserve > input.json
  castile wsdl sample erp.wsdl Reserve --reply`
}

func (c *wsdlSample) Run(ctx context.Context) error {
	contract, err := c.loadAndWarn(ctx)
	if err != nil {
		return err
	}
	operation, err := contract.Operation(c.Operation, c.Port)
	if err != nil {
		return unusable(err)
	}
	body := operation.Input
	if c.Reply {
		if body = operation.Output; operation.OneWay() {
			return unusable(fmt.Errorf("%s is one-way, so it has no reply", operation.ID))
		}
	}
	if !c.Headers {
		return printJSON(body.Sample())
	}
	headers := value.NewObject(len(body.Headers))
	for _, header := range body.Headers {
		headers.Set(header.Name, header.Sample())
	}
	return printJSON(headers)
}
