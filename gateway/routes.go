package gateway

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"castile/gateway/access"
	"castile/gateway/rest"
	"castile/gateway/soap"
)

func (s *Server) handler() http.Handler {
	c := s.config
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.health)
	mux.Handle("GET /metrics", s.signedIn(promhttp.HandlerFor(s.metrics, promhttp.HandlerOpts{}), access.Operate))
	mux.Handle("GET /{$}", s.signedIn(http.HandlerFunc(s.index), access.Start, access.Operate))
	mux.Handle(rest.Prefix+"/", s.signedIn(rest.New(rest.Config{
		Engine: s.engine, Catalog: s.catalog, People: s.people.api(), Domains: s.domains.api(), Data: s.data.Centre,
		Log: c.Log, MaxBodyBytes: c.MaxBodyBytes})))
	// An endpoint may have any path, and signs its callers in itself: their password may be in the envelope.
	mux.Handle("/", soap.New(soap.Config{Engine: s.engine, Catalog: s.catalog, Users: s.people.users, MayStart: s.people.mayStart, Log: c.Log,
		MaxBodyBytes: c.MaxBodyBytes, PublicURL: c.PublicURL, RunTimeout: c.RunTimeout}))

	// A browser remembers Basic credentials, and would lend them to any other site's form.
	guarded := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["X-Content-Type-Options"] = noSniff
		guarded.ServeHTTP(w, r)
	})
}

var noSniff = []string{"nosniff"}

// signedIn lets through users who have one of the rights, or any user if none is given.
func (s *Server) signedIn(next http.Handler, rights ...access.Right) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, err := s.people.users.SignIn(r)
		if err != nil {
			rest.WriteProblem(w, access.Challenge(w.Header(), err), err)
			return
		}
		if len(rights) > 0 {
			if err := user.Require(rights...); err != nil {
				rest.WriteProblem(w, http.StatusForbidden, err)
				return
			}
		}
		next.ServeHTTP(w, r.WithContext(access.With(r.Context(), user)))
	})
}

const healthPatience = 2 * time.Second

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	err := s.engine.Health()
	if err == nil {
		// A ping on a silent connection outlasts its context.
		answered := make(chan error, 1)
		ctx, cancel := context.WithTimeout(r.Context(), healthPatience)
		defer cancel()
		go func() { answered <- s.store.Ping(ctx) }()
		select {
		case err = <-answered:
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			err = errors.New("the database is not answering")
		}
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (s *Server) index(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	fmt.Fprintf(w, "Castile\n\n%s/openapi.json\n/metrics\n", rest.Prefix)
	for _, id := range slices.Sorted(maps.Keys(s.catalog.Deployed())) {
		fmt.Fprintf(w, "/soap/%s?wsdl\n", url.PathEscape(id))
	}
}
