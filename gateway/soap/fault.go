package soap

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"castile/engine"
	"castile/engine/step"
	"castile/gateway/access"
	"castile/wsdl"
)

// A statusFault is a fault that HTTP has a better status for than SOAP's own.
type statusFault struct {
	*wsdl.Fault
	status int
}

func refusal(status int, err error) error {
	return statusFault{&wsdl.Fault{Code: wsdl.ClientFault, Message: err.Error()}, status}
}

func clientFault(message string) error { return &wsdl.Fault{Code: wsdl.ClientFault, Message: message} }

func (x *exchange) fail(err error) {
	f := x.classify(err)
	options := wsdl.WriteOptions{MTOM: x.request.MTOM}
	message, err := x.request.Fail(f.Fault, options)
	if err != nil {
		// The caller still learns of the fault if its detail does not fit.
		plain := &wsdl.Fault{Code: f.Code, Subcodes: f.Subcodes, Message: f.Message + " (its detail does not fit the contract: " + err.Error() + ")"}
		if message, err = x.request.Fail(plain, options); err != nil {
			http.Error(x.w, f.Message, http.StatusInternalServerError)
			return
		}
	}
	x.send(cmp.Or(f.status, f.Status(x.request.Version)), message)
}

func (x *exchange) classify(err error) statusFault {
	if f, ok := errors.AsType[statusFault](err); ok {
		return f
	}
	if f, ok := errors.AsType[*wsdl.Fault](err); ok {
		return statusFault{Fault: f}
	}
	if _, denied := errors.AsType[*access.Denial](err); denied {
		return statusFault{&wsdl.Fault{Code: wsdl.ClientFault, Message: err.Error()}, http.StatusForbidden}
	}
	if _, rejected := errors.AsType[*step.Rejection](err); rejected || errors.Is(err, engine.ErrNotFound) {
		return statusFault{Fault: &wsdl.Fault{Code: wsdl.ClientFault, Message: err.Error()}}
	}
	if errors.Is(err, engine.ErrUnavailable) {
		x.w.Header().Set("Retry-After", "2")
		return statusFault{&wsdl.Fault{Code: "Server.Unavailable", Message: err.Error()}, http.StatusServiceUnavailable}
	}
	if errors.Is(err, engine.ErrUnconfirmed) {
		return statusFault{Fault: &wsdl.Fault{Code: "Server.Unconfirmed", Message: err.Error()}}
	}
	if !errors.Is(err, context.Canceled) {
		x.Log.Error("a request failed", "path", x.r.URL.Path, "error", err)
	}
	return statusFault{Fault: &wsdl.Fault{Message: "the request may or may not have taken effect; the server's log has the cause"}}
}
