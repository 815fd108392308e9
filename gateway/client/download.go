package client

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
)

// Download makes a request whose answer can be larger than memory. Reading the answer fails unless it is whole.
func Download(ctx context.Context, c Client, request Request) (io.ReadCloser, error) {
	outgoing, err := c.build(ctx, request)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(outgoing)
	if err != nil {
		return nil, fmt.Errorf("%w; start the server with `castile serve`, or name another with --server", err)
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	problem := &Problem{Status: response.StatusCode, Detail: outgoing.URL.Host + " answered " + response.Status}
	_ = json.UnmarshalRead(response.Body, problem) // a proxy's error page leaves it as it is
	return nil, problem
}
