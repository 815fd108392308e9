package engine

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"castile/internal/store"
)

// errElsewhere is the error for a partition that this engine does not hold, or is giving up.
var errElsewhere = unavailable("its work is moving between engines")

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
	sending   atomic.Int32 // attempts that hold a slot
}

// residents are the instances in memory, and the partitions in which there may be any.
type residents struct {
	mu      sync.Mutex
	byID    map[string]*resident
	tenures [store.Lead + 1]*tenure
	open    store.Partitions
	empty   sync.Cond
}

func (rs *residents) init() {
	rs.byID = map[string]*resident{}
	rs.empty.L = &rs.mu
}

// acquire pins an instance's one resident, which may have yet to be loaded.
func (rs *residents) acquire(id string) (*resident, error) { return rs.acquireIn(partitionOf(id), id) }

func (rs *residents) acquireIn(partition int, id string) (*resident, error) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if !rs.serves(partition) {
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

// serves is also true of a closed partition that a sent call keeps from moving, which may take minutes.
// It takes commands meanwhile, and leaves their calls queued for its next holder.
func (rs *residents) serves(partition int) bool {
	t := rs.tenures[partition]
	return rs.open.Has(partition) || t != nil && t.sending.Load() > 0
}

func (rs *residents) served() (served store.Partitions) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for partition := range rs.tenures {
		if rs.serves(partition) {
			served |= store.Only(partition)
		}
	}
	return served
}

// acquireNew pins a resident with a new id, in any partition that is open.
func (rs *residents) acquireNew() (*resident, error) {
	open, from := uint32(rs.held()&store.InstancePartitions), rand.IntN(store.PartitionCount)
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

// adjust follows what the store says this engine holds, while ctx lasts. Beyond its quota it closes the partitions that
// can move at once, and if it is to insist, one that cannot. It returns those it has just opened, and those that are
// closed and empty, so ready to be released.
func (rs *residents) adjust(ctx context.Context, holds store.Partitions, quota int, insist bool) (opened, idle store.Partitions) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for partition, t := range rs.tenures {
		if holds.Has(partition) && t == nil {
			t = new(tenure)
			t.open, t.close = context.WithCancel(ctx)
			rs.tenures[partition], opened = t, opened|store.Only(partition)
		} else if !holds.Has(partition) && t != nil {
			t.close()
			rs.tenures[partition] = nil
		}
	}
	if rs.open = (rs.open | opened) & holds; ctx.Err() != nil {
		rs.open = 0
	}
	insist = insist && rs.open == holds
	for partition, t := range rs.tenures[:store.PartitionCount] {
		if rs.open.Has(partition) && (rs.open&store.InstancePartitions).Len() > quota && (t.sending.Load() == 0 || insist) {
			t.close()
			rs.open, insist = rs.open&^store.Only(partition), false
		}
	}
	for partition, t := range rs.tenures {
		if t != nil && !rs.open.Has(partition) && t.residents == 0 {
			idle |= store.Only(partition)
		}
	}
	return opened & rs.open, idle
}

// closeAll stops every partition from taking more.
func (rs *residents) closeAll() {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	rs.open = 0
}

// asLeader runs a chore that no other engine can be doing, unless this one has been fenced.
// It returns errElsewhere if another engine leads, or is about to.
func (e *Engine) asLeader(do func(*tenure) error) error {
	pin, err := e.residents.acquireIn(store.Lead, "lead")
	if err != nil {
		return err
	}
	defer e.residents.release(pin)
	if err = do(pin.tenure); pin.tenure.open.Err() == nil {
		return err
	}
	// The chore may have stopped waiting for its writes. The next leader must see them, or it would do them again.
	return cmp.Or(e.committer.Submit(func(*store.Batch) {}).Wait(), errElsewhere)
}

// Leads reports whether this is, for now, the one engine that does the chores which need doing only once.
// During a takeover two may briefly think so, so a chore must bear being done twice.
func (e *Engine) Leads() bool { return e.residents.held().Has(store.Lead) }

func isElsewhere(err error) bool { return errors.Is(err, errElsewhere) }
