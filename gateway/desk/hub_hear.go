package desk

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"castile/engine/step"
	"castile/gateway/access"
	"castile/internal/store"
	"castile/people/org"
	"castile/people/worklist"
	"castile/project/catalog"
)

func (h *Hub) hearHello(ctx context.Context, l line, said *hello) error {
	if !h.Engine().Leads() {
		return nil
	}
	err := h.register(ctx, l, said.Open)
	if err == nil {
		err = h.enrol(ctx, l, said)
	}
	if err != nil {
		h.Log.Warn("a task server was not told of its people; trying again", "server", l.node, "error", err)
	}
	return err
}

func (h *Hub) register(ctx context.Context, l line, open bool) error {
	if was, err := h.isOpen(ctx, l); err != nil || was == open {
		return err
	}
	defer h.wake()
	if !open {
		return h.Store.Replace(ctx, keptDesk, l.node, []byte("closed"))
	}
	// What a retired server of that id had must come back before the new one counts as having it.
	if err := h.place(ctx); err != nil {
		return err
	}
	return h.Store.Replace(ctx, keptDesk, l.node, []byte(l.address.Journal))
}

// An issue is a roster with what it was made from.
type issue struct {
	source
	roster
}

type source struct {
	chart   *org.Chart
	current *catalog.Current
	open    bool
}

// resendAfter keeps a roster that is on its way from being sent again at each hello.
const resendAfter = 10 * time.Second

// enrol sends a desk its roster, unless it has it. That of a closed desk is empty.
func (h *Hub) enrol(ctx context.Context, l line, said *hello) (err error) {
	next := &issue{source: source{h.Users.Chart(), h.Catalog.Current(), said.Open}}
	if last, ok := h.rosters.Load(l.node); ok && last.(*issue).source == next.source {
		if next.roster = last.(*issue).roster; time.Since(next.Issued) < resendAfter {
			return nil
		}
	} else if next.roster, err = h.roster(l.node, next.source); err != nil {
		return err
	}
	if next.Digest != said.Roster {
		next.Issued = time.Now()
		if err := l.bus.Post(ctx, l.write(&next.roster)); err != nil {
			return err
		}
	}
	h.rosters.Store(l.node, next)
	return nil
}

func (h *Hub) roster(server string, from source) (r roster, err error) {
	if !from.open {
		return r, nil
	}
	r.People, r.Starts = h.Users.Snapshot(from.chart.DomainsOf(server)...), map[string][]string{}
	for _, process := range deployedTo(server, from.current) {
		if r.Starts[process], err = h.Office.Starters(process); err != nil {
			return r, err
		}
	}
	text, err := json.Marshal(r) // in the order of the keys
	r.Digest = fmt.Sprintf("%x", sha256.Sum256(text))
	return r, err
}

func deployedTo(server string, current *catalog.Current) (processes []string) {
	for process, servers := range current.Placement.Processes {
		if servers.Include(server) {
			processes = append(processes, process)
		}
	}
	return processes
}

// hearHolding brings the copy of an item up to date.
func (h *Hub) hearHolding(ctx context.Context, l line, now *holding) error {
	for {
		item, err := h.work.Read(ctx, now.Item)
		if err != nil {
			return ignore(err, store.ErrNotFound)
		}
		if had := item.Custody; had.Server != l.node || had.Term != now.Custody.Term || had.Edition >= now.Custody.Edition {
			return nil
		}
		item.Holder, item.Custody.Edition = now.Holder, now.Custody.Edition
		if err := h.work.Save(ctx, worklist.Change{Entry: &item.Entry}); !errors.Is(err, store.ErrStale) {
			return err
		}
	}
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// hearCompletion gives the same verdict however often it runs, since the step that takes a result also ends its term.
func (h *Hub) hearCompletion(ctx context.Context, l line, c *completion) (err error) {
	s := &c.Submission
	if s.Refusal, err = h.judge(ctx, l.node, s); errors.Is(err, errNotItsOwn) {
		h.Log.Warn("a task server completed a task that is not its own", "server", l.node, "task", s.ID)
		s.Refusal = err.Error()
		return l.bus.Post(ctx, l.write(&verdict{*s}))
	} else if err != nil {
		return err
	}
	if s.Refusal == "" {
		return l.bus.Post(ctx, l.write(&verdict{*s}))
	}
	h.Log.Warn("a result was refused; castile tasks results lists it", "task", s.ID, "by", s.By, "server", l.node)
	keep, err := s.Keep()
	if err != nil {
		return err
	}
	return h.send(keep, l.write(&verdict{*s}))
}

var errNotItsOwn = errors.New("the process server does not know of having handed this task to this task server")

// judge returns why a result has no effect, or "" if it has had its effect, now or earlier.
func (h *Hub) judge(ctx context.Context, server string, s *worklist.Submission) (refusal string, err error) {
	switch custody, err := h.Store.Custody(ctx, s.Key(), s.Term); {
	case errors.Is(err, store.ErrNotFound) || err == nil && (custody.Server != server || s.ID != worklist.SubmissionID(s.Key(), s.Term)):
		return "", errNotItsOwn
	case err != nil:
		return "", err
	case custody.Open:
		return h.deliver(ctx, server, s)
	case custody.DoneBy == "":
		return "the task was withdrawn or reassigned before this result arrived", nil
	case custody.DoneBy != s.By:
		return custody.DoneBy + " completed the task before this result arrived", nil
	}
	return "", nil
}

// deliver passes a result to the engine. After a refusal the item is offered afresh.
// An error has the message come again, by when a term that was ending has ended.
func (h *Hub) deliver(ctx context.Context, server string, s *worklist.Submission) (refusal string, err error) {
	item, err := h.work.Read(ctx, s.Key())
	if err != nil {
		return "", err
	}
	if item.Custody.Term != s.Term {
		return "", store.ErrStale
	}
	if _, err = h.user(ctx, server, s.By, access.Work, access.Operate); err == nil {
		err = h.work.Deliver(ctx, s.By, item, s.Result, func(complete step.CompleteWork) error {
			_, err := h.Engine().CompleteWork(ctx, s.Key(), complete)
			return err
		})
		if rejection, ok := errors.AsType[*step.Rejection](err); !worklist.IsRefusal(err) || ok && rejection.Cause == step.Gone {
			return "", err
		}
	}
	defer h.wake()
	return err.Error(), h.work.Reoffer(ctx, s.Key(), s.Term)
}
