package testenv

import (
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	_ "github.com/lib/pq" // the driver
)

var errNoPostgres = errors.New("PostgreSQL's initdb and postgres programs")

// Postgres returns the URL of a new, empty database on a server that the test process starts for itself.
func Postgres(t testing.TB) string {
	t.Helper()
	url, err := NewPostgresDatabase()
	if errors.Is(err, errNoPostgres) {
		Missing(t, err.Error())
	}
	if err != nil {
		t.Fatal(err)
	}
	return url
}

// EachDatabase runs test on a new SQLite file and on a new PostgreSQL database.
func EachDatabase(t *testing.T, test func(t *testing.T, url string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "castile.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, Postgres(t)) })
}

var databaseCount atomic.Int64

// NewPostgresDatabase is Postgres for callers that are not tests.
func NewPostgresDatabase() (string, error) {
	address, err := postgresServer()
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("test%d", databaseCount.Add(1))
	return postgresURL(address, name), administer(address, "CREATE DATABASE "+name)
}

func postgresURL(address, database string) string {
	return fmt.Sprintf("postgres://castile@%s/%s?sslmode=disable", address, database)
}

func administer(address, statement string) error {
	db, err := sql.Open("postgres", postgresURL(address, "postgres"))
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(statement)
	return err
}

// PostgreSQL refuses to run as root, so root runs it as nobody.
const postgresScript = `
bin=$0 dir=$1 port=$2 as=
cd "$dir"
exec >log 2>&1
if [ "$(id -u)" = 0 ]; then chown nobody .; as="setpriv --reuid=nobody --regid=$(id -g nobody) --clear-groups"; fi
$as "$bin/initdb" --no-sync -A trust -U castile -E UTF8 --locale=C data
$as "$bin/postgres" -D data -p "$port" -c listen_addresses=127.0.0.1 -c unix_socket_directories= &
read _
kill -QUIT $!; wait
rm -rf "$dir"
`

var postgresServer = sync.OnceValues(func() (string, error) {
	bin, err := postgresPrograms()
	if err != nil {
		return "", err
	}
	address, err := FreeAddress()
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "castile-postgres-")
	if err != nil {
		return "", err
	}
	_, port, _ := net.SplitHostPort(address)
	if err := untilExit(exec.Command("sh", "-c", postgresScript, bin, dir, port)); err != nil {
		return "", err
	}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if err = administer(address, "SELECT 1"); err == nil {
			return address, nil
		}
	}
	log, _ := os.ReadFile(filepath.Join(dir, "log"))
	return "", fmt.Errorf("PostgreSQL did not start: %w\n%s", err, log)
})

// postgresPrograms also looks where Debian and Red Hat keep the server, which is off PATH.
func postgresPrograms() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	for _, pattern := range []string{"/usr/lib/postgresql/*/bin/initdb", "/usr/pgsql-*/bin/initdb"} {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return filepath.Dir(found[len(found)-1]), nil
		}
	}
	return "", errNoPostgres
}
