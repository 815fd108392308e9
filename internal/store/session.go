package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"sync"
)

// A session is the PostgreSQL connection that holds a server's advisory locks, which end when the server does.
type session struct {
	db     *sql.DB
	writer int64
	shared bool

	mu   sync.Mutex
	conn *sql.Conn
}

const (
	useLock     = `hashtext('castile.' || current_schema()), 1`
	migrateLock = `hashtext('castile.' || current_schema()), 2`
)

// keep takes the locks, again if their connection has broken.
func (s *session) keep(ctx context.Context) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != nil && s.conn.PingContext(ctx) == nil {
		return nil
	}
	s.drop()
	if s.conn, err = s.db.Conn(ctx); err != nil {
		return fmt.Errorf("cannot connect: %w", err)
	}
	tryLock := "pg_try_advisory_lock"
	if s.shared {
		tryLock += "_shared"
	}
	err = await(ctx, func() (locked bool, err error) {
		err = s.conn.QueryRowContext(ctx, `SELECT `+tryLock+`(`+useLock+`)`).Scan(&locked)
		return locked, err
	})
	if err == nil {
		_, err = s.conn.ExecContext(ctx, `SELECT pg_advisory_lock($1)`, s.writer)
	}
	if err != nil {
		s.drop()
	}
	return err
}

// alone runs do while no other server is running it.
func (s *session) alone(ctx context.Context, do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, err := s.conn.ExecContext(ctx, `SELECT pg_advisory_lock(`+migrateLock+`)`); err != nil {
		return err
	}
	err := do()
	_, unlocking := s.conn.ExecContext(ctx, `SELECT pg_advisory_unlock(`+migrateLock+`)`)
	return cmp.Or(err, unlocking)
}

func (s *session) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drop()
}

// drop closes the connection for good: back in the pool, it would keep its locks.
func (s *session) drop() {
	if s.conn != nil {
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
		s.conn = nil
	}
}
