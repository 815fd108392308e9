package soundness

import (
	"encoding/binary"
	"slices"

	"castile/engine/model"
)

// A marking is a sorted list of tokens: each an arc's id, or the negative flag of a quorum join that has yet to reset.
type marking []int

func (v *vertex) flag() int { return -1 - v.id }

func (m marking) has(token int) bool {
	_, found := slices.BinarySearch(m, token)
	return found
}

func (m marking) onArcs() marking {
	first, _ := slices.BinarySearch(m, 0)
	return m[first:]
}

func (m marking) minus(tokens ...int) marking {
	m = slices.Clone(m)
	for _, token := range tokens {
		i, _ := slices.BinarySearch(m, token)
		m = slices.Delete(m, i, i+1)
	}
	return m
}

func (m marking) plus(arcs []*arc) marking {
	m = slices.Clone(m)
	for _, a := range arcs {
		m = append(m, a.id)
	}
	slices.Sort(m)
	return m
}

func (m marking) key() string {
	var key []byte
	for _, token := range m {
		key = binary.AppendVarint(key, int64(token))
	}
	return string(key)
}

// A move is a vertex that can fire, with the marking once it has taken its tokens.
type move struct {
	vertex *vertex
	rest   marking
	resets bool // a quorum join only forgets its round
}

// moves follows the step function's rules for joins.
func (s *space) moves(m marking, v *vertex) (moves []move) {
	var arrived []int
	for _, a := range v.in {
		if m.has(a.id) {
			arrived = append(arrived, a.id)
		}
	}
	s.work += len(v.in)
	take := func(tokens ...int) []move {
		s.work += len(m)
		if v.cancels {
			return append(moves, move{vertex: v, rest: s.withdraw(m, v, tokens)})
		}
		return append(moves, move{vertex: v, rest: m.minus(tokens...)})
	}
	switch fired := m.has(v.flag()); {
	case v.join == model.Merge:
		if s.net.coarse && !v.cancels { // which goes first only shows in a multi-merge
			arrived = arrived[:1]
		}
		for _, token := range arrived {
			moves = take(token)
		}
		return moves
	case v.join == model.QuorumJoin && !fired:
		if len(arrived) < v.quorum {
			return nil
		} else if v.cancels {
			return take(arrived...)
		}
		return []move{{vertex: v, rest: append(marking{v.flag()}, m...)}}
	case len(arrived) < len(v.in) && (v.join == model.AllJoin || s.expectsMore(m, v, arrived)):
		return nil
	case fired:
		return []move{{v, m.minus(append(arrived, v.flag())...), true}}
	}
	return take(arrived...)
}

// upstream returns the vertices that lead to the arcs without passing through join.
func (s *space) upstream(join *vertex, arcs []int) map[*vertex]bool {
	found := map[*vertex]bool{}
	var visit func(*vertex)
	visit = func(v *vertex) {
		if seen := found[v]; !seen {
			if found[v] = true; v != join {
				for _, a := range v.in {
					visit(a.from)
				}
			}
		}
	}
	for _, id := range arcs {
		visit(s.net.arcs[id].from)
	}
	s.work += len(found)
	return found
}

// expectsMore reports whether a token can reach an empty arc of the join and none that is marked.
func (s *space) expectsMore(m marking, join *vertex, arrived []int) bool {
	covered := s.upstream(join, arrived)
	s.work += len(m)
	return slices.ContainsFunc(m.onArcs(), func(token int) bool {
		v := s.net.arcs[token].to
		return v != join && s.feeds[join][v] && !covered[v] && !m.has(v.flag())
	})
}

// withdraw removes the tokens that could still reach the join, bar those of a later round of its loop.
func (s *space) withdraw(m marking, join *vertex, arrived []int) marking {
	covered, flags := s.upstream(join, arrived), map[int]bool{}
	doomed := func(v *vertex) bool { return v == join || s.feeds[join][v] && (!covered[join] || !covered[v]) }
	rest := slices.DeleteFunc(slices.Clone(m), func(token int) bool {
		if token < 0 || !doomed(s.net.arcs[token].to) {
			return false
		}
		flags[s.net.arcs[token].to.flag()] = true
		return true
	})
	return slices.DeleteFunc(rest, func(token int) bool { return flags[token] })
}
