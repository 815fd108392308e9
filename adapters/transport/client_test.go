package transport_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"castile/adapters"
	"castile/adapters/transport"
	"castile/task"
)

func connect(t testing.TB, settings adapters.Settings) *transport.Client {
	t.Helper()
	client, err := transport.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// serveRaw hands each connection to handle, and closes it afterwards.
func serveRaw(t testing.TB, handle func(*peer)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(&peer{conn, bufio.NewReader(conn)})
			}()
		}
	}()
	return "http://" + listener.Addr().String()
}

type peer struct {
	net.Conn
	reader *bufio.Reader
}

// next reads a whole request, or returns nil.
func (p *peer) next() *http.Request {
	request, err := http.ReadRequest(p.reader)
	if err == nil {
		_, _ = io.Copy(io.Discard, request.Body)
	}
	return request
}

const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

func request(c *transport.Client) *transport.Request {
	return &transport.Request{Method: http.MethodPost, URL: c.Endpoint(), Body: []byte("order")}
}

// attempt counts any 2xx as a reply, and gives its body as the message.
func attempt(ctx context.Context, c *transport.Client, r *transport.Request) task.Outcome {
	response, failure := c.Do(ctx, r)
	switch {
	case failure != nil:
		return *failure
	case response.Successful():
		return task.Outcome{Kind: task.Replied, Message: string(response.Body)}
	}
	return c.Unanswered(response)
}

func expect(t *testing.T, c *transport.Client, kind task.Kind, message string) task.Outcome {
	t.Helper()
	got := attempt(t.Context(), c, request(c))
	if got.Kind != kind || !strings.Contains(got.Message, message) {
		t.Errorf("got %s %.300q, want %s %q", got.Kind, got.Message, kind, message)
	}
	return got
}

func compress(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	fmt.Fprint(w, text)
	w.Close()
	return out.String()
}

func TestAnswersAreClassified(t *testing.T) {
	const gzipped = "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n"
	for _, c := range []struct {
		answer  string
		kind    task.Kind
		message string
	}{
		{"HTTP/1.1 100 Continue\r\n\r\n" + ok, task.Replied, "ok"},
		{"HTTP/1.0 200 OK\r\n\r\nto the end", task.Replied, "to the end"},
		{"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n", task.Replied, "ab"},
		{gzipped + compress("inflated"), task.Replied, "inflated"},
		{"HTTP/1.1 401 No\r\n\r\n", task.Unsent, "401"},
		{"HTTP/1.1 403 No\r\n\r\n", task.Unsent, "403"},
		{"HTTP/1.1 404 No\r\nContent-Length: 9\r\n\r\ncut", task.Unsent, "404"},
		{"HTTP/1.1 429 No\r\n\r\n", task.Unsent, "429"},
		{"HTTP/1.1 503 No\r\n\r\n", task.InDoubt, "503"},
		{"HTTP/1.1 502 No\r\n\r\n<html>\n  Bad  gateway", task.InDoubt, "<html> Bad gateway"},
		{"HTTP/1.1 500 No\r\n\r\n", task.InDoubt, "no content"},
		{"HTTP/1.1 307 No\r\nLocation: /new?ticket=1\r\n\r\n", task.InDoubt, "set the endpoint to /new"},
		{"", task.InDoubt, "closed the connection"},
		{"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut", task.InDoubt, "closed the connection"},
		{"220 mail ready\r\n", task.InDoubt, "no usable reply"},
		{"HTTP/1.1 200 OK\r\nContent-Length: 99999999999\r\n\r\n", task.InDoubt, "max_reply_size"},
		{gzipped + compress(strings.Repeat("0", 1001)), task.InDoubt, "max_reply_size"},
		{"HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", 2<<20), task.InDoubt, "no usable reply"},
	} {
		var requests atomic.Int32
		endpoint := serveRaw(t, func(p *peer) {
			p.next()
			requests.Add(1)
			fmt.Fprint(p, c.answer)
		})
		expect(t, connect(t, adapters.Settings{Endpoint: endpoint, MaxReplySize: 1000}), c.kind, c.message)
		if n := requests.Load(); n != 1 {
			t.Errorf("%.40q: sent %d times", c.answer, n)
		}
	}
}

func TestUnavailableIsUnsentIfSoConfigured(t *testing.T) {
	endpoint := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	if got := expect(t, connect(t, adapters.Settings{Endpoint: endpoint, RetryOn503: true}), task.Unsent, "503"); got.RetryAfter != 7*time.Second {
		t.Errorf("RetryAfter is %v", got.RetryAfter)
	}
}

func TestRefusedConnectionIsUnsent(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	endpoint := strings.Replace(server.URL, "//", "//ada:hunter2@", 1) + "/?key=hunter3"
	if got := expect(t, connect(t, adapters.Settings{Endpoint: endpoint}), task.Unsent, "cannot connect"); strings.Contains(got.Message, "hunter") {
		t.Error(got.Message)
	}
}

