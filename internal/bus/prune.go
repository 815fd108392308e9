package bus

import (
	"context"
	"time"

	"castile/internal/chore"
)

// Age alone never makes an inbox row safe to forget: a sender that died just after publishing repeats itself
// whenever it returns. So the receiver asks whether the sender's outbox is clear of everything below a serial.
// The answer queues behind the last copies, and is acted on a whole round later, when they have been handled.
const (
	kindAsk   = "bus.ask"
	kindClear = "bus.clear"

	roundsRemembered = 24
)

type clearance struct {
	below string
	heard time.Time
}

func (b *Bus) prune() {
	round := b.config.Remember / roundsRemembered
	for chore.Sleep(b.ctx, round) {
		horizon := time.Now().Add(-b.config.Remember)
		b.cleared.Range(func(key, value any) bool {
			sender, _ := key.(string)
			if c, _ := value.(clearance); time.Since(c.heard) >= round {
				b.cleared.Delete(sender)
				if b.Connected(sender) || sender == b.name {
					b.report("the inbox cannot be pruned", b.config.Store.PruneInbox(b.ctx, sender, c.below, horizon))
				}
			}
			return true
		})
		if b.leads() {
			b.askSenders(serialAt(horizon))
		}
	}
}

func (b *Bus) askSenders(below string) {
	senders, err := b.config.Store.InboxSenders(b.ctx, below)
	b.report("the inbox cannot be read", err)
	for _, sender := range senders {
		_ = b.Signal(Message{To: sender, Kind: kindAsk, Payload: []byte(below)}) // asked again next round
	}
}

func (b *Bus) answerPruning(ask Message) {
	pending, err := b.config.Store.HasOutgoing(b.ctx, b.hop(ask.From), string(ask.Payload))
	if err == nil && !pending {
		err = b.Post(b.ctx, Message{To: ask.From, Kind: kindClear, Payload: ask.Payload})
	}
	b.report("the outbox cannot be read", err)
}

func (b *Bus) noteClearance(_ context.Context, m Message) error {
	b.cleared.LoadOrStore(m.From, clearance{string(m.Payload), time.Now()})
	return nil
}
