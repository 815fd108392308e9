package rehearsal

import (
	"fmt"
	"slices"

	"castile/engine/model"
	"castile/engine/step"
	"castile/value"
)

// How many visits to one place show that a loop will not end by itself.
const (
	frozenVisits = 2      // when no data at all changed between them
	steadyVisits = 50     // when other data changed, but none that the conditions read
	maxVisits    = 10_000 // whatever changed
	// deepCalls is the depth of subflows from which their runs count as rounds of one loop.
	deepCalls = 10
)

// An oracle routes one instance where its data cannot.
type oracle struct {
	*stage
	visits map[place]*visits
}

type place struct {
	node *model.Node
	run  int
}

func placeOf(at step.Fork) place {
	if at.Depth > deepCalls {
		return place{at.Node, 0}
	}
	return place{at.Node, at.Run}
}

type visits struct {
	last                step.Fork
	all, steady, frozen int
	excess              int // visits since it was first found endless
}

func newOracle(s *stage) *oracle { return &oracle{s, map[place]*visits{}} }

// overdue counts a visit, and returns how many there have been since the loop was found endless.
func (o *oracle) overdue(at step.Fork) int {
	key := placeOf(at)
	v := o.visits[key]
	if v == nil {
		o.visits[key] = &visits{last: at}
		return 0
	}
	v.all, v.steady, v.frozen = v.all+1, v.steady+1, v.frozen+1
	if !value.Equal(at.Read, v.last.Read) {
		v.steady, v.frozen = 0, 0
	} else if !value.Equal(at.Data, v.last.Data) {
		v.frozen = 0
	}
	if v.last = at; v.frozen < frozenVisits && v.steady < steadyVisits && v.all < maxVisits {
		return 0
	}
	v.excess++
	return v.excess
}

// complaint says why the loop was found endless.
func (o *oracle) complaint(at step.Fork) string {
	if o.visits[placeOf(at)].all >= maxVisits {
		return fmt.Sprintf("still holds after %d rounds", maxVisits)
	}
	return "never changes"
}

// Repeat implements step.Oracle.
func (o *oracle) Repeat(at step.Fork) bool {
	if at.Node.Loop.Maximum > 0 || o.overdue(at) == 0 {
		return true
	}
	o.note("the loop condition of %s %s, so the loop was ended", at.Node.Label(), o.complaint(at))
	return false
}

// Exits implements step.Oracle.
func (o *oracle) Exits(at step.Fork, taken, unknown []*model.Edge) []*model.Edge {
	node := at.Node
	switch {
	case len(unknown) > 0:
		o.note("a condition after %s cannot be evaluated, so the seed chose", node.Label())
		if node.Split == model.ExclusiveSplit || len(taken) > 0 && taken[0].Otherwise {
			taken = o.guess(node, slices.Concat(unknown, taken))
		} else if len(taken) == 0 || o.random.IntN(2) == 0 || meetAtParallelJoin(node, slices.Concat(taken, unknown)) {
			taken = slices.Concat(taken, o.guess(node, unknown))
		}
	case len(taken) == 0:
		o.note("no exit of %s has a true condition, so the seed chose", node.Label())
		taken = o.guess(node, node.Out)
	}
	if !slices.ContainsFunc(node.Out, func(e *model.Edge) bool { return e.Condition != nil }) {
		return taken
	}
	if overdue := o.overdue(at); overdue > 0 {
		return o.escape(at, taken, overdue)
	}
	return taken
}

// escape leaves an endless loop. A choice with no exit out of the loop gives the others their turn first.
func (o *oracle) escape(at step.Fork, taken []*model.Edge, overdue int) []*model.Edge {
	node := at.Node
	loops := func(e *model.Edge) bool { return leadsTo(e.To, node) }
	if !slices.ContainsFunc(taken, loops) && at.Depth <= deepCalls {
		return taken
	}
	others := slices.DeleteFunc(slices.Clone(node.Out), func(e *model.Edge) bool { return slices.Contains(taken, e) })
	out := slices.DeleteFunc(slices.Clone(others), loops)
	kept := slices.DeleteFunc(slices.Clone(taken), loops)
	switch {
	case len(kept) > 0 && len(kept) < len(taken):
		taken = kept
	case len(out) > 0:
		taken = o.guess(node, out)
	case overdue > frozenVisits && len(others) > 0:
		taken = o.guess(node, node.Out)
	default:
		return taken
	}
	o.note("the condition after %s %s, so the loop was left by another exit", node.Label(), o.complaint(at))
	return taken
}

// guess chooses among the exits of a split: one, or all if a parallel join is going to wait for them.
func (s *stage) guess(node *model.Node, exits []*model.Edge) []*model.Edge {
	if node.Split != model.ExclusiveSplit {
		regular := slices.DeleteFunc(slices.Clone(exits), func(e *model.Edge) bool { return e.Otherwise })
		if len(regular) > 1 && (meetAtParallelJoin(node, regular) || node.Split == model.InclusiveSplit && s.sometimes(3)) {
			return regular
		}
	}
	return []*model.Edge{oneOf(s.random, exits)}
}

// meetAtParallelJoin reports whether the first node that all of the split's exits lead to is a parallel join.
func meetAtParallelJoin(split *model.Node, exits []*model.Edge) bool {
	shared := map[*model.Node]int{}
	for _, e := range exits {
		for _, node := range walk(e.To, split) {
			shared[node]++
		}
	}
	for _, node := range walk(exits[0].To, split) {
		if shared[node] == len(exits) {
			return node.Join == model.AllJoin
		}
	}
	return false
}

func leadsTo(from, to *model.Node) bool { return slices.Contains(walk(from, nil), to) }

// walk lists the nodes that normal exits lead to from a node, nearest first, without entering avoid.
func walk(from, avoid *model.Node) []*model.Node {
	nodes, seen := []*model.Node{from}, map[*model.Node]bool{from: true, avoid: true}
	for i := 0; i < len(nodes); i++ {
		for _, e := range nodes[i].Out {
			if !seen[e.To] {
				seen[e.To] = true
				nodes = append(nodes, e.To)
			}
		}
	}
	return nodes
}
