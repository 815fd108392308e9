package rest

import (
	"context"
	"fmt"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"castile/domain"
	"castile/engine"
	"castile/gateway/access"
	"castile/gateway/desk"
	"castile/internal/store"
)

// deskPrefix keeps a desk's routes for instances apart from the engine's, whose paths they answer at.
const deskPrefix = "/desk"

// NewDesk returns the API of a task server: the routes by which people work, and start and follow their own instances.
// The config needs Log and MaxBodyBytes, and the context of each request its user.
func NewDesk(config Config, d *desk.Desk) http.Handler {
	config.People = People{Users: d.Users, Worklist: d.Worklist, Desk: d}
	all, mux := New(config), http.NewServeMux()
	own := http.StripPrefix(Prefix, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path, r.URL.RawPath = Prefix+deskPrefix+r.URL.Path, Prefix+deskPrefix+r.URL.EscapedPath()
		all.ServeHTTP(w, r)
	}))
	for _, path := range []string{"/tasks", "/tasks/{id}", "/results", "/me"} {
		mux.Handle("GET "+Prefix+path, all)
	}
	for _, action := range []string{"claim", "release", "delegate", "complete"} {
		mux.Handle("POST "+Prefix+"/tasks/{id}/"+action, all)
	}
	mux.Handle("GET "+Prefix+"/instances", own)
	mux.Handle("GET "+Prefix+"/instances/{id}", own)
	mux.Handle("POST "+Prefix+"/processes/{id}/instances", own)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		WriteProblem(w, http.StatusNotFound, fmt.Errorf("a task server has no route %s %s; ask the process server", r.Method, r.URL.Path))
	})
	return mux
}

func (a *api) deskRoutes() {
	r, start := deskRoutes{a.Desk}, needs(access.Start)
	handle(a, route{"startHere", http.MethodPost, deskPrefix + "/processes/{id}/instances", "Start an instance", start}, r.start)
	handle(a, route{"listOwn", http.MethodGet, deskPrefix + "/instances", "List one's own instances, newest first", start}, r.instances)
	handle(a, route{"getOwn", http.MethodGet, deskPrefix + "/instances/{id}", "Read one's own instance", start}, r.instance)
}

type deskRoutes struct{ desk *desk.Desk }

func (r deskRoutes) start(ctx context.Context, in *struct {
	Process string `path:"id"`
	Key     string `header:"Idempotency-Key" doc:"A repeat with the same key, by the same user at this server, gets the first instance"`
	Waiting
	Body *Start
}) (*engine.Instance, error) {
	patience, err := in.patience()
	if err != nil {
		return nil, err
	}
	body := orEmpty(in.Body)
	if body.Conversation != "" {
		return nil, huma.Error422UnprocessableEntity(fmt.Sprintf("a task server takes no conversation; start %s at the process server", in.Process))
	}
	return r.desk.Start(ctx, access.From(ctx), domain.Start{Process: in.Process, Key: in.Key, Input: body.Input}, patience)
}

func (r deskRoutes) instances(ctx context.Context, in *struct {
	Process string `query:"process"`
	State   string `query:"state"`
	Paging
}) (Page[engine.Summary], error) {
	found, limit, err := r.desk.Instances(ctx, store.InstanceFilter{StartedBy: access.From(ctx).Name,
		Process: in.Process, Status: in.State, Before: in.After, Limit: in.Limit})
	if err != nil {
		return Page[engine.Summary]{}, err
	}
	return page(found, Paging{Limit: limit}, func(s engine.Summary) string { return s.ID }), nil
}

func (r deskRoutes) instance(ctx context.Context, in *struct {
	ID string `path:"id"`
	Waiting
}) (*engine.Instance, error) {
	patience, err := in.patience()
	if err != nil {
		return nil, err
	}
	return r.desk.Instance(ctx, access.From(ctx).Name, in.ID, patience)
}
