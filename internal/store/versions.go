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

// A Deployment is one change to what a server offers.
type Deployment struct {
	Version  Version // added if it has Files
	Files    []byte
	Routes   []Route // all of them
	Settings map[string]string
}

// Deploy makes the whole change or none of it.
func (s *Store) Deploy(ctx context.Context, d Deployment) error {
	return s.transact(ctx, func(tx *sql.Tx) (err error) {
		exec := func(statement string, args ...any) {
			if err == nil {
				_, err = tx.ExecContext(ctx, statement, args...)
			}
		}
		if v := d.Version; d.Files != nil {
			exec(`INSERT INTO versions (version, hash, files, deployed_at, deployed_by) VALUES ($1, $2, $3, $4, $5)`,
				v.Number, v.Hash, d.Files, micros(v.DeployedAt), v.DeployedBy)
		}
		exec(`DELETE FROM routes`)
		for _, route := range d.Routes {
			exec(`INSERT INTO routes (kind, name, version) VALUES ($1, $2, $3)`, route.Kind, route.Name, route.Version)
		}
		for name, setting := range d.Settings {
			exec(`INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, setting)
		}
		return err
	})
}

// LastVersion returns the highest version number, or 0.
func (s *Store) LastVersion(ctx context.Context) (int64, error) {
	return queryOne(ctx, s, itself[int64], `SELECT coalesce(max(version), 0) FROM versions`)
}

// Version returns one version, or ErrNotFound.
func (s *Store) Version(ctx context.Context, number int64) (Version, error) {
	return queryOne(ctx, s, func(v *Version) []any { return []any{&v.Number, &v.Hash, timeColumn{&v.DeployedAt}, &v.DeployedBy} },
		`SELECT version, hash, deployed_at, deployed_by FROM versions WHERE version = $1`, number)
}

// VersionFiles returns a version's files, or ErrNotFound.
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
