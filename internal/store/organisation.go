package store

import (
	"context"
	"database/sql"
	"errors"
)

// ErrStale means that a row has changed or gone since it was read.
var ErrStale = errors.New("it has changed meanwhile")

// An Organisation is the document that holds every department, role and user.
type Organisation struct {
	Revision int64
	Document string
}

// OrganisationAfter returns the organisation, or ErrNotFound if it still has that revision.
func (s *Store) OrganisationAfter(ctx context.Context, revision int64) (Organisation, error) {
	return queryOne(ctx, s, func(o *Organisation) []any { return []any{&o.Revision, &o.Document} },
		`SELECT revision, document FROM organisation WHERE revision <> $1`, revision)
}

// ReplaceOrganisation stores the successor of a revision, or returns ErrStale.
func (s *Store) ReplaceOrganisation(ctx context.Context, revision int64, document string) error {
	return s.transact(ctx, func(tx *sql.Tx) error {
		return updateOrStale(ctx, tx, `UPDATE organisation SET revision = revision + 1, document = $1 WHERE revision = $2`, text(document), revision)
	})
}

func updateOrStale(ctx context.Context, tx *sql.Tx, statement string, args ...any) error {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return err
	}
	if changed, err := result.RowsAffected(); changed > 0 || err != nil {
		return err
	}
	return ErrStale
}
