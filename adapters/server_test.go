package adapters_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"castile/adapters"
	"castile/task"
)

// scripted gives the outcome that a call names as its operation, and its own endpoint as the message.
type scripted struct {
	endpoint string
	closed   bool
}

func (s *scripted) Call(_ context.Context, call *task.Call, _ time.Time) task.Outcome {
	return task.Outcome{Kind: task.Kind(call.Operation), Message: s.endpoint, RetryAfter: time.Duration(call.Attempt) * time.Second}
}

func (s *scripted) Close() error {
	s.closed = true
	return nil
}

type fixture struct {
	*adapters.Server
	t      *testing.T
	opened []*scripted
}

// inBubble runs test on a fake clock that starts on Saturday 1 January 2000, at midnight UTC.
func inBubble(t *testing.T, settings adapters.Settings, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{Server: adapters.NewServer(adapters.Fixed(nil)), t: t}
		f.configure(settings)
		test(f)
	})
}

func (f *fixture) open(s adapters.Settings, _ adapters.Resolver) (adapters.Adapter, error) {
	f.opened = append(f.opened, &scripted{endpoint: s.Endpoint})
	return f.opened[len(f.opened)-1], nil
}

func (f *fixture) configure(settings adapters.Settings) {
	if err := f.Configure(map[string]adapters.Service{"erp": {Settings: settings, Open: f.open}}); err != nil {
		f.t.Fatal(err)
	}
}

func call(kind task.Kind) *task.Call { return &task.Call{Service: "erp", Operation: string(kind)} }

func send(slot task.Slot) task.Outcome { return slot.Send(context.Background(), time.Time{}) }

// reserve fails the test unless the slot comes after exactly this long.
func (f *fixture) reserve(c *task.Call, want time.Duration) task.Slot {
	f.t.Helper()
	start := time.Now()
	slot, err := f.Reserve(f.t.Context(), c)
	if waited := time.Since(start).Round(time.Millisecond); err != nil || waited != want {
		f.t.Fatalf("waited %v (%v), want %v", waited, err, want)
	}
	return slot
}

func (f *fixture) want(stats adapters.Stats) {
	f.t.Helper()
	if got := f.Stats()["erp"]; got != stats {
		f.t.Fatalf("got %+v, want %+v", got, stats)
	}
}

func TestWaitersAreServedInOrder(t *testing.T) {
	inBubble(t, adapters.Settings{Concurrency: 1}, func(f *fixture) {
		held := f.TryReserve(call(task.Replied))
		impatient, leave := context.WithCancel(f.t.Context())
		served := make(chan int, 4)
		for i, ctx := range []context.Context{f.t.Context(), impatient, f.t.Context(), f.t.Context()} {
			go func() {
				if slot, err := f.Reserve(ctx, call(task.Replied)); err == nil {
					served <- i
					send(slot)
				}
			}()
			synctest.Wait()
		}
		leave()
		synctest.Wait()
		f.want(adapters.Stats{InFlight: 1, Waiting: 3, Breaker: adapters.Closed})
		held.Release()
		if order := []int{<-served, <-served, <-served}; !slices.Equal(order, []int{0, 2, 3}) {
			f.t.Errorf("served %v", order)
		}
		synctest.Wait()
		f.want(adapters.Stats{Breaker: adapters.Closed})
	})
}

func TestRateLimit(t *testing.T) {
	inBubble(t, adapters.Settings{RateLimit: &adapters.RateLimit{Calls: 30, Per: time.Minute, Burst: 2}}, func(f *fixture) {
		for _, wait := range []time.Duration{0, 0, 2 * time.Second, 2 * time.Second} {
			send(f.reserve(call(task.Replied), wait))
		}
		go func() {
			time.Sleep(2 * time.Second) // wakes together with the gate's timer
			if f.TryReserve(call(task.Replied)) != nil {
				f.t.Error("TryReserve overtook a waiter")
			}
		}()
		f.reserve(call(task.Replied), 2*time.Second)
	})
}

func TestBreaker(t *testing.T) {
	inBubble(t, adapters.Settings{Breaker: &adapters.Breaker{Failures: 2, Cooldown: 10 * time.Second}}, func(f *fixture) {
		straggler := f.reserve(call(task.Replied), 0)
		for _, kind := range []task.Kind{task.Unsent, task.Faulted, task.InDoubt, task.Refused, task.Lapsed, task.Unsent} {
			send(f.reserve(call(kind), 0))
		}
		send(straggler)
		f.want(adapters.Stats{Breaker: adapters.Open})
		probe := f.reserve(call(task.InDoubt), 10*time.Second)
		if f.TryReserve(call(task.Replied)) != nil {
			f.t.Error("a second call joined the probe")
		}
		send(probe)
		f.reserve(call(task.Replied), 10*time.Second).Release()
		f.want(adapters.Stats{Breaker: adapters.HalfOpen})
		send(f.reserve(call(task.Replied), 0))
		f.want(adapters.Stats{Breaker: adapters.Closed})
	})
}

