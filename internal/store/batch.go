package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lib/pq"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// ErrFenced means that this server was taken for dead and evicted, so it can write no more.
var ErrFenced = errors.New("another castile server has taken over from this one")

// A bulk is a statement that takes any number of rows of one width in the place of its ? mark.
type bulk struct {
	sql   string
	width int
}

var bulks []bulk

// newBulk returns the number by which a Batch knows a statement. A batch runs its statements in the order
// they are declared within a file, so a row may be added and removed in one.
func newBulk(width int, sql string) int {
	bulks = append(bulks, bulk{sql, width})
	return len(bulks) - 1
}

// A Batch collects writes that a Committer makes durable together. The zero Batch is empty.
type Batch struct {
	args       [][]any        // by bulk
	instanceAt map[string]int // an upsert may name a row only once
	bytes      int
}

// Bytes estimates the memory that the batch holds.
func (b *Batch) Bytes() int { return b.bytes }

// Reset empties the batch and keeps its room.
func (b *Batch) Reset() {
	for i := range b.args {
		clear(b.args[i])
		b.args[i] = b.args[i][:0]
	}
	clear(b.instanceAt)
	b.bytes = 0
}

func (b *Batch) add(kind int, row ...any) {
	if b.args == nil {
		b.args = make([][]any, len(bulks))
	}
	b.args[kind] = append(b.args[kind], row...)
	b.bytes += 32 * len(row)
}

// commit writes the batch in one transaction. After an error, whether it was written is unknown,
// and the only safe move is to call commit again with the same batch: it is then written exactly once.
func (s *Store) commit(ctx context.Context, b *Batch) error {
	if !s.joined.Load() {
		return errors.New("this server has yet to join the database")
	}
	chunks, err := s.prepare(ctx, b)
	if err != nil {
		return err
	}
	err = s.transact(ctx, func(tx *sql.Tx) error {
		if fresh, err := s.claimBatch(ctx, tx); !fresh {
			return err
		}
		for _, c := range chunks {
			if _, err := tx.StmtContext(ctx, c.statement).ExecContext(ctx, c.args...); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return markUnstorable(err)
	}
	s.batch++
	if s.present != nil {
		return s.present()
	}
	return nil
}

// ErrUnstorable means that the database refuses a row itself, so that trying the batch again cannot help.
var ErrUnstorable = errors.New("the database can never store a batch")

func markUnstorable(err error) error {
	// The classes of bad data, of a violated constraint, and of an exceeded limit.
	postgres, isPostgres := errors.AsType[*pq.Error](err)
	sqlite, isSQLite := errors.AsType[*sqlite.Error](err)
	if isPostgres && slices.Contains([]string{"22", "23", "54"}, string(postgres.Code.Class())) ||
		isSQLite && slices.Contains([]int{sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG}, sqlite.Code()&0xff) {
		return fmt.Errorf("%w: %w", ErrUnstorable, err)
	}
	return err
}

// claimBatch reports false, with no error, for a batch that an earlier try did commit.
func (s *Store) claimBatch(ctx context.Context, tx *sql.Tx) (fresh bool, err error) {
	claim, err := tx.StmtContext(ctx, s.statements[claimKey]).ExecContext(ctx, s.id, s.batch)
	if err != nil {
		return false, err
	}
	if claimed, err := claim.RowsAffected(); claimed == 1 || err != nil {
		return err == nil, err
	}
	var batch int64
	err = tx.QueryRowContext(ctx, `SELECT batch FROM writers WHERE id = $1`, s.id).Scan(&batch)
	if errors.Is(err, sql.ErrNoRows) {
		return false, ErrFenced
	}
	if err != nil {
		return false, err
	}
	if batch != s.batch+1 {
		return false, fmt.Errorf("%w: it holds batch %d, and this server wrote %d", ErrFenced, batch, s.batch)
	}
	return false, nil
}

type statementKey struct{ kind, rows int }

var claimKey = statementKey{kind: -1}

type chunk struct {
	statement *sql.Stmt
	args      []any
}

// prepare runs before the transaction, which will hold the only connection.
func (s *Store) prepare(ctx context.Context, b *Batch) ([]chunk, error) {
	if _, err := s.statement(ctx, claimKey); err != nil {
		return nil, err
	}
	// Rows share a statement to save round trips, of which SQLite has none.
	rowsAtOnce := 1
	if s.postgres {
		rowsAtOnce = 64
	}
	var chunks []chunk
	for kind, all := range b.args {
		width := bulks[kind].width
		for args := range slices.Chunk(all, rowsAtOnce*width) {
			statement, err := s.statement(ctx, statementKey{kind, len(args) / width})
			if err != nil {
				return nil, err
			}
			chunks = append(chunks, chunk{statement, args})
		}
	}
	return chunks, nil
}

func (s *Store) statement(ctx context.Context, key statementKey) (*sql.Stmt, error) {
	if statement, ok := s.statements[key]; ok {
		return statement, nil
	}
	text := `UPDATE writers SET batch = batch + 1 WHERE id = $1 AND batch = $2`
	if key != claimKey {
		text = bulks[key.kind].forRows(key.rows)
	}
	statement, err := s.writes.PrepareContext(ctx, text)
	if err == nil {
		s.statements[key] = statement
	}
	return statement, err
}

func (b bulk) forRows(count int) string {
	rows := make([]string, count)
	marks := make([]string, b.width)
	for row := range rows {
		for column := range marks {
			marks[column] = "$" + strconv.Itoa(row*b.width+column+1)
		}
		rows[row] = "(" + strings.Join(marks, ", ") + ")"
	}
	return strings.Replace(b.sql, "?", strings.Join(rows, ", "), 1)
}
