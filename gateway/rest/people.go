package rest

import (
	"context"
	"errors"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"castile/engine/step"
	"castile/gateway/access"
	"castile/internal/store"
	"castile/people/org"
	"castile/people/worklist"
)

// People is what the routes for users and their work serve.
type People struct {
	Users    *access.Directory
	Worklist *worklist.Worklist
	// MayStart returns an *access.Denial if a process is not for the user to start.
	MayStart func(user access.User, process string) error
	// Deliver takes the results of tasks where there is no engine. It must remove the item as it stores the result.
	Deliver func(context.Context, store.Item, step.CompleteWork) error
}

func (a *api) peopleRoutes() {
	a.userRoutes()
	a.organisationRoutes()
	a.tokenRoutes()
	a.taskRoutes()
}

// NewTasks returns only the routes by which people work, for a node with no engine.
// The config needs Worklist, Deliver, Log and MaxBodyBytes, and the context of each request its user.
func NewTasks(config Config) http.Handler {
	all, mux := New(config), http.NewServeMux()
	for _, path := range []string{"/tasks", "/tasks/", "/me"} {
		mux.Handle(Prefix+path, all)
	}
	return mux
}

func caller(ctx context.Context) org.Person { return org.Person(access.From(ctx)) }

// audit logs a change that succeeded, with who made it, and returns err.
func (a *api) audit(ctx context.Context, err error, what string, details ...any) error {
	if err == nil {
		a.Log.Info(what, append(details, "by", access.From(ctx).Name)...)
	}
	return err
}

// worklistProblem gives a worklist's refusal its status.
func worklistProblem(err error) error {
	switch {
	case errors.Is(err, worklist.ErrNotFound):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, worklist.ErrConflict):
		return huma.Error409Conflict(err.Error())
	case errors.Is(err, worklist.ErrInvalid):
		return huma.Error422UnprocessableEntity(err.Error())
	}
	return err
}