func TestRetryAfterHoldsTheServiceUntilItsSettingsChange(t *testing.T) {
	inBubble(t, adapters.Settings{}, func(f *fixture) {
		hold := &task.Call{Service: "erp", Operation: string(task.Refused), Attempt: 90}
		send(f.reserve(hold, 0))
		send(f.reserve(hold, 90*time.Second))
		time.AfterFunc(time.Second, func() { f.configure(adapters.Settings{Auth: &adapters.Auth{Bearer: "new"}}) })
		f.reserve(hold, time.Second)
	})
}

func TestMaintenanceWindows(t *testing.T) {
	for want, windows := range map[time.Duration][]adapters.Window{
		time.Hour:        {{Days: []string{"Friday"}, From: "22:00", To: "02:00", Zone: "Europe/Berlin"}},
		0:                {{Days: []string{"sat"}, From: "22:00", To: "02:00", Zone: "UTC"}},
		5 * time.Hour:    {{Days: []string{"FRI"}, From: "18:00", To: "24:00", Zone: "America/New_York"}},
		48 * time.Hour:   {{Days: []string{"sat", "sun"}, From: "00:00", To: "00:00", Zone: "UTC"}},
		90 * time.Minute: {{From: "00:30", To: "1:30", Zone: "UTC"}, {From: "00:00", To: "01:00", Zone: "UTC"}},
	} {
		inBubble(t, adapters.Settings{Maintenance: windows}, func(f *fixture) {
			f.want(adapters.Stats{Breaker: adapters.Closed, Maintenance: want > 0})
			f.reserve(call(task.Replied), want)
		})
	}
}

func TestDeployKeepsCallsAndWaiters(t *testing.T) {
	inBubble(t, adapters.Settings{Endpoint: "http://old", Concurrency: 1}, func(f *fixture) {
		inFlight := f.reserve(call(task.Replied), 0)
		time.AfterFunc(time.Second, func() { f.configure(adapters.Settings{Endpoint: "http://new", Concurrency: 2}) })
		waiter := f.reserve(call(task.Replied), time.Second)
		synctest.Wait()
		if f.opened[0].closed {
			f.t.Error("the old adapter was closed under a call")
		}
		if old, now := send(inFlight).Message, send(waiter).Message; old != "http://old" || now != "http://new" {
			f.t.Errorf("calls went to %s and %s", old, now)
		}
		if !f.opened[0].closed || f.opened[1].closed {
			f.t.Error("want the old adapter closed, and it alone")
		}
	})
}

func TestConnectionIsReopenedOnlyWhenItChanges(t *testing.T) {
	settings := adapters.Settings{Dir: t.TempDir(), TLS: &adapters.TLS{CA: "ca.pem"}}
	inBubble(t, settings, func(f *fixture) {
		f.configure(settings)
		if len(f.opened) != 1 {
			f.t.Error("equal settings lost their connection")
		}
		if err := os.WriteFile(filepath.Join(settings.Dir, "ca.pem"), []byte("renewed"), 0o600); err != nil {
			f.t.Fatal(err)
		}
		f.configure(settings)
		if len(f.opened) != 2 {
			f.t.Fatal("a renewed file was not read")
		}
		err := f.Configure(map[string]adapters.Service{"a": {Open: f.open}, "b": {Settings: adapters.Settings{Timeout: -1}}})
		if err == nil || f.opened[1].closed || !f.opened[2].closed || send(f.reserve(call(task.Replied), 0)).Kind != task.Replied {
			f.t.Errorf("a failed deploy (%v) changed something", err)
		}
	})
}

func TestUnknownAndRemovedServicesRefuse(t *testing.T) {
	inBubble(t, adapters.Settings{Concurrency: 1}, func(f *fixture) {
		f.reserve(call(task.Replied), 0)
		time.AfterFunc(time.Second, func() { f.Close() })
		for name, slot := range map[string]task.Slot{"crm": f.TryReserve(&task.Call{Service: "crm"}), "erp": f.reserve(call(task.Replied), time.Second)} {
			if got := send(slot); got.Kind != task.Refused || !strings.Contains(got.Message, name) {
				f.t.Errorf("%s: %+v", name, got)
			}
		}
	})
}

func TestContractOf(t *testing.T) {
	failing := func(err error) adapters.Resolver {
		return func(context.Context, int64, string) (any, error) { return nil, err }
	}
	if contract, failure := adapters.ContractOf[string](t.Context(), adapters.Fixed("wsdl"), call("")); contract != "wsdl" || failure != nil {
		t.Errorf("got %q, %v", contract, failure)
	}
	for _, c := range []struct {
		resolve adapters.Resolver
		want    task.Kind
	}{
		{adapters.Fixed(7), task.Refused},
		{failing(errors.New("no such version")), task.Refused},
		{failing(&adapters.Unavailable{Err: errors.New("database down")}), task.Unsent},
	} {
		if _, failure := adapters.ContractOf[string](t.Context(), c.resolve, call("")); failure == nil || failure.Kind != c.want {
			t.Errorf("got %+v, want %s", failure, c.want)
		}
	}
}
