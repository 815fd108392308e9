package store

import "testing"

func TestOutboxIsReadInPagesByPeer(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		ctx, head, tail, other := t.Context(), envelopePart("1", 0, 2, "head"), envelopePart("1", 1, 2, "tail"), envelopePart("2", 0, 1, "other")
		commit(t, s, func(b *Batch) {
			b.AddOutgoing("b", head)
			b.AddOutgoing("b", tail)
			b.AddOutgoing("b", other)
			b.AddOutgoing("b2", other)
		})
		last := other.OutboxKey("b")
		expect(t, last)(s.LastOutgoing(ctx, "b"))
		page, next, err := s.Outgoing(ctx, "b", "", last, 4)
		expect(t, []Envelope{*head})(page, err)
		commit(t, s, func(b *Batch) { b.RemoveOutgoing(head.OutboxKey("b")) })
		page, _, err = s.Outgoing(ctx, "b", next, last, 100)
		expect(t, []Envelope{*tail, *other})(page, err)
	})
}
