package soap_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"castile/adapters"
	"castile/adapters/soap"
	"castile/task"
)

// BenchmarkTaskServer makes calls of about 1 KB each way, 64 at once, from reserving a slot to the redacted outcome.
// The service runs in the same process, and only looks for the end of each request.
func BenchmarkTaskServer(b *testing.B) {
	text := strings.Repeat("hexagon bolt ", 60)
	body := envelope("", ordered(text))
	reply := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Type: text/xml; charset=utf-8\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				in := bufio.NewReader(conn)
				for tag, err := in.ReadSlice('>'); err == nil; tag, err = in.ReadSlice('>') {
					if bytes.HasSuffix(tag, []byte(":Envelope>")) {
						_, _ = conn.Write(reply)
					}
				}
			}()
		}
	}()
	server := adapters.NewServer(shop(b))
	defer server.Close()
	if err := server.Configure(map[string]adapters.Service{"shop": {
		Settings: adapters.Settings{Endpoint: "http://" + listener.Addr().String()},
		Open:     func(s adapters.Settings, r adapters.Resolver) (adapters.Adapter, error) { return soap.New(&s, r) },
	}}); err != nil {
		b.Fatal(err)
	}
	call := callOf(b, "Order", `{"item": "`+text+`"}`)
	b.ReportAllocs()
	b.SetParallelism(max(64/runtime.GOMAXPROCS(0), 1))
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			slot, _ := server.Reserve(context.Background(), call)
			if got := slot.Send(context.Background(), time.Now().Add(time.Minute)); got.Kind != task.Replied {
				b.Error(got.Message)
			}
		}
	})
}
