package store

import "testing"

func TestMessageOfferedInPartCannotBeTakenBack(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		ctx, head, tail, other := t.Context(), envelopePart("1", 0, 2, "head"), envelopePart("1", 1, 2, "tail"), envelopePart("2", 0, 1, "other")
		commit(t, s, func(b *Batch) {
			b.AddOutgoing("b", head, false)
			b.AddOutgoing("b", tail, false)
			b.AddOutgoing("b", other, false)
			b.AddOutgoing("b2", other, false)
		})
		last := other.OutboxKey("b")
		expect(t, last)(s.LastOutgoing(ctx, "b"))
		page, next, err := s.OfferOutgoing(ctx, "b", "", last, 4)
		expect(t, []Envelope{*head})(page, err)
		expect(t, false)(s.TakeBackOutgoing(ctx, "b", head))
		commit(t, s, func(b *Batch) { b.RemoveOutgoing(head.OutboxKey("b")) })
		expect(t, false)(s.TakeBackOutgoing(ctx, "b", head))
		expect(t, true)(s.TakeBackOutgoing(ctx, "b", other))
		page, _, err = s.OfferOutgoing(ctx, "b", next, last, 100)
		expect(t, []Envelope{*tail})(page, err)
	})
}
