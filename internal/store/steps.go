package store

import (
	"context"
	"time"
)

// A Step is one entry in an instance's journal, which is only ever appended to.
type Step struct {
	Instance string
	Seq      int64
	At       time.Time
	Snapshot bool // State is whole, not just what changed
	State    []byte
	Events   []byte
	Wire     []byte // the messages of the calls that Events settle
}

var addStep = newBulk(7, `INSERT INTO steps (instance, seq, at, snapshot, state, events, wire) VALUES ?`)

// AddStep appends to an instance's journal.
func (b *Batch) AddStep(step *Step) {
	var wire any
	if step.Wire != nil {
		wire = step.Wire
	}
	b.add(addStep, step.Instance, step.Seq, micros(step.At), step.Snapshot, step.State, step.Events, wire)
	b.bytes += len(step.State) + len(step.Events) + len(step.Wire)
}

// StateSteps returns the Seq and State of an instance's latest snapshot and of every step since.
func (s *Store) StateSteps(ctx context.Context, instance string) ([]Step, error) {
	return query(ctx, s, func(step *Step) []any { return []any{&step.Seq, &step.State} },
		`SELECT seq, state FROM steps WHERE instance = $1
		   AND seq >= (SELECT seq FROM steps WHERE instance = $1 AND snapshot ORDER BY seq DESC LIMIT 1)
		 ORDER BY seq`, instance)
}

// EventSteps returns the Seq, At and Events of an instance's steps up to the given one, and their Wire if asked.
func (s *Store) EventSteps(ctx context.Context, instance string, through int64, withWire bool) ([]Step, error) {
	wire := "NULL"
	if withWire {
		wire = "wire"
	}
	return query(ctx, s, func(step *Step) []any { return []any{&step.Seq, timeColumn{&step.At}, &step.Events, &step.Wire} },
		`SELECT seq, at, events, `+wire+` FROM steps WHERE instance = $1 AND seq <= $2 ORDER BY seq`, text(instance), through)
}
