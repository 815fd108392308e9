// Package store keeps a node's data in SQLite or PostgreSQL, with one set of SQL for both.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

// ErrNotFound is the error for a row that does not exist.
var ErrNotFound = errors.New("not found")

const readConnections = 8

// A Store is an open, migrated database.
type Store struct {
	postgres, shared bool
	id               int64 // as a Writer
	joined           atomic.Bool
	session          *session // on PostgreSQL
	// writes has one connection, so transactions queue here and never fail on each other's locks.
	writes, reads *sql.DB
	unlock        func() error
	// present fails once a SQLite file has been deleted or replaced, which SQLite itself does not notice.
	present  func() error
	watchers watchers

	// Only commit uses these, and it has one caller at a time.
	batch      int64
	statements map[statementKey]*sql.Stmt
}

// Open opens a SQLite file or a postgres:// URL for this server alone, creating and migrating its tables.
func Open(ctx context.Context, location string) (*Store, error) {
	return newStore(ctx, location, false)
}

// OpenShared is Open, but lets other engines use a PostgreSQL database too. It commits no batch before Writers is called.
func OpenShared(ctx context.Context, location string) (*Store, error) {
	return newStore(ctx, location, IsPostgres(location))
}

func newStore(ctx context.Context, location string, shared bool) (*Store, error) {
	s := &Store{postgres: IsPostgres(location), shared: shared, id: rand.Int64(), statements: map[statementKey]*sql.Stmt{}}
	if err := s.open(ctx, location); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("database %s: %w", Describe(location), err)
	}
	return s, nil
}

// Describe names a database without its credentials.
func Describe(location string) string {
	if connectionString.MatchString(location) && !strings.Contains(location, "://") {
		return "setting"
	}
	if !strings.Contains(location, "://") {
		return location
	}
	parsed, err := url.Parse(location)
	if err != nil {
		return "URL"
	}
	return parsed.Scheme + "://" + parsed.Host + parsed.Path
}

func (s *Store) open(ctx context.Context, location string) error {
	connect := s.connectSQLite
	if s.postgres {
		connect = s.connectPostgres
	}
	if err := connect(ctx, location); err != nil {
		return err
	}
	s.writes.SetMaxOpenConns(1)
	s.reads.SetMaxOpenConns(readConnections)
	s.reads.SetMaxIdleConns(readConnections)
	s.reads.SetConnMaxIdleTime(time.Minute)
	migrate := func() error { return s.migrate(ctx) }
	if s.shared {
		return s.session.alone(ctx, migrate)
	}
	if err := migrate(); err != nil {
		return err
	}
	return s.join(ctx)
}

// Close closes the database and lets another server open it.
func (s *Store) Close() error {
	var err error
	if s.session != nil {
		s.session.close()
	}
	for _, db := range []*sql.DB{s.reads, s.writes} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	if s.unlock != nil {
		err, s.unlock = errors.Join(err, s.unlock()), nil
	}
	return err
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.reads.PingContext(ctx) }

// transact is the only way to write: outside a transaction, database/sql may run a statement twice.
func (s *Store) transact(ctx context.Context, write func(*sql.Tx) error) error {
	tx, err := s.writes.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := write(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

func (s *Store) exec(ctx context.Context, statement string, args ...any) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	})
}
