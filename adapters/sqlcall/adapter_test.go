package sqlcall_test

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"castile/adapters"
	. "castile/adapters/signature/signaturetest" //nolint:revive // reads as the test's own vocabulary
	"castile/adapters/sqlcall"
	"castile/internal/store"
	"castile/internal/testenv"
	"castile/task"
)

const contract = `
Add:
  statement: insert into items (sku, price, serial, active, due, parent) values (:sku, :price, :serial, :active, :due, :parent)
  input: {sku: string, optional price: decimal, optional serial: integer, optional active: boolean, optional due: date, optional parent: string}
  output: {rowsAffected: integer}
Get:
  statement: select sku, price as unitPrice, serial, active, due from items where sku = :sku
  input: {sku: string}
  output: {sku: string, unitPrice: decimal, serial: integer, active: boolean, due: date}
List:
  statement: select sku from items order by sku
  output: {items: [{sku: string}]}
Skus:
  statement: select sku from items order by sku
  output: {skus: [string]}
DeleteOne:
  statement: delete from items returning sku
  output: {sku: string}
Misnamed:
  statement: delete from items returning sku
  output: {id: string}
Double:
  statement: call twice(:n, null)
  input: {n: decimal}
  output: {doubled: decimal}
Kinds:
  statement: >
    select '2027-01-02 03:04:05.5'::timestamp as naive, '03:04:05'::time as clock, '\x00ff'::bytea as bytes,
      :ids::jsonb as ids, 'NaN'::numeric as odd
  input: {ids: [integer]}
  output: {naive: datetime, clock: time, bytes: string, ids: [integer], odd: any}
`

func open(t *testing.T, location string) adapters.Adapter {
	t.Helper()
	adapter, err := sqlcall.New(sqlcall.Connection{Database: adapters.Secret(location)}, &adapters.Settings{MaxReplySize: 300},
		adapters.Fixed(Parse[sqlcall.Contract](t, contract)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { adapter.Close() })
	return adapter
}

func prepare(t *testing.T, location string, more ...string) adapters.Adapter {
	t.Helper()
	db, err := store.OpenDB(location, time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	exact := "text"
	if store.IsPostgres(location) {
		exact = "numeric"
	}
	for _, statement := range append(more, `create table items (sku text primary key, price `+exact+`, serial bigint, active boolean, due date,
		parent text references items deferrable initially deferred)`) {
		if _, err := db.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	return open(t, location)
}

func TestValuesComeBackExactly(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, location string) {
		db := prepare(t, location)
		const sku = `"sku":"'); drop table items; -- ü"`
		Expect(t, Call(t, db, "List", `{}`), task.Replied, `{"items":[]}`)
		Expect(t, Call(t, db, "Add", `{`+sku+`, "price": 12345678901234567.890, "serial": 9007199254740993, "active": true, "due": "2027-01-02"}`),
			task.Replied, `{"rowsAffected":1}`)
		Expect(t, Call(t, db, "Get", `{`+sku+`}`), task.Replied,
			`{`+sku+`,"unitPrice":12345678901234567.890,"serial":9007199254740993,"active":true,"due":"2027-01-02"}`)
		Expect(t, Call(t, db, "List", `{}`), task.Replied, `{"items":[{`+sku+`}]}`)
		Call(t, db, "Add", `{"sku": "007"}`)
		Expect(t, Call(t, db, "Get", `{"sku": "007"}`), task.Replied, `{"sku":"007","unitPrice":null,"serial":null,"active":null,"due":null}`)
	})
}

func TestWhatFailsChangesNothing(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, location string) {
		db := prepare(t, location)
		Call(t, db, "Add", `{"sku": "a"}`)
		Call(t, db, "Add", `{"sku": "b"}`)
		duplicate, orphan := "unique_violation", "foreign_key_violation"
		if store.IsPostgres(location) {
			duplicate, orphan = "items_pkey", "items_parent_fkey"
		}
		Expect(t, Call(t, db, "Add", `{"sku": "a"}`), task.Faulted, duplicate)
		Expect(t, Call(t, db, "Add", `{"sku": "c", "parent": "only checked by the commit"}`), task.Faulted, orphan)
		Expect(t, Call(t, db, "Get", `{"sku": "c"}`), task.Faulted, "no_data_found")
		Expect(t, Call(t, db, "DeleteOne", `{}`), task.Faulted, "too_many_rows")
		Expect(t, Call(t, db, "Misnamed", `{}`), task.Faulted, "undefined_column")
		Expect(t, db.Call(t.Context(), NewCall(t, "Add", `{"sku": "late"}`), time.Now().Add(-time.Second)), task.Lapsed, "")
		Expect(t, Call(t, db, "Skus", `{}`), task.Replied, `{"skus":["a","b"]}`)

		Call(t, db, "Add", `{"sku": "`+strings.Repeat("x", 400)+`"}`)
		Expect(t, Call(t, db, "Skus", `{}`), task.Faulted, "too_many_rows")
	})
}

