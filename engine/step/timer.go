package step

import (
	"cmp"
	"container/heap"
	"time"

	"castile/value"
)

// An instant is microseconds since 1970. Zero means none.
type instant int64

// instantOf rounds up, so that nothing happens early.
func instantOf(t time.Time) instant {
	return cmp.Or(instant(t.Add(time.Microsecond-1).UnixMicro()), 1)
}

func (i instant) time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(i)).UTC()
}

func (i instant) text() value.Value { return value.String(i.time().Format(time.RFC3339Nano)) }

func (s *State) reached(i instant) bool { return !s.now.Before(i.time()) }

// timerHeap holds the tokens whose Due is set: earliest first, then oldest.
type timerHeap []*token

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].Due, h[j].Due), byAge(h[i], h[j])) < 0
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].timerSlot, h[j].timerSlot = i, j
}

func (h *timerHeap) Push(x any) {
	t := x.(*token)
	t.timerSlot = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return t
}

func (s *State) setTimer(t *token, due instant) {
	t.Due, t.Phase = due, waiting
	heap.Push(&s.timers, t)
	s.touch(t)
}

func (s *State) stopTimer(t *token) {
	if t.Due != 0 {
		heap.Remove(&s.timers, t.timerSlot)
		t.Due = 0
		s.touch(t)
	}
}

// wake fires the due timers in order. Each runs its course first, since it may cancel the next.
func (s *State) wake() {
	for len(s.timers) > 0 && s.reached(s.timers[0].Due) && s.steps <= s.limits.Steps {
		t, due := s.timers[0], s.timers[0].Due
		s.stopTimer(t)
		switch {
		case t.Call != nil:
			s.queue(t)
		case t.Role == asDeadline:
			s.log(t, Event{Kind: TimerFired, Name: t.Fault.name()})
			s.resume(t, raising)
		default:
			s.log(t, Event{Kind: TimerFired})
			s.fire(t, nil)
			if t.Role == asWatcher && !t.gone {
				s.continueCycle(t, due)
			}
		}
		s.run()
	}
}

// continueCycle sets a boundary timer that did not interrupt for its next firing, or removes it if there is none.
func (s *State) continueCycle(t *token, last instant) {
	t.Round++
	switch due, again, err := t.spec.Trigger.Timer.Next(s.envOf(t), last.time(), t.Round); {
	case err != nil:
		t.Phase = working
		s.stall(t, err)
	case again:
		s.setTimer(t, instantOf(due))
	default:
		s.remove(t)
	}
}
