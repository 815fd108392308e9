package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"castile/finding"
	"castile/xpdl"
)

var simpleName = regexp.MustCompile(`^[\pL_][\pL\d_-]*$`)

func isException(t *xpdl.Transition) bool {
	return t.Type == xpdl.Exception || t.Type == xpdl.DefaultException
}

// transition compiles all of an edge but its ends.
func (f *flowBuilder) transition(t *xpdl.Transition) *Edge {
	e := f.addEdge(&Edge{ID: f.edgeIDs.claim(t.ID, f.ownerID()), Name: t.Name, Pos: t.Pos})
	route := fmt.Sprintf("from %s to %s", quote(t.From.Label()), quote(t.To.Label()))
	e.Assign = f.assignAlong(t, f.use("an assignment "+route))

	u, key := f.use("the condition "+route), f.keyOf(t.ID)
	f.conditions.aliases[f.keyOf(t.Name)] = key
	replacement := f.conditions.find(f.keyOf(e.ID), key)
	f.definition.superseded.mark(t.Pos, replacement != nil)
	if replacement == nil {
		e.Otherwise, e.Exception = t.Type == xpdl.Otherwise || t.Type == xpdl.DefaultException, t.Exception
		if !e.Otherwise {
			e.Condition = f.condition(written(t.Condition), u.repairedBy(Gap{Kind: ConditionGap, Key: key, Name: cmp.Or(t.Name, route)}))
		}
		return e
	}
	switch text := strings.TrimSpace(replacement.Source.Text); {
	case strings.EqualFold(text, "otherwise"):
		e.Otherwise = true
	case strings.HasPrefix(text, "exception "):
		e.Exception = strings.TrimSpace(strings.TrimPrefix(text, "exception "))
	case isException(t) && simpleName.MatchString(text) && text != "true" && text != "false" && f.fields[text] == nil:
		e.Exception = text
	default:
		e.Condition = f.condition(replacement.Source, u)
	}
	return e
}

func (f *flowBuilder) assignAlong(t *xpdl.Transition, u use) []Assignment {
	if bound := f.elementBinding(t.ID, func(b *Binding) bool { return b.Assign != nil }).Assign; bound != nil {
		return f.outputs(bound, u)
	}
	gap := Gap{Kind: FormulaGap, Key: f.keyOf(t.ID), Name: t.Label(), Pos: t.Pos, Setting: "assign"}
	onStart, onEnd := f.assignments(t.Assignments, u.repairedBy(gap))
	return slices.Concat(onStart, onEnd)
}

func (s *step) connectExits(edges map[*xpdl.Transition]*Edge) {
	for _, otherwise := range []bool{false, true} {
		for _, t := range s.activity.Out {
			e := edges[t]
			if e == nil || e.Otherwise != otherwise {
				continue
			}
			e.From, e.To = s.last, s.steps[t.To].entry(t.Quantity)
			e.To.In = append(e.To.In, e)
			if isException(t) || e.Exception != "" {
				e.From = s.node
				e.From.Exceptions = append(e.From.Exceptions, e)
			} else {
				e.From.Out = append(e.From.Out, e)
			}
		}
	}
}

// entry returns where a transition that carries that many tokens leads: the node, or a fork that makes them.
func (s *step) entry(tokens int) *Node {
	if tokens < 2 {
		return s.node
	}
	fork, to := s.hide(s.graph, &Node{}, "tokens"), s.node
	if s.activity.StartQuantity < 2 { // its join is to see one edge
		to = s.hide(s.graph, &Node{}, "token")
		s.link(to, s.node)
	}
	for range tokens {
		s.link(fork, to)
	}
	return fork
}

var quorumText = regexp.MustCompile(`^(\d+)(?:\s*(?:of|out of|/)\s*\d+)?$`)

func (s *step) chooseJoin() {
	n, a := s.node, s.activity
	n.CancelRest = a.CancelRest || s.binding.CancelRest
	switch {
	case s.binding.Quorum != 0:
		s.setQuorum(s.binding.Quorum, s.binding.Pos)
	case a.StartQuantity > 1 && len(n.In) > 0:
		s.countTokens()
	case len(n.In) < 2:
	case a.Join == xpdl.Parallel:
		n.Join = AllJoin
	case a.Join == xpdl.Inclusive:
		n.Join = InclusiveJoin
	case a.Join == xpdl.Complex:
		if match := quorumText.FindStringSubmatch(a.JoinCondition.Text); match != nil {
			quorum, _ := strconv.Atoi(match[1]) // one too large to read is out of range as well
			s.setQuorum(quorum, n.Pos)
			return
		}
		n.Join = InclusiveJoin
		gap := s.gap("quorum", a.JoinCondition.Text)
		s.addGap(gap)
		s.block("no-quorum", n.Pos, "the complex join %s does not say how many of its %d branches to wait for; %s", s.name(), len(n.In), gap.remedy())
	}
}

