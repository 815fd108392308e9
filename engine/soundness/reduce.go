package soundness

import (
	"slices"

	"castile/engine/model"
)

// reduce removes sequences, loops, and branches that one split opens and a matching join closes, until none is left.
func (n *net) reduce() {
	n.reduced = true
	for changed := true; changed; {
		changed = false
		for _, v := range n.vertices {
			changed = v.bypass() || n.coarse && v.leak() || changed
		}
		for _, v := range n.vertices {
			changed = v.fuseBranches() || changed
			changed = v.cutLoop() || v.absorb(n.coarse) || changed
		}
		n.vertices = slices.DeleteFunc(n.vertices, func(v *vertex) bool { return len(v.in)+len(v.out) == 0 })
	}
}

func (o outcome) marksOne() bool {
	return len(o.always)+len(o.optional) == 1 && (len(o.always) == 1 || o.nonEmpty)
}

func (o outcome) has(a *arc) bool {
	return slices.Contains(o.always, a) || slices.Contains(o.optional, a)
}

// handsOn reports whether v does nothing but mark its one arc.
func (v *vertex) handsOn() bool { return len(v.out) == 1 && v.chooses() }

// bypass removes a vertex that only hands its token on.
func (v *vertex) bypass() bool {
	if len(v.in) == 0 {
		return v.detach()
	}
	if len(v.in) != 1 || !v.handsOn() || v.out[0].to == v {
		return false
	}
	in, out := v.in[0], v.out[0]
	in.to, in.origin = out.to, out.origin
	in.to.in[slices.Index(in.to.in, out)] = in
	in.trail = append(append(in.trail, v.node), out.trail...)
	in.covers = append(append(in.covers, v.node), out.covers...)
	v.in, v.out = nil, nil
	return true
}

// detach removes the gate of a node that no edge leads to.
func (v *vertex) detach() bool {
	if len(v.out) != 1 || v.out[0].to.node != v.node || v.out[0].to.join != model.Merge {
		return false
	}
	next := v.out[0].to
	next.in, v.out = without(next.in, v.out[0]), nil
	return true
}

func without(arcs []*arc, a *arc) []*arc {
	return slices.DeleteFunc(slices.Clone(arcs), func(b *arc) bool { return a == b })
}

// cutLoop removes the way back from a choice to the merge just before it, if the choice has another way.
func (v *vertex) cutLoop() bool {
	if len(v.in) != 1 || v.cancels {
		return false
	}
	body, merge := v.in[0], v.in[0].from
	i := slices.IndexFunc(v.out, func(a *arc) bool { return a.to == merge })
	if i < 0 || merge.join != model.Merge || !merge.handsOn() {
		return false
	}
	back := v.out[i]
	onward := slices.DeleteFunc(slices.Clone(v.outcomes), func(o outcome) bool { return o.marksOne() && o.has(back) })
	if len(onward) == 0 || len(onward) == len(v.outcomes) || slices.ContainsFunc(onward, func(o outcome) bool { return o.has(back) }) {
		return false
	}
	v.outcomes, v.out, merge.in = onward, without(v.out, back), without(merge.in, back)
	body.covers = append(body.covers, back.covers...)
	return true
}

// chooses reports whether v does nothing but mark one of its arcs.
func (v *vertex) chooses() bool {
	return v.node != nil && !v.cancels && len(v.outcomes) > 0 && !slices.ContainsFunc(v.outcomes, func(o outcome) bool { return !o.marksOne() })
}

// absorb gives v's exits to the choice just before it, so that branches which meet later can be fused.
func (v *vertex) absorb(coarse bool) bool {
	const most = 8 // exits, since each gets a copy of the trail
	if len(v.in) != 1 {
		return false
	}
	in, before := v.in[0], v.in[0].from
	taken := func(o outcome) bool { return o.has(in) }
	chooses := func(v *vertex) bool {
		return v.chooses() || coarse && v.choosesOrDrops() && !slices.ContainsFunc(v.outcomes, func(o outcome) bool { return !o.marksOne() && len(o.optional) > 0 })
	}
	if before == v || before.handsOn() || len(before.out)+len(v.out) > most || !chooses(v) || !chooses(before) || !slices.ContainsFunc(before.outcomes, taken) {
		return false
	}
	for _, a := range v.out {
		a.from = before
		a.trail, a.covers = slices.Concat(in.trail, []*model.Node{v.node}, a.trail), slices.Concat(in.covers, []*model.Node{v.node}, a.covers)
	}
	before.out, before.outcomes = append(without(before.out, in), v.out...), append(slices.DeleteFunc(before.outcomes, taken), v.outcomes...)
	v.in, v.out = nil, nil
	return true
}

// fuseBranches makes one arc of those that run side by side from v to one join.
func (v *vertex) fuseBranches() (changed bool) {
	first := map[*vertex]*arc{}
	for _, b := range v.out {
		if a := first[b.to]; a == nil {
			first[b.to] = b
		} else if v.fusible(a, b) {
			v.fuse(a, b)
			changed = true
		}
	}
	return changed
}

func (o outcome) count(a *arc) (always, optional int) {
	for _, b := range o.always {
		if a == b {
			always++
		}
	}
	if slices.Contains(o.optional, a) {
		optional++
	}
	return always, optional
}

func (v *vertex) fusible(a, b *arc) bool {
	join := a.to
	together, apart := true, true
	var aUses, bUses int
	for _, o := range v.outcomes {
		aAlways, aOptional := o.count(a)
		bAlways, bOptional := o.count(b)
		if aAlways > 1 || bAlways > 1 {
			return false
		}
		together = together && aAlways == bAlways && aOptional+bOptional == 0
		apart = apart && (aAlways+aOptional == 0 || bAlways+bOptional == 0)
		aUses, bUses = aUses+aAlways+aOptional, bUses+bAlways+bOptional
	}
	switch {
	case aUses == 0 || bUses == 0:
		return false
	case join.join == model.Merge:
		return apart || together && join.cancels
	case join.join == model.QuorumJoin:
		return together && v.feedsAlone(join)
	}
	return together || join.join == model.InclusiveJoin
}

// feedsAlone reports whether v marks all of a join's arcs at once, so that any quorum is met.
func (v *vertex) feedsAlone(join *vertex) bool {
	return len(v.outcomes) == 1 && !slices.ContainsFunc(join.in, func(a *arc) bool { return !slices.Contains(v.outcomes[0].always, a) })
}

func (v *vertex) fuse(a, b *arc) {
	for i := range v.outcomes {
		o := &v.outcomes[i]
		aAlways, aOptional := o.count(a)
		bAlways, bOptional := o.count(b)
		if bAlways+bOptional == 0 {
			continue
		}
		o.always, o.optional = without(without(o.always, a), b), without(without(o.optional, a), b)
		if aAlways+bAlways > 0 {
			o.always = append(o.always, a)
		} else if aOptional+bOptional > 0 {
			o.optional = append(o.optional, a)
		}
	}
	join := a.to
	if a.covers = append(a.covers, b.covers...); len(b.trail) < len(a.trail) {
		a.trail = b.trail
	}
	v.out, join.in = without(v.out, b), without(join.in, b)
	if join.quorum = min(join.quorum, len(join.in)); len(join.in) == 1 {
		join.join = model.Merge
	}
}
