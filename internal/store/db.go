package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/lib/pq"
	_ "modernc.org/sqlite" // the driver

	"castile/internal/loopback"
)

const (
	connectSeconds = "10"
	// silenceTimeout frees a statement whose server has gone quiet, which a context alone does not.
	silenceTimeout = 60 * time.Second
)

// IsPostgres reports whether location is a PostgreSQL URL and not the path of a SQLite file.
func IsPostgres(location string) bool {
	lower := strings.ToLower(location)
	return strings.HasPrefix(lower, "postgres://") || strings.HasPrefix(lower, "postgresql://")
}

// OpenDB opens a PostgreSQL URL or a SQLite file without changing its settings. Its errors hold no password.
// A PostgreSQL connection fails once the server has been silent for longer than silence.
func OpenDB(location string, silence time.Duration) (*sql.DB, error) {
	if IsPostgres(location) {
		return openPostgres(location, silence, nil)
	}
	return openSQLite(location)
}

// postgresURL checks a URL, and states the settings whose defaults do not suit.
func postgresURL(location string) (string, error) {
	parsed, err := url.Parse(location)
	if err != nil {
		return "", errors.New("the database URL is malformed; write postgres://user:password@host/database, " +
			"with any of @ : / ? # % in the password percent-encoded")
	}
	config, err := pq.NewConfig(parsed.String())
	if err != nil {
		return "", fmt.Errorf("the URL of the database at %s: %w", parsed.Host, err)
	}
	settings := parsed.Query()
	// Unless told otherwise, TLS is required of every server but one on this machine.
	if !settings.Has("sslmode") && os.Getenv("PGSSLMODE") == "" && (loopback.Is(config.Host) || strings.HasPrefix(config.Host, "/")) {
		settings.Set("sslmode", "disable") // lib/pq's "prefer" leaks a socket each time it falls back
	}
	if config.ConnectTimeout == 0 {
		settings.Set("connect_timeout", connectSeconds)
	}
	parsed.RawQuery = settings.Encode()
	return parsed.String(), nil
}

func openPostgres(location string, silence time.Duration, adjust func(*pq.Config)) (*sql.DB, error) {
	location, err := postgresURL(location)
	if err != nil {
		return nil, err
	}
	config, err := pq.NewConfig(location)
	if err != nil {
		return nil, err
	}
	if adjust != nil {
		adjust(&config)
	}
	connector, err := pq.NewConnectorConfig(config)
	if err != nil {
		return nil, err
	}
	connector.Dialer(deadlineDialer{silence})
	return sql.OpenDB(connector), nil
}

var connectionString = regexp.MustCompile(`(?i)(^|[\s;])(host|server|dbname|user|password)\s*=`)

func openSQLite(path string, pragmas ...string) (*sql.DB, error) {
	if scheme, _, isURL := strings.Cut(path, "://"); isURL {
		return nil, fmt.Errorf("%s:// databases are not supported; give a SQLite file or a postgres:// URL", scheme)
	}
	if connectionString.MatchString(path) {
		return nil, errors.New("this is no file's name; for PostgreSQL write postgres://user:password@host/database")
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	options := url.Values{
		"_txlock": {"immediate"},
		"_pragma": append([]string{"busy_timeout(10000)", "foreign_keys(1)"}, pragmas...),
	}
	file := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/"), RawQuery: options.Encode()}
	return sql.Open("sqlite", file.String())
}

type deadlineDialer struct{ silence time.Duration }

func (d deadlineDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialContext(context.Background(), network, address)
}

func (d deadlineDialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return d.DialContext(ctx, network, address)
}

func (d deadlineDialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return deadlineConn{conn, d.silence}, nil
}

type deadlineConn struct {
	net.Conn
	silence time.Duration
}

func (c deadlineConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c deadlineConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.silence)); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
