package datalayer

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"time"

	"castile/internal/bus"
	"castile/internal/wire"
)

const (
	askKind    = "data.ask"
	answerKind = "data.answer"
	// partBytes leaves room for a partHeader in a signal.
	partBytes = 250 << 10
	// maxParts and maxAnswering bound the memory that other nodes can make this one use.
	maxParts     = 256
	maxAnswering = 1024
)

// A Carrier is the part of a *bus.Bus that data nodes use. It may lose, repeat and reorder messages.
type Carrier interface {
	Name() string
	Signal(bus.Message) error
	Listen(kind string, listener func(bus.Message))
}

// A Network connects the data nodes of one process to each other, and through its bus to the rest.
type Network struct {
	carrier Carrier
	address string

	mu        sync.Mutex
	nodes     map[string]*Node
	asked     map[uint64]*question
	answering map[uint64]bool
}

// NewNetwork must be called before the bus is started. With a nil carrier, the process is the centre and all nodes are in it.
func NewNetwork(carrier Carrier) *Network {
	w := &Network{carrier: carrier, address: bus.Centre, nodes: map[string]*Node{}, asked: map[uint64]*question{}, answering: map[uint64]bool{}}
	if carrier != nil {
		w.address = carrier.Name()
		carrier.Listen(askKind, w.hearRequest)
		carrier.Listen(answerKind, w.hearPart)
	}
	return w
}

func (w *Network) attach(n *Node) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.nodes[n.Name()] != nil {
		return fmt.Errorf("it is already open at %s", w.address)
	}
	w.nodes[n.Name()] = n
	return nil
}

func (w *Network) detach(n *Node) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.nodes[n.Name()] == n {
		delete(w.nodes, n.Name())
	}
}

// enter returns a node of this process, or the root for "", and keeps it open until its workers.Done is called.
func (w *Network) enter(name string) *Node {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, n := range w.nodes {
		if n.Name() == name || name == "" && n.catalog.Load().Sites.Root() == n.Name() {
			n.workers.Add(1)
			return n
		}
	}
	return nil
}

// A question awaits the first whole answer. Answers to repeats, or from several processes, are kept apart.
type question struct {
	address  string
	parts    map[uint64][][]byte // by answer
	answered chan []byte
}

type partHeader struct {
	Request, Answer uint64
	Part, Parts     uint32
}

// ask repeats a request, at growing intervals, until it is answered or ctx ends.
func (w *Network) ask(ctx context.Context, address string, r *request, interval time.Duration) (*answer, error) {
	r.ID = rand.Uint64()
	q := &question{address, map[uint64][][]byte{}, make(chan []byte, 1)}
	w.mu.Lock()
	w.asked[r.ID] = q
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.asked, r.ID)
	}()
	for longest := 4 * interval; ; interval = min(interval*3/2, longest) {
		if address == w.address {
			if n := w.enter(r.To); n != nil {
				defer n.workers.Done()
				return n.answer(ctx, address, r), nil
			}
		} else if err := w.send(address, r); err != nil {
			return nil, err
		}
		select {
		case whole := <-q.answered:
			header, body, _ := bytes.Cut(whole, []byte{'\n'})
			a := &answer{Body: body}
			return a, wire.Unmarshal(header, a)
		case <-time.After(interval):
		case <-ctx.Done():
			return nil, ErrUnreachable
		}
	}
}

func (w *Network) send(address string, r *request) error {
	payload, err := wire.Marshal(r)
	if len(payload) > partBytes {
		return refuse("the condition's values take more than %d KiB; receive in several steps", partBytes>>10)
	}
	if err != nil || w.carrier == nil {
		return err
	}
	// A signal that fails is repeated like one that is lost, but for news of stubs, which its addressee will ask for anyway.
	if w.carrier.Signal(bus.Message{To: address, Kind: askKind, Payload: payload}) != nil && r.Op == opDefined {
		return ErrUnreachable
	}
	return nil
}

func (w *Network) hearRequest(m bus.Message) {
	r := new(request)
	if wire.Unmarshal(m.Payload, r) != nil {
		return
	}
	n := w.enter(r.To)
	if n == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.answering[r.ID] || len(w.answering) >= maxAnswering {
		n.workers.Done()
		return
	}
	w.answering[r.ID] = true
	go func() {
		defer n.workers.Done()
		if a := n.answer(n.ctx, m.From, r); n.ctx.Err() == nil {
			w.reply(m.From, r.ID, a)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.answering, r.ID)
	}()
}

// reply gives up at the first failure, since the asker will ask again.
func (w *Network) reply(address string, id uint64, a *answer) {
	header, err := wire.Marshal(a)
	header = append(header, '\n')
	left := len(header) + len(a.Body)
	whole := io.MultiReader(bytes.NewReader(header), bytes.NewReader(a.Body))
	h := partHeader{Request: id, Answer: rand.Uint64(), Parts: uint32((left + partBytes - 1) / partBytes)}
	for ; err == nil && left > 0; h.Part, left = h.Part+1, left-partBytes {
		payload := make([]byte, binary.Size(h)+min(left, partBytes))
		size, _ := binary.Encode(payload, binary.BigEndian, h)
		_, _ = io.ReadFull(whole, payload[size:])
		err = w.carrier.Signal(bus.Message{To: address, Kind: answerKind, Payload: payload})
	}
}

func (w *Network) hearPart(m bus.Message) {
	var h partHeader
	size, err := binary.Decode(m.Payload, binary.BigEndian, &h)
	w.mu.Lock()
	defer w.mu.Unlock()
	q := w.asked[h.Request]
	if err != nil || q == nil || q.address != m.From || h.Parts > maxParts {
		return
	}
	if q.parts[h.Answer] == nil {
		q.parts[h.Answer] = make([][]byte, h.Parts)
	}
	parts := q.parts[h.Answer]
	if int(h.Part) >= len(parts) {
		return
	}
	parts[h.Part] = m.Payload[size:]
	for _, part := range parts {
		if part == nil {
			return
		}
	}
	delete(w.asked, h.Request)
	q.answered <- bytes.Join(parts, nil)
}
