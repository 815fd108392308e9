// Package e2e drives the built binary as its users do.
package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"castile/internal/testenv"
	"castile/value"
)

const (
	password = "correct horse"
	// patience bounds waits that end as soon as the server is right.
	patience = 90 * time.Second
)

var orderExample = filepath.Join(testenv.Root(), "examples", "order")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func freeAddress(t testing.TB) string {
	t.Helper()
	address, err := testenv.FreeAddress()
	check(t, err)
	return address
}

// folder unpacks testdata/NAME.txtar.
func folder(t testing.TB, name string) string {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("testdata", name+".txtar"))
	check(t, err)
	dir := t.TempDir()
	check(t, txtar.Write(archive, dir))
	return dir
}

func edit(t testing.TB, path, from, to string) {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	contains(t, string(text), from)
	check(t, os.WriteFile(path, bytes.ReplaceAll(text, []byte(from), []byte(to)), 0o600))
}

// output is a process's output, readable while it runs.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A daemon is a program that listens on an address until the test ends.
type daemon struct {
	t       testing.TB
	address string
	argv    []string
	env     []string
	log     output
	process *exec.Cmd
	exited  chan struct{}
}

func startDaemon(t testing.TB, address string, env []string, argv ...string) *daemon {
	t.Helper()
	d := &daemon{t: t, address: address, argv: argv, env: env}
	t.Cleanup(func() {
		d.stop(os.Kill)
		if t.Failed() {
			t.Logf("%s printed:\n%s", filepath.Base(argv[0]), &d.log)
		}
	})
	d.start()
	return d
}

func (d *daemon) start() {
	d.t.Helper()
	process, exited := exec.Command(d.argv[0], d.argv[1:]...), make(chan struct{})
	process.Env, process.Stdout, process.Stderr = append(os.Environ(), d.env...), &d.log, &d.log
	check(d.t, process.Start())
	d.process, d.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
	eventually(d.t, d.argv[0]+" to listen", func() bool {
		select {
		case <-exited:
			d.t.Fatalf("%s exited at once", d.argv[0])
		default:
		}
		conn, err := net.Dial("tcp", d.address)
		return err == nil && conn.Close() == nil
	})
}

// stop returns the exit status.
func (d *daemon) stop(signal os.Signal) int {
	if d.process == nil {
		return 0
	}
	_ = d.process.Process.Signal(signal)
	<-d.exited
	return d.process.ProcessState.ExitCode()
}

// A server is `castile serve`.
type server struct {
	*daemon
	url string
}

// serve starts a server. An argument that holds = is a variable for its environment.
func serve(t testing.TB, args ...string) *server {
	t.Helper()
	address := freeAddress(t)
	argv := []string{testenv.Binary(t), "serve", "--listen", address, "--db", filepath.Join(t.TempDir(), "castile.db")}
	env := []string{"CASTILE_ADMIN_PASSWORD=" + password}
	for _, arg := range args {
		if name, _, isVariable := strings.Cut(arg, "="); isVariable && name == strings.ToUpper(name) {
			env = append(env, arg)
		} else {
			argv = append(argv, arg)
		}
	}
	return &server{startDaemon(t, address, env, argv...), "http://" + address}
}

type answer struct {
	status int
	body   string
}

// at returns the JSON found by following keys from the body; a key of digits indexes a list.
func (a answer) at(keys ...any) string {
	v, _ := value.ParseJSON([]byte(a.body))
	for _, key := range keys {
		object, _ := v.(*value.Object)
		list, _ := v.(value.List)
		if i, isIndex := key.(int); isIndex && i < len(list) {
			v = list[i]
		} else {
			v = object.Get(fmt.Sprint(key))
		}
	}
	if text, ok := v.(value.String); ok {
		return string(text)
	}
	return value.JSON(v)
}

// try sends a request as admin. Each header is "Name: value", and may replace the credentials.
func (s *server) try(method, path, body string, headers ...string) (answer, error) {
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	request.SetBasicAuth("admin", password)
	for _, header := range headers {
		name, text, _ := strings.Cut(header, ": ")
		request.Header.Set(name, text)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(text)}, err
}

func (s *server) do(method, path, body string, headers ...string) answer {
	s.t.Helper()
	a, err := s.try(method, path, body, headers...)
	check(s.t, err)
	return a
}

func (s *server) get(path string, headers ...string) answer {
	s.t.Helper()
	return s.do(http.MethodGet, path, "", headers...)
}

func (s *server) post(path, body string, headers ...string) answer {
	s.t.Helper()
	return s.do(http.MethodPost, path, body, headers...)
}

// run starts an instance through the API, and waits until it ends or has an incident.
func (s *server) run(process, input string) answer {
	s.t.Helper()
	return s.post("/api/v1/processes/"+process+"/instances?wait=60s", `{"input": `+input+`}`)
}

func envelope(body string) string {
	return `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>` + body + `</s:Body></s:Envelope>`
}

// soap calls a process's own endpoint.
func (s *server) soap(process, operation, children string, headers ...string) answer {
	s.t.Helper()
	body := envelope(fmt.Sprintf(`<%s xmlns="urn:castile:%s">%s</%[1]s>`, operation, process, children))
	return s.post("/soap/"+process, body, append([]string{"Content-Type: text/xml; charset=utf-8"}, headers...)...)
}

// cli runs a verb against the server.
func (s *server) cli(args ...string) answer {
	s.t.Helper()
	return execute(s.t, []string{"CASTILE_SERVER=" + s.url, "CASTILE_PASSWORD=" + password}, testenv.Binary(s.t), args...)
}

// execute returns a program's exit status and what it printed, which with --json is only its standard output.
func execute(t testing.TB, env []string, program string, args ...string) answer {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = append(os.Environ(), env...)
	var printed bytes.Buffer
	if command.Stdout = &printed; !slices.Contains(args, "--json") {
		command.Stderr = &printed
	}
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		check(t, err)
	}
	return answer{command.ProcessState.ExitCode(), printed.String()}
}
