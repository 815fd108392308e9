package rest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"castile/gateway/access"
)

func (a *api) tokenRoutes() {
	administer := needs(access.Administer)
	handle(a, route{"listTokens", http.MethodGet, "/tokens", "List API tokens", administer}, a.tokens)
	handle(a, route{"issueToken", http.MethodPost, "/tokens", "Make an API token for a user", administer}, a.issueToken)
	handle(a, route{"revokeToken", http.MethodDelete, "/tokens/{id}", "Revoke an API token", administer}, a.revokeToken)
}

func (a *api) tokens(context.Context, *struct{}) (Page[access.Token], error) {
	return Page[access.Token]{Items: a.Users.Tokens()}, nil
}

const (
	defaultTokenDays = 90
	maxTokenDays     = 3650
	maxNoteBytes     = 200
)

// A TokenRequest is the body of a request to make an API token.
type TokenRequest struct {
	User string `json:"user"`
	Note string `json:"note,omitempty" doc:"What it is for"`
	Days int    `json:"days,omitzero" required:"false" doc:"How long it lasts; by default 90"`
}

// An IssuedToken is a token with its secret, which is not shown again.
type IssuedToken struct {
	access.Token
	Secret string `json:"secret"`
}

func (a *api) issueToken(ctx context.Context, in *struct{ Body TokenRequest }) (issued IssuedToken, err error) {
	days := cmp.Or(in.Body.Days, defaultTokenDays)
	if days < 1 || days > maxTokenDays || len(in.Body.Note) > maxNoteBytes {
		return issued, huma.Error422UnprocessableEntity(fmt.Sprintf("a token lasts 1 to %d days, and its note has up to %d bytes", maxTokenDays, maxNoteBytes))
	}
	issued.Token, issued.Secret, err = a.Users.Issue(ctx, in.Body.User, in.Body.Note, time.Duration(days)*24*time.Hour)
	return issued, a.audit(ctx, err, "token issued", "id", issued.ID, "user", issued.User)
}

func (a *api) revokeToken(ctx context.Context, in *struct {
	ID string `path:"id"`
}) (struct{}, error) {
	return struct{}{}, a.audit(ctx, a.Users.Revoke(ctx, in.ID), "token revoked", "id", in.ID)
}
