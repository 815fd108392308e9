package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"castile/engine"
	"castile/engine/model"
	"castile/engine/step"
	"castile/value"
)

func (r *rig) pay(key value.Value, id, payload string) (duplicate bool) {
	r.Helper()
	duplicate, err := r.Publish(r.Context(), engine.Message{Kind: model.MessageTrigger, Name: "Paid", Key: key, ID: id, Payload: object(payload)})
	r.check(err)
	return duplicate
}

const twoPayments = `
	in order: string
	out paid: string
	first: receive Paid key[order] out[paid = message.amount]
	second: receive Paid key[order] out[paid = paid + "+" + message.amount]
	first -> second`

func TestEarlyMessagesWaitInOrderAndDuplicatesAreDropped(t *testing.T) {
	onEach(t, twoPayments, func(r *rig) {
		r.equal(r.pay(value.Int(7), "m1", `{"amount": "1"}`), false)
		r.equal(r.pay(value.Int(7), "m1", `{"amount": "1"}`), true)
		r.pay(value.String("8"), "", `{"amount": "other"}`)
		r.pay(value.String("7"), "m2", `{"amount": "2"}`)
		r.restart()
		r.expect(r.start("main", `{"order": "7"}`), `completed {"paid":"1+2"}`)
		r.equal(r.pay(value.Int(7), "m1", `{"amount": "1"}`), true)
	})
}

func TestAMessageFindsItsInstanceByAnyKey(t *testing.T) {
	onEach(t, twoPayments, func(r *rig) {
		key := strings.Repeat("long ", 2000)
		instance, other := r.start("main", fmt.Sprintf(`{"order": %q}`, key)), r.start("main", fmt.Sprintf(`{"order": %q}`, key+"!"))
		r.restart()
		r.pay(value.String(key), "", `{"amount": "1"}`)
		r.pay(value.String(key), "", `{"amount": "2"}`)
		r.expect(instance, `completed {"paid":"1+2"}`)
		other, err := r.Instance(r.Context(), other.ID)
		r.check(err)
		r.equal(other.State, step.Waiting)

		_, err = r.Publish(r.Context(), engine.Message{Kind: model.MessageTrigger, Name: "Payd"})
		if !errors.Is(err, engine.ErrNotFound) || !strings.Contains(err.Error(), `"Paid"`) {
			r.Errorf("a misspelt name gave %v", err)
		}
	})
}

func TestPoolsConverse(t *testing.T) {
	onEach(t, `
		process buyer
		  in n: integer
		  out price: integer
		  ask: send Ask in[{n: n}]
		  hear: receive Quote out[price = message.price]
		  ask -> hear
		process seller
		  data n: integer
		  asked: start message=Ask out[n = message.n]
		  answer: send Quote in[{price: n * 2}]
		  asked -> answer`, func(r *rig) {
		var buyers []*engine.Instance
		for n := range 20 {
			buyers = append(buyers, r.start("buyer", fmt.Sprintf(`{"n": %d}`, n)))
		}
		r.restart()
		for n, buyer := range buyers {
			r.expect(buyer, fmt.Sprintf(`completed {"price":%d}`, 2*n))
		}
		r.equal(r.count("seller", ""), 20)
	})
}

func TestASignalReachesThoseWaitingWhenItCame(t *testing.T) {
	onEach(t, `
		process waiter
		  one: catch signal=Go
		  two: catch signal=Go
		  one -> two
		process follower
		  begin: start signal=Go
		  begin -> done`, func(r *rig) {
		const waiters = 300
		for range waiters {
			r.start("waiter", `{}`)
		}
		for signals, completed := range []int{0, waiters} {
			_, err := r.Publish(r.Context(), engine.Message{Kind: model.SignalTrigger, Name: "Go"})
			r.check(err)
			r.eventually("the signal", r.Quiet)
			r.equal([]int{r.count("waiter", step.Completed), r.count("follower", step.Completed)}, []int{completed, signals + 1})
		}
	})
}

func TestAnAsynchronousSubflowStartsOnce(t *testing.T) {
	onEach(t, `
		process parent
		  go: subflow child async in[{n: 4}]
		process child
		  in n: integer
		  a: call erp.Write in[{n: n}]`, func(r *rig) {
		r.expect(r.start("parent", `{}`), `completed {}`)
		r.restart()
		r.eventually("the child", func() bool { return r.count("child", step.Completed) == 1 && r.Quiet() })
		r.equal(r.erp.calls(), []string{`Write{"n":4}`})
	})
}

func TestAParentHoldsItsAsynchronousSubflowsID(t *testing.T) {
	onEach(t, `
		process parent
		  out id: string
		  go: subflow child async instance=id
		process child
		  a: call erp.Write`, func(r *rig) {
		id, _ := value.Text(r.start("parent", `{}`).Output.Get("id"))
		r.restart()
		r.eventually("the child", func() bool { return r.count("child", step.Completed) == 1 && r.Quiet() })
		child, err := r.Instance(r.Context(), id)
		r.check(err)
		r.expect(child, `completed {}`)
	})
}

func TestTimersOutliveARestart(t *testing.T) {
	onEach(t, `
		in wait: string
		pause: catch timer[wait]
		pause -> done`, func(r *rig) {
		late := r.start("main", `{"wait": "P1D"}`)
		soon := r.start("main", `{"wait": "PT0.3S"}`)
		r.restart()
		r.expect(soon, `completed {}`)
		r.expect(r.start("main", `{"wait": "PT0.01S"}`), `completed {}`)
		late, err := r.Terminate(r.Context(), late.ID, step.Terminate{})
		r.check(err)
		r.equal(late.State, step.Terminated)
	})
}

func TestATimerStartFiresAsOftenAsItSays(t *testing.T) {
	onEach(t, `
		process once
		  begin: start timer[R1/PT1S]
		  begin -> done
		process past
		  begin: start timer[2001-01-01T00:00:00Z]
		  begin -> done`, func(r *rig) {
		r.eventually("the start", func() bool { return r.count("once", step.Completed) == 1 })
		r.restart()
		r.Redeployed()
		r.restart()
		r.equal([]int{r.count("once", ""), r.count("past", "")}, []int{1, 0})
	})
}

func TestAMessageThatNothingTakesCanBeSeenAndDiscarded(t *testing.T) {
	onEach(t, twoPayments, func(r *rig) {
		if _, err := r.Publish(r.Context(), engine.Message{Kind: model.MessageTrigger, Name: "Paid"}); err == nil || !strings.HasPrefix(err.Error(), "key: ") {
			r.Errorf("a message with no key gave %v", err)
		}
		r.pay(value.Int(7), "m1", `{"amount": "stale"}`)
		kept, err := r.KeptMessages(r.Context(), "", 10)
		r.check(err)
		r.equal([]any{len(kept), kept[0].Key, value.JSON(kept[0].Payload)}, []any{1, "7", `{"amount":"stale"}`})
		r.check(r.DiscardMessage(r.Context(), kept[0].ID))

		r.pay(value.Int(7), "", `{"amount": "1"}`)
		r.pay(value.Int(7), "", `{"amount": "2"}`)
		r.expect(r.start("main", `{"order": "7"}`), `completed {"paid":"1+2"}`)
		kept, err = r.KeptMessages(r.Context(), "", 10)
		r.check(err)
		r.equal(len(kept), 0)
	})
}
