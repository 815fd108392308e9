package main

import (
	"context"
	"encoding/gob"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"castile/datalayer"
	"castile/datalayer/datatest"
	"castile/internal/bus"
	"castile/value"
)

// An owner is the other process. It reads its token and then numbers of supplies to make, and ends with its input.
type owner struct {
	process *exec.Cmd
	input   io.Closer
	orders  *gob.Encoder
	reports *gob.Decoder
}

type acknowledgement struct {
	Version int64
	At      time.Time
}

// startOwner returns once the owner has its stub.
func startOwner(database string, token bus.Token) *owner {
	process := exec.Command(must(os.Executable()), append([]string{"-owner", database}, os.Args[1:]...)...)
	process.Stderr = os.Stderr
	input := must(process.StdinPipe())
	o := &owner{process, input, gob.NewEncoder(input), gob.NewDecoder(must(process.StdoutPipe()))}
	check(process.Start())
	check(o.orders.Encode(token.Reveal()))
	o.supply(0)
	o.acknowledgements()
	return o
}

func (o *owner) supply(count int) { check(o.orders.Encode(count)) }

func (o *owner) acknowledgements() (acks []acknowledgement) {
	check(o.reports.Decode(&acks))
	return acks
}

func (o *owner) stop() {
	_ = o.input.Close()
	_ = o.process.Wait()
}

func runOwner(ctx context.Context, dir string) {
	orders, reports := gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	var token string
	check(orders.Decode(&token))
	end := must(datatest.Join(ctx, dir, warnings, must(bus.ParseToken(token))))
	defer end.Close()
	node := openNode(ctx, "D1", *asOwner, end)
	defer node.Close()
	for len(node.Stubs()) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	for count := 0; orders.Decode(&count) == nil; {
		check(reports.Encode(supplySteadily(ctx, node, count)))
	}
}

// supplySteadily keeps to its rate whether or not earlier supplies have been acknowledged. Every other one changes an old record.
func supplySteadily(ctx context.Context, node *datalayer.Node, count int) []acknowledgement {
	acks := make([]acknowledgement, count)
	text := value.String(strings.Repeat("x", textBytes))
	var supplies sync.WaitGroup
	began := time.Now()
	for i := range acks {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / time.Duration(*rate))))
		supplies.Go(func() {
			fields := value.ObjectOf(value.Member{Key: "n", Value: value.Int(int64(i))}, value.Member{Key: "state", Value: value.Int(0)}, value.Member{Key: "text", Value: text})
			version := must(node.Supply(ctx, datalayer.Supply{ID: strconv.Itoa(i), Data: "items", Instance: instance(1 + i + i%2**records), Fields: fields}))
			acks[i] = acknowledgement{version, time.Now()}
		})
	}
	supplies.Wait()
	return acks
}
