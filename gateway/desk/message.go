// Package desk puts a domain's people and worklists on its task server. A Desk is the department's side,
// and a Hub the process server's.
//
// The Hub hands an item to a Desk for a term, during which that Desk alone decides who holds it, and the Hub keeps a copy.
// The Hub can end a term at any time. Any message may arrive twice, late or out of order.
package desk

import (
	"time"

	"castile/engine"
	"castile/gateway/access"
	"castile/internal/store"
	"castile/people/worklist"
)

// remembered is how long either side knows of a term that is over.
const remembered = 30 * 24 * time.Hour

// A hello is signalled at every heartbeat.
type hello struct {
	Open   bool   // people can reach it
	Roster string // the digest of the one that it has
}

// A roster is who may sign in at a desk, and what they may start.
type roster struct {
	People access.Snapshot
	Starts map[string][]string // by process, the roles of which a starter needs one; none admits all
	Digest string
	Issued time.Time
}

// An offer begins a term, and a withdrawal ends it.
type offer struct{ Item *worklist.Item }

type withdrawal struct {
	Item store.Item
	Term int64
}

// A holding says who holds an item at a desk.
type holding struct {
	Item    store.Item
	Custody worklist.Custody
	Holder  string
}

func holdingOf(s *worklist.Entry) *holding { return &holding{s.Key(), s.Custody, s.Holder} }

// A completion is answered with a verdict, which is the same submission with its refusal, if any.
type (
	completion struct{ Submission worklist.Submission }
	verdict    struct{ Submission worklist.Submission }
)

// A question is signalled, and so is its answer. It has one subject.
type question struct {
	ID string

	// Swap asks a desk to give an item that holder, if it still has the one in Was.
	Swap *holding
	Was  string

	// Instance and Instances ask the hub about what the user By has started.
	By        string
	Instance  string
	Instances *store.InstanceFilter
}

// An answer leaves out what was not found.
type answer struct {
	ID        string
	Holding   *holding
	Instance  *engine.Instance
	Instances []engine.Summary
	Failure   string
}

func (*hello) Kind() string      { return "work.hello" }
func (*roster) Kind() string     { return "work.roster" }
func (*offer) Kind() string      { return "work.offer" }
func (*withdrawal) Kind() string { return "work.withdrawal" }
func (*holding) Kind() string    { return "work.holding" }
func (*completion) Kind() string { return "work.completion" }
func (*verdict) Kind() string    { return "work.verdict" }
func (*question) Kind() string   { return "work.question" }
func (*answer) Kind() string     { return "work.answer" }
