package datalayer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"castile/datalayer/filter"
	"castile/datalayer/schema"
	"castile/expr"
	"castile/internal/bus"
	"castile/internal/testenv"
	"castile/internal/wire"
	"castile/task"
	"castile/value"
)

// alone opens a root that has no bus.
func alone(t *testing.T, database string, declarations ...*schema.Declaration) *Node {
	n := must(Open(t.Context(), Config{Name: "D2", Database: database, Network: NewNetwork(nil)}))
	t.Cleanup(func() { _ = n.Close() })
	check(t, n.Organise(t.Context(), schema.Organisation{"D2": {Address: bus.Centre}}))
	check(t, n.Define(t.Context(), declarations...))
	return n
}

// only returns a firm of one node, which is alone.
func only(t *testing.T, n *Node) *firm {
	return &firm{t: t, nodes: map[string]*Node{"D2": n}, configs: map[string]Config{"D2": n.config}}
}

var unshared = strings.Replace(contracts, `readers: {D0: "*", D1: "*"}`, "", 1)

func TestTheAdapterSuppliesAndReceives(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		d := declare("contracts", unshared)
		adapter := alone(t, url, d).Adapter()
		program := func(source string) *expr.Program { return must(expr.Compile(source)) }
		supply := func(fields string) *expr.Program { return SupplyInput("contracts", program(fields), nil) }
		own := schema.Query{Data: schema.Names{"contracts"}, Own: true}
		some := schema.Query{Data: own.Data, Where: "least == null || amount > least", Fields: schema.Names{"amount"}}
		least := func(source string) *expr.Program {
			return ReceiveInput(some, expr.Member{Key: "least", Program: program(source)})
		}
		const record = `{"data":"contracts","instance":"i","version":2,`
		for _, c := range []struct {
			id    string // of a supply
			input *expr.Program
			kind  task.Kind
			want  string
		}{
			{"", ReceiveInput(own), task.Replied, `{"versions":{"contracts":0},"record":null}`},
			{"a", supply(`{finish: 0}`), task.Refused, "number has no value"},
			{"a", supply(`{number: "C1", finish: "soon"}`), task.Refused, `finish: expected an integer`},
			{"a", supply(`{numbr: "C1"}`), task.Refused, "numbr"},
			{"a", supply(`{number: "a\0", finish: 0}`), task.Refused, "NUL"},
			{"a", supply(`{number: "` + strings.Repeat("x", maxKey+1) + `", finish: 0}`), task.Refused, "indexed"},
			{"a", SupplyInput("orders", program(`{}`), nil), task.Refused, "no stub"},
			{"a", SupplyInput("contracts", program(`{}`), program(`{name: "x", content: "?"}`)), task.Refused, "base64"},
			{"a", supply(`{number: "C1", finish: "0", amount: 12345678901234567890.10}`), task.Replied, `{"version":1}`},
			{"b", SupplyInput("contracts", program(`{finish: 1}`), program(`{name: "x.txt", content: "aGk="}`)), task.Replied, `{"version":2}`},
			{"a", supply(`{number: "C1", finish: 0}`), task.Replied, `{"version":1}`},
			{"", ReceiveInput(own), task.Replied, record + `"number":"C1","finish":1,"amount":12345678901234567890.10}`},
			{"", least("undefined"), task.Replied, `"records":[` + record + `"amount":12345678901234567890.10}]`},
			{"", least("12345678901234567890.1"), task.Replied, `"records":[]`},
			{"", least("true"), task.Refused, "cannot be compared"},
			{"", ReceiveInput(schema.Query{Data: own.Data, Documents: true}), task.Replied, `"name":"x.txt","type":"application/octet-stream","size":2`},
		} {
			call := &task.Call{ID: c.id, Instance: "i", Operation: SupplyOperation, Input: must(c.input.Eval(nil))}
			var query schema.Query
			if c.id == "" {
				call.Operation = ReceiveOperation
				check(t, wire.Unmarshal([]byte(textAt(call.Input.(*value.Object), "query")), &query))
			}
			got := adapter.Call(t.Context(), call, time.Time{})
			if got.Kind != c.kind || !strings.Contains(got.Message+value.JSON(got.Reply), c.want) {
				t.Errorf("%.200s gave %s %s %s", value.JSON(call.Input), got.Kind, got.Message, value.JSON(got.Reply))
			}
			if c.id == "" {
				promised := must(query.Check("D2", map[string]*schema.Declaration{d.ID: d}, func(string) (*value.Type, bool) { return nil, true }))
				must(promised.Convert(got.Reply))
			}
		}
	})
}

