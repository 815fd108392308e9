package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/bits"
	"slices"
)

// PartitionCount is how many parts the instances fall into, and so how many engines can share the work.
const PartitionCount = 32

// The partition after those of the instances holds none. Its holder leads the engines.
const (
	Lead                          = PartitionCount
	InstancePartitions Partitions = 1<<PartitionCount - 1
)

// Partitions is a set of partitions, a bit for each.
type Partitions int64

// Only returns the set of one partition.
func Only(partition int) Partitions { return 1 << partition }

// Has reports whether a partition is in the set.
func (p Partitions) Has(partition int) bool { return p&Only(partition) != 0 }

// Len returns the size of the set.
func (p Partitions) Len() int { return bits.OnesCount64(uint64(p)) }

// Lowest returns up to n of the set's partitions, from the lowest.
func (p Partitions) Lowest(n int) Partitions {
	rest := p
	for ; n > 0 && rest != 0; n-- {
		rest &= rest - 1
	}
	return p &^ rest
}

// inPartitions is the SQL that tests a row's part against the set in a numbered parameter.
func inPartitions(parameter int) string {
	return fmt.Sprintf("(CAST($%d AS BIGINT) >> part) & 1 = 1", parameter)
}

// A Writer is a server that has joined the database. Only while its row exists can it commit a batch,
// so deleting the row fences it, and frees its partitions.
type Writer struct {
	ID      int64
	Batch   int64 // rises with each commit, so a Writer whose Batch stands still may be dead
	Holds   Partitions
	Leaving bool // it is draining, and wants no share
}

// Writer returns this store's id among the Writers.
func (s *Store) Writer() int64 { return s.id }

// Shared reports whether other servers may be using the database too.
func (s *Store) Shared() bool { return s.shared }

// Writers returns the servers that share the database, by id, having first made this one of them.
// It gives ErrFenced once this one has been evicted. It has one caller at a time.
func (s *Store) Writers(ctx context.Context) ([]Writer, error) {
	if err := s.join(ctx); err != nil {
		return nil, err
	}
	writers, err := query(ctx, s, func(w *Writer) []any { return []any{&w.ID, &w.Batch, &w.Leaving, &w.Holds} },
		`SELECT id, batch, leaving, (SELECT CAST(coalesce(sum(CAST(1 AS BIGINT) << part), 0) AS BIGINT) FROM partitions WHERE owner = id)
		 FROM writers ORDER BY id`)
	if err == nil && !slices.ContainsFunc(writers, func(w Writer) bool { return w.ID == s.id }) {
		return nil, ErrFenced
	}
	return writers, err
}

func (s *Store) join(ctx context.Context) error {
	if s.postgres {
		if err := s.session.keep(ctx); err != nil {
			return err
		}
	}
	if s.joined.Load() {
		return nil
	}
	err := s.transact(ctx, func(tx *sql.Tx) error {
		// A server that was killed leaves its row but not its lock, so its successor need not wait to evict it.
		evictDead := `DELETE FROM writers WHERE id <> $1`
		if s.shared {
			evictDead += ` AND pg_try_advisory_xact_lock(id)`
		}
		_, evicting := tx.ExecContext(ctx, evictDead, s.id)
		_, joining := tx.ExecContext(ctx, `INSERT INTO writers (id, batch) VALUES ($1, 0) ON CONFLICT (id) DO NOTHING`, s.id)
		return cmp.Or(evicting, joining)
	})
	s.joined.Store(err == nil)
	return err
}

// Evict fences a writer, unless it has committed since it was read.
func (s *Store) Evict(ctx context.Context, w Writer) error {
	// One that froze within a transaction still holds its locks.
	_, err := s.reads.ExecContext(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name = $1 AND EXISTS (SELECT FROM writers WHERE id = $2 AND batch = $3)`, sessionName(w.ID), w.ID, w.Batch)
	return errors.Join(s.exec(ctx, `DELETE FROM writers WHERE id = $1 AND batch = $2`, w.ID, w.Batch), err)
}

func sessionName(writer int64) string { return fmt.Sprintf("castile %x", writer) }

// Claim takes those of the partitions that nobody holds. Writers says which it got.
func (s *Store) Claim(ctx context.Context, wanted Partitions) error {
	return s.exec(ctx, `UPDATE partitions SET owner = $1 WHERE owner IS NULL AND `+inPartitions(2), s.id, wanted)
}

// Release frees partitions to which this writer has nothing left to commit.
func (s *Store) Release(ctx context.Context, held Partitions) error {
	return s.exec(ctx, `UPDATE partitions SET owner = NULL WHERE owner = $1 AND `+inPartitions(2), s.id, held)
}

// GiveNotice tells the other writers that this one is leaving.
func (s *Store) GiveNotice(ctx context.Context) error {
	return s.exec(ctx, `UPDATE writers SET leaving = TRUE WHERE id = $1`, s.id)
}

// Leave frees every partition and fences this writer.
func (s *Store) Leave(ctx context.Context) error {
	return s.exec(ctx, `DELETE FROM writers WHERE id = $1`, s.id)
}
