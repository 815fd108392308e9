package bus

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"castile/internal/store"
	"castile/internal/testenv"
)

// A role is what a child process does: with a token it answers calls, and otherwise it is an engine that makes them.
// Each effect is a new message, so one that is doubled shows. An engine's go to a node that never joins,
// which makes its outbox a ledger.
type role struct {
	Database, Token, URL string
	Embedded             Embedded
	Keys                 map[string]Key
}

const roleVariable = "BUS_TEST_ROLE"

func TestMain(m *testing.M) {
	if text := os.Getenv(roleVariable); text != "" {
		var r role
		must(0, json.Unmarshal([]byte(text), &r))
		go r.play()
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	m.Run()
}

func (b *Bus) answering(answer func(Message) Message) Handler {
	return func(_ context.Context, m Message) (func(*store.Batch), func(), error) {
		write, done := b.Send(answer(m))
		return write, done, nil
	}
}

func (r role) play() {
	ctx := context.Background()
	db := must(store.OpenShared(ctx, r.Database))
	must(db.Writers(ctx))
	config := Config{Store: db, Committer: store.NewCommitter(db, slog.Default(), nil)}
	if r.Token != "" {
		b := must(Join(config, must(ParseToken(r.Token))))
		b.Handle("call", b.answering(func(m Message) Message { return Message{To: Centre, Kind: "result", Payload: m.Payload} }))
		b.Start()
		return
	}
	b := must(OpenCentre(ctx, config, CentreConfig{URL: r.URL, Embedded: r.Embedded,
		Nodes: func(context.Context) (map[string]Key, error) { return r.Keys, nil }}))
	b.Handle("result", b.answering(func(m Message) Message { return Message{To: "ledger", Kind: "answered", Payload: m.Payload} }))
	b.Start()
	outside := database{must(store.OpenDB(r.Database, time.Minute))}
	for i := 0; outside.count("settings WHERE name = 'enough'") != 1; i++ {
		for node := range r.Keys {
			var calls []Message
			for j := range 5 {
				number := []byte(b.process + strconv.Itoa(5*i+j))
				calls = append(calls, Message{To: node, Kind: "call", Payload: number}, Message{To: "ledger", Kind: "asked", Payload: number})
			}
			_ = b.Post(ctx, calls...) // fails once this engine is fenced
		}
		time.Sleep(50 * time.Millisecond)
	}
}

type child struct {
	*os.Process
	kill func()
}

func (s *site) spawn(r role) child {
	command := exec.Command(must(os.Executable()))
	command.Env, command.Stderr = append(os.Environ(), roleVariable+"="+string(must(json.Marshal(r)))), &s.log
	must(command.StdinPipe())
	check(s.t, command.Start())
	kill := sync.OnceFunc(func() { _, _ = command.Process.Kill(), command.Wait() })
	s.t.Cleanup(kill)
	return child{command.Process, kill}
}

func (s *site) roles(name, centreDB, nodeDB string) (engine, worker role, book ledger) {
	centre := s.centre(centreDB)
	token := s.admit(centre, name)
	centre.stop()
	return role{Database: centreDB, URL: s.url(testenv.BrokerAdmin), Embedded: s.embedded, Keys: s.admitted()},
		role{Database: nodeDB, Token: token.Reveal()}, ledger{s.t, centre.database}
}

type ledger struct {
	t testing.TB
	database
}

func (l ledger) entries(kind string) int { return l.count("outbox WHERE kind = '" + kind + "'") }

func (l ledger) awaitMore(kind string) {
	l.t.Helper()
	before := l.entries(kind)
	eventually(l.t, "more calls are "+kind, func() bool { return l.entries(kind) > before+20 })
}

func (l ledger) awaitBalance(worker database) {
	l.t.Helper()
	must(l.Exec(`INSERT INTO settings VALUES ('enough', '')`))
	const distinct = `SELECT COUNT(DISTINCT payload) FROM outbox WHERE kind = 'answered'`
	var asked, answered int
	eventually(l.t, "every call is answered", func() bool {
		settled := l.count("outbox WHERE recipient <> 'ledger'") == 0 && worker.count("outbox") == 0
		answered, asked = l.number(distinct), l.entries("asked")
		return settled && answered == asked
	})
	if doubled := l.number(`SELECT COUNT(*) - COUNT(DISTINCT payload) FROM outbox WHERE kind = 'answered'`); doubled != 0 {
		l.t.Errorf("of %d calls, %d took effect twice", asked, doubled)
	}
}

func killsLoseAndDoubleNothing(t *testing.T, s *site) {
	centreDB, nodeDB := testenv.Postgres(t), sqlite(t)
	if s.external == nil {
		centreDB, nodeDB = nodeDB, centreDB
	}
	engineRole, workerRole, book := s.roles("crashing", centreDB, nodeDB)
	worker, engine := s.spawn(workerRole), s.spawn(engineRole)
	book.awaitMore("answered")
	worker.kill()
	s.spawn(workerRole)
	book.awaitMore("answered")
	if strings.Contains(engineRole.URL, ",") { // a cluster bears the loss of the server that both are connected to
		s.external.KillServer(0)
		asked := book.entries("asked")
		eventually(t, "the other servers carry on", func() bool { return book.entries("answered") > asked })
	}
	engine.kill() // and with it the embedded broker
	if s.external != nil {
		s.external.Kill()
	}
	engine = s.spawn(engineRole)
	book.awaitMore("asked")
	if s.external != nil {
		engine.kill()
		s.external.Start()
		s.spawn(engineRole)
	}
	book.awaitBalance(inspect(t, nodeDB))
}

func frozenEnginesWorkIsTakenUp(t *testing.T, s *site) {
	engineRole, workerRole, book := s.roles("served", testenv.Postgres(t), sqlite(t))
	frozen := s.spawn(engineRole)
	s.spawn(workerRole)
	book.awaitMore("answered")
	first := int64(book.number(`SELECT id FROM writers`))
	s.spawn(engineRole)
	eventually(t, "the second engine joins", func() bool { return book.count("writers") == 2 })
	book.awaitMore("answered")
	check(t, frozen.Signal(syscall.SIGSTOP))
	defer func(since time.Time) { t.Logf("all was answered %.1f s after the freeze", time.Since(since).Seconds()) }(time.Now())

	// The engines' leases would do this, which frees any locks that it froze with.
	peer := must(store.OpenShared(t.Context(), engineRole.Database))
	defer peer.Close()
	eventually(t, "it is evicted", func() bool {
		for _, w := range must(peer.Writers(t.Context())) {
			if w.ID == first {
				check(t, peer.Evict(t.Context(), w))
				return false
			}
		}
		return true
	})
	book.awaitBalance(inspect(t, workerRole.Database))
}
