package sqlcall

import (
	"cmp"
	"context"
	"database/sql"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"castile/adapters"
	"castile/adapters/signature"
	"castile/internal/store"
	"castile/task"
	"castile/value"
)

const (
	// maxConnections stays well below PostgreSQL's default limit of 100, which the application's own users share.
	maxConnections = 10
	maxIdleTime    = time.Minute
)

// An Adapter runs the statements of one service, each call in a transaction of its own.
// Whatever fails before the commit is therefore certainly not carried out.
type Adapter struct {
	db       *sql.DB
	file     string // of a SQLite database
	limit    int64
	resolve  adapters.Resolver
	redactor *adapters.Redactor
}

// New returns an adapter whose Resolver gives a Contract. It connects on the first call.
// Of the settings it uses Dir, Timeout, Concurrency and MaxReplySize.
func New(connection Connection, settings *adapters.Settings, resolve adapters.Resolver) (*Adapter, error) {
	location := string(connection.Database)
	if location == "" {
		return nil, signature.Mistake("database", "is required: a postgres:// URL or a SQLite file")
	}
	a := &Adapter{limit: cmp.Or(settings.MaxReplySize, adapters.DefaultMaxReplySize), resolve: resolve}
	a.redactor = adapters.NewRedactor(adapters.URLSecrets(location)...)
	if !strings.Contains(location, "://") {
		location = settings.Path(location)
		a.file = location
	}
	db, err := store.OpenDB(location, settings.CallTimeout())
	if err != nil {
		return nil, signature.Mistake("database", "%v", err)
	}
	connections := cmp.Or(settings.Concurrency, maxConnections)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	db.SetConnMaxIdleTime(maxIdleTime)
	a.db = db
	return a, nil
}

// Close implements adapters.Adapter.
func (a *Adapter) Close() error { return a.db.Close() }

// Call implements adapters.Adapter.
func (a *Adapter) Call(ctx context.Context, call *task.Call, sendBy time.Time) task.Outcome {
	operation, input, failure := signature.Prepare[Operation](ctx, a.resolve, call)
	if failure != nil {
		return *failure
	}
	// SQLite would create the file. The path is not quoted: it may be a mistyped connection string, password and all.
	if _, err := os.Stat(a.file); a.file != "" && err != nil {
		return *adapters.Failure(task.Refused, "the database is neither a postgres:// URL nor an existing SQLite file")
	}

	// The driver ignores a context while the server is silent, so the transaction runs aside.
	// Whoever sets decided first, its commit or the time-out, says whether it may take effect.
	var decided atomic.Bool
	done := make(chan *task.Outcome, 1)
	go func() { done <- a.transact(ctx, operation, input, sendBy, &decided) }()
	var outcome *task.Outcome
	select {
	case outcome = <-done:
	case <-ctx.Done():
		outcome = rolledBack(ctx.Err())
		if decided.Swap(true) {
			outcome = lostCommit(ctx.Err())
		}
	}
	outcome.Request = value.AppendJSON(nil, value.ObjectOf(
		value.Member{Key: "statement", Value: value.String(operation.Statement)},
		value.Member{Key: "parameters", Value: input},
	))
	a.redactor.Record(outcome)
	return *outcome
}

func (a *Adapter) transact(ctx context.Context, operation Operation, input *value.Object, sendBy time.Time, decided *atomic.Bool) *task.Outcome {
	parsed, _ := parseStatement(operation.Statement) // validated
	// SQLite takes the write lock as a transaction begins, unless told that it only reads.
	tx, err := a.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: a.file != "" && parsed.verb == "SELECT"})
	if err != nil {
		return connectFailure(err)
	}
	defer func() { _ = tx.Rollback() }()
	if lapsed := signature.Lapse(sendBy); lapsed != nil {
		return lapsed
	}
	reply, err := a.execute(ctx, tx, parsed.text, arguments(parsed.parameters, operation.Input, input), operation.Output)
	if err != nil {
		return statementFailure(err)
	}
	if ctx.Err() != nil || decided.Swap(true) {
		return rolledBack(ctx.Err())
	}
	if err := tx.Commit(); err != nil {
		return commitFailure(err)
	}
	outcome := &task.Outcome{Kind: task.Replied, Response: value.AppendJSON(nil, reply)}
	outcome.Reply, outcome.Warnings = operation.Output.Read(reply)
	return outcome
}
