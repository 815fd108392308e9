// Package soap calls the operations of a WSDL over HTTP.
//
// Used alone:
//
//	adapter, err := soap.New(&settings, adapters.Fixed(contract))
//	outcome := adapter.Call(ctx, &task.Call{Operation: "GetStock", Input: input}, time.Time{})
package soap

import (
	"context"
	"errors"
	"strings"
	"time"

	"castile/adapters"
	"castile/adapters/transport"
	"castile/task"
	"castile/wsdl"
)

// A Contract is what the Resolver gives for a SOAP service. A *wsdl.Contract is one.
// A call names its operation alone, or as port/operation.
type Contract interface {
	Operation(name, port string) (*wsdl.Operation, error)
}

// An Adapter is the connection to one SOAP service.
type Adapter struct {
	settings adapters.Settings
	resolve  adapters.Resolver
	http     *transport.Client
	security security
	login    *login   // nil if the service has none
	direct   *session // the one without a login
}

// New returns an adapter. It reads the files that the settings name, and contacts nobody.
func New(settings *adapters.Settings, resolve adapters.Resolver) (a *Adapter, err error) {
	a = &Adapter{settings: *settings, resolve: resolve}
	if a.http, err = transport.New(*settings); err != nil {
		return nil, err
	}
	if a.security, err = newSecurity(settings); err != nil {
		return nil, err
	}
	if settings.Login != nil {
		a.login = &login{recipe: newRecipe(settings.Login), turn: make(chan struct{}, 1)}
	}
	a.direct = &session{endpoint: a.http.Endpoint(), secrets: a.http.Redactor()}
	return a, nil
}

// Close implements adapters.Adapter.
func (a *Adapter) Close() error { return a.http.Close() }

// Call implements adapters.Adapter.
func (a *Adapter) Call(ctx context.Context, call *task.Call, sendBy time.Time) task.Outcome {
	contract, failure := adapters.ContractOf[Contract](ctx, a.resolve, call)
	if failure != nil {
		return *failure
	}
	if a.login != nil {
		return a.callInSession(ctx, contract, call, sendBy)
	}
	x := exchange{adapter: a, session: a.direct, call: call}
	return x.session.redact(x.run(ctx, contract, sendBy))
}

// Envelope returns the envelope that call would send, without contacting the service, and so without what a login
// would add. If it has a UsernameToken, passwords are redacted.
func (a *Adapter) Envelope(ctx context.Context, call *task.Call) ([]byte, error) {
	contract, failure := adapters.ContractOf[Contract](ctx, a.resolve, call)
	if failure != nil {
		return nil, errors.New(failure.Message)
	}
	x := exchange{adapter: a, session: a.direct, call: call}
	message, err := x.write(contract)
	if err != nil {
		return nil, err
	}
	if w := a.settings.WSSecurity; w != nil && w.UsernameToken != nil {
		return a.http.Redactor().Bytes(message.Envelope), nil
	}
	return message.Envelope, nil
}

// Fetch reads the WSDL at a URL with its imports. The settings' credentials go only to the host of that URL.
func Fetch(ctx context.Context, location string, settings adapters.Settings) (*wsdl.Contract, error) {
	settings.Endpoint = location
	client, err := transport.New(settings)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if client.Endpoint() == nil {
		return nil, errors.New("fetching a WSDL needs its URL")
	}
	loader := wsdl.Loader{Fetch: func(url string) ([]byte, string, error) { return client.Fetch(ctx, url) }}
	contract, err := loader.Load(client.Endpoint().String())
	if err != nil {
		return nil, errors.New(client.Redactor().Text(err.Error()))
	}
	for i := range contract.Warnings {
		w := &contract.Warnings[i]
		w.File, w.Message = client.Redactor().Text(w.File), client.Redactor().Text(w.Message)
	}
	return contract, nil
}

func findOperation(contract Contract, name string) (*wsdl.Operation, error) {
	slash := strings.LastIndexByte(name, '/')
	return contract.Operation(name[slash+1:], name[:max(slash, 0)])
}
