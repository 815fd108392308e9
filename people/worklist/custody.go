package worklist

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"castile/internal/store"
	"castile/internal/wire"
)

// Custody says which task server decides who holds an item. With none, the process server does.
type Custody struct {
	Server  string `json:"server"`
	Term    int64  `json:"term" doc:"Grows each time the item is handed to a task server"`
	Edition int64  `json:"edition" doc:"Counts the changes made there in this term"`
}

// A Change is an entry as it is to be, with what else commits if and only if it does. Write and Done may be nil.
type Change struct {
	*Entry
	Write func(*store.Batch)
	Done  func()
}

func (c Change) row() (*store.WorkItem, error) {
	row, err := c.Entry.row()
	row.Also, row.Done = c.Write, c.Done
	return row, err
}

// Save stores a change, or returns store.ErrStale if the item has changed or gone since it was read.
func (w *Worklist) Save(ctx context.Context, change Change) error {
	row, err := change.row()
	if err != nil {
		return err
	}
	return w.Store.ReviseWorkItem(ctx, row)
}

// Recall returns the change that takes an item back from its task server, whether or not that can be reached.
func (s *Entry) Recall() Change {
	s.Custody = Custody{}
	return Change{Entry: s, Write: func(b *store.Batch) { b.EndCustody(s.Key(), "") }}
}

// Reoffer ends a term whose result was refused. The item loses its holder, and all whom its ties have barred meanwhile.
// It returns store.ErrStale if that term is over.
func (w *Worklist) Reoffer(ctx context.Context, key store.Item, term int64) error {
	item, err := w.Read(ctx, key)
	if err != nil {
		return err
	}
	if item.Custody.Term != term {
		return store.ErrStale
	}
	doers, err := w.Store.Doers(ctx, key.Instance)
	if err != nil {
		return err
	}
	item.Holder = ""
	item.bar(doers)
	item.noteIfBarred(w.Chart())
	return w.Save(ctx, item.Recall())
}

// A Placement says where the items of each domain belong.
type Placement struct {
	// Server returns the task server that should have a domain's items, or "".
	Server func(domain string) string
	// Send returns the hooks that send an item to the server in its Custody.
	Send func(*Item) (write func(*store.Batch), done func(), err error)
}

const movedAtOnce = 256

// Place hands out and takes back items until each is where it belongs. Any number of nodes may run it at once.
func (w *Worklist) Place(ctx context.Context, p Placement) error {
	queues, err := w.Store.WorkQueues(ctx, placeQueue)
	for _, queue := range queues {
		server, domain, _ := strings.Cut(strings.TrimPrefix(queue, placeQueue), "/")
		for more := server != p.Server(domain); more && err == nil; {
			more, err = w.move(ctx, queue, p)
		}
	}
	return err
}

func (w *Worklist) move(ctx context.Context, queue string, p Placement) (more bool, err error) {
	found, err := w.Store.WorkQueue(ctx, queue, store.QueueFilter{Limit: movedAtOnce})
	if err != nil {
		return false, err
	}
	var rows []*store.WorkItem
	for _, listed := range found {
		item, err := w.Read(ctx, listed.Item)
		if err != nil && !isGone(err) {
			return false, err
		}
		if err != nil || item.Custody.Server == p.Server(item.Domain) {
			continue
		}
		change, err := p.move(item)
		if err != nil {
			return false, err
		}
		row, err := change.row()
		if err != nil {
			return false, err
		}
		rows = append(rows, row)
	}
	return len(found) == movedAtOnce && len(rows) > 0, w.Store.ReviseWorkItems(ctx, rows)
}

// move takes an item one hop: back to the process server, or from there to its task server.
func (p Placement) move(item *Item) (Change, error) {
	if item.Custody.Server != "" {
		return item.Recall(), nil
	}
	item.Custody = Custody{Server: p.Server(item.Domain), Term: item.revision + 1}
	send, done, err := p.Send(item)
	return Change{&item.Entry, func(b *store.Batch) {
		b.BeginCustody(item.Key(), item.Custody.Term, item.Custody.Server)
		send(b)
	}, done}, err
}

// Receive puts an item in a task server's worklists, unless its term has begun there before, or is over.
func (w *Worklist) Receive(ctx context.Context, item *Item) error {
	row, err := item.fullRow()
	if err != nil {
		return err
	}
	return w.Store.StampWorkItem(ctx, item.Key(), 2*item.Custody.Term, row)
}

// Withdraw ends an item's term at a task server, even before the item has arrived.
func (w *Worklist) Withdraw(ctx context.Context, key store.Item, term int64) error {
	return w.Store.StampWorkItem(ctx, key, 2*term+1, nil)
}

// A Submission is a result that was given at a task server. It is kept until the engine takes it, and for good if that refuses.
type Submission struct {
	ID       string    `json:"id"`
	Instance string    `json:"instance"`
	Number   int       `json:"number"`
	Term     int64     `json:"term"`
	Process  string    `json:"process"`
	Activity string    `json:"activity"`
	By       string    `json:"by"`
	At       time.Time `json:"at"`
	Result   Result    `json:"result"`
	Refusal  string    `json:"refusal,omitempty" doc:"Why it had no effect; without one, it is on its way"`
}

// SubmissionID names the one result that an item can be given in a term.
func SubmissionID(key store.Item, term int64) string {
	return fmt.Sprintf("%s.%d.%d", key.Instance, key.Number, term)
}

// Submit returns a result as the item's holder gives it now.
func (s *Entry) Submit(result Result) Submission {
	return Submission{ID: SubmissionID(s.Key(), s.Custody.Term), Instance: s.Instance, Number: s.Number, Term: s.Custody.Term,
		Process: s.Process, Activity: s.Activity, By: s.Holder, At: time.Now(), Result: result}
}

// Key names the item that it is for.
func (s *Submission) Key() store.Item { return store.Item{Instance: s.Instance, Number: s.Number} }

// Keep returns the write that lists a submission.
func (s *Submission) Keep() (func(*store.Batch), error) {
	body, err := wire.Marshal(s)
	return func(b *store.Batch) { b.KeepWorkResult(s.ID, s.By, body) }, err
}

// Retract forgets, at a task server, that a refused submission's author did its step, which would bar them from others.
func (w *Worklist) Retract(ctx context.Context, s *Submission) error {
	doers, err := w.Store.Doers(ctx, s.Instance)
	for _, doer := range doers {
		if doer.Item == s.Key() && doer.Person == s.By && !doer.At.After(s.At) {
			err = errors.Join(err, w.Store.RemoveDoer(ctx, doer))
		}
	}
	return err
}

// Submissions returns a page of those that are kept: one person's, or for "" everyone's.
func (w *Worklist) Submissions(ctx context.Context, by, after string, limit int) ([]Submission, error) {
	bodies, err := w.Store.WorkResults(ctx, by, after, limit)
	submissions := make([]Submission, len(bodies))
	for i := 0; i < len(bodies) && err == nil; i++ {
		err = wire.Unmarshal(bodies[i], &submissions[i])
	}
	return submissions, err
}
