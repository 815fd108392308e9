package datalayer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"castile/datalayer/internal/table"
	"castile/datalayer/schema"
	"castile/internal/bus"
	"castile/internal/wire"
)

// Organise tells the root, which runs at the centre, what data nodes there are. The others learn it from the root.
func (n *Node) Organise(ctx context.Context, organisation schema.Organisation) error {
	if err := organisation.Validate(); err != nil {
		return &Refusal{err.Error()}
	}
	if organisation.Root() != n.Name() || organisation[n.Name()].Address != bus.Centre || n.config.Network.address != bus.Centre {
		return refuse("only the root data node sets the organisation, and its address is %s", bus.Centre)
	}
	return n.publish(ctx, func(tx *table.Tx, c *catalog) error {
		for id, e := range c.entries {
			if _, kept := organisation[e.Owner]; !kept {
				return refuse("the data node %s cannot be removed, since it holds %s", e.Owner, id)
			}
		}
		if maps.Equal(organisation, c.Sites) {
			return nil
		}
		return putSites(tx, c, sites{organisation, revisionAfter(c.Revision)})
	})
}

// Define stores declarations in this node's name, all or none, and copies their stubs to the other nodes.
// Those that do not answer within a few heartbeats catch up later. Defining the same again changes nothing.
func (n *Node) Define(ctx context.Context, declarations ...*schema.Declaration) error {
	return n.publish(ctx, func(tx *table.Tx, c *catalog) error {
		for _, d := range declarations {
			next := &definition{Declaration: *d, By: n.Name()}
			if e := c.entries[d.ID]; e != nil {
				next.Revision = e.Revision
				if body, _ := encode(next); body == e.stored {
					continue
				}
			}
			next.Revision = revisionAfter(next.Revision)
			if err := c.admit(next); err != nil {
				return refuse("data %s: %v", d.ID, err)
			}
			if err := n.install(tx, c, next); err != nil {
				return err
			}
		}
		return nil
	})
}

// revisionAfter follows the clock, so that a definer that has lost its database still overtakes its old stubs.
func revisionAfter(previous int64) int64 { return max(previous+1, time.Now().UnixMicro()) }

// encode gives equal definitions equal text.
func encode(d *definition) (string, error) {
	body, err := json.Marshal(d, json.Deterministic(true), json.OmitZeroStructFields(true))
	return string(body), err
}

func (n *Node) publish(ctx context.Context, change func(*table.Tx, *catalog) error) error {
	if err := n.change(ctx, change); err != nil {
		return err
	}
	n.eachPeer(func(peer string) { _, _ = n.ask(ctx, peer, request{Op: opDefined}, n.briefly()) })
	return nil
}

// briefly is the patience for a node that can as well be left to catch up.
func (n *Node) briefly() time.Duration { return min(4*n.config.Heartbeat, n.config.Patience) }

// change hands over the stored catalog, for its own use, under the lock on definitions.
func (n *Node) change(ctx context.Context, change func(*table.Tx, *catalog) error) error {
	err := n.db.Define(ctx, func(tx *table.Tx) error {
		c, err := n.read(tx)
		if err != nil {
			return err
		}
		return change(tx, c)
	})
	if err != nil {
		return err
	}
	return n.reload()
}

// admit says why a definition cannot be taken up.
func (c *catalog) admit(d *definition) error {
	if err := errors.Join(d.Validate(), c.Sites.CheckDefinition(d.By, &d.Declaration)); err != nil {
		return err
	}
	for id, e := range c.entries {
		switch {
		case !strings.EqualFold(id, d.ID):
		case id != d.ID:
			return fmt.Errorf("it would share a table with %s; spell it the same, or choose another name", id)
		case c.outranks(e.By, d.By):
			return fmt.Errorf("%s cannot override the definition by %s", d.By, e.By)
		default:
			return d.CheckChange(&e.Declaration)
		}
	}
	return nil
}

func (c *catalog) outranks(a, b string) bool { return a != b && c.Sites.Governs(a, b) }

func (n *Node) install(tx *table.Tx, c *catalog, d *definition) error {
	body, err := encode(d)
	if err != nil {
		return err
	}
	e, err := n.prepare(body)
	switch {
	case err != nil:
	case e.owned != nil:
		err = e.owned.Install(tx)
	case e.replica != nil:
		err = e.replica.Install(tx)
	case c.entries[d.ID] != nil && c.entries[d.ID].replica != nil:
		err = tx.RemoveReplica(d.ID)
	}
	if err != nil {
		return fmt.Errorf("making the tables of %s: %w", d.ID, err)
	}
	c.entries[d.ID] = e
	return tx.PutStub(d.ID, body)
}

