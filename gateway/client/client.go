// Package client calls a server's REST API, for the command line.
package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"castile/gateway/rest"
	"castile/internal/wire"
)

// A Client is one user of one server.
type Client struct {
	Server         string // such as http://127.0.0.1:8080
	User, Password string
}

// A Request is one call to the API.
type Request struct {
	Method string
	Path   []string // the segments after /api/v1
	Query  url.Values
	Key    string // the Idempotency-Key, if any
	Body   any    // sent as JSON, or as it is if it is an io.Reader
}

// A Problem is a server's refusal.
type Problem struct {
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

// Call makes a request and reads the answer as a T.
func Call[T any](ctx context.Context, c Client, request Request) (answer T, err error) {
	body, err := Download(ctx, c, request)
	if err != nil {
		return answer, err
	}
	defer body.Close()
	text, err := io.ReadAll(body)
	if err != nil {
		return answer, err
	}
	if err := wire.Unmarshal(text, &answer); err != nil {
		return answer, fmt.Errorf("the server did not answer as castile does: %w; check --server", err)
	}
	return answer, nil
}

// Download makes a request whose answer can be larger than memory. Reading the answer fails unless it is whole.
func Download(ctx context.Context, c Client, request Request) (io.ReadCloser, error) {
	outgoing, err := c.build(ctx, request)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(outgoing)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("no answer from %s: %w; start it with `castile serve`, or name another with --server", outgoing.URL.Host, failure.Err)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	problem := &Problem{Status: response.StatusCode}
	_ = json.UnmarshalRead(response.Body, problem) // a proxy's error page leaves Detail empty
	problem.Detail = cmp.Or(problem.Detail, outgoing.URL.Host+" answered "+response.Status)
	return nil, problem
}

// List reads pages until it has limit items, or all of them if limit is 0.
func List[T any](ctx context.Context, c Client, path string, query url.Values, limit int) ([]T, error) {
	const pageSize = 1000
	items := []T{}
	for {
		query.Set("limit", strconv.Itoa(min(pageSize, cmp.Or(max(limit-len(items), 0), pageSize))))
		page, err := Call[rest.Page[T]](ctx, c, Request{Path: []string{path}, Query: query})
		items = append(items, page.Items...)
		if err != nil || page.Next == "" || len(items) == limit {
			return items, err
		}
		query.Set("after", page.Next)
	}
}

func (c Client) build(ctx context.Context, request Request) (*http.Request, error) {
	address := strings.TrimSuffix(c.Server, "/") + rest.Prefix
	if !strings.Contains(c.Server, "://") {
		address = "http://" + address
	}
	for _, segment := range request.Path {
		address += "/" + url.PathEscape(segment)
	}
	query := url.Values{}
	for name := range request.Query {
		if given := request.Query.Get(name); given != "" {
			query.Set(name, given)
		}
	}
	body, raw := request.Body.(io.Reader)
	if !raw && request.Body != nil {
		text, err := json.Marshal(request.Body)
		if err != nil {
			return nil, err
		}
		body = bytes.NewReader(text)
	}
	outgoing, err := http.NewRequestWithContext(ctx, cmp.Or(request.Method, http.MethodGet), address+"?"+query.Encode(), body)
	if err != nil {
		return nil, errors.New("--server is not a URL such as http://127.0.0.1:8080")
	}
	outgoing.SetBasicAuth(c.User, c.Password)
	if request.Key != "" {
		outgoing.Header.Set("Idempotency-Key", request.Key)
	}
	return outgoing, nil
}
