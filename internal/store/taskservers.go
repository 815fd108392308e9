package store

import (
	"context"
	"database/sql"
	"time"
)

// A TaskServer is an entry of the centre's registry.
type TaskServer struct {
	ID       string
	Standing Standing
	// Enrolment names one life of the id, and Journal the one database that may make its calls.
	Enrolment, Journal  string
	SealKey, Credential string
	Status              []byte // its last
	SeenAt              time.Time
}

// Standing says whether a task server belongs.
type Standing string

// The standings.
const (
	Admitted Standing = "admitted"
	Revoked  Standing = "revoked" // it has no token, and its calls wait for it to get another
	Retired  Standing = "retired" // it is gone for good
)

// TaskServers returns the registry, by id.
func (s *Store) TaskServers(ctx context.Context) ([]TaskServer, error) {
	return query(ctx, s, func(t *TaskServer) []any {
		return []any{&t.ID, &t.Standing, &t.Enrolment, &t.Journal, &t.SealKey, &t.Credential, &t.Status, timeColumn{&t.SeenAt}}
	}, `SELECT id, standing, enrolment, journal, seal_key, credential, status, seen_at FROM task_servers ORDER BY id`)
}

// PutTaskServer writes an entry unless there is one whose standing is no longer was. It reports whether it did.
func (s *Store) PutTaskServer(ctx context.Context, t TaskServer, was Standing) (changed bool, err error) {
	const put = `INSERT INTO task_servers (id, standing, enrolment, journal, seal_key, credential) VALUES ($1, $2, $3, '', $4, $5)
		ON CONFLICT (id) DO UPDATE SET standing = excluded.standing, seal_key = excluded.seal_key, credential = excluded.credential,
			journal = CASE WHEN task_servers.enrolment = excluded.enrolment THEN task_servers.journal ELSE '' END,
			status = CASE WHEN task_servers.enrolment = excluded.enrolment THEN task_servers.status END,
			seen_at = CASE WHEN task_servers.enrolment = excluded.enrolment THEN task_servers.seen_at END,
			enrolment = excluded.enrolment
		WHERE task_servers.standing = $6`
	err = s.transact(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, put, t.ID, string(t.Standing), t.Enrolment, t.SealKey, t.Credential, string(was))
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		changed = rows == 1
		return err
	})
	return changed, err
}

// SeeTaskServer records a status. The first one binds the enrolment to its journal; another journal's is ignored.
func (s *Store) SeeTaskServer(ctx context.Context, t TaskServer) error {
	return s.exec(ctx, `UPDATE task_servers SET journal = $1, status = $2, seen_at = $3 WHERE id = $4 AND enrolment = $5 AND journal IN ('', $1)`,
		text(t.Journal), t.Status, micros(t.SeenAt), t.ID, t.Enrolment)
}
