// Package testenv finds and starts what tests need beyond Go itself.
// What is missing skips the test by name, or fails it under CI=true.
package testenv

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// Missing skips the test for want of something, or fails it under CI=true.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI must provide %s", what)
	}
	t.Skipf("needs %s", what)
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "the program "+name)
	}
	return path
}

// Root returns the folder that holds go.mod.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Corpus returns the path of a file or folder in the corpus of other people's XPDL and WSDL files.
func Corpus(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "..", "shared", "corpus", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Missing(t, "the corpus at ../shared/corpus/"+name)
	}
	return path
}

// Binary returns the path of castile, built once for the test process.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := BuildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// BuildBinary is Binary for callers that are not tests.
var BuildBinary = sync.OnceValues(func() (string, error) {
	dir, err := os.MkdirTemp("", "castile-binary-")
	if err != nil {
		return "", err
	}
	if err := untilExit(exec.Command("sh", "-c", `read _; rm -rf "$0"`, dir)); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "castile")
	build := exec.Command("go", "build", "-o", path, "./cmd/castile")
	build.Dir = Root()
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building castile: %w\n%s", err, output)
	}
	return path, nil
})

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

var lifelines struct {
	sync.Mutex
	pipes []io.Closer
}

// untilExit starts a script whose standard input ends when this process does, however it dies.
func untilExit(script *exec.Cmd) error {
	pipe, err := script.StdinPipe()
	if err != nil {
		return err
	}
	lifelines.Lock()
	defer lifelines.Unlock()
	lifelines.pipes = append(lifelines.pipes, pipe)
	return script.Start()
}
