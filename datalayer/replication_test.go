package datalayer

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"castile/datalayer/schema"
	"castile/value"
)

func TestNineModesAgreeWithTheOwnersDatabase(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		const subscribed = contracts + "subscriptions: {D1: {documents: true}}"
		f.define(declare("contracts", subscribed), declare("leases", subscribed))
		inParallel(t, 40, func(i int) error {
			_, err := f.supply([]string{"contracts", "leases"}[i%2], fmt.Sprint("i", i/2), object(`{"number": "C%d", "finish": 0, "amount": %d.50}`, i, i))
			return err
		})
		must(f.supply("contracts", "i7", object(`{"finish": 1}`)))
		must(f.supply("leases", "i9", object(`{"finish": 1}`)))
		f.caughtUp()

		const where, sql = "finish == 0 && amount > least", "finish = 0 AND CAST(amount AS REAL) > 10"
		for scope, in := range map[string]struct {
			schema.Query
			sql string
		}{
			"one instance": {schema.Query{Data: schema.Names{"contracts"}, Own: true}, "instance = 'i7'"},
			"one data id":  {schema.Query{Data: schema.Names{"contracts"}, Where: where}, sql},
			"several":      {schema.Query{Data: schema.Names{"contracts", "leases"}, Where: where}, sql},
		} {
			for form, columns := range map[string]string{
				"documents": `'{}<p>' || number || ': ' || amount || '</p>'`,
				"records":   `'{"number":"' || number || '","finish":' || finish || ',"amount":' || amount || '}'`,
				"fields":    `'{"amount":' || amount || '}'`,
			} {
				r := Request{Query: in.Query, Instance: "i7", Parameters: object(`{"least": 10}`)}
				if r.Documents = form == "documents"; form == "fields" {
					r.Fields = schema.Names{"amount"}
				}
				var want []string
				for _, data := range r.Data {
					want = append(want, f.direct("D2", fmt.Sprintf(
						"SELECT '%s ' || instance || ' ' || version || ' ' || %s FROM data_%[1]s WHERE %[3]s ORDER BY version", data, columns, in.sql))...)
				}
				for node, replicas := range map[string][]string{"D0": nil, "D1": r.Data} {
					result := must(f.receive(node, r))
					if diff := cmp.Diff(want, f.describe(node, result)); diff != "" || len(want) == 0 || !slices.Equal(result.Replicas, replicas) {
						t.Errorf("%s, %s, at %s from the replicas %v: %s", scope, form, node, result.Replicas, diff)
					}
				}
			}
		}
	})
}

func (f *firm) describe(node string, result *Result) (lines []string) {
	for _, r := range result.Records {
		line := fmt.Sprintf("%s %s %d %s", r.Data, r.Instance, r.Version, value.JSON(r.Fields))
		if r.Document != nil {
			line += f.content(node, r.Document)
		}
		lines = append(lines, line)
	}
	return lines
}

const unfinished = contracts + "subscriptions: {D1: {where: finish == 0, documents: true}}"

func TestReplicasConvergeThroughFaultsAndRestarts(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.define(declare("contracts", unfinished))
		for _, w := range f.weathers {
			w.stormy.Store(true)
		}
		const rows = "SELECT 'contracts ' || instance || ' ' || version || ' {\"number\":\"' || number || '\"}' FROM %s_contracts WHERE %s ORDER BY version"
		r := Request{Query: schema.Query{Data: schema.Names{"contracts"}, Where: "finish == 0", Fields: schema.Names{"number"}}}
		random := rand.New(rand.NewPCG(6, 6))
		for round := range 12 {
			for range random.IntN(8) {
				must(f.supply("contracts", fmt.Sprint("i", random.IntN(10)), object(`{"number": "C%d", "finish": %d}`, random.IntN(4), random.IntN(2))))
			}
			if name := []string{"D1", "D2", ""}[random.IntN(3)]; name != "" {
				f.stop(name)
				f.start(name)
			}
			if diff := cmp.Diff(f.direct("D2", fmt.Sprintf(rows, "data", "finish = 0")), f.describe("D1", must(f.receive("D1", r)))); diff != "" {
				t.Fatalf("the fresh read of round %d: %s", round, diff)
			}
		}
		f.caughtUp()
		want := f.direct("D2", fmt.Sprintf(rows, "data", "finish = 0"))
		if diff := cmp.Diff(want, f.direct("D1", fmt.Sprintf(rows, "replica", "TRUE"))); diff != "" {
			t.Error(diff)
		}
		if v := must(f.nodes["D1"].Verify(t.Context(), "contracts")); !v.Sound() || v.Records != int64(len(want)) {
			t.Errorf("verdict %+v", v)
		}
		if pieces := f.direct("D1", "SELECT document FROM castile_pieces"); len(pieces) != len(want) {
			t.Errorf("%d documents are kept for %d records", len(pieces), len(want))
		}
	})
}

