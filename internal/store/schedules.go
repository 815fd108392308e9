package store

import (
	"context"
	"time"
)

// A Schedule is the progress of a timer start event.
type Schedule struct {
	Process, Activity string
	Timer             string // identifies its times; a different one starts afresh
	Fired             int
	LastAt            time.Time // when it last fired, or else was deployed
}

var putSchedule = newBulk(5, `INSERT INTO schedules (process, activity, timer, fired, last_at) VALUES ?
	ON CONFLICT (process, activity) DO UPDATE SET timer = excluded.timer, fired = excluded.fired, last_at = excluded.last_at`)

// PutSchedule adds or updates a schedule. A batch may hold each only once.
func (b *Batch) PutSchedule(s Schedule) {
	b.add(putSchedule, s.Process, s.Activity, s.Timer, s.Fired, micros(s.LastAt))
}

// Schedules returns every schedule.
func (s *Store) Schedules(ctx context.Context) ([]Schedule, error) {
	return query(ctx, s, func(s *Schedule) []any {
		return []any{&s.Process, &s.Activity, &s.Timer, &s.Fired, timeColumn{&s.LastAt}}
	},
		`SELECT process, activity, timer, fired, last_at FROM schedules`)
}
