// Package table keeps a data node's tables in SQLite or PostgreSQL. Several processes may share one database.
package table

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lib/pq"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"castile/internal/store"
	"castile/value"
)

const (
	readConnections = 8
	maxPrepared     = 256
	readSilence     = time.Minute
	writeSilence    = 10 * time.Minute // indexing a large table is one silent statement
	// definitionLock is the advisory lock under which one process at a time changes tables.
	definitionLock = 0x43_61_73_44_61_74_61
)

const bookkeeping = `
CREATE TABLE IF NOT EXISTS castile_stubs (id TEXT PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS castile_owned (data TEXT PRIMARY KEY, revision BIGINT NOT NULL, epoch TEXT NOT NULL, head BIGINT NOT NULL);
CREATE TABLE IF NOT EXISTS castile_supplies (data TEXT, id TEXT, version BIGINT NOT NULL, PRIMARY KEY (data, id));
CREATE TABLE IF NOT EXISTS castile_pieces (data TEXT, document TEXT, piece BIGINT, bytes BYTEA NOT NULL, PRIMARY KEY (data, document, piece));
CREATE TABLE IF NOT EXISTS castile_replicas (data TEXT PRIMARY KEY, shape TEXT NOT NULL, epoch TEXT NOT NULL DEFAULT '',
	base BIGINT NOT NULL DEFAULT 0, reached BIGINT NOT NULL DEFAULT 0, current_at BIGINT NOT NULL DEFAULT 0)`

// A DB is a data node's database.
type DB struct {
	postgres      bool
	writes, reads *sql.DB

	mu       sync.Mutex
	prepared map[string]*sql.Stmt
}

// Open opens a SQLite file or a postgres:// URL, and creates the node's own tables.
func Open(ctx context.Context, location string) (*DB, error) {
	db := &DB{postgres: store.IsPostgres(location), prepared: map[string]*sql.Stmt{}}
	if err := db.open(ctx, location); err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("database %s: %w", store.Describe(location), err)
	}
	return db, nil
}

func (db *DB) open(ctx context.Context, location string) (err error) {
	if db.writes, err = store.OpenDB(location, writeSilence); err != nil {
		return err
	}
	if db.reads, err = store.OpenDB(location, readSilence); err != nil {
		return err
	}
	db.reads.SetMaxOpenConns(readConnections)
	db.reads.SetMaxIdleConns(readConnections)
	db.writes.SetMaxOpenConns(4)
	db.writes.SetMaxIdleConns(4)
	if !db.postgres {
		db.writes.SetMaxOpenConns(1)
		file, err := os.OpenFile(location, os.O_CREATE|os.O_EXCL, 0o600) // business data is not for every user
		if err == nil {
			_ = file.Close()
		}
		if _, err := db.writes.ExecContext(ctx, `PRAGMA journal_mode = WAL`); err != nil {
			return err
		}
	}
	return db.Define(ctx, func(tx *Tx) error { return tx.exec(bookkeeping) })
}

// Close closes the database.
func (db *DB) Close() (err error) {
	for _, pool := range []*sql.DB{db.reads, db.writes} {
		if pool != nil {
			err = errors.Join(err, pool.Close())
		}
	}
	return err
}

// A Tx is a transaction.
type Tx struct {
	db   *DB
	conn *sql.Conn
	tx   *sql.Tx
}

// Write runs a transaction. After an error, whether it was committed is unknown.
func (db *DB) Write(ctx context.Context, write func(*Tx) error) error {
	return db.transact(ctx, db.writes, nil, write)
}

// Define is Write for changes to stubs and tables, which take turns.
func (db *DB) Define(ctx context.Context, write func(*Tx) error) error {
	return db.Write(ctx, func(tx *Tx) error {
		if db.postgres {
			if err := tx.exec(`SELECT pg_advisory_xact_lock($1)`, definitionLock); err != nil {
				return err
			}
		}
		return write(tx)
	})
}

// Snapshot runs reads that all see one state of the database.
func (db *DB) Snapshot(ctx context.Context, read func(*Tx) error) error {
	return db.transact(ctx, db.reads, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}, read)
}

