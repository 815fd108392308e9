package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// An Envelope is a message between nodes, or one part of a large one.
type Envelope struct {
	From, To, Kind, ID string
	// Serial is unique to one sending, and sorts by the sender's clock.
	Serial      string
	Part, Parts int
	Payload     []byte
}

const envelopeColumns = `sender, recipient, kind, id, serial, part, parts, payload`

func (e *Envelope) columns() []any {
	return []any{&e.From, &e.To, &e.Kind, &e.ID, &e.Serial, &e.Part, &e.Parts, &e.Payload}
}

func (b *Batch) addEnvelope(statement int, e *Envelope, leading ...any) {
	b.add(statement, append(leading, e.From, e.To, e.Kind, []byte(e.ID), e.Serial, e.Part, e.Parts, e.Payload)...)
	b.bytes += len(e.Payload)
}

// OutboxKey is where an envelope sorts in the outbox: by the peer that it is published to, then by age.
func (e *Envelope) OutboxKey(peer string) string {
	return fmt.Sprintf("%s%s/%04x/%s", outboxStart(peer), e.Serial, e.Part, e.From)
}

func outboxStart(peer string) string { return text(peer) + "/" }

func outboxEnd(peer string) string { return outboxStart(peer) + "~" }

var (
	addOutgoing    = newBulk(9, `INSERT INTO outbox (key, `+envelopeColumns+`) VALUES ? ON CONFLICT (key) DO NOTHING`)
	removeOutgoing = newBulk(1, `DELETE FROM outbox WHERE key IN (?)`)
)

// AddOutgoing puts an envelope in the outbox.
func (b *Batch) AddOutgoing(peer string, e *Envelope) {
	b.addEnvelope(addOutgoing, e, e.OutboxKey(peer))
}

// RemoveOutgoing removes an envelope that the broker has confirmed.
func (b *Batch) RemoveOutgoing(key string) { b.add(removeOutgoing, key) }

// HasOutgoing reports whether the outbox holds anything for a peer with a serial below the one given.
func (s *Store) HasOutgoing(ctx context.Context, peer, below string) (bool, error) {
	return exists(queryOne(ctx, s, itself[int], `SELECT 1 FROM outbox WHERE key > $1 AND key < $2 LIMIT 1`,
		outboxStart(peer), outboxStart(peer)+text(below)))
}

// LastOutgoing returns the highest key in the outbox for a peer, or "".
func (s *Store) LastOutgoing(ctx context.Context, peer string) (string, error) {
	return queryOne(ctx, s, itself[string], `SELECT COALESCE(MAX(key), '') FROM outbox WHERE key > $1 AND key < $2`,
		outboxStart(peer), outboxEnd(peer))
}

// Outgoing returns about maxBytes of the envelopes for a peer whose keys are above after and at most last.
// next is the after of the following call, and equals last when there is no more.
func (s *Store) Outgoing(ctx context.Context, peer, after, last string, maxBytes int) (page []Envelope, next string, err error) {
	type sized struct {
		key   string
		bytes int
	}
	after = max(after, outboxStart(peer))
	rows, err := query(ctx, s, func(r *sized) []any { return []any{&r.key, &r.bytes} },
		`SELECT key, COALESCE(length(payload), 0) FROM outbox WHERE key > $1 AND key <= $2 ORDER BY key LIMIT 2000`, after, last)
	if err != nil || len(rows) == 0 {
		return nil, last, err
	}
	for _, row := range rows {
		next = row.key
		if maxBytes -= row.bytes; maxBytes <= 0 {
			break
		}
	}
	page, err = query(ctx, s, (*Envelope).columns,
		`SELECT `+envelopeColumns+` FROM outbox WHERE key > $1 AND key <= $2 ORDER BY key`, after, next)
	return page, next, err
}

// returning is query for a statement that writes.
func returning[T any](ctx context.Context, tx *sql.Tx, columns func(*T) []any, statement string, args ...any) (found []T, err error) {
	rows, err := tx.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		found = append(found, *new(T))
		err = rows.Scan(columns(&found[len(found)-1])...)
	}
	return found, errors.Join(err, rows.Err())
}
