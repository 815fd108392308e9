package store

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"time"
)

// A Custody is one term for which a task server has a work item.
type Custody struct {
	Item
	Term   int64
	Server string
	Open   bool
	DoneBy string // who completed the item in this term
}

var (
	beginCustody = newBulk(7, `INSERT INTO work_custody (instance, number, term, server, state, done_by, at) VALUES ?`)
	tellCustody  = newBulk(3, `UPDATE work_custody SET state = 'told' WHERE (instance, number, term) IN (?)`)
	keepResult   = newBulk(3, `INSERT INTO work_results (id, person, body) VALUES ? ON CONFLICT (id) DO UPDATE SET body = excluded.body`)
	dropResult   = newBulk(1, `DELETE FROM work_results WHERE id IN (?)`)
)

// BeginCustody notes that an item is handed to a task server.
func (b *Batch) BeginCustody(i Item, term int64, server string) {
	b.add(beginCustody, i.Instance, i.Number, term, server, "open", "", time.Now().UnixMicro())
}

// EndCustody ends an item's open term, if it has one. doneBy is empty unless someone completed it.
func (b *Batch) EndCustody(i Item, doneBy string) {
	b.add(endCustody, i.Instance, i.Number, text(doneBy), time.Now().UnixMicro())
}

// TellCustody notes that the same batch tells the task server that its term is over.
func (b *Batch) TellCustody(c Custody) { b.add(tellCustody, c.Instance, c.Number, c.Term) }

const selectCustody = `SELECT instance, number, term, server, state = 'open', done_by FROM work_custody `

func custodyColumns(c *Custody) []any {
	return []any{&c.Instance, &c.Number, &c.Term, &c.Server, &c.Open, &c.DoneBy}
}

// Custody returns one term of an item, or ErrNotFound.
func (s *Store) Custody(ctx context.Context, i Item, term int64) (Custody, error) {
	return queryOne(ctx, s, custodyColumns, selectCustody+`WHERE instance = $1 AND number = $2 AND term = $3`, text(i.Instance), i.Number, term)
}

// UntoldCustodies returns terms that are over without their task servers having been told.
func (s *Store) UntoldCustodies(ctx context.Context, limit int) ([]Custody, error) {
	return query(ctx, s, custodyColumns, selectCustody+`WHERE state = 'over' LIMIT `+strconv.Itoa(limit))
}

// ForgetCustodies forgets, at the centre, the terms that ended before a time.
func (s *Store) ForgetCustodies(ctx context.Context, before time.Time) error {
	return s.exec(ctx, `DELETE FROM work_custody WHERE state = 'told' AND at < $1`, before.UnixMicro())
}

// StampWorkItem puts w in the place of an item, or with nil removes it, unless that stamp or a higher one came earlier.
func (s *Store) StampWorkItem(ctx context.Context, i Item, stamp int64, w *WorkItem) error {
	err := s.transact(ctx, func(tx *sql.Tx) error {
		err := updateOrStale(ctx, tx, `INSERT INTO work_stamps (instance, number, stamp, at) VALUES ($1, $2, $3, $4) ON CONFLICT (instance, number)
			DO UPDATE SET stamp = excluded.stamp, at = excluded.at WHERE work_stamps.stamp < excluded.stamp`, i.Instance, i.Number, stamp, time.Now().UnixMicro())
		if err == nil {
			err = s.writeIn(ctx, tx, func(b *Batch) { b.RemoveWorkItem(i) })
		}
		if err != nil || w == nil {
			return err
		}
		w.Revision = stamp << 32 // beyond any that the item it replaces was read with
		return s.writeIn(ctx, tx, func(b *Batch) { b.AddWorkItem(w) })
	})
	if errors.Is(err, ErrStale) {
		return nil
	}
	return err
}

// ForgetStamps forgets, at a task server, the stamps and doers from before a time.
func (s *Store) ForgetStamps(ctx context.Context, before time.Time) error {
	return errors.Join(s.exec(ctx, `DELETE FROM work_stamps WHERE at < $1`, before.UnixMicro()),
		s.exec(ctx, `DELETE FROM work_doers WHERE at < $1`, before.UnixMicro()))
}

// writeIn adds a batch's writes to a transaction that is not the Committer's.
func (s *Store) writeIn(ctx context.Context, tx *sql.Tx, fill func(*Batch)) error {
	var b Batch
	fill(&b)
	return s.writeBatchIn(ctx, tx, &b)
}

func (s *Store) writeBatchIn(ctx context.Context, tx *sql.Tx, b *Batch) error {
	for kind, args := range b.args {
		err := s.inChunks(ctx, tx, bulks[kind], args, func(statement *sql.Stmt, args []any) error {
			_, err := statement.ExecContext(ctx, args...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// KeepWorkResult stores a person's result, in place of any with that id.
func (b *Batch) KeepWorkResult(id, person string, body []byte) {
	b.add(keepResult, indexKey(id), text(person), body)
}

// DropWorkResult forgets a result.
func (b *Batch) DropWorkResult(id string) { b.add(dropResult, indexKey(id)) }

// WorkResults returns a page of one person's results, or for "" of everyone's, by id.
func (s *Store) WorkResults(ctx context.Context, person, after string, limit int) ([][]byte, error) {
	var f filter
	f.match("person", person)
	f.require("id > ?", text(after))
	return query(ctx, s, itself[[]byte], `SELECT body FROM work_results`+f.where()+` ORDER BY id LIMIT `+strconv.Itoa(limit), f.args...)
}
