package worklist

import (
	"slices"
	"strconv"
	"time"

	"castile/engine/step"
	"castile/internal/store"
	"castile/internal/wire"
	"castile/value"
)

// An Item is a task or decision with all that is needed to list, show and check it, wherever it is stored.
type Item struct {
	Entry
	Detail
}

// An Entry is what a list shows of an item.
type Entry struct {
	ID        string    `json:"id"`
	Instance  string    `json:"instance"`
	Number    int       `json:"number"`
	Process   string    `json:"process"`
	Activity  string    `json:"activity"`
	Name      string    `json:"name,omitempty"`
	Performer string    `json:"performer,omitempty" doc:"As the process names it"`
	Domain    string    `json:"domain,omitempty"`
	Priority  int       `json:"priority" doc:"Lower comes first"`
	OpenedAt  time.Time `json:"openedAt,omitzero"`

	Roles    []string `json:"roles,omitempty" doc:"Whose members it is offered to"`
	Users    []string `json:"users,omitempty" doc:"Whom it is offered to by name"`
	Excluded []string `json:"excluded,omitempty" doc:"Who did a step that must be done by someone else"`
	Holder   string   `json:"holder,omitempty" doc:"Who has claimed it or been handed it"`
	Problem  string   `json:"problem,omitempty" doc:"Why it was offered to nobody"`
	Ties     Ties     `json:"ties,omitzero" required:"false"`
	Sought   []string `json:"sought,omitempty" doc:"The roles or users that it waits for the organisation to have"`
	Custody  Custody  `json:"custody,omitzero" required:"false"`

	revision int64
}

// Ties bind an item to those who do other steps of its instance.
type Ties struct {
	// Step is the item's own. A step is a process's id, a slash and an activity's.
	Step      string   `json:"step"`
	SameAs    []string `json:"sameAs,omitempty"`
	NotSameAs []string `json:"notSameAs,omitempty"`
	Pending   bool     `json:"pending,omitzero" required:"false" doc:"They have yet to be looked up"`
}

// Detail is what a person needs in order to do an item.
type Detail struct {
	Form    Form          `json:"form"`
	Data    *value.Object `json:"data"`
	Choices []step.Choice `json:"choices,omitempty"`
	Several bool          `json:"several,omitzero"`
}

// Key names the item to the engine.
func (s *Entry) Key() store.Item { return store.Item{Instance: s.Instance, Number: s.Number} }

// The queues. Each open item is in everything, and in its holder's queue or else those of its candidates.
const (
	everything = "*"
	nobody     = "-"
	roleQueue  = "role:"
	userQueue  = "user:"
	placeQueue = "place:" // then its task server, a slash and its domain
)

func (s *Entry) queues() []string {
	if s.Ties.Pending {
		return nil
	}
	queues := []string{everything}
	if s.Domain != "" {
		queues = append(queues, placeQueue+s.Custody.Server+"/"+s.Domain)
	}
	if s.Holder != "" {
		return append(queues, userQueue+s.Holder)
	}
	queues = slices.Concat(queues, prefixed(roleQueue, s.Roles), prefixed(userQueue, s.Users))
	if s.unoffered() || s.Problem != "" {
		queues = append(queues, nobody)
	}
	return queues
}

func prefixed(prefix string, names []string) []string {
	queues := make([]string, len(names))
	for i, name := range names {
		queues[i] = prefix + name
	}
	return queues
}

func (s *Entry) row() (*store.WorkItem, error) {
	summary, err := wire.Marshal(s)
	return &store.WorkItem{Place: store.Place{Priority: s.Priority, OpenedAt: s.OpenedAt, Item: s.Key()}, Process: s.Process,
		Activity: s.Activity, Revision: s.revision, Pending: s.Ties.Pending, Summary: summary, Queues: s.queues()}, err
}

func entryOf(row store.WorkItem) (Entry, error) {
	s := Entry{revision: row.Revision}
	err := wire.Unmarshal(row.Summary, &s)
	return s, err
}

// Add returns the write that puts an item in the worklists of whichever store it is committed to. A repeat changes nothing.
func Add(item Item) (write func(*store.Batch), err error) {
	item.ID = item.Instance + "." + strconv.Itoa(item.Number)
	row, err := item.fullRow()
	return func(b *store.Batch) { b.AddWorkItem(row) }, err
}

func (item *Item) fullRow() (*store.WorkItem, error) {
	row, err := item.row()
	if err == nil {
		row.Detail, err = wire.Marshal(item.Detail)
	}
	return row, err
}
