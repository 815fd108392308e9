package table

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"castile/datalayer/schema"
	"castile/internal/wire"
)

// ErrMoved is the error for a replica that is not where, or what, the caller took it to be.
var ErrMoved = errors.New("the replica has moved on")

// A Position says what a replica holds. Once Reached is at Base or beyond, that is exactly the owner's matching records as of Reached.
type Position struct {
	Epoch         string // the owner's; empty before the first page
	Base, Reached int64
	// CurrentAt is the last time, in Unix microseconds, at which the owner is known to have had nothing newer.
	CurrentAt int64
}

// Whole reports whether the snapshot is complete.
func (p Position) Whole() bool { return p.Epoch != "" && p.Reached >= p.Base }

// A Replica is the table of a subscription.
type Replica struct {
	layout
	Holds schema.Selection
	shape string
}

// Replica returns the table that holds a selection.
func (db *DB) Replica(d *schema.Declaration, s schema.Selection) (*Replica, error) {
	text, err := wire.Marshal(s)
	return &Replica{layout{db.postgres, d, d.RecordType(), s.Fields, s.Documents}, s, fmt.Sprintf("%x", sha256.Sum256(text))}, err
}

// RemoveReplica removes a replica and its documents, if there is one.
func (tx *Tx) RemoveReplica(data string) error {
	if err := tx.exec(`DELETE FROM castile_replicas WHERE data = $1`, data); err != nil {
		return err
	}
	if err := tx.exec(`DELETE FROM castile_pieces WHERE data = $1`, data); err != nil {
		return err
	}
	return tx.exec("DROP TABLE IF EXISTS " + quote(replica+"_"+data))
}

// Install keeps a table that holds the same selection, and otherwise starts afresh.
func (r *Replica) Install(tx *Tx) error {
	at, err := r.Position(tx)
	if errors.Is(err, ErrMoved) {
		return r.Reset(tx)
	}
	if err != nil || !at.Whole() {
		return err
	}
	return r.indexCurrent(tx, replica)
}

// Reset empties the replica, so that it takes a new snapshot.
func (r *Replica) Reset(tx *Tx) error {
	if err := tx.RemoveReplica(r.data.ID); err != nil {
		return err
	}
	if err := tx.exec(`INSERT INTO castile_replicas (data, shape) VALUES ($1, $2)`, r.data.ID, r.shape); err != nil {
		return err
	}
	return r.create(tx, replica)
}

// Position returns how far the replica has come.
func (r *Replica) Position(from Reader) (p Position, err error) {
	moved := ErrMoved
	err = each(from, `SELECT epoch, base, reached, current_at FROM castile_replicas WHERE data = $1 AND shape = $2`,
		[]any{r.data.ID, r.shape}, []any{&p.Epoch, &p.Base, &p.Reached, &p.CurrentAt}, func() { moved = nil })
	if err != nil {
		return p, err
	}
	return p, moved
}

// Apply takes the replica from one position to another, by the rows between them. Unless the replica is at from,
// it returns ErrMoved, so that a page applied twice, late or by two processes changes nothing.
// It returns the records that were replaced or have left, with no cell but their document.
func (r *Replica) Apply(tx *Tx, from, to Position, rows []Row) (gone []Row, err error) {
	if r.postgres { // a crash takes back the position with the rows, and they are fetched again
		if err := tx.exec(`SET LOCAL synchronous_commit = off`); err != nil {
			return nil, err
		}
	}
	moved := ErrMoved
	err = each(tx, `UPDATE castile_replicas SET epoch = $1, base = $2, reached = $3, current_at = $4
		WHERE data = $5 AND shape = $6 AND epoch = $7 AND base = $8 AND reached = $9 RETURNING 1`,
		[]any{to.Epoch, to.Base, to.Reached, to.CurrentAt, r.data.ID, r.shape, from.Epoch, from.Base, from.Reached}, []any{new(int)}, func() { moved = nil })
	if err != nil {
		return nil, err
	}
	if moved != nil {
		return nil, moved
	}
	if from.Whole() {
		var instances []string
		instances, rows = Newest(rows)
		if gone, err = r.take(tx, replica, instances, schema.Selection{Documents: r.documents}); err != nil {
			return nil, err
		}
	}
	if err := r.write(tx, replica, rows, nil); err != nil {
		return nil, err
	}
	// Indexing a whole snapshot at once is much quicker than row by row.
	if to.Whole() && !from.Whole() {
		return nil, r.indexCurrent(tx, replica)
	}
	return gone, nil
}

// Newest returns the instances that rows change, and the last version of each if that matches.
func Newest(rows []Row) (instances []string, kept []Row) {
	seen := make(map[string]bool, len(rows))
	for _, row := range slices.Backward(rows) {
		if !seen[row.Instance] {
			seen[row.Instance], instances = true, append(instances, row.Instance)
			if row.Matches {
				kept = append(kept, row)
			}
		}
	}
	return instances, kept
}

// Read returns a page of a selection that the replica covers, and the position at which it was read.
// A span that has only a Limit gives any of the records, in no order.
func (r *Replica) Read(from Reader, s schema.Selection, span Span) (p Page, at Position, err error) {
	matches, st, err := r.where(s.Filter)
	if err != nil {
		return p, at, err
	}
	order := ""
	if span.Through > 0 {
		matches, order = matches+" AND version > "+st.bind(span.After)+" AND version <= "+st.bind(span.Through), " ORDER BY version"
	}
	// One statement sees the position and the rows at one moment.
	text := fmt.Sprintf(`SELECT epoch, base, reached, current_at, found.* FROM castile_replicas
		LEFT JOIN (SELECT %s FROM %s WHERE %s LIMIT %d) AS found ON TRUE WHERE data = %s AND shape = %s%s`,
		r.selected(s, ""), r.table(replica), matches+order, span.Limit, st.bind(r.data.ID), st.bind(r.shape), order)
	p, err = page(from, text, st.args, Width(s), span.Limit, &at.Epoch, &at.Base, &at.Reached, &at.CurrentAt)
	if len(p.Rows) > 0 && p.Rows[0] == 0 { // the join's row of NULLs
		p.Rows = nil
	}
	return p, at, err
}

// Records returns what the replica holds of some instances.
func (r *Replica) Records(from Reader, instances []string) ([]Row, error) {
	st := &statement{postgres: r.postgres}
	return r.collect(from, "SELECT "+r.selected(r.Holds, "")+" FROM "+r.table(replica)+" WHERE "+st.in(schema.InstanceKey, instances), st, r.Holds)
}

// Count returns the number of records in the replica.
func (r *Replica) Count(from Reader) (count int64, err error) {
	err = one(from, "SELECT count(*) FROM "+r.table(replica), nil, &count)
	return count, err
}
