package store

import (
	"testing"
	"time"
)

func TestOldestOpenCallPassesOverFinishedOnes(t *testing.T) {
	onEach(t, func(t *testing.T, s *Store) {
		oldest := func(latest, want int64) {
			t.Helper()
			found, err := s.OldestOpenCall(t.Context(), time.Unix(latest, 0))
			expect(t, want)(found.Unix(), err)
		}
		oldest(1800000900, 1800000900)
		commit(t, s, func(b *Batch) {
			for i, attempt := range []string{"finished", "open", "later"} {
				position := int64(i + 1)
				b.Remember(attempt, time.Unix(1800000000+position, 0), position)
				b.TakeCall(JournalCall{Position: position, Service: "erp", Body: []byte("{}")})
			}
		})
		commit(t, s, func(b *Batch) { b.FinishCall(1) })
		oldest(1800000900, 1800000002)
		oldest(1800000000, 1800000000)
	})
}
