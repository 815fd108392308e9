package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"castile/internal/testenv"
)

// centreAndTaskServer runs both as one contender. The task server has the default database, SQLite.
const centreAndTaskServer = `
trap 'kill $department; wait $department; kill $centre; wait' INT
"$0" serve project --listen "$1" --db "$2" --broker-listen "$3" & centre=$!
until "$0" servers add erp --server "$1" >token 2>/dev/null; do kill -0 $centre || exit; sleep 0.05; done
"$0" task-server department.yaml --token-file token & department=$!
wait`

// remoteCommand serves order5 with every call going through the embedded broker to a task server in another process.
func remoteCommand(address, scratch string) (*exec.Cmd, error) {
	binary, err := testenv.BuildBinary()
	if err != nil {
		return nil, err
	}
	database, err := testenv.NewPostgresDatabase()
	if err != nil {
		return nil, err
	}
	broker, err := testenv.FreeAddress()
	if err != nil {
		return nil, err
	}
	command := exec.Command("sh", "-c", centreAndTaskServer, binary, address, database, broker)
	command.Dir = scratch
	return command, writeRemoteProject(scratch)
}

// writeRemoteProject copies order5, and moves the connection to its ERP into a department's file.
func writeRemoteProject(dir string) error {
	const connection = "endpoint: ${ERP_URL}"
	settings := filepath.Join(dir, "project", "castile.yaml")
	if err := os.CopyFS(filepath.Dir(settings), os.DirFS(filepath.Join(testenv.Root(), "bench", "order5"))); err != nil {
		return err
	}
	text, err := os.ReadFile(settings)
	if err != nil || !bytes.Contains(text, []byte(connection)) {
		return errors.Join(err, errors.New("order5 has no "+connection+" to move"))
	}
	return errors.Join(
		os.WriteFile(settings, bytes.Replace(text, []byte(connection), []byte("domain: erp"), 1), 0o600),
		os.WriteFile(filepath.Join(dir, "department.yaml"), []byte("services:\n  erp:\n    "+connection+"\n"), 0o600))
}
