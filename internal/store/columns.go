package store

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// micros is a time as a column: NULL for the zero time.
func micros(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UnixMicro()
}

// timeColumn scans what micros wrote.
type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(column any) error {
	switch n := column.(type) {
	case nil:
		*c.into = time.Time{}
	case int64:
		*c.into = time.UnixMicro(n).UTC()
	default:
		return fmt.Errorf("a time column holds %T", column)
	}
	return nil
}

// text makes any string storable: PostgreSQL refuses NUL and invalid UTF-8, and one such row would fail its whole batch.
func text(s string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\x00", "\uFFFD")
}

const maxKeyBytes = 256

// indexKey makes any string fit an index, keeping distinct strings distinct. Applying it twice changes nothing.
func indexKey(s string) string {
	if len(s) <= maxKeyBytes && utf8.ValidString(s) && !strings.Contains(s, "\x00") {
		return s
	}
	sum := sha256.Sum256([]byte(s))
	return "sha256:" + hex.EncodeToString(sum[:])
}

// query returns a T for each row. columns gives the addresses to scan into.
func query[T any](ctx context.Context, s *Store, columns func(*T) []any, statement string, args ...any) ([]T, error) {
	rows, err := s.reads.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found []T
	for rows.Next() {
		var row T
		if err := rows.Scan(columns(&row)...); err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, rows.Err()
}

func queryOne[T any](ctx context.Context, s *Store, columns func(*T) []any, statement string, args ...any) (row T, err error) {
	found, err := query(ctx, s, columns, statement, args...)
	if err != nil {
		return row, err
	}
	if len(found) == 0 {
		return row, ErrNotFound
	}
	return found[0], nil
}

func itself[T any](row *T) []any { return []any{row} }

// A filter builds a WHERE clause from the conditions that a caller has set.
type filter struct {
	conditions []string
	args       []any
}

// require adds a condition in which each ? stands for the next argument.
func (f *filter) require(condition string, args ...any) {
	for _, arg := range args {
		f.args = append(f.args, arg)
		condition = strings.Replace(condition, "?", "$"+strconv.Itoa(len(f.args)), 1)
	}
	f.conditions = append(f.conditions, condition)
}

// match requires a column to equal want, unless want is empty.
func (f *filter) match(column, want string) {
	if want != "" {
		f.require(column+" = ?", text(want))
	}
}

func (f *filter) where() string {
	if len(f.conditions) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(f.conditions, " AND ")
}
