package taskserver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"castile/domain"
	"castile/internal/store"
	"castile/internal/wire"
	"castile/task"
)

// A journal makes each call at most once, and posts one result for it.
//
// A call is queued, then sending, then gone, and each change is durable before anything follows from it.
// Its key outlives it, until the centre says that it can no longer matter.
type journal struct {
	store      *store.Store
	commits    *store.Committer
	tasks      task.Server
	sendWithin time.Duration
	// ready returns a channel that is closed once a version's contracts are here, or nil if they are.
	ready func(version int64) <-chan struct{}
	// post returns the hooks that send a result with the rest of a transaction.
	post func(*domain.Result) change
	// retry reports a failed read, and pauses.
	retry func(error)

	// running ends when no more calls are to leave. work counts the goroutines that may still commit.
	running context.Context
	work    sync.WaitGroup
	load    atomic.Int64

	// intake is held from reading a call's record until the decision made on it is durable.
	intake   sync.Mutex
	position int64
	horizon  time.Time
	// newest is the latest time of issue that is remembered. A call issued after it needs no looking up.
	newest time.Time

	gathering gathering

	mu    sync.Mutex
	jobs  map[int64]*job // the calls in memory, by position
	lanes map[string]*lane
}

// A job is a call in memory. Whoever sets claimed owes its result.
type job struct {
	*domain.Call
	position int64
	claimed  bool
	// withdrawn ends a queued job's wait.
	withdrawn context.Context
	withdraw  context.CancelFunc
}

// resume takes up what the last process left.
func (j *journal) resume(ctx context.Context) (err error) {
	j.jobs, j.lanes = map[int64]*job{}, map[string]*lane{}
	if j.position, err = j.store.LastPosition(ctx); err != nil {
		return err
	}
	if j.horizon, err = j.store.JournalHorizon(ctx); err != nil {
		return err
	}
	if j.newest, err = j.store.NewestIssue(ctx); err != nil {
		return err
	}
	sending, err := j.store.SendingCalls(ctx)
	if err != nil {
		return err
	}
	for _, row := range sending {
		lost, err := jobOf(row)
		if err != nil {
			return err
		}
		j.load.Add(1)
		j.work.Go(func() { j.doubt(lost, row.SendBy) })
	}
	lengths, err := j.store.QueueLengths(ctx)
	for service, length := range lengths {
		j.load.Add(int64(length))
		j.enqueue(service, length)
	}
	return err
}

func jobOf(row store.JournalCall) (*job, error) {
	found := &job{position: row.Position}
	return found, wire.Unmarshal(row.Body, &found.Call)
}

// doubt waits for the send-by time: until then, a process that is only frozen could still send the call.
func (j *journal) doubt(lost *job, sendBy time.Time) {
	select {
	case <-time.After(time.Until(sendBy)):
		_ = j.finish(lost, task.Outcome{Kind: task.InDoubt, Message: "its task server stopped while the call was being sent"})
	case <-j.running.Done():
	}
}

// take makes calls durable and sets them going. It ignores those that it has seen.
func (j *journal) take(ctx context.Context, calls []*domain.Call) error {
	j.intake.Lock()
	defer j.intake.Unlock()
	calls, err := j.unseen(ctx, calls)
	if err != nil || len(calls) == 0 {
		return err
	}
	writes, then := make([]change, len(calls)), make([]func(durable bool), len(calls))
	queued := map[string]bool{}
	for i, call := range calls {
		writes[i], then[i] = j.admit(call, queued)
	}
	err = j.commit(writes...)
	for _, proceed := range then {
		proceed(err == nil)
	}
	return err
}

func (j *journal) unseen(ctx context.Context, calls []*domain.Call) (fresh []*domain.Call, err error) {
	var doubtful []string
	for _, call := range calls {
		if call.Issued.UnixMicro() <= j.newest.UnixMicro() {
			doubtful = append(doubtful, call.Key())
		}
	}
	seen, err := j.store.Remembered(ctx, doubtful)
	for _, call := range calls {
		if _, known := seen[call.Key()]; !known {
			seen[call.Key()], fresh = 0, append(fresh, call)
		}
	}
	return fresh, err
}