func TestUnknownHostIsUnsent(t *testing.T) {
	// A label this long fails in the resolver, without a query.
	expect(t, connect(t, adapters.Settings{Endpoint: "http://" + strings.Repeat("x", 64) + ".invalid/"}), task.Unsent, "no such host")
}

func TestSilenceIsInDoubt(t *testing.T) {
	arrived := make(chan bool, 2)
	endpoint := serveRaw(t, func(p *peer) {
		arrived <- p.next() != nil
		p.next()
	})
	client := connect(t, adapters.Settings{Endpoint: endpoint})
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		<-arrived
		cancel()
	}()
	for _, want := range []task.Kind{task.InDoubt, task.Unsent} { // cancelled in flight, and then beforehand
		if got := attempt(ctx, client, request(client)); got.Kind != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
	expect(t, connect(t, adapters.Settings{Endpoint: endpoint, Timeout: 300 * time.Millisecond}), task.InDoubt, "timed out")
}

func TestNothingIsWrittenAfterSendBy(t *testing.T) {
	received := make(chan []byte)
	client := connect(t, adapters.Settings{Endpoint: serveRaw(t, func(p *peer) {
		data, _ := io.ReadAll(p)
		received <- data
	})})
	late := request(client)
	late.SendBy = time.Now().Add(-time.Millisecond)
	got := attempt(t.Context(), client, late)
	client.Close()
	if data := <-received; got.Kind != task.Lapsed || len(data) > 0 {
		t.Errorf("%s, and the server read %q", got.Kind, data)
	}
}

func TestConnectionClosedByThePeerBreedsNoDoubt(t *testing.T) {
	for _, farewell := range []string{"", "HTTP/1.1 408 Request Timeout\r\n\r\n"} {
		turn := make(chan bool)
		client := connect(t, adapters.Settings{IdleTimeout: time.Hour, Endpoint: serveRaw(t, func(p *peer) {
			p.next()
			fmt.Fprint(p, ok)
			<-turn
			fmt.Fprint(p, farewell)
			p.Close()
			turn <- true
		})})
		for range 20 {
			expect(t, client, task.Replied, "ok")
			turn <- true
			<-turn
		}
	}
}

func TestReusedConnectionIsNeverReplayed(t *testing.T) {
	var connections atomic.Int32
	client := connect(t, adapters.Settings{IdleTimeout: time.Hour, Endpoint: serveRaw(t, func(p *peer) {
		connections.Add(1)
		p.next()
		fmt.Fprint(p, ok)
		p.next()
	})})
	expect(t, client, task.Replied, "ok")
	again := request(client)
	again.Header = http.Header{"Idempotency-Key": {"1"}} // which http.Transport takes as leave to replay
	if got := attempt(t.Context(), client, again); got.Kind != task.InDoubt || connections.Load() != 1 {
		t.Errorf("%s over %d connections", got.Kind, connections.Load())
	}
}

func TestIdleConnectionIsDroppedBeforeTheServersLimit(t *testing.T) {
	dropped := make(chan bool)
	client := connect(t, adapters.Settings{IdleTimeout: time.Hour, Endpoint: serveRaw(t, func(p *peer) {
		p.next()
		fmt.Fprint(p, "HTTP/1.1 204 OK\r\nKeep-Alive: max=9, timeout=1\r\n\r\n")
		_ = p.SetDeadline(time.Now().Add(time.Minute))
		_, err := p.reader.ReadByte()
		dropped <- err == io.EOF
	})})
	expect(t, client, task.Replied, "")
	if !<-dropped {
		t.Error("the hint was not honoured")
	}
}

func TestRequestsHaveALengthAndAreCompressedOnDemand(t *testing.T) {
	endpoint := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%v %s:%s:%s", r.ContentLength == int64(len(body)), r.URL.RawQuery, r.Header.Get("Content-Encoding"), body)
	}) + "?senderParty=&channel=:A:B"
	expect(t, connect(t, adapters.Settings{Endpoint: endpoint}), task.Replied, "true senderParty=&channel=:A:B::order")
	expect(t, connect(t, adapters.Settings{Endpoint: endpoint, Gzip: true}), task.Replied, "true senderParty=&channel=:A:B:gzip:"+compress("order"))
}

func TestCookiesBelongToOneClient(t *testing.T) {
	settings := adapters.Settings{Endpoint: serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.SetCookie(w, &http.Cookie{Name: fmt.Sprint("c", len(r.Cookies())), Value: "v"})
		fmt.Fprintf(w, "[%s]", r.Header.Get("Cookie"))
	})}
	client := connect(t, settings)
	for _, want := range []string{"[]", "[c0=v]", "[c0=v; c1=v]"} {
		expect(t, client, task.Replied, want)
	}
	expect(t, connect(t, settings), task.Replied, "[]")
	apart := request(client)
	apart.Jar = new(transport.Jar)
	if got := attempt(t.Context(), client, apart); got.Message != "[]" || len(apart.Jar.Cookies(client.Endpoint())) != 1 {
		t.Errorf("a session with its own jar sent %s", got.Message)
	}
}
