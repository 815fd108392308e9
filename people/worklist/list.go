package worklist

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"castile/internal/errkind"
	"castile/internal/store"
	"castile/people/org"
)

// A View says which items a list is of.
type View string

// The views. Only operators have All and Unassigned.
const (
	Mine       View = "mine"       // what the person may claim or holds, and the same for those they stand in for
	Claimed    View = "claimed"    // what they hold
	All        View = "all"        // every open item
	Unassigned View = "unassigned" // what is in nobody's worklist
)

// A Query selects a page. An empty field selects all.
type Query struct {
	View                        View // by default All for an operator, and Mine for anyone else
	Instance, Process, Activity string
	Performer                   string // as the process names it, or a role
	After                       string
	Limit                       int
}

// roundsPerPage bounds how many items a page passes over, as a multiple of its size.
const roundsPerPage = 10

// List returns a page of items, by priority and then oldest first. If there may be more, next is the After that
// reads on. A page may be short, or empty, and still have a next.
func (w *Worklist) List(ctx context.Context, who org.Person, q Query) (items []Entry, next string, err error) {
	if err := w.Tie(ctx); err != nil {
		return nil, "", err
	}
	queues, shown, err := w.view(ctx, who, q.View)
	if err != nil {
		return nil, "", err
	}
	want := store.QueueFilter{Instance: q.Instance, Process: q.Process, Activity: q.Activity, Limit: max(q.Limit, 100)}
	if want.After, err = parseCursor(q.After); err != nil {
		return nil, "", err
	}
	for range roundsPerPage {
		rows, err := w.merge(ctx, queues, want)
		if err != nil {
			return nil, "", err
		}
		for _, row := range rows {
			s, err := entryOf(row)
			if err != nil {
				return nil, "", err
			}
			if shown(&s) && (q.Performer == "" || q.Performer == s.Performer || slices.Contains(s.Roles, q.Performer)) {
				if items = append(items, s); len(items) == q.Limit {
					return items, cursor(row.Place), nil
				}
			}
		}
		if len(rows) < want.Limit {
			return items, "", nil
		}
		want.After = &rows[len(rows)-1].Place
	}
	return items, cursor(*want.After), nil
}

// view returns the queues to read, and which of their items to show.
func (w *Worklist) view(ctx context.Context, who org.Person, view View) (queues []string, shown func(*Entry) bool, err error) {
	operator := who.May(org.Operate)
	switch {
	case view == Claimed:
		return []string{userQueue + who.Name}, func(s *Entry) bool { return s.Holder == who.Name }, nil
	case view == Mine || view == "" && !operator:
		actor := w.actor(who)
		return actor.queues(), func(s *Entry) bool { return actor.May(org.Work) && actor.lists(s) }, nil
	case !operator:
		return nil, nil, errkind.Errorf(ErrInvalid, "only an operator has the view %q; choose mine or claimed", view)
	case view == Unassigned:
		chart := w.Chart()
		queues, err = w.Store.WorkQueues(ctx, "")
		queues = slices.DeleteFunc(queues, func(queue string) bool { return hasReaders(chart, queue) })
		return queues, func(s *Entry) bool { return !s.staffed(chart) }, err
	}
	return []string{everything}, func(*Entry) bool { return true }, nil
}

func hasReaders(chart *org.Chart, queue string) bool {
	if role, ok := strings.CutPrefix(queue, roleQueue); ok {
		return slices.ContainsFunc(chart.Members(role), func(name string) bool { return works(chart, name) })
	}
	if name, ok := strings.CutPrefix(queue, userQueue); ok {
		return works(chart, name)
	}
	return queue != nobody
}

// merge returns the first page of several queues taken as one.
func (w *Worklist) merge(ctx context.Context, queues []string, want store.QueueFilter) ([]store.WorkItem, error) {
	var rows []store.WorkItem
	for _, queue := range queues {
		more, err := w.Store.WorkQueue(ctx, queue, want)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	slices.SortFunc(rows, func(a, b store.WorkItem) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), a.OpenedAt.Compare(b.OpenedAt), cmp.Compare(a.Instance, b.Instance), cmp.Compare(a.Number, b.Number))
	})
	rows = slices.CompactFunc(rows, func(a, b store.WorkItem) bool { return a.Item == b.Item })
	return rows[:min(len(rows), want.Limit)], nil
}

// A cursor holds a place, not an item's id, so that it outlives the item.
const cursorFormat = "%d.%d.%d.%s"

func cursor(p store.Place) string {
	return fmt.Sprintf(cursorFormat, p.Priority, p.OpenedAt.UnixMicro(), p.Number, p.Instance)
}

func parseCursor(text string) (*store.Place, error) {
	if text == "" {
		return nil, nil
	}
	var place store.Place
	var micros int64
	if _, err := fmt.Sscanf(text, cursorFormat, &place.Priority, &micros, &place.Number, &place.Instance); err != nil {
		return nil, errkind.Errorf(ErrInvalid, "after: pass the next of the page before, as it is")
	}
	place.OpenedAt = time.UnixMicro(micros)
	return &place, nil
}
