package store

import (
	"context"
	"database/sql"
	"slices"
	"strconv"
	"time"
)

// A Notice is an incident that one recipient has yet to be told of.
type Notice struct {
	Recipient string
	Item
	Kind, Process, Activity string
	OpenedAt                time.Time
}

const noticeColumns = `recipient, instance, number, kind, process, activity, opened_at`

var (
	addNotice    = newBulk(7, `INSERT INTO notices (`+noticeColumns+`) VALUES ? ON CONFLICT DO NOTHING`)
	removeNotice = bulk{`DELETE FROM notices WHERE (recipient, instance, number) IN (?)`, 3}
)

// AddNotice queues a notice.
func (b *Batch) AddNotice(n Notice) {
	b.add(addNotice, text(n.Recipient), n.Instance, n.Number, n.Kind, n.Process, n.Activity, micros(n.OpenedAt))
}

// NoticeRecipients returns those for whom notices wait.
func (s *Store) NoticeRecipients(ctx context.Context) ([]string, error) {
	return query(ctx, s, itself[string], `SELECT DISTINCT recipient FROM notices`)
}

// Notices returns those that wait for a recipient, oldest instance first.
func (s *Store) Notices(ctx context.Context, recipient string, limit int) ([]Notice, error) {
	return query(ctx, s, func(n *Notice) []any {
		return []any{&n.Recipient, &n.Instance, &n.Number, &n.Kind, &n.Process, &n.Activity, timeColumn{&n.OpenedAt}}
	}, `SELECT `+noticeColumns+` FROM notices WHERE recipient = $1 ORDER BY instance, number LIMIT `+strconv.Itoa(limit), recipient)
}

// RemoveNotices forgets notices that have been delivered.
func (s *Store) RemoveNotices(ctx context.Context, notices []Notice) error {
	// Rows share a statement to save round trips, of which SQLite has none.
	rowsAtOnce := 1
	if s.postgres {
		rowsAtOnce = 64
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		for some := range slices.Chunk(notices, rowsAtOnce) {
			var keys []any
			for _, n := range some {
				keys = append(keys, n.Recipient, n.Instance, n.Number)
			}
			if _, err := tx.ExecContext(ctx, removeNotice.forRows(len(some)), keys...); err != nil {
				return err
			}
		}
		return nil
	})
}
