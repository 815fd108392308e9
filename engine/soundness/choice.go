package soundness

import (
	"slices"

	"castile/engine/model"
	"castile/expr"
)

// choices assumes that some condition of an exclusive or inclusive split holds, unless all are constant.
func (b *builder) choices(split *vertex, node *model.Node) (outcomes []outcome) {
	if len(node.Out) == 0 {
		return []outcome{{}}
	}
	single := node.Split == model.ExclusiveSplit || node.Split == model.EventSplit
	var open outcome
	var fallback []*arc
	conditions := map[*arc]*expr.Program{}
	for i, a := range b.exits(split, node.Out) {
		holds, known := constant(node.Out[i].Condition)
		switch {
		case node.Undecided || node.Split == model.EventSplit:
			open.optional = append(open.optional, a)
		case node.Out[i].Otherwise:
			fallback = append(fallback, a)
		case single && len(open.always) > 0:
		case !known:
			open.optional, conditions[a] = append(open.optional, a), node.Out[i].Condition.Program
		case holds:
			open.always = append(open.always, a)
		}
	}
	open.nonEmpty = node.Split != model.AllSplit || len(fallback) > 0
	if single {
		fallback = fallback[:min(1, len(fallback))]
	} else if disjoint, exhaustive := relate(node); disjoint {
		if single = true; !exhaustive && !open.nonEmpty {
			outcomes = append(outcomes, outcome{})
		}
	}
	if single {
		for _, a := range slices.Concat(open.optional, open.always) {
			outcomes = append(outcomes, only(a))
		}
	} else if !open.nonEmpty || len(open.always)+len(open.optional) > 0 {
		outcomes = append(outcomes, open.consistent(conditions)...)
	}
	if len(open.always) == 0 && len(fallback) > 0 {
		outcomes = append(outcomes, only(fallback...))
	}
	return outcomes
}

// consistent spells out the combinations of a few optional arcs, if the conditions rule some out.
func (o outcome) consistent(conditions map[*arc]*expr.Program) (outcomes []outcome) {
	const most = 6
	if len(o.optional) > most {
		return []outcome{o}
	}
	sets := [][]*arc{nil}
	for _, a := range o.optional {
		clashes := func(b *arc) bool {
			return conditions[a] != nil && conditions[b] != nil && expr.Disjoint(conditions[a], conditions[b])
		}
		for _, arcs := range sets {
			if !slices.ContainsFunc(arcs, clashes) {
				sets = append(sets, append(slices.Clip(arcs), a))
			}
		}
	}
	if len(sets) == 1<<len(o.optional) {
		return []outcome{o}
	}
	for _, arcs := range sets {
		if arcs = slices.Concat(o.always, arcs); len(arcs) > 0 || !o.nonEmpty {
			outcomes = append(outcomes, only(arcs...))
		}
	}
	return outcomes
}

// relate reports whether the form of a node's conditions shows that at most one holds, and that one must.
func relate(node *model.Node) (disjoint, exhaustive bool) {
	var conditions []*expr.Program
	for _, e := range node.Out {
		if e.Otherwise {
			continue
		}
		if e.Condition == nil || e.Condition.Program == nil ||
			slices.ContainsFunc(conditions, func(p *expr.Program) bool { return !expr.Disjoint(p, e.Condition.Program) }) {
			return false, false
		}
		conditions = append(conditions, e.Condition.Program)
	}
	return len(conditions) > 1, len(conditions) == 2 && expr.Opposite(conditions[0], conditions[1])
}

func constant(f *model.Formula) (holds, known bool) {
	if f == nil {
		return true, true
	}
	if f.Program == nil {
		return false, false
	}
	if _, ok := f.Program.Constant(); !ok {
		return false, false
	}
	holds, err := f.Program.Test(nil)
	return holds, err == nil
}

// maxOptional bounds the exits whose every combination is tried.
const maxOptional = 12

// firings lists the sets of arcs that v can mark, and reports whether that is all of them.
// In a coarse net, optional arcs to one vertex are alike, so only how many are marked is varied.
func (v *vertex) firings(coarse bool) (all [][]*arc, complete bool) {
	complete = true
	for _, o := range v.outcomes {
		sets := [][]*arc{o.always}
		for _, group := range o.groups(coarse) {
			if len(sets)*(len(group)+1) > 1<<maxOptional {
				complete = false
				break
			}
			for size, base := 1, sets; size <= len(group); size++ {
				for _, arcs := range base {
					sets = append(sets, slices.Concat(arcs, group[:size]))
				}
			}
		}
		if len(o.always) == 0 && o.nonEmpty {
			sets = sets[1:]
		}
		all = append(all, sets...)
	}
	return all, complete
}

func (o outcome) groups(byTarget bool) (groups [][]*arc) {
	index := map[*vertex]int{}
	for _, a := range o.optional {
		i, seen := index[a.to]
		if !seen || !byTarget {
			i, index[a.to], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], a)
	}
	return groups
}