func putSites(tx *table.Tx, c *catalog, s sites) error {
	body, err := wire.Marshal(s)
	if err != nil {
		return err
	}
	c.sites = s
	return tx.PutStub(sitesKey, string(body))
}

// eachPeer visits the other nodes, all at once.
func (n *Node) eachPeer(visit func(peer string)) {
	var visits sync.WaitGroup
	for peer := range n.catalog.Load().Sites {
		if peer != n.Name() {
			visits.Go(func() { visit(peer) })
		}
	}
	visits.Wait()
}

// keepStubs is how a node that joins late, or was away, catches up.
func (n *Node) keepStubs() {
	const peersEvery = 10 // heartbeats
	for beat := 0; beat == 0 || pause(n.ctx, n.config.Heartbeat, nil); beat++ {
		err := n.reload()
		if err == nil && len(n.catalog.Load().Sites) == 0 {
			err = n.pull(n.ctx, "")
		} else if beat%peersEvery == 0 {
			n.eachPeer(func(peer string) { _ = n.pull(n.ctx, peer) })
		}
		if err != nil {
			n.config.Log.Debug("the stubs could not be brought up to date", "error", err)
		}
	}
}

// pull takes up what another node, or the root for "", has that is newer. Only the centre is believed about the
// organisation, and about a stub only its owner and those above, so no reader can grant itself anything.
func (n *Node) pull(ctx context.Context, peer string) error {
	a, err := n.ask(ctx, peer, request{Op: opStubs, Known: n.catalog.Load().revisions()}, n.briefly())
	if err != nil {
		return err
	}
	central := n.catalog.Load().address(peer) == bus.Centre
	if central && a.Sites != nil {
		err := n.change(ctx, func(tx *table.Tx, c *catalog) error {
			if a.Sites.Revision <= c.Revision {
				return nil
			}
			return putSites(tx, c, *a.Sites)
		})
		if err != nil {
			return err
		}
	}
	var failed error
	for _, d := range a.Stubs {
		if c := n.catalog.Load(); d != nil && (central || c.believes(n.Name(), peer, d)) && c.isNews(d) {
			failed = errors.Join(failed, n.takeUp(ctx, peer, d))
		}
	}
	return failed
}

// takeUp stores a stub in a transaction of its own, so that one whose tables cannot be made holds up no other.
// It returns only an error that may pass.
func (n *Node) takeUp(ctx context.Context, peer string, d *definition) error {
	err := n.change(ctx, func(tx *table.Tx, c *catalog) error {
		if !c.isNews(d) {
			return nil
		}
		if err := c.admit(d); err != nil {
			return &Refusal{err.Error()}
		}
		return n.install(tx, c, d)
	})
	if err != nil && ctx.Err() == nil {
		n.config.Log.Warn("a stub was not taken up", "data", d.ID, "from", peer, "error", err)
	}
	if isRefusal(err) {
		return nil
	}
	return err
}

// believes reports whether a node takes a peer's word for a stub. The owner's counts only with those who are not above it.
func (c *catalog) believes(node, peer string, d *definition) bool {
	if c.Sites.Governs(peer, d.By) {
		return true
	}
	return peer == d.Owner && !c.Sites.Governs(node, d.Owner)
}

func (c *catalog) isNews(d *definition) bool {
	e := c.entries[d.ID]
	return e == nil || c.outranks(d.By, e.By) || d.Revision > e.Revision && !c.outranks(e.By, d.By)
}

// refresh takes up the stubs that another process has stored, and those of the root.
func (n *Node) refresh(ctx context.Context) error {
	err := n.reload()
	if root := n.catalog.Load().Sites.Root(); err == nil && root != n.Name() {
		err = n.pull(ctx, root)
	}
	return err
}

// current runs an action again with the root's newest stubs if it is refused, since a deployment may have overtaken them.
func (n *Node) current(ctx context.Context, action func(*catalog) error) error {
	c := n.catalog.Load()
	err := action(c)
	if !isRefusal(err) {
		return err
	}
	unsure := n.refresh(ctx)
	if newer := n.catalog.Load(); !maps.Equal(newer.entries, c.entries) {
		return action(newer)
	}
	if unsure != nil {
		return fmt.Errorf("%s, unless there is a newer stub: %w", err.Error(), unsure)
	}
	return err
}

func (c *catalog) entry(data string) (*entry, error) {
	if e := c.entries[data]; e != nil {
		return e, nil
	}
	return nil, refuse("there is no stub for the data %q; declare it and deploy", data)
}
