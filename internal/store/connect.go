package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/lib/pq"
)

// ErrInUse is the error for a database that another server has open.
var ErrInUse = errors.New("another castile server is using it; stop that one, or give this one its own --db")

var errGone = errors.New("the database file was deleted or replaced while the server ran")

// lockPatience covers a restart that overtakes the exit of the server before it.
const lockPatience = 2 * time.Second

func (s *Store) connectSQLite(ctx context.Context, path string) (err error) {
	if s.writes, err = openSQLite(path, "journal_mode(WAL)", "synchronous(FULL)", "wal_autocheckpoint(10000)"); err != nil {
		return err
	}
	if s.reads, err = openSQLite(path, "query_only(1)"); err != nil {
		return err
	}
	// The file holds business data and password hashes; SQLite gives its journal the same mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	opened, err := file.Stat()
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	s.present = func() error {
		if now, err := os.Stat(path); errors.Is(err, os.ErrNotExist) || err == nil && !os.SameFile(opened, now) {
			return fmt.Errorf("%s: %w", path, errGone)
		}
		return nil
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	lock := flock.New(path + ".lock")
	s.unlock = lock.Close
	return await(ctx, lock.TryLock)
}

func (s *Store) connectPostgres(ctx context.Context, url string) (err error) {
	s.writes, err = openPostgres(url, silenceTimeout, func(config *pq.Config) {
		config.BinaryParameters, config.ApplicationName = true, sessionName(s.id)
		config.Options += " -c idle_in_transaction_session_timeout=30s" // frees the locks of a connection that broke unseen
		config.Options += " -c enable_seqscan=off"                      // a plan made while a table was empty must not scan it once it is full
	})
	if err != nil {
		return err
	}
	if s.reads, err = openPostgres(url, silenceTimeout, nil); err != nil {
		return err
	}
	s.session = &session{db: s.reads, writer: s.id, shared: s.shared}
	if err := s.session.keep(ctx); err != nil {
		return err
	}
	encoding, err := queryOne(ctx, s, itself[string], `SHOW server_encoding`)
	if err != nil {
		return err
	}
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("its encoding, %s, cannot hold all text; create it with ENCODING 'UTF8'", encoding)
	}
	if url, err = postgresURL(url); err != nil {
		return err
	}
	closed := make(chan struct{})
	go s.listen(pq.NewListener(url, time.Second, rereadEvery, nil), closed)
	s.unlock = func() error {
		close(closed)
		return nil
	}
	return nil
}

func await(ctx context.Context, tryLock func() (bool, error)) error {
	for deadline := time.Now().Add(lockPatience); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if locked, err := tryLock(); locked || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return ErrInUse
		}
	}
	return ctx.Err()
}
