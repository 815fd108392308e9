package transport_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"castile/adapters"
	"castile/adapters/transport"
)

// BenchmarkCall sends 1 KB each way, 64 calls at once, through this package and through http.Transport.
// The server runs in the same process and does next to nothing.
func BenchmarkCall(b *testing.B) {
	body := []byte(strings.Repeat("x", 1023) + "\x00")
	answer := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Type: text/xml\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	endpoint := serveRaw(b, func(p *peer) {
		for _, err := p.reader.ReadSlice(0); err == nil; _, err = p.reader.ReadSlice(0) {
			_, _ = p.Write(answer)
		}
	})
	header := http.Header{"Content-Type": {"text/xml"}, "SOAPAction": {`"urn:order"`}}
	run := func(name string, call func(context.Context) int) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			b.SetParallelism(max(64/runtime.GOMAXPROCS(0), 1))
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
					if call(ctx) != len(body) {
						b.Error("no reply")
					}
					cancel()
				}
			})
		})
	}
	ours := connect(b, adapters.Settings{Endpoint: endpoint})
	run("castile", func(ctx context.Context) int {
		response, failure := ours.Do(ctx, &transport.Request{Method: http.MethodPost, URL: ours.Endpoint(), Header: header, Body: body})
		if failure != nil {
			return 0
		}
		return len(response.Body)
	})
	standard := &http.Transport{MaxIdleConnsPerHost: 64}
	defer standard.CloseIdleConnections()
	run("net-http", func(ctx context.Context) int {
		request := &http.Request{Method: http.MethodPost, URL: ours.Endpoint(), Header: header, Body: io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body))}
		response, err := standard.RoundTrip(request.WithContext(ctx))
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		n, _ := io.ReadFull(response.Body, make([]byte, response.ContentLength))
		return n
	})
}
