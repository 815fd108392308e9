package soundness

import "slices"

// A set holds vertices.
type set map[*vertex]bool

// downstreamFirst lists the vertices that the entry leads to, each after those that it leads to, bar cycles.
func (n *net) downstreamFirst() (order []*vertex) {
	seen := set{}
	var visit func(*vertex)
	visit = func(v *vertex) {
		if !seen[v] {
			seen[v] = true
			for _, a := range v.out {
				visit(a.to)
			}
			order = append(order, v)
		}
	}
	visit(n.entry.to)
	return order
}

// grow adds the vertices that belong, until no more do, and reports whether any did.
func (s set) grow(order []*vertex, belongs func(*vertex) bool) (grew bool) {
	for changed := true; changed; {
		changed = false
		for _, v := range order {
			if !s[v] && belongs(v) {
				s[v], changed, grew = true, true, true
			}
		}
	}
	return grew
}

func (s set) entered(a *arc) bool { return s[a.to] }

// admits reports whether the outcome can keep to the set.
func (s set) admits(o outcome) bool {
	if len(o.always) == 0 {
		return !o.nonEmpty || slices.ContainsFunc(o.optional, s.entered)
	}
	return !slices.ContainsFunc(o.always, func(a *arc) bool { return !s[a.to] })
}

// canEnd returns the vertices whose tokens can, by some choice of outcomes, all come to an end.
func canEnd(order []*vertex) set {
	ends := set{}
	ends.grow(order, func(v *vertex) bool { return slices.ContainsFunc(v.outcomes, ends.admits) })
	return ends
}

// leadingTo returns the vertices that match, and those that lead to one.
func leadingTo(order []*vertex, matches func(*vertex) bool) set {
	found := set{}
	found.grow(order, func(v *vertex) bool { return slices.ContainsFunc(v.out, found.entered) || matches(v) })
	return found
}

// flood returns the vertices that some outcome leads to from the arcs, through those that are open.
func flood(arcs []*arc, open func(*vertex) bool) set {
	found := set{}
	for queue := slices.Clone(arcs); len(queue) > 0; queue = queue[1:] {
		if v := queue[0].to; !found[v] && open(v) {
			found[v] = true
			for _, o := range v.outcomes {
				queue = append(append(queue, o.always...), o.optional...)
			}
		}
	}
	return found
}

func anyVertex(*vertex) bool { return true }
