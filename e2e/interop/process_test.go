package interop

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"castile/internal/testenv"
)

// patience only bounds a hang; nothing waits this long when all is well.
const patience = time.Minute

func testdata(name string) string {
	return filepath.Join(testenv.Root(), "e2e", "interop", "testdata", name)
}

func castile(t *testing.T, verb string, args ...string) *exec.Cmd {
	return exec.Command(testenv.Binary(t), append([]string{"wsdl", verb}, args...)...)
}

func freeAddress(t *testing.T) string {
	address, err := testenv.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	return address
}

// run returns what a command prints, once it has ended with the given status.
func run(t *testing.T, status int, command *exec.Cmd) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(patience, func() { _ = command.Process.Kill() }).Stop()
	if err := command.Wait(); command.ProcessState.ExitCode() != status {
		t.Fatalf("%s: %v, want status %d\n%s%s", command, err, status, &stdout, &stderr)
	}
	return stdout.String()
}

// A server is a process that lives as long as the test. It is named by the file that takes its standard output.
type server string

// start returns once the command listens on address.
func start(t *testing.T, address string, command *exec.Cmd) server {
	t.Helper()
	stdout, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer stdout.Close()
	var stderr bytes.Buffer
	command.Stdout, command.Stderr = stdout, &stderr
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	s, ended := server(stdout.Name()), make(chan struct{})
	go func() {
		_ = command.Wait() // it ends by being killed
		close(ended)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill()
		<-ended
		if t.Failed() {
			t.Logf("%s printed:\n%s%.3000s", command, s.printed(), &stderr)
		}
	})
	eventually(t, "the server to listen", func() bool {
		select {
		case <-ended:
			t.Fatal("the server ended")
		default:
		}
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return s
}

func (s server) printed() string {
	text, _ := os.ReadFile(string(s))
	return string(text)
}

// await returns the server's output once that has a whole line with text in it.
func (s server) await(t *testing.T, text string) (printed string) {
	t.Helper()
	eventually(t, "the server to print "+text, func() bool {
		printed = s.printed()
		_, rest, _ := strings.Cut(printed, text)
		return strings.Contains(rest, "\n")
	})
	return printed
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
