package soundness

import (
	"slices"

	"castile/engine/model"
)

// coarsen removes what cannot bear on whether the process finishes. It loses multi-merges and parts of paths,
// so it is for nets that are too large without it.
func (n *net) coarsen() {
	n.coarse = true
	for changed := true; changed; {
		n.reduce()
		changed = n.dropHarmless() || n.dropChosenHalts()
	}
}

// risky returns the vertices from which a token may get stuck, circle for ever or withdraw another.
// Inclusive joins only block each other on a cycle.
func risky(order []*vertex) set {
	ends := canEnd(order)
	return leadingTo(order, func(v *vertex) bool {
		return !ends[v] || v.cancels || v.counts() || v.join == model.InclusiveJoin && flood(v.out, anyVertex)[v]
	})
}

// counts reports whether v is a join that may wait for a token that never comes.
func (v *vertex) counts() bool { return v.join == model.AllJoin || v.join == model.QuorumJoin }

// dropHarmless removes the arcs whose tokens can only run to an end of their own.
// A halt matters only if there is some risk that it could put an end to.
func (n *net) dropHarmless() (changed bool) {
	order := n.downstreamFirst()
	risks := risky(order)
	matters := leadingTo(order, func(v *vertex) bool { return risks[v] || v.halts && len(risks) > 0 })
	harmless := func(a *arc) bool { return !matters[a.to] }
	for _, v := range order {
		if !slices.ContainsFunc(v.out, harmless) {
			continue
		}
		for i, o := range v.outcomes {
			v.outcomes[i] = o.minus(harmless)
			v.outcomes[i].nonEmpty = o.nonEmpty && !slices.ContainsFunc(slices.Concat(o.always, o.optional), harmless)
		}
		v.disconnect(harmless)
		changed = true
	}
	return changed
}

func (o outcome) minus(gone func(*arc) bool) outcome {
	return outcome{slices.DeleteFunc(slices.Clone(o.always), gone), slices.DeleteFunc(slices.Clone(o.optional), gone), o.nonEmpty}
}

func (v *vertex) disconnect(gone func(*arc) bool) {
	for _, a := range v.out {
		if gone(a) {
			a.to.in, v.out = without(a.to.in, a), without(v.out, a)
		}
	}
}

// dropChosenHalts removes the choices that are sure to end in a halt, since no run into a deadlock takes one.
// It keeps those that a loop needs as its way out.
func (n *net) dropChosenHalts() (changed bool) {
	order := n.downstreamFirst()
	halting := sureToHalt(order)
	others, ends := map[*vertex][]outcome{}, set{}
	for _, v := range order {
		others[v] = v.outcomes
		if spared := v.sparing(halting); len(spared) > 0 && !halting[v] {
			others[v] = spared
		}
	}
	kept := fedWithoutEnd(order)
	for {
		ends.grow(order, func(v *vertex) bool { return slices.ContainsFunc(others[v], ends.admits) })
		i := slices.IndexFunc(order, func(v *vertex) bool { return !ends[v] && slices.ContainsFunc(v.outcomes, ends.admits) })
		if i < 0 {
			break
		}
		ends[order[i]], kept[order[i]] = true, true
	}
	for _, v := range order {
		unused := func(a *arc) bool {
			return halting[a.to] && !slices.ContainsFunc(others[v], func(o outcome) bool { return o.has(a) })
		}
		if !kept[v] && slices.ContainsFunc(v.out, unused) {
			v.outcomes, changed = others[v], true
			v.disconnect(unused)
		}
	}
	return changed
}

// sureToHalt returns the vertices from which nothing can keep a token from halting its graph.
func sureToHalt(order []*vertex) set {
	risks, quiet, halting := risky(order), set{}, set{}
	waits := leadingTo(order, func(v *vertex) bool { return v.join != model.Merge })
	quiet.grow(order, func(v *vertex) bool { return !v.halts && slices.ContainsFunc(v.outcomes, quiet.admits) })
	halting.grow(order, func(v *vertex) bool { return !risks[v] && !waits[v] && !quiet[v] })
	return halting
}

// sparing returns v's outcomes without those that do nothing but halt.
func (v *vertex) sparing(halting set) (spared []outcome) {
	for _, o := range v.outcomes {
		rest := o.minus(halting.entered)
		switch {
		case len(rest.always) == len(o.always) && (!o.nonEmpty || len(rest.always)+len(rest.optional) > 0):
			spared = append(spared, rest)
		case len(rest.always)+len(rest.optional) > 0:
			spared = append(spared, o)
		}
	}
	return spared
}

// fedWithoutEnd returns what an endless cycle leads to. A halt there can be chosen at any time, and so ends the cycle.
func fedWithoutEnd(order []*vertex) set {
	ends, seen := canEnd(order), set{}
	var back []*arc
	for _, v := range order {
		for _, a := range v.out {
			if !seen[a.to] && !ends[v] && !ends[a.to] {
				back = append(back, a)
			}
		}
		seen[v] = true
	}
	return flood(back, anyVertex)
}

// leak removes a vertex that hands its token on or drops it, by making the arc before it optional.
func (v *vertex) leak() bool {
	if len(v.in) != 1 || len(v.out) != 1 || !v.choosesOrDrops() || !slices.ContainsFunc(v.outcomes, outcome.mayMarkNone) {
		return false
	}
	in, before := v.in[0], v.in[0].from
	twice := func(o outcome) bool { always, _ := o.count(in); return always > 1 }
	if before == v || slices.ContainsFunc(before.outcomes, twice) {
		return false
	}
	for i, o := range before.outcomes {
		if !o.has(in) {
			continue
		}
		if rest := o.minus(func(a *arc) bool { return a == in }); len(rest.always)+len(rest.optional) > 0 {
			before.outcomes[i] = outcome{always: rest.always, optional: append(rest.optional, in)}
		} else {
			before.outcomes = append(before.outcomes, outcome{})
		}
	}
	v.outcomes = []outcome{only(v.out[0])}
	return v.bypass()
}

func (o outcome) mayMarkNone() bool { return len(o.always) == 0 && !o.nonEmpty }

// choosesOrDrops reports whether v does nothing but mark at most one of its arcs, and can mark one.
func (v *vertex) choosesOrDrops() bool {
	size := func(o outcome) int { return len(o.always) + len(o.optional) }
	return v.node != nil && !v.cancels && slices.ContainsFunc(v.outcomes, func(o outcome) bool { return size(o) == 1 }) &&
		!slices.ContainsFunc(v.outcomes, func(o outcome) bool { return size(o) > 1 })
}

// liveAround returns the nodes of g that can run, given the search of its coarse net:
// all that a token can get to without passing a join that the search could not fire.
func (s *space) liveAround(g *model.Graph) map[*model.Node]bool {
	shut, live := map[*model.Node]bool{}, map[*model.Node]bool{}
	for _, v := range s.net.vertices {
		if v.counts() && !s.fired[v] {
			shut[v.node] = true
		}
	}
	for v := range flood([]*arc{build(g).entry}, func(v *vertex) bool { return !v.counts() || !shut[v.node] }) {
		live[v.node] = true
	}
	return live
}
