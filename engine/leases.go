package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"castile/internal/chore"
	"castile/internal/store"
)

const (
	leaseTopic = "leases"
	// beatsPerLease is how often an engine shows signs of life within the time that the others allow it.
	beatsPerLease = 10
)

// A landlord keeps an engine's share of the partitions: it takes free ones, gives up those beyond a fair share,
// and evicts engines that have stopped. It compares no clocks, only counts its own looks at the others.
type landlord struct {
	*Engine
	seen map[int64]sighting
	fair time.Time // when it last held no more than its share
}

type sighting struct {
	batch int64
	since time.Time
}

// lease takes the first partitions before it returns, if it can.
func (e *Engine) lease() {
	ctx := e.running
	l := &landlord{Engine: e, fair: time.Now()}
	l.look(ctx)
	e.Store.Announce(ctx, leaseTopic)
	if e.Store.Shared() || e.residents.held() == 0 {
		go l.run(ctx)
	}
}

func (l *landlord) run(ctx context.Context) {
	changed := l.Store.Watch(leaseTopic)
	beat := time.NewTicker(l.Lease / beatsPerLease)
	defer beat.Stop()
	for {
		select {
		case <-beat.C:
		case <-changed:
		case <-ctx.Done():
			return
		}
		l.look(ctx)
	}
}

func (l *landlord) look(ctx context.Context) {
	err := l.review(ctx)
	if errors.Is(err, store.ErrFenced) {
		l.committer.Submit(func(*store.Batch) {}) // it fails, and that stops the engine
	} else if err != nil && ctx.Err() == nil {
		l.Log.Error("the database failed to renew the leases", "error", err)
		// An outage silences the others too, so it is not held against them.
		for id := range l.seen {
			l.seen[id] = sighting{batch: -1}
		}
	}
}

func (l *landlord) review(ctx context.Context) error {
	began := time.Now()
	writers, err := l.Store.Writers(ctx)
	if err != nil {
		return err
	}
	if time.Since(began) > l.Lease/2 {
		return errors.New("it answered too slowly to judge the other engines by")
	}
	if len(writers) > 1 {
		l.committer.Submit(func(*store.Batch) {})
	}
	self := writers[slices.IndexFunc(writers, func(w store.Writer) bool { return w.ID == l.Store.Writer() })]
	quota, held := quotaOf(self, writers), (self.Holds & store.InstancePartitions).Len()
	if held <= quota {
		l.fair = began
	}
	opened, idle := l.residents.adjust(l.accepting, self.Holds, quota, began.Sub(l.fair) > l.Lease)
	free := store.InstancePartitions | store.Only(store.Lead)
	for _, w := range writers {
		free &^= w.Holds
	}
	wanted := (free & store.InstancePartitions).Lowest(quota-held) | free&store.Only(store.Lead)
	draining := l.accepting.Err() != nil
	l.takeUp(opened)
	l.metrics.engines.Set(float64(len(writers)))

	silent, gone := l.survey(writers)
	switch {
	case gone:
		// It may have died between a commit and telling the leader of it.
		l.post.rescan()
		err = l.Store.DropUnwantedAnswers(ctx)
	case silent != nil:
		l.Log.Warn("another engine has stopped; taking over its instances", "partitions", silent.Holds.Len())
		err = l.Store.Evict(ctx, *silent)
	case draining && !self.Leaving:
		err = l.Store.GiveNotice(ctx)
	case idle != 0:
		err = l.Store.Release(ctx, idle)
	case wanted != 0 && !draining:
		err = l.Store.Claim(ctx, wanted)
	default:
		return err
	}
	if err != nil {
		return err
	}
	l.Store.Announce(ctx, leaseTopic)
	return l.review(ctx)
}

// quotaOf shares the instances' partitions among the writers that are staying.
func quotaOf(self store.Writer, writers []store.Writer) int {
	staying := slices.DeleteFunc(slices.Clone(writers), func(w store.Writer) bool { return w.Leaving })
	rank := slices.Index(staying, self)
	if rank < 0 {
		return 0
	}
	return (store.PartitionCount + len(staying) - 1 - rank) / len(staying)
}

// survey returns an engine that has been silent for a whole lease, if any, and whether one has gone since the last survey.
func (l *landlord) survey(writers []store.Writer) (silent *store.Writer, gone bool) {
	now, before := time.Now(), l.seen
	l.seen = make(map[int64]sighting, len(writers))
	for i, w := range writers {
		last, known := before[w.ID]
		delete(before, w.ID)
		if !known || last.batch != w.Batch {
			last = sighting{w.Batch, now}
		}
		l.seen[w.ID] = last
		if w.ID != l.Store.Writer() && now.Sub(last.since) >= l.Lease {
			silent = &writers[i]
		}
	}
	return silent, len(before) > 0
}

// takeUp goes on with whatever the last holder of some partitions left unfinished.
func (e *Engine) takeUp(opened store.Partitions) {
	if opened == 0 {
		return
	}
	go e.recoverCalls(opened)
	e.timers.ringBy(time.Now())
	chore.Nudge(e.forwarding.taken)
	if opened.Has(store.Lead) {
		e.post.rescan()
		e.schedules.ringBy(time.Now())
	}
}
