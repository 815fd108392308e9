package httpjson

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"castile/adapters"
	"castile/adapters/signature"
	"castile/adapters/transport"
	"castile/task"
	"castile/value"
)

// An Adapter calls the operations of one service.
type Adapter struct {
	client  *transport.Client
	resolve adapters.Resolver
}

// New returns an adapter whose Resolver gives a Contract.
func New(settings *adapters.Settings, resolve adapters.Resolver) (*Adapter, error) {
	if settings.Endpoint == "" {
		return nil, signature.Mistake("endpoint", "is required")
	}
	client, err := transport.New(*settings)
	if err != nil {
		return nil, err
	}
	return &Adapter{client, resolve}, nil
}

// Close implements adapters.Adapter.
func (a *Adapter) Close() error { return a.client.Close() }

// Call implements adapters.Adapter.
func (a *Adapter) Call(ctx context.Context, call *task.Call, sendBy time.Time) task.Outcome {
	operation, input, failure := signature.Prepare[Operation](ctx, a.resolve, call)
	if failure != nil {
		return *failure
	}
	request, err := operation.request(a.client.Endpoint(), input)
	if err != nil {
		return *adapters.Failure(task.Refused, "the input of %s: %v", call.Operation, err)
	}
	request.SendBy = sendBy
	request.RefusesLogin = func(r *transport.Response) bool {
		return r.Unauthorized() && operation.Faults[strconv.Itoa(r.Status)] == ""
	}
	response, outcome := a.client.Do(ctx, request)
	if outcome == nil {
		outcome = a.interpret(operation, response)
		outcome.Response = response.Body
	}
	outcome.Request = fmt.Appendf(nil, "%s %s\n\n%s", request.Method, request.URL.RequestURI(), request.Body)
	a.client.Redactor().Record(outcome)
	return *outcome
}

func (a *Adapter) interpret(operation Operation, response *transport.Response) *task.Outcome {
	status := strconv.Itoa(response.Status)
	body, err := decode(response.Body)
	if name := operation.Faults[status]; name != "" {
		fault := &task.Fault{Names: []string{name, "http" + status}, Code: "http" + status, Message: explanation(body, response.Status), Detail: body}
		return &task.Outcome{Kind: task.Faulted, Fault: fault, Message: fault.Message}
	}
	if response.Successful() && (err == nil || len(operation.Output.Names()) == 0) {
		outcome := &task.Outcome{Kind: task.Replied}
		outcome.Reply, outcome.Warnings = operation.Output.Read(body)
		return outcome
	}
	outcome := a.client.Unanswered(response)
	if response.Successful() {
		outcome.Message = "the reply is not JSON: " + outcome.Message
	}
	return &outcome
}

// decode gives nil for an empty body.
func decode(body []byte) (value.Value, error) {
	if len(bytes.TrimSpace(body)) == 0 {
		return nil, nil
	}
	return value.ParseJSON(signature.UTF8(body))
}

// explanation finds the text for people in an error's body, under RFC 9457's keys or the customary ones.
func explanation(body value.Value, status int) string {
	object, _ := body.(*value.Object)
	for _, key := range []string{"detail", "message", "title", "error"} {
		if text, ok := object.Get(key).(value.String); ok && text != "" {
			return string(text)
		}
	}
	return fmt.Sprintf("HTTP %d %s", status, http.StatusText(status))
}
