// Package datahost runs data nodes within a server: it offers them to steps as services, keeps them told of the
// organisation and of what is deployed, and lets an operator at the centre work with any of them.
package datahost

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"sync"
	"time"

	"castile/adapters"
	"castile/datalayer"
	"castile/project"
	"castile/task"
	"castile/value"
)

// A Host holds the data nodes of one process. It is safe for concurrent use.
type Host struct {
	carrier datalayer.Carrier
	network *datalayer.Network
	log     *slog.Logger
	nodes   sync.Map // *datalayer.Node by name
	relay   relay
}

// NewHost must be called before the bus is started.
func NewHost(carrier datalayer.Carrier, log *slog.Logger) *Host {
	h := &Host{carrier: carrier, network: datalayer.NewNetwork(carrier), log: log}
	carrier.Listen(pullKind, h.hearPull)
	carrier.Listen(pieceKind, h.hearPiece)
	return h
}

// Open starts a data node on a SQLite file or a postgres:// URL.
func (h *Host) Open(ctx context.Context, name, database string) error {
	node, err := datalayer.Open(ctx, datalayer.Config{Name: name, Database: database, Network: h.network, Log: h.log})
	if err == nil {
		h.nodes.Store(name, node)
	}
	return err
}

// FileName is what a data node's SQLite file is called unless it is given another.
func FileName(node string) string { return url.QueryEscape(node) + ".data.db" }

func (h *Host) node(name string) *datalayer.Node {
	found, _ := h.nodes.Load(name)
	node, _ := found.(*datalayer.Node)
	return node
}

// Close stops every node.
func (h *Host) Close() (err error) {
	for _, node := range h.nodes.Range {
		err = errors.Join(err, node.(*datalayer.Node).Close())
	}
	return err
}

// callsAtOnce leaves room for supplies beside the receives that wait for an owner that is away.
const callsAtOnce = 1024

// Services returns the open nodes as a task server calls them.
func (h *Host) Services() map[string]adapters.Service {
	services := map[string]adapters.Service{}
	for _, found := range h.nodes.Range {
		node := found.(*datalayer.Node)
		services[project.DataService(node.Name())] = adapters.Service{
			Settings: adapters.Settings{Concurrency: callsAtOnce},
			Open: func(adapters.Settings, adapters.Resolver) (adapters.Adapter, error) {
				return recorded{node.Adapter()}, nil
			},
		}
	}
	return services
}

// recorded gives the history the versions that a step read or wrote, and the data of a supply that was refused.
type recorded struct{ adapters.Adapter }

func (r recorded) Call(ctx context.Context, call *task.Call, sendBy time.Time) task.Outcome {
	outcome := r.Adapter.Call(ctx, call, sendBy)
	input, _ := call.Input.(*value.Object)
	reply, _ := outcome.Reply.(*value.Object)
	switch {
	case outcome.Kind == task.Refused:
		outcome.Request = value.AppendJSON(nil, call.Input)
	case outcome.Kind != task.Replied:
	case call.Operation == datalayer.SupplyOperation:
		data, _ := value.Text(input.Get("data"))
		outcome.Message = fmt.Sprintf("supplied %s as version %s", data, value.JSON(reply.Get("version")))
	default:
		versions, _ := reply.Get("versions").(*value.Object)
		joint := "read"
		for data, version := range versions.All() {
			outcome.Message, joint = fmt.Sprintf("%s%s %s as of version %s", outcome.Message, joint, data, value.JSON(version)), ","
		}
		if reply.Get("ref") != nil {
			outcome.Message += ", by reference"
		}
	}
	return outcome
}
