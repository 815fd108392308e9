package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"castile/engine"
	"castile/engine/model"
	"castile/engine/step"
	"castile/internal/sketch"
	"castile/internal/store"
	"castile/internal/testenv"
	"castile/task"
	"castile/value"
)

// patience bounds waits that end as soon as the engine is right.
const patience = time.Minute

// A rig is an engine on a real database, with a catalog and a task server that the test controls.
type rig struct {
	*testing.T
	*engine.Engine
	url     string
	catalog *catalog
	erp     *erp
}

func onEach(t *testing.T, text string, test func(r *rig)) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		r := &rig{T: t, url: url, catalog: new(catalog), erp: &erp{slots: make(chan struct{}, 64)}}
		r.catalog.deploy(sketch.Definition(t, text))
		r.open()
		t.Cleanup(func() { r.stop(patience) })
		test(r)
	})
}

func (r *rig) open() {
	s, err := store.OpenShared(r.Context(), r.url)
	r.check(err)
	r.Engine = engine.New(engine.Config{Store: s, Catalog: r.catalog, Tasks: r.erp, Router: &r.erp.remote,
		Recorders: []engine.Recorder{&r.erp.remote}, SendWithin: 200 * time.Millisecond})
}

func (r *rig) stop(grace time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if err := r.Drain(ctx); err != nil && grace > 0 {
		r.Errorf("draining: %v", err)
	}
	r.Close()
	r.check(r.Store.Close())
}

func (r *rig) restart() { r.stop(patience); r.open() }
func (r *rig) crash()   { r.stop(0); r.open() }

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(got, want any) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("(-want +got):\n%s", diff)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *rig) start(process, input string) *engine.Instance {
	r.Helper()
	instance, err := r.Start(r.Context(), engine.Request{Process: process, Input: object(input)})
	r.check(err)
	return instance
}

// expect waits for an instance to settle, and compares its state, output and incident kinds with want.
func (r *rig) expect(instance *engine.Instance, want string) *engine.Instance {
	r.Helper()
	instance, err := r.Instance(r.Context(), instance.ID)
	r.check(err)
	instance = r.Await(r.Context(), instance, patience)
	got := fmt.Sprint(instance.State, " ", value.JSON(instance.Output))
	for _, incident := range instance.Incidents {
		got += " " + incident.Kind
	}
	r.equal(got, want)
	return instance
}

func (r *rig) count(process string, state step.Status) int {
	r.Helper()
	found, err := r.Instances(r.Context(), store.InstanceFilter{Process: process, Status: string(state), Limit: 10_000})
	r.check(err)
	return len(found)
}

func (r *rig) item(id string) store.Item {
	item, err := engine.ParseItemID(id)
	r.check(err)
	return item
}

func object(text string) *value.Object {
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		panic(err)
	}
	return v.(*value.Object)
}

func trace(instance *engine.Instance) string {
	var names []string
	for _, run := range instance.Trace {
		names = append(names, run.Activity)
	}
	return strings.Join(names, " ")
}

type catalog struct {
	mu       sync.Mutex
	versions []*model.Definition
}

func (c *catalog) deploy(definition *model.Definition) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.versions = append(c.versions, definition)
}

func (c *catalog) Definition(version int64) (*model.Definition, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.versions[version-1], nil
}

func (c *catalog) Deployed() map[string]engine.Deployed {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := map[string]engine.Deployed{}
	for _, process := range c.versions[len(c.versions)-1].Processes {
		all[process.ID] = engine.Deployed{Version: int64(len(c.versions)), Process: process}
	}
	return all
}

// An erp is a task server that echoes each input, unless told how to answer.
type erp struct {
	slots  chan struct{}
	remote remote

	mu     sync.Mutex
	answer func(*task.Call) task.Outcome
	seen   []string
}

func echo(call *task.Call) task.Outcome {
	return task.Outcome{Kind: task.Replied, Reply: call.Input, Request: []byte("<" + call.Operation + "/>"), Response: []byte("<ok/>")}
}

func (e *erp) answerWith(answer func(*task.Call) task.Outcome) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.answer = answer
}

// hold makes calls wait for the function that it returns.
func (e *erp) hold() (release func()) {
	gate := make(chan struct{})
	e.answerWith(func(call *task.Call) task.Outcome {
		<-gate
		return echo(call)
	})
	return func() { close(gate) }
}

func (e *erp) calls() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.seen)
}

func (e *erp) TryReserve(call *task.Call) task.Slot {
	select {
	case e.slots <- struct{}{}:
		return slot{e, call}
	default:
		return nil
	}
}

func (e *erp) Reserve(ctx context.Context, call *task.Call) (task.Slot, error) {
	select {
	case e.slots <- struct{}{}:
		return slot{e, call}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type slot struct {
	erp  *erp
	call *task.Call
}

func (s slot) Release()               { <-s.erp.slots }
func (s slot) Timeout() time.Duration { return 0 }

func (s slot) Send(context.Context, time.Time) task.Outcome {
	defer s.Release()
	s.erp.mu.Lock()
	s.erp.seen = append(s.erp.seen, s.call.Operation+value.JSON(s.call.Input))
	answer := s.erp.answer
	s.erp.mu.Unlock()
	if answer == nil {
		answer = echo
	}
	return answer(s.call)
}
