package bus

import (
	"bytes"
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/ThreeDotsLabs/watermill/message"

	"castile/internal/bus/broker"
	"castile/internal/testenv"
)

// TestBrokers runs one suite on each kind of broker. The cases mostly wait, so they run side by side.
func TestBrokers(t *testing.T) {
	t.Parallel()
	users := brokerUsers("left", "right", "beating", "own", "own2", "bulk", "crashing", "served", "guarded")
	sideBySide(t, map[string]func(*testing.T){
		"embedded": func(t *testing.T) { suite(t, nil) },
		"nats":     func(t *testing.T) { suite(t, testenv.NATS(t, 3, users...)) },
		"rabbitmq": func(t *testing.T) { suite(t, testenv.RabbitMQ(t, users...)) },
	})
}

func sideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	var all sync.WaitGroup
	for name, test := range tests {
		all.Go(func() { t.Run(name, test) })
	}
	all.Wait()
}

func suite(t *testing.T, external *testenv.Broker) {
	on := func(test func(*testing.T, *site)) func(*testing.T) {
		return func(t *testing.T) { test(t, newSite(t, external)) }
	}
	tests := map[string]func(*testing.T){
		"relay": on(nodesReachEachOther), "signals": on(signalsDoNotPileUp),
		"rights": on(tokenUsesOnlyItsOwnQueues), "large": on(largePayloadSurvivesRestarts),
	}
	if external != nil {
		tests["freeze"] = on(frozenEnginesWorkIsTakenUp)
	}
	if external == nil || strings.HasPrefix(external.URL(""), "amqp") { // any NATS is dialled as the embedded one is
		tests["tls"] = on(certificateIsChecked)
	}
	sideBySide(t, tests)
	t.Run("kills", on(killsLoseAndDoubleNothing))
}

func nodesReachEachOther(t *testing.T, s *site) {
	centre, left := s.pair("left")
	right := s.join(testenv.Postgres(t), s.admit(centre, "right"))
	atCentre, atRight := centre.collect("note"), right.collect("note")
	centre.Start()
	left.Start()
	right.Start()
	for _, route := range []struct {
		from    node
		to      string
		arrives <-chan Message
	}{{left, "right", atRight}, {left, Centre, atCentre}, {centre, "right", atRight}, {right, "right", atRight}} {
		check(t, route.from.Post(t.Context(), Message{From: "other", To: route.to, Kind: "note", ID: "a\x00\xff", Payload: []byte("hello")}))
		if m := next(t, route.arrives); m.From != route.from.Name() || m.To != route.to || m.ID != "a\x00\xff" || string(m.Payload) != "hello" {
			t.Errorf("from %s to %s came %+v", route.from.Name(), route.to, m)
		}
	}
	eventually(t, "the outboxes empty", func() bool { return left.count("outbox") == 0 && centre.count("outbox") == 0 })
}

func signalsDoNotPileUp(t *testing.T, s *site) {
	centre, other := s.pair("beating")
	heard := make(chan Message, 1<<14)
	other.Listen("beat", func(m Message) { heard <- m })
	centre.Start()
	eventually(t, "a signal goes", func() bool { return centre.Signal(Message{To: "beating", Kind: "beat", ID: "early"}) == nil })
	check(t, centre.Post(t.Context(), Message{To: "beating", Kind: "after"}))
	eventually(t, "the broker has read the signal", func() bool { return centre.count("outbox") == 0 })
	other.Start()
	eventually(t, "a signal is heard", func() bool {
		_ = centre.Signal(Message{To: "beating", Kind: "beat", ID: "late"})
		return len(heard) > 0
	})
	if m := <-heard; m.ID != "late" || m.From != Centre {
		t.Errorf("heard %+v first", m)
	}
}

func tokenUsesOnlyItsOwnQueues(t *testing.T, s *site) {
	centre, own := s.pair("own")
	neighbour := s.join(sqlite(t), s.admit(centre, "own2"))
	atCentre, atNeighbour := centre.collect("note"), neighbour.collect("note")
	centre.Start()
	own.Start()
	check(t, centre.Post(t.Context(), Message{To: "own2", Kind: "note", ID: "private"}))
	eventually(t, "the queues exist", func() bool { return centre.count("outbox") == 0 && own.Connected(Centre) })

	refusals := map[string]func(*testing.T){}
	refused := func(name string, use func(context.Context, broker.Conn) error) {
		refusals[name] = func(t *testing.T) {
			ctx, lost := context.WithCancelCause(t.Context())
			defer lost(nil)
			conn := must(own.endpoint.Dial("own", lost))
			defer conn.Close()
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			err := use(ctx, conn)
			next(t, ctx.Done())
			if why := context.Cause(ctx).Error(); !strings.Contains(why, "Permissions Violation") && !strings.Contains(why, "ACCESS_REFUSED") &&
				(err == nil || !strings.Contains(err.Error(), "ACCESS_REFUSED")) {
				t.Errorf("it ended with %v and %s, not a refusal", err, why)
			}
		}
	}
	for _, topic := range []string{broker.Up("own2"), broker.Down("own2"), broker.Signals(broker.Up("own2")), broker.Signals(broker.Down("own2"))} {
		refused("write "+topic, func(_ context.Context, conn broker.Conn) error {
			return conn.Publish(topic, message.NewMessage("", nil))
		})
		refused("read "+topic, func(ctx context.Context, conn broker.Conn) error {
			_, err := conn.Subscribe(ctx, topic)
			return err
		})
	}
	sideBySide(t, refusals)

	// Nor does its own queue let it speak as another, and bad input there costs nothing else.
	l, up := own.linkTo(Centre), broker.Up("own")
	envelopes := own.cut(own.cut(nil, Message{To: Centre, Kind: "note", ID: "forged"}), Message{To: Centre, Kind: "note", ID: "honest"})
	envelopes[0].From = "own2"
	eventually(t, "the frames are published", func() bool {
		conn := l.connection()
		return conn != nil && conn.Publish(up, message.NewMessage("", []byte("noise"))) == nil && l.publish(conn, up, envelopes) == nil
	})
	if m := next(t, atCentre); m.ID != "honest" || centre.count("inbox") != 1 {
		t.Errorf("the centre took %+v, and %d in all", m, centre.count("inbox"))
	}
	neighbour.Start()
	if m := next(t, atNeighbour); m.ID != "private" {
		t.Errorf("the neighbour got %+v", m)
	}
}

func largePayloadSurvivesRestarts(t *testing.T, s *site) {
	payload, centreDB, nodeDB := make([]byte, 6<<20+1), testenv.Postgres(t), sqlite(t)
	if s.external == nil {
		payload = make([]byte, 50<<20)
	}
	_, _ = rand.NewChaCha8([32]byte{}).Read(payload)
	centre := s.centre(centreDB)
	token := s.admit(centre, "bulk")
	sender := s.join(nodeDB, token)
	check(t, sender.Post(t.Context(), Message{To: Centre, Kind: "file", Payload: payload}))
	centre.Start()
	sender.Start()
	eventually(t, "a part arrives", func() bool { return centre.count("held") > 0 })
	sender.stop()
	centre.stop()

	centre = s.centre(centreDB)
	files := centre.collect("file")
	centre.Start()
	s.join(nodeDB, token).Start()
	if m := next(t, files); !bytes.Equal(m.Payload, payload) {
		t.Errorf("%d bytes came, which differ from the %d sent", len(m.Payload), len(payload))
	}
	eventually(t, "the message is released", func() bool { return centre.count("inbox") == 2 })
}
