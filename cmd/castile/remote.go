package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"castile/engine"
	"castile/engine/step"
	"castile/gateway/client"
)

// remote holds the flags of the verbs that talk to a running server.
type remote struct {
	Server string `env:"CASTILE_SERVER" default:"http://127.0.0.1:8080" placeholder:"URL" help:"The server."`
	User   string `env:"CASTILE_USER" default:"admin" help:"Who signs in. The password comes from CASTILE_PASSWORD, or else CASTILE_ADMIN_PASSWORD. A token in CASTILE_TOKEN replaces both."`
	JSON   bool   `help:"Print JSON."`
}

func (r remote) client() (client.Client, error) {
	if token := strings.TrimSpace(os.Getenv("CASTILE_TOKEN")); token != "" {
		return client.Client{Server: r.Server, Password: token}, nil
	}
	password := cmp.Or(os.Getenv("CASTILE_PASSWORD"), os.Getenv("CASTILE_ADMIN_PASSWORD"))
	if password == "" {
		return client.Client{}, unusable(errors.New("set CASTILE_PASSWORD to the password of " + r.User + ", or CASTILE_TOKEN to a token"))
	}
	return client.Client{Server: r.Server, User: r.User, Password: password}, nil
}

// ask makes one request, and prints the answer as JSON or with show.
func ask[T any](ctx context.Context, r remote, request client.Request, show func(T)) (answer T, err error) {
	c, err := r.client()
	if err != nil {
		return answer, err
	}
	if answer, err = client.Call[T](ctx, c, request); err != nil {
		return answer, remoteError(err)
	}
	return answer, printAs(r.JSON, answer, show)
}

// list reads a list, and prints it as JSON or as a table.
func list[T any](ctx context.Context, r remote, path string, query url.Values, limit int, heading string, row func(T) []string) error {
	c, err := r.client()
	if err != nil {
		return err
	}
	items, err := client.List[T](ctx, c, path, query, limit)
	if err != nil {
		return remoteError(err)
	}
	return printAs(r.JSON, items, func(items []T) { printTable(heading, items, row) })
}

func remoteError(err error) error {
	if problem, ok := errors.AsType[*client.Problem](err); ok &&
		(problem.Status == http.StatusBadRequest || problem.Status == http.StatusUnprocessableEntity) {
		return unusable(err)
	}
	return err
}

// waiting holds the flag of the verbs that set an instance going.
type waiting struct {
	Wait time.Duration `placeholder:"30s" help:"Wait this long for the instance to end, and fail unless it completes."`
}

// act posts a request that answers with an instance.
func (w waiting) act(ctx context.Context, r remote, request client.Request) error {
	request.Method = cmp.Or(request.Method, http.MethodPost)
	if w.Wait > 0 {
		request.Query = url.Values{"wait": {w.Wait.String()}}
	}
	instance, err := ask(ctx, r, request, printInstance)
	if err != nil || w.Wait == 0 {
		return err
	}
	return requireCompleted(instance)
}

func requireCompleted(instance *engine.Instance) error {
	if instance.State != step.Completed {
		return errReported
	}
	return nil
}
