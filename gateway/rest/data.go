package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"castile/datalayer"
	"castile/datalayer/schema"
	"castile/domain/datahost"
	"castile/finding"
	"castile/gateway/access"
	"castile/project"
)

func (a *api) dataRoutes() {
	operate := needs(access.Operate)
	handle(a, route{"listStubs", http.MethodGet, "/data", "List the data, as one data node knows it", operate}, a.stubs)
	handle(a, route{"listLags", http.MethodGet, "/replicas", "Show how far each replica is behind", operate}, a.lags)
	handle(a, route{"verifyReplica", http.MethodPost, "/replicas/{node}/{data}/verification", "Compare a replica with its owner", operate}, a.onReplica(datahost.Verify))
	handle(a, route{"repairReplica", http.MethodPost, "/replicas/{node}/{data}/repair", "Rebuild a replica, and verify it", operate}, a.onReplica(datahost.Repair))
	stream(a, route{"readRecords", http.MethodGet, "/data/{data}/records", "Read the records of one or more data ids", operate},
		a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Records](), true, ""), a.records)
	stream(a, route{"getDocument", http.MethodGet, "/documents/{ref}", "Download a record's document", needs(access.Work, access.Operate)}, nil, a.document)
	a.uploadRoute()
}

// Records is the answer to a read. It is sent as it is read, and cut off if that fails.
type Records struct {
	datahost.Heading
	Items []map[string]any `json:"items"`
}

// A download is an order whose result is the body of the response.
type download struct {
	datahost.Order
	mediaType, fileName string
}

// stream registers a route whose body, JSON of that schema or else a file, can be larger than memory.
func stream[In any](a *api, r route, body *huma.Schema, prepare func(context.Context, *In) (download, error)) {
	content := map[string]*huma.MediaType{"*/*": {}}
	if body != nil {
		content = map[string]*huma.MediaType{"application/json": {Schema: body}}
	}
	huma.Register(a.huma, huma.Operation{OperationID: r.id, Method: r.method, Path: Prefix + r.path, Summary: r.summary,
		Extensions: map[string]any{"x-rights": r.rights}, Responses: map[string]*huma.Response{"200": {Description: "OK", Content: content}},
	}, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		if err := access.From(ctx).Require(r.rights...); err != nil {
			return nil, a.problem(err)
		}
		d, err := prepare(ctx, in)
		if err != nil {
			return nil, a.problem(err)
		}
		return &huma.StreamResponse{Body: func(c huma.Context) {
			_, w := humago.Unwrap(c)
			a.deliver(ctx, w, d)
		}}, nil
	})
}

func (a *api) deliver(ctx context.Context, w http.ResponseWriter, d download) {
	out := &body{ResponseWriter: w, download: d}
	switch err := a.Data.Do(ctx, d.Order, out); {
	case err == nil:
		_, _ = out.Write(nil)
	case out.begun: // a broken connection is the only way left to say that it is not whole
		a.Log.Warn("a download was cut off", "data_node", d.Node, "error", err)
		panic(http.ErrAbortHandler)
	default:
		WriteProblem(w, statusOf(err), err)
	}
}

// A body sets its headers with the first byte, so that until then there can be an error in its place.
type body struct {
	http.ResponseWriter
	download
	begun bool
}

func (b *body) Write(p []byte) (int, error) {
	if header := b.Header(); !b.begun {
		b.begun = true
		header.Set("Content-Type", cmp.Or(b.mediaType, "application/octet-stream"))
		if b.Action == datahost.Fetch { // it is a user's file, which a browser must not run
			header.Set("Content-Security-Policy", "sandbox")
			header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": b.fileName}))
		}
	}
	return b.ResponseWriter.Write(p)
}

func statusOf(err error) int {
	if _, refused := errors.AsType[*datalayer.Refusal](err); refused {
		return http.StatusUnprocessableEntity
	}
	return http.StatusServiceUnavailable
}

// askNode carries out an order whose result is small.
func askNode[T any](ctx context.Context, a *api, order datahost.Order) (result T, err error) {
	var written bytes.Buffer
	if err := a.Data.Do(ctx, order, &written); err != nil {
		return result, huma.NewError(statusOf(err), err.Error())
	}
	return result, json.Unmarshal(written.Bytes(), &result)
}

func (a *api) defined(id string) (*project.Data, error) {
	all := a.Catalog.Current().Data
	if d := all[id].Part; d != nil {
		return d, nil
	}
	return nil, huma.Error404NotFound(fmt.Sprintf("there is no data %q%s; castile data lists it", id, finding.Suggest(id, slices.Sorted(maps.Keys(all)))))
}

// reader returns the data node as which the caller reads. An administrator may be any, and others only those of their domains.
func (a *api) reader(ctx context.Context, asked, data string) (string, error) {
	user := access.From(ctx)
	d, err := a.defined(data)
	if err != nil {
		return "", err
	}
	if user.May(access.Administer) {
		return cmp.Or(asked, d.Owner), nil
	}
	own := []string{project.Centre}
	if len(user.Domains) > 0 {
		own = nil
	}
	for _, domain := range user.Domains {
		own = append(own, cmp.Or(domain, project.Centre))
	}
	switch {
	case asked == "" && slices.Contains(own, d.Owner):
		return d.Owner, nil
	case asked == "" || slices.Contains(own, asked):
		return cmp.Or(asked, own[0]), nil
	}
	return "", access.Deny("user %q does not belong to %s, and so cannot read as its data node; name one of %s", user.Name, asked, strings.Join(own, ", "))
}