// countTokens makes a quorum of StartQuantity, which is the same if each edge brings one token and they make one batch.
func (s *step) countTokens() {
	n, wanted := s.node, s.activity.StartQuantity
	n.Join, n.Quorum = QuorumJoin, min(wanted, len(n.In))
	if len(n.In) < wanted || len(n.In) >= 2*wanted {
		gap := s.gap("quorum", "")
		s.addGap(gap)
		s.block("no-quorum", n.Pos, "%s has StartQuantity %d, but it can only count its %d branches, once each round; %s",
			s.name(), wanted, len(n.In), gap.remedy())
	}
}

func (s *step) setQuorum(quorum int, at finding.Pos) {
	n := s.node
	n.Join, n.Quorum = QuorumJoin, max(1, min(quorum, len(n.In)))
	if n.Quorum != quorum {
		s.block("bad-quorum", at, "%s cannot wait for %d of its %d branches; give a quorum from 1 to %[3]d", s.name(), quorum, len(n.In))
	}
}

func (s *step) chooseSplit() {
	n, a := s.last, s.activity
	switch a.Split {
	case xpdl.Exclusive:
		n.Split = ExclusiveSplit
	case xpdl.Inclusive, xpdl.Complex:
		n.Split = InclusiveSplit
	case xpdl.EventBased:
		s.chooseEventSplit()
		return
	}
	if a.SplitCondition.Text != "" && len(n.Out) > 1 {
		s.warn("not-run", n.Pos, "the outgoing condition of the complex gateway %s is not evaluated; give each of its transitions a condition", s.name())
	}
	if n.Undecided = lacksConditions(n); n.Undecided {
		s.reportUndecided()
	}
}

func (s *step) chooseEventSplit() {
	n := s.last
	n.Split = EventSplit
	if i := slices.IndexFunc(n.Out, func(e *Edge) bool { return e.To.Kind != Catch }); i >= 0 {
		s.warn("undecided-choice", n.Pos, "the event gateway %s leads to %s, which does not wait for one event, so a person will be offered that exit; "+
			"make that a receive task, or an event with one trigger", s.name(), quote(n.Out[i].To.Label()))
	}
}

// lacksConditions reports whether following a choice's conditions to the letter would be a guess.
func lacksConditions(n *Node) bool {
	bare := func(e *Edge) bool { return e.Condition == nil && !e.Otherwise }
	switch {
	case len(n.Out) < 2:
		return false
	case n.Split == ExclusiveSplit: // only the last exit can do without: any other would hide those after it
		return slices.ContainsFunc(n.Out[:len(n.Out)-1], bare)
	case n.Split == InclusiveSplit: // beside real conditions, an exit with no label is one that is always taken
		return !slices.ContainsFunc(n.Out, func(e *Edge) bool { return e.Condition != nil }) ||
			slices.ContainsFunc(n.Out, func(e *Edge) bool { return bare(e) && e.Name != "" })
	}
	return false
}

func (s *step) reportUndecided() {
	gap := Gap{Kind: ChoiceGap, Key: s.key, Name: s.node.Label(), Pos: s.node.Pos}
	var bare []Exit
	for _, e := range s.last.Out {
		exit := Exit{Key: s.keyOf(e.ID), Name: e.Name, To: e.To.Label()}
		switch {
		case e.Otherwise:
			exit.Condition = "otherwise"
		case e.Condition != nil:
			exit.Condition = e.Condition.Text
		default:
			bare = append(bare, exit)
		}
		gap.Exits = append(gap.Exits, exit)
	}
	s.addGap(gap)
	first := append(bare, gap.Exits...)[0]
	s.warn("undecided-choice", gap.Pos, "the choice %s has no condition on %d of its %d exits, so a person will be asked to choose; "+
		"to decide it from data, write them in castile.yaml, starting with `conditions: {%s: ...}` for the exit to %s",
		s.name(), len(bare), len(gap.Exits), first.Key, quote(first.To))
}
