package store

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"time"
	"unicode"
)

// A Place is where a work item stands in any queue: by priority, the lowest first, then by age.
type Place struct {
	Priority int
	OpenedAt time.Time
	Item
}

// A WorkItem is an open task or decision.
type WorkItem struct {
	Place
	Process, Activity string
	Revision          int64
	Pending           bool
	Summary           []byte
	Detail            []byte   // never changes; only WorkItem reads it
	Queues            []string // written, never read

	// Also commits with a revision that is not stale, and Done follows it. Either may be nil.
	Also func(*Batch)
	Done func()
}

const placeColumns = `instance, number, process, activity, priority, opened_at`

var (
	addWorkItem    = newBulk(10, `INSERT INTO work_items (`+placeColumns+`, revision, pending, summary, detail) VALUES ? ON CONFLICT DO NOTHING`)
	queueWork      = newBulk(7, `INSERT INTO work_queues (`+placeColumns+`, queue) VALUES ? ON CONFLICT DO NOTHING`)
	removeWorkItem = newBulk(2, `DELETE FROM work_items WHERE (instance, number) IN (?)`)
	unqueueWork    = newBulk(2, `DELETE FROM work_queues WHERE (instance, number) IN (?)`)
	// It follows removeWorkItem, which waits for whoever is handing the item out.
	endCustody = newBulk(4, `UPDATE work_custody SET state = 'over', done_by = v.column3, at = CAST(v.column4 AS BIGINT) FROM (VALUES ?) AS v
		WHERE instance = v.column1 AND number = CAST(v.column2 AS BIGINT) AND state || '' = 'open'`)
	addDoer     = newBulk(5, `INSERT INTO work_doers (instance, number, step, person, at) VALUES ?`)
	forgetDoers = newBulk(1, `DELETE FROM work_doers WHERE instance IN (?)`)
)

func (w *WorkItem) placed(more ...any) []any {
	return append([]any{w.Instance, w.Number, indexKey(w.Process), indexKey(w.Activity), w.Priority, w.OpenedAt.UnixMicro()}, more...)
}

// AddWorkItem puts an item in its queues.
func (b *Batch) AddWorkItem(w *WorkItem) {
	b.add(addWorkItem, w.placed(w.Revision, w.Pending, w.Summary, w.Detail)...)
	b.bytes += len(w.Summary) + len(w.Detail)
	for _, queue := range w.Queues {
		b.add(queueWork, w.placed(text(queue))...)
	}
}

// RemoveWorkItem takes an item out of every queue.
func (b *Batch) RemoveWorkItem(i Item) {
	b.add(removeWorkItem, i.Instance, i.Number)
	b.add(unqueueWork, i.Instance, i.Number)
}

// ReviseWorkItem stores an item's new summary, priority and queues. It returns ErrStale unless the item still has
// the revision that it was read with, so of two who change it at once, on whatever node, one wins.
func (s *Store) ReviseWorkItem(ctx context.Context, w *WorkItem) error {
	err := s.transact(ctx, func(tx *sql.Tx) error { return s.reviseWorkItem(ctx, tx, w) })
	if err == nil && w.Done != nil {
		w.Done()
	}
	return err
}

// ReviseWorkItems is ReviseWorkItem for many, of which it skips those that are stale.
func (s *Store) ReviseWorkItems(ctx context.Context, items []*WorkItem) error {
	var done []func()
	err := s.transact(ctx, func(tx *sql.Tx) error {
		done = nil
		for _, w := range items {
			switch err := s.reviseWorkItem(ctx, tx, w); {
			case err == nil && w.Done != nil:
				done = append(done, w.Done)
			case err != nil && !errors.Is(err, ErrStale):
				return err
			}
		}
		return nil
	})
	for i := 0; i < len(done) && err == nil; i++ {
		done[i]()
	}
	return err
}

func (s *Store) reviseWorkItem(ctx context.Context, tx *sql.Tx, w *WorkItem) error {
	err := updateOrStale(ctx, tx, `UPDATE work_items SET revision = revision + 1, priority = $1, pending = $2, summary = $3
		WHERE instance = $4 AND number = $5 AND revision = $6`, w.Priority, w.Pending, w.Summary, w.Instance, w.Number, w.Revision)
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, bulks[unqueueWork].forRows(1), w.Instance, w.Number); err != nil {
		return err
	}
	for _, queue := range w.Queues {
		if _, err := tx.ExecContext(ctx, bulks[queueWork].forRows(1), w.placed(text(queue))...); err != nil {
			return err
		}
	}
	if w.Also == nil {
		return nil
	}
	return s.writeIn(ctx, tx, w.Also)
}

