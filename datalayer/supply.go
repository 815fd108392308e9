package datalayer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"castile/datalayer/filter"
	"castile/datalayer/internal/table"
	"castile/value"
)

// MaxRecord bounds the bytes of a record's fields together.
const MaxRecord = 256 << 10

const (
	// maxKey keeps what is indexed within what PostgreSQL can.
	maxKey         = 2000
	suppliesAtOnce = 512
)

// A Supply gives an instance's record, or some of its fields.
type Supply struct {
	// ID makes a repeat harmless: it changes nothing, and gets the version that the first did.
	ID             string
	Data, Instance string
	// Fields that are left out keep their values, and null clears one.
	Fields *value.Object
	// File, from Upload, becomes the record's document in place of the template's, until another replaces it.
	File *Document
}

type pendingSupply struct {
	Supply
	change table.Change
	done   chan error
}

// Supply stores a record at its owner, and returns its version once that is durable.
// After an error other than a *Refusal it may have been stored, and is to be repeated.
func (n *Node) Supply(ctx context.Context, s Supply) (version int64, err error) {
	if s.ID == "" || s.Instance == "" || len(s.ID)+len(s.Instance) > maxKey || !filter.Storable(s.ID+" "+s.Instance) {
		return 0, refuse("a supply needs an id and an instance, of up to %d bytes of text together", maxKey)
	}
	err = n.current(ctx, func(c *catalog) error {
		if err := n.owning(c, s.Data); err != nil {
			return err
		}
		if s.File != nil {
			if err := n.checkFile(s.Data, s.File); err != nil {
				return err
			}
		}
		p := &pendingSupply{Supply: s, done: make(chan error, 1)}
		for queue := n.supplies; ; queue = nil {
			select {
			case queue <- p:
			case err := <-p.done:
				version = p.change.Version
				return err
			case <-ctx.Done():
				return ctx.Err()
			case <-n.ctx.Done():
				return fmt.Errorf("the data node %s is stopping", n.Name())
			}
		}
	})
	if err != nil {
		return 0, err
	}
	return version, nil
}

func (n *Node) owning(c *catalog, data string) error {
	e, err := c.entry(data)
	if err == nil && e.owned == nil {
		err = refuse("%s is held by %s, so an activity under %s cannot supply it", data, e.Owner, n.Name())
	}
	return err
}

// commitSupplies gives one transaction to each data id's supplies that gathered during the one before.
func (n *Node) commitSupplies() {
	for {
		var waiting []*pendingSupply
		select {
		case p := <-n.supplies:
			waiting = append(waiting, p)
		case <-n.ctx.Done():
			return
		}
		for len(n.supplies) > 0 && len(waiting) < suppliesAtOnce {
			waiting = append(waiting, <-n.supplies)
		}
		groups := map[string][]*pendingSupply{}
		for _, p := range waiting {
			groups[p.Data] = append(groups[p.Data], p)
		}
		for data, group := range groups {
			n.settle(data, group)
		}
	}
}

// settle halves a group that the database rejects, so that one supply which breaks a department's own constraint fails alone.
func (n *Node) settle(data string, group []*pendingSupply) {
	err := n.commit(n.catalog.Load().entries[data], group)
	if errors.Is(err, table.ErrRedefined) {
		if err = n.reload(); err == nil {
			err = n.commit(n.catalog.Load().entries[data], group)
		}
	}
	if table.Rejects(err) {
		if half := len(group) / 2; half > 0 {
			n.settle(data, group[:half])
			n.settle(data, group[half:])
			return
		}
		err = refuse("the database rejects the record of %s: %v", data, err)
	}
	n.changed.fire(data)
	for _, p := range group {
		if err == nil && p.change.Refusal != nil {
			p.done <- refuse("the supply of %s: %v", data, p.change.Refusal)
		} else {
			p.done <- err
		}
	}
}

func (n *Node) commit(e *entry, group []*pendingSupply) error {
	return n.db.Write(n.ctx, func(tx *table.Tx) error {
		var failed error
		changes := make([]*table.Change, len(group))
		for i, p := range group {
			p.change = table.Change{ID: p.ID, Instance: p.Instance, Apply: func(before []table.Cell) ([]table.Cell, error) {
				cells, err := e.merge(before, p.Fields)
				if err != nil {
					return nil, err
				}
				rendered, err := e.attach(cells, p.Supply)
				if err == nil && rendered != nil && failed == nil {
					failed = rendered.store(tx, e.ID)
				}
				return cells, err
			}}
			changes[i] = &p.change
		}
		err := e.owned.Commit(tx, changes)
		return errors.Join(failed, err)
	})
}

// merge returns the cells of a record once the fields are laid over it.
func (e *entry) merge(before []table.Cell, fields *value.Object) ([]table.Cell, error) {
	cells := make([]table.Cell, len(e.Fields)+1)
	copy(cells, before)
	for name, v := range fields.All() {
		at := e.position(name)
		if at < 0 {
			_, err := e.SupplyType().Member(name)
			return nil, err
		}
		t := e.Fields[at].Type
		v, err := t.Convert(v)
		if err == nil {
			cells[at], err = table.CellOf(t.Kind, v)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return cells, e.check(cells)
}

func (e *entry) position(name string) int {
	return slices.IndexFunc(e.Fields, func(field value.Field) bool { return field.Name == name })
}

func (e *entry) check(cells []table.Cell) error {
	size := 0
	for i, field := range e.Fields {
		if size += len(cells[i].Text); field.Required && !cells[i].Set {
			return fmt.Errorf("%s has no value; supply one, or declare `optional %[1]s`", field.Name)
		}
	}
	if size > MaxRecord {
		return fmt.Errorf("the record has %d bytes, and the limit is %d; supply large content as a file", size, MaxRecord)
	}
	for _, index := range e.Indexes {
		size = 0
		for _, name := range index {
			size += len(cells[e.position(name)].Text)
		}
		if size > maxKey {
			return fmt.Errorf("the indexed fields %v have %d bytes, and the limit is %d", index, size, maxKey)
		}
	}
	return nil
}

// values reads the cells of some fields.
func (e *entry) values(names []string, cells []table.Cell) (*value.Object, error) {
	fields := value.NewObject(len(names) + 1)
	for i, name := range names {
		v, err := cells[i].Value(e.record.Field(name).Type.Kind)
		if err != nil {
			return nil, fmt.Errorf("the stored field %s of %s: %w", name, e.ID, err)
		}
		fields.Set(name, v)
	}
	return fields, nil
}
