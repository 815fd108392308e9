package engine_test

import (
	"sync"
	"testing"

	"castile/engine"
	"castile/engine/step"
	"castile/internal/store"
	"castile/task"
)

// remote stands for the task server of the service "far".
type remote struct {
	mu                   sync.Mutex
	dispatched, recalled []engine.Dispatch
}

func (*remote) Route(call *task.Call) string {
	if call.Service == "far" {
		return "B"
	}
	return ""
}

func (r *remote) Record(s *engine.Step) (func(*store.Batch), func()) {
	return nil, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.dispatched, r.recalled = append(r.dispatched, s.Dispatched...), append(r.recalled, s.Recalled...)
	}
}

func (r *rig) settleRemotely(n int, outcome task.Outcome) {
	r.Helper()
	call := r.erp.remote.dispatched[n].Call
	r.check(r.Settle(r.Context(), call.Instance, step.Settle{Call: call.ID, Attempt: call.Attempt, Outcome: outcome}))
}

const farCall = `
	out n: integer
	a: call far.Write out[n = n + reply.n]`

func TestADispatchedCallSurvivesACrashWithoutDoubt(t *testing.T) {
	onEach(t, farCall, func(r *rig) {
		instance := r.start("main", `{}`)
		r.eventually("the instance to leave memory", r.Quiet)
		r.crash()
		r.settleRemotely(0, task.Outcome{Kind: task.Lapsed})
		for _, attempt := range []int{0, 1, 1} {
			r.settleRemotely(attempt, task.Outcome{Kind: task.Replied, Reply: object(`{"n": 5}`)})
		}
		r.expect(instance, `completed {"n":5}`)
		r.equal(len(r.erp.remote.dispatched), 2)
	})
}

func TestARecalledCallIsStillSettled(t *testing.T) {
	onEach(t, farCall, func(r *rig) {
		for kind, want := range map[task.Kind]string{task.Lapsed: `terminated {"n":0}`, task.InDoubt: `terminated {"n":0} in-doubt`} {
			instance := r.start("main", `{}`)
			_, err := r.Terminate(r.Context(), instance.ID, step.Terminate{})
			r.check(err)
			last := len(r.erp.remote.dispatched) - 1
			r.equal([]string{r.erp.remote.recalled[last].Server, r.erp.remote.recalled[last].Call.ID}, []string{"B", instance.ID + "-1"})
			r.settleRemotely(last, task.Outcome{Kind: kind})
			r.expect(instance, want)
		}
		r.equal(len(r.erp.remote.dispatched), 2)
	})
}
