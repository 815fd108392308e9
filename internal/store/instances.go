package store

import (
	"context"
	"strconv"
	"time"
)

// An Instance is what can be known of one without reading its steps.
type Instance struct {
	ID, Process string
	Partition   int
	Version     int64
	Status      string
	Busy        bool      // it has calls to make, so it must be loaded after a restart
	WakeAt      time.Time // of its earliest timer
	RequestKey  string    // unique for its Process and StartedBy, if set; not read back
	StartedBy   string
	Parent      string
	CreatedAt   time.Time
	ChangedAt   time.Time
}

const instanceColumns = `id, part, process, version, status, busy, wake_at, started_by, parent, created_at, changed_at`

func (i *Instance) columns() []any {
	return []any{&i.ID, &i.Partition, &i.Process, &i.Version, &i.Status, &i.Busy, timeColumn{&i.WakeAt}, &i.StartedBy, &i.Parent,
		timeColumn{&i.CreatedAt}, timeColumn{&i.ChangedAt}}
}

var putInstance = newBulk(12, `INSERT INTO instances (id, part, process, version, status, busy, wake_at, request_key, started_by, parent, created_at, changed_at)
	VALUES ? ON CONFLICT (id) DO UPDATE
	SET status = excluded.status, busy = excluded.busy, wake_at = excluded.wake_at, changed_at = excluded.changed_at`)

// PutInstance adds an instance, or updates its Status, Busy, WakeAt and ChangedAt.
func (b *Batch) PutInstance(i *Instance) {
	var key any
	if i.RequestKey != "" {
		key = indexKey(i.RequestKey)
	}
	row := []any{i.ID, i.Partition, i.Process, i.Version, i.Status, i.Busy, micros(i.WakeAt), key, i.StartedBy, i.Parent,
		micros(i.CreatedAt), micros(i.ChangedAt)}
	if at, ok := b.instanceAt[i.ID]; ok {
		copy(b.args[putInstance][at:], row)
		return
	}
	if b.instanceAt == nil {
		b.instanceAt = map[string]int{}
	}
	b.add(putInstance, row...)
	b.instanceAt[i.ID] = len(b.args[putInstance]) - len(row)
}

// PostponeWake moves an instance's timer in this table only, for one that cannot be loaded.
func (s *Store) PostponeWake(ctx context.Context, id string, from, to time.Time) error {
	return s.exec(ctx, `UPDATE instances SET wake_at = $1 WHERE id = $2 AND wake_at = $3`, micros(to), id, micros(from))
}

// Instance returns one instance, or ErrNotFound.
func (s *Store) Instance(ctx context.Context, id string) (Instance, error) {
	return queryOne(ctx, s, (*Instance).columns, `SELECT `+instanceColumns+` FROM instances WHERE id = $1`, text(id))
}

// StoredKey returns what a request key is stored as, which two different keys may share.
func StoredKey(key string) string { return indexKey(key) }

// Requested returns the id of the instance that was started with a request key, or ErrNotFound.
func (s *Store) Requested(ctx context.Context, process, startedBy, key string) (string, error) {
	return queryOne(ctx, s, itself[string],
		`SELECT id FROM instances WHERE process = $1 AND started_by = $2 AND request_key = $3`, process, startedBy, indexKey(key))
}

// InstanceFilter selects a page of instances. An empty field selects all.
type InstanceFilter struct {
	Process, Status, StartedBy string
	Before                     string // the last id of the page before
	Limit                      int
}

// Instances lists instances, newest first.
func (s *Store) Instances(ctx context.Context, want InstanceFilter) ([]Instance, error) {
	var f filter
	f.match("process", want.Process)
	f.match("status", want.Status)
	f.match("started_by", want.StartedBy)
	if want.Status != "" && want.Status != "running" && want.Status != "completed" {
		f.require(`status NOT IN ('running', 'completed')`) // SQLite uses a partial index only if its condition is spelled out
	}
	if want.Before != "" {
		f.require("id < ?", text(want.Before))
	}
	return query(ctx, s, (*Instance).columns,
		`SELECT `+instanceColumns+` FROM instances`+f.where()+` ORDER BY id DESC LIMIT `+strconv.Itoa(want.Limit), f.args...)
}

// BusyInstances returns the ids, after the given one, of instances that have calls to make.
func (s *Store) BusyInstances(ctx context.Context, in Partitions, after string, limit int) ([]string, error) {
	return query(ctx, s, itself[string],
		`SELECT id FROM instances WHERE busy AND id > $1 AND `+inPartitions(2)+` ORDER BY id LIMIT $3`, after, in, limit)
}

// NextWake returns the time of the earliest timer, or zero.
func (s *Store) NextWake(ctx context.Context, in Partitions) (time.Time, error) {
	return queryOne(ctx, s, func(at *time.Time) []any { return []any{timeColumn{at}} },
		`SELECT (SELECT wake_at FROM instances WHERE wake_at IS NOT NULL AND `+inPartitions(1)+` ORDER BY wake_at LIMIT 1)`, in)
}

// DueToWake returns the instances whose timers have been due longest.
func (s *Store) DueToWake(ctx context.Context, in Partitions, now time.Time, limit int) ([]Instance, error) {
	return query(ctx, s, (*Instance).columns,
		`SELECT `+instanceColumns+` FROM instances WHERE wake_at <= $1 AND `+inPartitions(2)+` ORDER BY wake_at LIMIT $3`, micros(now), in, limit)
}
