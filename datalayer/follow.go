package datalayer

import (
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"castile/datalayer/internal/table"
)

// follow keeps a replica current until ctx ends, and logs each change in why it cannot.
func (n *Node) follow(ctx context.Context, e *entry) {
	for reported := ""; ; {
		err := n.stream(ctx, e)
		if errors.Is(err, errLost) {
			n.config.Log.Warn("the owner has lost versions that the replica holds, so a new snapshot is taken", "data", e.ID)
			err = n.reset(ctx, e)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, table.ErrMoved) && err.Error() != reported {
			reported = err.Error()
			n.config.Log.Warn("a replica is falling behind", "data", e.ID, "error", err)
		}
		if !pause(ctx, n.config.Heartbeat, nil) {
			return
		}
	}
}

// reset empties a replica, unless another process has redefined it.
func (n *Node) reset(ctx context.Context, e *entry) error {
	defer n.changed.fire(e.ID)
	return n.db.Define(ctx, func(tx *table.Tx) error {
		if _, err := e.replica.Position(tx); err != nil {
			return err
		}
		return e.replica.Reset(tx)
	})
}

// An advance takes a replica from one position to the next.
type advance struct {
	from, to table.Position
	rows     []table.Row
}

// stream fetches a few pages ahead of the one being applied. Of several processes that follow one replica,
// all but one find that it has moved, and try again a heartbeat later.
func (n *Node) stream(ctx context.Context, e *entry) error {
	at, err := e.replica.Position(n.db)
	if err != nil {
		return err
	}
	c := &cursor{node: n, entry: e, selection: e.replica.Holds, at: at, pinned: at.Epoch != ""}
	advances := make(chan advance, 2)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer close(advances)
		for {
			a := advance{from: c.at}
			if a.rows, err = c.next(ctx); err != nil {
				return err
			}
			a.to = c.at
			select {
			case advances <- a:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	group.Go(func() error {
		for a := range advances {
			if err := n.apply(ctx, e, a); err != nil {
				return err
			}
			n.changed.fire(e.ID)
		}
		return nil
	})
	return group.Wait()
}

// apply copies documents first, so that a record in the replica always has its own.
func (n *Node) apply(ctx context.Context, e *entry, a advance) error {
	var arriving []*Document
	if e.replica.Holds.Documents {
		var err error
		if arriving, err = documentsIn(a.rows); err == nil {
			err = n.copyDocuments(ctx, e, arriving)
		}
		if err != nil {
			return err
		}
	}
	return n.db.Write(ctx, func(tx *table.Tx) error {
		gone, err := e.replica.Apply(tx, a.from, a.to, a.rows)
		if err != nil || !e.replica.Holds.Documents {
			return err
		}
		return removeDocuments(tx, e.ID, gone, a.rows)
	})
}

func documentsIn(rows []table.Row) (documents []*Document, err error) {
	for _, row := range rows {
		d, err := documentIn(row.Cells)
		if err != nil {
			return nil, err
		}
		if d != nil {
			documents = append(documents, d)
		}
	}
	return documents, nil
}

// removeDocuments removes those of the records that have gone, and of versions that a page both brought and replaced.
func removeDocuments(tx *table.Tx, data string, gone, page []table.Row) error {
	_, current := table.Newest(page)
	kept, err := documentsIn(current)
	if err != nil {
		return err
	}
	all, err := documentsIn(slices.Concat(gone, page))
	if err != nil {
		return err
	}
	unwanted := map[string]bool{}
	for _, d := range all {
		unwanted[d.ID] = true
	}
	for _, d := range kept {
		delete(unwanted, d.ID)
	}
	return tx.RemoveDocuments(data, slices.Collect(maps.Keys(unwanted)))
}

// copyDocuments fetches the pieces that the replica lacks, several to a transaction.
func (n *Node) copyDocuments(ctx context.Context, e *entry, documents []*Document) error {
	type place struct {
		document *Document
		at       int64
	}
	var places []place
	for _, d := range documents {
		for at := range d.pieces() {
			places = append(places, place{d, at})
		}
	}
	const piecesAtOnce = 16
	for batch := range slices.Chunk(places, piecesAtOnce) {
		var fetches errgroup.Group
		pieces := make([][]byte, len(batch))
		for i, p := range batch {
			fetches.Go(func() error {
				held, err := table.Piece(n.db, e.ID, p.document.ID, p.at)
				if held == nil && err == nil {
					pieces[i], err = n.fetchPiece(ctx, e, p.document, p.at)
				}
				return err
			})
		}
		err := fetches.Wait()
		if err == nil {
			err = n.db.Write(ctx, func(tx *table.Tx) (err error) {
				for i, p := range batch {
					if err == nil && pieces[i] != nil {
						err = tx.PutPiece(e.ID, p.document.ID, p.at, pieces[i])
					}
				}
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
