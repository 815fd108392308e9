package engine

import (
	"context"
	"sync"

	"castile/internal/chore"
	"castile/internal/store"
)

// maxSorting bounds the addresses being worked on, some of which may be waiting for another engine.
const maxSorting = 1024

// The post is the set of addresses at which a message and a wait may have met.
type post struct {
	arrived chan struct{}
	scanned *tenure // the spell as leader in which every pending message was last looked for; only sortPost uses it

	mu       sync.Mutex
	unsorted map[store.Address]bool
	sorting  map[store.Address]bool
	all      bool // any address may be worth a look
}

func newPost() *post {
	return &post{arrived: make(chan struct{}, 1), unsorted: map[store.Address]bool{}, sorting: map[store.Address]bool{}}
}

func (p *post) check(addresses ...store.Address) {
	if len(addresses) == 0 {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, address := range addresses {
		p.unsorted[address.Stored()] = true
	}
	chore.Nudge(p.arrived)
}

func (p *post) rescan() { p.setAll(true) }

func (p *post) setAll(all bool) (was bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if was, p.all = p.all, all; all {
		chore.Nudge(p.arrived)
	}
	return was
}

// take returns addresses that nobody else has until they are given to finish.
func (p *post) take() (addresses []store.Address) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for address := range p.unsorted {
		if len(p.sorting) == maxSorting {
			break
		}
		if !p.sorting[address] {
			delete(p.unsorted, address)
			p.sorting[address], addresses = true, append(addresses, address)
		}
	}
	return addresses
}

func (p *post) finish(again bool, addresses ...store.Address) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, address := range addresses {
		if delete(p.sorting, address); again {
			p.unsorted[address] = true
		}
	}
	chore.Nudge(p.arrived)
}

func (p *post) idle() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.all && len(p.unsorted)+len(p.sorting) == 0
}

// sortPost brings messages and waits together. Only the leading engine consumes messages, and it works on an address
// in one goroutine at a time, so each message is delivered once, and those of one address in order.
func (e *Engine) sortPost(ctx context.Context) (more bool, err error) {
	err = e.asLeader(func(lead *tenure) error {
		if err := e.findPending(lead); err != nil {
			return err
		}
		for _, address := range e.post.take() {
			e.loops.Go(func() { e.sortAddress(address, lead) })
		}
		return nil
	})
	if !isElsewhere(err) {
		return false, err
	}
	e.post.setAll(false)
	addresses := e.post.take()
	if len(addresses) == 0 {
		return false, nil
	}
	err = e.forward(ctx, store.Lead, &request{Sort: addresses})
	e.post.finish(err != nil, addresses...)
	return false, err
}

func (e *Engine) sortAddress(address store.Address, scanned *tenure) {
	var more bool
	err := e.asLeader(func(lead *tenure) (err error) {
		if lead != scanned {
			return errElsewhere
		}
		more, err = e.deliverAt(lead.open, address)
		return err
	})
	if err != nil && !isElsewhere(err) {
		e.pauseAfter(e.accepting, "delivering messages", err)
	}
	e.post.finish(more || err != nil, address)
}

// findPending looks for every undelivered message, if there is reason to. A new leader first lets the deliveries
// that the last one forwarded arrive, or it would make them again.
func (e *Engine) findPending(lead *tenure) error {
	ctx := lead.open
	for e.post.scanned != lead {
		underWay, err := e.Store.HasConsumingForward(ctx)
		if err != nil {
			return err
		}
		if underWay {
			chore.Sleep(ctx, lastPoll)
		} else {
			e.post.scanned = lead
			e.post.rescan()
		}
	}
	if e.post.setAll(false) {
		pending, err := e.Store.PendingAddresses(ctx)
		if e.post.check(pending...); err != nil {
			e.post.rescan()
			return err
		}
	}
	return nil
}
