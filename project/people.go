package project

import (
	"errors"
	"fmt"
	"maps"
	"net/mail"
	"slices"
	"strings"

	"castile/engine/model"
	"castile/expr"
	"castile/finding"
	"castile/project/internal/tree"
	"castile/value"
	"castile/xpdl"
)

// People is who starts a process, who looks after it and who does its steps.
// Its roles and users are only names: the organisation gives them meaning when a step is due.
type People struct {
	Start          []string // roles; with none, anyone with the right to start
	Administrators Administrators
	Steps          map[string]*HumanStep // by node id
	Tied           bool                  // it matters who did some step
}

// Administrators are told of a process's incidents.
type Administrators struct{ Roles, Users, Addresses []string }

// A HumanStep is a task or a decision for people.
type HumanStep struct {
	Activity   string // as ties name it
	Candidates []Candidate
	NotSameAs  []string // activities, whichever of the two named the other
	Remembered bool     // some step is tied to this one
	// Show is the data fields that it reads beside its form. Nil is all of them.
	Show []string
}

// A Candidate is one way of finding who may do a step. One field is set.
type Candidate struct {
	Role, User string
	Names      []string      // as drawn: the first that is a role, or else a user, counts
	Expression *expr.Program // gives such a name, or a list
	Initiator  bool
	SameAs     string // an activity
}

// DecodeYAML fills a struct from a file by the rules of castile.yaml, and reports what does not fit.
// A field of type finding.Pos gets its struct's place.
func DecodeYAML(file string, data []byte, target any) finding.List {
	root, findings := tree.Parse(file, data)
	if root != nil {
		(&tree.Decoder{File: file, Findings: &findings}).Decode(root, "", target)
	}
	return findings.Sorted()
}

// A performerRule is an entry under performers, as written.
type performerRule struct {
	Pos        finding.Pos
	Role, User []string
	Expression string
	Initiator  bool
	SameAs     string
	NotSameAs  []string
	Show       []string

	candidates []Candidate
	used       bool
}

// A staffing works out the People of one process.
type staffing struct {
	*config
	process *model.Process
	people  *People
	rules   map[string]*performerRule

	loopItems []string
}

// People returns the People of every process, by id. It needs only the project's Definition and Bundle.
func (p *Project) People() map[string]*People {
	root, _ := tree.Parse(ConfigFile, p.Bundle[ConfigFile])
	return newConfig(ConfigFile, root, new(finding.List)).people(p.Definition)
}

func (c *config) people(definition *model.Definition) map[string]*People {
	all := map[string]*People{}
	for _, process := range definition.Processes {
		s := &staffing{config: c, process: process, people: &People{Steps: map[string]*HumanStep{}}, rules: map[string]*performerRule{}}
		for _, node := range process.Nodes {
			if node.Loop != nil && node.Loop.Item != "" {
				s.loopItems = append(s.loopItems, node.Loop.Item)
			}
		}
		s.read(c.root.Get("processes", process.ID), tree.Join("processes", process.ID))
		s.staff(process.Body, nil)
		s.tie()
		s.checkRules()
		all[process.ID] = s.people
	}
	for _, entry := range c.section("processes") {
		if all[entry.Key] == nil {
			c.unknownName(c.Pos(entry, tree.Join("processes", entry.Key)), "there is no process %q%s; use a process's id",
				entry.Key, finding.Suggest(entry.Key, slices.Sorted(maps.Keys(all))))
		}
	}
	return all
}

func (c *config) unknownName(at finding.Pos, format string, args ...any) {
	c.Findings.Add(finding.Error, "unknown-name", at, format, args...)
}

func (s *staffing) read(n *tree.Node, path string) {
	var written struct {
		Start          []string
		Administrators Administrators
		Performers     *tree.Node
	}
	s.Decode(n, path, &written)
	s.people.Start, s.people.Administrators = written.Start, written.Administrators
	if written.Start != nil && len(written.Start) == 0 {
		s.Invalid(n.Get("start"), tree.Join(path, "start"), "names no role; name one, or remove it to admit everyone with the right to start")
	}
	for _, address := range written.Administrators.Addresses {
		if parsed, err := mail.ParseAddress(address); err != nil || parsed.Address != address || len(address) > 254 {
			s.Invalid(n.Get("administrators", "addresses"), tree.Join(path, "administrators.addresses"),
				"holds %q; write e-mail addresses such as ann@example.com", address)
		}
	}
	path = tree.Join(path, "performers")
	for _, entry := range s.Entries(written.Performers, path) {
		s.rules[entry.Key] = s.rule(entry, tree.Join(path, entry.Key))
	}
}

