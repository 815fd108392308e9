package store

import (
	"context"
	"errors"
	"strconv"
	"time"
)

// An Address is where messages and waits meet.
type Address struct {
	Kind, Name, Key string
}

// Stored returns the address as the store gives it back, which differs for a very long name or key.
func (a Address) Stored() Address { return Address{a.Kind, indexKey(a.Name), indexKey(a.Key)} }

// A Message is a message or signal.
type Message struct {
	ID string
	Address
	Payload    []byte
	ReceivedAt time.Time
}

var (
	openWait        = newBulk(6, `INSERT INTO waits (instance, number, kind, name, key, opened_at) VALUES ?`)
	closeWait       = newBulk(2, `DELETE FROM waits WHERE (instance, number) IN (?)`)
	addMessage      = newBulk(7, `INSERT INTO messages (id, kind, name, key, payload, pending, received_at) VALUES ? ON CONFLICT (id) DO NOTHING`)
	consumeMessage  = newBulk(1, `UPDATE messages SET pending = FALSE, payload = NULL WHERE id IN (?)`)
	setMessageAside = newBulk(1, `UPDATE messages SET pending = FALSE WHERE id IN (?)`)
)

// OpenWait records that an instance waits at an address.
func (b *Batch) OpenWait(wait Item, at Address, since time.Time) {
	at = at.Stored()
	b.add(openWait, wait.Instance, wait.Number, at.Kind, at.Name, at.Key, micros(since))
}

// CloseWait removes a wait.
func (b *Batch) CloseWait(wait Item) { b.add(closeWait, wait.Instance, wait.Number) }

// AddMessage keeps a message until it is consumed. One whose ID is known is dropped.
func (b *Batch) AddMessage(m Message) {
	at := m.Stored()
	b.add(addMessage, indexKey(m.ID), at.Kind, at.Name, at.Key, m.Payload, true, micros(m.ReceivedAt))
	b.bytes += len(m.Payload)
}

// ConsumeMessage marks a message delivered.
func (b *Batch) ConsumeMessage(id string) { b.add(consumeMessage, indexKey(id)) }

// SetMessageAside keeps a message whole but stops trying to deliver it.
func (b *Batch) SetMessageAside(id string) { b.add(setMessageAside, indexKey(id)) }

// HasMessage reports whether a message with that id has ever been added.
func (s *Store) HasMessage(ctx context.Context, id string) (bool, error) {
	return exists(queryOne(ctx, s, itself[int], `SELECT 1 FROM messages WHERE id = $1`, indexKey(id)))
}

// IsAwaited reports whether any instance waits for that kind and name.
func (s *Store) IsAwaited(ctx context.Context, kind, name string) (bool, error) {
	return exists(queryOne(ctx, s, itself[int], `SELECT 1 FROM waits WHERE kind = $1 AND name = $2 LIMIT 1`, kind, indexKey(name)))
}

func exists(_ int, err error) (bool, error) {
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// PendingAddresses returns every address at which a message is undelivered.
func (s *Store) PendingAddresses(ctx context.Context) ([]Address, error) {
	return query(ctx, s, func(a *Address) []any { return []any{&a.Kind, &a.Name, &a.Key} },
		`SELECT DISTINCT kind, name, key FROM messages WHERE pending`)
}

// PendingMessages returns the oldest undelivered messages at a stored address.
func (s *Store) PendingMessages(ctx context.Context, at Address, limit int) ([]Message, error) {
	return query(ctx, s, func(m *Message) []any {
		m.Address = at
		return []any{&m.ID, &m.Payload, timeColumn{&m.ReceivedAt}}
	}, `SELECT id, payload, received_at FROM messages WHERE pending AND kind = $1 AND name = $2 AND key = $3
		ORDER BY received_at LIMIT $4`, at.Kind, at.Name, at.Key, limit)
}

// A KeptMessage is one that has not been delivered.
type KeptMessage struct {
	Message
	Pending bool // false once it has been set aside
}

// KeptMessages lists undelivered messages by id, from after the given one.
func (s *Store) KeptMessages(ctx context.Context, after string, limit int) ([]KeptMessage, error) {
	return query(ctx, s, func(m *KeptMessage) []any {
		return []any{&m.ID, &m.Kind, &m.Name, &m.Key, &m.Payload, &m.Pending, timeColumn{&m.ReceivedAt}}
	}, `SELECT id, kind, name, key, payload, pending, received_at FROM messages
		WHERE (pending OR payload IS NOT NULL) AND id > $1 ORDER BY id LIMIT $2`, text(after), limit)
}

// Waits returns the oldest waits at a stored address that began before a time, or at any time if that is zero.
func (s *Store) Waits(ctx context.Context, at Address, before time.Time, limit int) ([]Item, error) {
	var f filter
	f.require("kind = ? AND name = ? AND key = ?", at.Kind, at.Name, at.Key)
	if !before.IsZero() {
		f.require("opened_at < ?", micros(before))
	}
	return query(ctx, s, func(i *Item) []any { return []any{&i.Instance, &i.Number} },
		`SELECT instance, number FROM waits`+f.where()+` ORDER BY opened_at LIMIT `+strconv.Itoa(limit), f.args...)
}
