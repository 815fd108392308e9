package taskserver

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"castile/adapters"
	"castile/domain"
	"castile/internal/store"
	"castile/internal/testenv"
	"castile/task"
)

// A rig is a journal on a real store, in front of a service that takes two calls at a time.
type rig struct {
	*journal
	t     *testing.T
	url   string
	crash func()

	seen    sync.Mutex
	sent    map[string]int
	results map[string][]task.Kind
	gate    chan struct{} // calls wait for it
}

func newRig(t *testing.T, url string) *rig {
	r := &rig{t: t, url: url, sent: map[string]int{}, results: map[string][]task.Kind{}, gate: make(chan struct{})}
	r.start()
	t.Cleanup(func() { r.crash() })
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) start() {
	db, err := store.Open(context.Background(), r.url)
	r.check(err)
	tasks := adapters.NewServer(nil)
	r.check(tasks.Configure(map[string]adapters.Service{"erp": {Settings: adapters.Settings{Concurrency: 2},
		Open: func(adapters.Settings, adapters.Resolver) (adapters.Adapter, error) { return r, nil }}}))
	running, stop := context.WithCancel(context.Background())
	j := &journal{store: db, commits: store.NewCommitter(db, slog.New(slog.DiscardHandler), nil), tasks: tasks, sendWithin: 300 * time.Millisecond,
		ready: func(int64) <-chan struct{} { return nil }, post: r.post, retry: func(error) {}, running: running}
	r.journal, r.crash = j, func() {
		stop()
		j.commits.Close()
		_ = db.Close()
	}
	r.check(j.resume(running))
}

func (r *rig) Call(_ context.Context, call *task.Call, _ time.Time) task.Outcome {
	r.seen.Lock()
	r.sent[call.ID]++
	r.seen.Unlock()
	<-r.gate
	return task.Outcome{Kind: task.Replied}
}

func (*rig) Close() error { return nil }

func (r *rig) post(result *domain.Result) change {
	return change{func(*store.Batch) {}, func() {
		r.seen.Lock()
		defer r.seen.Unlock()
		r.results[result.Call] = append(r.results[result.Call], result.Outcome.Kind)
	}}
}

var issued = time.Now()

func (r *rig) deliver(ids ...string) {
	r.t.Helper()
	var calls []*domain.Call
	for _, id := range ids {
		calls = append(calls, &domain.Call{Ticket: domain.Ticket{Call: id, Attempt: 1}, Issued: issued, Service: "erp"})
	}
	if err := r.take(context.Background(), calls); err != nil {
		r.t.Error(err)
	}
}

func (r *rig) withdraw(id string, audit bool) {
	r.t.Helper()
	if err := r.recall(context.Background(), &domain.Recall{Ticket: domain.Ticket{Call: id, Attempt: 1}, Issued: issued.Add(-time.Second), Audit: audit}); err != nil {
		r.t.Error(err)
	}
}

func (r *rig) story(id string) string {
	r.seen.Lock()
	defer r.seen.Unlock()
	return fmt.Sprint(r.sent[id], r.results[id])
}

func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// expect waits until each call has been sent so often and has these results.
func (r *rig) expect(want string, ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		r.await(id+" to be "+want, func() bool { return r.story(id) == want })
	}
}

func TestRecallStopsOnlyWhatHasNotLeft(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		r := newRig(t, url)
		r.withdraw("overtaken", false)
		r.withdraw("lost", true)
		r.deliver("sent", "sent", "also", "queued", "audited", "overtaken", "lost")
		r.expect("1 []", "sent", "also")
		r.withdraw("sent", false)
		r.withdraw("queued", false)
		r.withdraw("audited", true)
		close(r.gate)
		r.expect("1 [replied]", "sent", "also", "audited")
		r.expect("0 [lapsed]", "overtaken", "queued")
		r.expect("0 [in-doubt]", "lost")

		r.withdraw("sent", false)
		r.withdraw("also", true)
		r.expect("1 [replied]", "sent")
		r.expect("1 [replied in-doubt]", "also")
	})
}

func TestCrashDoubtsOnlyWhatWasSending(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		r, began := newRig(t, url), time.Now()
		var backlog []string
		for i := range 3 * lanePage {
			backlog = append(backlog, fmt.Sprint(i))
		}
		r.deliver(append([]string{"first", "second"}, backlog...)...)
		r.expect("1 []", "first", "second")
		r.mu.Lock()
		if len(r.jobs) > lanePage {
			t.Errorf("%d queued calls are in memory", len(r.jobs))
		}
		r.mu.Unlock()
		r.crash()
		close(r.gate)
		r.start()
		r.deliver("first", "0")
		r.expect("1 [in-doubt]", "first", "second")
		if time.Since(began) < r.sendWithin {
			t.Error("a call was in doubt before its send-by time")
		}
		r.expect("1 [replied]", backlog...)
	})
}

func TestPruningRepeatsNoCall(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		r := newRig(t, url)
		close(r.gate)
		r.deliver("old")
		r.expect("1 [replied]", "old")
		r.check(r.prune(t.Context(), issued.Add(time.Second)))
		if known, err := r.store.Remembered(t.Context(), []string{"old#1"}); err != nil || len(known) > 0 {
			t.Fatalf("after pruning: %v, %v", known, err)
		}
		r.crash()
		r.start()
		r.deliver("old")
		r.expect("1 [replied in-doubt]", "old")
	})
}

func TestAnyOrderGivesOneResult(t *testing.T) {
	r := newRig(t, t.TempDir()+"/journal.db")
	r.sendWithin = time.Minute
	close(r.gate)
	const calls = 150
	var senders sync.WaitGroup
	for seed := range uint64(4) {
		senders.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for i := 0; i < calls; i += 10 {
				var ids []string
				for _, n := range random.Perm(10) {
					ids = append(ids, fmt.Sprint(i+n))
				}
				r.withdraw(ids[0], false)
				r.deliver(ids...)
				r.withdraw(ids[9], false)
			}
		})
	}
	senders.Wait()
	r.await("the queue to empty", func() bool { return r.load.Load() == 0 })
	for i := range calls {
		if story := r.story(fmt.Sprint(i)); story != "1 [replied]" && story != "0 [lapsed]" {
			t.Errorf("call %d: %s", i, story)
		}
	}
	if r.hasQueue("erp") {
		t.Error("the lane still counts a call")
	}
}

func TestSpellsVouchOnlyForWhatIsLongReported(t *testing.T) {
	var q spell
	var vouched []string
	at := func(second int) time.Time { return issued.Add(time.Duration(second) * time.Second) }
	for second := range 330 {
		if second >= 130 && second < 140 || !q.turns(at(second)) { // for a while the centre is not heard
			continue
		}
		oldest := second - 2 // the server is never idle
		if second == 260 {
			oldest = 5 // a call has come late
		}
		if before := q.renew(at(oldest)); !before.IsZero() {
			vouched = append(vouched, fmt.Sprint(second, ":", before.Sub(issued).Seconds()))
		}
	}
	if got := fmt.Sprint(vouched); got != "[60:-2 120:58 200:138 260:5 320:5]" {
		t.Errorf("spells vouched for %s", got)
	}
}
