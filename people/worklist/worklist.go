// Package worklist keeps the tasks and decisions that wait for people, and says who may do which.
// It needs only a store and a chart, so it works the same at the process server and in a department that is cut off.
package worklist

import (
	"context"
	"errors"
	"slices"
	"time"

	"castile/engine/step"
	"castile/finding"
	"castile/internal/errkind"
	"castile/internal/store"
	"castile/internal/wire"
	"castile/people/org"
)

// The kinds of refusal.
var (
	ErrNotFound = errors.New("no such task") // or none that the person may know of
	ErrConflict = errors.New("the task is not this person's to act on")
	ErrInvalid  = errors.New("the request does not fit the task")
)

// A Worklist holds nothing in memory, so any number of them may share a database.
type Worklist struct {
	Store *store.Store
	Chart func() *org.Chart
	// Keep stores a change to an item that was in a task server's custody, or returns store.ErrStale to have it made afresh.
	Keep func(ctx context.Context, before Entry, after *Entry) error
}

// Get returns an item that the person may do, or any to an operator.
func (w *Worklist) Get(ctx context.Context, who org.Person, key store.Item) (*Item, error) {
	item, err := w.Read(ctx, key)
	if err == nil && item.Ties.Pending {
		if err = w.tie(ctx, []Entry{item.Entry}); err == nil {
			item, err = w.Read(ctx, key)
		}
	}
	if isGone(err) || err == nil && !who.May(org.Operate) && !w.actor(who).knowsOf(&item.Entry) {
		return nil, errkind.Errorf(ErrNotFound, "there is no open task %s.%d for %s", key.Instance, key.Number, who.Name)
	}
	return item, err
}

func isGone(err error) bool { return errors.Is(err, store.ErrNotFound) }

// Read returns an item whoever it is for, or store.ErrNotFound.
func (w *Worklist) Read(ctx context.Context, key store.Item) (*Item, error) {
	row, err := w.Store.WorkItem(ctx, key)
	if err != nil {
		return nil, err
	}
	item := &Item{}
	if item.Entry, err = entryOf(row); err != nil {
		return nil, err
	}
	return item, wire.Unmarshal(row.Detail, &item.Detail)
}

// change stores what edit does to an item. If someone else changed it first, edit sees that and decides again.
func (w *Worklist) change(ctx context.Context, who org.Person, key store.Item, edit func(*Item) error) (*Item, error) {
	for {
		item, err := w.Get(ctx, who, key)
		if err != nil {
			return nil, err
		}
		before := item.Entry
		if err := edit(item); err != nil {
			return nil, err
		}
		if before.Custody.Server == "" {
			err = w.Save(ctx, Change{Entry: &item.Entry})
		} else {
			err = w.Keep(ctx, before, &item.Entry)
		}
		if !errors.Is(err, store.ErrStale) {
			return item, err
		}
	}
}

// Claim makes an item the person's own. A substitute may take it from the one they stand in for.
func (w *Worklist) Claim(ctx context.Context, who org.Person, key store.Item) (*Item, error) {
	return w.change(ctx, who, key, func(item *Item) error { return w.take(ctx, who, item) })
}

func (w *Worklist) take(ctx context.Context, who org.Person, item *Item) error {
	if err := w.requireControl(who, item); err != nil {
		return err
	}
	item.Holder = who.Name
	return w.requireUntied(ctx, who.Name, item)
}

// requireControl is for an item that the person knows of.
func (w *Worklist) requireControl(who org.Person, item *Item) error {
	if item.Holder != "" && !w.actor(who).actsFor(item.Holder, item.Domain) {
		return errkind.Errorf(ErrConflict, "%s has task %s; they or an operator can release it", item.Holder, item.ID)
	}
	return nil
}

// Release offers an item to its candidates again. An operator may release anyone's.
func (w *Worklist) Release(ctx context.Context, who org.Person, key store.Item) (*Item, error) {
	return w.change(ctx, who, key, func(item *Item) error {
		if err := w.requireControl(who, item); err != nil && !who.May(org.Operate) {
			return err
		}
		item.Holder = ""
		return nil
	})
}

// Delegate hands an item that the person could claim to another in its domain.
func (w *Worklist) Delegate(ctx context.Context, who org.Person, key store.Item, to string) (*Item, error) {
	return w.change(ctx, who, key, func(item *Item) error {
		if err := w.take(ctx, who, item); err != nil {
			return err
		}
		if delegate, ok := w.Chart().Person(to); !ok || !delegate.May(org.Work) || !delegate.In(item.Domain) {
			return errkind.Errorf(ErrInvalid, "nobody called %q works in this task's domain; name a colleague, or ask an operator to assign it", to)
		}
		item.Holder = to
		return w.requireUntied(ctx, to, item)
	})
}

