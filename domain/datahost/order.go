package datahost

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"castile/datalayer"
	"castile/datalayer/schema"
	"castile/value"
)

// An Action is something that an operator asks of a data node.
type Action string

// The actions, with what each writes. All but Fetch write JSON.
const (
	ListStubs Action = "stubs"  // []Stub
	Read      Action = "read"   // a Heading, with the records as its last member, items
	Fetch     Action = "fetch"  // the document that Ref names
	Upload    Action = "upload" // a File, once Content is stored for Query.Data
	ListLags  Action = "lags"   // []Lag
	Verify    Action = "verify" // a Verdict on the replica of Query.Data
	Repair    Action = "repair" // the same, once it has been rebuilt
)

// An Order is an action at one data node, which has that node's rights and replicas.
type Order struct {
	Node   string
	Action Action
	Query  schema.Query
	// Instance is whose record Query.Own means.
	Instance string
	// AsOf, if positive, reads the data as it was at that version.
	AsOf int64
	// Ref is a document's, or that of a large result, which then stands for the query.
	Ref   string
	Limit int // of records; 0 is none
	// Name, Type and Content are those of a file to upload.
	Name, Type string
	Content    io.Reader `json:"-"`
}

// data returns the data id of an action that takes one.
func (o Order) data() string { return append(o.Query.Data, "")[0] }

