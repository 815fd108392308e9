package store

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"
)

// A JournalCall is a call that a task server has taken and has no outcome for.
type JournalCall struct {
	Position int64 // its place in the queue
	Service  string
	Body     []byte
	SendBy   time.Time // zero while it is queued
}

var (
	remember    = newBulk(3, `INSERT INTO journal (attempt, issued_at, position) VALUES ?`)
	takeCall    = newBulk(4, `INSERT INTO journal_calls (position, service, body, send_by) VALUES ?`)
	markSending = newBulk(4, `INSERT INTO journal_calls (position, service, body, send_by) VALUES ?
		ON CONFLICT (position) DO UPDATE SET send_by = excluded.send_by`)
	finishCall = newBulk(1, `DELETE FROM journal_calls WHERE position IN (?)`)
	keep       = newBulk(3, `INSERT INTO kept (kind, name, body) VALUES ? ON CONFLICT (kind, name) DO NOTHING`)
)

// Remember notes that an attempt has been dealt with. Its position is 0 if it was never taken.
func (b *Batch) Remember(attempt string, issued time.Time, position int64) {
	b.add(remember, attempt, issued.UnixMicro(), position)
}

// TakeCall adds a call, queued or already sending.
func (b *Batch) TakeCall(c JournalCall) {
	b.add(takeCall, c.Position, c.Service, c.Body, micros(c.SendBy))
	b.bytes += len(c.Body)
}

// MarkSending notes that a queued call may leave at any time up to sendBy.
func (b *Batch) MarkSending(position int64, sendBy time.Time) {
	b.add(markSending, position, "", []byte("-"), micros(sendBy))
}

// FinishCall removes a call whose outcome the same batch posts.
func (b *Batch) FinishCall(position int64) { b.add(finishCall, position) }

// Remembered returns the position of each of the attempts that the journal knows.
func (s *Store) Remembered(ctx context.Context, attempts []string) (map[string]int64, error) {
	if len(attempts) == 0 {
		return map[string]int64{}, nil
	}
	type row struct {
		attempt  string
		position int64
	}
	marks, args := make([]string, len(attempts)), make([]any, len(attempts))
	for i, attempt := range attempts {
		marks[i], args[i] = "$"+strconv.Itoa(i+1), attempt
	}
	rows, err := query(ctx, s, func(r *row) []any { return []any{&r.attempt, &r.position} },
		`SELECT attempt, position FROM journal WHERE attempt IN (`+strings.Join(marks, ", ")+`)`, args...)
	positions := make(map[string]int64, len(rows))
	for _, r := range rows {
		positions[r.attempt] = r.position
	}
	return positions, err
}

const selectJournalCalls = `SELECT position, service, body, send_by FROM journal_calls `

func journalCallColumns(c *JournalCall) []any {
	return []any{&c.Position, &c.Service, &c.Body, timeColumn{&c.SendBy}}
}

// JournalCall returns the call at a position, or ErrNotFound once it has an outcome.
func (s *Store) JournalCall(ctx context.Context, position int64) (JournalCall, error) {
	return queryOne(ctx, s, journalCallColumns, selectJournalCalls+`WHERE position = $1`, position)
}

// QueuedCalls returns the next calls in a service's queue.
func (s *Store) QueuedCalls(ctx context.Context, service string, after int64, limit int) ([]JournalCall, error) {
	return query(ctx, s, journalCallColumns,
		selectJournalCalls+`WHERE service = $1 AND position > $2 AND send_by IS NULL ORDER BY position LIMIT $3`, service, after, limit)
}

// SendingCalls returns every call that may have left.
func (s *Store) SendingCalls(ctx context.Context) ([]JournalCall, error) {
	return query(ctx, s, journalCallColumns, selectJournalCalls+`WHERE send_by IS NOT NULL`)
}

// QueueLengths counts the queued calls of each service.
func (s *Store) QueueLengths(ctx context.Context) (map[string]int, error) {
	return s.countBy(ctx, `SELECT service, count(*) FROM journal_calls WHERE send_by IS NULL GROUP BY service`)
}

func (s *Store) countBy(ctx context.Context, statement string, args ...any) (map[string]int, error) {
	type row struct {
		name  string
		count int
	}
	rows, err := query(ctx, s, func(r *row) []any { return []any{&r.name, &r.count} }, statement, args...)
	counts := make(map[string]int, len(rows))
	for _, r := range rows {
		counts[r.name] = r.count
	}
	return counts, err
}

// LastPosition returns the highest position that the journal holds.
func (s *Store) LastPosition(ctx context.Context) (int64, error) {
	return queryOne(ctx, s, itself[int64], `SELECT coalesce(max(position), 0) FROM
		(SELECT max(position) AS position FROM journal UNION ALL SELECT max(position) FROM journal_calls) AS highest`)
}

// NewestIssue returns the latest time of issue that the journal holds.
func (s *Store) NewestIssue(ctx context.Context) (time.Time, error) {
	return queryOne(ctx, s, func(t *time.Time) []any { return []any{timeColumn{t}} }, `SELECT max(issued_at) FROM journal`)
}

// OldestOpenCall returns the earliest time of issue among the calls that have no outcome, or latest if none is earlier.
func (s *Store) OldestOpenCall(ctx context.Context, latest time.Time) (time.Time, error) {
	return queryOne(ctx, s, func(t *time.Time) []any { return []any{timeColumn{t}} }, `SELECT coalesce((SELECT issued_at FROM journal
		WHERE issued_at < $1 AND EXISTS (SELECT 1 FROM journal_calls c WHERE c.position = journal.position) ORDER BY issued_at LIMIT 1), $1)`, micros(latest))
}

const horizonSetting = "journal-horizon"

// JournalHorizon returns the time before which the journal may have forgotten calls.
func (s *Store) JournalHorizon(ctx context.Context) (time.Time, error) {
	setting, err := s.Setting(ctx, horizonSetting)
	if err != nil || setting == "" {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, setting)
}

// PruneJournal forgets up to limit attempts that were issued before the horizon, and returns how many.
func (s *Store) PruneJournal(ctx context.Context, horizon time.Time, limit int) (pruned int64, err error) {
	err = s.transact(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, `DELETE FROM journal WHERE attempt IN (SELECT attempt FROM journal WHERE issued_at < $1
			AND NOT EXISTS (SELECT 1 FROM journal_calls c WHERE c.position = journal.position) LIMIT $2)`, horizon.UnixMicro(), limit)
		if err == nil {
			pruned, err = result.RowsAffected()
		}
		if err == nil && pruned > 0 {
			_, err = tx.ExecContext(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2)
				ON CONFLICT (name) DO UPDATE SET value = excluded.value`, horizonSetting, horizon.Format(time.RFC3339Nano))
		}
		return err
	})
	return pruned, err
}

// Keep stores something under a name, unless something is there already.
func (b *Batch) Keep(kind, name string, body []byte) { b.add(keep, kind, indexKey(name), body) }

// Replace stores something under a name, in place of what was there.
func (s *Store) Replace(ctx context.Context, kind, name string, body []byte) error {
	return s.exec(ctx, `INSERT INTO kept (kind, name, body) VALUES ($1, $2, $3) ON CONFLICT (kind, name) DO UPDATE SET body = excluded.body`,
		kind, indexKey(name), body)
}

// Kept returns what is stored under a name, or ErrNotFound.
func (s *Store) Kept(ctx context.Context, kind, name string) ([]byte, error) {
	return queryOne(ctx, s, itself[[]byte], `SELECT body FROM kept WHERE kind = $1 AND name = $2`, kind, indexKey(name))
}