const summaryColumns = `w.instance, w.number, w.priority, w.opened_at, w.revision, w.pending, w.summary`

func summarised(w *WorkItem) []any {
	return []any{&w.Instance, &w.Number, &w.Priority, timeColumn{&w.OpenedAt}, &w.Revision, &w.Pending, &w.Summary}
}

// WorkItem returns one item with its detail, or ErrNotFound.
func (s *Store) WorkItem(ctx context.Context, i Item) (WorkItem, error) {
	return queryOne(ctx, s, func(w *WorkItem) []any { return append(summarised(w), &w.Detail) },
		`SELECT `+summaryColumns+`, w.detail FROM work_items w WHERE instance = $1 AND number = $2`, text(i.Instance), i.Number)
}

// PendingWorkItems returns some of the items that are pending.
func (s *Store) PendingWorkItems(ctx context.Context, limit int) ([]WorkItem, error) {
	return query(ctx, s, summarised, `SELECT `+summaryColumns+` FROM work_items w WHERE pending ORDER BY instance, number LIMIT `+strconv.Itoa(limit))
}

// QueueFilter selects a page of a queue. An empty field selects all.
type QueueFilter struct {
	Instance, Process, Activity string
	After                       *Place
	Limit                       int
}

// WorkQueue returns a page of one queue, in order.
func (s *Store) WorkQueue(ctx context.Context, queue string, want QueueFilter) ([]WorkItem, error) {
	var f filter
	if want.Instance == "" {
		f.match("queue", queue)
	} else { // an expression keeps SQLite from walking the whole queue in order to save a sort
		f.match("queue || ''", queue)
		f.match("instance", want.Instance)
	}
	f.match("process", indexKey(want.Process))
	f.match("activity", indexKey(want.Activity))
	if after := want.After; after != nil {
		f.require("(priority, opened_at, instance, number) > (?, ?, ?, ?)", after.Priority, after.OpenedAt.UnixMicro(), text(after.Instance), after.Number)
	}
	const order = ` ORDER BY q.priority, q.opened_at, q.instance, q.number`
	return query(ctx, s, summarised, `SELECT `+summaryColumns+` FROM (
			SELECT priority, opened_at, instance, number FROM work_queues q`+f.where()+order+` LIMIT `+strconv.Itoa(want.Limit)+`
		) q CROSS JOIN work_items w WHERE w.instance = q.instance AND w.number = q.number`+order, f.args...)
}

// WorkQueues names the queues with a prefix that hold anything, with one step of the index for each.
func (s *Store) WorkQueues(ctx context.Context, prefix string) ([]string, error) {
	return query(ctx, s, itself[string], `WITH RECURSIVE found (queue) AS (
			SELECT min(queue) FROM work_queues WHERE queue >= $1
			UNION ALL
			SELECT (SELECT min(queue) FROM work_queues q WHERE q.queue > found.queue) FROM found WHERE queue < $2
		) SELECT queue FROM found WHERE queue < $2`, prefix, prefix+string(unicode.MaxRune))
}

// A Doer is someone who did a step. With a Number, they have only set about completing that item.
type Doer struct {
	Item
	Step, Person string
	At           time.Time
}

func (d Doer) row() []any {
	return []any{d.Instance, d.Number, text(d.Step), text(d.Person), d.At.UnixMicro()}
}

// AddDoer remembers who did a step.
func (b *Batch) AddDoer(d Doer) { b.add(addDoer, d.row()...) }

// ForgetDoers forgets who did an instance's steps.
func (b *Batch) ForgetDoers(instance string) { b.add(forgetDoers, instance) }

// AddDoer is Batch.AddDoer at once.
func (s *Store) AddDoer(ctx context.Context, d Doer) error {
	return s.exec(ctx, bulks[addDoer].forRows(1), d.row()...)
}

// RemoveDoer undoes AddDoer.
func (s *Store) RemoveDoer(ctx context.Context, d Doer) error {
	return s.exec(ctx, `DELETE FROM work_doers WHERE instance = $1 AND number = $2 AND step = $3 AND person = $4 AND at = $5`, d.row()...)
}

// Doers returns who did an instance's steps, the earliest first.
func (s *Store) Doers(ctx context.Context, instance string) ([]Doer, error) {
	return query(ctx, s, func(d *Doer) []any { return []any{&d.Instance, &d.Number, &d.Step, &d.Person, timeColumn{&d.At}} },
		`SELECT instance, number, step, person, at FROM work_doers WHERE instance = $1 ORDER BY at`, instance)
}
