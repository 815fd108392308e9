package store

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// A Version is one deployment of a project. It never changes.
type Version struct {
	Number     int64
	Hash       string
	DeployedAt time.Time
	DeployedBy string
}

// A Route says which version now provides a process, or something else that has a name.
type Route struct {
	Kind, Name string
	Version    int64
}

// AddVersion stores files as the next version and points routes at it, along with any settings. It returns the number.
func (s *Store) AddVersion(ctx context.Context, v Version, files []byte, routes []Route, settings map[string]string) (int64, error) {
	err := s.transact(ctx, func(tx *sql.Tx) error {
		if err := tx.QueryRowContext(ctx, `SELECT coalesce(max(version), 0) + 1 FROM versions`).Scan(&v.Number); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO versions (version, hash, files, deployed_at, deployed_by) VALUES ($1, $2, $3, $4, $5)`,
			v.Number, v.Hash, files, micros(v.DeployedAt), v.DeployedBy); err != nil {
			return err
		}
		for _, route := range routes {
			if _, err := tx.ExecContext(ctx, `INSERT INTO routes (kind, name, version) VALUES ($1, $2, $3)
				ON CONFLICT (kind, name) DO UPDATE SET version = excluded.version`, route.Kind, route.Name, v.Number); err != nil {
				return err
			}
		}
		return putSettings(ctx, tx, settings)
	})
	return v.Number, err
}

// Version returns one version, or ErrNotFound.
func (s *Store) Version(ctx context.Context, number int64) (Version, error) {
	return queryOne(ctx, s, func(v *Version) []any { return []any{&v.Number, &v.Hash, timeColumn{&v.DeployedAt}, &v.DeployedBy} },
		`SELECT version, hash, deployed_at, deployed_by FROM versions WHERE version = $1`, number)
}

// VersionFiles returns what AddVersion stored, or ErrNotFound.
func (s *Store) VersionFiles(ctx context.Context, number int64) ([]byte, error) {
	return queryOne(ctx, s, itself[[]byte], `SELECT files FROM versions WHERE version = $1`, number)
}

// Routes returns every route.
func (s *Store) Routes(ctx context.Context) ([]Route, error) {
	return query(ctx, s, func(r *Route) []any { return []any{&r.Kind, &r.Name, &r.Version} },
		`SELECT kind, name, version FROM routes ORDER BY kind, name`)
}

// Setting returns a setting, or "" if it has never been put.
func (s *Store) Setting(ctx context.Context, name string) (string, error) {
	setting, err := queryOne(ctx, s, itself[string], `SELECT value FROM settings WHERE name = $1`, name)
	if errors.Is(err, ErrNotFound) {
		return "", nil
	}
	return setting, err
}

// PutSettings adds or replaces settings.
func (s *Store) PutSettings(ctx context.Context, settings map[string]string) error {
	return s.transact(ctx, func(tx *sql.Tx) error { return putSettings(ctx, tx, settings) })
}

func putSettings(ctx context.Context, tx *sql.Tx, settings map[string]string) error {
	for name, setting := range settings {
		if _, err := tx.ExecContext(ctx, `INSERT INTO settings (name, value) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, setting); err != nil {
			return err
		}
	}
	return nil
}
