package store

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"testing/fstest"

	"github.com/pressly/goose/v3"
)

// Migrations are written for PostgreSQL. One named *.postgres.sql does nothing on SQLite.
//
//go:embed migrations/*.sql
var migrations embed.FS

func (s *Store) migrate(ctx context.Context) error {
	dialect := goose.DialectPostgres
	files, err := fs.Sub(migrations, "migrations")
	if err == nil && !s.postgres {
		dialect = goose.DialectSQLite3
		files, err = forSQLite(files)
	}
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, s.writes, files, goose.WithTableName("schema_versions"))
	if err != nil {
		return err
	}
	stored, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > known {
		return fmt.Errorf("its schema has version %d and this castile knows only %d; run the newer castile", stored, known)
	}
	_, err = provider.Up(ctx)
	return err
}

func forSQLite(files fs.FS) (fs.FS, error) {
	names, err := fs.Glob(files, "*.sql")
	if err != nil {
		return nil, err
	}
	translated := fstest.MapFS{}
	for _, name := range names {
		text, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		if strings.HasSuffix(name, ".postgres.sql") {
			text = []byte("-- +goose Up\n")
		}
		translated[name] = &fstest.MapFile{Data: bytes.ReplaceAll(text, []byte(` COLLATE "C"`), nil)}
	}
	return translated, nil
}
