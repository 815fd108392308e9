package store

import (
	"context"
	"database/sql"
	"time"
)

// A Dispatch is an attempt at a call that a task server has yet to settle, or that waits for one.
type Dispatch struct {
	Call                      string
	Attempt                   int
	Instance, Server, Service string
	Version                   int64
	IssuedAt                  time.Time
}

const dispatchColumns = `call_id, attempt, instance, server, service, version, issued_at`

var (
	openDispatch   = newBulk(7, `INSERT INTO dispatches (`+dispatchColumns+`) VALUES ? ON CONFLICT (call_id, attempt) DO NOTHING`)
	unwantDispatch = newBulk(2, `UPDATE dispatches SET service = '' WHERE (call_id, attempt) IN (?)`)
	closeDispatch  = newBulk(2, `DELETE FROM dispatches WHERE (call_id, attempt) IN (?)`)
)

// OpenDispatch lists an attempt.
func (b *Batch) OpenDispatch(d Dispatch) {
	b.add(openDispatch, d.Call, d.Attempt, d.Instance, d.Server, d.Service, d.Version, micros(d.IssuedAt))
}

// UnwantDispatch empties an attempt's Service, to say that it no longer waits for one.
func (b *Batch) UnwantDispatch(call string, attempt int) { b.add(unwantDispatch, call, attempt) }

// CloseDispatch takes an attempt off the list, if it is on it.
func (b *Batch) CloseDispatch(call string, attempt int) { b.add(closeDispatch, call, attempt) }

// CloseDispatches is CloseDispatch outside a step.
func (s *Store) CloseDispatches(ctx context.Context, dispatches []Dispatch) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		for _, d := range dispatches {
			if _, err := tx.ExecContext(ctx, `DELETE FROM dispatches WHERE call_id = $1 AND attempt = $2`, d.Call, d.Attempt); err != nil {
				return err
			}
		}
		return nil
	})
}

// A DispatchFilter selects a page of one server's dispatches, oldest first.
type DispatchFilter struct {
	Server  string
	Service *string
	Version int64
	Before  time.Time
	After   *Dispatch
	Limit   int
}

// Dispatches returns the dispatches that the filter selects.
func (s *Store) Dispatches(ctx context.Context, by DispatchFilter) ([]Dispatch, error) {
	var f filter
	f.require("server = ?", by.Server)
	if by.Service != nil {
		f.require("service = ?", *by.Service)
	}
	if by.Version != 0 {
		f.require("version = ?", by.Version)
	}
	if !by.Before.IsZero() {
		f.require("issued_at < ?", micros(by.Before))
	}
	if d := by.After; d != nil {
		f.require("(issued_at, call_id, attempt) > (?, ?, ?)", micros(d.IssuedAt), d.Call, d.Attempt)
	}
	where := f.where()
	f.require(" ORDER BY issued_at, call_id, attempt LIMIT ?", by.Limit)
	return query(ctx, s, func(d *Dispatch) []any {
		return []any{&d.Call, &d.Attempt, &d.Instance, &d.Server, &d.Service, &d.Version, timeColumn{&d.IssuedAt}}
	}, `SELECT `+dispatchColumns+` FROM dispatches`+where+f.conditions[len(f.conditions)-1], f.args...)
}

// CountDispatches counts a server's dispatches by service.
func (s *Store) CountDispatches(ctx context.Context, server string) (map[string]int, error) {
	return s.countBy(ctx, `SELECT service, count(*) FROM dispatches WHERE server = $1 GROUP BY service`, server)
}