func (s *staffing) rule(n *tree.Node, path string) *performerRule {
	r := &performerRule{Pos: s.Pos(n, path)}
	if n.Kind == tree.Mapping {
		s.Decode(n, path, r)
	} else {
		s.Decode(n, path, &r.Role)
	}
	for _, role := range r.Role {
		r.candidates = append(r.candidates, Candidate{Role: role})
	}
	for _, user := range r.User {
		r.candidates = append(r.candidates, Candidate{User: user})
	}
	if r.Initiator {
		r.candidates = append(r.candidates, Candidate{Initiator: true})
	}
	if r.SameAs != "" {
		r.candidates = append(r.candidates, Candidate{SameAs: r.SameAs})
	}
	if r.Expression != "" {
		if program, err := s.naming(r.Expression); err != nil {
			s.Invalid(n.Get("expression"), tree.Join(path, "expression"), "is wrong: %v", err)
		} else {
			r.candidates = append(r.candidates, Candidate{Expression: program})
		}
	}
	if n.Empty() {
		s.Invalid(n, path, "is empty; name a role, or give one of role, user, expression, initiator, same_as and not_same_as")
	}
	if r.SameAs != "" && slices.Contains(r.NotSameAs, r.SameAs) {
		s.Invalid(n, path, "is both same_as and not_same_as %q; keep one", r.SameAs)
	}
	return r
}

// naming compiles an expression that gives names of roles or users.
func (s *staffing) naming(source string) (*expr.Program, error) {
	program, err := expr.Compile(source)
	if err != nil {
		return nil, err
	}
	result, mistakes := program.Check(s.typeOf)
	if len(mistakes) > 0 {
		if unknown, ok := errors.AsType[*expr.UnknownNameError](mistakes[0]); ok {
			return nil, fmt.Errorf("%q is no data field%s", unknown.Name, finding.Suggest(unknown.Name, s.fieldNames()))
		}
		return nil, mistakes[0]
	}
	if result != nil && result.Kind == value.ListKind {
		result = result.Item
	}
	return program, value.Fits(result, &value.Type{Kind: value.StringKind})
}

func (s *staffing) fieldNames() (names []string) {
	for _, field := range s.process.Fields {
		names = append(names, field.Name)
	}
	return names
}

// typeOf knows the data fields, and the items of loops.
func (s *staffing) typeOf(name string) (*value.Type, bool) {
	for _, field := range s.process.Fields {
		if field.Name == name {
			return field.Type, true
		}
	}
	return nil, slices.Contains(s.loopItems, name)
}

// staff adds a graph's steps. Hidden nodes belong to the activity around them.
func (s *staffing) staff(graph *model.Graph, around *model.Node) {
	for _, node := range graph.Nodes {
		drawn := node
		if node.Source == nil {
			drawn = around
		}
		if node.Body != nil {
			s.staff(node.Body, drawn)
		}
		if drawn != nil && (node.Kind == model.Human || node.Undecided) {
			s.people.Steps[node.ID] = s.step(node, drawn)
		}
	}
}

// step takes candidates from the rule for the activity, else for each participant, else for the lane.
func (s *staffing) step(node, drawn *model.Node) *HumanStep {
	activity := drawn.Source
	step := &HumanStep{Activity: drawn.ID, Show: s.drawnInputs(node, activity)}
	own := s.apply(step, drawn.ID)
	performers := activity.Performers
	if node.Performer != strings.Join(performers, ", ") && node.Performer != "" {
		performers = []string{node.Performer}
	}
	var ofLane []Candidate
	var laneNames []string
	for lane := activity.Lane; lane != nil; lane = lane.Parent {
		if len(performers) == 0 {
			performers = lane.Performers
		}
		if len(lane.Performers) > 0 && !slices.Equal(performers, lane.Performers) || len(lane.Performers) == 0 && len(activity.Performers) > 0 {
			continue // it has a performer of its own
		}
		laneNames = append(laneNames, lane.ID, lane.Name)
		if found := s.apply(step, lane.ID, lane.Name); ofLane == nil {
			ofLane = found
		}
	}
	for _, performer := range performers {
		step.Candidates = append(step.Candidates, s.participant(step, performer, ofLane, laneNames)...)
	}
	step.Candidates = firstOf(own, step.Candidates, ofLane, []Candidate{{Names: laneNames}})
	if step.Show != nil {
		step.Show = append(step.Show, s.loopItems...)
	}
	return step
}

