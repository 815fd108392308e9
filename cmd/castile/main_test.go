package main

import (
	"errors"
	"flag"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"castile/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the expected output in scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"castile": main})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:           "testdata/script",
		UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			address, err := testenv.FreeAddress()
			env.Setenv("ADDR", address)
			env.Setenv("ROOT", testenv.Root())
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

// exits is the script command `exits STATUS PROGRAM ARG...`.
func exits(script *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := script.Exec(args[1], args[2:]...)
	if exit := new(exec.ExitError); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else {
		script.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		script.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func TestEveryHelpEndsInExamples(t *testing.T) {
	commands := [][]string{nil}
	for _, leaf := range newParser(t.Context()).Model.Leaves(true) {
		commands = append(commands, strings.Fields(leaf.Path()))
	}
	for _, command := range commands {
		help, err := exec.Command("castile", append(command, "--help")...).Output()
		if err != nil {
			t.Fatalf("castile %s --help: %v", command, err)
		}
		_, examples, found := strings.Cut(string(help), "Examples:")
		if !found || !strings.Contains(examples, "castile ") || strings.Contains(examples, "Flags:") {
			t.Errorf("the help of castile %s does not end in examples:\n%s", command, help)
		}
	}
}
