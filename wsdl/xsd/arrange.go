package xsd

import (
	"fmt"
	"slices"
	"strings"
)

// A run is some consecutive occurrences of one field, or of wildcard content.
type run struct{ slot, from, to int }

// A misfit is why some children do not fit a content model.
type misfit struct{ key, problem string }

// An arranger lays children out in the order of a content model, knowing only how many there are of each.
type arranger struct {
	t          *Type
	have, used []int // by slot+1
	held       []int // by slot+1: what later places require, and earlier ones must leave
	taken      int
	skipped    *misfit // why an optional group with children waiting was passed over
	runs       []run   // a stack: arrange appends, and its caller truncates
}

func (a *arranger) reset(t *Type) {
	size := len(t.fields) + 1
	a.t, a.skipped = t, nil
	a.have, a.used, a.held = zeros(a.have, size), zeros(a.used, size), zeros(a.held, size)
}

func zeros(counts []int, size int) []int {
	counts = slices.Grow(counts[:0], size)[:size]
	clear(counts)
	return counts
}

func (a *arranger) add(slot, count int) { a.have[slot+1] += count }

func (a *arranger) left(slot int) int { return a.have[slot+1] - a.used[slot+1] }

func (a *arranger) key(slot int) string {
	if slot == wildSlot {
		return "(any element)"
	}
	return a.t.fields[slot].key
}

func (a *arranger) arrange() *misfit {
	if a.t.content == nil {
		return nil
	}
	if m := a.place(a.t.content); m != nil {
		return m
	}
	for slot := wildSlot; slot < len(a.t.fields); slot++ {
		switch {
		case a.left(slot) == 0:
		case a.skipped != nil:
			return a.skipped
		case a.used[slot+1] > 0:
			return &misfit{a.key(slot), fmt.Sprintf("occurs %d times, but at most %d fit", a.have[slot+1], a.used[slot+1])}
		default:
			return &misfit{a.key(slot), "is an alternative to another field that is given; give only one"}
		}
	}
	return nil
}

func (a *arranger) place(p *particle) *misfit {
	if p.kind == elementParticle || p.kind == wildcardParticle {
		if m := a.lack(p); m != nil {
			return m
		}
		if n := max(p.min, min(a.left(p.slot)-a.held[p.slot+1], p.max)); n > 0 {
			from := a.used[p.slot+1]
			a.runs = append(a.runs, run{p.slot, from, from + n})
			a.used[p.slot+1] += n
			a.taken += n
		}
		return nil
	}
	for round := range p.max {
		if round >= p.min && !a.wantsRound(p) {
			break
		}
		before := a.taken
		if m := a.placeRound(p, round); m != nil || a.taken == before {
			return m
		}
	}
	return nil
}

// hold sets aside, or with a sign of -1 frees, what p requires for so many of its occurrences.
func (a *arranger) hold(p *particle, times, sign int) {
	if !a.t.revisits {
		return
	}
	switch times = min(times*p.min, unbounded); p.kind {
	case elementParticle, wildcardParticle:
		a.held[p.slot+1] += sign * times
	case sequenceParticle:
		for _, child := range p.children {
			a.hold(child, times, sign)
		}
	}
}

// rounds returns how often p's parent must occur for p to take all that is waiting and not set aside.
func (a *arranger) rounds(p *particle) int {
	most := 0
	switch p.kind {
	case elementParticle, wildcardParticle:
		most = max(0, a.left(p.slot)-a.held[p.slot+1])
	case sequenceParticle:
		for _, child := range p.children {
			most = max(most, a.rounds(child))
		}
	}
	return (most + p.max - 1) / p.max
}

// wantsRound reports whether there is something for an optional round of a group, and all that it requires.
func (a *arranger) wantsRound(p *particle) bool {
	if a.waiting(p) == 0 {
		return false
	}
	m := a.roundLack(p)
	if m != nil {
		a.skipped = m
	}
	return m == nil
}

func (a *arranger) placeRound(p *particle, round int) *misfit {
	if p.kind == choiceParticle {
		if branch := a.branch(p); branch != nil {
			return a.place(branch)
		}
		return a.roundLack(p)
	}
	later := 0 // the rounds to come
	if p.repeats() {
		single := particle{kind: sequenceParticle, occurs: once, children: p.children}
		later = max(0, min(max(a.rounds(&single), p.min-round), p.max-round)-1)
	}
	for _, child := range p.children {
		a.hold(child, later, 1)
		a.hold(child, 1, 1)
	}
	for _, child := range p.children {
		a.hold(child, 1, -1)
		if m := a.place(child); m != nil {
			return m
		}
	}
	for _, child := range p.children {
		a.hold(child, later, -1)
	}
	return nil
}

// branch returns the alternative that takes the most waiting fields, preferring one that lacks nothing, or nil.
func (a *arranger) branch(p *particle) *particle {
	var best *particle
	bestScore := 0
	for _, child := range p.children {
		score := a.waiting(child)
		if score > 0 && a.lack(child) == nil {
			score += len(a.have)
		}
		if score > bestScore {
			best, bestScore = child, score
		}
	}
	return best
}

// waiting counts the members of p that have children yet to be placed.
func (a *arranger) waiting(p *particle) int {
	if p.kind == elementParticle || p.kind == wildcardParticle {
		return min(a.left(p.slot), 1)
	}
	n := 0
	for _, child := range p.children {
		n += a.waiting(child)
	}
	return n
}

// lack returns the first thing that p requires and that is not left.
func (a *arranger) lack(p *particle) *misfit {
	switch {
	case p.min == 0:
		return nil
	case p.kind == sequenceParticle || p.kind == choiceParticle:
		return a.roundLack(p)
	case a.left(p.slot) >= p.min:
		return nil
	case a.have[p.slot+1] == 0:
		return &misfit{a.key(p.slot), "is required but missing"}
	}
	return &misfit{a.key(p.slot), fmt.Sprintf("needs at least %d items", a.used[p.slot+1]+p.min)}
}

func (a *arranger) roundLack(p *particle) *misfit {
	var alternatives []string
	for _, child := range p.children {
		m := a.lack(child)
		if (m == nil) == (p.kind == choiceParticle) {
			return m
		}
		if m != nil {
			alternatives = append(alternatives, m.key)
		}
	}
	if alternatives == nil {
		return nil
	}
	return &misfit{strings.Join(alternatives, " or "), "is required but missing"}
}