func TestFieldsAreAddedAndEarlierVersionsStay(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.define(declare("contracts", unfinished))
		must(f.supply("contracts", "a", object(`{"number": "C1", "finish": 0, "amount": 1.10}`)))
		f.define(declare("contracts", strings.Replace(unfinished, "fields:", "fields:\n  optional lines: [{sku: string}]\n  optional signed: boolean", 1)))
		must(f.supply("contracts", "a", object(`{"lines": [{"sku": 7}], "signed": true, "amount": null}`)))
		f.caughtUp()
		r := Request{Query: schema.Query{Data: schema.Names{"contracts"}, Where: "finish == 0"}}
		now := must(f.receive("D1", r))
		r.AsOf = map[string]int64{"contracts": 1}
		want := []string{
			`contracts a 2 {"lines":[{"sku":"7"}],"signed":true,"number":"C1","finish":0,"amount":null}`,
			`contracts a 1 {"lines":null,"signed":null,"number":"C1","finish":0,"amount":1.10}`,
		}
		if diff := cmp.Diff(want, append(f.describe("D1", now), f.describe("D1", must(f.receive("D1", r)))...)); diff != "" || len(now.Replicas) != 1 {
			t.Error(now.Replicas, diff)
		}
		wantRefusal(t, f.nodes["D0"].Define(t.Context(), declare("contracts", unfinished)), "cannot be removed")
	})
}

func TestStubsReachEveryNodeAndRespectTheTree(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.stop("D1")
		f.define(declare("contracts", contracts))
		check(t, f.nodes["D2"].Define(t.Context(), declare("notes", contracts)))
		f.start("D1")
		for name, n := range f.nodes {
			eventually(t, name+" has both stubs", func() bool { return len(n.Stubs()) == 2 })
			if s := n.Stubs()[1]; s.ID != "notes" || s.Local != (name == "D2") || s.Address != "two" || s.DefinedBy != "D2" {
				t.Errorf("%s has %+v", name, s)
			}
		}
		wantRefusal(t, f.nodes["D1"].Define(t.Context(), declare("other", contracts)), "its own subtree")
		wantRefusal(t, f.nodes["D2"].Define(t.Context(), declare("contracts", unfinished)), "cannot override")
		wantRefusal(t, f.nodes["D0"].Define(t.Context(), declare("Contracts", contracts)), "share a table")
		wantRefusal(t, f.nodes["D1"].Organise(t.Context(), threeNodes), "only the root")
		var err error
		eventually(t, "the root is heard", func() bool {
			_, err = f.nodes["D1"].Supply(t.Context(), Supply{ID: "s", Data: "contracts", Instance: "a"})
			return err == nil || isRefusal(err)
		})
		wantRefusal(t, err, "held by D2")
		f.define(declare("notes", unfinished))
		if by := f.nodes["D2"].Stubs()[1].DefinedBy; by != "D0" {
			t.Errorf("the root's definition lost to that of %s", by)
		}
	})
}

func TestTheOwnerDecidesWhoReadsWhat(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.define(declare("contracts", unshared+"readers: {D1: [number, finish]}"))
		must(f.supply("contracts", "a", object(`{"number": "C1", "finish": 0, "amount": 9}`)))
		ask := func(node string, r request) error {
			n := f.nodes[node]
			_, err := n.askOwner(t.Context(), n.catalog.Load().entries["contracts"], r)
			return err
		}
		read := func(s schema.Selection) request { return request{Op: opRead, Selection: s} }
		check(t, ask("D1", read(schema.Selection{Fields: []string{"number"}, Filter: filter.Equals("finish", "0")})))
		wantRefusal(t, ask("D0", request{Op: opHead}), "D0 may not read contracts")
		wantRefusal(t, ask("D1", read(schema.Selection{Fields: []string{"amount"}})), "may not read amount")
		wantRefusal(t, ask("D1", read(schema.Selection{Filter: filter.Equals("amount", "9")})), "may not read amount")
		wantRefusal(t, ask("D1", read(schema.Selection{Documents: true})), "may not read document")
		wantRefusal(t, ask("D1", request{Op: opPiece}), "may not read document")
		wantRefusal(t, ask("D1", read(schema.Selection{Filter: &filter.Filter{Op: "like", Field: "number", Values: []string{"C"}}})), "malformed")
		if a := f.nodes["D2"].answer(t.Context(), "one", &request{From: "D2", Op: opRead, Data: "contracts"}); a.Trouble == "" {
			t.Errorf("a request under another node's name got %+v", a)
		}
	})
}

func TestProcessesShareOneDatabase(t *testing.T) {
	url := testenv.Postgres(t)
	nodes := []*Node{alone(t, url, declare("contracts", unshared)), alone(t, url)}
	check(t, nodes[0].Define(t.Context(), declare("contracts", strings.Replace(unshared, "fields:", "fields:\n  optional note: string", 1))))
	const count = 300
	versions := make([]int64, 2*count)
	inParallel(t, 2*count, func(i int) (err error) { // each supply goes to both
		versions[i], err = nodes[i%2].Supply(t.Context(), Supply{ID: fmt.Sprint(i / 2), Data: "contracts", Instance: fmt.Sprint(i / 2 % 7),
			Fields: object(`{"number": "C%d", "finish": 0, "note": "n"}`, i/2)})
		return err
	})
	slices.Sort(versions)
	for i, version := range versions {
		if version != int64(i/2+1) {
			t.Fatalf("versions %v", versions)
		}
	}
	if result := must(nodes[1].Receive(t.Context(), all("contracts"))); len(result.Records) != 7 || result.Versions["contracts"] != count {
		t.Errorf("got %+v", result)
	}
	if _, err := Open(t.Context(), Config{Name: "D9", Database: url, Network: NewNetwork(nil)}); err == nil || !strings.Contains(err.Error(), "belongs to") {
		t.Errorf("another node on the database: %v", err)
	}
}

