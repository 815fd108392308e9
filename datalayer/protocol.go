package datalayer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"castile/datalayer/internal/table"
	"castile/datalayer/schema"
	"castile/internal/bus"
)

type operation string

const (
	opStubs   operation = "stubs"   // those that differ from Known
	opDefined operation = "defined" // the sender has new stubs to fetch
	opHead    operation = "head"    // the watermark
	opRead    operation = "read"    // a page of the records as they are now, or as of Base if Pinned
	opChanges operation = "changes" // a page of the versions past After, held back until there is one or a heartbeat passes
	opPiece   operation = "piece"   // of a document
)

// A request changes no data, so it may be repeated freely.
type request struct {
	ID       uint64
	From, To string // data nodes
	Op       operation
	Known    map[string]int64 // revisions, by stub

	Data      string
	Revision  int64 // of the asker's stub
	Selection schema.Selection

	Pinned      bool
	Epoch       string // of the tables that Base and After belong to, if known
	Base, After int64
	Limit       int
	Window      int64 // if set, how many versions past After a pinned read looks at

	Document string
	Piece    int64
}

type answer struct {
	Refusal, Trouble string
	// Lost says that the owner does not have the versions that the request builds on: its database was replaced or restored.
	Lost bool

	Sites *sites
	Stubs []*definition

	Epoch         string
	Head, Through int64
	More          bool
	// Waited is how long the request had been at the owner when Head was read.
	Waited time.Duration
	Body   []byte `json:"-"`
}

const maxPageRows = 4096

// span returns the versions that a request is for, given the newest.
func (r *request) span(head int64) table.Span {
	s := table.Span{After: r.After, Base: head, Through: head, Limit: min(max(r.Limit, 1), maxPageRows)}
	switch {
	case r.Op == opChanges:
		s.Base, s.Through = r.After, min(head, r.After+int64(s.Limit))
	case r.Pinned && r.Window > 0:
		s.Base, s.Through = r.Base, min(r.Base, r.After+r.Window)
	case r.Pinned:
		s.Base, s.Through = r.Base, r.Base
	}
	return s
}

// ask returns a *Refusal, or an error that may pass, unless the other node has done what was asked.
func (n *Node) ask(ctx context.Context, to string, r request, patience time.Duration) (*answer, error) {
	r.From, r.To = n.Name(), to
	interval := n.config.Heartbeat
	if r.Op == opChanges {
		interval, patience = 2*interval, patience+interval
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	a, err := n.config.Network.ask(ctx, n.catalog.Load().address(to), &r, interval)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the data node %s: %w", cmp.Or(to, "at the centre"), err)
	case a.Refusal != "":
		return nil, &Refusal{a.Refusal}
	case a.Trouble != "":
		return nil, fmt.Errorf("the data node %s: %s", cmp.Or(to, "at the centre"), a.Trouble)
	}
	return a, nil
}

func (n *Node) askOwner(ctx context.Context, e *entry, r request) (*answer, error) {
	r.Data, r.Revision = e.ID, e.Revision
	return n.ask(ctx, e.Owner, r, n.config.Patience)
}

// answer serves a request that came from a bus address.
func (n *Node) answer(ctx context.Context, address string, r *request) *answer {
	a, err := n.serve(ctx, address, r)
	if isRefusal(err) {
		return &answer{Refusal: err.Error()}
	}
	if err != nil {
		return &answer{Trouble: err.Error()}
	}
	return a
}

func (n *Node) serve(ctx context.Context, address string, r *request) (*answer, error) {
	c := n.catalog.Load()
	if r.Op == opDefined && address == bus.Centre {
		return &answer{}, n.pull(ctx, "")
	}
	if c.Sites[r.From].Address != address {
		return nil, fmt.Errorf("it knows of no data node %s at %s", r.From, address)
	}
	switch r.Op {
	case opDefined:
		return &answer{}, n.pull(ctx, r.From)
	case opStubs:
		err := n.reload()
		return n.catalog.Load().beyond(r.Known), err
	}
	e, err := n.authorise(ctx, r)
	if err != nil {
		return nil, err
	}
	if r.Op == opPiece {
		return n.servePiece(r)
	}
	return n.serveRows(ctx, e, r)
}

// authorise goes by the owner's own stub. If the asker's is newer and the root cannot give it, a refusal may yet pass.
func (n *Node) authorise(ctx context.Context, r *request) (*entry, error) {
	e := n.catalog.Load().entries[r.Data]
	if e == nil || e.Revision < r.Revision {
		_ = n.refresh(ctx)
		e = n.catalog.Load().entries[r.Data]
	}
	if e == nil || e.owned == nil {
		return nil, fmt.Errorf("it has yet to get the stub of %s", r.Data)
	}
	r.Selection.Documents = r.Selection.Documents || r.Op == opPiece
	err := e.Permit(r.From, r.Selection)
	if err != nil && e.Revision >= r.Revision {
		err = &Refusal{err.Error()}
	}
	return e, err
}

func (n *Node) servePiece(r *request) (*answer, error) {
	piece, err := table.Piece(n.db, r.Data, r.Document, r.Piece)
	if err == nil && piece == nil {
		err = refuse("%s holds no such document of %s", n.Name(), r.Data)
	}
	return &answer{Body: piece}, err
}

func (n *Node) serveRows(ctx context.Context, e *entry, r *request) (*answer, error) {
	a, arrived := new(answer), time.Now()
	err := n.await(ctx, e.ID, func() (_ bool, err error) {
		a.Waited = time.Since(arrived)
		a.Head, a.Epoch, err = e.owned.Head(n.db)
		a.Lost = r.Epoch != "" && r.Epoch != a.Epoch || max(r.Base, r.After) > a.Head
		return r.Op != opChanges || a.Lost || a.Head > r.After, err
	})
	span := r.span(a.Head)
	if a.Through = span.Through; err != nil || a.Lost || r.Op == opHead || span.After >= span.Through {
		return a, err
	}
	page, err := e.owned.Read(n.db, r.Selection, span)
	if errors.Is(err, table.ErrFilter) {
		err = &Refusal{err.Error()}
	}
	a.Body, a.More = page.Rows, page.More
	return a, err
}
