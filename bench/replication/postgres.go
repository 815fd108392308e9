package main

import (
	"database/sql"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"time"

	"castile/internal/testenv"
)

// The server has the default settings but for wal_level, and ends with its input. Root runs it as nobody.
const postgresScript = `
PATH=$PATH:$(ls -d /usr/lib/postgresql/*/bin /usr/pgsql-*/bin 2>/dev/null | tail -1)
dir=$(mktemp -d) as=
cd "$dir"
if [ "$(id -u)" = 0 ]; then chown nobody .; as="setpriv --reuid=nobody --regid=$(id -g nobody) --clear-groups"; fi
$as initdb --no-sync -A trust -U castile -E UTF8 --locale=C data >log
$as postgres -D data -p "$0" -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c wal_level=logical 2>>log &
read _
kill -QUIT $!; wait
rm -rf "$dir"
`

type postgres struct {
	address string
	script  *exec.Cmd
	input   io.Closer
	admin   *sql.DB
}

func startPostgres() *postgres {
	p := &postgres{address: must(testenv.FreeAddress())}
	_, port, _ := net.SplitHostPort(p.address)
	p.script = exec.Command("sh", "-c", postgresScript, port)
	p.script.Stderr, p.input = os.Stderr, must(p.script.StdinPipe())
	check(p.script.Start())
	p.admin = must(sql.Open("postgres", p.url("postgres")))
	for deadline := time.Now().Add(time.Minute); p.admin.Ping() != nil; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			log.Panic("PostgreSQL did not start; are initdb and postgres installed?")
		}
	}
	return p
}

func (p *postgres) url(database string) string {
	return fmt.Sprintf("postgres://castile@%s/%s?sslmode=disable", p.address, database)
}

func (p *postgres) create(database string) *sql.DB {
	must(p.admin.Exec("CREATE DATABASE " + database))
	return must(sql.Open("postgres", p.url(database)))
}

func (p *postgres) stop() {
	_ = p.input.Close()
	_ = p.script.Wait()
}