func (db *DB) transact(ctx context.Context, pool *sql.DB, options *sql.TxOptions, run func(*Tx) error) error {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	// The drivers start a goroutine for each statement that can be cancelled.
	tx, err := conn.BeginTx(context.WithoutCancel(ctx), options)
	if err != nil {
		return err
	}
	if err := run(&Tx{db, conn, tx}); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

func (tx *Tx) exec(statement string, args ...any) error {
	_, err := tx.tx.Exec(statement, args...)
	return err
}

// A Reader is a DB or a Tx.
type Reader interface {
	query(statement string, args ...any) (*sql.Rows, error)
}

func (tx *Tx) query(statement string, args ...any) (*sql.Rows, error) {
	return tx.tx.Query(statement, args...)
}

func (db *DB) query(statement string, args ...any) (*sql.Rows, error) {
	db.mu.Lock()
	prepared, full := db.prepared[statement], len(db.prepared) >= maxPrepared
	db.mu.Unlock()
	if prepared == nil && full {
		return db.reads.Query(statement, args...)
	}
	if prepared == nil {
		fresh, err := db.reads.Prepare(statement)
		if err != nil {
			return nil, err
		}
		db.mu.Lock()
		if prepared = db.prepared[statement]; prepared == nil {
			prepared, db.prepared[statement] = fresh, fresh
		} else {
			defer fresh.Close()
		}
		db.mu.Unlock()
	}
	return prepared.Query(args...)
}

// each scans every row of a query into the same places, and calls visit after each.
func each(r Reader, statement string, args, into []any, visit func()) error {
	rows, err := r.query(statement, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}

// one scans a query's only row, or returns sql.ErrNoRows.
func one(r Reader, statement string, args []any, into ...any) error {
	missing := sql.ErrNoRows
	if err := each(r, statement, args, into, func() { missing = nil }); err != nil {
		return err
	}
	return missing
}

// A statement gathers the parameters of the SQL being written.
type statement struct {
	postgres bool
	args     []any
}

func (s *statement) bind(arg any) string {
	s.args = append(s.args, arg)
	return "$" + strconv.Itoa(len(s.args))
}

// in tests a column against any number of values, as one parameter.
func (s *statement) in(column string, texts []string) string {
	if len(texts) == 1 {
		return column + " = " + s.bind(texts[0])
	}
	if s.postgres {
		return column + " = ANY(" + s.bind(pq.Array(append([]string{}, texts...))) + ")"
	}
	list := make(value.List, len(texts))
	for i, text := range texts {
		list[i] = value.String(text)
	}
	return column + " IN (SELECT value FROM json_each(" + s.bind(value.JSON(list)) + "))"
}

// insert adds count rows, whose values fill appends.
func (tx *Tx) insert(table string, columns []string, count int, fill func(args []driver.Value, row int) []driver.Value) error {
	if count == 0 {
		return nil
	}
	target := fmt.Sprintf("%s (%s)", table, strings.Join(columns, ", "))
	text := "INSERT INTO " + target + " VALUES (?" + strings.Repeat(", ?", len(columns)-1) + ")"
	if tx.db.postgres {
		text = "COPY " + target + " FROM STDIN"
	}
	// Going through database/sql for each row would take several times as long as the driver does.
	return tx.raw(func(conn driver.Conn) error {
		prepared, err := conn.Prepare(text)
		if err != nil {
			return err
		}
		defer prepared.Close()
		exec := prepared.Exec //nolint:staticcheck // COPY has no ExecContext
		var args []driver.Value
		for row := range count {
			args = fill(args[:0], row)
			if _, err := exec(args); err != nil {
				return err
			}
		}
		if tx.db.postgres {
			_, err = exec(nil)
		}
		return err
	})
}

// raw keeps the error from database/sql, which would close a broken connection and so wait for ever on this transaction.
func (tx *Tx) raw(use func(driver.Conn) error) (err error) {
	unusable := tx.conn.Raw(func(conn any) error {
		err = use(conn.(driver.Conn))
		return nil
	})
	return errors.Join(unusable, err)
}

// Stubs returns what PutStub has stored, by id.
func Stubs(r Reader) (map[string]string, error) {
	stubs := map[string]string{}
	var id, body string
	return stubs, each(r, `SELECT id, body FROM castile_stubs`, nil, []any{&id, &body}, func() { stubs[id] = body })
}

// PutStub stores or replaces a stub.
func (tx *Tx) PutStub(id, body string) error {
	return tx.exec(`INSERT INTO castile_stubs VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET body = excluded.body`, id, body)
}

// PutPiece stores a piece of a document, unless it is there.
func (tx *Tx) PutPiece(data, document string, piece int64, bytes []byte) error {
	return tx.exec(`INSERT INTO castile_pieces VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, data, document, piece, bytes)
}

// Piece returns a piece of a document, or nil if it is not held here.
func Piece(r Reader, data, document string, piece int64) (bytes []byte, err error) {
	err = each(r, `SELECT bytes FROM castile_pieces WHERE data = $1 AND document = $2 AND piece = $3`, []any{data, document, piece}, []any{&bytes}, func() {})
	return bytes, err
}

// RemoveDocuments removes the pieces of documents.
func (tx *Tx) RemoveDocuments(data string, documents []string) error {
	if len(documents) == 0 {
		return nil
	}
	s := &statement{postgres: tx.db.postgres}
	text := `DELETE FROM castile_pieces WHERE data = ` + s.bind(data) + ` AND ` + s.in("document", documents)
	return tx.exec(text, s.args...)
}

// Rejects reports whether an error is the database's objection to a value, such as a broken constraint.
func Rejects(err error) bool {
	if e, ok := errors.AsType[*pq.Error](err); ok {
		const data, constraint, limit, raised = "22", "23", "54", "P0"
		class := e.Code.Class()
		return class == data || class == constraint || class == limit || class == raised
	}
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && e.Code()&0xff == sqlite3.SQLITE_CONSTRAINT
}
