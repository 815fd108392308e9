package rest

import (
	"context"
	"net/http"

	"castile/gateway/access"
	"castile/people/org"
)

func (a *api) organisationRoutes() {
	administer := needs(access.Administer)
	handle(a, route{"getOrganisation", http.MethodGet, "/organisation", "Read the departments, roles and users", administer}, a.organisation)
	handle(a, route{"applyOrganisation", http.MethodPut, "/organisation",
		"Replace the departments, the roles, and the users that were last applied", administer}, a.applyOrganisation)
}

func (a *api) organisation(context.Context, *struct{}) (org.Organisation, error) {
	return a.Users.Organisation(), nil
}

func (a *api) applyOrganisation(ctx context.Context, in *struct{ Body org.Organisation }) (org.Organisation, error) {
	err := a.Users.Apply(ctx, in.Body)
	return a.Users.Organisation(), a.audit(ctx, err, "organisation applied")
}
