package datalayer

import (
	"sync"
	"time"

	"castile/datalayer/internal/table"
	"castile/datalayer/schema"
	"castile/internal/wire"
)

// recallBytes bounds the memory of one replica's readings.
const recallBytes = 4 << 20

// A recall holds what a replica has answered since it last moved, so that stale reads which are alike share one query.
// It lasts a heartbeat at most, since another process may be the one that moves the replica.
type recall struct {
	moved <-chan struct{}
	until time.Time

	mu       sync.Mutex
	readings map[string]*reading // by selection
	bytes    int
}

func (r *recall) lapsed() bool {
	select {
	case <-r.moved:
		return true
	default:
		return time.Now().After(r.until)
	}
}

// readStale returns nil unless the replica was current within maxAge.
func (n *Node) readStale(e *entry, s schema.Selection, maxAge time.Duration) *reading {
	r := e.recall.Load()
	if r == nil || r.lapsed() {
		r = &recall{moved: n.changed.next(e.ID), until: time.Now().Add(n.config.Heartbeat), readings: map[string]*reading{}}
		e.recall.Store(r)
	}
	key, _ := wire.Marshal(s) // a plain struct, which cannot fail
	r.mu.Lock()
	got := r.readings[string(key)]
	r.mu.Unlock()
	if got.isRecent(maxAge) {
		return got
	}
	if got = n.readLocally(e, s); !got.isRecent(maxAge) {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if size := len(key) + got.memory(table.Width(s)); r.bytes+size <= recallBytes {
		r.readings[string(key)], r.bytes = got, r.bytes+size
	}
	return got
}

// memory estimates the bytes that a reading of so many cells a row keeps in use.
func (r *reading) memory(width int) int {
	const perReading, perRow, perCell = 160, 56, 24
	return perReading + cap(r.packed) + len(r.rows)*(perRow+width*perCell)
}

// isRecent distrusts a time in the future, which a clock that was set back leaves behind.
func (r *reading) isRecent(maxAge time.Duration) bool {
	if r == nil {
		return false
	}
	age := time.Since(time.UnixMicro(r.at.CurrentAt))
	return age >= 0 && age <= maxAge
}
