package datalayer

import (
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"castile/datalayer/filter"
	"castile/datalayer/schema"
	"castile/value"
)

const items = "{owner: D2, fields: {n: integer}, readers: {'*': '*'}, subscriptions: {D1: {where: n < 5}}}"

func instancesOf(t *testing.T, records iter.Seq2[Record, error], afterFirst func()) (instances []string) {
	t.Helper()
	for record, err := range records {
		check(t, err)
		if instances = append(instances, record.Instance); len(instances) == 1 {
			afterFirst()
		}
	}
	return instances
}

func TestLargeResultsComeFromAReplicaWhileItIsAtTheirVersion(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.define(declare("items", items))
		inParallel(t, 7000, func(i int) error {
			n := i % 2
			if i >= 2200 && i < 6900 { // a gap that takes several windows to cross
				n = 9
			}
			_, err := f.supply("items", fmt.Sprint(i), object(`{"n": %d}`, n))
			return err
		})
		f.caughtUp()
		r := Request{Query: schema.Query{Data: schema.Names{"items"}, Where: "n == 0", MaxAge: time.Hour}}
		const direct = "SELECT instance FROM data_items WHERE n = 0 ORDER BY version"
		want := f.direct("D2", direct)
		overtaken := instancesOf(t, f.nodes["D1"].Query(t.Context(), r), func() {
			must(f.supply("items", want[len(want)-1], object(`{"n": 1}`)))
			f.caughtUp()
		})
		if diff := cmp.Diff(want, overtaken); diff != "" || len(want) != 1150 {
			t.Errorf("of %d records, as the replica moved on: %s", len(want), diff)
		}
		f.stop("D2")
		if diff := cmp.Diff(f.direct("D2", direct), instancesOf(t, f.nodes["D1"].Query(t.Context(), r), func() {})); diff != "" {
			t.Errorf("without the owner: %s", diff)
		}
	})
}

func TestAMalformedReferenceIsRefused(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.define(declare("items", items))
		must(f.supply("items", "a", object(`{"n": 0}`)))
		f.caughtUp()
		result := must(f.receive("D1", all("items")))
		for _, malformed := range []*filter.Filter{{Op: filter.And}, {Op: filter.Or}, {Op: filter.Or, Args: []*filter.Filter{nil, nil}}, {Op: filter.Less, Field: "n"}} {
			result.pins[0].Selection.Filter = malformed
			var last error
			for _, last = range f.nodes["D1"].Records(t.Context(), result.Ref()) {
				continue
			}
			wantRefusal(t, last, "malformed")
		}
	})
}

func TestRepeatedStaleReadsFollowTheReplica(t *testing.T) {
	eachFirm(t, func(t *testing.T, f *firm) {
		f.define(declare("items", items))
		f.caughtUp() // until then the owner answers, and a later stale read may rightly be older
		read := func(n int, maxAge time.Duration) []string {
			r := Request{Query: schema.Query{Data: schema.Names{"items"}, Where: "n == p", MaxAge: maxAge}, Parameters: object(`{"p": %d}`, n)}
			result := must(f.receive("D1", r))
			defer func() { // what one reader does to its records must not reach the next
				for _, record := range result.Records {
					record.Fields.Set("n", value.Null{})
				}
			}()
			return f.describe("D1", result)
		}
		for n := range 4 {
			must(f.supply("items", "a", object(`{"n": %d}`, n)))
			want := []string{fmt.Sprintf(`items a %d {"n":%d}`, n+1, n)}
			if got := read(n, time.Nanosecond); !slices.Equal(got, want) {
				t.Fatalf("a read that allows no age got %q", got)
			}
			eventually(t, "the stale read follows", func() bool { return slices.Equal(read(n, time.Hour), want) })
			if again, next := read(n, time.Hour), read(n+1, time.Hour); !slices.Equal(again, want) || next != nil {
				t.Fatalf("got %q again, and %q for another parameter", again, next)
			}
		}
	})
}
