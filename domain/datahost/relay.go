package datahost

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"castile/datalayer"
	"castile/internal/bus"
	"castile/internal/wire"
)

// A task server has no port, so the centre pulls what an order writes over the bus, a piece at a time.
// A pull is repeated until its piece comes, and a repeat gets the same piece. An order's content goes with its first pulls.
const (
	pullKind   = "data.pull"
	pieceKind  = "data.piece"
	pieceBytes = 200 << 10
	pullEvery  = 500 * time.Millisecond
	// silence is how long a task server may leave pulls unanswered, and neglect how long the centre may make none.
	silence = 10 * time.Second
	neglect = 2 * time.Minute
)

// A pull, like a piece, is a line of JSON followed by its bytes. The first that has none ends the order's content.
type pull struct {
	Stream uint64
	Number int
	Order  Order

	bytes []byte
}

type piece struct {
	Stream uint64
	Number int
	// Pending says only that the order is still being carried out.
	Pending, Last    bool
	Refusal, Trouble string

	bytes []byte
	from  string
}

type relay struct {
	streams sync.Map // *stream by id, at a task server
	pulling sync.Map // chan piece by stream, at the centre
}

// forward has the process at an address carry out an order.
func (h *Host) forward(ctx context.Context, address string, order Order, w io.Writer) error {
	p, pieces := pull{Stream: rand.Uint64(), Order: order}, make(chan piece, 8)
	h.relay.pulling.Store(p.Stream, pieces)
	defer h.relay.pulling.Delete(p.Stream)
	for ; ; p.Number++ {
		if order.Content != nil {
			var err error
			if p.bytes, err = nextPiece(order.Content); err != nil {
				return err
			}
		}
		got, err := h.await(ctx, address, p, pieces)
		switch {
		case err != nil:
			return err
		case got.Refusal != "":
			return &datalayer.Refusal{Reason: got.Refusal}
		case got.Trouble != "":
			return errors.New(got.Trouble)
		}
		if _, err := w.Write(got.bytes); err != nil || got.Last {
			return err
		}
	}
}

// nextPiece returns fewer than pieceBytes only at the end.
func nextPiece(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, pieceBytes)) }

func (h *Host) await(ctx context.Context, address string, p pull, pieces <-chan piece) (piece, error) {
	line, err := wire.Marshal(p)
	if err != nil {
		return piece{}, err
	}
	payload, again := append(append(line, '\n'), p.bytes...), time.NewTimer(0)
	defer again.Stop()
	for heard := time.Now(); time.Since(heard) < silence; {
		select {
		case <-again.C:
			_ = h.carrier.Signal(bus.Message{To: address, Kind: pullKind, Payload: payload}) // one that fails is repeated like one that is lost
			again.Reset(pullEvery)
		case got := <-pieces:
			if got.from != address || got.Number != p.Number {
				continue
			}
			if heard = time.Now(); !got.Pending {
				return got, nil
			}
		case <-ctx.Done():
			return piece{}, ctx.Err()
		}
	}
	return piece{}, fmt.Errorf("the data node %s, at the task server %s, %w", p.Order.Node, address, datalayer.ErrUnreachable)
}

func (h *Host) hearPiece(m bus.Message) {
	line, body, _ := bytes.Cut(m.Payload, []byte{'\n'})
	var got piece
	if wire.Unmarshal(line, &got) != nil {
		return
	}
	got.bytes, got.from = body, m.From
	if pieces, awaited := h.relay.pulling.Load(got.Stream); awaited {
		select {
		case pieces.(chan piece) <- got:
		default:
		}
	}
}

// A stream is an order being carried out for the centre.
type stream struct {
	sync.Mutex
	content *io.PipeWriter
	written *io.PipeReader
	expiry  *time.Timer
	latest  piece
}

// hearPull relies on one peer's signals coming one at a time.
func (h *Host) hearPull(m bus.Message) {
	line, body, _ := bytes.Cut(m.Payload, []byte{'\n'})
	p := pull{bytes: body}
	if m.From != bus.Centre || wire.Unmarshal(line, &p) != nil {
		return
	}
	found, begun := h.relay.streams.Load(p.Stream)
	if !begun && p.Number > 0 {
		h.send(piece{Stream: p.Stream, Number: p.Number, Trouble: h.carrier.Name() + " restarted, or was kept waiting; ask again"})
		return
	} else if !begun {
		found = h.begin(p)
	}
	s := found.(*stream)
	if s.expiry.Reset(neglect); !s.TryLock() {
		h.send(piece{Stream: p.Stream, Number: p.Number, Pending: true})
		return
	}
	go func() {
		if p.Number == s.latest.Number+1 {
			s.advance(p.bytes)
		}
		latest := s.latest
		s.Unlock()
		h.send(latest)
	}()
}

func (h *Host) begin(p pull) *stream {
	ctx, cancel := context.WithCancel(context.Background())
	written, w := io.Pipe()
	r, content := io.Pipe()
	p.Order.Content = r
	s := &stream{content: content, written: written, latest: piece{Stream: p.Stream, Number: -1}}
	s.expiry = time.AfterFunc(neglect, func() {
		cancel()
		content.CloseWithError(ctx.Err()) // so that a part of a file is not taken for all of it
		_ = written.Close()
		h.relay.streams.Delete(p.Stream)
	})
	h.relay.streams.Store(p.Stream, s)
	go func() {
		w.CloseWithError(h.do(ctx, p.Order, w))
		_ = r.Close()
	}()
	return s
}

// advance passes on some content, or once there is no more or the order has ended, takes a piece of what that writes.
func (s *stream) advance(content []byte) {
	s.latest = piece{Stream: s.latest.Stream, Number: s.latest.Number + 1}
	if len(content) == 0 {
		_ = s.content.Close()
	} else if _, err := s.content.Write(content); err == nil {
		return
	}
	taken, err := nextPiece(s.written)
	s.latest.Last, s.latest.bytes = len(taken) < pieceBytes, taken
	if _, refused := errors.AsType[*datalayer.Refusal](err); refused {
		s.latest.Refusal = err.Error()
	} else if err != nil {
		s.latest.Trouble = err.Error()
	}
}

func (h *Host) send(p piece) {
	line, _ := wire.Marshal(p) // a plain struct, which cannot fail
	_ = h.carrier.Signal(bus.Message{To: bus.Centre, Kind: pieceKind, Payload: append(append(line, '\n'), p.bytes...)})
}
