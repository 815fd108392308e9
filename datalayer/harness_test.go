package datalayer

import (
	"bytes"
	"database/sql"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"

	"castile/datalayer/datatest"
	"castile/datalayer/schema"
	"castile/internal/bus"
	"castile/internal/store"
	"castile/internal/testenv"
	"castile/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t testing.TB, err error, part string) {
	t.Helper()
	if !isRefusal(err) || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want a refusal that says %q", err, part)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never: %s", what)
		}
	}
}

func object(format string, args ...any) *value.Object {
	return must(value.ParseJSON(fmt.Appendf(nil, format, args...))).(*value.Object)
}

func declare(id, text string) *schema.Declaration {
	d := &schema.Declaration{ID: id}
	return must(d, yaml.Unmarshal([]byte(text), d))
}

// A weather is the real bus, with seeded faults once it is stormy.
type weather struct {
	Carrier
	stormy atomic.Bool
	mu     sync.Mutex
	random *rand.Rand
}

func (w *weather) Signal(m bus.Message) error {
	if !w.stormy.Load() {
		return w.Carrier.Signal(m)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for range []int{0, 1, 1, 1, 2, 2, 3}[w.random.IntN(7)] {
		time.AfterFunc(time.Duration(w.random.IntN(20))*time.Millisecond, func() { _ = w.Carrier.Signal(m) })
	}
	return nil
}

// A firm is the root D0 at the centre, and D1 and D2 below it, each with its own bus and database.
type firm struct {
	t        *testing.T
	configs  map[string]Config
	weathers []*weather
	nodes    map[string]*Node
	supplied atomic.Int64
}

var threeNodes = schema.Organisation{"D0": {Address: bus.Centre}, "D1": {Parent: "D0", Address: "one"}, "D2": {Parent: "D0", Address: "two"}}

func eachDatabase(t *testing.T, test func(t *testing.T, newDatabase func() string)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(t, func() string { return filepath.Join(t.TempDir(), "data.db") }) })
	t.Run("postgres", func(t *testing.T) { test(t, func() string { return testenv.Postgres(t) }) })
}

func eachFirm(t *testing.T, test func(t *testing.T, f *firm)) {
	eachDatabase(t, func(t *testing.T, newDatabase func() string) { test(t, newFirm(t, newDatabase)) })
}

func newFirm(t *testing.T, newDatabase func() string) *firm {
	f := &firm{t: t, configs: map[string]Config{}, nodes: map[string]*Node{}}
	log := slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	quiet := slog.New(slog.DiscardHandler)
	centre := must(datatest.Centre(t.Context(), t.TempDir(), quiet))
	for i, name := range []string{"D0", "D1", "D2"} {
		end := centre
		if address := threeNodes[name].Address; address != bus.Centre {
			end = must(datatest.Join(t.Context(), t.TempDir(), quiet, must(centre.Admit(t.Context(), address))))
		}
		t.Cleanup(end.Close)
		w := &weather{Carrier: end, random: rand.New(rand.NewPCG(1, uint64(i)))}
		f.weathers = append(f.weathers, w)
		f.configs[name] = Config{Name: name, Database: newDatabase(), Network: NewNetwork(w), Log: log, Heartbeat: 100 * time.Millisecond, Patience: 30 * time.Second}
		end.Start()
		f.start(name)
	}
	t.Cleanup(func() {
		for name := range f.nodes {
			f.stop(name)
		}
	})
	check(t, f.nodes["D0"].Organise(t.Context(), threeNodes))
	f.agree()
	return f
}

func (f *firm) start(name string) { f.nodes[name] = must(Open(f.t.Context(), f.configs[name])) }

func (f *firm) stop(name string) {
	check(f.t, f.nodes[name].Close())
	delete(f.nodes, name)
}

// agree waits until the running nodes have the root's stubs.
func (f *firm) agree() {
	f.t.Helper()
	for name, n := range f.nodes {
		eventually(f.t, name+" has the stubs", func() bool {
			a := f.nodes["D0"].catalog.Load().beyond(n.catalog.Load().revisions())
			return a.Sites == nil && len(a.Stubs) == 0
		})
	}
}

func (f *firm) define(declarations ...*schema.Declaration) {
	f.t.Helper()
	check(f.t, f.nodes["D0"].Define(f.t.Context(), declarations...))
	f.agree()
}

// supply stores fields at D2, which owns the tests' data.
func (f *firm) supply(data, instance string, fields *value.Object) (int64, error) {
	return f.nodes["D2"].Supply(f.t.Context(), Supply{ID: fmt.Sprint(f.supplied.Add(1)), Data: data, Instance: instance, Fields: fields})
}

func (f *firm) receive(node string, r Request) (*Result, error) {
	return f.nodes[node].Receive(f.t.Context(), r)
}

// caughtUp waits for D1, which holds the tests' replicas.
func (f *firm) caughtUp() {
	f.t.Helper()
	eventually(f.t, "D1 has caught up", func() bool {
		for _, lag := range must(f.nodes["D1"].Lags(f.t.Context())) {
			if lag.Filling || lag.Trouble != "" || lag.Reached != lag.Head {
				return false
			}
		}
		return true
	})
}

func (f *firm) content(node string, d *Document) string {
	f.t.Helper()
	var content bytes.Buffer
	check(f.t, f.nodes[node].Fetch(f.t.Context(), must(ParseDocument(d.Ref())), &content))
	return content.String()
}

// direct runs SQL on a node's database as its department would, and returns the first column.
func (f *firm) direct(node, query string) (texts []string) {
	f.t.Helper()
	db := must(store.OpenDB(f.configs[node].Database, time.Minute))
	defer db.Close()
	rows, err := db.Query(query)
	check(f.t, err)
	defer rows.Close()
	for rows.Next() {
		var text sql.NullString
		check(f.t, rows.Scan(&text))
		texts = append(texts, text.String)
	}
	check(f.t, rows.Err())
	return texts
}

// inParallel runs count calls, enough at once for supplies to share commits.
func inParallel(t *testing.T, count int, run func(i int) error) {
	var group errgroup.Group
	group.SetLimit(256)
	for i := range count {
		group.Go(func() error { return run(i) })
	}
	check(t, group.Wait())
}

func all(data ...string) Request { return Request{Query: schema.Query{Data: data}} }

const contracts = `
owner: D2
fields:
  number: string
  finish: integer
  optional amount: decimal
indexes: [finish, [amount, number]]
template: {format: html, text: "<p>{{.number}}: {{.amount}}</p>"}
readers: {D0: "*", D1: "*"}
`
