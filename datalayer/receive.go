package datalayer

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"castile/datalayer/filter"
	"castile/datalayer/internal/table"
	"castile/datalayer/schema"
	"castile/value"
)

// A result of inlineRows records, or of more than inlineBytes, is given by reference.
const (
	inlineRows  = 1024
	inlineBytes = 256 << 10
)

// A Request is a query with what it needs from the process.
type Request struct {
	schema.Query
	Instance   string // whose record Own means
	Parameters *value.Object
	// AsOf reads data ids as they were at a version, such as a Result's Versions or a record's own.
	AsOf map[string]int64
}

// A Record is one version of an instance's record.
type Record struct {
	Data, Instance string
	Version        int64
	Fields         *value.Object
	Document       *Document // if it was asked for, and there is one
}

// A Result is pinned: its Ref gives the same records however the data changes later.
type Result struct {
	// Records are in the order of the query's data ids, and then of version. There are none if the result is Large.
	Records []Record
	Large   bool
	// Versions holds the version as of which each data id was read.
	Versions map[string]int64
	// Replicas are the data ids that were read from a replica.
	Replicas []string

	pins []pin
}

// A pin is a selection as of a version.
type pin struct {
	Data      string
	Selection schema.Selection
	Epoch     string
	Base      int64
}

// Ref returns the result as one word, which Node.Records reads.
func (r *Result) Ref() string { return encodeRef(recordsRef, r.pins) }

