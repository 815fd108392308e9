package main

import (
	"context"
	"net/http"
	"net/url"

	"castile/engine"
	"castile/gateway/client"
)

func init() {
	register("messages", operating, "List and discard the messages that no instance has taken.", &messagesVerb{})
}

type messagesVerb struct {
	List    messagesList    `cmd:"" default:"withargs" help:"List kept messages."`
	Discard messagesDiscard `cmd:"" help:"Drop a kept message."`
}

func (*messagesVerb) Help() string { return (*messagesList)(nil).Help() }

type messagesList struct{ remote }

func (*messagesList) Help() string {
	return `Examples:
  castile messages
  castile messages --json`
}

func (c *messagesList) Run(ctx context.Context) error {
	return list(ctx, c.remote, "kept-messages", url.Values{}, 0, "ID NAME KEY RECEIVED STATE", func(m engine.Kept) []string {
		state := "waiting"
		if m.SetAside {
			state = "set aside"
		}
		return []string{m.ID, m.Name, m.Key, localTime(m.ReceivedAt), state}
	})
}

type messagesDiscard struct {
	ID string `arg:"" help:"The message."`
	remote
}

func (*messagesDiscard) Help() string {
	return `Examples:
  castile messages discard $MESSAGE`
}

func (c *messagesDiscard) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Method: http.MethodDelete, Path: []string{"kept-messages", c.ID}}, func(struct{}) {})
	return err
}