func TestASupplyThatBreaksADepartmentsConstraintFailsAlone(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		f := only(t, alone(t, url, declare("contracts", unshared)))
		f.direct("D2", "CREATE UNIQUE INDEX numbers ON data_contracts (number)")
		inParallel(t, 40, func(i int) error {
			if _, err := f.supply("contracts", fmt.Sprint(i), object(`{"number": "C%d", "finish": 0}`, i%38)); !isRefusal(err) {
				return err
			}
			return nil
		})
		if stored := f.direct("D2", "SELECT number FROM data_contracts"); len(stored) != 38 {
			t.Errorf("%d records", len(stored))
		}
	})
}

func TestASupplyIsRepeatedAfterItsConnectionBreaks(t *testing.T) {
	n := alone(t, testenv.Postgres(t), declare("contracts", unshared))
	f := only(t, n)
	f.direct("D2", "CREATE FUNCTION die() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NEW; END'")
	f.direct("D2", "CREATE TRIGGER die BEFORE INSERT ON data_contracts FOR EACH ROW EXECUTE FUNCTION die()")
	s := Supply{ID: "s", Data: "contracts", Instance: "a", Fields: object(`{"number": "C1", "finish": 0}`)}
	if _, err := n.Supply(t.Context(), s); err == nil || isRefusal(err) {
		t.Fatalf("got %v, want an error that may pass", err)
	}
	f.direct("D2", "DROP TRIGGER die ON data_contracts")
	if version, err := n.Supply(t.Context(), s); version != 1 || err != nil {
		t.Errorf("got version %d, %v", version, err)
	}
}

func TestADepartmentsTriggerRefusesASupply(t *testing.T) {
	f := only(t, alone(t, testenv.Postgres(t), declare("contracts", unshared)))
	f.direct("D2", "CREATE FUNCTION veto() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'the books are closed'; END$$")
	f.direct("D2", "CREATE TRIGGER veto BEFORE INSERT ON data_contracts FOR EACH ROW EXECUTE FUNCTION veto()")
	_, err := f.supply("contracts", "a", object(`{"number": "C1", "finish": 0}`))
	wantRefusal(t, err, "the books are closed")
}

func TestFieldsMayHaveTheNamesThatTheSQLUses(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		var fields, values []string
		for name := range strings.FieldsSeq("until epoch base reached shape found history value key id rowid order select") {
			fields, values = append(fields, name+": date"), append(values, fmt.Sprintf(`%q:"2027-01-02"`, name))
		}
		f.define(declare("found", "{owner: D2, readers: {D1: '*'}, subscriptions: {D1: {}}, fields: {"+strings.Join(fields, ", ")+"}}"))
		record := "{" + strings.Join(values, ",") + "}"
		must(f.supply("found", "a", object("%s", record)))
		must(f.supply("found", "a", object("%s", record)))
		f.caughtUp()
		r := Request{Query: schema.Query{Data: schema.Names{"found"}, Where: `until > "2027-01-01" && value in ["2027-01-02", "2027-01-03"]`}}
		now := must(f.receive("D1", r))
		r.AsOf = map[string]int64{"found": 1}
		got := append(f.describe("D1", now), f.describe("D1", must(f.receive("D1", r)))...)
		if diff := cmp.Diff([]string{"found a 2 " + record, "found a 1 " + record}, got); diff != "" || len(now.Replicas) != 1 {
			t.Error(now.Replicas, diff)
		}
		wantRefusal(t, f.nodes["D0"].Define(t.Context(), declare("flags", "{owner: D2, fields: {'True': boolean}}")), "is taken")
	})
}

func TestAStubWhoseTablesCannotBeMadeHoldsUpNoOther(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.direct("D2", "CREATE VIEW data_leases AS SELECT 1 AS one")
		check(t, f.nodes["D0"].Define(t.Context(), declare("leases", contracts), declare("contracts", contracts)))
		eventually(t, "D2 has the other stub", func() bool { return len(f.nodes["D2"].Stubs()) == 1 })
		if _, err := f.supply("leases", "a", object(`{"number": "C1", "finish": 0}`)); isRefusal(err) || !strings.Contains(fmt.Sprint(err), "making the tables of leases") {
			t.Errorf("got %v, want an error that may pass and names the cause", err)
		}
		f.direct("D2", "DROP VIEW data_leases")
		if version := must(f.supply("leases", "a", object(`{"number": "C1", "finish": 0}`))); version != 1 {
			t.Errorf("version %d", version)
		}
	})
}
