package store

import (
	"cmp"
	"context"
	"database/sql"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

// InboxKey is the same for every copy of a message.
func (e *Envelope) InboxKey() string { return indexKey(e.From + "/" + e.Kind + "/" + e.ID) }

// HeldKey is the same for every part of one sending.
func (e *Envelope) HeldKey() string { return e.From + "/" + e.Serial }

// Handled returns those of the keys that are in the inbox.
func (s *Store) Handled(ctx context.Context, keys []any) (map[string]bool, error) {
	handled := map[string]bool{}
	for some := range slices.Chunk(keys, 64) {
		found, err := query(ctx, s, itself[string], bulk{`SELECT key FROM inbox WHERE key IN ?`, len(some)}.forRows(1), some...)
		if err != nil {
			return nil, err
		}
		for _, key := range found {
			handled[key] = true
		}
	}
	return handled, nil
}

// A Receipt is the effect of one message: writes that are made only if the inbox does not know it yet.
type Receipt struct {
	Writes Batch
	// Applied is set by a Receive that succeeds, if this receipt's writes are the ones that were made.
	Applied bool

	key, sender, serial string
	mark                int64
}

// NewReceipt returns a receipt with no writes.
func NewReceipt(e *Envelope) *Receipt {
	return &Receipt{key: e.InboxKey(), sender: e.From, serial: e.Serial, mark: rand.Int64()} //nolint:gosec // no secret
}

// Receive commits receipts of distinct messages in one transaction. The inbox decides inside it, so of the
// processes that race with one message exactly one writes. After an error it may be called again.
func (s *Store) Receive(ctx context.Context, receipts []*Receipt) error {
	byKey := make(map[string]*Receipt, len(receipts))
	for _, r := range receipts {
		byKey[r.key], r.Applied = r, false
	}
	return s.transact(ctx, func(tx *sql.Tx) error {
		// Like any commit, it locks the row by which this server can be fenced.
		if writer, err := returning(ctx, tx, itself[int64], `UPDATE writers SET batch = batch WHERE id = $1 RETURNING id`, s.id); len(writer) == 0 {
			return cmp.Or(err, ErrFenced)
		}
		fresh, err := s.enterInbox(ctx, tx, byKey)
		if err != nil {
			return err
		}
		var all Batch
		for _, r := range receipts {
			if r.Applied = fresh[r.key]; r.Applied {
				for kind, args := range r.Writes.args {
					all.add(kind, args...)
				}
				continue
			}
			if err := tx.QueryRowContext(ctx, `SELECT mark = $2 FROM inbox WHERE key = $1`, r.key, r.mark).Scan(&r.Applied); err != nil {
				return err
			}
		}
		return s.writeBatchIn(ctx, tx, &all)
	})
}

const insertInbox = `INSERT INTO inbox (key, sender, serial, handled_at, mark) VALUES ? ON CONFLICT (key) DO NOTHING`

// enterInbox returns the keys that were new. It takes them in order, so that two transactions cannot deadlock.
func (s *Store) enterInbox(ctx context.Context, tx *sql.Tx, receipts map[string]*Receipt) (map[string]bool, error) {
	args, now := make([]any, 0, 5*len(receipts)), micros(time.Now())
	for _, key := range slices.Sorted(maps.Keys(receipts)) {
		r := receipts[key]
		args = append(args, key, r.sender, r.serial, now, r.mark)
	}
	fresh := make(map[string]bool, len(receipts))
	return fresh, s.inChunks(ctx, tx, bulk{insertInbox + ` RETURNING key`, 5}, args, func(statement *sql.Stmt, args []any) error {
		rows, err := statement.QueryContext(ctx, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var key string
			if err := rows.Scan(&key); err != nil {
				return err
			}
			fresh[key] = true
		}
		return rows.Err()
	})
}

// inChunks runs a bulk outside the Committer, whose prepared statements are its own.
func (s *Store) inChunks(ctx context.Context, tx *sql.Tx, b bulk, all []any, run func(*sql.Stmt, []any) error) (err error) {
	rowsAtOnce, prepared := 1, 0
	if s.postgres {
		rowsAtOnce = 64
	}
	var statement *sql.Stmt // closed with the transaction
	for args := range slices.Chunk(all, rowsAtOnce*b.width) {
		if prepared != len(args) {
			prepared = len(args)
			if statement, err = tx.PrepareContext(ctx, b.forRows(prepared/b.width)); err != nil { //nolint:sqlclosecheck // see above
				return err
			}
		}
		if err := run(statement, args); err != nil {
			return err
		}
	}
	return nil
}

// InboxSenders returns the nodes of whose messages the inbox knows some with a serial below the one given.
func (s *Store) InboxSenders(ctx context.Context, below string) ([]string, error) {
	// The recursion steps from sender to sender along the index, where DISTINCT would read all of it.
	return query(ctx, s, itself[string], `WITH RECURSIVE senders (name) AS (
			SELECT MIN(sender) FROM inbox
			UNION ALL SELECT (SELECT MIN(sender) FROM inbox WHERE sender > name) FROM senders WHERE name IS NOT NULL)
		SELECT name FROM senders WHERE EXISTS (SELECT 1 FROM inbox WHERE sender = name AND serial < $1)`, below)
}

// PruneInbox forgets a sender's messages that have a serial below the one given and were handled before a time,
// except those of which a copy is held. It also drops parts that came again after their message was released.
func (s *Store) PruneInbox(ctx context.Context, sender, below string, before time.Time) error {
	if err := s.exec(ctx, `DELETE FROM held WHERE EXISTS (SELECT 1 FROM inbox WHERE inbox.key = held.key)`); err != nil {
		return err
	}
	const atOnce = 2000
	for removed := int64(atOnce); removed == atOnce; {
		err := s.transact(ctx, func(tx *sql.Tx) error {
			result, err := tx.ExecContext(ctx, `DELETE FROM inbox WHERE key IN (
				SELECT key FROM inbox i WHERE sender = $1 AND serial < $2 AND handled_at < $3
				AND NOT EXISTS (SELECT 1 FROM held WHERE held.key = i.sender || '/' || i.serial) LIMIT $4)`,
				sender, text(below), micros(before), atOnce)
			if err == nil {
				removed, err = result.RowsAffected()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

var (
	addHeld      = newBulk(11, `INSERT INTO held (key, due_at, attempts, `+envelopeColumns+`) VALUES ? ON CONFLICT (key, part) DO NOTHING`)
	removeHeld   = newBulk(1, `DELETE FROM held WHERE key IN (?)`)
	markReleased = newBulk(5, insertInbox)
)

// Hold keeps an envelope until its message is whole and due.
func (b *Batch) Hold(e *Envelope, due time.Time) {
	b.addEnvelope(addHeld, e, e.HeldKey(), micros(due), 0)
}

// ReleaseHeld removes every part of a message that has been handled.
func (b *Batch) ReleaseHeld(e *Envelope) {
	b.add(removeHeld, e.HeldKey())
	if e.Parts > 1 {
		b.add(markReleased, e.HeldKey(), e.From, e.Serial, micros(time.Now()), 0)
	}
}

// PostponeHeld sets when a held message is next due.
func (s *Store) PostponeHeld(ctx context.Context, e *Envelope, due time.Time) error {
	return s.exec(ctx, `UPDATE held SET due_at = $2 WHERE key = $1 AND part = 0`, e.HeldKey(), micros(due))
}

// A Held is a whole message, without its payload, whose turn has come.
type Held struct {
	Envelope
	Attempts int
}

// ClaimHeld returns some whole messages that are due, and makes them due again at until, in case this process dies.
func (s *Store) ClaimHeld(ctx context.Context, now, until time.Time) (claimed []Held, err error) {
	const due = `SELECT key FROM held h WHERE part = 0 AND due_at <= $1
		AND parts = (SELECT COUNT(*) FROM held WHERE key = h.key) ORDER BY due_at LIMIT 64`
	if some, err := exists(queryOne(ctx, s, func(*int) []any { return []any{new(string)} }, due, micros(now))); !some {
		return nil, err
	}
	err = s.transact(ctx, func(tx *sql.Tx) error {
		claimed, err = returning(ctx, tx, func(h *Held) []any {
			return []any{&h.From, &h.To, &h.Kind, &h.ID, &h.Serial, &h.Parts, &h.Attempts}
		}, `UPDATE held SET due_at = $2, attempts = attempts + 1 WHERE part = 0 AND due_at <= $1 AND key IN (`+due+`)
			RETURNING sender, recipient, kind, id, serial, parts, attempts`, micros(now), micros(until))
		return err
	})
	return claimed, err
}

// LoadHeld joins the parts of a held message into its Payload. It fails with ErrNotFound if they have been released.
func (s *Store) LoadHeld(ctx context.Context, e *Envelope) error {
	for part := range e.Parts {
		payload, err := queryOne(ctx, s, itself[[]byte], `SELECT payload FROM held WHERE key = $1 AND part = $2`, e.HeldKey(), part)
		if err != nil {
			return err
		}
		if part == 0 {
			e.Payload = make([]byte, 0, e.Parts*len(payload))
		}
		e.Payload = append(e.Payload, payload...)
	}
	return nil
}
