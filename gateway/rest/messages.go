package rest

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"castile/engine"
	"castile/engine/model"
	"castile/gateway/access"
)

func (a *api) messageRoutes() {
	send := needs(access.Start, access.Operate)
	handle(a, route{"sendMessage", http.MethodPost, "/messages/{name}", "Send a message to the instance that waits, or will wait, for its key", send}, a.sendMessage)
	handle(a, route{"sendSignal", http.MethodPost, "/signals/{name}", "Send a signal to every instance that waits for it now", send}, a.sendSignal)
	operate := needs(access.Operate)
	handle(a, route{"listKeptMessages", http.MethodGet, "/kept-messages", "List the messages that no instance has taken", operate}, a.keptMessages)
	handle(a, route{"discardMessage", http.MethodDelete, "/kept-messages/{id}", "Drop a kept message", operate}, a.discardMessage)
}

func (a *api) keptMessages(ctx context.Context, in *Paging) (Page[engine.Kept], error) {
	found, err := a.Engine.KeptMessages(ctx, in.After, in.Limit)
	return page(found, *in, func(m engine.Kept) string { return m.ID }), err
}

func (a *api) discardMessage(ctx context.Context, in *struct {
	ID string `path:"id"`
}) (struct{}, error) {
	return struct{}{}, a.Engine.DiscardMessage(ctx, in.ID)
}

// A Signal is the body of a request to send one.
type Signal struct {
	Payload jsontext.Value `json:"payload,omitempty"`
}

// A Message is the body of a request to send one.
type Message struct {
	Signal
	Key jsontext.Value `json:"key,omitempty" doc:"The correlation key, a string or a number; for a step that declares none, the instance's id"`
}

// A Receipt says that a message or signal is stored.
type Receipt struct {
	Duplicate bool `json:"duplicate" doc:"It had come before, and is dropped"`
}

type sendRequest[Body any] struct {
	Name string `path:"name"`
	ID   string `header:"Idempotency-Key" doc:"A repeat with the same key, by the same user, is dropped"`
	Body *Body
}

func (a *api) sendMessage(ctx context.Context, in *sendRequest[Message]) (none Receipt, err error) {
	body := orEmpty(in.Body)
	key, err := valueOf("key", body.Key)
	if err != nil {
		return none, err
	}
	return a.send(ctx, engine.Message{Kind: model.MessageTrigger, Name: in.Name, Key: key, ID: in.ID}, body.Signal)
}

func (a *api) sendSignal(ctx context.Context, in *sendRequest[Signal]) (Receipt, error) {
	return a.send(ctx, engine.Message{Kind: model.SignalTrigger, Name: in.Name, ID: in.ID}, *orEmpty(in.Body))
}

func (a *api) send(ctx context.Context, message engine.Message, body Signal) (receipt Receipt, err error) {
	if message.Payload, err = valueOf("payload", body.Payload); err != nil {
		return receipt, err
	}
	user := access.From(ctx)
	message.By, message.MayStart = user.Name, func(process string) error { return a.MayStart(user, process) }
	receipt.Duplicate, err = a.Engine.Publish(ctx, message)
	return receipt, err
}
