package store

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"castile/internal/testenv"
)

var noon = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)

func open(t *testing.T, url string) *Store {
	t.Helper()
	s, err := Open(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func onEach(t *testing.T, test func(t *testing.T, s *Store)) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) { test(t, open(t, url)) })
}

func commit(t *testing.T, s *Store, fill func(*Batch)) {
	t.Helper()
	var b Batch
	fill(&b)
	if err := s.commit(t.Context(), &b); err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func instance(id, status string) *Instance {
	return &Instance{ID: id, Process: "order", Version: 1, Status: status, StartedBy: "ann", CreatedAt: noon, ChangedAt: noon}
}

func TestInstancesAreFoundByWhatTheEngineAsks(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		ctx := t.Context()
		busy, sleeping := instance("a", "running"), instance("b", "waiting")
		busy.Busy, sleeping.WakeAt = true, noon.Add(time.Hour)
		keyed := instance("c", "completed")
		keyed.RequestKey = strings.Repeat("long\x00", 2000)
		commit(t, s, func(b *Batch) {
			b.PutInstance(instance("b", "running"))
			b.PutInstance(busy)
			b.PutInstance(sleeping)
			b.PutInstance(keyed)
		})
		expect(t, []string{"a"})(s.BusyInstances(ctx, Only(0), "", 10))
		expect(t, sleeping.WakeAt)(s.NextWake(ctx, Only(0)))
		expect(t, time.Time{})(s.NextWake(ctx, Only(31)))
		expect(t, []Instance(nil))(s.DueToWake(ctx, Only(0), noon, 10))
		expect(t, []Instance{*sleeping})(s.DueToWake(ctx, Only(0), sleeping.WakeAt, 10))
		expect(t, []Instance{*sleeping})(s.Instances(ctx, InstanceFilter{Status: "waiting", Limit: 10}))
		expect(t, []Instance{*sleeping, *busy})(s.Instances(ctx, InstanceFilter{Before: "c", Limit: 10}))
		expect(t, "c")(s.Requested(ctx, "order", "ann", keyed.RequestKey))
		if _, err := s.Requested(ctx, "order", "bob", keyed.RequestKey); !errors.Is(err, ErrNotFound) {
			t.Errorf("another user's key gave %v, want ErrNotFound", err)
		}

		commit(t, s, func(b *Batch) { b.PutInstance(instance("a", "completed")) })
		expect(t, []string(nil))(s.BusyInstances(ctx, Only(0), "", 10))
	})
}

func TestStateIsReadFromTheLatestSnapshot(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		commit(t, s, func(b *Batch) {
			for seq := range int64(200) {
				b.AddStep(&Step{Instance: "a", Seq: seq, At: noon, Snapshot: seq%99 == 0,
					State: fmt.Appendf(nil, "%d\x00\xff", seq), Events: []byte("12"), Wire: []byte{0, 1}})
			}
		})
		expect(t, []Step{{Seq: 198, State: []byte("198\x00\xff")}, {Seq: 199, State: []byte("199\x00\xff")}})(s.StateSteps(t.Context(), "a"))
		expect(t, []Step{{At: noon, Events: []byte("12"), Wire: []byte{0, 1}}})(s.EventSteps(t.Context(), "a", 0, true))
		expect(t, []Step{{At: noon, Events: []byte("12")}})(s.EventSteps(t.Context(), "a", 0, false))
	})
}

func TestIncidentsHoldAnyTextAndPage(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		commit(t, s, func(b *Batch) {
			for number := 1; number <= 4; number++ {
				b.OpenIncident(Incident{Item: Item{"a", number}, Kind: "fault", Message: "bad \x00\xff", OpenedAt: noon})
			}
			b.CloseIncident(Item{"a", 2})
			b.CloseIncident(Item{"a", 3})
		})
		want := []Incident{{Item: Item{"a", 4}, Kind: "fault", Message: "bad \uFFFD\uFFFD", OpenedAt: noon}}
		expect(t, want)(s.Incidents(t.Context(), ItemFilter{Kind: "fault", After: Item{"a", 1}, Limit: 10}))
		expect(t, int64(2))(s.CountIncidents(t.Context()))
	})
}

