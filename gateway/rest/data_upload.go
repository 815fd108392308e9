package rest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"castile/datalayer/schema"
	"castile/domain/datahost"
	"castile/gateway/access"
)

func (a *api) uploadRoute() {
	r := route{"uploadFile", http.MethodPost, "/data/{data}/files", "Store a file for a step to supply", needs(access.Start, access.Work, access.Operate)}
	handle(a, r, a.upload)
	a.huma.OpenAPI().Paths[Prefix+r.path].Post.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"*/*": {}}}
}

type incomingFile struct {
	Data string `path:"data"`
	Name string `query:"name" required:"true" maxLength:"255" doc:"What a download calls it"`
	Type string `query:"type" maxLength:"255" doc:"Its media type"`

	content io.Reader
}

// Resolve implements huma.Resolver. It takes the body unread, which can be larger than memory.
func (f *incomingFile) Resolve(ctx huma.Context) []error {
	_ = ctx.SetReadDeadline(time.Now().Add(bodyTimeout)) // not every connection can have one
	f.content = ctx.BodyReader()
	return nil
}

func (a *api) upload(ctx context.Context, in *incomingFile) (file datahost.File, err error) {
	d, err := a.defined(in.Data)
	if err != nil {
		return file, err
	}
	if _, err := a.reader(ctx, d.Owner, in.Data); err != nil {
		return file, access.Deny("%s is held by %s, so only its people can upload a file for it", in.Data, d.Owner)
	}
	content := http.MaxBytesReader(nil, io.NopCloser(in.content), a.MaxBodyBytes)
	file, err = askNode[datahost.File](ctx, a, datahost.Order{Node: d.Owner, Action: datahost.Upload,
		Query: schema.Query{Data: schema.Names{in.Data}}, Name: in.Name, Type: in.Type, Content: content})
	if _, ended := content.Read(nil); errors.As(ended, new(*http.MaxBytesError)) {
		err = huma.NewError(http.StatusRequestEntityTooLarge, fmt.Sprintf("the file is larger than %d bytes; the server's --max-body sets that", a.MaxBodyBytes))
	}
	return file, err
}