func TestLargeResultsArePinnedAndSnapshotsSurviveChanges(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		const plain, count = "owner: D2\nfields: {n: integer, pad: string}\nreaders: {'*': '*'}\n", 2500
		f.define(declare("items", plain))
		inParallel(t, count, func(i int) error {
			_, err := f.supply("items", fmt.Sprint(i), object(`{"n": 0, "pad": "%0900d"}`, i))
			return err
		})
		result := must(f.receive("D1", all("items")))
		if !result.Large || result.Records != nil || result.Versions["items"] != count {
			t.Fatalf("got %d records as of %v", len(result.Records), result.Versions)
		}
		check(t, f.nodes["D0"].Define(t.Context(), declare("items", plain+"subscriptions: {D1: {where: n < 2}}")))
		f.stop("D1")
		f.start("D1")
		inParallel(t, count/2, func(i int) error {
			_, err := f.supply("items", fmt.Sprint(2*i), object(`{"n": %d}`, 1+i%2))
			return err
		})
		var version int64
		for record, err := range f.nodes["D1"].Records(t.Context(), result.Ref()) {
			if version++; err != nil || record.Version != version || record.Fields.Get("n") != value.Int(0) {
				t.Fatalf("record %d is version %d: %v", version, record.Version, err)
			}
		}
		f.agree()
		f.caughtUp()
		if v := must(f.nodes["D1"].Verify(t.Context(), "items")); version != count || !v.Sound() || v.Records != count*3/4 {
			t.Errorf("%d pinned records; verdict %+v", version, v)
		}
	})
}

func TestAnAbsentOwnerIsNeverAnEmptyResult(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.define(declare("contracts", unfinished))
		must(f.supply("contracts", "a", object(`{"number": "C1", "finish": 0}`)))
		f.caughtUp()
		f.stop("D2")
		f.stop("D1")
		config := f.configs["D1"]
		config.Patience = 200 * time.Millisecond
		f.configs["D1"] = config
		f.start("D1")
		for _, c := range []struct {
			where  string
			maxAge time.Duration
			local  bool
		}{{"finish == 0", time.Hour, true}, {"finish == 0", 0, false}, {"finish == 0", time.Microsecond, false}, {"finish <= 1", time.Hour, false}} {
			result, err := f.receive("D1", Request{Query: schema.Query{Data: schema.Names{"contracts"}, Where: c.where, MaxAge: c.maxAge, Documents: true}})
			if c.local && (err != nil || !slices.Equal(f.describe("D1", result), []string{"contracts a 1 {}<p>C1: </p>"})) || !c.local && !errors.Is(err, ErrUnreachable) {
				t.Errorf("%+v gave %+v, %v", c, result, err)
			}
		}
		if lags := must(f.nodes["D1"].Lags(t.Context())); len(lags) != 1 || lags[0].Reached != 1 || lags[0].Trouble == "" {
			t.Errorf("lags %+v", lags)
		}
	})
}

func TestVerifyFindsDamageAndRepairMendsIt(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.define(declare("contracts", unfinished))
		for _, instance := range []string{"a", "b", "c", "d"} {
			must(f.supply("contracts", instance, object(`{"number": "N%s", "finish": 0}`, instance)))
		}
		f.caughtUp()
		f.direct("D1", "UPDATE replica_contracts SET instance = 'z' WHERE instance = 'a'")
		f.direct("D1", "UPDATE replica_contracts SET number = 'x' WHERE instance = 'b'")
		f.direct("D1", "DELETE FROM castile_pieces WHERE (SELECT document FROM replica_contracts WHERE instance = 'c') LIKE '%' || castile_pieces.document || '%'")
		want := &Verdict{Version: 4, Records: 4, Missing: 1, Altered: 2, Extra: 1, Examples: []string{"a", "b", "c"}}
		if diff := cmp.Diff(want, must(f.nodes["D1"].Verify(t.Context(), "contracts"))); diff != "" {
			t.Error(diff)
		}
		check(t, f.nodes["D1"].Repair(t.Context(), "contracts"))
		if diff := cmp.Diff(&Verdict{Version: 4, Records: 4}, must(f.nodes["D1"].Verify(t.Context(), "contracts"))); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAReplicaStartsAfreshWhenItsOwnerHas(t *testing.T) {
	eachDatabase(t, func(t *testing.T, newDatabase func() string) {
		f := newFirm(t, newDatabase)
		f.define(declare("contracts", unfinished))
		must(f.supply("contracts", "old", object(`{"number": "C1", "finish": 0}`)))
		f.caughtUp()
		f.stop("D2")
		config := f.configs["D2"]
		config.Database = newDatabase()
		f.configs["D2"] = config
		f.start("D2")
		f.agree()
		must(f.supply("contracts", "new", object(`{"number": "C2", "finish": 0}`)))
		r := Request{Query: schema.Query{Data: schema.Names{"contracts"}, Where: "finish == 0"}}
		eventually(t, "the replica is used again", func() bool {
			result := must(f.receive("D1", r))
			if len(result.Records) != 1 || result.Records[0].Instance != "new" {
				t.Fatalf("got %+v", result.Records)
			}
			return len(result.Replicas) == 1
		})
	})
}