func (s *staffing) participant(step *HumanStep, performer string, ofLane []Candidate, laneNames []string) []Candidate {
	names := []string{performer}
	participant := s.process.Source.Participant(performer)
	if participant != nil {
		names = append(names, participant.Name)
	}
	drawn := Candidate{Names: slices.Concat(names, laneNames)}
	if program, err := s.naming(performer); err == nil && participant == nil {
		drawn = Candidate{Expression: program}
	}
	return firstOf(s.apply(step, names...), ofLane, []Candidate{drawn})
}

func firstOf(choices ...[]Candidate) []Candidate {
	return choices[slices.IndexFunc(choices, func(candidates []Candidate) bool { return len(candidates) > 0 })]
}

// apply adds to a step what the rule under the first of the keys says, and returns its candidates.
func (s *staffing) apply(step *HumanStep, keys ...string) []Candidate {
	for _, key := range keys {
		if r := s.rules[key]; r != nil {
			r.used = true
			step.NotSameAs = append(step.NotSameAs, r.NotSameAs...)
			if r.Show != nil {
				step.Show = append(append([]string{}, step.Show...), r.Show...)
			}
			return r.candidates
		}
	}
	return nil
}

// drawnInputs returns what the activity's form and parameters read, or nil if nothing says what it needs.
func (s *staffing) drawnInputs(node *model.Node, activity *xpdl.Activity) (names []string) {
	if node.Kind == model.Human && node.Form != nil && len(node.Form.Fields) < len(s.process.Fields) {
		names = []string{}
	}
	for _, field := range activity.Form {
		names = append(names, field.ID)
	}
	for _, call := range activity.Calls {
		for _, argument := range call.Arguments {
			if program, err := expr.Compile(argument.Value.Text); err == nil {
				names = append(names, program.Reads()...)
			}
		}
	}
	return names
}

// tie marks the steps whose performers matter later, and makes "not the same person" hold whichever step comes first.
func (s *staffing) tie() {
	byActivity := map[string][]*HumanStep{}
	for _, step := range s.people.Steps {
		byActivity[step.Activity] = append(byActivity[step.Activity], step)
	}
	for _, step := range s.people.Steps {
		for _, candidate := range step.Candidates {
			for _, other := range byActivity[candidate.SameAs] {
				other.Remembered, s.people.Tied = true, true
			}
		}
		for _, activity := range step.NotSameAs {
			for _, other := range byActivity[activity] {
				step.Remembered, other.Remembered, s.people.Tied = true, true, true
				if !slices.Contains(other.NotSameAs, step.Activity) {
					other.NotSameAs = append(other.NotSameAs, step.Activity)
				}
			}
		}
	}
	for _, step := range s.people.Steps {
		step.NotSameAs = slices.Compact(slices.Sorted(slices.Values(step.NotSameAs)))
	}
}

func (s *staffing) checkRules() {
	var activities, keys []string
	for _, step := range s.people.Steps {
		activities = append(activities, step.Activity)
		for _, candidate := range step.Candidates {
			keys = append(keys, candidate.Names...)
		}
	}
	slices.Sort(activities)
	slices.Sort(keys)
	fields := s.fieldNames()
	for key, r := range s.rules {
		if !r.used {
			s.unknownName(r.Pos, "%q is no participant, lane or activity of a person's step in %s%s; correct or remove it",
				key, s.process.ID, finding.Suggest(key, slices.Concat(activities, keys)))
		}
		for _, activity := range append([]string{r.SameAs}, r.NotSameAs...) {
			if activity != "" && !slices.Contains(activities, activity) {
				s.unknownName(r.Pos, "%q is no step that a person does%s; use an activity's id", activity, finding.Suggest(activity, activities))
			}
		}
		for _, name := range r.Show {
			if !slices.Contains(fields, name) {
				s.unknownName(r.Pos, "show lists %q, which is no data field%s; correct it", name, finding.Suggest(name, fields))
			}
		}
	}
}
