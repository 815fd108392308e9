package step

import (
	"cmp"
	"maps"
	"slices"

	"castile/engine/model"
	"castile/value"
)

// A role says what a token stands for. Roles and phases are stored, so their names never change.
type role string

const (
	asScope    role = "scope"    // a run of a process, a block or a compensation; its children are activities
	asActivity role = "activity" // one visit to a node, from its join to its split
	asRun      role = "run"      // one round of its parent's loop
	asWatcher  role = "watcher"  // a boundary event of its parent, or one exit of an event-based gateway
	asDeadline role = "deadline" // a deadline of its parent
	asArrival  role = "arrival"  // a token on an incoming edge of a join
	asResult   role = "result"   // what one run of a multi-instance loop collected
	asUndo     role = "undo"     // a completed run that can be compensated; a subflow's has its data, and undos of its own
	asOrphan   role = "orphan"   // a call that may have been sent for a step that is gone
)

// A phase says what a token does next. Each is done whole or not at all, so a retry resumes at the one that failed.
type phase string

const (
	opening      phase = "opening"      // give the data fields their initial values and start the graph
	crossing     phase = "crossing"     // run a transition's assignments
	starting     phase = "starting"     // run the assignments at the start
	expanding    phase = "expanding"    // start the runs of a multi-instance loop
	repeating    phase = "repeating"    // test whether a standard loop has this round
	working      phase = "working"      // do what the node's kind says
	checking     phase = "checking"     // test a conditional event
	compensating phase = "compensating" // undo the next completed run
	inquiring    phase = "inquiring"    // read the reply to a look-up
	judging      phase = "judging"      // look for a business error in the reply
	mapping      phase = "mapping"      // store the reply
	collecting   phase = "collecting"   // store the results of a multi-instance loop
	ending       phase = "ending"       // run the assignments at the end
	leaving      phase = "leaving"      // choose the exits
	raising      phase = "raising"      // find the path for an exception

	// In the rest, something else must move the token.
	waiting  phase = "waiting"  // for a call, a person, a message, a timer, a join or its children
	watching phase = "watching" // for data to change
	deciding phase = "deciding" // for a person to choose the exit
	racing   phase = "racing"   // for an event to choose it
	spent    phase = "spent"    // an arrival that a quorum join has counted
)

func (p phase) passive() bool {
	return p == waiting || p == watching || p == deciding || p == racing || p == spent
}

// A record is what is stored of a token. Whoever changes one calls touch.
type record struct {
	ID     int     `json:"id"`
	Parent int     `json:"parent,omitzero"`
	Role   role    `json:"role"`
	Phase  phase   `json:"phase"`
	Since  instant `json:"since"`

	Process string `json:"process,omitzero"` // set where a frame begins: the scope of a process, its undo, or an orphan
	Version int64  `json:"version,omitzero"` // of that frame
	Node    string `json:"node,omitzero"`
	Edge    string `json:"edge,omitzero"`
	Adopts  int64  `json:"adopts,omitzero"` // the version whose binding it uses, if not its frame's

	Begun bool `json:"begun,omitzero"` // the history is owed an ActivityEnded
	Held  bool `json:"held,omitzero"`  // it could move, but for a limit or an unsettled call
	Fired bool `json:"fired,omitzero"` // its trigger has already happened
	Fatal bool `json:"fatal,omitzero"` // with no path for Fault, the instance fails
	Forks bool `json:"forks,omitzero"` // a deadline that leaves its activity running
	Left  bool `json:"left,omitzero"`  // its loop's first run has sent the token on

	Due      instant   `json:"due,omitzero"`
	Wait     int       `json:"wait,omitzero"`
	Work     int       `json:"work,omitzero"`
	Incident *incident `json:"incident,omitzero"`
	Call     *call     `json:"call,omitzero"`

	Reply   value.Value   `json:"reply,omitzero"` // or a message, a process's input, a collected result
	Headers *value.Object `json:"headers,omitzero"`
	Fault   *fault        `json:"fault,omitzero"`  // being raised; on a process's scope, the last one caught
	Locals  *value.Object `json:"locals,omitzero"` // names that it and its descendants can read

	Round  int        `json:"round,omitzero"`  // of a run or its result; which deadline it is; how often a cycle has fired
	Rounds int        `json:"rounds,omitzero"` // of a sequential multi-instance loop
	Items  value.List `json:"items,omitzero"`  // likewise, if it is over a list
	Within string     `json:"within,omitzero"` // the node of its scope that an undo is, or is inside
}

