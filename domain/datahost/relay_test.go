package datahost

import (
	"bytes"
	"errors"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"castile/datalayer"
	"castile/datalayer/schema"
	"castile/internal/bus"
)

// A line is one end of a link that repeats every signal, and loses its third.
type line struct {
	name      string
	other     *line
	listeners map[string]func(bus.Message)

	mu    sync.Mutex
	heard int
}

func (l *line) Name() string                                   { return l.name }
func (l *line) Listen(kind string, listener func(bus.Message)) { l.listeners[kind] = listener }

func (l *line) Signal(m bus.Message) error {
	m.From = l.name
	go func() {
		l.other.mu.Lock()
		defer l.other.mu.Unlock()
		if m.Kind == pullKind || m.Kind == pieceKind {
			if l.other.heard++; l.other.heard == 3 {
				return
			}
		}
		l.other.listeners[m.Kind](m)
		l.other.listeners[m.Kind](m)
	}()
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unplugged is a bus that is not yet open.
type unplugged struct{ sent atomic.Int64 }

func (*unplugged) Name() string                     { return bus.Centre }
func (*unplugged) Listen(string, func(bus.Message)) {}

func (u *unplugged) Signal(m bus.Message) error {
	if bytes.Contains(m.Payload, []byte(`"defined"`)) {
		u.sent.Add(1)
	}
	return datalayer.ErrUnreachable
}

func TestNewsOfStubsIsNotRepeatedOnAClosedBus(t *testing.T) {
	carrier := new(unplugged)
	centre := NewHost(carrier, slog.New(slog.DiscardHandler))
	defer centre.Close()
	must(t, centre.Open(t.Context(), "root", filepath.Join(t.TempDir(), "root.db")))
	must(t, centre.node("root").Organise(t.Context(), schema.Organisation{"root": {Address: bus.Centre}, "D": {Parent: "root", Address: "far"}}))
	if sent := carrier.sent.Load(); sent != 1 {
		t.Errorf("it was sent %d times, want 1", sent)
	}
}

func TestAnOrdersContentAndResultComeWholeOverABadLink(t *testing.T) {
	near, far := &line{name: bus.Centre, listeners: map[string]func(bus.Message){}}, &line{name: "far", listeners: map[string]func(bus.Message){}}
	near.other, far.other = far, near
	ctx, log := t.Context(), slog.New(slog.DiscardHandler)
	centre, department := NewHost(near, log), NewHost(far, log)
	defer centre.Close()
	defer department.Close()
	must(t, centre.Open(ctx, "root", filepath.Join(t.TempDir(), "root.db")))
	must(t, department.Open(ctx, "D", filepath.Join(t.TempDir(), "d.db")))
	must(t, centre.node("root").Organise(ctx, schema.Organisation{"root": {Address: bus.Centre}, "D": {Parent: "root", Address: "far"}}))
	must(t, centre.node("root").Define(ctx, &schema.Declaration{ID: "scans", Owner: "D"}))

	for _, size := range []int{0, pieceBytes, 3*pieceBytes + 1} {
		content := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(content)
		var answer, got bytes.Buffer
		var file File
		must(t, centre.forward(ctx, "far", Order{Node: "D", Action: Upload, Query: schema.Query{Data: schema.Names{"scans"}},
			Name: "scan.bin", Content: bytes.NewReader(content)}, &answer))
		must(t, json.Unmarshal(answer.Bytes(), &file))
		must(t, centre.forward(ctx, "far", Order{Node: "D", Action: Fetch, Ref: file.Ref}, &got))
		if !bytes.Equal(got.Bytes(), content) {
			t.Errorf("%d bytes came of %d, or others", got.Len(), size)
		}
	}
	err := centre.forward(ctx, "far", Order{Node: "E", Action: Upload, Content: bytes.NewReader(make([]byte, 2*pieceBytes))}, new(bytes.Buffer))
	if _, refused := errors.AsType[*datalayer.Refusal](err); !refused {
		t.Errorf("an order for a node that is not there gave %v", err)
	}
}
