package main

import (
	"context"
	"fmt"
	"net/http"

	"castile/gateway/client"
	"castile/gateway/rest"
	"castile/value"
)

func init() {
	register("send", operating, "Send a message to an instance, or a signal to all.", &sendVerb{})
}

type sendVerb struct {
	Name    string `arg:"" help:"The message's or signal's name."`
	Key     string `xor:"kind" help:"The correlation key; for a step that declares none, the instance's id."`
	Signal  bool   `xor:"kind" help:"Send a signal to every instance that waits for it now."`
	Payload string `placeholder:"JSON|@FILE" help:"What it carries."`
	ID      string `help:"An id of your own: a repeat with the same one is dropped."`
	remote
}

func (*sendVerb) Help() string {
	return `Examples:
  castile send PaymentReceived --key PO-1047 --payload '{"amount": 74.70}'
  castile send PeriodClosed --signal`
}

func (c *sendVerb) Run(ctx context.Context) error {
	payload, err := readRawJSON("--payload", c.Payload)
	if err != nil {
		return err
	}
	signal := rest.Signal{Payload: payload}
	request := client.Request{Method: http.MethodPost, Path: []string{"signals", c.Name}, Key: c.ID, Body: signal}
	if !c.Signal {
		request.Path[0], request.Body = "messages", rest.Message{Signal: signal, Key: value.AppendJSON(nil, value.String(c.Key))}
	}
	_, err = ask(ctx, c.remote, request, func(receipt rest.Receipt) {
		if receipt.Duplicate {
			fmt.Println("Dropped: it had been sent before.")
		} else {
			fmt.Println("Accepted.")
		}
	})
	return err
}
