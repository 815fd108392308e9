package rest

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"castile/engine"
	"castile/engine/step"
	"castile/gateway/access"
)

// problem gives an error the status that tells a client what to do about it.
func (a *api) problem(err error) error {
	if _, described := errors.AsType[huma.StatusError](err); described {
		return err
	}
	if _, denied := errors.AsType[*access.Denial](err); denied {
		return huma.Error403Forbidden(err.Error())
	}
	if rejection, ok := errors.AsType[*step.Rejection](err); ok {
		if rejection.Cause == step.Invalid {
			return huma.Error422UnprocessableEntity(rejection.Message)
		}
		return huma.Error409Conflict(rejection.Message)
	}
	switch {
	case errors.Is(err, engine.ErrNotFound):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, access.ErrInvalid):
		return huma.Error422UnprocessableEntity(err.Error())
	case errors.Is(err, engine.ErrUnavailable):
		return huma.ErrorWithHeaders(huma.Error503ServiceUnavailable(err.Error()), http.Header{"Retry-After": {"2"}})
	case errors.Is(err, engine.ErrUnconfirmed):
		return huma.Error504GatewayTimeout(err.Error())
	case !errors.Is(err, context.Canceled):
		a.Log.Error("a request failed", "error", err)
	}
	return huma.Error500InternalServerError("the request may or may not have taken effect; the server's log has the cause")
}

// foldDetails puts all that is wrong into one sentence, without the echo of the body, which may hold a password.
func foldDetails(_ huma.Context, _ string, body any) (any, error) {
	problem, ok := body.(*huma.ErrorModel)
	if !ok || len(problem.Errors) == 0 {
		return body, nil
	}
	details := make([]string, len(problem.Errors))
	for i, detail := range problem.Errors {
		details[i] = strings.TrimPrefix(detail.Location+": "+detail.Message, ": ")
	}
	return &huma.ErrorModel{Title: problem.Title, Status: problem.Status, Detail: strings.Join(details, "; ")}, nil
}

// WriteProblem answers a request that never reached the API in the API's own form.
func WriteProblem(w http.ResponseWriter, status int, err error) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = writeJSON(w, huma.ErrorModel{Title: http.StatusText(status), Status: status, Detail: err.Error()})
}