// Receive reads records. Unless the query has a MaxAge, it sees every supply acknowledged before it began.
// An error other than a *Refusal may pass, and the read is to be repeated.
func (n *Node) Receive(ctx context.Context, r Request) (result *Result, err error) {
	if err := r.Validate(); err != nil {
		return nil, &Refusal{err.Error()}
	}
	err = n.current(ctx, func(c *catalog) error {
		result = &Result{Versions: make(map[string]int64, len(r.Data))}
		room := inlineBytes
		for _, data := range r.Data {
			e, err := c.entry(data)
			if err != nil {
				return err
			}
			if room, err = n.receive(ctx, e, r, result, room); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// A reading is the first page of a selection.
type reading struct {
	rows   []table.Row
	packed table.Packed
	more   bool
	at     table.Position
}

// receive adds one data id to a result, and returns how many more bytes that has room for.
func (n *Node) receive(ctx context.Context, e *entry, r Request, result *Result, room int) (int, error) {
	s, err := e.selection(n.Name(), r)
	if err != nil {
		return 0, refuse("reading %s: %v", e.ID, err)
	}
	got, err := n.readReplica(ctx, e, s, r)
	if got != nil {
		result.Replicas = append(result.Replicas, e.ID)
	} else if err == nil {
		got, err = n.readOwner(ctx, e, s, r)
	}
	if err != nil {
		return 0, err
	}
	result.Versions[e.ID] = got.at.Reached
	result.pins = append(result.pins, pin{e.ID, s, got.at.Epoch, got.at.Reached})
	if room -= len(got.packed); !r.Own && (got.more || room < 0 || result.Large || len(result.Records)+len(got.rows) >= inlineRows) {
		result.Large, result.Records = true, nil
		return room, nil
	}
	for _, row := range got.rows {
		record, err := e.recordOf(s, row)
		if err != nil {
			return 0, err
		}
		result.Records = append(result.Records, record)
	}
	return room, nil
}

type parameters struct{ values *value.Object }

func (p parameters) Now() time.Time { return time.Now() }

func (p parameters) Lookup(name string) (value.Value, bool) {
	v := p.values.Get(name)
	return v, v != nil
}

func (e *entry) selection(reader string, r Request) (schema.Selection, error) {
	s := r.Selection(&e.Declaration)
	condition, err := e.condition(r.Where)
	if err != nil {
		return s, err
	}
	if s.Filter, err = condition.Bind(parameters{r.Parameters}); err != nil {
		return s, err
	}
	if r.Own {
		s.Filter = filter.Both(s.Filter, filter.Equals(schema.InstanceKey, r.Instance))
	}
	return s, e.Permit(reader, s)
}

func (n *Node) readOwner(ctx context.Context, e *entry, s schema.Selection, r Request) (*reading, error) {
	c := &cursor{node: n, entry: e, selection: s}
	c.at.Base, c.pinned = r.AsOf[e.ID]
	rows, err := c.next(ctx)
	return &reading{rows, c.page, !c.at.Whole(), table.Position{Epoch: c.at.Epoch, Reached: c.at.Base}}, err
}

// readReplica returns nil if the owner has to be asked: no replica covers the read, or it is too far behind.
func (n *Node) readReplica(ctx context.Context, e *entry, s schema.Selection, r Request) (*reading, error) {
	if _, pinned := r.AsOf[e.ID]; pinned || !e.covers(s) {
		return nil, nil
	}
	if r.MaxAge > 0 {
		if got := n.readStale(e, s, r.MaxAge); got != nil {
			return got, nil
		}
	}
	watermark, err := n.askOwner(ctx, e, request{Op: opHead, Selection: s})
	if err != nil {
		return nil, err
	}
	var fresh *reading
	err = n.await(ctx, e.ID, func() (bool, error) {
		got := n.readLocally(e, s)
		if got == nil || got.at.Epoch != watermark.Epoch {
			return true, nil
		}
		if got.at.Reached >= watermark.Head {
			fresh = got
		}
		return fresh != nil, nil
	})
	return fresh, err
}

// readLocally returns nil for a replica that is being filled or rebuilt.
func (n *Node) readLocally(e *entry, s schema.Selection) *reading {
	page, at, err := e.replica.Read(n.db, s, table.Span{Limit: inlineRows})
	var rows []table.Row
	if err == nil {
		rows, err = page.Rows.Rows(table.Width(s))
	}
	if err != nil {
		n.config.Log.Warn("a replica cannot be read, so its owner is asked", "data", e.ID, "error", err)
	}
	if err != nil || !at.Whole() {
		return nil
	}
	slices.SortFunc(rows, func(a, b table.Row) int { return cmp.Compare(a.Version, b.Version) })
	return &reading{rows, page.Rows, page.More, at}
}

func (e *entry) recordOf(s schema.Selection, row table.Row) (record Record, err error) {
	record = Record{Data: e.ID, Instance: row.Instance, Version: row.Version}
	if record.Fields, err = e.values(s.Fields, row.Cells); err == nil && s.Documents {
		record.Document, err = documentIn(row.Cells)
	}
	return record, err
}

// Records yields the records of a Result's Ref, a page at a time: from a replica that is still at
// the pinned version, and else from the owner. An error ends it.
func (n *Node) Records(ctx context.Context, ref string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		var pins []pin
		err := decodeRef(recordsRef, ref, &pins)
		for i, more := 0, true; more && err == nil && i < len(pins); i++ {
			more, err = n.yieldPinned(ctx, pins[i], yield)
		}
		if err != nil {
			yield(Record{}, err)
		}
	}
}

func (n *Node) yieldPinned(ctx context.Context, p pin, yield func(Record, error) bool) (more bool, err error) {
	e, err := n.catalog.Load().entry(p.Data)
	if err != nil {
		return false, err
	}
	if err := e.Permit(n.Name(), p.Selection); err != nil {
		return false, &Refusal{err.Error()}
	}
	c := n.cursorAt(e, p)
	for c.local = e.covers(p.Selection); !c.at.Whole(); {
		rows, err := c.next(ctx)
		if err != nil {
			return false, fmt.Errorf("reading %s: %w", p.Data, err)
		}
		for _, row := range rows {
			record, err := e.recordOf(p.Selection, row)
			if err != nil || !yield(record, nil) {
				return false, err
			}
		}
	}
	return true, nil
}

func (n *Node) cursorAt(e *entry, p pin) *cursor {
	return &cursor{node: n, entry: e, selection: p.Selection, pinned: true, at: table.Position{Epoch: p.Epoch, Base: p.Base}}
}

// Query yields all the records of a request, however many, with bounded memory. An error ends it.
func (n *Node) Query(ctx context.Context, r Request) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		result, err := n.Receive(ctx, r)
		switch {
		case err != nil:
			yield(Record{}, err)
		case result.Large:
			n.Records(ctx, result.Ref())(yield)
		default:
			for _, record := range result.Records {
				if !yield(record, nil) {
					return
				}
			}
		}
	}
}
