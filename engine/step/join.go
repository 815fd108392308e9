package step

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"castile/engine/model"
)

// A join holds the arrivals at one node in one scope.
type join struct {
	node   *model.Node
	queues map[*model.Edge][]*token // never empty; a spent arrival is first in its queue
	fired  bool                     // a quorum was reached, and the join has yet to reset

	// Made on demand: the nodes that lead to any incoming edge, and to one that has an arrival.
	feeds, covered reach
}

// reach marks nodes by their index.
type reach []bool

// markUpstream marks every node that leads to e without passing through e.To.
func (r reach) markUpstream(e *model.Edge) {
	for stack := []*model.Node{e.From}; len(stack) > 0; {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if r[node.Index] {
			continue
		}
		if r[node.Index] = true; node == e.To {
			continue
		}
		for _, in := range node.In {
			stack = append(stack, in.From)
		}
		if node.AttachedTo != nil {
			stack = append(stack, node.AttachedTo)
		}
	}
}

func upstreamOf(scope *token, edges iter.Seq[*model.Edge]) reach {
	r := make(reach, len(scope.frame.process.Nodes))
	for e := range edges {
		r.markUpstream(e)
	}
	return r
}

// joinAt returns the scope's join at node, making it if need be.
func (t *token) joinAt(node *model.Node) *join {
	i, found := slices.BinarySearchFunc(t.joins, node.Index, func(j *join, index int) int {
		return cmp.Compare(j.node.Index, index)
	})
	if !found {
		t.joins = slices.Insert(t.joins, i, &join{node: node, queues: map[*model.Edge][]*token{}})
	}
	return t.joins[i]
}

func (j *join) push(t *token) {
	j.queues[t.edge] = append(j.queues[t.edge], t)
	j.fired = j.fired || t.Phase == spent
	if j.covered != nil {
		j.covered.markUpstream(t.edge)
	}
}

// arrivals returns every arrival, in the order of the incoming edges.
func (j *join) arrivals() []*token {
	var all []*token
	for _, e := range j.node.In {
		all = append(all, j.queues[e]...)
	}
	return all
}

// pending returns an arrival that has yet to be counted, or nil.
func (j *join) pending() *token {
	for _, e := range j.node.In {
		for _, t := range j.queues[e] {
			if t.Phase != spent {
				return t
			}
		}
	}
	return nil
}

// park leaves a token at the join that e leads to. The scope's next review may start it.
func (s *State) park(scope *token, e *model.Edge) {
	t := s.add(scope, asArrival, waiting, e.To)
	t.setEdge(e)
	j := scope.joinAt(e.To)
	if j.fired && j.queues[e] == nil {
		t.Phase = spent
	}
	j.push(t)
	s.destabilize(scope)
}

func (s *State) reviewJoins(scope *token) {
	for moved := true; moved; {
		moved = false
		for _, j := range scope.joins {
			for s.reviewJoin(scope, j) {
				moved = true
			}
		}
		scope.joins = slices.DeleteFunc(scope.joins, func(j *join) bool { return len(j.queues) == 0 })
	}
}

// reviewJoin starts or resets j if it is time to, and reports whether it did.
func (s *State) reviewJoin(scope *token, j *join) bool {
	arrived := len(j.queues)
	switch {
	case arrived == 0:
		return false
	case j.node.Join == model.QuorumJoin && !j.fired:
		if arrived < min(j.node.Quorum, len(j.node.In)) {
			return false
		}
	case arrived == len(j.node.In) || j.node.Join == model.Merge:
	case j.node.Join == model.AllJoin || j.expectsMore(scope):
		return false
	}
	if j.fired {
		s.consume(j)
	} else {
		s.startJoin(scope, j)
	}
	return true
}

func (s *State) startJoin(scope *token, j *join) {
	switch {
	case j.node.CancelRest:
		s.withdrawUpstream(scope, j)
	case j.node.Join == model.QuorumJoin:
		j.fired = true
		for _, e := range j.node.In {
			if queue := j.queues[e]; queue != nil {
				queue[0].Phase = spent
				s.touch(queue[0])
			}
		}
	default:
		s.consume(j)
	}
	s.launch(scope, asActivity, starting, j.node)
}

// consume removes the first arrival on each edge that has one.
func (s *State) consume(j *join) {
	for _, e := range j.node.In {
		if queue := j.queues[e]; queue != nil {
			s.remove(queue[0])
			if j.queues[e] = queue[1:]; len(queue) == 1 {
				delete(j.queues, e)
			}
		}
	}
	j.fired, j.covered = false, nil
}

// expectsMore reports whether some token can reach an empty incoming edge and none that has an arrival.
// One that can reach both belongs to a later round, which is what makes the rule right inside loops.
func (j *join) expectsMore(scope *token) bool {
	if j.feeds == nil {
		j.feeds = upstreamOf(scope, slices.Values(j.node.In))
	}
	if j.covered == nil {
		j.covered = upstreamOf(scope, maps.Keys(j.queues))
	}
	awaited := func(n *model.Node) bool { return j.feeds[n.Index] && !j.covered[n.Index] }
	for t := scope.first; t != nil; t = t.next {
		if t.Phase == crossing && t.edge.To == j.node {
			if j.queues[t.edge] == nil {
				return true
			}
		} else if awaited(t.position()) {
			return true
		}
	}
	return slices.ContainsFunc(scope.joins, func(other *join) bool {
		return other != j && awaited(other.node) && other.pending() != nil
	})
}

// position is the node from which an activity token goes on.
func (t *token) position() *model.Node {
	if t.Phase == crossing {
		return t.edge.To
	}
	return t.node
}

// withdrawUpstream removes the tokens that could still reach a join, and its own arrivals.
// In a loop, a token that can reach an edge with an arrival belongs to a later round, and is spared.
func (s *State) withdrawUpstream(scope *token, at *join) {
	node := at.node
	feeds, covered := upstreamOf(scope, slices.Values(node.In)), upstreamOf(scope, maps.Keys(at.queues))
	doomed := func(n *model.Node) bool {
		return n == node || feeds[n.Index] && (!covered[node.Index] || !covered[n.Index])
	}
	for _, t := range scope.children() {
		if runsNode := t.node == node && t.Phase != crossing; !runsNode && doomed(t.position()) {
			s.remove(t)
		}
	}
	for _, j := range scope.joins {
		for doomed(j.node) && len(j.queues) > 0 {
			s.consume(j)
		}
	}
}

// reportStuck reports whether a scope with no live token has some waiting at a join, and sees that an incident says so.
func (s *State) reportStuck(scope *token) bool {
	var stuck *token
	for _, j := range scope.joins {
		if slices.ContainsFunc(j.arrivals(), func(t *token) bool { return t.Incident != nil }) {
			return true
		}
		stuck = cmp.Or(stuck, j.pending())
	}
	if stuck == nil {
		return false
	}
	var missing []string
	for _, e := range stuck.node.In {
		if scope.joinAt(stuck.node).queues[e] == nil {
			missing = append(missing, e.From.Label())
		}
	}
	s.stall(stuck, trouble(StuckIncident, "%s waits for %s, and nothing more can arrive; complete the incident to go on without",
		stuck.node.Label(), listOf(missing)))
	return true
}
