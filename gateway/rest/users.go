package rest

import (
	"context"
	"net/http"

	"castile/gateway/access"
)

func (a *api) userRoutes() {
	administer := needs(access.Administer)
	handle(a, route{"listUsers", http.MethodGet, "/users", "List users", administer}, a.users)
	handle(a, route{"setUser", http.MethodPut, "/users/{name}", "Add or change a user", administer}, a.setUser)
	handle(a, route{"removeUser", http.MethodDelete, "/users/{name}", "Remove a user", administer}, a.removeUser)
}

func (a *api) users(context.Context, *struct{}) (Page[access.User], error) {
	return Page[access.User]{Items: a.Users.Users()}, nil
}

// An Account is the body of a request to add or change a user.
type Account struct {
	Rights   []access.Right `json:"rights" enum:"administer,operate,start,work"`
	Password string         `json:"password,omitempty" doc:"Left out, the password stays as it is"`
}

func (a *api) setUser(ctx context.Context, in *struct {
	Name string `path:"name"`
	Body Account
}) (access.User, error) {
	user := access.User{Name: in.Name, Rights: in.Body.Rights}
	err := a.Users.Set(ctx, user, in.Body.Password)
	if err == nil {
		a.Log.Info("user set", "user", user.Name, "rights", user.Rights, "by", access.From(ctx).Name)
	}
	return user, err
}

func (a *api) removeUser(ctx context.Context, in *struct {
	Name string `path:"name"`
}) (struct{}, error) {
	err := a.Users.Remove(ctx, in.Name)
	if err == nil {
		a.Log.Info("user removed", "user", in.Name, "by", access.From(ctx).Name)
	}
	return struct{}{}, err
}
