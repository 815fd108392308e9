package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"castile/internal/bus/broker"
	"castile/internal/store"
	"castile/internal/testenv"
)

func TestTroubleHarmsOnlyItsOwnMessage(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		s := newSite(t, nil)
		centre := s.centre(url)
		sender := s.join(sqlite(t), s.admit(centre, "sender"))
		var mended atomic.Bool
		handled, unstick := make(chan string, 16), make(chan struct{})
		centre.Handle("job", func(ctx context.Context, m Message) (write func(*store.Batch), done func(), err error) {
			switch trouble := m.ID; {
			case mended.Load():
			case trouble == "panic":
				panic("bad job")
			case trouble == "error":
				err = errors.New("not now")
			case trouble == "slow":
				select {
				case <-unstick:
				case <-ctx.Done():
				}
			case trouble == "refused":
				write = func(b *store.Batch) {
					b.OpenWait(store.Item{Instance: "twice"}, store.Address{}, time.Now())
					b.OpenWait(store.Item{Instance: "twice"}, store.Address{}, time.Now())
				}
			}
			return write, func() { handled <- m.ID }, err
		})
		jobs := []Message{{To: Centre, Kind: "unknown"}}
		for _, id := range []string{"panic", "error", "slow", "refused", "fine"} {
			jobs = append(jobs, Message{To: Centre, Kind: "job", ID: id})
		}
		check(t, sender.Post(t.Context(), jobs...))
		centre.Start()
		sender.Start()
		if id := next(t, handled); id != "fine" {
			t.Fatalf("%s took effect first", id)
		}
		eventually(t, "the rest are held", func() bool { return centre.count("held") == 5 })
		mended.Store(true)
		close(unstick)
		seen := map[string]bool{}
		for range 4 {
			seen[next(t, handled)] = true
		}
		eventually(t, "only the unknown kind is held", func() bool { return centre.count("held") == 1 })
		if len(seen) != 4 || len(handled) != 0 {
			t.Errorf("then came %v and %d more", seen, len(handled))
		}
	})
}

func TestRepeatsTakeEffectOnceAndHandlersAreBounded(t *testing.T) {
	t.Parallel()
	centre, sender := newSite(t, nil).pair("sender")
	var running, effects atomic.Int32
	gate := make(chan struct{})
	centre.Handle("job", func(context.Context, Message) (func(*store.Batch), func(), error) {
		if running.Add(1) > 512 {
			t.Error("too many handlers run at once")
		}
		defer running.Add(-1)
		<-gate
		return nil, func() { effects.Add(1) }, nil
	})
	var jobs []Message
	for i := range 1200 {
		jobs = append(jobs, Message{To: Centre, Kind: "job", ID: fmt.Sprint(i % 600)})
	}
	centre.Start()
	sender.Start()
	check(t, sender.Post(t.Context(), jobs...))
	eventually(t, "hundreds run", func() bool { return running.Load() == 512 })
	close(gate)
	eventually(t, "all is handled", func() bool { return effects.Load() >= 600 && sender.count("outbox") == 0 && centre.count("held") == 0 })
	if centre.stop(); effects.Load() != 600 {
		t.Errorf("%d effects, want 600", effects.Load())
	}
}

func TestWhatADeadSenderCommittedIsPublished(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	centre, sender := s.pair("sender")
	notes := centre.collect("note")
	check(t, sender.Post(t.Context(), Message{To: Centre, Kind: "note", ID: "early"}))
	sender.Start()
	eventually(t, "the sender finds no queue", func() bool { return strings.Contains(s.log.String(), "which the process server creates") })
	eventually(t, "the sender is behind", func() bool { return sender.Behind(t.Context(), Centre) })
	centre.Start()
	if m := next(t, notes); m.ID != "early" {
		t.Errorf("%s came", m.ID)
	}
	eventually(t, "the sender has caught up", func() bool { return !sender.Behind(t.Context(), Centre) })
	write, _ := sender.Send(Message{To: Centre, Kind: "note", ID: "left"})
	check(t, sender.config.Committer.Submit(write).Wait())
	if m := next(t, notes); m.ID != "left" {
		t.Errorf("%s came", m.ID)
	}
}

func TestBrokersFolderServesOneBroker(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	first := s.centre(sqlite(t))
	_, err := broker.StartEmbedded(Embedded{Dir: s.embedded.Dir}, nil, first.config.Log)
	if err == nil || !strings.Contains(err.Error(), "is in use by another process") {
		t.Fatalf("a second broker started with %v", err)
	}
	first.stop()
	s.centre(sqlite(t))
}

func TestTokensAreReplacedAndRevokedAtRunTime(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	centre, old := s.pair("desk")
	centre.Start()
	check(t, centre.Post(t.Context(), Message{To: "desk", Kind: "note", ID: "queued"}))
	eventually(t, "it is queued", func() bool { return centre.count("outbox") == 0 })
	token := s.admit(centre, "desk")
	refused := func(n node, why string) {
		t.Helper()
		if _, err := n.endpoint.Dial("desk", func(error) {}); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("dialling gave %v, want %s", err, why)
		}
	}
	refused(old, "Authorization Violation")

	desk := s.join(sqlite(t), token)
	notes := desk.collect("note")
	desk.Start()
	if m := next(t, notes); m.ID != "queued" {
		t.Errorf("%s came", m.ID)
	}
	token.pin = make([]byte, 32)
	refused(s.join(sqlite(t), token), "not the one in the token")

	s.keys.Delete("desk")
	check(t, centre.Refresh(t.Context()))
	eventually(t, "it is cut off", func() bool { return !desk.Connected(Centre) })
	refused(desk, "Authorization Violation")
}

func TestInboxIsPrunedOnlyOnceTheSenderCannotRepeat(t *testing.T) {
	t.Parallel()
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		s := newSite(t, nil)
		s.remember = 480 * time.Millisecond
		centre := s.centre(url)
		token, senderDB := s.admit(centre, "sender"), sqlite(t)
		sender, notes := s.join(senderDB, token), centre.collect("note")
		centre.Start()

		// The sender publishes, and dies before its outbox knows.
		envelopes := sender.cut(nil, Message{To: Centre, Kind: "note"})
		write, _ := sender.dispatch(envelopes)
		check(t, sender.config.Committer.Submit(write).Wait())
		eventually(t, "the queue exists", func() bool { return centre.Connected("sender") })
		conn := must(sender.endpoint.Dial("sender", func(error) {}))
		defer conn.Close()
		check(t, sender.linkTo(Centre).publish(conn, broker.Up("sender"), envelopes))
		next(t, notes)
		time.Sleep(2 * s.remember)
		if centre.count("inbox") != 1 {
			t.Fatal("the inbox forgot a message that its sender still has")
		}

		sender.Start()
		eventually(t, "the inbox is pruned", func() bool { return centre.count("inbox") == 0 })
		if len(notes) != 0 {
			t.Error("the message took effect twice")
		}
	})
}

func TestBrokerWithNoAddressAdmitsNobody(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	s.embedded.Listen = ""
	centre := s.centre(sqlite(t))
	if _, _, err := centre.Issue("desk", "", ""); err == nil || centre.centre.embedded.URL() != "" {
		t.Errorf("it listens at %q, and issuing gave %v", centre.centre.embedded.URL(), err)
	}
}
