package step

import (
	"container/heap"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"castile/engine/model"
)

// Restore rebuilds an instance from a snapshot and the changes made since, oldest first.
// The snapshot may be empty if the changes go back to the start.
func Restore(defs Definitions, version int64, id string, limits Limits, snapshot []byte, changes ...[]byte) (*State, error) {
	r := restorer{
		State:   New(defs, version, id, limits),
		records: map[int]*record{},
		data:    map[int][]datum{},
		indexes: map[*model.Process]*processIndex{},
	}
	if len(snapshot) > 0 {
		changes = append([][]byte{snapshot}, changes...)
	}
	if err := r.restore(changes); err != nil {
		// Not wrapped: whatever the cause, it is no Rejection of a command.
		return nil, fmt.Errorf("restoring instance %s: %v", id, err) //nolint:errorlint // see above
	}
	return r.State, nil
}

type restorer struct {
	*State
	records map[int]*record
	data    map[int][]datum // by scope, oldest first
	indexes map[*model.Process]*processIndex
}

type processIndex struct {
	nodes map[string]*model.Node
	edges map[string]*model.Edge
}

func (r *restorer) restore(deltas [][]byte) (err error) {
	for i, data := range deltas {
		if err := r.merge(data); err != nil {
			return fmt.Errorf("part %d of %d: %w", i+1, len(deltas), err)
		}
	}
	for i, a := range r.Adopted {
		if r.Adopted[i].spec, err = r.nodeIn(a.Version, a.Process, a.Node); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(r.records)) {
		t := &token{record: *r.records[id], stored: true}
		if err := r.place(t); err != nil {
			return fmt.Errorf("token %d: %w", id, err)
		}
		r.register(t)
	}
	return nil
}

func (r *restorer) merge(data []byte) error {
	var d delta
	if err := json.Unmarshal(data, &d, decoding); err != nil {
		return err
	}
	if d.Format != format || d.Head == nil || slices.Contains(d.Tokens, nil) {
		return fmt.Errorf("it is not in format %d; a newer Castile may have written it", format)
	}
	r.head = *d.Head
	for _, rec := range d.Tokens {
		r.records[rec.ID] = rec
	}
	for _, written := range d.Data {
		r.data[written.Scope] = append(r.data[written.Scope], written)
	}
	for _, id := range d.Gone {
		delete(r.records, id)
		delete(r.data, id)
	}
	return nil
}

// place puts t in the tree and finds what its record names.
func (r *restorer) place(t *token) (err error) {
	parent := r.tokens[t.Parent]
	switch {
	case t.Role == asOrphan:
		parent = &r.limbo
	case t.Parent == 0:
		parent, r.root = &token{}, t
	case parent == nil:
		return fmt.Errorf("its parent %d is missing", t.Parent)
	}
	t.frame = parent.frame
	r.link(parent, t)
	if t.Process != "" || t.frame == nil {
		if err := r.openFrame(t); err != nil {
			return err
		}
	}
	index := r.indexOf(t.frame.process)
	t.node, t.edge = index.nodes[t.Node], index.edges[t.Edge]
	if t.Node != "" && t.node == nil || t.Edge != "" && t.edge == nil {
		return fmt.Errorf("process %s has no step %q or no transition %q", t.frame.process.ID, t.Node, t.Edge)
	}
	if t.Role == asArrival && t.edge == nil {
		return errors.New("it waits at a join but came by no transition")
	}
	if t.spec = t.node; t.Adopts != 0 {
		t.spec, err = r.nodeIn(t.Adopts, t.frame.process.ID, t.Node)
	}
	return err
}

func (r *restorer) openFrame(t *token) error {
	def, err := r.definition(t.Version)
	if err != nil {
		return err
	}
	process := def.Process(t.Process)
	if process == nil {
		return fmt.Errorf("version %d has no process %q", t.Version, t.Process)
	}
	if t.Role == asOrphan {
		t.frame = &frame{scope: t, process: process}
		return nil
	}
	t.frame = newFrame(t, process)
	for _, written := range r.data[t.ID] {
		field := t.frame.field(written.Field)
		if field == nil {
			return fmt.Errorf("process %s has no data field %q", process.ID, written.Field)
		}
		if written.Items != nil {
			written.Value = extended(t.frame.values[field.Index], written.Path, written.Items)
		}
		t.frame.values[field.Index] = written.Value
	}
	return nil
}

func (r *restorer) indexOf(process *model.Process) *processIndex {
	index := r.indexes[process]
	if index == nil {
		index = &processIndex{make(map[string]*model.Node, len(process.Nodes)), make(map[string]*model.Edge, len(process.Edges))}
		for _, node := range process.Nodes {
			index.nodes[node.ID] = node
		}
		for _, e := range process.Edges {
			index.edges[e.ID] = e
		}
		r.indexes[process] = index
	}
	return index
}

// register enters t in every table that is derived from the records.
func (r *restorer) register(t *token) {
	if t.Role == asArrival {
		t.parent.joinAt(t.node).push(t)
	}
	if t.Due != 0 {
		heap.Push(&r.timers, t)
	}
	if ticket := max(t.Wait, t.Work); ticket != 0 {
		r.tickets[ticket] = t
	}
	if t.Incident != nil {
		r.tickets[t.Incident.Number] = t
		r.stalled++
	}
	if t.Call != nil {
		if r.calls[t.Call.ID] = t; t.Call.State.busy() {
			r.busy++
		}
	}
	if t.Held {
		r.held = append(r.held, t)
	}
	if t.Phase == watching {
		t.frame.watchers = append(t.frame.watchers, t)
	}
}