func TestPostgresProceduresAndTypes(t *testing.T) {
	db := prepare(t, testenv.Postgres(t), `create procedure twice(n numeric, out doubled numeric) language plpgsql as $$
		begin if n < 0 then raise 'negative'; end if; doubled := 2 * n; end $$`)
	Expect(t, Call(t, db, "Double", `{"n": 0.10}`), task.Replied, `{"doubled":0.20}`)
	Expect(t, Call(t, db, "Double", `{"n": -1}`), task.Faulted, "raise_exception")
	Expect(t, Call(t, db, "Kinds", `{"ids": [1]}`), task.Replied,
		`{"naive":"2027-01-02T03:04:05.5","clock":"03:04:05","bytes":"AP8=","ids":[1],"odd":"NaN"}`)
}

func TestNoDatabase(t *testing.T) {
	Expect(t, Call(t, open(t, t.TempDir()+"/typo.db"), "Skus", `{}`), task.Refused, "existing SQLite file")
	closed, err := testenv.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	Expect(t, Call(t, open(t, "postgres://app:hunter22@"+closed+"/app"), "Skus", `{}`), task.Unsent, "connecting")
	unknown, _ := url.Parse(testenv.Postgres(t))
	unknown.Path = "/nowhere"
	Expect(t, Call(t, open(t, unknown.String()), "Skus", `{}`), task.Refused, "nowhere")
}

// relay passes a connection on to the database until the client has sent word. From then on the client hears nothing.
func relay(t *testing.T, location, word string, hangUp bool) (relayed string, reached <-chan struct{}) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	u, _ := url.Parse(location)
	database, err := net.Dial("tcp", u.Host)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close(); database.Close() })
	sent, answered := make(chan struct{}), make(chan struct{})
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer client.Close()
		go pump(client, func(p []byte) (int, error) {
			if bytes.Contains(p, []byte(word)) {
				close(sent)
			}
			return database.Write(p)
		})
		pump(database, func(p []byte) (int, error) {
			select {
			case <-sent:
				close(answered)
				return 0, io.EOF
			default:
				return client.Write(p)
			}
		})
		if !hangUp {
			<-t.Context().Done()
		}
	}()
	u.Host = listener.Addr().String()
	return u.String(), answered
}

// pump hands what arrives to write, until either fails.
func pump(from net.Conn, write writerFunc) { _, _ = io.Copy(write, from) }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestOnlyALostCommitIsInDoubt(t *testing.T) {
	for _, c := range []struct {
		word   string
		hangUp bool
		kind   task.Kind
		skus   string
	}{
		{"the-sku", true, task.Unsent, `{"skus":[]}`},
		{"the-sku", false, task.Unsent, `{"skus":[]}`},
		{"COMMIT", true, task.InDoubt, `{"skus":["the-sku"]}`},
		{"COMMIT", false, task.InDoubt, `{"skus":["the-sku"]}`},
	} {
		location := testenv.Postgres(t)
		direct := prepare(t, location)
		relayed, reached := relay(t, location, c.word, c.hangUp)
		if c.hangUp {
			reached = t.Context().Done()
		}
		Expect(t, CallUntil(t, open(t, relayed), "Add", `{"sku": "the-sku"}`, reached), c.kind, "")
		Expect(t, Call(t, direct, "Skus", `{}`), task.Replied, c.skus)
	}
}