// A Target is the one role or user that an operator assigns an item to.
type Target struct {
	Role string `json:"role,omitempty"`
	User string `json:"user,omitempty"`
}

// Assign replaces an item's candidates, and moves it to their domain. The caller sees to it that who is an operator.
func (w *Worklist) Assign(ctx context.Context, who org.Person, key store.Item, to Target) (*Item, error) {
	return w.change(ctx, who, key, func(item *Item) error {
		chart := w.Chart()
		item.Roles, item.Users, item.Holder, item.Problem = nil, nil, "", ""
		item.Sought, item.Custody = nil, Custody{}
		switch {
		case (to.Role == "") == (to.User == ""):
			return errkind.Errorf(ErrInvalid, "name either a role or a user")
		case to.Role != "" && !item.OfferToRole(chart, to.Role):
			return errkind.Errorf(ErrInvalid, "there is no role %q; `castile org show` lists them", to.Role)
		case to.User != "" && !item.OfferToUser(chart, to.User):
			return errkind.Errorf(ErrInvalid, "no user called %q%s has the right to work", to.User, finding.Suggest(to.User, chart.Names()))
		}
		item.noteIfBarred(chart)
		return w.requireUntied(ctx, to.User, item)
	})
}

// Complete claims an item if need be, checks the result, and has deliver pass it on. Whoever takes the result
// removes the item, in the same transaction. If that rejects it, the item is left as it was.
func (w *Worklist) Complete(ctx context.Context, who org.Person, key store.Item, result Result, deliver func(step.CompleteWork) error) error {
	var heldBy string
	item, err := w.change(ctx, who, key, func(item *Item) error {
		heldBy = item.Holder
		if err := w.take(ctx, who, item); err != nil {
			return err
		}
		return item.check(result)
	})
	if err != nil {
		return err
	}
	err = w.Deliver(ctx, who.Name, item, result, deliver)
	if IsRefusal(err) && heldBy != who.Name {
		// At worst it stays claimed, which its holder can undo.
		_, _ = w.change(ctx, who, key, func(item *Item) error {
			if item.Holder == who.Name {
				item.Holder = heldBy
			}
			return nil
		})
	}
	return err
}

// Deliver has deliver pass on a person's result, unless they did a step that must be done by someone else.
func (w *Worklist) Deliver(ctx context.Context, by string, item *Item, result Result, deliver func(step.CompleteWork) error) error {
	return w.alone(ctx, by, item, func() error {
		return deliver(step.CompleteWork{Work: item.Number, Data: result.Data, Choose: result.Choose, By: by})
	})
}

// IsRefusal reports whether an error means that nothing was done.
func IsRefusal(err error) bool {
	_, rejected := errors.AsType[*step.Rejection](err)
	return rejected || errors.Is(err, ErrConflict)
}

// An actor is a person with those whom they stand in for at this moment.
type actor struct {
	org.Person
	absent []org.Person
	flat   bool
}

func (w *Worklist) actor(who org.Person) actor {
	chart := w.Chart()
	return actor{who, chart.StandsInFor(who.Name, time.Now()), chart.Flat()}
}

func (a actor) actsFor(name, domain string) bool {
	return name == a.Name || a.In(domain) && slices.ContainsFunc(a.absent, func(p org.Person) bool { return p.Name == name })
}

// offered reports whether an item is meant for the actor or someone they stand in for, whoever holds it now.
func (a actor) offered(s *Entry) bool {
	if s.offeredTo(a.Person) || a.flat && s.unoffered() {
		return true
	}
	return a.In(s.Domain) && slices.ContainsFunc(a.absent, func(p org.Person) bool { return s.offeredTo(p) && !s.excludes(p.Name) })
}

func (a actor) knowsOf(s *Entry) bool {
	return a.May(org.Work) && (a.offered(s) || s.Holder != "" && a.actsFor(s.Holder, s.Domain))
}

// lists reports whether an item belongs in the actor's own worklist.
func (a actor) lists(s *Entry) bool {
	if s.Holder != "" {
		return s.Holder == a.Name || a.actsFor(s.Holder, s.Domain) && !s.excludes(a.Name)
	}
	return a.offered(s) && !s.excludes(a.Name)
}

func (a actor) queues() []string {
	var queues []string
	if a.flat {
		queues = []string{nobody}
	}
	for _, p := range append([]org.Person{a.Person}, a.absent...) {
		queues = append(append(queues, userQueue+p.Name), prefixed(roleQueue, p.Roles)...)
	}
	slices.Sort(queues)
	return slices.Compact(queues)
}
