package worklist

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"castile/engine/step"
	"castile/internal/store"
	"castile/internal/testenv"
	"castile/internal/wire"
	"castile/people/org"
	"castile/value"
)

const company = `
departments: {claims: {domain: true}, sales: {domain: true}}
roles:
  assessor: {department: claims}
  clerk: {department: claims}
  vacant: {department: claims}
  seller: {department: sales}
users:
  ann: {roles: assessor, absences: [{substitute: cat}, {substitute: sue}]}
  bob: {roles: [assessor, clerk], absences: {substitute: dan, until: 2001-01-01}}
  cat: {department: claims, rights: work, absences: {substitute: dan}}
  dan: {department: claims, rights: work}
  sue: {roles: seller}
  ops: {rights: operate}
`

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

type fixture struct {
	*Worklist
	t         testing.TB
	committer *store.Committer
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func open(t testing.TB, url string) *fixture {
	t.Helper()
	s, err := store.OpenShared(t.Context(), url)
	must(t, err)
	_, err = s.Writers(t.Context())
	must(t, err)
	o, findings := org.Parse("org.yaml", []byte(company))
	expect(t, findings, nil)
	chart := org.NewChart(o, nil)
	f := &fixture{&Worklist{Store: s, Chart: func() *org.Chart { return chart }}, t, store.NewCommitter(s, slog.Default(), nil)}
	t.Cleanup(func() {
		f.committer.Close()
		_ = s.Close()
	})
	return f
}

func onEach(t *testing.T, test func(*fixture)) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) { test(open(t, url)) })
}

func (f *fixture) who(name string) org.Person {
	person, _ := f.Chart().Person(name)
	return person
}

// item is number n of the instance "i", opened n seconds after noon.
func (f *fixture) item(n int, roles ...string) Item {
	item := Item{Entry: Entry{Instance: "i", Number: n, Process: "claim", Activity: "assess", OpenedAt: noon.Add(time.Duration(n) * time.Second)}}
	for _, role := range roles {
		item.OfferToRole(f.Chart(), role)
	}
	return item
}

func key(n int) store.Item { return store.Item{Instance: "i", Number: n} }

func (f *fixture) add(items ...Item) {
	f.t.Helper()
	must(f.t, f.committer.Submit(func(b *store.Batch) {
		for _, item := range items {
			write, err := Add(item)
			must(f.t, err)
			write(b)
		}
	}).Wait())
}

// sees reads every page.
func (f *fixture) sees(name string, q Query, want ...int) {
	f.t.Helper()
	var got []int
	for q.Limit = 2; ; {
		items, next, err := f.List(f.t.Context(), f.who(name), q)
		must(f.t, err)
		for _, item := range items {
			got = append(got, item.Number)
		}
		if q.After = next; next == "" {
			break
		}
	}
	expect(f.t, got, want)
}

