package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"castile/adapters"
)

const maxRedirects = 10

// Fetch gets a document, such as a WSDL, following redirects, and says where it was found. Credentials go only to
// the host of the client's endpoint, so the client must have one: the address of the first document will do.
func (c *Client) Fetch(ctx context.Context, location string) (data []byte, foundAt string, err error) {
	if c.endpoint == nil {
		return nil, "", errors.New("fetching needs an endpoint, to know which host may be sent the credentials")
	}
	for range maxRedirects {
		u, err := adapters.ParseEndpoint(location)
		if err != nil {
			return nil, "", err
		}
		response, failure := c.Do(ctx, &Request{Method: http.MethodGet, URL: u, RefusesLogin: func(r *Response) bool {
			return r.Unauthorized() && isHome(u, c.endpoint)
		}})
		if failure != nil {
			return nil, "", errors.New(failure.Message)
		}
		if response.Successful() {
			return response.Body, location, nil
		}
		next, err := u.Parse(response.Header.Get("Location"))
		if err != nil || response.Status/100 != 3 || response.Header.Get("Location") == "" {
			return nil, "", fmt.Errorf("%s%s: %s", u.Host, u.Path, c.describe(response))
		}
		location = next.String()
	}
	return nil, "", fmt.Errorf("gave up after %d redirects", maxRedirects)
}
