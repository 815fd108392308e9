// Package step is the engine's pure core: it applies one command to one instance
// and says what happened and what the caller must now do.
//
// It has no I/O, clock, goroutine or random source, so the same commands at the same times always give
// the same state, events and effects. Serving, rehearsal and recovery all go through it.
//
// The caller owes it three things: to use a State from one goroutine at a time, to make AppendChanges durable
// before carrying out a Result's effects, and to send Wake no earlier than NextWake and Recover after a crash.
package step

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"castile/engine/model"
	"castile/task"
	"castile/value"
)

// Definitions finds a deployed version. It must give the same answer for a version every time.
type Definitions interface {
	Definition(version int64) (*model.Definition, error)
}

// Limits keeps one runaway instance from exhausting its host. Going past one is an incident.
type Limits struct {
	Steps  int // taken for one command, that is, without a wait; default 250,000
	Depth  int // of synchronous subflows; default 1,000
	Width  int // of a multi-instance loop; default 100,000
	Tokens int // alive at once; default 500,000
}

// A Result is what one command led to.
type Result struct {
	Events  []Event
	Effects []Effect
}

// A State is one instance: a tree of tokens under the scope of its process.
// Only head, the tokens' records and the frames' data are stored; the rest is derived from them.
type State struct {
	defs     Definitions
	versions map[int64]*model.Definition
	version  int64
	id       string
	limits   Limits
	oracle   Oracle

	head
	root    *token // the scope of the process; it stays after the end, for its data
	limbo   token  // the parent of calls that have outlived their steps
	tokens  map[int]*token
	tickets map[int]*token // by the number of a wait, work item or incident
	calls   map[string]*token
	timers  timerHeap
	held    []*token
	busy    int // calls that are queued or sending
	stalled int // open incidents

	changed []*token
	written []fieldRef

	turn
}

// head is the part of a State that belongs to no token.
type head struct {
	Conversation string     `json:"conversation,omitzero"`
	LastToken    int        `json:"lastToken"`
	LastTicket   int        `json:"lastTicket,omitzero"`
	LastCall     int        `json:"lastCall,omitzero"`
	Adopted      []adoption `json:"adopted,omitzero"`
	End          Status     `json:"end,omitzero"`
	Uncaught     *fault     `json:"failure,omitzero"`
}

// turn is what lives only while one command is applied.
type turn struct {
	now      time.Time
	steps    int
	agenda   []*token // tokens that can move, first come first served
	unstable []*token // scopes that have lost a token, so a join may be ready or the scope over
	result   Result
}

// New returns an instance that has yet to be given Start.
func New(defs Definitions, version int64, id string, limits Limits) *State {
	return &State{
		defs: defs, version: version, id: id,
		limits: Limits{
			Steps:  cmp.Or(limits.Steps, 250_000),
			Depth:  cmp.Or(limits.Depth, 1_000),
			Width:  cmp.Or(limits.Width, 100_000),
			Tokens: cmp.Or(limits.Tokens, 500_000),
		},
		versions: map[int64]*model.Definition{},
		tokens:   map[int]*token{},
		tickets:  map[int]*token{},
		calls:    map[string]*token{},
	}
}

// definition loads a version. Every version that a token refers to has been loaded before it runs.
func (s *State) definition(version int64) (*model.Definition, error) {
	if def := s.versions[version]; def != nil {
		return def, nil
	}
	def, err := s.defs.Definition(version)
	if err != nil {
		return nil, fmt.Errorf("loading version %d: %w", version, err)
	}
	s.versions[version] = def
	return def, nil
}

// Status says where the instance stands. One that waits to try a call again is Running.
func (s *State) Status() Status {
	switch {
	case s.End != "":
		return s.End
	case s.stalled > 0:
		return InIncident
	case len(s.calls) > 0:
		return Running
	}
	return Waiting
}

// Process returns the id of the instance's process, which is empty before Start.
func (s *State) Process() string {
	if s.root == nil {
		return ""
	}
	return s.root.Process
}

// Busy reports whether a call is queued or sending, which can be so even after the end.
func (s *State) Busy() bool { return s.busy > 0 }

// NextWake returns when the instance next needs Wake.
func (s *State) NextWake() (time.Time, bool) {
	if len(s.timers) == 0 {
		return time.Time{}, false
	}
	return s.timers[0].Due.time(), true
}

// Output returns the OUT and INOUT parameters as they stand.
func (s *State) Output() *value.Object {
	if s.root == nil {
		return nil
	}
	return s.root.frame.output()
}

// Data returns every parameter and data field of the instance's own process.
func (s *State) Data() *value.Object {
	if s.root == nil {
		return nil
	}
	return s.root.frame.data()
}

// Incidents returns the open incidents, oldest first. A call in doubt keeps its incident after the end.
func (s *State) Incidents() []Incident {
	if s.stalled == 0 {
		return nil
	}
	var open []Incident
	for _, number := range slices.Sorted(maps.Keys(s.tickets)) {
		if t := s.stalledBy(number); t != nil {
			open = append(open, t.describeIncident())
		}
	}
	return open
}

// Failure returns the uncaught exception or error end that failed the instance, or nil.
func (s *State) Failure() *task.Fault { return (*task.Fault)(s.Uncaught) }

func (s *State) emit(effect Effect) { s.result.Effects = append(s.result.Effects, effect) }

// log adds an event about t to the history.
func (s *State) log(t *token, event Event) {
	event.Process, event.Activity = t.frame.process.ID, t.Node
	s.result.Events = append(s.result.Events, event)
}

func (s *State) note(t *token, format string, args ...any) {
	s.log(t, Event{Kind: Noted, Message: fmt.Sprintf(format, args...)})
}