// A DataStub is a stub with the definition node that it is from.
type DataStub struct {
	datahost.Stub
	DefinedAt string `json:"definedAt"`
}

func (a *api) stubs(ctx context.Context, in *struct {
	Node string `query:"node" default:"centre"`
}) (list Page[DataStub], err error) {
	current := a.Catalog.Current()
	if len(current.Data) == 0 {
		return list, nil
	}
	stubs, err := askNode[[]datahost.Stub](ctx, a, datahost.Order{Node: in.Node, Action: datahost.ListStubs})
	for _, stub := range stubs {
		if d := current.Data[stub.ID].Part; d != nil {
			list.Items = append(list.Items, DataStub{stub, d.DefinedAt})
		}
	}
	return list, err
}

// lags lists every subscription, even of a node that does not answer or has yet to hear of it.
func (a *api) lags(ctx context.Context, _ *struct{}) (Page[datahost.Lag], error) {
	var all []datahost.Lag
	for id, d := range a.Catalog.Current().Data {
		for node := range d.Part.Subscriptions {
			all = append(all, datahost.Lag{Node: node, Data: id, Owner: d.Part.Owner, Trouble: "it has yet to get the stub"})
		}
	}
	slices.SortFunc(all, func(a, b datahost.Lag) int { return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.Data, b.Data)) })
	var asking errgroup.Group
	for rest := all; len(rest) > 0; {
		node := rest[0].Node
		ofNode := rest[:len(slices.DeleteFunc(slices.Clone(rest), func(l datahost.Lag) bool { return l.Node != node }))]
		rest = rest[len(ofNode):]
		asking.Go(func() error {
			found, err := askNode[[]datahost.Lag](ctx, a, datahost.Order{Node: node, Action: datahost.ListLags})
			for i := range ofNode {
				if at := slices.IndexFunc(found, func(l datahost.Lag) bool { return l.Data == ofNode[i].Data }); at >= 0 {
					ofNode[i] = found[at]
				} else if err != nil {
					ofNode[i].Trouble = err.Error()
				}
			}
			return nil
		})
	}
	return Page[datahost.Lag]{Items: all}, asking.Wait()
}

type replicaPath struct {
	Node string `path:"node"`
	Data string `path:"data"`
}

func (a *api) onReplica(action datahost.Action) func(context.Context, *replicaPath) (datahost.Verdict, error) {
	return func(ctx context.Context, in *replicaPath) (datahost.Verdict, error) {
		if _, err := a.defined(in.Data); err != nil {
			return datahost.Verdict{}, err
		}
		a.Log.Info("replica "+string(action), "data", in.Data, "data_node", in.Node, "by", access.From(ctx).Name)
		return askNode[datahost.Verdict](ctx, a, datahost.Order{Node: in.Node, Action: action, Query: schema.Query{Data: schema.Names{in.Data}}})
	}
}

func (a *api) records(ctx context.Context, in *struct {
	Data      []string `path:"data" doc:"One data id, or several with commas between"`
	Node      string   `query:"node" doc:"The data node whose rights and replicas apply. By default the owner, if the caller may be that"`
	Instance  string   `query:"instance" doc:"Only this instance's record"`
	Where     string   `query:"where"`
	Fields    []string `query:"fields"`
	Documents bool     `query:"documents"`
	MaxAge    string   `query:"maxAge" doc:"Lets a replica answer that was current this recently, such as 5s"`
	AsOf      int64    `query:"asOf" minimum:"0" doc:"Reads the data as it was at this version"`
	Ref       string   `query:"ref" doc:"A large result that a step received, in place of a condition and fields"`
	Limit     int      `query:"limit" minimum:"0"`
}) (download, error) {
	maxAge, err := time.ParseDuration(cmp.Or(in.MaxAge, "0"))
	if err != nil {
		return download{}, huma.Error422UnprocessableEntity("maxAge must be a time such as 5s")
	}
	node, err := a.reader(ctx, in.Node, append(in.Data, "")[0])
	query := schema.Query{Data: in.Data, Own: in.Instance != "", Where: in.Where, Fields: in.Fields, Documents: in.Documents, MaxAge: maxAge}
	return download{mediaType: "application/json",
		Order: datahost.Order{Node: node, Action: datahost.Read, Query: query, Instance: in.Instance, AsOf: in.AsOf, Ref: in.Ref, Limit: in.Limit}}, err
}

func (a *api) document(ctx context.Context, in *struct {
	Ref  string `path:"ref"`
	Node string `query:"node" doc:"As in a read"`
}) (download, error) {
	document, err := datalayer.ParseDocument(in.Ref)
	if err != nil {
		return download{}, huma.Error422UnprocessableEntity(err.Error())
	}
	node, err := a.reader(ctx, in.Node, document.Data)
	return download{datahost.Order{Node: node, Action: datahost.Fetch, Ref: in.Ref}, document.Type, document.Name}, err
}
