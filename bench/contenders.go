package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"castile/internal/testenv"
)

const password = "bench"

// A contender is a server process and the way its callers start order5.
type contender struct {
	name    string
	command func(address, scratch string) (*exec.Cmd, error)
	face    face
}

func contenders() []contender {
	postgres := func(string) (string, error) { return testenv.NewPostgresDatabase() }
	sqlite := func(scratch string) (string, error) { return filepath.Join(scratch, "castile.db"), nil }
	return []contender{
		{"DBOS, SOAP, PostgreSQL", peerCommand("dbos"), soapFace},
		{"Castile, SOAP, PostgreSQL", castileCommand(postgres), soapFace},
		{"Castile, REST, PostgreSQL", castileCommand(postgres), restFace},
		{"Castile, SOAP, SQLite", castileCommand(sqlite), soapFace},
		{"Castile, SOAP, PostgreSQL, remote task server", remoteCommand, soapFace},
		{"plain Go, no persistence", peerCommand("none"), soapFace},
	}
}

func peerCommand(peer string) func(address, scratch string) (*exec.Cmd, error) {
	return func(address, _ string) (*exec.Cmd, error) {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		url, err := testenv.NewPostgresDatabase()
		return exec.Command(self, "-peer", peer, "-listen", address, "-db", url), err
	}
}

func castileCommand(database func(scratch string) (string, error)) func(address, scratch string) (*exec.Cmd, error) {
	return func(address, scratch string) (*exec.Cmd, error) {
		binary, err := testenv.BuildBinary()
		if err != nil {
			return nil, err
		}
		location, err := database(scratch)
		return exec.Command(binary, "serve", filepath.Join(testenv.Root(), "bench", "order5"), "--listen", address, "--db", location), err
	}
}

// measure starts the contender on an empty database, loads it, and checks that every instance made its five calls.
func (c contender) measure(l load) (r result, err error) {
	erp := new(erp)
	service := httptest.NewServer(erp)
	defer service.Close()
	scratch, err := os.MkdirTemp("", "castile-bench-")
	if err != nil {
		return r, err
	}
	defer os.RemoveAll(scratch)
	address, err := testenv.FreeAddress()
	if err != nil {
		return r, err
	}
	server, err := c.command(address, scratch)
	if err != nil {
		return r, err
	}
	server.Env = append(os.Environ(), "ERP_URL="+service.URL, "CASTILE_ADMIN_PASSWORD="+password, "CASTILE_LOG_LEVEL=warn")
	server.Stderr = os.Stderr
	if err := server.Start(); err != nil {
		return r, err
	}
	defer func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
	}()
	if err := awaitHealthy(address); err != nil {
		return r, err
	}
	if r, err = l.run(address, c.face); err != nil {
		return r, err
	}
	if calls := erp.calls.Load(); calls != callsPerInstance*r.instances {
		return r, fmt.Errorf("%d instances made %d calls", r.instances, calls)
	}
	return r, nil
}

func awaitHealthy(address string) error {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if response, err := http.Get("http://" + address + "/healthz"); err == nil {
			return response.Body.Close()
		}
	}
	return errors.New("the server did not start")
}
