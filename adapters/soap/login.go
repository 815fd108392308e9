package soap

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"castile/adapters"
	"castile/task"
	"castile/value"
)

// A login opens sessions, one at a time.
type login struct {
	recipe
	turn    chan struct{} // full while a login runs
	current atomic.Pointer[session]
}

// callInSession logs in if need be, and once more if the service says that the session has ended.
func (a *Adapter) callInSession(ctx context.Context, contract Contract, call *task.Call, sendBy time.Time) task.Outcome {
	ctx, cancel := context.WithTimeout(ctx, a.settings.CallTimeout())
	defer cancel()
	for again := false; ; again = true {
		s, failure := a.session(ctx, contract, sendBy)
		if failure != nil {
			return *failure
		}
		x := exchange{adapter: a, session: s, call: call}
		x.refusesLogin = func() bool { return x.unauthorized() && (again || !x.expired()) }
		outcome := x.run(ctx, contract, sendBy)
		if x.expired() {
			a.login.current.CompareAndSwap(s, nil) // unless another call has already replaced it
		}
		if again || !x.expired() {
			return s.redact(outcome)
		}
	}
}

func (x *exchange) expired() bool {
	if f := x.fault(); f != nil && slices.ContainsFunc(f.Names(), func(name string) bool {
		return slices.Contains(x.adapter.settings.Login.Expired, name)
	}) {
		return true
	}
	return x.response != nil && x.response.Status == http.StatusUnauthorized
}

func (a *Adapter) session(ctx context.Context, contract Contract, sendBy time.Time) (*session, *task.Outcome) {
	l := a.login
	if s := l.current.Load(); s != nil {
		return s, nil
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, adapters.Failure(task.Unsent, "not sent: gave up waiting for the login")
	}
	if s := l.current.Load(); s != nil {
		return s, nil
	}
	s, failure := a.logIn(ctx, contract, sendBy)
	if failure != nil {
		failure.Message = a.http.Redactor().Text("logging in: " + failure.Message)
		return nil, failure
	}
	l.current.Store(s)
	return s, nil
}

// logIn's failure is the waiting call's, which was not sent whatever became of the login. It keeps neither of the
// login's messages, since a reply that could not be used may hold a session id under any name.
func (a *Adapter) logIn(ctx context.Context, contract Contract, sendBy time.Time) (*session, *task.Outcome) {
	s := &session{endpoint: a.http.Endpoint()}
	x := exchange{adapter: a, session: s, call: &task.Call{Operation: a.settings.Login.Operation, Input: a.login.input}}
	var refusal error
	x.refusesLogin = func() bool {
		refusal = x.loginRefusal()
		return refusal != nil
	}
	outcome := x.run(ctx, contract, sendBy)
	switch {
	case refusal != nil:
		return nil, a.http.LoginRefused(x.response, refusal.Error())
	case outcome.Kind == task.InDoubt && x.response != nil && x.response.Successful():
		return nil, adapters.Failure(task.Unsent, "the reply cannot be used: %v", x.problem)
	case outcome.Kind == task.InDoubt:
		return nil, &task.Outcome{Kind: task.Unsent, Message: outcome.Message}
	case outcome.Kind != task.Replied:
		return nil, &task.Outcome{Kind: outcome.Kind, Message: outcome.Message, RetryAfter: outcome.RetryAfter}
	}
	s.loggedInAt = x.endpoint
	if err := a.login.furnish(s, replyEnv{outcome.Reply, outcome.Headers}); err != nil {
		return nil, adapters.Failure(task.Refused, "%v", err)
	}
	s.learnSecrets(a.settings.Secrets())
	return s, nil
}

func (x *exchange) loginRefusal() error {
	if f := x.fault(); f != nil {
		return fmt.Errorf("%s: %s", f.Code, f.Message)
	}
	if x.response.Unauthorized() {
		return fmt.Errorf("HTTP %d %s", x.response.Status, http.StatusText(x.response.Status))
	}
	check := x.adapter.login.check
	if check == nil || x.reply == nil {
		return nil
	}
	accepted, err := check.Test(replyEnv{x.reply.Output, x.reply.Headers})
	if err == nil && !accepted {
		err = fmt.Errorf("%s is false", check.Source())
	}
	if err != nil {
		return fmt.Errorf("login.check: %w", err)
	}
	return nil
}

// A replyEnv is what a login's expressions see.
type replyEnv struct {
	reply   value.Value
	headers *value.Object
}

func (e replyEnv) Lookup(name string) (value.Value, bool) {
	switch name {
	case "reply":
		return e.reply, true
	case "headers":
		return e.headers, true
	}
	return nil, false
}

func (replyEnv) Now() time.Time { return time.Now() }
