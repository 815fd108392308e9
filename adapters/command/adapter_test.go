//go:build unix

package command_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"castile/adapters"
	"castile/adapters/command"
	. "castile/adapters/signature/signaturetest" //nolint:revive // reads as the test's own vocabulary
	"castile/task"
)

func open(t *testing.T, operation string, program command.Program) adapters.Adapter {
	t.Helper()
	connection := command.Connection{Commands: map[string]command.Program{"Run": program}}
	contract := command.Contract{"Run": Parse[command.Operation](t, operation)}
	adapter, err := command.New(connection, &adapters.Settings{Dir: t.TempDir(), MaxReplySize: 1000}, adapters.Fixed(contract))
	if err != nil {
		t.Fatal(err)
	}
	return adapter
}

func argv(words ...string) command.Program { return command.Program{Argv: words} }

const asText = `{format: text, input: {optional a: string, optional stdin: string}, output: {out: string}, faults: {3: OutOfStock}}`

func TestJSONKeepsEveryDigit(t *testing.T) {
	adapter := open(t, `{input: {n: decimal}, output: {n: decimal}}`, argv("cat"))
	Expect(t, Call(t, adapter, "Run", `{"n": 12345678901234567.890}`), task.Replied, `{"n":12345678901234567.890}`)
}

func TestText(t *testing.T) {
	Expect(t, Call(t, open(t, asText, argv("cat")), "Run", `{"stdin": "a\nü\r\n"}`), task.Replied, `{"out":"a\nü"}`)
}

func TestAValueIsOneArgumentAndNeverAnOption(t *testing.T) {
	for _, c := range []struct {
		templates []string
		input     string
		kind      task.Kind
		want      string
	}{
		{[]string{"{a}"}, `{"a": "x y; $(z) * {a}"}`, task.Replied, `{"out":"<x y; $(z) * {a}>"}`},
		{[]string{"{a}", "{{}}"}, `{"a": ""}`, task.Replied, `{"out":"<><{}>"}`},
		{[]string{"{a}"}, `{"a": "-x"}`, task.Refused, "could be read as an option"},
		{[]string{"{a}-x"}, `{"a": ""}`, task.Refused, "could be read as an option"},
		{[]string{"--", "{a}"}, `{"a": "-x"}`, task.Replied, `{"out":"<--><-x>"}`},
		{[]string{"--n={a}"}, `{"a": "-5"}`, task.Replied, `{"out":"<--n=-5>"}`},
		{[]string{"--n={a}", "last"}, `{}`, task.Replied, `{"out":"<last>"}`},
		{[]string{"-n", "{a}", "last"}, `{}`, task.Refused, "the field a"},
		{[]string{"{a}"}, `{"a": "x\u0000"}`, task.Refused, "NUL"},
	} {
		adapter := open(t, asText, argv(append([]string{"printf", "<%s>"}, c.templates...)...))
		Expect(t, Call(t, adapter, "Run", c.input), c.kind, c.want)
	}
}

func TestValidate(t *testing.T) {
	contract := command.Contract{"Run": Parse[command.Operation](t, asText)}
	for commands, want := range map[string]string{
		`{Run: {argv: ["{a}"]}}`:       "choose the program",
		`{Run: {argv: [ls, "--{a}"]}}`: "choose an option",
		`{Run: {argv: [ls, "{b}"]}}`:   "not an input field",
		`{Run: {argv: []}}`:            "needs a program",
		`{Other: {argv: [ls]}}`:        "no program for the operation Run",
	} {
		err := Parse[command.Connection](t, "commands: "+commands).Validate(contract)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", commands, err, want)
		}
	}
}

func TestTheEnvironmentIsMinimalAndSecretsAreNotKept(t *testing.T) {
	t.Setenv("CASTILE_ADMIN_PASSWORD", "inherited")
	program := argv("sh", "-c", `echo "[$CASTILE_ADMIN_PASSWORD] $PLANT $CASTILE_CALL_ID $PIN" | tee /dev/stderr; exit 3`)
	program.Env, program.Secrets = map[string]string{"PLANT": "1000"}, map[string]adapters.Secret{"PIN": "hunter22"}
	outcome := Call(t, open(t, asText, program), "Run", `{}`)
	Expect(t, outcome, task.Faulted, "OutOfStock")
	want := "[] 1000 call-1 " + adapters.Redacted
	if outcome.Fault.Message != want || string(outcome.Response) != want+"\n" {
		t.Errorf("message %q and response %q, want %q", outcome.Fault.Message, outcome.Response, want)
	}
}

func TestOutcomes(t *testing.T) {
	Expect(t, Call(t, open(t, asText, argv("./missing")), "Run", `{}`), task.Refused, "did not start")
	Expect(t, Call(t, open(t, asText, argv("false")), "Run", `{}`), task.Faulted, "exit1")
	Expect(t, Call(t, open(t, asText, argv("yes")), "Run", `{}`), task.InDoubt, "max_reply_size")
	Expect(t, Call(t, open(t, asText, argv("sh", "-c", "kill -9 $$")), "Run", `{}`), task.InDoubt, "killed")
	Expect(t, Call(t, open(t, `{output: {a: string}}`, argv("echo", "hello")), "Run", `{}`), task.InDoubt, "not JSON")
	late := open(t, asText, argv("true")).Call(t.Context(), NewCall(t, "Run", `{}`), time.Now().Add(-time.Second))
	Expect(t, late, task.Lapsed, "")
}

func TestATimeOutKillsTheChildrenToo(t *testing.T) {
	pipe := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		t.Fatal(err)
	}
	started, ended := make(chan struct{}), make(chan error)
	go func() {
		held, err := os.Open(pipe)
		close(started)
		if err == nil {
			defer held.Close()
			_, err = io.ReadAll(held) // until the child that holds the pipe is gone
		}
		ended <- err
	}()
	adapter := open(t, asText, argv("sh", "-c", fmt.Sprintf("(sleep 600; true) >%q & wait", pipe)))
	Expect(t, CallUntil(t, adapter, "Run", `{}`, started), task.InDoubt, "stopped")
	if err := <-ended; err != nil {
		t.Fatal(err)
	}
}
