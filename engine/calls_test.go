package engine_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"castile/engine"
	"castile/engine/step"
	"castile/internal/sketch"
	"castile/internal/store"
	"castile/task"
)

const twoCalls = `
	operation erp.Write backoff=10ms
	inout n: integer
	a: call erp.Write in[{n: n + 1}] out[n = reply.n]
	b: call erp.Write in[{n: n * 10}] out[n = reply.n]
	a -> b`

func TestAnInstanceReadsTheSameFromMemoryAndFromTheStore(t *testing.T) {
	onEach(t, twoCalls, func(r *rig) {
		live := r.Await(r.Context(), r.start("main", `{"n": 1}`), patience)
		r.restart()
		stored := r.expect(live, `completed {"n":20}`)
		r.equal(stored.Summary, live.Summary)
		r.equal([]string{trace(live), trace(stored)}, []string{"a b", "a b"})

		history, err := r.History(r.Context(), live.ID, true)
		r.check(err)
		settled := slices.DeleteFunc(history, func(h engine.HistoryEntry) bool { return h.Kind != step.CallSettled })
		r.equal(len(settled), 2)
		// A result and the next call's mark share a step, so two calls take three.
		r.equal([]any{settled[1].Step, settled[1].Process, settled[1].Request, settled[1].Response}, []any{int64(2), "main", "<Write/>", "<ok/>"})
	})
}

func TestManyInstancesAndBranchesShareAFewSlots(t *testing.T) {
	onEach(t, `
		in n: integer
		out total: integer
		fork: and
		join: and
		a: call erp.A in[{n: n}] out[total = total + reply.n]
		b: call erp.B in[{n: n}] out[total = total + reply.n]
		c: call erp.C in[{n: n}] out[total = total + reply.n]
		fork -> a, b, c -> join`, func(r *rig) {
		r.erp.slots = make(chan struct{}, 4)
		var callers sync.WaitGroup
		for n := range 100 {
			callers.Go(func() {
				r.expect(r.start("main", fmt.Sprintf(`{"n": %d}`, n)), fmt.Sprintf(`completed {"total":%d}`, 3*n))
			})
		}
		callers.Wait()
		r.equal(len(r.erp.calls()), 300)
		r.eventually("finished instances to leave memory", r.Quiet)
	})
}

func TestARepeatedKeyGetsTheFirstInstance(t *testing.T) {
	onEach(t, twoCalls, func(r *rig) {
		start := func(by string) string {
			instance, err := r.Start(r.Context(), engine.Request{Process: "main", Input: object(`{"n": 1}`), Key: "k", By: by})
			r.check(err)
			return instance.ID
		}
		ids := make([]string, 20)
		var callers sync.WaitGroup
		for i := range ids {
			callers.Go(func() { ids[i] = start("ann") })
		}
		callers.Wait()
		r.restart()
		r.equal(slices.Compact(ids), []string{start("ann")})
		if start("bob") == ids[0] {
			r.Error("bob got ann's instance")
		}
		r.equal(r.count("", ""), 2)
	})
}

func TestABadStartLeavesNothing(t *testing.T) {
	onEach(t, twoCalls, func(r *rig) {
		_, err := r.Start(r.Context(), engine.Request{Process: "main", Input: object(`{"n": "x"}`), Key: "k"})
		if _, rejected := errors.AsType[*step.Rejection](err); !rejected {
			r.Errorf("got %v, want a rejection", err)
		}
		_, err = r.Start(r.Context(), engine.Request{Process: "mian"})
		r.equal(errors.Is(err, engine.ErrNotFound), true)
		r.equal(r.count("", ""), 0)
	})
}