func TestAConsumedMessageIsStillADuplicate(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		at := Address{"message", "paid", "42"}
		message := Message{ID: "m", Address: at, Payload: []byte("{}"), ReceivedAt: noon}
		commit(t, s, func(b *Batch) { b.AddMessage(message) })
		expect(t, []Message{message})(s.PendingMessages(t.Context(), at, 10))
		commit(t, s, func(b *Batch) { b.ConsumeMessage("m") })
		commit(t, s, func(b *Batch) { b.AddMessage(message) })
		expect(t, []Address(nil))(s.PendingAddresses(t.Context()))
		expect(t, true)(s.HasMessage(t.Context(), "m"))
	})
}

func TestABatchWhoseCommitWasNotHeardIsWrittenOnce(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		step := func(seq int64) func(*Batch) {
			return func(b *Batch) {
				b.AddStep(&Step{Instance: "a", Seq: seq, At: noon, Snapshot: seq == 0, State: []byte("s"), Events: []byte("e")})
			}
		}
		commit(t, s, step(0))
		s.batch-- // as after an error from a commit that went through
		commit(t, s, step(0))
		commit(t, s, step(1))
		expect(t, []Step{{State: []byte("s")}, {Seq: 1, State: []byte("s")}})(s.StateSteps(t.Context(), "a"))
	})
}

func TestASecondServerIsRefusedAndAReplacedOneFenced(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		first := open(t, url)
		if _, err := Open(t.Context(), url); !errors.Is(err, ErrInUse) {
			t.Fatalf("a second Open gave %v, want ErrInUse", err)
		}
		if err := first.Leave(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := first.commit(t.Context(), &Batch{}); !errors.Is(err, ErrFenced) {
			t.Errorf("Commit after a takeover gave %v, want ErrFenced", err)
		}
	})
}

func TestANewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		s := open(t, url)
		if err := s.exec(t.Context(), `INSERT INTO schema_versions (version_id, is_applied) VALUES (999, TRUE)`); err != nil {
			t.Fatal(err)
		}
		_ = s.Close()
		if _, err := Open(t.Context(), url); err == nil || !strings.Contains(err.Error(), "run the newer castile") {
			t.Errorf("got %v, want a refusal", err)
		}
	})
}

func TestErrorsHoldNoPassword(t *testing.T) {
	address, err := testenv.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	for _, url := range []string{"postgres://u:hunter2@" + address + "/db", "postgres://u:hunter2%@" + address, "mysql://u:hunter2@" + address, "host=db password=hunter2"} {
		if _, err := Open(t.Context(), url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Open(%q) gave %v", url, err)
		}
	}
}

func TestAFileNameIsNotAURL(t *testing.T) {
	path := filepath.Join(t.TempDir(), "50% off? #1.db")
	s := open(t, path)
	if err := s.Deploy(t.Context(), Deployment{Settings: map[string]string{"k": "v"}}); err != nil {
		t.Fatal(err)
	}
	_ = s.Close()
	expect(t, "v")(open(t, path).Setting(t.Context(), "k"))
}

func TestARowThatCanNeverBeStoredStopsTheCommitter(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		committer := NewCommitter(s, slog.New(slog.DiscardHandler), nil)
		defer committer.Close()
		err := committer.Submit(func(b *Batch) {
			b.OpenIncident(Incident{Item: Item{"a", 1}, OpenedAt: noon})
			b.OpenIncident(Incident{Item: Item{"a", 1}, OpenedAt: noon})
		}).Wait()
		if !errors.Is(err, ErrUnstorable) || !errors.Is(<-committer.Failed(), ErrUnstorable) {
			t.Errorf("got %v, want ErrUnstorable", err)
		}
	})
}

func TestADeletedFileAcknowledgesNothing(t *testing.T) {
	dir := t.TempDir()
	s := open(t, filepath.Join(dir, "castile.db"))
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	if err := s.commit(t.Context(), &Batch{}); !errors.Is(err, errGone) {
		t.Errorf("got %v, want errGone", err)
	}
}
