package bus

import (
	"bytes"
	"context"
	"database/sql"
	"log/slog"
	"maps"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"castile/internal/bus/broker"
	"castile/internal/store"
	"castile/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never: %s", what)
		}
	}
}

func next[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(90 * time.Second):
		t.Fatal("nothing came")
	}
	return value
}

func sqlite(t testing.TB) string { return filepath.Join(t.TempDir(), "node.db") }

// A database is a node's store as the test sees it from outside.
type database struct{ *sql.DB }

func inspect(t testing.TB, url string) database {
	db := must(store.OpenDB(url, time.Minute))
	t.Cleanup(func() { _ = db.Close() })
	return database{db}
}

func (d database) number(query string) (n int) {
	if err := d.QueryRow(query).Scan(&n); err != nil {
		return -1
	}
	return n
}

func (d database) count(from string) int { return d.number("SELECT COUNT(*) FROM " + from) }

type logbook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logbook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// A site is a centre and its nodes on one broker, which is the embedded one if external is nil.
type site struct {
	t        testing.TB
	external *testenv.Broker
	embedded Embedded
	remember time.Duration
	log      logbook
	keys     sync.Map
}

func newSite(t testing.TB, external *testenv.Broker) *site {
	s := &site{t: t, external: external, embedded: Embedded{Dir: t.TempDir(), Listen: must(testenv.FreeAddress())}}
	t.Cleanup(func() {
		if strings.Contains(s.log.String(), "s3cret") {
			t.Error("a password was logged")
		}
		if t.Failed() {
			t.Log(s.log.String())
		}
	})
	return s
}

func (s *site) url(user string) string {
	if s.external == nil {
		return ""
	}
	return s.external.URL(user)
}

func (s *site) admitted() map[string]Key {
	return maps.Collect(func(yield func(string, Key) bool) {
		s.keys.Range(func(node, key any) bool { return yield(node.(string), key.(Key)) })
	})
}

type node struct {
	*Bus
	database
	stop func()
}

func (s *site) open(url string, open func(Config) (*Bus, error)) node {
	db, log := must(store.Open(s.t.Context(), url)), slog.New(slog.NewTextHandler(&s.log, nil))
	committer := store.NewCommitter(db, log, nil)
	b := must(open(Config{Store: db, Committer: committer, Log: log, Remember: s.remember}))
	stop := sync.OnceFunc(func() {
		b.Close()
		committer.Close()
		_ = db.Close()
	})
	s.t.Cleanup(stop)
	return node{b, inspect(s.t, url), stop}
}

func (s *site) centre(url string) node {
	return s.open(url, func(config Config) (*Bus, error) {
		return OpenCentre(s.t.Context(), config, CentreConfig{URL: s.url(testenv.BrokerAdmin), Embedded: s.embedded,
			Nodes: func(context.Context) (map[string]Key, error) { return s.admitted(), nil }})
	})
}

func (s *site) admit(centre node, name string) Token {
	token, key, err := centre.Issue(name, s.url(name), s.admitted()[name])
	check(s.t, err)
	s.keys.Store(name, key)
	check(s.t, centre.Refresh(s.t.Context()))
	return must(ParseToken(token.Reveal() + "\r\n"))
}

func (s *site) join(url string, token Token) node {
	return s.open(url, func(config Config) (*Bus, error) { return Join(config, token) })
}

// pair returns a centre and one node, neither started.
func (s *site) pair(name string) (centre, other node) {
	centre = s.centre(sqlite(s.t))
	return centre, s.join(sqlite(s.t), s.admit(centre, name))
}

// collect yields each message of a kind once it has taken effect.
func (n node) collect(kind string) <-chan Message {
	handled := make(chan Message, 4096)
	n.Handle(kind, func(_ context.Context, m Message) (func(*store.Batch), func(), error) {
		return nil, func() { handled <- m }, nil
	})
	return handled
}

func brokerUsers(names ...string) (users []testenv.BrokerUser) {
	for _, name := range names {
		u := testenv.BrokerUser{Name: name}
		u.Publish, u.Subscribe = broker.NATSPermissions(name)
		u.Configure, u.Write, u.Read = broker.AMQPPermissions(name)
		users = append(users, u)
	}
	return users
}
