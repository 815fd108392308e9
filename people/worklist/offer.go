package worklist

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"castile/internal/errkind"
	"castile/internal/store"
	"castile/people/org"
)

// OfferToRole adds a role to an item's candidates, and reports whether there is such a role.
func (s *Entry) OfferToRole(chart *org.Chart, name string) bool {
	role, ok := chart.Role(name)
	if ok && s.settleIn(chart.RoleDomain(role)) && !slices.Contains(s.Roles, role) {
		s.Roles = append(s.Roles, role)
	}
	return ok
}

// OfferToUser adds a user to an item's candidates, and reports whether there is such a user who may work.
func (s *Entry) OfferToUser(chart *org.Chart, name string) bool {
	person, ok := chart.Person(name)
	if !ok || !person.May(org.Work) {
		return false
	}
	if s.settleIn(person.Domains...) && !slices.Contains(s.Users, name) {
		s.Users = append(s.Users, name)
	}
	return true
}

// settleIn reports whether the item is in one of the domains. It lives in that of its first candidate.
func (s *Entry) settleIn(domains ...string) bool {
	if s.unoffered() {
		s.Domain = domains[0]
	}
	return slices.Contains(domains, s.Domain)
}

func (s *Entry) unoffered() bool { return len(s.Roles) == 0 && len(s.Users) == 0 }

func (s *Entry) excludes(name string) bool { return slices.Contains(s.Excluded, name) }

func (s *Entry) offeredTo(p org.Person) bool {
	return slices.Contains(s.Users, p.Name) || slices.ContainsFunc(s.Roles, func(role string) bool { return slices.Contains(p.Roles, role) })
}

// staffed reports whether the item is in the worklist of anyone who may do it.
func (s *Entry) staffed(chart *org.Chart) bool {
	able := func(name string) bool { return works(chart, name) && !s.excludes(name) }
	if s.Holder != "" {
		return able(s.Holder)
	}
	return chart.Flat() && s.unoffered() || slices.ContainsFunc(s.Users, able) ||
		slices.ContainsFunc(s.Roles, func(role string) bool { return slices.ContainsFunc(chart.Members(role), able) })
}

func works(chart *org.Chart, name string) bool {
	person, _ := chart.Person(name)
	return person.May(org.Work)
}

func (s *Entry) noteIfBarred(chart *org.Chart) {
	if len(s.Excluded) > 0 && !s.unoffered() && !s.staffed(chart) {
		s.Problem = "all who could do it did a step that must be done by someone else: " + strings.Join(s.Excluded, ", ")
	}
}

// OfferToFirst adds the first of the names that is a role, or else a user, and reports whether there is one.
func (s *Entry) OfferToFirst(chart *org.Chart, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return s.OfferToRole(chart, name) }) ||
		slices.ContainsFunc(names, func(name string) bool { return s.OfferToUser(chart, name) })
}

// Restaff offers the items that are nobody's to the roles and users that they sought, if those now exist.
func (w *Worklist) Restaff(ctx context.Context) error {
	for want := (store.QueueFilter{Limit: tiedAtOnce}); ; {
		found, err := w.Store.WorkQueue(ctx, nobody, want)
		if err != nil || len(found) == 0 {
			return err
		}
		var rows []*store.WorkItem
		for _, row := range found {
			s, err := entryOf(row)
			if err == nil && s.unoffered() && s.OfferToFirst(w.Chart(), s.Sought...) {
				s.Sought, s.Problem = nil, ""
				s.noteIfBarred(w.Chart())
				var revised *store.WorkItem
				revised, err = s.row()
				rows = append(rows, revised)
			}
			if err != nil {
				return err
			}
		}
		if err := w.Store.ReviseWorkItems(ctx, rows); err != nil {
			return err
		}
		want.After = &found[len(found)-1].Place
	}
}

const tiedAtOnce = 256

// Tie looks up the ties of every pending item, which puts it in its worklists. It bears being run twice.
func (w *Worklist) Tie(ctx context.Context) error {
	for {
		rows, err := w.Store.PendingWorkItems(ctx, tiedAtOnce)
		if err != nil || len(rows) == 0 {
			return err
		}
		pending := make([]Entry, len(rows))
		for i, row := range rows {
			if pending[i], err = entryOf(row); err != nil {
				return err
			}
		}
		if err := w.tie(ctx, pending); err != nil || len(rows) < tiedAtOnce {
			return err
		}
	}
}

func (w *Worklist) tie(ctx context.Context, pending []Entry) error {
	rows := make([]*store.WorkItem, len(pending))
	for i, s := range pending {
		doers, err := w.Store.Doers(ctx, s.Instance)
		if err != nil {
			return err
		}
		s.tieTo(w.Chart(), doers)
		if rows[i], err = s.row(); err != nil {
			return err
		}
	}
	return w.Store.ReviseWorkItems(ctx, rows)
}

// bar excludes those who have done a step that must be done by someone else.
func (s *Entry) bar(doers []store.Doer) {
	for _, doer := range doers {
		if doer.Number == 0 && slices.Contains(s.Ties.NotSameAs, doer.Step) && !s.excludes(doer.Person) {
			s.Excluded = append(s.Excluded, doer.Person)
		}
	}
}

func (s *Entry) tieTo(chart *org.Chart, doers []store.Doer) {
	s.bar(doers)
	latest := map[string]string{}
	for _, doer := range doers {
		if doer.Number == 0 {
			latest[doer.Step] = doer.Person
		}
	}
	for _, step := range s.Ties.SameAs {
		if !s.OfferToUser(chart, latest[step]) && s.unoffered() {
			s.Problem = "nobody who may work has done " + step
		}
	}
	if !s.unoffered() {
		s.Problem = ""
	}
	s.noteIfBarred(chart)
	s.Ties.Pending = false
}

// requireUntied refuses a person who has done a step that must be done by someone else, even since the item opened.
func (w *Worklist) requireUntied(ctx context.Context, name string, item *Item) error {
	if len(item.Ties.NotSameAs) == 0 {
		return nil
	}
	doers, err := w.Store.Doers(ctx, item.Instance)
	if err != nil {
		return err
	}
	if item.excludes(name) || slices.ContainsFunc(doers, func(d store.Doer) bool {
		return d.Person == name && d.Number != item.Number && slices.Contains(item.Ties.NotSameAs, d.Step)
	}) {
		return errkind.Errorf(ErrConflict, "%s did a step that must not be done by the same person as %s; someone else must do it", name, item.Name)
	}
	return nil
}

// alone runs do unless the person is doing, or has done, a step that someone else must. They say so before they look,
// so of two such steps completed at once, at least one sees the other.
func (w *Worklist) alone(ctx context.Context, name string, item *Item, do func() error) error {
	if len(item.Ties.NotSameAs) == 0 {
		return do()
	}
	intent := store.Doer{Item: item.Key(), Step: item.Ties.Step, Person: name, At: time.Now()}
	if err := w.Store.AddDoer(ctx, intent); err != nil {
		return err
	}
	err := w.requireUntied(ctx, name, item)
	begun := err == nil
	if begun {
		err = do()
	}
	if !begun || IsRefusal(err) {
		err = errors.Join(err, w.Store.RemoveDoer(context.WithoutCancel(ctx), intent))
	}
	return err
}
