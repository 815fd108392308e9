package engine_test

import (
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"testing"

	"castile/engine"
	"castile/engine/step"
	"castile/internal/sketch"
	"castile/internal/store"
	"castile/internal/testenv"
	"castile/value"
)

// pair returns two engines that have shared out the partitions of one PostgreSQL database.
func pair(t *testing.T, text string) (*rig, *rig) {
	t.Parallel()
	a := &rig{T: t, url: testenv.Postgres(t), catalog: new(catalog), erp: &erp{slots: make(chan struct{}, 64)}}
	a.catalog.deploy(sketch.Definition(t, text))
	b := *a
	for _, r := range []*rig{a, &b} {
		r.open()
		t.Cleanup(func() { r.stop(patience) })
	}
	a.awaitShares(16, 16)
	return a, &b
}

func (r *rig) awaitShares(want ...int) {
	observer, err := sql.Open("postgres", r.url)
	r.check(err)
	defer observer.Close()
	r.eventually("the partitions to be shared out", func() bool {
		var shares string
		r.check(observer.QueryRow(`SELECT string_agg(n::text, ' ') FROM (SELECT count(owner) n FROM partitions WHERE part < 32 GROUP BY owner) s`).Scan(&shares))
		return "["+shares+"]" == fmt.Sprint(want)
	})
}

func TestEitherEngineTakesAnyRequest(t *testing.T) {
	a, b := pair(t, `
		in order: string
		out paid: string
		approve: human
		hear: receive Paid key[order] out[paid = message.amount]
		approve -> hear`)
	var callers sync.WaitGroup
	for n := range 24 {
		first, second, key := a, b, fmt.Sprint(n)
		if n%2 == 0 {
			first, second = b, a
		}
		callers.Go(func() {
			request := engine.Request{Process: "main", Input: object(`{"order": "` + key + `"}`), Key: key}
			instance, err := first.Start(t.Context(), request)
			first.check(err)
			again, err := second.Start(t.Context(), request)
			first.check(err)
			first.equal(again.ID, instance.ID)

			work := store.Item{Instance: instance.ID, Number: 1}
			_, err = second.CompleteWork(t.Context(), work, step.CompleteWork{})
			first.check(err)
			_, err = first.CompleteWork(t.Context(), work, step.CompleteWork{})
			if rejection, ok := errors.AsType[*step.Rejection](err); !ok || rejection.Cause != step.Gone {
				t.Errorf("completing twice gave %v", err)
			}
			first.pay(value.String(key), "", `{"amount": "`+key+`"}`)
			second.expect(instance, `completed {"paid":"`+key+`"}`)
		})
	}
	callers.Wait()
	a.equal(a.count("", ""), 24)
}

func TestPartitionsMoveUnderLoadWithNoCallInDoubt(t *testing.T) {
	a, b := pair(t, twoCalls+`
		pause: catch timer[PT0.05S]
		b -> pause`)
	var instances []*engine.Instance
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for n := 0; ; n++ {
			select {
			case <-stop:
				return
			default:
			}
			instance, err := a.Start(t.Context(), engine.Request{Process: "main", Input: object(`{"n": 1}`), Key: fmt.Sprint(n)})
			a.check(err)
			instances = append(instances, instance)
		}
	}()
	for range 3 {
		b.stop(patience)
		a.awaitShares(32)
		b.open()
		a.awaitShares(16, 16)
	}
	close(stop)
	<-stopped
	for _, instance := range instances {
		b.expect(instance, `completed {"n":20}`)
	}
	a.equal(len(a.erp.calls()), 2*len(instances))
}

func TestASlowCallHoldsUpNoRequestWhileItsEngineDrains(t *testing.T) {
	a, b := pair(t, `
		process slow
		  a: call erp.Write
		process listener
		  in order: string
		  hear: receive Paid key[order]`)
	release := a.erp.hold()
	var slow []*engine.Instance
	for range 40 {
		slow = append(slow, a.start("slow", `{}`))
	}
	a.eventually("the calls", func() bool { return len(a.erp.calls()) == len(slow) })
	drained := make(chan error)
	go func() { drained <- a.Drain(t.Context()) }()
	a.eventually("the lead to move", b.Leads)

	for n := range 40 {
		key := fmt.Sprint(n)
		instance, err := b.Start(t.Context(), engine.Request{Process: "listener", Input: object(`{"order": "` + key + `"}`), Key: key})
		b.check(err)
		b.pay(value.String(key), "", `{}`)
		b.expect(instance, `completed {}`)
	}
	release()
	a.check(<-drained)
	for _, instance := range slow {
		b.expect(instance, `completed {}`)
	}
}

func TestAMessageStartsOnceThoughTheLeadMovesBeforeItsCommit(t *testing.T) {
	a, b := pair(t, `
		begin: start message=Paid
		begin -> done`)
	db, err := sql.Open("postgres", a.url)
	a.check(err)
	defer db.Close()
	_, err = db.Exec(`CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1); RETURN NEW; END';
		CREATE TRIGGER dawdle BEFORE INSERT ON instances FOR EACH ROW EXECUTE FUNCTION dawdle()`)
	a.check(err)
	a.pay(nil, "", `{}`)
	a.eventually("the slow commit", func() bool {
		return db.QueryRow(`SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()`).Scan() == nil
	})
	a.restart()
	b.eventually("the message", func() bool { return b.Leads() && b.Quiet() })
	b.equal(b.count("", ""), 1)
}
