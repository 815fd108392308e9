package engine

import (
	"context"
	"errors"
	"hash/fnv"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"sync"

	"github.com/google/uuid"

	"castile/internal/store"
)

// errElsewhere is the error for a partition that this engine does not hold, or is giving up.
var errElsewhere = unavailable("its work is moving between engines")

// leadPartition makes its holder the engine that sorts the post and starts scheduled processes.
const leadPartition = 0

// partitionOf reads an instance's partition from the last two digits of its id.
func partitionOf(id string) int {
	digits, _ := strconv.ParseUint(id[max(len(id)-2, 0):], 16, 8)
	return int(digits % store.PartitionCount)
}

// partitionFor gives every engine the same partition for a key.
func partitionFor(key string) int {
	hash := fnv.New32a()
	hash.Write([]byte(key))
	return int(hash.Sum32() >> 8 % store.PartitionCount)
}

// newID gives ids that sort by age, so that the store's indexes grow at one end.
func newID() string { return uuid.Must(uuid.NewV7()).String() }

func newIDIn(partition int) string {
	id := uuid.Must(uuid.NewV7())
	id[15] += byte(partition) - id[15]%store.PartitionCount
	return id.String()
}

// A tenure is one spell of holding a partition. The partition is not released while anything is pinned in it.
type tenure struct {
	// open ends when the engine begins to give the partition up.
	open      context.Context
	close     context.CancelFunc
	residents int
}

// residents are the instances in memory, and the partitions in which there may be any.
type residents struct {
	mu      sync.Mutex
	byID    map[string]*resident
	tenures [store.PartitionCount]*tenure
	open    store.Partitions
	empty   sync.Cond
}

func (rs *residents) init() {
	rs.byID = map[string]*resident{}
	rs.empty.L = &rs.mu
}

// acquire pins an instance's one resident, which may have yet to be loaded.
func (rs *residents) acquire(id string) (*resident, error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	partition := partitionOf(id)
	if !rs.open.Has(partition) {
		return nil, errElsewhere
	}
	r := rs.byID[id]
	if r == nil {
		r = &resident{id: id, tenure: rs.tenures[partition]}
		rs.byID[id] = r
		r.tenure.residents++
	}
	r.pins++
	return r, nil
}

// acquireNew pins a resident with a new id, in any partition that is open.
func (rs *residents) acquireNew() (*resident, error) {
	open, from := uint32(rs.held()), rand.IntN(store.PartitionCount)
	next := bits.TrailingZeros32(bits.RotateLeft32(open, -from))
	return rs.acquire(newIDIn((from + next) % store.PartitionCount))
}

// pin adds a pin to a resident on which the caller has one.
func (rs *residents) pin(r *resident) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r.pins++
}

func (rs *residents) release(r *resident) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r.pins--; r.pins == 0 {
		delete(rs.byID, r.id)
		r.tenure.residents--
		if len(rs.byID) == 0 {
			rs.empty.Broadcast()
		}
	}
}

func (rs *residents) count() int {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return len(rs.byID)
}

func (rs *residents) awaitEmpty() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for len(rs.byID) > 0 {
		rs.empty.Wait()
	}
}

func (rs *residents) held() store.Partitions {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.open
}

// adjust follows what the store says this engine holds, keeping at most quota partitions open while ctx lasts.
// It returns those it has just opened, and those that are closed and empty, so ready to be released.
func (rs *residents) adjust(ctx context.Context, holds store.Partitions, quota int) (opened, idle store.Partitions) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if ctx.Err() != nil {
		quota = 0
	}
	var closing store.Partitions
	for partition, t := range rs.tenures {
		if t != nil && !rs.open.Has(partition) && holds.Has(partition) {
			closing |= store.Only(partition)
		}
	}
	before := rs.open
	rs.open = (holds &^ closing).Lowest(quota)
	opened = rs.open &^ before
	for partition, t := range rs.tenures {
		if opened.Has(partition) {
			t = new(tenure)
			t.open, t.close = context.WithCancel(ctx)
		} else if t != nil && !rs.open.Has(partition) {
			t.close()
		}
		if !holds.Has(partition) {
			t = nil
		} else if !rs.open.Has(partition) && (t == nil || t.residents == 0) {
			idle |= store.Only(partition)
		}
		rs.tenures[partition] = t
	}
	return opened, idle
}

// closeAll stops every partition from taking more.
func (rs *residents) closeAll() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.open = 0
}

// asLeader runs a chore that no other engine can be doing, unless this one has been fenced. Its context ends
// when the lead is to be given up. It returns errElsewhere if another engine leads.
func (e *Engine) asLeader(chore func(context.Context) error) error {
	pin, err := e.residents.acquire(newIDIn(leadPartition))
	if err != nil {
		return err
	}
	defer e.residents.release(pin)
	if err = chore(pin.tenure.open); err != nil && pin.tenure.open.Err() != nil {
		return errElsewhere
	}
	return err
}

// Leads reports whether this is, for now, the one engine that does the chores which need doing only once.
// During a takeover two may briefly think so, so a chore must bear being done twice.
func (e *Engine) Leads() bool { return e.residents.held().Has(leadPartition) }

func isElsewhere(err error) bool { return errors.Is(err, errElsewhere) }
