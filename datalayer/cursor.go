package datalayer

import (
	"cmp"
	"context"
	"time"

	"castile/datalayer/internal/table"
	"castile/datalayer/schema"
)

// A cursor pages through a selection. It is the one mechanism behind every way of reading.
type cursor struct {
	node      *Node
	entry     *entry
	selection schema.Selection
	at        table.Position
	pinned    bool // at.Base is set
	local     bool // the replica covers the selection, and is read for as long as it stays at the base
	limit     int
	window    int64
	page      table.Packed // the last
}

var errLost = &Refusal{"the owner does not have those versions; its database may have been replaced or restored"}

// next returns the next page of the snapshot, or once that is whole, of the changes since. It may be empty.
func (c *cursor) next(ctx context.Context) ([]table.Row, error) {
	sent, after := time.Now(), c.at.Reached
	a, err := c.fetch(ctx)
	if err != nil {
		return nil, err
	}
	if a.Lost {
		return nil, errLost
	}
	rows, err := table.Packed(a.Body).Rows(table.Width(c.selection))
	if err != nil {
		return nil, err
	}
	if !c.pinned {
		c.pinned, c.at.Base = true, a.Through
	}
	c.at.Epoch, c.at.Reached, c.page = a.Epoch, a.Through, a.Body
	if a.More && len(rows) > 0 {
		c.at.Reached = rows[len(rows)-1].Version
	}
	if c.at.Reached == a.Head {
		c.at.CurrentAt = sent.Add(a.Waited).UnixMicro() // by this machine's clock alone, and never too late
	}
	// A database may read all the rows asked for, and sort all the versions in the span, before it gives the first.
	// Asking for little more than a page takes keeps the work in step with the records.
	if c.window = 2 * (c.at.Reached - after); len(rows) > 0 {
		for c.limit = maxPageRows; c.limit > 1 && c.limit*(len(c.page)/len(rows)) > table.PageBytes; {
			c.limit /= 2
		}
	}
	return rows, nil
}

func (c *cursor) fetch(ctx context.Context) (*answer, error) {
	r := request{Op: opRead, Selection: c.selection, Pinned: c.pinned, Epoch: c.at.Epoch,
		Base: c.at.Base, After: c.at.Reached, Limit: cmp.Or(c.limit, inlineRows), Window: c.window}
	if c.at.Whole() {
		r.Op = opChanges
	}
	if c.local {
		span := r.span(r.Base)
		page, at, err := c.entry.replica.Read(c.node.db, c.selection, span)
		if c.local = err == nil && at.Whole() && at.Epoch == r.Epoch && at.Reached == r.Base; c.local {
			return &answer{Epoch: at.Epoch, Through: span.Through, More: page.More, Body: page.Rows}, nil
		}
	}
	return c.node.askOwner(ctx, c.entry, r)
}
