package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"castile/internal/testenv"
)

// A firm is a centre with the process chain, and the applications of its departments, which count their writes.
type firm struct {
	*server
	dir, broker string

	mu     sync.Mutex
	writes map[string]int
	held   map[string]chan struct{} // by the end of a key
}

func newFirm(t *testing.T, args ...string) *firm {
	f := &firm{dir: folder(t, "domains"), writes: map[string]int{}, held: map[string]chan struct{}{}}
	if len(args) == 0 {
		f.broker = freeAddress(t)
		args = []string{"--broker-listen", f.broker}
	}
	f.server = serve(t, append(args, filepath.Join(f.dir, "project"))...)
	return f
}

func (f *firm) application(by string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			Key string
			Pad int
		}
		if json.NewDecoder(r.Body).Decode(&request) != nil {
			return
		}
		f.mu.Lock()
		f.writes[request.Key]++
		var held chan struct{}
		for end, release := range f.held {
			if strings.HasSuffix(request.Key, end) {
				held = release
			}
		}
		f.mu.Unlock()
		if held != nil {
			<-held
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"by": %q, "padding": %q}`, by, strings.Repeat("x", request.Pad))
	}
}

// hold keeps back the replies to writes whose keys end so.
func (f *firm) hold(end string) (release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	held := make(chan struct{})
	f.held[end], release = held, sync.OnceFunc(func() { close(held) })
	f.t.Cleanup(release)
	return release
}

func (f *firm) written(key string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.writes[key]
}

func (f *firm) awaitWrite(key string) {
	f.t.Helper()
	eventually(f.t, "the write "+key, func() bool { return f.written(key) > 0 })
}

// admit adds a task server, and saves its token where its department looks for it.
func (f *firm) admit(id string, args ...string) {
	f.t.Helper()
	added := f.cli(append([]string{"servers", "add", id, "--json"}, args...)...)
	equal(f.t, added.status, 0)
	check(f.t, os.WriteFile(filepath.Join(f.dir, id+".token"), []byte(added.at("token")+"\r\n"), 0o600))
}

func (f *firm) taskServer(id, database string) []string {
	return []string{"task-server", filepath.Join(f.dir, id+".yaml"), "--token-file", filepath.Join(f.dir, id+".token"), "--db", database}
}

func (f *firm) department(id, database string) *daemon {
	f.t.Helper()
	application, address := httptest.NewServer(f.application(id)), freeAddress(f.t)
	f.t.Cleanup(application.Close)
	argv := append([]string{testenv.Binary(f.t)}, f.taskServer(id, database)...)
	d := startDaemon(f.t, address, []string{"APP_URL=" + application.URL}, append(argv, "--listen", address)...)
	f.awaitServer(id, "health", "live")
	return d
}

func (f *firm) join(id string, args ...string) *daemon {
	f.t.Helper()
	f.admit(id, args...)
	return f.department(id, filepath.Join(f.dir, id+".db"))
}

func (f *firm) awaitServer(id, field, want string) {
	f.t.Helper()
	eventually(f.t, fmt.Sprintf("the %s of %s to be %s", field, id, want), func() bool {
		return f.get("/api/v1/servers").at("items", int(id[0]-'a'), field) == want
	})
}

func chain(key string) string { return fmt.Sprintf(`{"key": %q, "pad": 0}`, key) }

func (f *firm) begin(key string) (instance string) {
	f.t.Helper()
	return f.post("/api/v1/processes/chain/instances", `{"input": `+chain(key)+`}`).at("id")
}

// outcome waits until an instance has ended or has an incident.
func (f *firm) outcome(instance string) (a answer) {
	f.t.Helper()
	eventually(f.t, "instance "+instance, func() bool {
		a = f.get("/api/v1/instances/" + instance)
		return a.at("state") == "completed" || a.at("state") == "incident"
	})
	return a
}

// drain stops a task server gracefully, and only then lets its application answer.
func drain(t *testing.T, d *daemon, release func()) {
	t.Helper()
	check(t, d.process.Process.Signal(syscall.SIGTERM))
	eventually(t, "the drain", func() bool { return strings.Contains(d.log.String(), "draining") })
	release()
	<-d.exited
	equal(t, d.process.ProcessState.ExitCode(), 0)
}

func TestTaskServersMakeTheCalls(t *testing.T) {
	f := newFirm(t)
	early := f.begin("early")
	equal(t, f.get("/api/v1/registry?name=SALES").at("items", 0, "waiting"), "1")
	a := f.join("a")
	f.admit("b")
	f.department("b", testenv.Postgres(t))
	done := f.outcome(early)
	equal(t, done.at("output", "sold")+done.at("output", "picked"), "ab")

	t.Run("a reply larger than the broker's limit", func(t *testing.T) {
		equal(t, len(f.run("chain", `{"key": "large", "pad": 3000000}`).at("output", "padding")), 3000000)
	})
	t.Run("the registry", func(t *testing.T) {
		contains(t, f.cli("servers").body, "live", "print, sales", "print, stock")
		found := f.get("/api/v1/registry?operation=write&namespace=print")
		equal(t, found.at("items", 0, "servers"), `["a","b"]`)
		contains(t, f.get(found.at("items", 0, "wsdl")).body, `name="Write"`)
		contains(t, f.get(f.get("/api/v1/registry?operation=Run").at("items", 0, "wsdl")).body, "urn:castile:chain")
	})
	t.Run("the least loaded takes what several offer", func(t *testing.T) {
		release := f.hold("/busy/sell")
		defer release()
		for i := range 3 {
			f.begin(fmt.Sprint(i, "/busy"))
		}
		f.awaitServer("a", "load", "3")
		for i := range 10 {
			equal(t, f.run("chain", chain(fmt.Sprint("shared", i))).at("output", "printed"), "b")
		}
	})
	t.Run("SIGTERM finishes what was sent", func(t *testing.T) {
		release, instance := f.hold("last/sell"), f.begin("last")
		f.awaitWrite("last/sell")
		drain(t, a, release)
		equal(t, f.outcome(instance).at("output", "printed"), "b")
	})
	t.Run("a department refuses what it has not allowed", func(t *testing.T) {
		edit(t, filepath.Join(f.dir, "a.yaml"), "POST /write", "GET /read")
		a.start()
		contains(t, f.run("chain", chain("refused")).at("incidents", 0, "message"), `"POST /write" is not allowed`)
		equal(t, f.written("refused/sell"), 0)
	})
}

func TestKilledServersRepeatNoWrite(t *testing.T) {
	f := newFirm(t)
	a, b := f.join("a"), f.join("b")
	instances := map[string]string{}
	// The centre holds the broker, so both die together.
	for round, victim := range []*daemon{a, b, f.daemon, b, a} {
		var key string
		for i := range 40 {
			key = fmt.Sprint(round, "-", i)
			instances[key] = f.begin(key)
		}
		f.awaitWrite(fmt.Sprint(round, "-5/sell"))
		victim.stop(os.Kill)
		victim.start()
	}
	doubted := 0
	for key, instance := range instances {
		ended := f.outcome(instance)
		// An operator does what the application's own records say.
		for ; ended.at("state") == "incident"; ended = f.outcome(instance) {
			equal(t, ended.at("incidents", 0, "kind"), "in-doubt")
			doubted++
			f.resolveDoubt(ended.at("incidents", 0, "id"), f.written(key+"/"+ended.at("incidents", 0, "activity")) > 0)
		}
		for _, step := range []string{"/sell", "/pick", "/print"} {
			if n := f.written(key + step); n != 1 {
				t.Errorf("%s was written %d times", key+step, n)
			}
		}
	}
	t.Logf("%d instances, %d calls in doubt", len(instances), doubted)
	f.awaitServer("a", "open", "0")
	f.awaitServer("b", "open", "0")
}

func (f *firm) resolveDoubt(incident string, carriedOut bool) {
	f.t.Helper()
	action, body := "/retry", `{}`
	if carriedOut {
		action, body = "/complete", `{"result": {"by": "operator", "padding": ""}}`
	}
	equal(f.t, f.post("/api/v1/incidents/"+incident+action, body).status, http.StatusOK)
}

// A wire forwards connections until it is cut.
type wire struct {
	address string
	mu      sync.Mutex
	cut     bool
	open    []net.Conn
}

func newWire(t *testing.T, to string) *wire {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	w := &wire{address: listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			w.forward(near, to)
		}
	}()
	return w
}

func (w *wire) forward(near net.Conn, to string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.cut {
		_ = near.Close()
	} else if far, err := net.Dial("tcp", to); err == nil {
		w.open = append(w.open, near, far)
		go func() { _, _ = io.Copy(near, far) }()
		go func() { _, _ = io.Copy(far, near) }()
	}
}

func (w *wire) setCut(cut bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, conn := range w.open {
		_ = conn.Close()
	}
	w.cut, w.open = cut, nil
}

func TestCutOffServerKeepsItsResults(t *testing.T) {
	f := newFirm(t)
	line := newWire(t, f.broker)
	a := f.join("a", "--broker-url", "tls://"+line.address)
	f.join("b")
	release, instances := f.hold("/sell"), make([]string, 10)
	for i := range instances {
		instances[i] = f.begin(fmt.Sprint(i))
	}
	f.awaitServer("a", "load", "10")
	line.setCut(true)

	// It stops with most of them queued, and needs no one to go on with them.
	drain(t, a, release)
	a.start()
	for i := range instances {
		f.awaitWrite(fmt.Sprint(i, "/sell"))
	}
	f.awaitServer("a", "health", "down")
	f.awaitServer("a", "open", "10")

	line.setCut(false)
	for i, instance := range instances {
		equal(t, f.outcome(instance).at("output", "sold"), "a")
		equal(t, f.written(fmt.Sprint(i, "/sell")), 1)
	}
}

func TestRevokedAndLostServers(t *testing.T) {
	f := newFirm(t)
	a := f.join("a")
	f.join("b")
	onEmptyDatabase := func() answer {
		return execute(t, []string{"APP_URL=http://" + freeAddress(t)}, testenv.Binary(t), f.taskServer("a", filepath.Join(t.TempDir(), "a.db"))...)
	}
	contains(t, onEmptyDatabase().body, "joined with another database")
	equal(t, f.run("chain", chain("twin")).at("state"), "completed")

	equal(t, f.cli("servers", "revoke", "a").status, 0)
	waiting := f.begin("revoked")
	eventually(t, "the broker to refuse the token", func() bool { return strings.Contains(a.log.String(), "Authorization Violation") })
	equal(t, f.written("revoked/sell"), 0)
	f.admit("a")
	a.stop(syscall.SIGTERM)
	a.start()
	equal(t, f.outcome(waiting).at("state"), "completed")

	release, lost := f.hold("lost/sell"), f.begin("lost")
	f.awaitWrite("lost/sell")
	contains(t, f.cli("servers", "retire", "a").body, "was running a moment ago")
	a.stop(os.Kill)
	release()
	contains(t, onEmptyDatabase().body, "castile servers retire a")
	eventually(t, "a to be retired", func() bool { return f.do(http.MethodDelete, "/api/v1/servers/a", "").status == http.StatusOK })
	equal(t, f.outcome(lost).at("incidents", 0, "kind"), "in-doubt")

	f.admit("a")
	old := execute(t, []string{"APP_URL=http://" + freeAddress(t)}, testenv.Binary(t), f.taskServer("a", filepath.Join(f.dir, "a.db"))...)
	contains(t, old.body, "a retired a")
	f.department("a", filepath.Join(f.dir, "new.db"))
	equal(t, f.run("chain", chain("afresh")).at("state"), "completed")
	equal(t, f.written("lost/sell"), 1)
}

func TestWithdrawnCallsMoveToTheCentre(t *testing.T) {
	f := newFirm(t)
	a := f.join("a")
	f.join("b")
	release, instances := f.hold("/sell"), make([]string, 10)
	for i := range instances {
		instances[i] = f.begin(fmt.Sprint(i))
	}
	f.awaitServer("a", "load", "10")

	own := httptest.NewServer(f.application("centre"))
	t.Cleanup(func() { release(); own.Close() })
	edit(t, filepath.Join(f.dir, "project", "castile.yaml"), "domain: a", "domain: centre\n    endpoint: "+own.URL)
	f.stop(syscall.SIGTERM)
	f.start()
	contains(t, f.cli("servers", "withdraw", "a").body, "asked back: 10")
	f.awaitServer("a", "open", "4")
	drain(t, a, release)
	sellers := map[string]int{}
	for i, instance := range instances {
		sellers[f.outcome(instance).at("output", "sold")]++
		equal(t, f.written(fmt.Sprint(i, "/sell")), 1)
	}
	equal(t, fmt.Sprint(sellers), "map[a:4 centre:6]")
}

func TestEnginesShareTaskServers(t *testing.T) {
	url := testenv.NATS(t, 1).URL(testenv.BrokerAdmin)
	shared := []string{"--broker", url, "--db", testenv.Postgres(t)}
	f := newFirm(t, shared...)
	first, second := f.server, serve(t, shared...)
	f.join("a", "--broker-url", url)
	f.join("b", "--broker-url", url)
	release, instances := f.hold("/pick"), make([]string, 20)
	for i := range instances {
		f.server = []*server{first, second}[i%2]
		instances[i] = f.begin(fmt.Sprint(i))
	}
	f.awaitServer("b", "load", "20")
	first.stop(os.Kill)
	release()
	for i, instance := range instances {
		equal(t, f.outcome(instance).at("state"), "completed")
		equal(t, f.written(fmt.Sprint(i, "/pick")), 1)
	}
}

func TestExternalBrokers(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *testenv.Broker{
		"nats":     func(t *testing.T) *testenv.Broker { return testenv.NATS(t, 1) },
		"rabbitmq": func(t *testing.T) *testenv.Broker { return testenv.RabbitMQ(t) },
	} {
		t.Run(name, func(t *testing.T) {
			broker := start(t)
			url := broker.URL(testenv.BrokerAdmin)
			f := newFirm(t, "--broker", url)
			f.join("a", "--broker-url", url)
			f.join("b", "--broker-url", url)
			release, instance := f.hold("/pick"), f.begin("k")
			f.awaitWrite("k/pick")
			broker.Kill()
			release()
			broker.Start()
			equal(t, f.outcome(instance).at("state"), "completed")
			equal(t, [3]int{f.written("k/sell"), f.written("k/pick"), f.written("k/print")}, [3]int{1, 1, 1})
		})
	}
}
