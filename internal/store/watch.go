package store

import (
	"context"
	"sync"
	"time"

	"castile/internal/chore"

	"github.com/lib/pq"
)

const channel = "castile"

// watchers are the hints by which nodes that share a database tell each other to read it again.
type watchers struct {
	mu      sync.Mutex
	byTopic map[string][]chan struct{}
}

// Watch returns a channel that is ready after any node has announced the topic, or might have unheard.
// Announcements that come together count as one.
func (s *Store) Watch(topic string) <-chan struct{} {
	s.watchers.mu.Lock()
	defer s.watchers.mu.Unlock()
	if s.watchers.byTopic == nil {
		s.watchers.byTopic = map[string][]chan struct{}{}
	}
	changed := make(chan struct{}, 1)
	s.watchers.byTopic[topic] = append(s.watchers.byTopic[topic], changed)
	return changed
}

// Announce tells every node's watchers of a committed change. It is only a hint: one that fails is made up for
// within a few seconds, when all watchers are woken anyway.
func (s *Store) Announce(ctx context.Context, topic string) {
	s.watchers.wake(topic)
	if s.postgres {
		_, _ = s.reads.ExecContext(ctx, `SELECT pg_notify($1, $2)`, channel, topic)
	}
}

// wake wakes the watchers of a topic, or of all for "".
func (w *watchers) wake(topic string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for watched, channels := range w.byTopic {
		for _, changed := range channels {
			if topic == "" || topic == watched {
				chore.Nudge(changed)
			}
		}
	}
}

// rereadEvery bounds how stale a node can be whose listening connection has silently died.
const rereadEvery = 5 * time.Second

func (s *Store) listen(listener *pq.Listener, closed <-chan struct{}) {
	defer listener.Close()
	go func() { _ = listener.Listen(channel) }() // it waits for a connection, and fails once the listener is closed
	reread := time.NewTicker(rereadEvery)
	defer reread.Stop()
	for {
		select {
		case notification := <-listener.Notify:
			if notification == nil { // it has reconnected
				notification = &pq.Notification{}
			}
			s.watchers.wake(notification.Extra)
		case <-reread.C:
			s.watchers.wake("")
		case <-closed:
			return
		}
	}
}
