package sqlcall

import (
	"errors"
	"slices"
	"strconv"

	"github.com/lib/pq"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"castile/adapters"
	"castile/task"
	"castile/value"
)

// A misfit is a result that is not what the operation declares. It rolls the transaction back.
type misfit struct{ name, message string }

func (m *misfit) Error() string { return m.message }

// passingClasses are the classes of SQLSTATE that another attempt may escape:
// connection trouble, a deadlock or serialization failure, lack of resources, and shutdown or cancellation.
var passingClasses = []string{"08", "40", "53", "57"}

const lockNotAvailable = "55P03"

// sqliteConditions gives SQLite's errors PostgreSQL's names, so that a process handles both alike.
var sqliteConditions = map[int]string{
	sqlite3.SQLITE_CONSTRAINT_UNIQUE:     "unique_violation",
	sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY: "unique_violation",
	sqlite3.SQLITE_CONSTRAINT_FOREIGNKEY: "foreign_key_violation",
	sqlite3.SQLITE_CONSTRAINT_NOTNULL:    "not_null_violation",
	sqlite3.SQLITE_CONSTRAINT_CHECK:      "check_violation",
	sqlite3.SQLITE_CONSTRAINT_TRIGGER:    "raise_exception",
}

func rolledBack(err error) *task.Outcome {
	return adapters.Failure(task.Unsent, "nothing was committed: %v", err)
}

func lostCommit(err error) *task.Outcome {
	return adapters.Failure(task.InDoubt, "the commit got no answer: %v", err)
}

// connectFailure refuses what the server itself turned down, such as a password, so that it is not hammered.
func connectFailure(err error) *task.Outcome {
	if faultOf(err) != nil {
		return adapters.Failure(task.Refused, "the database refused the connection: %v", err)
	}
	return adapters.Failure(task.Unsent, "connecting to the database: %v", err)
}

func statementFailure(err error) *task.Outcome {
	if fault := faultOf(err); fault != nil {
		return &task.Outcome{Kind: task.Faulted, Fault: fault, Message: fault.Message, Response: []byte(err.Error())}
	}
	return rolledBack(err)
}

// commitFailure trusts only an answer that says the transaction was undone.
func commitFailure(err error) *task.Outcome {
	undone := false
	if e, ok := errors.AsType[*pq.Error](err); ok {
		const completionUnknown = "40003"
		class := string(e.Code.Class())
		undone = !e.Fatal() && e.Code != completionUnknown && (class == "40" || !slices.Contains(passingClasses, class))
	} else if e, ok := errors.AsType[*sqlite.Error](err); ok {
		undone = primary(e) == sqlite3.SQLITE_CONSTRAINT || primary(e) == sqlite3.SQLITE_BUSY
	}
	if undone {
		return statementFailure(err)
	}
	return lostCommit(err)
}

// faultOf returns the database's verdict on a statement, or nil if err is passing or not the database's.
func faultOf(err error) *task.Fault {
	if e, ok := errors.AsType[*misfit](err); ok {
		return &task.Fault{Names: []string{e.name}, Code: e.name, Message: e.message}
	}
	if e, ok := errors.AsType[*pq.Error](err); ok && e.Code != lockNotAvailable && !slices.Contains(passingClasses, string(e.Code.Class())) {
		detail := value.NewObject(5)
		for _, part := range [][2]string{{"detail", e.Detail}, {"hint", e.Hint}, {"table", e.Table}, {"column", e.Column}, {"constraint", e.Constraint}} {
			if part[1] != "" {
				detail.Set(part[0], value.String(part[1]))
			}
		}
		return &task.Fault{Names: named(e.Constraint, e.Code.Name(), string(e.Code)), Code: string(e.Code), Message: e.Message, Detail: detail}
	}
	passing := []int{sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_INTERRUPT, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR}
	if e, ok := errors.AsType[*sqlite.Error](err); ok && !slices.Contains(passing, primary(e)) {
		code := strconv.Itoa(e.Code())
		return &task.Fault{Names: named(sqliteConditions[e.Code()], code), Code: code, Message: e.Error()}
	}
	return nil
}

func primary(e *sqlite.Error) int { return e.Code() & 0xff }

func named(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
