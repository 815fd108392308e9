package taskserver

import (
	"context"
	"time"

	"castile/internal/store"
)

// lanePage bounds the queued calls of one service that are in memory.
const lanePage = 64

// A lane is one service's queue. Its calls stay in the database until their turn is near.
type lane struct {
	length int // guarded by the journal's mu
	more   chan struct{}
}

// enqueue tells a service's lane of calls that are durably queued.
func (j *journal) enqueue(service string, count int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	l := j.lanes[service]
	if l == nil {
		l = &lane{more: make(chan struct{}, 1)}
		j.lanes[service] = l
		if j.running.Err() == nil {
			j.work.Go(func() { j.serve(service, l) })
		}
	}
	l.length += count
	poke(l.more)
}

func (j *journal) dequeue(service string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lanes[service].length--
}

func (j *journal) hasQueue(service string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.lanes[service] != nil && j.lanes[service].length > 0
}

func (j *journal) serve(service string, l *lane) {
	for after := int64(0); j.running.Err() == nil; {
		page, err := j.nextPage(service, after)
		if err != nil {
			j.retry(err)
			continue
		}
		for _, queued := range page {
			j.start(queued)
			after = queued.position
		}
		if len(page) < lanePage {
			select {
			case <-l.more:
			case <-j.running.Done():
			}
		}
	}
}

func (j *journal) nextPage(service string, after int64) ([]*job, error) {
	j.intake.Lock()
	defer j.intake.Unlock()
	rows, err := j.store.QueuedCalls(j.running, service, after, lanePage)
	page := make([]*job, len(rows))
	for i := 0; err == nil && i < len(rows); i++ {
		page[i], err = jobOf(rows[i])
	}
	if err != nil {
		return nil, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, queued := range page {
		queued.withdrawn, queued.withdraw = context.WithCancel(j.running)
		j.jobs[queued.position] = queued
	}
	return page, nil
}

// start waits until a queued call may leave, and sets it going.
func (j *journal) start(queued *job) {
	if missing := j.ready(queued.Version); missing != nil {
		select {
		case <-missing:
		case <-queued.withdrawn.Done():
			return
		}
	}
	slot, err := j.tasks.Reserve(queued.withdrawn, queued.Task())
	if err != nil {
		return
	}
	if j.running.Err() != nil || !j.claim(queued) {
		slot.Release()
		return
	}
	j.dequeue(queued.Service)
	sendBy := time.Now().Add(j.sendWithin)
	marked := j.commits.Submit(func(b *store.Batch) { b.MarkSending(queued.position, sendBy) })
	j.work.Go(func() {
		if marked.Wait() != nil {
			slot.Release()
			return
		}
		j.send(queued, slot, sendBy)
	})
}

func poke(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