// remember returns the write that keeps an attempt from being taken again.
func (j *journal) remember(ticket domain.Ticket, issued time.Time, position int64) func(*store.Batch) {
	if issued.After(j.newest) {
		j.newest = issued
	}
	return func(b *store.Batch) { b.Remember(ticket.Key(), issued, position) }
}

// admit decides on a new call. One whose service is free is journalled as sending at once, which saves a commit.
// queued holds the services for which the same batch has queued a call, which this one must not overtake.
func (j *journal) admit(call *domain.Call, queued map[string]bool) (taken change, then func(durable bool)) {
	if call.Issued.Before(j.horizon) {
		// The centre has settled it and will ignore this, unless its engines' clocks are far apart.
		return j.dismiss(call.Ticket, call.Issued, task.InDoubt, "the call is older than its task server's journal"), func(bool) {}
	}
	var slot task.Slot
	if !queued[call.Service] && !j.hasQueue(call.Service) && j.running.Err() == nil && j.ready(call.Version) == nil {
		slot = j.tasks.TryReserve(call.Task())
	}
	row, kept := store.JournalCall{Position: j.position + 1, Service: call.Service}, call
	if slot != nil {
		row.SendBy, kept = time.Now().Add(j.sendWithin), &domain.Call{Ticket: call.Ticket}
	}
	row.Body, _ = wire.Marshal(kept) // it has just been decoded
	j.position, queued[call.Service] = row.Position, slot == nil
	remember := j.remember(call.Ticket, call.Issued, row.Position)
	taken.write = func(b *store.Batch) {
		remember(b)
		b.TakeCall(row)
	}
	return taken, func(durable bool) {
		switch j.load.Add(1); {
		case durable && slot == nil:
			j.enqueue(call.Service, 1)
		case durable:
			j.work.Go(func() { j.send(&job{Call: call, position: row.Position}, slot, row.SendBy) })
		case slot != nil:
			slot.Release()
		}
	}
}

// dismiss answers for a call that the journal has no record of, and keeps it from being made later.
func (j *journal) dismiss(ticket domain.Ticket, issued time.Time, kind task.Kind, why string) change {
	post := j.post(&domain.Result{Ticket: ticket, Outcome: task.Outcome{Kind: kind, Message: why}})
	// A recall may have been stamped by an engine whose clock is behind that of the call's.
	remember := j.remember(ticket, issued.Add(domain.ClockSkew), 0)
	return change{func(b *store.Batch) {
		remember(b)
		post.write(b)
	}, post.done}
}

// send sees a call through even when the server is stopping: cancelling it is what would leave it in doubt.
func (j *journal) send(sending *job, slot task.Slot, sendBy time.Time) {
	_ = j.finish(sending, slot.Send(context.Background(), sendBy))
}

// finish fails only if the server can never write again. The next one then finds the call as it was.
func (j *journal) finish(done *job, outcome task.Outcome) error {
	return j.finishBy(j.commitSoon, done, outcome)
}

func (j *journal) finishBy(commit func(...change) error, done *job, outcome task.Outcome) error {
	err := commit(j.post(&domain.Result{Ticket: done.Ticket, Outcome: outcome}), change{write: func(b *store.Batch) { b.FinishCall(done.position) }})
	j.load.Add(-1)
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.jobs, done.position)
	return err
}

// drain returns once running has ended and the calls that had left have their results.
func (j *journal) drain() {
	<-j.running.Done()
	j.intake.Lock()
	j.intake.Unlock() //nolint:staticcheck // it waits for a batch that began earlier, which may still set calls going
	j.work.Wait()
}

const prunePage = 2000

// prune forgets the calls that were issued before the horizon, a page at a time so that new ones are not held up.
func (j *journal) prune(ctx context.Context, horizon time.Time) error {
	j.intake.Lock()
	if horizon.After(j.horizon) {
		j.horizon = horizon
	}
	horizon = j.horizon
	j.intake.Unlock()
	for {
		if pruned, err := j.store.PruneJournal(ctx, horizon, prunePage); err != nil || pruned < prunePage {
			return err
		}
	}
}
