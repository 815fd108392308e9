package engine

import (
	"context"
	"time"

	"castile/engine/step"
	"castile/internal/store"
	"castile/value"
)

// An Instance is an instance as of one commit.
type Instance struct {
	Summary
	Output    *value.Object `json:"output" doc:"The OUT and INOUT formal parameters"`
	Trace     []TraceEntry  `json:"trace" doc:"Runs of activities, in the order they ended"`
	Incidents []Incident    `json:"incidents"`
	Failure   *Failure      `json:"failure,omitempty" doc:"The exception that failed it"`

	seq int64
}

// A Summary is what a list of instances shows of each.
type Summary struct {
	ID        string      `json:"id"`
	State     step.Status `json:"state" enum:"running,waiting,incident,completed,failed,terminated"`
	Process   string      `json:"process"`
	Version   int64       `json:"version"`
	StartedBy string      `json:"startedBy,omitempty"`
	Parent    string      `json:"parent,omitempty" doc:"The instance whose asynchronous subflow this is"`
	CreatedAt time.Time   `json:"createdAt,omitzero"`
	ChangedAt time.Time   `json:"changedAt,omitzero" doc:"When its state last changed"`
}

// A TraceEntry is one ended run of an activity.
type TraceEntry struct {
	Activity string `json:"activity"`
	State    string `json:"state"`
	Process  string `json:"process,omitempty" doc:"Set inside a subflow"`
}

// A Failure is an exception that nothing caught.
type Failure struct {
	Names   []string    `json:"names"`
	Code    string      `json:"code,omitempty"`
	Message string      `json:"message"`
	Detail  value.Value `json:"detail,omitempty"`
}

// Settled reports whether the instance has ended or needs an operator.
func (s Summary) Settled() bool { return s.State.Ended() || s.State == step.InIncident }

func summarise(row store.Instance) Summary {
	return Summary{ID: row.ID, State: step.Status(row.Status), Process: row.Process, Version: row.Version,
		StartedBy: row.StartedBy, Parent: row.Parent, CreatedAt: row.CreatedAt, ChangedAt: row.ChangedAt}
}

// Describe returns the instance that a state and its history amount to.
func Describe(id string, state *step.State, events []step.Event) *Instance {
	view := describe(store.Instance{ID: id, Process: state.Process()}, state, 0)
	view.Trace = extendTrace([]TraceEntry{}, view.Process, events)
	return view
}

func describe(row store.Instance, state *step.State, seq int64) *Instance {
	view := &Instance{Summary: summarise(row), Output: state.Output(), Incidents: []Incident{}, seq: seq}
	view.State = state.Status()
	for _, i := range state.Incidents() {
		view.Incidents = append(view.Incidents, Incident{ID: itemID(store.Item{Instance: row.ID, Number: i.Number}), Instance: row.ID,
			Kind: i.Kind, Process: i.Process, Activity: i.Activity, Message: i.Message, Call: i.Call, NotBefore: i.NotBefore})
	}
	if fault := state.Failure(); fault != nil {
		view.Failure = (*Failure)(fault)
	}
	return view
}

func extendTrace(trace []TraceEntry, process string, events []step.Event) []TraceEntry {
	for i := range events {
		if event := &events[i]; event.Kind == step.ActivityEnded {
			entry := TraceEntry{Activity: event.Activity, State: event.State}
			if event.Process != process {
				entry.Process = event.Process
			}
			trace = append(trace, entry)
		}
	}
	return trace
}

// Instance returns an instance as it was last committed.
func (e *Engine) Instance(ctx context.Context, id string) (*Instance, error) {
	row, state, j, err := e.read(ctx, id)
	if err != nil {
		return nil, err
	}
	return e.withTrace(ctx, describe(row, state, j.next-1))
}

// Data returns every data field of an instance's own process.
func (e *Engine) Data(ctx context.Context, id string) (*value.Object, error) {
	_, state, _, err := e.read(ctx, id)
	if err != nil {
		return nil, err
	}
	return state.Data(), nil
}

// Instances lists instances, newest first.
func (e *Engine) Instances(ctx context.Context, want store.InstanceFilter) ([]Summary, error) {
	rows, err := e.Store.Instances(ctx, want)
	if err != nil {
		return nil, e.unreadable(ctx, err)
	}
	return mapped(rows, summarise), nil
}

func (e *Engine) withTrace(ctx context.Context, view *Instance) (*Instance, error) {
	if view.Trace != nil {
		return view, nil
	}
	history, err := e.history(ctx, view.ID, view.seq, false)
	if err != nil {
		return nil, err
	}
	whole := *view
	whole.Trace = extendTrace([]TraceEntry{}, view.Process, mapped(history, func(h HistoryEntry) step.Event {
		return step.Event{Kind: h.Kind, Process: h.Process, Activity: h.Activity, State: h.State}
	}))
	return &whole, nil
}

func mapped[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
