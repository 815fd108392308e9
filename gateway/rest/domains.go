package rest

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"castile/domain/dispatch"
	"castile/engine"
	"castile/gateway/access"
)

// Domains is what the routes for task servers and their registry serve.
type Domains struct {
	Centre *dispatch.Centre
	// Origin is the server's address as its clients know it. By default it is the request's Host.
	Origin string
}

func (a *api) domainRoutes() {
	administer, look := needs(access.Administer), needs(access.Start, access.Operate)
	handle(a, route{"listServers", http.MethodGet, "/servers", "List the task servers", needs(access.Operate)}, a.servers)
	handle(a, route{"addServer", http.MethodPost, "/servers/{id}/token", "Add a task server, or readmit a revoked one", administer}, a.addServer)
	handle(a, route{"revokeServer", http.MethodDelete, "/servers/{id}/token", "Revoke a task server's token", administer}, a.revokeServer)
	handle(a, route{"retireServer", http.MethodDelete, "/servers/{id}", "Give up a task server for good; its calls become in doubt", administer}, a.retireServer)
	handle(a, route{"withdrawCalls", http.MethodPost, "/servers/{id}/withdrawals", "Have a task server hand back its queued calls", needs(access.Operate)}, a.withdrawCalls)
	handle(a, route{"searchRegistry", http.MethodGet, "/registry", "Search the services and processes", look}, a.searchRegistry)

	// A WSDL's imports are told apart by a query of their own, so this route takes its request as it comes.
	describe := &huma.Operation{OperationID: "getWSDL", Method: http.MethodGet, Path: Prefix + "/registry/{name}", Summary: "Get a service's WSDL, with ?wsdl",
		Parameters: []*huma.Param{{Name: "name", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}},
		Responses:  map[string]*huma.Response{"200": {Description: "The WSDL", Content: map[string]*huma.MediaType{"text/xml": {}}}},
		Extensions: map[string]any{"x-rights": look}}
	a.huma.OpenAPI().AddOperation(describe)
	a.huma.Adapter().Handle(describe, func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		if err := access.From(r.Context()).Require(look...); err != nil {
			WriteProblem(w, http.StatusForbidden, err)
			return
		}
		a.describeService(w, r)
	})
}

type serverPath struct {
	ID string `path:"id"`
}

func (a *api) servers(ctx context.Context, _ *struct{}) (Page[dispatch.Server], error) {
	servers, err := a.Centre.Servers(ctx)
	return Page[dispatch.Server]{Items: servers}, err
}

// Joining says how a task server reaches the broker.
type Joining struct {
	BrokerURL string `json:"brokerUrl,omitempty" doc:"By default where the embedded broker listens. An external one's holds the server's own credentials"`
}

// An Admission holds a task server's token, which is not shown again.
type Admission struct {
	ID    string `json:"id"`
	Token string `json:"token"`
}

func (a *api) addServer(ctx context.Context, in *struct {
	ID   string `path:"id"`
	Body *Joining
}) (Admission, error) {
	token, err := a.Centre.Add(ctx, in.ID, orEmpty(in.Body).BrokerURL)
	return Admission{in.ID, token}, a.audited(ctx, "task server admitted", in.ID, err)
}

func (a *api) revokeServer(ctx context.Context, in *serverPath) (struct{}, error) {
	return struct{}{}, a.audited(ctx, "task server revoked", in.ID, a.Centre.Revoke(ctx, in.ID))
}

func (a *api) retireServer(ctx context.Context, in *serverPath) (struct{}, error) {
	return struct{}{}, a.audited(ctx, "task server retired", in.ID, a.Centre.Retire(ctx, in.ID))
}

// A Withdrawal counts the calls that were asked back. Those already sent stay.
type Withdrawal struct {
	Calls int `json:"calls"`
}

func (a *api) withdrawCalls(ctx context.Context, in *serverPath) (Withdrawal, error) {
	calls, err := a.Centre.Withdraw(ctx, in.ID)
	return Withdrawal{calls}, a.audited(ctx, "task server's calls withdrawn", in.ID, err)
}

func (a *api) audited(ctx context.Context, what, id string, err error) error {
	if err == nil {
		a.Log.Info(what, "server", id, "by", access.From(ctx).Name)
	}
	return err
}

// A Listing is an entry of the registry, with the way to its contract.
type Listing struct {
	dispatch.Entry
	WSDL string `json:"wsdl" doc:"The path of its WSDL on this server"`
}

func (a *api) searchRegistry(ctx context.Context, in *struct{ dispatch.Query }) (found Page[Listing], err error) {
	entries, err := a.Centre.Search(ctx, in.Query)
	for _, e := range entries {
		found.Items = append(found.Items, Listing{e, cmp.Or(e.Path, Prefix+"/registry/"+url.PathEscape(e.Name)) + "?wsdl"})
	}
	return found, err
}

func (a *api) describeService(w http.ResponseWriter, r *http.Request) {
	contract, err := a.Centre.Contract(r.PathValue("name"))
	if errors.Is(err, engine.ErrNotFound) {
		WriteProblem(w, http.StatusNotFound, err)
		return
	} else if err != nil {
		WriteProblem(w, http.StatusInternalServerError, err)
		return
	}
	origin := url.URL{Scheme: "http", Host: r.Host}
	if r.TLS != nil {
		origin.Scheme = "https"
	}
	address := cmp.Or(strings.TrimSuffix(a.Origin, "/"), origin.String()) + r.URL.EscapedPath()
	document, found := contract.Publish(address).Document(cmp.Or(r.URL.RawQuery, "wsdl"))
	if !found {
		WriteProblem(w, http.StatusNotFound, errors.New("the contract has no such document; ask for ?wsdl"))
		return
	}
	// An uploaded contract could hold XHTML, which a browser must not run.
	w.Header().Set("Content-Security-Policy", "sandbox")
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	_, _ = w.Write(document)
}
