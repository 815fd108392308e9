package soundness

import (
	"slices"
	"strings"

	"castile/engine/model"
)

// An arc is a place of the net, with one producer and one consumer.
type arc struct {
	id       int
	from, to *vertex
	origin   *model.Node   // the node just before to, as the modeller drew it
	trail    []*model.Node // one way through what was reduced into the arc
	covers   []*model.Node // all that was
}

// A vertex takes tokens by its join and gives them by any one of its outcomes.
type vertex struct {
	id       int
	node     *model.Node
	join     model.Join
	quorum   int
	cancels  bool
	halts    bool // takes every token of the graph with it
	splits   bool // its node's work is done
	in, out  []*arc
	outcomes []outcome
}

// An outcome marks all of always and any of optional.
type outcome struct {
	always, optional []*arc
	nonEmpty         bool // at least one arc is marked
}

type net struct {
	vertices []*vertex
	arcs     []*arc
	entry    *arc
	reduced  bool
	coarse   bool
}

func (n *net) vertex(node *model.Node) *vertex {
	v := &vertex{id: len(n.vertices), node: node}
	n.vertices = append(n.vertices, v)
	return v
}

func (n *net) connect(from, to *vertex) *arc {
	a := &arc{id: len(n.arcs), from: from, to: to, origin: from.node}
	n.arcs, from.out, to.in = append(n.arcs, a), append(from.out, a), append(to.in, a)
	return a
}

func only(arcs ...*arc) outcome { return outcome{always: arcs} }

// A builder gives each node a gate, which joins, and then a vertex that starts its work.
type builder struct {
	net
	gates, starts map[*model.Node]*vertex
}

func build(g *model.Graph) *net {
	b := &builder{gates: map[*model.Node]*vertex{}, starts: map[*model.Node]*vertex{}}
	source := b.vertex(nil)
	b.entry = b.connect(&vertex{}, source)
	for _, node := range g.Nodes {
		gate, start := b.vertex(node), b.vertex(node)
		gate.cancels, gate.outcomes = node.CancelRest, []outcome{only(b.connect(gate, start))}
		if len(node.In) > 1 {
			gate.join, gate.quorum = node.Join, min(node.Quorum, len(node.In))
		}
		b.gates[node], b.starts[node] = gate, start
	}
	var plain outcome
	for _, node := range g.Starts {
		plain.always = append(plain.always, b.connect(source, b.starts[node]))
	}
	source.outcomes = []outcome{plain}
	for _, node := range g.Triggered {
		source.outcomes = append(source.outcomes, only(b.connect(source, b.starts[node])))
	}
	for _, node := range g.Nodes {
		b.work(node)
	}
	return &b.net
}

// work adds what may happen beside the node, what may interrupt it, and its split.
func (b *builder) work(node *model.Node) {
	start, work, split := b.starts[node], b.vertex(node), b.vertex(node)
	begin, done := only(b.connect(start, work)), b.connect(work, split)
	work.outcomes = []outcome{only(done)}
	switch loop := node.Loop; {
	case loop == nil:
	case loop.FlowEach:
		work.outcomes = append(work.outcomes, only(done, done))
		if holds, known := constant(loop.FlowWhen); !holds || !known {
			work.outcomes = append(work.outcomes, outcome{})
		}
	case loop.While != nil && loop.Maximum <= 0:
		if holds, known := constant(loop.While); holds && known {
			work.outcomes = []outcome{only(b.connect(work, work))}
		}
	}
	handle := func(handler *vertex, interrupts, forks bool) {
		if interrupts {
			interrupted := b.connect(work, handler)
			work.outcomes = append(work.outcomes, only(interrupted))
			if loop := node.Loop; loop != nil && (loop.FlowEach || loop.FlowFirst) { // a token may have gone on by then
				work.outcomes = append(work.outcomes, only(done, interrupted))
			}
		}
		if forks {
			begin.optional = append(begin.optional, b.connect(start, handler))
		}
	}
	for _, boundary := range node.Boundaries {
		if !undoes(boundary) {
			handle(b.starts[boundary], boundary.Interrupting, !boundary.Interrupting)
		}
	}
	for _, edges := range handlers(node) {
		handler := b.vertex(node)
		handler.outcomes = []outcome{only(b.exits(handler, edges)...)}
		if node.Split == model.ExclusiveSplit {
			handler.outcomes = []outcome{only(handler.out[0])}
		}
		forks := forksTo(node, edges[0])
		handle(handler, !forks || edges[0].Exception == "" && mayFail(node), forks)
	}
	start.outcomes = []outcome{begin}
	split.splits, split.halts, split.outcomes = true, halts(node), b.choices(split, node)
}

func undoes(node *model.Node) bool {
	return node.AttachedTo != nil && node.Trigger != nil && node.Trigger.Kind == model.CompensationTrigger
}

func halts(node *model.Node) bool {
	ends := []model.TriggerKind{model.TerminateTrigger, model.ErrorTrigger, model.CancelTrigger}
	return node.Kind == model.Throw && node.Trigger != nil && len(node.Out) == 0 && slices.Contains(ends, node.Trigger.Kind)
}

// handlers groups the exception edges that say the same, since those are taken together.
func handlers(node *model.Node) (groups [][]*model.Edge) {
	for _, e := range node.Exceptions {
		i := slices.IndexFunc(groups, func(group []*model.Edge) bool {
			return group[0].Exception == e.Exception && group[0].Otherwise == e.Otherwise && group[0].Condition == nil && e.Condition == nil
		})
		if i < 0 {
			groups = append(groups, []*model.Edge{e})
		} else {
			groups[i] = append(groups[i], e)
		}
	}
	return groups
}

// forksTo reports whether a deadline that lets the node go on may take the exception edge.
func forksTo(node *model.Node, e *model.Edge) bool {
	return slices.ContainsFunc(node.Deadlines, func(d *model.Deadline) bool {
		names := func(e *model.Edge) bool { return strings.EqualFold(e.Exception, d.Exception) }
		return !d.Interrupting && (names(e) || e.Exception == "" && !slices.ContainsFunc(node.Exceptions, names))
	})
}

func mayFail(node *model.Node) bool {
	return node.Kind != model.Human || slices.ContainsFunc(node.Deadlines, func(d *model.Deadline) bool { return d.Interrupting })
}

func (b *builder) exits(from *vertex, edges []*model.Edge) (arcs []*arc) {
	for _, e := range edges {
		arcs = append(arcs, b.connect(from, b.gates[e.To]))
	}
	return arcs
}
