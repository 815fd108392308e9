package store

import (
	"errors"
	"testing"
	"time"
)

func envelopePart(serial string, part, parts int, payload string) *Envelope {
	return &Envelope{From: "a", To: "b", Kind: "note", ID: "id" + serial, Serial: serial, Part: part, Parts: parts, Payload: []byte(payload)}
}

func TestOnlyOneReceiptOfAMessageWrites(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		ctx, e := t.Context(), envelopePart("1", 0, 1, "")
		first, second := NewReceipt(e), NewReceipt(e)
		first.Writes.AddOutgoing("first", e)
		second.Writes.AddOutgoing("second", e)
		for _, r := range []*Receipt{first, second, first} { // the last as if the answer to the first had been lost
			err := s.Receive(ctx, []*Receipt{r})
			expect(t, r == first)(r.Applied, err)
		}
		expect(t, true)(s.HasOutgoing(ctx, "first", "2"))
		expect(t, false)(s.HasOutgoing(ctx, "second", "2"))

		if err := errors.Join(s.Leave(ctx), s.Receive(ctx, []*Receipt{NewReceipt(envelopePart("2", 0, 1, ""))})); !errors.Is(err, ErrFenced) {
			t.Errorf("a fenced server got %v", err)
		}
	})
}

func TestHeldMessageIsClaimedOnceWholeAndDue(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		ctx, later := t.Context(), noon.Add(time.Minute)
		commit(t, s, func(b *Batch) { b.Hold(envelopePart("1", 1, 2, "b"), noon) })
		expect(t, []Held(nil))(s.ClaimHeld(ctx, noon, later))
		commit(t, s, func(b *Batch) {
			b.Hold(envelopePart("1", 0, 2, "a"), noon)
			b.Hold(envelopePart("1", 1, 2, "b"), noon)
		})
		whole := Held{*envelopePart("1", 0, 2, ""), 1}
		whole.Payload = nil
		expect(t, []Held{whole})(s.ClaimHeld(ctx, noon, later))
		expect(t, []Held(nil))(s.ClaimHeld(ctx, noon, later))
		err := s.LoadHeld(ctx, &whole.Envelope)
		expect(t, "ab")(string(whole.Payload), err)
	})
}

func TestPruningSparesAMessageWithACopyHeld(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		ctx, old, held, young := t.Context(), envelopePart("1", 0, 1, ""), envelopePart("2", 0, 1, ""), envelopePart("4", 0, 1, "")
		commit(t, s, func(b *Batch) { b.Hold(held, noon) })
		err := s.Receive(ctx, []*Receipt{NewReceipt(old), NewReceipt(held), NewReceipt(young)})
		expect(t, []string{"a"})(s.InboxSenders(ctx, "3"))
		if err := errors.Join(err, s.PruneInbox(ctx, "a", "3", time.Now().Add(time.Hour))); err != nil {
			t.Fatal(err)
		}
		expect(t, map[string]bool{held.InboxKey(): true, young.InboxKey(): true})(s.Handled(ctx, []any{old.InboxKey(), held.InboxKey(), young.InboxKey()}))
	})
}
