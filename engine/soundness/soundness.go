// Package soundness decides whether a process can always finish and has no dead step.
//
// Each graph becomes a workflow net in which conditions are free choices. Its well-structured parts
// are reduced away, and the markings of the rest are explored. A block is checked by itself.
package soundness

import (
	"slices"
	"strings"

	"castile/engine/model"
	"castile/finding"
)

// A Report is the verdict on one process.
type Report struct {
	// Sound is false after a deadlock, a loop with no exit or a dead step, or if no run ends normally.
	// It is nil if undecided within the bounds.
	Sound    *bool
	Findings finding.List
}

// Check analyses p and the blocks within it.
func Check(p *model.Process) Report { return check(p, search) }

// search tries a net that keeps every detail, and if that is too large a coarse one too.
func search(g *model.Graph) []*space {
	n := build(g)
	n.reduce()
	fine := explore(n, maxGlance)
	if fine.gaveUp == "" {
		return []*space{fine}
	}
	return []*space{fine, searchCoarsely(g)}
}

func searchCoarsely(g *model.Graph) *space {
	n := build(g)
	n.coarsen()
	return explore(n, maxWork)
}

func check(p *model.Process, search func(*model.Graph) []*space) Report {
	var findings finding.List
	for _, g := range graphs(p) {
		report(&findings, p, g, search(g))
	}
	neverFinishes(&findings, p)
	readsBeforeWrites(&findings, p)
	has := func(codes ...string) bool {
		return slices.ContainsFunc(findings, func(f finding.Finding) bool { return slices.Contains(codes, f.Code) })
	}
	verdict := Report{Findings: findings.Sorted()}
	if sound := !has("deadlock", "no-exit", "dead-step", "always-fails", "endless-recursion"); !sound || !has("undecided") {
		verdict.Sound = &sound
	}
	return verdict
}

func graphs(p *model.Process) []*model.Graph {
	all := []*model.Graph{p.Body}
	for _, node := range p.Nodes {
		if node.Body != nil {
			all = append(all, node.Body)
		}
	}
	return all
}

func at(node *model.Node) finding.Pos {
	pos := node.Pos
	pos.Element = node.ID
	return pos
}

func placeOf(p *model.Process) finding.Pos {
	pos := p.Pos
	pos.Element = p.ID
	return pos
}

// report takes each finding from the first search that has it. The last search says whether there may be more.
func report(findings *finding.List, p *model.Process, g *model.Graph, searches []*space) {
	blamed := map[*model.Node]bool{}
	blame := func(culprit func(*space, *state) *vertex, add func(*space, *state, *vertex)) {
		for _, s := range searches {
			for _, state := range slices.SortedStableFunc(slices.Values(s.states), func(a, b *state) int { return a.length - b.length }) {
				if v := culprit(s, state); v != nil && !blamed[v.node] {
					blamed[v.node] = true
					add(s, state, v)
				}
			}
		}
	}
	blame((*space).stuckAt, func(s *space, state *state, v *vertex) {
		findings.Add(finding.Error, "deadlock", at(v.node), "%q %s, after %s; %s", v.node.Label(), s.lack(v, state.marking), s.path(state), remedy(v))
	})
	for _, s := range searches {
		if i := s.endless(); i >= 0 {
			v := s.enabled(s.states[i].marking)[0].vertex
			findings.Add(finding.Error, "no-exit", at(v.node), "%q is in a loop that can never be left, after %s; add a way out of the loop",
				v.node.Label(), s.path(s.states[i]))
			break
		}
	}
	stuck := len(blamed) > 0
	blame((*space).crowded, func(s *space, state *state, v *vertex) {
		findings.Add(finding.Warning, "multi-merge", at(v.node),
			"%q runs once for each branch that reaches it, after %s; if once is meant, make it a parallel or inclusive join",
			v.node.Label(), s.path(state))
	})
	if last := searches[len(searches)-1]; last.gaveUp == "" {
		last.reportDead(findings, g, stuck)
	} else if stuck {
		findings.Add(finding.Warning, "undecided", placeOf(p), "there may be more faults, because %s; correct the deadlock, and check again", last.gaveUp)
	} else {
		findings.Add(finding.Warning, "undecided", placeOf(p),
			"soundness is undecided because %s; close each split with a join of its own kind, or move parts into subflows", last.gaveUp)
	}
}

// reportDead leaves out what merely lies beyond a deadlock.
func (s *space) reportDead(findings *finding.List, g *model.Graph, stuck bool) {
	live := s.live(g)
	for _, node := range g.Nodes {
		if node.Compensation != nil {
			live[node.Compensation] = true
		}
	}
	for _, node := range g.Nodes {
		if !live[node] && !node.Hidden && !undoes(node) && (!stuck || len(node.In) == 0 && node.AttachedTo == nil) {
			findings.Add(finding.Warning, "dead-step", at(node), "%q can never run; connect it, correct the conditions before it, or remove it", node.Label())
		}
	}
}

func remedy(v *vertex) string {
	if len(v.outcomes) == 0 {
		return "correct a condition or add an OTHERWISE exit"
	}
	return "make the join match the split before it, or make it inclusive"
}

func (s *space) lack(v *vertex, m marking) string {
	if len(v.outcomes) == 0 {
		return "has no exit whose condition can hold"
	}
	var missing []*model.Node
	for _, a := range v.in {
		if !m.has(a.id) {
			missing = append(missing, a.origin)
		}
	}
	return "waits for ever for " + labels(missing, " and ")
}

// maxReadableID is the longest id that a person may have typed.
const maxReadableID = 16

// path names the steps that lead to a state, each once.
func (s *space) path(state *state) string {
	var nodes []*model.Node
	for ; state.fired != nil; state = s.states[state.parent] {
		for _, a := range slices.Backward(state.taken) {
			for _, node := range slices.Backward(a.trail) {
				nodes = append(nodes, node)
			}
		}
		nodes = append(nodes, state.fired.node)
	}
	slices.Reverse(nodes)
	// A generated id says nothing among the modeller's names.
	if slices.ContainsFunc(nodes, func(n *model.Node) bool { return n != nil && n.Name != "" && !n.Hidden }) {
		nodes = slices.DeleteFunc(nodes, func(n *model.Node) bool { return n != nil && n.Name == "" && len(n.ID) > maxReadableID })
	}
	return labels(nodes, " -> ")
}

func labels(nodes []*model.Node, separator string) string {
	const most = 24
	var names []string
	named := map[*model.Node]bool{}
	for _, node := range nodes {
		if node != nil && !node.Hidden && !named[node] {
			named[node] = true
			names = append(names, node.Label())
		}
	}
	if len(names) > most {
		names = slices.Concat(names[:most/2], []string{"..."}, names[len(names)-most/2:])
	}
	return strings.Join(names, separator)
}
