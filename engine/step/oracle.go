package step

import (
	"castile/engine/model"
	"castile/value"
)

// An Oracle has the last word on routing, so that a rehearsal can go on where data cannot decide.
// A served instance has none.
type Oracle interface {
	// Exits returns the exits to take. The conditions chose taken, and those of unknown could not be evaluated.
	Exits(at Fork, taken, unknown []*model.Edge) []*model.Edge
	// Repeat says whether a standard loop has another round, which its condition and maximum allow.
	Repeat(at Fork) bool
}

// A Fork is a token's visit to a place where conditions decide.
type Fork struct {
	Node  *model.Node
	Run   int           // the same on every visit within one run of a graph, or of a standard loop
	Depth int           // of subflows
	Read  *value.Object // what the conditions read
	Data  *value.Object // every data field
}

// SetOracle hands routing to o. It is not stored with the state.
func (s *State) SetOracle(o Oracle) { s.oracle = o }

func (e *env) fork() Fork {
	t := e.token
	return Fork{Node: t.node, Run: t.Parent, Depth: t.frame.depth, Read: e.read, Data: t.frame.data()}
}
