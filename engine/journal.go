package engine

import (
	"errors"
	"sync"

	"castile/engine/step"
	"castile/internal/store"
)

// snapshotAfter is the least that an instance's changes add up to before they are worth a snapshot.
const snapshotAfter = 16 << 10

// A journal decides whether a step stores the whole state or only what changed. A snapshot is taken once the changes
// outweigh the last one, so storing costs a constant factor of what is touched, and loading of what is there.
type journal struct {
	next                       int64
	snapshotBytes, changeBytes int
}

func (j *journal) record(state *step.State) store.Step {
	entry := store.Step{Seq: j.next, Snapshot: j.next == 0 || j.changeBytes > max(j.snapshotBytes, snapshotAfter)}
	j.next++
	if entry.Snapshot {
		entry.State = encoded(state.AppendSnapshot)
		j.snapshotBytes, j.changeBytes = len(entry.State), 0
	} else {
		entry.State = encoded(state.AppendChanges)
		j.changeBytes += len(entry.State)
	}
	return entry
}

func restore(definitions step.Definitions, row store.Instance, steps []store.Step, limits step.Limits) (*step.State, journal, error) {
	if len(steps) == 0 {
		return nil, journal{}, errors.New("its journal has no snapshot")
	}
	j := journal{next: steps[len(steps)-1].Seq + 1, snapshotBytes: len(steps[0].State)}
	changes := make([][]byte, len(steps)-1)
	for i, entry := range steps[1:] {
		changes[i] = entry.State
		j.changeBytes += len(entry.State)
	}
	state, err := step.Restore(definitions, row.Version, row.ID, limits, steps[0].State, changes...)
	return state, j, err
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// maxScratch keeps one huge step from being copied, and from holding on to its memory.
const maxScratch = 1 << 20

// encoded runs an appending encoder in reused memory and returns a copy of exactly the size needed.
func encoded(appendTo func([]byte) []byte) []byte {
	buffer := scratch.Get().(*[]byte)
	if *buffer = appendTo((*buffer)[:0]); cap(*buffer) > maxScratch {
		return *buffer
	}
	defer scratch.Put(buffer)
	return append([]byte{}, *buffer...)
}