func (f *fixture) gives(want error) func(*Item, error) {
	return func(_ *Item, err error) {
		f.t.Helper()
		if !errors.Is(err, want) {
			f.t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAListIsByPriorityThenAgeAndHoldsOnlyOnesOwnWork(t *testing.T) {
	onEach(t, func(f *fixture) {
		urgent, other := f.item(6, "clerk"), f.item(7, "assessor")
		urgent.Priority, other.Process, other.Instance = -1, "appeal", "j"
		f.add(f.item(3, "assessor", "clerk"), f.item(1, "clerk"), f.item(2, "assessor"), f.item(4, "seller"), f.item(5), urgent, other,
			f.item(8, "vacant"), f.item(9, "vacant", "clerk"), f.item(10, "seller", "clerk"))
		f.sees("bob", Query{}, 6, 1, 2, 3, 7, 9)
		f.sees("bob", Query{Process: "appeal"}, 7)
		f.sees("bob", Query{Instance: "j"}, 7)
		f.sees("bob", Query{Activity: "pay"})
		f.sees("bob", Query{Performer: "assessor"}, 2, 3, 7)
		f.sees("sue", Query{}, 4, 10)
		f.sees("ops", Query{}, 6, 1, 2, 3, 4, 5, 7, 8, 9, 10)
		f.sees("ops", Query{View: Unassigned}, 5, 8)
		f.gives(ErrNotFound)(f.Get(f.t.Context(), f.who("sue"), key(2)))
		_, _, err := f.List(f.t.Context(), f.who("sue"), Query{View: All, Limit: 1})
		f.gives(ErrInvalid)(nil, err)

		f.gives(ErrInvalid)(f.Assign(f.t.Context(), f.who("ops"), key(5), Target{User: "ops"}))
		f.gives(nil)(f.Assign(f.t.Context(), f.who("ops"), key(5), Target{Role: "Seller"}))
		f.sees("sue", Query{}, 4, 5, 10)
		f.sees("ops", Query{View: Unassigned}, 8)
	})
}

func TestClaimingReleasingDelegatingAndStandingIn(t *testing.T) {
	onEach(t, func(f *fixture) {
		ctx := f.t.Context()
		f.add(f.item(1, "assessor"))
		f.sees("cat", Query{}, 1)
		f.sees("dan", Query{})
		f.gives(nil)(f.Claim(ctx, f.who("ann"), key(1)))
		f.sees("bob", Query{})
		f.sees("ann", Query{View: Claimed}, 1)
		f.sees("cat", Query{}, 1)
		f.sees("sue", Query{})
		f.gives(ErrConflict)(f.Claim(ctx, f.who("bob"), key(1)))
		f.gives(ErrConflict)(f.Release(ctx, f.who("bob"), key(1)))
		f.gives(ErrConflict)(f.Delegate(ctx, f.who("bob"), key(1), "bob"))
		f.gives(ErrNotFound)(f.Claim(ctx, f.who("sue"), key(1)))

		f.gives(ErrInvalid)(f.Delegate(ctx, f.who("cat"), key(1), "sue"))
		f.gives(nil)(f.Delegate(ctx, f.who("cat"), key(1), "dan"))
		f.sees("dan", Query{}, 1)
		f.sees("ann", Query{})
		f.gives(nil)(f.Release(ctx, f.who("ops"), key(1)))
		f.sees("dan", Query{})
		f.sees("bob", Query{}, 1)
	})
}

func TestOfTwoWhoClaimAtOnceOneWins(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		first := open(t, url)
		second := first
		if store.IsPostgres(url) {
			second = open(t, url)
		}
		for n := 1; n <= 15; n++ {
			first.add(first.item(n, "assessor"))
			var ann, bob error
			var claims sync.WaitGroup
			claims.Go(func() { _, ann = first.Claim(t.Context(), first.who("ann"), key(n)) })
			claims.Go(func() { _, bob = second.Claim(t.Context(), first.who("bob"), key(n)) })
			claims.Wait()
			item, err := first.Get(t.Context(), first.who("ops"), key(n))
			must(t, err)
			if (ann == nil) == (bob == nil) || !errors.Is(errors.Join(ann, bob), ErrConflict) || (item.Holder == "ann") != (ann == nil) {
				t.Fatalf("ann got %v, bob got %v, and %s holds it", ann, bob, item.Holder)
			}
		}
	})
}

func TestNotTheSamePersonBindsEveryone(t *testing.T) {
	onEach(t, func(f *fixture) {
		ctx := f.t.Context()
		for person, step := range map[string]string{"ann": "a", "dan": "a", "cat": "c", "bob": "b"} {
			must(f.t, f.Store.AddDoer(ctx, store.Doer{Item: key(0), Step: step, Person: person, At: noon}))
		}
		tied := func(n int, ties Ties, roles ...string) Item {
			item := f.item(n, roles...)
			item.Ties, item.Ties.Pending = ties, true
			return item
		}
		f.add(tied(1, Ties{NotSameAs: []string{"a"}}, "assessor"), tied(2, Ties{NotSameAs: []string{"c"}}, "assessor"),
			tied(3, Ties{NotSameAs: []string{"b"}}, "clerk"), tied(4, Ties{SameAs: []string{"b"}}), tied(5, Ties{SameAs: []string{"skipped"}}))
		f.gives(ErrConflict)(f.Claim(ctx, f.who("ann"), key(1)))
		f.sees("ann", Query{}, 2)
		f.sees("cat", Query{})
		f.sees("bob", Query{}, 1, 2, 4)
		f.sees("ops", Query{View: Unassigned}, 3, 5)
		f.gives(ErrNotFound)(f.Claim(ctx, f.who("cat"), key(1)))
		f.gives(ErrConflict)(f.Claim(ctx, f.who("cat"), key(2)))
		f.gives(ErrConflict)(f.Delegate(ctx, f.who("bob"), key(1), "dan"))
		f.gives(ErrConflict)(f.Assign(ctx, f.who("ops"), key(1), Target{User: "dan"}))
	})
}

func TestOnePersonCannotCompleteTwoRivalStepsAtOnce(t *testing.T) {
	onEach(t, func(f *fixture) {
		for round := range 8 {
			var delivered atomic.Int32
			var both sync.WaitGroup
			items := []Item{f.item(1, "assessor"), f.item(2, "assessor")}
			for i := range items {
				items[i].Instance, items[i].Ties = fmt.Sprint(round), Ties{Step: "sign", NotSameAs: []string{"sign"}}
			}
			f.add(items...)
			for _, item := range items {
				both.Go(func() {
					err := f.Complete(f.t.Context(), f.who("bob"), item.Key(), Result{}, func(step.CompleteWork) error {
						delivered.Add(1)
						return nil
					})
					if err != nil {
						f.gives(ErrConflict)(nil, err)
					}
				})
			}
			if both.Wait(); delivered.Load() > 1 {
				f.t.Fatal("bob did both")
			}
		}
	})
}

func TestAnItemCarriesAllThatChecksItsResult(t *testing.T) {
	f := open(t, filepath.Join(t.TempDir(), "castile.db"))
	part := &value.Type{Kind: value.RecordKind, Name: "Part"}
	part.Fields = []value.Field{{Name: "count", Type: &value.Type{Kind: value.IntegerKind}}, {Name: "parts", Type: &value.Type{Kind: value.ListKind, Item: part}}}
	item := f.item(1, "assessor")
	item.Detail = Detail{Form: Form{part}, Choices: []step.Choice{{Transition: "t1", Name: "Pay"}, {Transition: "t2", Name: "Refuse"}}}
	sent, err := wire.Marshal(item)
	must(t, err)
	var received Item
	must(t, wire.Unmarshal(sent, &received))
	f.add(received, received)

	complete := func(data string, outcome error, choose ...string) error {
		result := Result{Choose: choose}
		must(t, wire.Unmarshal([]byte(data), &result.Data))
		return f.Complete(t.Context(), f.who("ann"), key(1), result, func(step.CompleteWork) error { return outcome })
	}
	f.gives(ErrInvalid)(nil, complete(`{"parts": [{"parts": [{"count": 1.5}]}]}`, nil, "pay"))
	f.gives(ErrInvalid)(nil, complete(`{"other": 1}`, nil, "pay"))
	for _, choose := range [][]string{nil, {"t3"}, {"t1", "t2"}} {
		f.gives(ErrInvalid)(nil, complete(`{}`, nil, choose...))
	}
	rejection := &step.Rejection{Cause: step.Invalid}
	f.gives(rejection)(nil, complete(`{}`, rejection, "pay"))
	f.sees("bob", Query{}, 1)
	f.gives(nil)(nil, complete(`{"parts": [{"parts": [{"count": 1}]}]}`, nil, "pay", "t1"))
	f.sees("bob", Query{})
}

// BenchmarkPage reads 100 of 100,000 open items.
func BenchmarkPage(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchmarkPages(b, filepath.Join(b.TempDir(), "castile.db")) })
	b.Run("postgres", func(b *testing.B) { benchmarkPages(b, testenv.Postgres(b)) })
}