// A token is one node of the tree that makes up an instance. Removing it removes all below it.
type token struct {
	record
	frame *frame
	node  *model.Node // its place in the graph
	spec  *model.Node // what it does there: node, or its namesake in an adopted version
	edge  *model.Edge

	parent      *token
	first, last *token // live children, oldest first
	prev, next  *token
	runs        int      // children that are runs
	kept        []*token // results or undos, oldest first
	joins       []*join  // of a scope, in node order

	timerSlot int // in State.timers, while Due is set
	gone      bool
	changed   bool // it is in State.changed
	stored    bool // some earlier change holds it
	unstable  bool // it is in State.unstable
}

// add makes a token below parent, at node if that is not nil.
func (s *State) add(parent *token, r role, p phase, node *model.Node) *token {
	s.LastToken++
	t := &token{frame: parent.frame, node: node, spec: node}
	t.ID, t.Parent, t.Role, t.Phase, t.Since = s.LastToken, parent.ID, r, p, instantOf(s.now)
	if node != nil {
		t.Node = node.ID
		s.applyAdoption(t)
	}
	s.link(parent, t)
	s.touch(t)
	return t
}

// launch adds a token that can move at once.
func (s *State) launch(parent *token, r role, p phase, node *model.Node) *token {
	t := s.add(parent, r, p, node)
	s.agenda = append(s.agenda, t)
	return t
}

// resume sets a waiting token moving again.
func (s *State) resume(t *token, p phase) {
	t.Phase = p
	s.touch(t)
	s.agenda = append(s.agenda, t)
}

func (t *token) setEdge(e *model.Edge) { t.edge, t.Edge = e, e.ID }

func (s *State) touch(t *token) {
	if !t.changed {
		t.changed = true
		s.changed = append(s.changed, t)
	}
}

// link puts t in the tree. An arrival is left for its join to hold.
func (s *State) link(parent, t *token) {
	s.tokens[t.ID], t.parent = t, parent
	switch t.Role {
	case asArrival:
		return
	case asResult, asUndo:
		parent.kept = append(parent.kept, t)
		return
	case asRun:
		parent.runs++
	}
	if t.prev = parent.last; t.prev != nil {
		t.prev.next = t
	} else {
		parent.first = t
	}
	parent.last = t
}

// unlink takes t off its parent's live children. Whoever holds any other token lets go of it themselves.
func (t *token) unlink() {
	switch t.Role {
	case asArrival, asResult, asUndo:
		return
	case asRun:
		t.parent.runs--
	}
	if t.prev != nil {
		t.prev.next = t.next
	} else {
		t.parent.first = t.next
	}
	if t.next != nil {
		t.next.prev = t.prev
	} else {
		t.parent.last = t.prev
	}
	t.prev, t.next = nil, nil
}

// remove ends t and all below it, and takes back whatever they had asked for.
func (s *State) remove(t *token) {
	s.clear(t)
	s.endActivity(t, "terminated")
	s.dropCall(t)
	s.closeIncident(t, Event{})
	s.stopListening(t)
	t.unlink()
	t.gone = true
	delete(s.tokens, t.ID)
	s.touch(t)
	s.destabilize(t.parent)
}

// clear removes all below t.
func (s *State) clear(t *token) {
	for t.first != nil {
		s.remove(t.first)
	}
	for _, j := range t.joins {
		s.removeAll(j.arrivals())
	}
	s.removeAll(t.kept)
	t.joins, t.kept = nil, nil
}

func (s *State) removeAll(tokens []*token) {
	for _, t := range tokens {
		s.remove(t)
	}
}

// children returns a copy of t's live children, so that the caller may remove them.
func (t *token) children() []*token {
	var all []*token
	for child := t.first; child != nil; child = child.next {
		all = append(all, child)
	}
	return all
}

// allTokens returns the tokens oldest first, and so parents before their children.
func (s *State) allTokens() []*token { return slices.SortedFunc(maps.Values(s.tokens), byAge) }

func byAge(a, b *token) int { return cmp.Compare(a.ID, b.ID) }