// A File has been uploaded, and waits for a supply to name it.
type File struct {
	Ref    string `json:"ref" doc:"What a supply gives as its file's ref"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// A Stub says where data is, as one node knows it.
type Stub struct {
	ID      string   `json:"id"`
	Owner   string   `json:"owner"`
	Here    bool     `json:"here" doc:"The node that was asked holds it"`
	Address string   `json:"address" doc:"The task server that runs its owner, or centre"`
	Fields  []string `json:"fields"`
}

// A Heading describes the records that follow it.
type Heading struct {
	Columns  []string         `json:"columns" doc:"The keys of each record, in order"`
	Versions map[string]int64 `json:"versions" doc:"As of which each data id was read"`
	Replicas []string         `json:"replicas" doc:"The data ids that a replica answered for"`
}

// A Lag says how far a replica is behind its owner.
type Lag struct {
	Node      string    `json:"node"`
	Data      string    `json:"data"`
	Owner     string    `json:"owner"`
	Reached   int64     `json:"reached" doc:"The version that the replica has come to"`
	Head      int64     `json:"head" doc:"The owner's newest"`
	Filling   bool      `json:"filling" doc:"Its snapshot is still being copied"`
	CurrentAt time.Time `json:"currentAt,omitzero" required:"false" doc:"When it was last known to lack nothing"`
	Trouble   string    `json:"trouble,omitempty"`
}

// A Verdict compares a replica with its owner's records.
type Verdict struct {
	Version  int64    `json:"version"`
	Records  int64    `json:"records"`
	Missing  int64    `json:"missing"`
	Altered  int64    `json:"altered"`
	Extra    int64    `json:"extra"`
	Examples []string `json:"examples" doc:"The instances of the first few that are missing or altered"`
}

func (h *Host) do(ctx context.Context, order Order, w io.Writer) error {
	node := h.node(order.Node)
	if node == nil {
		return &datalayer.Refusal{Reason: fmt.Sprintf("%s runs no data node %s; start it with --data-node %[2]s", h.carrier.Name(), order.Node)}
	}
	switch order.Action {
	case ListStubs:
		return json.MarshalWrite(w, stubsOf(node))
	case Read:
		return read(ctx, node, order, w)
	case Fetch:
		document, err := datalayer.ParseDocument(order.Ref)
		if err != nil {
			return err
		}
		return node.Fetch(ctx, document, w)
	case Upload:
		return upload(ctx, node, order, w)
	case ListLags:
		return lags(ctx, node, w)
	case Verify, Repair:
		return verify(ctx, node, order, w)
	}
	return &datalayer.Refusal{Reason: fmt.Sprintf("%s cannot %s; run the centre's version of castile there", h.carrier.Name(), order.Action)}
}

func stubsOf(node *datalayer.Node) (stubs []Stub) {
	for _, s := range node.Stubs() {
		stubs = append(stubs, Stub{ID: s.ID, Owner: s.Owner, Here: s.Local, Address: s.Address, Fields: s.Names()})
	}
	return stubs
}

func upload(ctx context.Context, node *datalayer.Node, order Order, w io.Writer) error {
	d, err := node.Upload(ctx, order.data(), order.Name, order.Type, order.Content)
	if err != nil {
		return err
	}
	return json.MarshalWrite(w, File{d.Ref(), d.Size, d.SHA256})
}

func lags(ctx context.Context, node *datalayer.Node, w io.Writer) error {
	found, err := node.Lags(ctx)
	if err != nil {
		return err
	}
	lags := make([]Lag, len(found))
	for i, l := range found {
		lags[i] = Lag{node.Name(), l.Data, l.Owner, l.Reached, l.Head, l.Filling, l.CurrentAt, l.Trouble}
	}
	return json.MarshalWrite(w, lags)
}

func verify(ctx context.Context, node *datalayer.Node, order Order, w io.Writer) error {
	data := order.data()
	if order.Action == Repair {
		if err := node.Repair(ctx, data); err != nil {
			return err
		}
	}
	v, err := node.Verify(ctx, data)
	if err != nil {
		return err
	}
	return json.MarshalWrite(w, Verdict{v.Version, v.Records, v.Missing, v.Altered, v.Extra, v.Examples})
}

// read holds back its first page, so that most failures come before any byte.
func read(ctx context.Context, node *datalayer.Node, order Order, w io.Writer) error {
	heading, records, err := begin(ctx, node, order)
	if err != nil {
		return err
	}
	text, err := json.Marshal(heading, json.Deterministic(true))
	if err != nil {
		return err
	}
	out, count := bufio.NewWriterSize(w, 64<<10), 0
	_, _ = fmt.Fprintf(out, `%s,"items":[`, text[:len(text)-1]) // a bufio.Writer keeps its first error
	for record, err := range records {
		if count++; err == nil {
			_, err = out.Write(value.AppendJSON(append(out.AvailableBuffer(), ",\n"[max(2-count, 0):]...), record.Value()))
		}
		if err != nil {
			return err
		}
		if count == order.Limit {
			break
		}
	}
	_, _ = out.WriteString("]}\n")
	return out.Flush()
}

func begin(ctx context.Context, node *datalayer.Node, order Order) (Heading, iter.Seq2[datalayer.Record, error], error) {
	if order.Ref != "" {
		order.Query.Fields, order.Query.Documents = nil, false
		return Heading{Columns: append(columns(node, order.Query), schema.DocumentKey)}, node.Records(ctx, order.Ref), nil
	}
	request := datalayer.Request{Query: order.Query, Instance: order.Instance}
	if order.AsOf > 0 {
		request.AsOf = map[string]int64{}
		for _, data := range order.Query.Data {
			request.AsOf[data] = order.AsOf
		}
	}
	result, err := node.Receive(ctx, request)
	if err != nil {
		return Heading{}, nil, err
	}
	heading := Heading{columns(node, order.Query), result.Versions, result.Replicas}
	if result.Large {
		return heading, node.Records(ctx, result.Ref()), nil
	}
	return heading, func(yield func(datalayer.Record, error) bool) {
		for _, record := range result.Records {
			if !yield(record, nil) {
				return
			}
		}
	}, nil
}

func columns(node *datalayer.Node, q schema.Query) []string {
	names := []string{schema.DataKey, schema.InstanceKey, schema.VersionKey}
	for _, stub := range node.Stubs() {
		for _, name := range q.Selection(&stub.Declaration).Fields {
			if slices.Contains(q.Data, stub.ID) && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	if q.Documents {
		names = append(names, schema.DocumentKey)
	}
	return names
}