func TestACrashLeavesTheSentCallInDoubtAndTheQueuedOneGoesOn(t *testing.T) {
	onEach(t, twoCalls, func(r *rig) {
		r.erp.slots = make(chan struct{}, 1)
		release := r.erp.hold()
		sent := r.start("main", `{"n": 1}`)
		r.eventually("the call", func() bool { return len(r.erp.calls()) == 1 })
		queued := r.start("main", `{"n": 5}`)
		r.crash()
		release()

		r.expect(queued, `completed {"n":60}`)
		doubt := r.expect(sent, `incident {"n":1} in-doubt`).Incidents[0]
		listed, err := r.Incidents(r.Context(), store.ItemFilter{Limit: 10})
		r.check(err)
		r.equal([]any{len(listed), listed[0].ID}, []any{1, doubt.ID})

		_, err = r.Resolve(r.Context(), r.item(doubt.ID), step.Resolve{Action: step.Complete, Result: object(`{"n": 2}`)}, false)
		r.check(err)
		r.expect(sent, `completed {"n":20}`)
		r.equal(r.erp.calls(), []string{`Write{"n":2}`, `Write{"n":6}`, `Write{"n":60}`, `Write{"n":20}`})
	})
}

func TestDrainingLeavesNoCallInDoubt(t *testing.T) {
	onEach(t, twoCalls, func(r *rig) {
		release := r.erp.hold()
		instance := r.start("main", `{"n": 1}`)
		r.eventually("the call", func() bool { return len(r.erp.calls()) == 1 })
		draining := r.Engine
		go func() {
			r.eventually("the drain", func() bool { return draining.Health() != nil })
			_, err := draining.Start(r.Context(), engine.Request{Process: "main", Input: object(`{"n": 1}`)})
			r.equal(errors.Is(err, engine.ErrUnavailable), true)
			release()
		}()
		r.stop(patience)
		r.equal(r.erp.calls(), []string{`Write{"n":2}`})
		r.open()
		r.expect(instance, `completed {"n":20}`)
	})
}

func TestAnUnreachableServiceIsTriedAgain(t *testing.T) {
	onEach(t, twoCalls, func(r *rig) {
		var tries atomic.Int32
		r.erp.answerWith(func(call *task.Call) task.Outcome {
			if tries.Add(1) < 3 {
				return task.Outcome{Kind: task.Unsent, Message: "refused"}
			}
			return echo(call)
		})
		r.expect(r.start("main", `{"n": 1}`), `completed {"n":20}`)
		r.equal(tries.Load(), int32(4))
	})
}

func TestAnInstanceKeepsItsVersionUntilARetryAdoptsAnother(t *testing.T) {
	const process = `
		out n: integer
		wait: human
		a: call erp.Write in[{n: %s}] out[n = reply.n]
		wait -> a`
	onEach(t, fmt.Sprintf(process, "1 / n"), func(r *rig) {
		old := r.start("main", `{}`)
		r.catalog.deploy(sketch.Definition(r.T, fmt.Sprintf(process, "7")))
		r.restart()
		_, err := r.CompleteWork(r.Context(), store.Item{Instance: old.ID, Number: 1}, step.CompleteWork{})
		r.check(err)
		incident := r.expect(old, `incident {"n":0} expression`).Incidents[0]
		_, err = r.Resolve(r.Context(), r.item(incident.ID), step.Resolve{Action: step.Retry}, true)
		r.check(err)
		r.equal(r.expect(old, `completed {"n":7}`).Version, int64(1))
	})
}

func TestALongInstanceLoadsFromARecentSnapshot(t *testing.T) {
	onEach(t, `
		out n: integer
		a: call erp.Write in[{n: n + 1}] out[n = reply.n] while[n < 300]`, func(r *rig) {
		instance := r.Await(r.Context(), r.start("main", `{}`), patience)
		r.expect(instance, `completed {"n":300}`)
		steps, err := r.Store.StateSteps(r.Context(), instance.ID)
		r.check(err)
		if steps[0].Seq == 0 {
			r.Errorf("loading reads all %d steps", len(steps))
		}
	})
}

func TestAPanicHarmsOneInstance(t *testing.T) {
	onEach(t, twoCalls, func(r *rig) {
		broken := sketch.Definition(r.T, twoCalls)
		broken.Processes[0].Nodes[0].Call = nil
		r.catalog.deploy(broken)
		if _, err := r.Start(r.Context(), engine.Request{Process: "main", Input: object(`{"n": 1}`)}); err == nil {
			r.Error("a broken definition started")
		}
		r.catalog.deploy(sketch.Definition(r.T, twoCalls))
		r.expect(r.start("main", `{"n": 1}`), `completed {"n":20}`)
	})
}
