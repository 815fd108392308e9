package step

import (
	"cmp"
	"slices"

	"castile/engine/model"
)

// An adoption makes one step use the binding and conditions of another version.
type adoption struct {
	Process string `json:"process"`
	Node    string `json:"node"`
	Version int64  `json:"version"`
	spec    *model.Node
}

// findAdoption returns the namesake of t's node in a version, if it can stand in for it.
func (s *State) findAdoption(t *token, version int64) (*model.Node, error) {
	if version == 0 {
		return nil, nil
	}
	if t.node == nil || t.Role == asOrphan {
		return nil, reject(Invalid, "this incident is not at a step, so it cannot adopt another version")
	}
	if t.Phase == inquiring {
		return nil, reject(Invalid, "the reply to a look-up has yet to be read, so retry without adopting another version")
	}
	spec, err := s.nodeIn(version, t.frame.process.ID, t.Node)
	if err != nil {
		return nil, err
	}
	if shapeOf(spec) != shapeOf(t.node) {
		return nil, reject(Invalid, "in version %d, %s is another kind of block, event or loop, so it cannot be adopted", version, t.node.Label())
	}
	return spec, nil
}

func (s *State) nodeIn(version int64, process, id string) (*model.Node, error) {
	def, err := s.definition(version)
	if err != nil {
		return nil, err
	}
	if p := def.Process(process); p != nil {
		if node := nodeByID(p.Nodes, id); node != nil {
			return node, nil
		}
	}
	return nil, reject(Invalid, "version %d has no step %s/%s", version, process, id)
}

// A shape is what tokens that are already under way rely on, and so what an adoption must keep.
type shape struct {
	block, loop, multiple bool
	trigger               model.TriggerKind
}

func shapeOf(n *model.Node) shape {
	sh := shape{block: n.Kind == model.Block, loop: n.Loop != nil, multiple: n.Loop != nil && n.Loop.Over != nil}
	if n.Trigger != nil {
		sh.trigger = n.Trigger.Kind
	}
	return sh
}

// adopt points t, and every later run of its step, at spec. Other runs that are under way keep what they began with.
func (s *State) adopt(t *token, version int64, spec *model.Node) {
	process := t.frame.process.ID
	s.Adopted = slices.DeleteFunc(s.Adopted, func(a adoption) bool { return a.Process == process && a.Node == t.Node })
	s.Adopted = append(s.Adopted, adoption{process, t.Node, version, spec})
	s.applyAdoption(t)
	if t.Role == asRun {
		s.applyAdoption(t.parent)
		s.touch(t.parent)
	}
}

func (s *State) applyAdoption(t *token) {
	for _, a := range s.Adopted {
		if a.Node == t.Node && a.Process == t.frame.process.ID && shapeOf(a.spec) == shapeOf(t.node) {
			t.Adopts, t.spec = a.Version, a.spec
		}
	}
}

func (t *token) specVersion() int64 { return cmp.Or(t.Adopts, t.frame.scope.Version) }

// specOf returns the edge whose condition and assignments t uses for e.
func (s *State) specOf(t *token, e *model.Edge) *model.Edge { return s.specIn(t.Adopts, t.frame, e) }

// specIn returns e's namesake in an adopted version, or e if there is none.
func (s *State) specIn(version int64, f *frame, e *model.Edge) *model.Edge {
	if version == 0 {
		return e
	}
	if process := s.versions[version].Process(f.process.ID); process != nil {
		for _, namesake := range process.Edges {
			if namesake.ID == e.ID {
				return namesake
			}
		}
	}
	return e
}
