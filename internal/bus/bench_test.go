package bus

import (
	"bytes"
	"context"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

// BenchmarkCalls sends 1 KB calls and their 3 KB results between two SQLite stores, through the embedded broker over TLS.
func BenchmarkCalls(b *testing.B) {
	centre, worker := newSite(b, nil).pair("worker")
	window, text := make(chan struct{}, 1000), []byte(nil)
	for random := rand.New(rand.NewPCG(1, 2)); len(text) < 1<<20; {
		text = append(strconv.AppendUint(append(text, `<item id="`...), random.Uint64(), 36), `"/>`...)
	}
	some := func(size int) []byte { return text[rand.IntN(len(text)-size):][:size] }
	worker.Handle("call", worker.answering(func(m Message) Message {
		return Message{To: Centre, Kind: "result", ID: m.ID, Payload: some(3 << 10)}
	}))
	centre.HandleIdempotent("result", func(context.Context, Message) error { <-window; return nil })
	stream(b, centre, worker, window, func() Message { return Message{To: "worker", Kind: "call", Payload: some(1 << 10)} })
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}

// BenchmarkRecords sends incompressible records of 200 bytes, a thousand to a message.
func BenchmarkRecords(b *testing.B) {
	centre, replica := newSite(b, nil).pair("replica")
	window, piece := make(chan struct{}, 32), make([]byte, 200*1000)
	replica.HandleIdempotent("piece", func(context.Context, Message) error { <-window; return nil })
	random := rand.NewChaCha8([32]byte{})
	stream(b, centre, replica, window, func() Message {
		_, _ = random.Read(piece)
		return Message{To: "replica", Kind: "piece", Payload: bytes.Clone(piece)}
	})
	b.ReportMetric(1000*float64(b.N)/b.Elapsed().Seconds(), "records/s")
}

func stream(b *testing.B, from, to node, window chan struct{}, generate func() Message) {
	from.Start()
	to.Start()
	eventually(b, "both connect", func() bool { return from.Connected(to.Name()) && to.Connected(Centre) })
	b.ReportAllocs()
	b.ResetTimer()
	for range b.N {
		window <- struct{}{}
		write, done := from.Send(generate())
		commit := from.config.Committer.Submit(write)
		go func() {
			if commit.Wait() == nil {
				done()
			}
		}()
	}
	for len(window) > 0 {
		time.Sleep(time.Millisecond)
	}
	b.StopTimer()
}
