package soundness

import (
	"math/big"

	"castile/engine/model"
	"castile/finding"
)

// A flow finds the fields that may have been written on some way to each node. Sets of fields are bits by Field.Index.
type flow struct {
	fields   map[string]*model.Field
	all      *big.Int
	before   map[*model.Node]*big.Int
	queue    []*model.Node
	findings *finding.List // nil until the sets are final
	warned   map[*model.Field]bool
}

// readsBeforeWrites warns where a field is read although no way there writes it.
func readsBeforeWrites(findings *finding.List, p *model.Process) {
	f := &flow{fields: map[string]*model.Field{}, all: new(big.Int), before: map[*model.Node]*big.Int{}, warned: map[*model.Field]bool{}}
	given := new(big.Int)
	for _, field := range p.Fields {
		f.fields[field.Name] = field
		f.all.SetBit(f.all, field.Index, 1)
		if field.Mode&model.In != 0 || field.Initial != nil {
			given.SetBit(given, field.Index, 1)
		}
	}
	f.reach(given, p.Body.Starts...)
	f.reach(given, p.Body.Triggered...)
	for ; len(f.queue) > 0; f.queue = f.queue[1:] {
		f.visit(f.queue[0])
	}
	f.findings = findings
	for _, node := range p.Nodes {
		if f.before[node] != nil {
			f.visit(node)
		}
	}
}

func (f *flow) reach(written *big.Int, nodes ...*model.Node) {
	for _, node := range nodes {
		old, merged := f.before[node], new(big.Int).Set(written)
		if old == nil || merged.Or(merged, old).Cmp(old) != 0 {
			f.before[node], f.queue = merged, append(f.queue, node)
		}
	}
}

func (f *flow) visit(node *model.Node) {
	written := new(big.Int).Set(f.before[node])
	f.writesOf(node, written, false)
	for a := range node.Formulas() {
		f.evaluate(node, a, written)
	}
	if node.Body != nil {
		f.reach(written, node.Body.Starts...)
	}
	f.writesOf(node, written, true)
	f.reach(written, node.Boundaries...)
	for _, edges := range [][]*model.Edge{node.Out, node.Exceptions} {
		for _, e := range edges {
			onward := new(big.Int).Set(written)
			f.evaluate(node, model.Assignment{Value: e.Condition}, onward)
			for _, a := range e.Assign {
				f.evaluate(node, a, onward)
			}
			f.reach(onward, e.To)
		}
	}
}

// writesOf adds what a person or an unknown program may write, and once the work is done all that the node and its body do.
func (f *flow) writesOf(node *model.Node, written *big.Int, done bool) {
	if node.Kind == model.Unbound || node.Script != nil && node.Script.Program == nil {
		written.Set(f.all)
	}
	if node.Form != nil {
		for _, field := range node.Form.Fields {
			f.write(written, field.Name)
		}
	}
	if !done && node.Loop == nil {
		return
	}
	for a := range node.Formulas() {
		f.store(a, written)
	}
	if node.Body == nil {
		return
	}
	for _, inner := range node.Body.Nodes {
		f.writesOf(inner, written, true)
		for _, e := range inner.In {
			for _, a := range e.Assign {
				f.store(a, written)
			}
		}
	}
}

func (f *flow) evaluate(node *model.Node, a model.Assignment, written *big.Int) {
	if f.findings != nil && a.Value != nil && a.Value.Program != nil {
		for _, name := range a.Value.Program.Reads() {
			if field := f.fields[name]; field != nil && written.Bit(field.Index) == 0 && !f.warned[field] {
				f.warned[field] = true
				f.findings.Add(finding.Warning, "read-before-write", at(node),
					"%q reads %s before anything writes it; give it an initial value, make it an IN parameter, or set it in an earlier step",
					node.Label(), name)
			}
		}
	}
	f.store(a, written)
}

func (f *flow) store(a model.Assignment, written *big.Int) {
	if a.Target != nil {
		f.write(written, a.Target.Root())
	}
	if a.Value != nil && a.Value.Program != nil {
		f.write(written, a.Value.Program.Writes()...)
	}
}

func (f *flow) write(written *big.Int, names ...string) {
	for _, name := range names {
		if field := f.fields[name]; field != nil {
			written.SetBit(written, field.Index, 1)
		}
	}
}
