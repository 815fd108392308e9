// Package transport makes HTTP/1.1 requests that are never repeated behind the caller's back,
// and knows of each failure whether any of the request left.
//
// It drives its own connections with net/http's message reader and writer. http.Transport would replay requests,
// cannot say whether a byte was written or keep NTLM on one connection, and costs two goroutine hand-offs a call.
package transport

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"castile/adapters"
	"castile/task"
)

// A Client holds one service's connections, credentials and cookies. It is safe for concurrent use.
type Client struct {
	settings adapters.Settings
	endpoint *url.URL
	// credentials are the headers that only the endpoint's own host is sent.
	credentials http.Header
	redactor    *adapters.Redactor
	dialer      *dialer
	pool        pool
	ntlm        *ntlm
	guard       *loginGuard // nil without credentials
	jar         Jar
}

// A Request is one message to send.
type Request struct {
	Method string
	URL    *url.URL
	Header http.Header // names go out as spelled; the map is not changed
	Body   []byte
	SendBy time.Time // nothing is written later; zero sets no limit
	Jar    *Jar      // the client's own if nil
	// Home stands in for the endpoint of a client that has none, as the one place for credentials. It defaults to URL.
	Home *url.URL
	// RefusesLogin reports whether a response turns the credentials down. If nil, 401 and 403 do. It is called once.
	RefusesLogin func(*Response) bool
}

// A Response is a whole reply, inflated.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
	// Hold is how long the service should be left alone because it refused the login, or else zero.
	Hold time.Duration
}

// New returns a client. It reads the certificates that the settings name, and contacts nobody.
func New(settings adapters.Settings) (*Client, error) {
	if err := settings.Validate(); err != nil {
		return nil, err
	}
	c := &Client{settings: settings, credentials: http.Header{}, redactor: adapters.NewRedactor(settings.Secrets()...)}
	auth := *cmp.Or(settings.Auth, &adapters.Auth{})
	if c.endpoint, _ = adapters.ParseEndpoint(settings.Endpoint); c.endpoint != nil {
		auth.Basic = cmp.Or(auth.Basic, adapters.AccountOf(c.endpoint))
		c.endpoint.User = nil
	}
	for name, text := range settings.HTTPHeaders {
		// Names go out as spelled, except for those that the transport has to recognise.
		if canonical := http.CanonicalHeaderKey(name); canonical == "Host" || canonical == "Cookie" || canonical == "Authorization" {
			name = canonical
		}
		c.credentials[name] = []string{string(text)}
	}
	switch {
	case auth.Basic != nil:
		c.credentials.Set("Authorization", "Basic "+string(auth.Basic.Basic()))
	case auth.Bearer != "":
		c.credentials.Set("Authorization", "Bearer "+string(auth.Bearer))
	case auth.NTLM != nil:
		c.ntlm = &ntlm{account: *auth.NTLM}
	}
	if len(c.credentials) > 0 || c.ntlm != nil || settings.WSSecurity != nil || settings.Login != nil {
		c.guard = new(loginGuard)
	}
	var err error
	c.dialer, err = newDialer(&settings)
	return c, err
}

// Endpoint returns the configured endpoint without its credentials, or nil. The caller must not change it.
func (c *Client) Endpoint() *url.URL { return c.endpoint }

// Redactor returns a redactor of the secrets in the client's settings.
func (c *Client) Redactor() *adapters.Redactor { return c.redactor }

// Close drops the idle connections, and the others as their calls end.
func (c *Client) Close() error {
	c.pool.close()
	return nil
}

// Do sends a request at most once, unless NTLM's 401 says that it was not carried out. It follows no redirect.
// It returns a response, whatever its status, or else an outcome that is Unsent, Lapsed, Refused or InDoubt.
func (c *Client) Do(ctx context.Context, request *Request) (*Response, *task.Outcome) {
	if _, limited := ctx.Deadline(); !limited {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.settings.CallTimeout())
		defer cancel()
	}
	defer c.guard.enter(ctx)()
	if hold := c.guard.holding(); hold > 0 {
		return nil, c.guard.outcome("the service has just refused the login, so the call was held back", hold)
	}
	response, failure := c.send(ctx, request)
	if failure != nil {
		failure.Message = c.redactor.Text(failure.Message)
		return nil, failure
	}
	cmp.Or(request.Jar, &c.jar).keep(request.URL, response)
	refusesLogin := request.RefusesLogin
	if refusesLogin == nil {
		refusesLogin = (*Response).Unauthorized
	}
	response.Hold = c.guard.record(refusesLogin(response))
	return response, nil
}

func (c *Client) send(ctx context.Context, request *Request) (*Response, *task.Outcome) {
	x := exchange{client: c, request: request, home: isHome(request.URL, cmp.Or(c.endpoint, request.Home, request.URL)), body: request.Body}
	if c.settings.Gzip && len(x.body) > 0 {
		x.body = deflate(x.body)
	}
	x.header = c.header(request, x.home)
	defer x.release()
	if c.ntlm != nil && x.home {
		return c.ntlm.send(ctx, &x)
	}
	return x.roundTrip(ctx)
}

var userAgent, gzipCoding = []string{"Castile"}, []string{"gzip"}

func (c *Client) header(request *Request, home bool) http.Header {
	header := make(http.Header, 8)
	header["User-Agent"], header["Accept-Encoding"] = userAgent, gzipCoding
	maps.Copy(header, request.Header)
	if c.settings.Gzip && len(request.Body) > 0 {
		header["Content-Encoding"] = gzipCoding
	}
	if home {
		for name, texts := range c.credentials {
			override(header, name, texts)
		}
	}
	for _, cookie := range cmp.Or(request.Jar, &c.jar).Cookies(request.URL) {
		(&http.Request{Header: header}).AddCookie(cookie)
	}
	return header
}

// override sets a header under the spelling that it already has, if any.
func override(header http.Header, name string, texts []string) {
	for present := range header {
		if strings.EqualFold(present, name) {
			name = present
		}
	}
	header[name] = texts
}

// isHome reports whether u may be sent the credentials: it is on home's host and port, or their https twin.
func isHome(u, home *url.URL) bool {
	if u == home {
		return true
	}
	if u.Scheme != home.Scheme {
		return u.Scheme == "https" && strings.EqualFold(u.Host, home.Host)
	}
	return strings.EqualFold(address(u), address(home))
}

// A Jar holds the cookies of one session. The zero value is empty, and costs nothing until a cookie is set.
type Jar struct{ jar atomic.Pointer[cookiejar.Jar] }

// Cookies returns the cookies that a request to u would carry.
func (j *Jar) Cookies(u *url.URL) []*http.Cookie {
	if jar := j.jar.Load(); jar != nil {
		return jar.Cookies(u)
	}
	return nil
}

func (j *Jar) keep(u *url.URL, response *Response) {
	if len(response.Header["Set-Cookie"]) == 0 {
		return
	}
	fresh, _ := cookiejar.New(nil) // it has no way to fail
	j.jar.CompareAndSwap(nil, fresh)
	j.jar.Load().SetCookies(u, (&http.Response{Header: response.Header}).Cookies())
}
