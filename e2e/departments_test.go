package e2e

import (
	"database/sql"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	_ "github.com/lib/pq"
	"github.com/nats-io/nats.go"

	"castile/internal/testenv"
)

var procurementExample = filepath.Join(testenv.Root(), "examples", "procurement")

// A business has the procurement example's departments: D0 at the centre, and D1 and D2 in processes of their own.
type business struct {
	*server
	dir       string
	databases map[string]string // by data node
}

func newBusiness(t *testing.T, project string, args ...string) *business {
	c := &business{dir: t.TempDir(), databases: map[string]string{"D0": testenv.Postgres(t), "D1": testenv.Postgres(t), "D2": testenv.Postgres(t)}}
	c.server = serve(t, append(args, project, "CASTILE_DATA_NODES=D0="+c.databases["D0"])...)
	return c
}

// enrol adds a server that reaches the broker at a URL, or the embedded one, and starts a verb with its token.
func (c *business) enrol(id, broker string, argv ...string) *daemon {
	c.t.Helper()
	added, address := c.cli("servers", "add", id, "--broker-url", broker, "--json"), freeAddress(c.t)
	equal(c.t, added.status, 0)
	argv = append([]string{testenv.Binary(c.t)}, append(argv, "--listen", address)...)
	return startDaemon(c.t, address, []string{"CASTILE_JOIN_TOKEN=" + added.at("token")}, argv...)
}

func (c *business) taskServer(id, node, broker string) {
	c.t.Helper()
	c.enrol(id, broker, "task-server", "--db", filepath.Join(c.dir, id+".db"), "--data-node", node+"="+c.databases[node])
}

func (c *business) dataNode(node, broker string) *daemon {
	c.t.Helper()
	return c.enrol("data-"+strings.ToLower(node), broker, "data-node", node, "--db", c.databases[node], "--journal", filepath.Join(c.dir, node+".db"))
}

// sql asks a data node's database directly, and returns the one column of each row.
func (c *business) sql(node, query string) (rows []string) {
	c.t.Helper()
	db, err := sql.Open("postgres", c.databases[node])
	check(c.t, err)
	defer db.Close()
	result, err := db.Query(query)
	check(c.t, err)
	defer result.Close()
	for result.Next() {
		rows = append(rows, "")
		check(c.t, result.Scan(&rows[len(rows)-1]))
	}
	check(c.t, result.Err())
	return rows
}

// awaitReplicas waits until every replica has all that its owner has.
func (c *business) awaitReplicas(count int) {
	c.t.Helper()
	for i := range count {
		eventually(c.t, "the replicas", func() bool {
			lags := c.get("/api/v1/replicas")
			return !strings.Contains(lags.at("items", i), "trouble") && lags.at("items", i, "filling") == "false" &&
				lags.at("items", i, "reached") == lags.at("items", i, "head")
		})
	}
}

// duplicate publishes a second copy of every frame that crosses a broker, and counts them.
func duplicate(t *testing.T, broker string) *atomic.Int64 {
	conn, err := nats.Connect(broker, nats.NoEcho())
	check(t, err)
	t.Cleanup(conn.Close)
	copies := new(atomic.Int64)
	for _, subject := range []string{"castile.up.>", "castile.down.>"} {
		_, err := conn.Subscribe(subject, func(m *nats.Msg) {
			m.Header.Del(nats.MsgIdHdr) // or the broker would drop the copy
			if conn.PublishMsg(&nats.Msg{Subject: m.Subject, Header: m.Header, Data: m.Data}) == nil {
				copies.Add(1)
			}
		})
		check(t, err)
	}
	check(t, conn.Flush())
	return copies
}

// A valve is a way to a broker that can stall a sender part of the way through.
type valve struct {
	url     string
	allowed atomic.Int64 // bytes; 0 is no limit
	stalled atomic.Bool
}

func newValve(t *testing.T, broker string) *valve {
	target, err := url.Parse(broker)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	v := &valve{url: strings.Replace(broker, target.Host, listener.Addr().String(), 1)}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go v.join(near, target.Host)
		}
	}()
	return v
}

func (v *valve) join(near net.Conn, address string) {
	defer near.Close()
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer far.Close()
	go func() { _, _ = io.Copy(near, far) }()
	if _, err := io.Copy(far, io.TeeReader(near, v)); errors.Is(err, os.ErrDeadlineExceeded) {
		v.stalled.Store(true)
		_, _ = io.Copy(io.Discard, near)
	}
}

// Write fails once, when the allowance has run out.
func (v *valve) Write(p []byte) (int, error) {
	if v.allowed.Load() > 0 && v.allowed.Add(-int64(len(p))) <= 0 {
		return 0, os.ErrDeadlineExceeded
	}
	return len(p), nil
}
