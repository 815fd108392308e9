// Package rest is the JSON API under /api/v1, with its OpenAPI document.
package rest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json/jsontext"

	"castile/domain/datahost"
	"castile/engine"
	"castile/gateway/access"
	"castile/project/catalog"
	"castile/value"
)

// Prefix begins the path of every route.
const Prefix = "/api/v1"

const bodyTimeout = 5 * time.Minute

// Config is what the API serves.
type Config struct {
	Engine  *engine.Engine
	Catalog *catalog.Catalog
	People
	Domains
	Data *datahost.Centre
	Log  *slog.Logger
	// MaxBodyBytes bounds a request.
	MaxBodyBytes int64
}

type api struct {
	Config
	huma huma.API
}

// New returns the API's handler. The context of each request must carry its user.
func New(config Config) http.Handler {
	settings := huma.DefaultConfig("Castile", "1")
	settings.OpenAPIPath, settings.DocsPath, settings.SchemasPath, settings.CreateHooks = Prefix+"/openapi", "", "", nil
	settings.RejectUnknownQueryParameters = true
	settings.Formats = map[string]huma.Format{"application/json": jsonFormat, "json": jsonFormat}
	settings.Transformers = []huma.Transformer{foldDetails}
	settings.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"basic": {Type: "http", Scheme: "basic"}, "bearer": {Type: "http", Scheme: "bearer"}}
	settings.Security = []map[string][]string{{"basic": {}}, {"bearer": {}}}
	settings.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[value.Object](), reflect.TypeFor[map[string]any]())
	settings.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[any]())

	mux := http.NewServeMux()
	a := &api{Config: config, huma: humago.New(mux, settings)}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		WriteProblem(w, http.StatusNotFound, fmt.Errorf("there is no route %s %s; %s/openapi.json lists them", r.Method, r.URL.Path, Prefix))
	})
	a.processRoutes()
	a.instanceRoutes()
	a.incidentRoutes()
	a.messageRoutes()
	a.peopleRoutes()
	a.domainRoutes()
	a.dataRoutes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// JSON is all that the API reads, and curl -d calls it a form.
		r.Header.Set("Content-Type", "application/json")
		if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
			WriteProblem(w, http.StatusUnsupportedMediaType, errors.New("send the body uncompressed"))
			return
		}
		mux.ServeHTTP(w, r)
	})
}

// A route is an operation with the rights of which a caller needs one.
type route struct {
	id, method, path, summary string
	rights                    []access.Right
}

func needs(rights ...access.Right) []access.Right { return rights }

type reply[T any] struct{ Body T }

func handle[In, Out any](a *api, r route, handler func(context.Context, *In) (Out, error)) {
	huma.Register(a.huma, huma.Operation{
		OperationID: r.id, Method: r.method, Path: Prefix + r.path, Summary: r.summary,
		Extensions:   map[string]any{"x-rights": r.rights},
		MaxBodyBytes: a.MaxBodyBytes, BodyReadTimeout: bodyTimeout,
		// Validation would pass numbers through float64. Decoding is strict, and the engine checks the data.
		SkipValidateBody: true,
		Middlewares: huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
			if err := access.From(ctx.Context()).Require(r.rights...); err != nil {
				_ = huma.WriteErr(a.huma, ctx, http.StatusForbidden, err.Error())
				return
			}
			next(ctx)
		}},
	}, func(ctx context.Context, in *In) (*reply[Out], error) {
		out, err := handler(ctx, in)
		if err != nil {
			return nil, a.problem(err)
		}
		return &reply[Out]{out}, nil
	})
}

// Paging selects a page of a list.
type Paging struct {
	Limit int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
	After string `query:"after" doc:"The next of the page before"`
}

// A Page is part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitempty" doc:"Pass it as after to read on"`
}

func page[T any](items []T, p Paging, id func(T) string) Page[T] {
	if len(items) < p.Limit {
		return Page[T]{Items: items}
	}
	return Page[T]{Items: items, Next: id(items[len(items)-1])}
}
