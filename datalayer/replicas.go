package datalayer

import (
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"castile/datalayer/internal/table"
)

// Lag says how far a replica is behind its owner.
type Lag struct {
	Data, Owner string
	// Reached is the version that the replica has come to, and Head the owner's newest.
	Reached, Head int64
	// Filling says that the snapshot is still being copied, so that reads go to the owner.
	Filling bool
	// CurrentAt is when the replica was last known to lack nothing; zero if never.
	CurrentAt time.Time
	// Trouble says why Head is unknown.
	Trouble string
}

// Lags returns the lag of each of this node's replicas, in order of data id.
func (n *Node) Lags(ctx context.Context) ([]Lag, error) {
	var lags []Lag
	entries := n.catalog.Load().entries
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		e := entries[id]
		if e.replica == nil {
			continue
		}
		at, err := e.replica.Position(n.db)
		if err != nil {
			return nil, err
		}
		lag := Lag{Data: id, Owner: e.Owner, Reached: at.Reached, Filling: !at.Whole()}
		if at.CurrentAt > 0 {
			lag.CurrentAt = time.UnixMicro(at.CurrentAt)
		}
		if a, err := n.ask(ctx, e.Owner, request{Op: opHead, Data: id, Revision: e.Revision}, n.briefly()); err != nil {
			lag.Trouble = err.Error()
		} else {
			lag.Head = a.Head
		}
		lags = append(lags, lag)
	}
	return lags, nil
}

// A Verdict compares a replica with its owner's records as of the version that the replica had reached.
type Verdict struct {
	Version, Records int64
	// Altered counts records whose fields or document differ, and Extra those that should not be there.
	Missing, Altered, Extra int64
	// Examples are the instances of the first few that are missing or altered.
	Examples []string
}

// Sound reports whether no difference was found.
func (v *Verdict) Sound() bool { return v.Missing+v.Altered+v.Extra == 0 }

func (n *Node) subscribed(data string) (*entry, error) {
	e, err := n.catalog.Load().entry(data)
	if err == nil && e.replica == nil {
		err = refuse("%s has no replica of %s", n.Name(), data)
	}
	return e, err
}

// Verify compares every record and document of a replica with the owner's, while replication goes on.
func (n *Node) Verify(ctx context.Context, data string) (*Verdict, error) {
	e, err := n.subscribed(data)
	if err != nil {
		return nil, err
	}
	v := new(Verdict)
	err = n.db.Snapshot(ctx, func(tx *table.Tx) error {
		at, err := e.replica.Position(tx)
		if err != nil {
			return err
		}
		if !at.Whole() {
			return refuse("the replica of %s is still being filled; verify it once it is whole", data)
		}
		// From here on the table is in use, so a repair waits to replace it.
		held, err := e.replica.Count(tx)
		if err != nil {
			return err
		}
		v.Version = at.Reached
		for c := n.cursorAt(e, pin{data, e.replica.Holds, at.Epoch, at.Reached}); !c.at.Whole(); {
			rows, err := c.next(ctx)
			if err == nil {
				err = v.compare(tx, e, rows)
			}
			if err != nil {
				return err
			}
		}
		v.Extra = held - (v.Records - v.Missing)
		return nil
	})
	return v, err
}

func (v *Verdict) compare(tx *table.Tx, e *entry, owners []table.Row) error {
	instances, _ := table.Newest(owners)
	held, err := e.replica.Records(tx, instances)
	if err != nil {
		return err
	}
	copies := make(map[string]table.Row, len(held))
	for _, row := range held {
		copies[row.Instance] = row
	}
	for _, row := range owners {
		v.Records++
		switch twin, found := copies[row.Instance]; {
		case !found:
			v.Missing++
		case twin.Version != row.Version || !slices.Equal(twin.Cells, row.Cells) || e.replica.Holds.Documents && !holdsDocument(tx, row):
			v.Altered++
		default:
			continue
		}
		if len(v.Examples) < 10 {
			v.Examples = append(v.Examples, row.Instance)
		}
	}
	return nil
}

func holdsDocument(tx *table.Tx, row table.Row) bool {
	d, err := documentIn(row.Cells)
	if err == nil && d != nil {
		err = d.copy(io.Discard, func(at int64) ([]byte, error) { return table.Piece(tx, d.Data, d.ID, at) })
	}
	return err == nil
}

// Repair rebuilds a replica from a new snapshot, and returns once that is whole. Reads go to the owner meanwhile.
// It leaves the replica alone unless the owner answers.
func (n *Node) Repair(ctx context.Context, data string) error {
	e, err := n.subscribed(data)
	if err != nil {
		return err
	}
	if _, err := n.askOwner(ctx, e, request{Op: opHead, Selection: e.replica.Holds}); err != nil {
		return err
	}
	err = n.reset(ctx, e)
	for whole := false; err == nil && !whole; {
		err = n.await(ctx, data, func() (bool, error) {
			at, err := e.replica.Position(n.db)
			whole = at.Whole()
			return whole, err
		})
	}
	return err
}
