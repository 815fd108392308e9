package soap

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"castile/adapters"
	"castile/adapters/transport"
	"castile/task"
	"castile/value"
	"castile/wsdl"
)

// An exchange is one request and its answer.
type exchange struct {
	adapter *Adapter
	session *session
	call    *task.Call
	// refusesLogin replaces the usual test of whether the answer turns the credentials down.
	refusesLogin func() bool

	operation *wsdl.Operation
	endpoint  *url.URL            // nil if neither the settings nor the WSDL give one
	response  *transport.Response // nil if none came
	reply     *wsdl.Response      // nil if the response is not SOAP, or cannot be trusted
	problem   error               // why reply is nil
}

// run returns an outcome that is still to be redacted.
func (x *exchange) run(ctx context.Context, contract Contract, sendBy time.Time) task.Outcome {
	message, err := x.write(contract)
	if err != nil {
		return *adapters.Failure(task.Refused, "%v", err)
	}
	if x.endpoint == nil {
		return *adapters.Failure(task.Refused, "the WSDL's address %q is not a URL; set the endpoint", x.operation.Port.Address)
	}
	body, contentType := message.Pack()
	header := http.Header{"Content-Type": {contentType}}
	if action := message.SOAPAction(); action != "" {
		header["SOAPAction"] = []string{action} // some servers know no other spelling
	}
	_, outcome := x.adapter.http.Do(ctx, &transport.Request{
		Method: http.MethodPost, URL: x.endpoint, Header: header, Body: body, SendBy: sendBy,
		Home: x.session.loggedInAt, Jar: &x.session.jar, RefusesLogin: x.receive,
	})
	if outcome == nil {
		outcome = new(x.classify())
		outcome.Response = x.transcript()
	}
	outcome.Request = message.Envelope
	return *outcome
}

func (x *exchange) write(contract Contract) (message *wsdl.Message, err error) {
	if x.operation, err = findOperation(contract, x.call.Operation); err != nil {
		return nil, err
	}
	if x.endpoint = x.session.endpoint; x.endpoint == nil {
		x.endpoint, _ = adapters.ParseEndpoint(x.operation.Port.Address) // only sending needs one
	}
	input, ok := x.call.Input.(*value.Object)
	if !ok && x.call.Input != nil {
		return nil, fmt.Errorf("the input of %s must be an object, not %s", x.operation.ID, value.Describe(x.call.Input))
	}
	settings, security := &x.adapter.settings, &x.adapter.security
	input, headers := x.session.complete(x.operation.Input, input, x.call.Headers)
	options := wsdl.WriteOptions{Headers: headers, MTOM: settings.MTOM}
	if settings.WSAddressing != nil {
		options.RawHeaders = x.addressingHeaders(settings.WSAddressing, headers)
	}
	if security.header != nil {
		options.RawHeaders += string(security.header.XML(x.operation.Port.Version.Namespace(), time.Now()))
	}
	if message, err = x.operation.EncodeRequest(input, options); err != nil {
		return nil, fmt.Errorf("the input of %s: %w", x.operation.ID, err)
	}
	if settings.WSAddressing != nil && message.Action != "" {
		message.Action = x.operation.Input.Action // WCF faults if the two differ
	}
	if security.signer != nil {
		message.Envelope, err = security.signer.Sign(message.Envelope)
	}
	return message, err
}

// receive reads the response, and reports whether it turns the credentials down.
func (x *exchange) receive(response *transport.Response) bool {
	x.response = response
	x.reply, x.problem = x.read()
	if x.refusesLogin != nil {
		return x.refusesLogin()
	}
	return x.unauthorized()
}

func (x *exchange) unauthorized() bool {
	if f := x.fault(); f != nil && x.response.Status != http.StatusUnauthorized {
		return slices.Contains(f.Names(), "FailedAuthentication")
	}
	return x.response.Unauthorized()
}

// answered reports whether the application itself replied, and so has seen the call whatever the status says.
func (x *exchange) answered() bool {
	return x.reply != nil && x.reply.Output.Len() > 0 && x.response.Status != http.StatusUnauthorized
}

func (x *exchange) fault() *wsdl.Fault {
	if x.reply == nil {
		return nil
	}
	return x.reply.Fault
}

func (x *exchange) classify() task.Outcome {
	response, reply, f := x.response, x.reply, x.fault()
	switch {
	case f != nil && response.Status != http.StatusUnauthorized:
		return task.Outcome{
			Kind: task.Faulted, Headers: reply.Headers, Warnings: reply.Warnings, RetryAfter: response.Hold,
			Fault: &task.Fault{Names: f.Names(), Code: f.Code, Message: f.Message, Detail: f.Detail},
		}
	case x.answered() && !response.Successful():
		return *adapters.Failure(task.InDoubt, "the service sent the operation's reply, but with HTTP %d", response.Status)
	case !response.Successful():
		return x.adapter.http.Unanswered(response)
	case reply != nil:
		return task.Outcome{Kind: task.Replied, Reply: reply.Output, Headers: reply.Headers, Warnings: reply.Warnings}
	case x.operation.OneWay() && !bytes.Contains(response.Body, []byte("Fault>")): // one that cannot be read is no success
		return task.Outcome{Kind: task.Replied, Reply: value.NewObject(0)}
	}
	outcome := x.adapter.http.Unanswered(response)
	outcome.Message = fmt.Sprintf("the reply cannot be used: %v (%s)", x.problem, outcome.Message)
	return outcome
}