func benchmarkPages(b *testing.B, url string) {
	f := open(b, url)
	items := make([]Item, 100_000)
	for i := range items {
		items[i] = f.item(i, []string{"assessor", "clerk", "assessor", "seller"}[i%4])
		if items[i].Instance = fmt.Sprintf("%026d", i); i%1000 == 0 {
			items[i].Process, items[i].Activity = "appeal", "hear"
		} else if i%1000 == 1 {
			items[i].Roles = nil
		}
	}
	for some := range slices.Chunk(items, 5000) {
		f.add(some...)
	}
	for _, page := range []struct {
		name, who string
		Query
		want int
	}{
		{"first", "bob", Query{}, 100},
		{"deep", "bob", Query{After: cursor(store.Place{OpenedAt: items[90_000].OpenedAt, Item: items[90_000].Key()})}, 100},
		{"substitute", "cat", Query{}, 100},
		{"rare-process", "bob", Query{Process: "appeal"}, 100},
		{"rare-activity", "bob", Query{Activity: "hear"}, 100},
		{"instance", "bob", Query{Instance: items[90_000].Instance}, 1},
		{"all", "ops", Query{}, 100},
		{"unassigned", "ops", Query{View: Unassigned}, 100},
	} {
		page.Limit = 100
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				if found, _, err := f.List(b.Context(), f.who(page.who), page.Query); err != nil || len(found) != page.want {
					b.Fatal(len(found), err)
				}
			}
		})
	}
}
