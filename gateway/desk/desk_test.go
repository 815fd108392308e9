package desk

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"testing"

	"castile/internal/store"
	"castile/internal/testenv"
	"castile/people/worklist"
)

func open(t *testing.T, url string) *store.Store {
	t.Helper()
	s, err := store.Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestTheLatestWordOnAnItemCountsInAnyOrder(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		d, random := &Desk{Worklist: &worklist.Worklist{Store: open(t, url)}}, rand.New(rand.NewPCG(1, 2))
		for round := range 40 {
			// Word 2 offers term 1, word 3 withdraws it, word 4 offers term 2, and so on.
			key, latest := store.Item{Instance: strconv.Itoa(round), Number: 1}, int64(0)
			for range 1 + random.IntN(6) {
				word := 2 + random.Int64N(6)
				var err error
				if latest = max(latest, word); word%2 == 0 {
					entry := worklist.Entry{Instance: key.Instance, Number: 1, Custody: worklist.Custody{Server: "b", Term: word / 2}}
					err = d.hearOffer(t.Context(), line{}, &offer{&worklist.Item{Entry: entry}})
				} else {
					err = d.hearWithdrawal(t.Context(), line{}, &withdrawal{key, word / 2})
				}
				if err != nil {
					t.Fatal(err)
				}
			}
			item, err := d.Worklist.Read(t.Context(), key)
			if latest%2 == 1 && !errors.Is(err, store.ErrNotFound) || latest%2 == 0 && (err != nil || item.Custody.Term != latest/2) {
				t.Errorf("after word %d there is %+v, %v", latest, item, err)
			}
		}
	})
}

func TestResultsForTermsThatAreOverOrAnothers(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		h := &Hub{HubConfig: HubConfig{Store: open(t, url)}}
		commits := store.NewCommitter(h.Store, slog.Default(), nil)
		defer commits.Close()
		done, running := store.Item{Instance: "i", Number: 1}, store.Item{Instance: "i", Number: 2}
		for _, write := range []func(*store.Batch){
			func(b *store.Batch) { b.BeginCustody(done, 1, "b") },
			func(b *store.Batch) { b.EndCustody(done, "") },
			func(b *store.Batch) { b.BeginCustody(done, 2, "b") },
			func(b *store.Batch) { b.BeginCustody(running, 1, "b") },
			func(b *store.Batch) { b.EndCustody(done, "bob") },
		} {
			if err := commits.Submit(write).Wait(); err != nil {
				t.Fatal(err)
			}
		}
		for name, c := range map[string]struct {
			server, by string
			key        store.Item
			term       int64
			refusal    string
			err        error
		}{
			"a repeat":               {"b", "bob", done, 2, "", nil},
			"a second person":        {"b", "bea", done, 2, "bob completed the task before this result arrived", nil},
			"an earlier term":        {"b", "bob", done, 1, "the task was withdrawn or reassigned before this result arrived", nil},
			"another server's":       {"a", "bob", running, 1, "", errNotItsOwn},
			"a term that never came": {"b", "bob", running, 2, "", errNotItsOwn},
		} {
			entry := worklist.Entry{Instance: c.key.Instance, Number: c.key.Number, Holder: c.by, Custody: worklist.Custody{Term: c.term}}
			if refusal, err := h.judge(t.Context(), c.server, new(entry.Submit(worklist.Result{}))); refusal != c.refusal || !errors.Is(err, c.err) {
				t.Errorf("%s: got %q and %v, want %q and %v", name, refusal, err, c.refusal, c.err)
			}
		}
	})
}
