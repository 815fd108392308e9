package rest

import (
	"context"
	"net/http"

	"castile/gateway/access"
	"castile/people/org"
)

func (a *api) userRoutes() {
	administer := needs(access.Administer)
	anyone := needs(access.Work, access.Start, access.Operate)
	handle(a, route{"setOwnPassword", http.MethodPut, "/me/password", "Change one's own password", anyone}, a.setOwnPassword)
	handle(a, route{"getMe", http.MethodGet, "/me", "Read one's own rights, roles and domains", anyone}, a.me)
	handle(a, route{"listUsers", http.MethodGet, "/users", "List users", administer}, a.users)
	handle(a, route{"setUser", http.MethodPut, "/users/{name}", "Add or change a user", administer}, a.setUser)
	handle(a, route{"removeUser", http.MethodDelete, "/users/{name}", "Remove a user", administer}, a.removeUser)
	handle(a, route{"setAbsences", http.MethodPut, "/users/{name}/absences", "Replace a user's absences", administer}, a.setAbsences)
	handle(a, route{"setOwnAbsences", http.MethodPut, "/me/absences", "Replace one's own absences", needs(access.Work)}, a.setOwnAbsences)
}

func (a *api) me(ctx context.Context, _ *struct{}) (access.User, error) { return access.From(ctx), nil }

// A PasswordChange is the body of a request to change one's own password.
type PasswordChange struct {
	Current string `json:"current"`
	New     string `json:"new"`
}

func (a *api) setOwnPassword(ctx context.Context, in *struct{ Body PasswordChange }) (struct{}, error) {
	return struct{}{}, a.audit(ctx, a.Users.ChangePassword(ctx, access.From(ctx).Name, in.Body.Current, in.Body.New), "password changed")
}

func (a *api) users(context.Context, *struct{}) (Page[access.User], error) {
	return Page[access.User]{Items: a.Users.Users()}, nil
}

func (a *api) setUser(ctx context.Context, in *struct {
	Name string `path:"name"`
	Body access.Account
}) (access.User, error) {
	user, err := a.Users.Set(ctx, in.Name, in.Body)
	return user, a.audit(ctx, err, "user set", "user", user.Name, "rights", user.Rights, "roles", user.Roles)
}

func (a *api) removeUser(ctx context.Context, in *struct {
	Name string `path:"name"`
}) (struct{}, error) {
	return struct{}{}, a.audit(ctx, a.Users.Remove(ctx, in.Name), "user removed", "user", in.Name)
}

// Absences is the body of a request to say who stands in for a user, and when.
type Absences struct {
	Absences []org.Absence `json:"absences"`
}

func (a *api) setAbsences(ctx context.Context, in *struct {
	Name string `path:"name"`
	Body Absences
}) (Absences, error) {
	return a.replaceAbsences(ctx, in.Name, in.Body)
}

func (a *api) setOwnAbsences(ctx context.Context, in *struct{ Body Absences }) (Absences, error) {
	return a.replaceAbsences(ctx, access.From(ctx).Name, in.Body)
}

func (a *api) replaceAbsences(ctx context.Context, user string, body Absences) (Absences, error) {
	return body, a.audit(ctx, a.Users.SetAbsences(ctx, user, body.Absences), "absences set", "user", user)
}
