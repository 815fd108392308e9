package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"castile/adapters"
	"castile/adapters/signature"
	"castile/task"
	"castile/value"
)

const (
	maxDiagnostics = 4 << 10
	// lingerLimit is how long a child that outlives the program may hold its output open.
	lingerLimit = time.Second
)

// SYSTEMROOT is for Windows, where little starts without it.
var inherited = []string{"PATH", "LANG", "TZ", "TMPDIR", "SYSTEMROOT"}

// An Adapter runs the programs of one service.
type Adapter struct {
	programs map[string]Program
	settings *adapters.Settings
	resolve  adapters.Resolver
}

// New returns an adapter whose Resolver gives a Contract. Of the settings it uses Dir and MaxReplySize.
func New(connection Connection, settings *adapters.Settings, resolve adapters.Resolver) (*Adapter, error) {
	if err := connection.Validate(nil); err != nil {
		return nil, err
	}
	return &Adapter{connection.Commands, settings, resolve}, nil
}

// Close implements adapters.Adapter.
func (*Adapter) Close() error { return nil }

// Call implements adapters.Adapter. Its Request is the input alone, since a command line may hold secrets.
func (a *Adapter) Call(ctx context.Context, call *task.Call, sendBy time.Time) task.Outcome {
	operation, input, failure := signature.Prepare[Operation](ctx, a.resolve, call)
	if failure != nil {
		return *failure
	}
	program, found := a.programs[call.Operation]
	if !found {
		return *adapters.Failure(task.Refused, "this task server names no program for %s; add one under commands", call.Operation)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd, err := a.command(ctx, program, input, call)
	if err != nil {
		return *adapters.Failure(task.Refused, "the input of %s: %v", call.Operation, err)
	}
	request := value.AppendJSON(nil, input)
	cmd.Stdin = bytes.NewReader(request)
	if operation.Format == textFormat {
		text, _ := value.Text(input.Get(stdinField))
		cmd.Stdin = strings.NewReader(text)
	}
	limit := cmp.Or(a.settings.MaxReplySize, adapters.DefaultMaxReplySize)
	stdout := &capture{limit: limit, full: func() { stop(fmt.Errorf("it wrote more than max_reply_size, %d bytes", limit)) }}
	stderr := &capture{limit: limit, full: func() {}}
	cmd.Stdout, cmd.Stderr = stdout, stderr

	if lapsed := signature.Lapse(sendBy); lapsed != nil {
		return *lapsed
	}
	if err := cmd.Start(); err != nil {
		return *adapters.Failure(startFailure(err), "the program did not start: %v", err)
	}
	_ = cmd.Wait() // the process state and the context tell more

	redactor := adapters.NewRedactor(slices.Collect(maps.Values(program.Secrets))...)
	var outcome *task.Outcome
	switch state := cmd.ProcessState; {
	case state == nil || !state.Exited() || stdout.overflowed:
		outcome = adapters.Failure(task.InDoubt, "the program was stopped: %v", cmp.Or[any](context.Cause(ctx), state))
	case !state.Success():
		outcome = operation.fault(state.ExitCode(), stdout.data, redactor.Bytes(stderr.data))
	default:
		outcome = operation.reply(stdout.data)
	}
	outcome.Request, outcome.Response = request, stdout.data
	redactor.Record(outcome)
	return *outcome
}

func (a *Adapter) command(ctx context.Context, program Program, input *value.Object, call *task.Call) (*exec.Cmd, error) {
	argv, err := program.arguments(input)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.WaitDelay = a.settings.Path(program.Dir), lingerLimit
	cmd.Env = []string{"CASTILE_CALL_ID=" + call.ID}
	for _, name := range inherited {
		if text, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+text)
		}
	}
	for name, text := range program.Env {
		cmd.Env = append(cmd.Env, name+"="+text)
	}
	for name, secret := range program.Secrets {
		cmd.Env = append(cmd.Env, name+"="+string(secret))
	}
	killAsGroup(cmd)
	return cmd, nil
}

func startFailure(err error) task.Kind {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return task.Refused
	}
	return task.Unsent
}

func (o Operation) reply(stdout []byte) *task.Outcome {
	stdout = signature.UTF8(stdout)
	var reply value.Value
	if o.Format == textFormat {
		reply = value.String(strings.TrimSuffix(strings.TrimSuffix(strings.ToValidUTF8(string(stdout), "\uFFFD"), "\n"), "\r"))
	} else if len(o.Output.Names()) > 0 {
		var err error
		if reply, err = value.ParseJSON(stdout); err != nil {
			return adapters.Failure(task.InDoubt, "the program succeeded, but its output is not JSON (if it is text, set format: text): %v", err)
		}
	}
	outcome := &task.Outcome{Kind: task.Replied}
	outcome.Reply, outcome.Warnings = o.Output.Read(reply)
	return outcome
}

func (o Operation) fault(status int, stdout, stderr []byte) *task.Outcome {
	code := "exit" + strconv.Itoa(status)
	last := bytes.TrimSpace(stderr[max(0, len(stderr)-maxDiagnostics):])
	fault := &task.Fault{
		Names:   []string{code},
		Code:    code,
		Message: cmp.Or(strings.ToValidUTF8(string(last), "\uFFFD"), "exit status "+strconv.Itoa(status)),
	}
	if name := o.Faults[strconv.Itoa(status)]; name != "" {
		fault.Names = []string{name, code}
	}
	if detail, err := value.ParseJSON(stdout); err == nil {
		fault.Detail = detail
	}
	return &task.Outcome{Kind: task.Faulted, Fault: fault, Message: fault.Message}
}

// A capture keeps the start of a stream. It never fails a write, which would block or kill the program unnoticed.
type capture struct {
	data       []byte
	limit      int64
	full       func()
	overflowed bool
}

func (c *capture) Write(p []byte) (int, error) {
	room := c.limit - int64(len(c.data))
	c.data = append(c.data, p[:min(int64(len(p)), room)]...)
	if int64(len(p)) > room {
		c.overflowed = true
		c.full()
	}
	return len(p), nil
}
