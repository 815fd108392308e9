package soundness

import (
	"cmp"
	"fmt"
	"slices"

	"castile/engine/model"
)

// The bounds of one exploration.
const (
	maxWork   = 3_000_000 // tokens and vertices looked at
	maxGlance = 200_000   // likewise, before the net is coarsened
	maxProbe  = 500_000   // more, once either is spent
	maxTokens = 8         // on one arc; a coarse net allows one more for each arc of its widest merge
)

// A state is a reachable marking, with the last move of a shortest way to it.
type state struct {
	marking  marking
	parent   int
	length   int // of that way, in vertices before reduction
	fired    *vertex
	taken    []*arc
	next     []int
	explored bool // next is complete
}

// A space is the reachable markings of a net, in breadth-first order.
type space struct {
	net    *net
	states []*state
	index  map[string]int
	work   int
	pile   int // the most tokens on one arc
	gaveUp string

	feeds  map[*vertex]map[*vertex]bool // what leads to each join that looks upstream
	rank   map[*vertex]int              // of the vertices that may fire without trying other orders; highest first
	fired  map[*vertex]bool
	marked map[*arc]bool
}

func explore(n *net, budget int) *space {
	s := &space{net: n, pile: maxTokens, index: map[string]int{}, feeds: map[*vertex]map[*vertex]bool{}, fired: map[*vertex]bool{}, marked: map[*arc]bool{}}
	for _, v := range n.vertices {
		if n.coarse && v.join == model.Merge {
			s.pile = max(s.pile, maxTokens+len(v.in))
		}
		if v.cancels || v.join == model.InclusiveJoin || v.join == model.QuorumJoin {
			s.feeds[v] = s.upstream(v, marking{}.plus(v.in))
		}
	}
	if n.reduced {
		s.rankIndependent()
	}
	s.add(&state{marking: marking{n.entry.id}})
	for i := 0; i < len(s.states) && s.work <= budget; i++ {
		s.expand(i)
	}
	if s.work > budget {
		s.gaveUp = fmt.Sprintf("the search stopped at %d states", len(s.states))
		s.probe(s.work + maxProbe)
	}
	return s
}

// probe follows one run onward from each of the first states, to find a deadlock that lies too deep for a broad search.
func (s *space) probe(budget int) {
	seen := map[int]bool{}
	for first := 0; first < len(s.states) && s.work <= budget; first++ {
		for i := first; !seen[i] && s.work <= budget; i = s.states[i].next[0] {
			at := s.states[i]
			if seen[i] = true; at.next == nil {
				s.expand(i)
			}
			if s.stuckAt(at) != nil {
				return
			} else if at.next == nil {
				break
			}
		}
	}
}

// rankIndependent finds the vertices whose firing neither disables another nor puts one off for ever.
// Firing the one furthest upstream lets branches meet at a merge, where crowded sees them.
func (s *space) rankIndependent() {
	order := s.net.downstreamFirst()
	ends := canEnd(order)
	s.rank = map[*vertex]int{}
	for i, v := range order {
		if ends[v] {
			s.rank[v] = i + 1
		}
	}
	for join, feeds := range s.feeds {
		delete(s.rank, join)
		for v := range feeds {
			delete(s.rank, v)
		}
	}
}

func (s *space) add(next *state) int {
	s.work += 8 + len(next.marking)
	key := next.marking.key()
	i, known := s.index[key]
	if !known {
		i, s.index[key], s.states = len(s.states), len(s.states), append(s.states, next)
	} else if old := s.states[i]; next.length < old.length {
		old.parent, old.length, old.fired, old.taken = next.parent, next.length, next.fired, next.taken
	}
	return i
}

// enabled returns the moves to try: those of one independent vertex if there is one, else all.
func (s *space) enabled(m marking) (all []move) {
	var waiting []*vertex
	piled := map[*vertex]int{}
	for i, token := range m.onArcs() {
		v := s.net.arcs[token].to
		if waiting = append(waiting, v); i > 0 && m.onArcs()[i-1] == token {
			piled[v] = 1
		}
	}
	// Piles go first, or a loop that sends a token onward in each round would fill its exit without bound.
	slices.SortFunc(waiting, func(a, b *vertex) int { return cmp.Or(piled[b]-piled[a], s.rank[b]-s.rank[a], a.id-b.id) })
	for _, v := range slices.Compact(waiting) {
		moves := s.moves(m, v)
		if len(moves) > 0 && s.rank[v] > 0 && !v.halts {
			return moves
		}
		all = append(all, moves...)
	}
	return all
}

func (s *space) expand(i int) {
	from := s.states[i]
	for j, token := range from.marking[min(s.pile, len(from.marking)):] {
		if from.marking[j] == token {
			s.gaveUp = fmt.Sprintf("tokens pile up before %q", s.net.arcs[token].to.node.Label())
			return
		}
	}
	from.explored = true
	for _, move := range s.enabled(from.marking) {
		v := move.vertex
		firings, complete := v.firings(s.net.coarse)
		if s.fired[v] = true; !complete {
			s.gaveUp, from.explored = fmt.Sprintf("%q has more than %d conditional exits", v.node.Label(), maxOptional), false
		}
		if v.halts {
			move.rest = nil
		}
		if move.resets {
			firings = [][]*arc{nil}
		}
		for _, arcs := range firings {
			next := &state{marking: move.rest.plus(arcs), parent: i, length: from.length + 1, fired: v, taken: arcs}
			for _, a := range arcs {
				s.marked[a] = true
				next.length += len(a.trail)
			}
			from.next = append(from.next, s.add(next))
		}
	}
}

// stuckAt returns the vertex to blame if nothing can move in a state that is not the end.
func (s *space) stuckAt(at *state) (blamed *vertex) {
	if !at.explored || len(at.next) > 0 {
		return nil
	}
	for _, token := range at.marking.onArcs() {
		v := s.net.arcs[token].to
		if len(v.outcomes) == 0 {
			return v
		}
		if blamed == nil || blamed.join == model.InclusiveJoin || at.marking.has(blamed.flag()) {
			blamed = v
		}
	}
	return blamed
}

// endless returns a state on a cycle from which the process can never come to rest, or -1.
func (s *space) endless() int {
	before, rests := make([][]int, len(s.states)), make([]bool, len(s.states))
	var queue []int
	for i, state := range s.states {
		for _, next := range state.next {
			before[next] = append(before[next], i)
		}
		if rests[i] = !state.explored || len(state.next) == 0; rests[i] {
			queue = append(queue, i)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, i := range before[queue[0]] {
			if !rests[i] {
				rests[i], queue = true, append(queue, i)
			}
		}
	}
	i := slices.Index(rests, false)
	if i < 0 {
		return -1
	}
	seen := map[int]bool{}
	for ; !seen[i]; i = s.states[i].next[0] {
		seen[i] = true
	}
	return i
}

// crowded returns a merge at which two tokens meet.
func (s *space) crowded(at *state) *vertex {
	first := map[*vertex]int{}
	for _, token := range at.marking.onArcs() {
		v := s.net.arcs[token].to
		if other, ok := first[v]; ok && other != token && v.join == model.Merge && !v.cancels {
			return v
		}
		first[v] = token
	}
	return nil
}

func (s *space) live(g *model.Graph) map[*model.Node]bool {
	if s.net.coarse {
		return s.liveAround(g)
	}
	live := map[*model.Node]bool{}
	for v := range s.fired {
		live[v.node] = true
	}
	for a := range s.marked {
		for _, node := range a.covers {
			live[node] = true
		}
	}
	return live
}
