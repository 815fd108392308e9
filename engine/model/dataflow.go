package model

import "iter"

// Formulas yields what the node evaluates between its join and its split, in the order that it does.
// A formula whose value is not stored comes with a nil Target. Edges, boundary events, the nodes of a Body
// and what a person sets through Form are left out. Value is never nil, though its Program may be.
func (n *Node) Formulas() iter.Seq[Assignment] {
	return func(yield func(Assignment) bool) {
		w := formulaWalk{yield: yield}
		w.assign(n.OnStart...)
		for _, d := range n.Deadlines {
			w.read(d.Timer.Formula)
		}
		loop := n.Loop
		if loop == nil {
			loop = &Loop{}
		}
		w.read(loop.Over)
		if loop.TestBefore {
			w.read(loop.While)
		}
		w.work(n)
		w.read(loop.Until, loop.FlowWhen)
		if loop.Collect != nil {
			w.assign(*loop.Collect)
		}
		if !loop.TestBefore {
			w.read(loop.While)
		}
		w.assign(n.OnEnd...)
	}
}

type formulaWalk struct {
	yield   func(Assignment) bool
	stopped bool
}

func (w *formulaWalk) assign(assignments ...Assignment) {
	for _, a := range assignments {
		w.stopped = w.stopped || a.Value != nil && !w.yield(a)
	}
}

func (w *formulaWalk) read(formulas ...*Formula) {
	for _, f := range formulas {
		w.assign(Assignment{Value: f})
	}
}

func (w *formulaWalk) work(n *Node) {
	w.read(n.Script)
	if call := n.Call; call != nil {
		w.read(call.Input, call.Headers)
		for _, e := range call.Errors {
			w.read(e.When, e.Message)
		}
		w.assign(call.Output...)
	}
	if subflow := n.Subflow; subflow != nil {
		w.read(subflow.Input)
		w.assign(subflow.Output...)
	}
	if t := n.Trigger; t != nil {
		if t.Timer != nil {
			w.read(t.Timer.Formula)
		}
		w.read(t.Key, t.Condition, t.Payload)
		w.assign(t.Output...)
	}
}
