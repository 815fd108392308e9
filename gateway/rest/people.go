package rest

import (
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"castile/gateway/access"
	"castile/gateway/desk"
	"castile/people/org"
	"castile/people/worklist"
)

// People is what the routes for users and their work serve.
type People struct {
	Users    *access.Directory
	Worklist *worklist.Worklist
	// MayStart returns an *access.Denial if a process is not for the user to start.
	MayStart func(user access.User, process string) error
	// Desk stands in for the engine at a task server.
	Desk *desk.Desk
}

func (a *api) peopleRoutes() {
	a.userRoutes()
	a.organisationRoutes()
	a.tokenRoutes()
	a.taskRoutes()
	if a.Desk != nil {
		a.deskRoutes()
	}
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
