package transport

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"castile/adapters"
	"castile/task"
)

// An exchange is a request on its way, with the connection that it holds.
type exchange struct {
	client  *Client
	request *Request
	home    bool
	header  http.Header
	body    []byte
	conn    *conn // nil unless it can carry another request
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// largestPooled keeps one huge message from pinning its buffer.
const largestPooled = 1 << 20

// connect gives the exchange a connection, unless it has one.
func (x *exchange) connect(ctx context.Context) *task.Outcome {
	if x.conn != nil {
		return nil
	}
	u := x.request.URL
	if x.conn = x.client.pool.take(origin{u.Scheme, u.Host}); x.conn != nil {
		return nil
	}
	var err error
	if x.conn, err = x.client.dialer.dial(ctx, u, x.home); err != nil {
		return adapters.Failure(task.Unsent, "cannot connect to %s: %v", u.Host, err)
	}
	return nil
}

func (x *exchange) release() {
	if x.conn != nil {
		x.client.pool.put(x.conn)
	}
}

// roundTrip writes the request once and reads the response.
func (x *exchange) roundTrip(ctx context.Context) (*Response, *task.Outcome) {
	wire := buffers.Get().(*bytes.Buffer)
	defer func() {
		if wire.Reset(); wire.Cap() <= largestPooled {
			buffers.Put(wire)
		}
	}()
	message, err := x.write(wire)
	if err != nil {
		return nil, adapters.Failure(task.Refused, "cannot write the request: %v", err)
	}
	if failure := x.connect(ctx); failure != nil {
		return nil, failure
	}
	if ctx.Err() != nil {
		return nil, adapters.Failure(task.Unsent, "not sent: %v", context.Cause(ctx))
	}
	c := x.conn
	stop := context.AfterFunc(ctx, c.interrupt)
	// The wall clock decides, because the monotonic one stands still while a machine is suspended.
	if sendBy := x.request.SendBy.Round(0); !sendBy.IsZero() && time.Now().After(sendBy) {
		x.keepIf(stop())
		return nil, adapters.Failure(task.Lapsed, "not sent: its send-by time had passed")
	}
	written, writeErr := c.Write(wire.Bytes())
	var response *Response
	if err = writeErr; written > 0 {
		// Even after a failed write there may be an answer: servers refuse large requests without reading them.
		response, err = x.client.read(c, message)
	}
	x.keepIf(stop() && writeErr == nil && err == nil && !c.expires.IsZero())
	if err != nil {
		return nil, x.failure(ctx, c, written, err)
	}
	return response, nil
}

func (x *exchange) keepIf(sound bool) {
	if !sound {
		x.conn.close()
		x.conn = nil
	}
}

func (x *exchange) write(wire *bytes.Buffer) (*http.Request, error) {
	message := &http.Request{Method: x.request.Method, URL: x.request.URL, Header: x.header, Host: x.header.Get("Host")}
	if len(x.body) > 0 {
		message.Body, message.ContentLength = io.NopCloser(bytes.NewReader(x.body)), int64(len(x.body))
	}
	if d := x.client.dialer; d.proxy != nil && message.URL.Scheme == "http" {
		d.authorize(message.Header)
		return message, message.WriteProxy(wire)
	}
	return message, message.Write(wire)
}

func (x *exchange) failure(ctx context.Context, c *conn, written int, err error) *task.Outcome {
	host := x.request.URL.Host
	switch {
	case written == 0:
		return adapters.Failure(task.Unsent, "cannot write to %s: %v", host, err)
	case c.refusedCertificate(err):
		return adapters.Failure(task.Unsent, "%s refused the TLS handshake: %v; check tls.certificate", host, err)
	case errors.Is(err, os.ErrDeadlineExceeded) && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return adapters.Failure(task.InDoubt, "timed out: %s sent no complete reply within %v", host, x.client.settings.CallTimeout())
	case errors.Is(err, os.ErrDeadlineExceeded):
		return adapters.Failure(task.InDoubt, "cancelled while waiting for %s", host)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return adapters.Failure(task.InDoubt, "%s closed the connection before its reply was complete", host)
	case strings.Contains(err.Error(), "no renegotiation"):
		return adapters.Failure(task.InDoubt, "%s asks to renegotiate TLS, as IIS does for a client certificate; set tls.renegotiation", host)
	}
	return adapters.Failure(task.InDoubt, "no usable reply from %s: %v", host, err)
}

// refusedCertificate reports whether err ends a TLS 1.3 handshake, in which the client writes before it hears the verdict.
func (c *conn) refusedCertificate(err error) bool {
	secure, ok := c.Conn.(*tls.Conn)
	if !ok || c.heard || secure.ConnectionState().Version != tls.VersionTLS13 {
		return false
	}
	alert, ok := errors.AsType[*net.OpError](err)
	return ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate")
}
