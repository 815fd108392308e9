package datalayer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"castile/datalayer/filter"
	"castile/datalayer/internal/table"
	"castile/datalayer/schema"
	"castile/internal/bus"
	"castile/internal/wire"
	"castile/value"
)

// The rows of the stubs' table that are not stubs have keys that no data id can have.
const (
	sitesKey = "#sites"
	nameKey  = "#name"
)

// A definition is a stub as it is stored and copied.
type definition struct {
	schema.Declaration
	By       string
	Revision int64
}

type sites struct {
	Sites    schema.Organisation
	Revision int64
}

// A catalog is what the database held of stubs when it was last read. It is never changed.
type catalog struct {
	sites
	entries map[string]*entry
}

// An entry is a stub, made ready for use at this node.
type entry struct {
	definition
	stored     string
	record     *value.Type
	conditions *lru.Cache[string, *filter.Condition]

	owned    *table.Owned     // at the owner
	renderer *schema.Renderer // at the owner, if there is a template
	replica  *table.Replica   // at a subscriber
	unfollow context.CancelFunc
	recall   atomic.Pointer[recall]
}

// address returns where a node is. The root, which "" stands for too, is at the centre.
func (c *catalog) address(node string) string { return cmp.Or(c.Sites[node].Address, bus.Centre) }

func (c *catalog) revisions() map[string]int64 {
	known := map[string]int64{sitesKey: c.Revision}
	for id, e := range c.entries {
		known[id] = e.Revision
	}
	return known
}

func (c *catalog) beyond(known map[string]int64) *answer {
	a := new(answer)
	if c.Revision > known[sitesKey] {
		a.Sites = &c.sites
	}
	for id, e := range c.entries {
		if e.Revision != known[id] {
			a.Stubs = append(a.Stubs, &e.definition)
		}
	}
	return a
}

// claim keeps two nodes from sharing a database, where each would take the other's tables for its own.
func (n *Node) claim(ctx context.Context) error {
	return n.db.Define(ctx, func(tx *table.Tx) error {
		stored, err := table.Stubs(tx)
		if err != nil {
			return err
		}
		if name, claimed := stored[nameKey]; claimed && name != n.Name() {
			return fmt.Errorf("its database belongs to the data node %s; give each its own", name)
		}
		return tx.PutStub(nameKey, n.Name())
	})
}

// read returns the catalog that a database holds, sharing the entries that have not changed.
func (n *Node) read(from table.Reader) (*catalog, error) {
	stored, err := table.Stubs(from)
	if err != nil {
		return nil, err
	}
	c, before := &catalog{entries: map[string]*entry{}}, n.catalog.Load()
	for id, body := range stored {
		switch e := before.entries[id]; {
		case id == nameKey:
		case id == sitesKey:
			err = wire.Unmarshal([]byte(body), &c.sites)
		case e != nil && e.stored == body:
			c.entries[id] = e
		default:
			c.entries[id], err = n.prepare(body)
		}
		if err != nil {
			return nil, fmt.Errorf("the stub %s: %w", id, err)
		}
	}
	return c, nil
}

func (n *Node) prepare(body string) (e *entry, err error) {
	e = &entry{stored: body}
	if err = wire.Unmarshal([]byte(body), &e.definition); err != nil {
		return nil, err
	}
	e.record = e.RecordType()
	e.conditions, _ = lru.New[string, *filter.Condition](256)
	if e.Owner == n.Name() {
		if e.owned = n.db.Owned(&e.Declaration, e.Revision); e.Template != nil {
			e.renderer, err = e.Template.Compile(e.record)
		}
		return e, err
	}
	holds, err := e.Replica(n.Name())
	if holds != nil {
		e.replica, err = n.db.Replica(&e.Declaration, *holds)
	}
	return e, err
}

// reload takes up what any process has stored, and starts and stops followers to match.
func (n *Node) reload() error {
	n.reloading.Lock()
	defer n.reloading.Unlock()
	if err := n.ctx.Err(); err != nil {
		return err
	}
	c, err := n.read(n.db)
	if err != nil {
		return err
	}
	before := n.catalog.Swap(c)
	for id, e := range c.entries {
		if old := before.entries[id]; old != nil && old != e && old.unfollow != nil {
			old.unfollow()
		}
		if e.replica != nil && e.unfollow == nil {
			var ctx context.Context
			ctx, e.unfollow = context.WithCancel(n.ctx)
			n.workers.Go(func() { n.follow(ctx, e) })
		}
	}
	return nil
}

// covers reports whether a replica at this node holds all that a selection needs.
func (e *entry) covers(s schema.Selection) bool {
	return e.replica != nil && e.replica.Holds.Covers(s, e.record)
}

func (e *entry) condition(source string) (*filter.Condition, error) {
	if c, ok := e.conditions.Get(source); ok {
		return c, nil
	}
	c, err := filter.Compile(source, e.record)
	if err == nil {
		e.conditions.Add(source, c)
	}
	return c, err
}

// A Stub says where data is.
type Stub struct {
	schema.Declaration
	// Local says that it is held here.
	Local bool
	// Address is the owner's, on the bus.
	Address   string
	DefinedBy string
}

// Stubs returns the stubs that the node has, in order of data id.
func (n *Node) Stubs() []Stub {
	c := n.catalog.Load()
	stubs := make([]Stub, 0, len(c.entries))
	for _, id := range slices.Sorted(maps.Keys(c.entries)) {
		e := c.entries[id]
		stubs = append(stubs, Stub{e.Declaration, e.owned != nil, c.address(e.Owner), e.By})
	}
	return stubs
}
