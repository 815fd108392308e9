// Package rehearsal takes a process through the real step function with nothing behind it:
// no services, people or clock. It shows what an export would do before any of it is bound.
package rehearsal

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"castile/engine/model"
	"castile/engine/step"
	"castile/task"
	"castile/value"
)

// Limits of one rehearsal, which keep a process with no way out from running for ever.
const (
	maxCommands  = 50_000
	maxInstances = 1_000
)

// epoch is where the virtual clock starts: a Monday morning.
var epoch = time.Date(2027, time.January, 4, 9, 0, 0, 0, time.UTC)

// Options says what to rehearse. The same options give the same report.
type Options struct {
	Process string
	Input   *value.Object // parameters that it lacks get sample values
	Seed    int64
	// Answer stands for the services. If it is nil, every call is carried out and has no reply.
	Answer func(*task.Call) task.Outcome
}

// An Instance is one instance as a rehearsal left it.
type Instance struct {
	ID     string
	State  *step.State
	Events []step.Event
}

// A Report is the outcome of one rehearsal.
type Report struct {
	Instance
	Spawned []Instance // asynchronous subflows and what messages and signals started, oldest first
	Notes   []string   // where the rehearsal decided in place of the data, and why it stopped early if it did
	Err     error      // why the instance could not start: an unknown process, or input that does not fit
}

// Run rehearses one instance, preferring the normal path: work is done in time, and nothing fails unless Answer says so.
func Run(def *model.Definition, options Options) Report { return run(def, options, false) }

// A stage is one rehearsal under way.
type stage struct {
	def     *model.Definition
	options Options
	explore bool // vary people's input, and take exception paths too
	random  *rand.Rand
	now     time.Time

	actors []*actor
	cues   []*cue         // what the instances have asked for, oldest first
	mail   []step.Publish // messages that no instance waits for yet
	played map[*model.Node]int
	nodes  map[[2]string]*model.Node
	blocks map[*model.Graph]*model.Node // by their bodies
	hints  map[*model.Process]hints
	notes  []string
	noted  map[string]bool
}

// An actor is an instance on the stage.
type actor struct {
	Instance
	open map[int]*cue // by the number of the wait, work or incident
}

func run(def *model.Definition, options Options, explore bool) Report {
	s := &stage{
		def: def, options: options, explore: explore, now: epoch,
		random: rand.New(rand.NewPCG(uint64(options.Seed), 0)),
		played: map[*model.Node]int{}, nodes: map[[2]string]*model.Node{},
		hints: map[*model.Process]hints{}, blocks: map[*model.Graph]*model.Node{}, noted: map[string]bool{},
	}
	for _, process := range def.Processes {
		for _, node := range process.Nodes {
			s.nodes[[2]string{process.ID, node.ID}] = node
			if node.Body != nil {
				s.blocks[node.Body] = node
			}
		}
	}
	process := def.Process(options.Process)
	if process == nil {
		return Report{Err: fmt.Errorf("there is no process %q", options.Process)}
	}
	if err := s.start(s.opening(process), ""); err != nil {
		return Report{Err: err}
	}
	for commands := 0; s.next(); commands++ {
		if commands == maxCommands {
			s.note("stopped after %d waits; the process may have no way to end", maxCommands)
			break
		}
	}
	report := Report{Instance: s.actors[0].Instance, Notes: s.notes}
	for _, spawned := range s.actors[1:] {
		report.Spawned = append(report.Spawned, spawned.Instance)
	}
	return report
}

// opening returns the Start, which may be by a triggered start event when exploring.
func (s *stage) opening(process *model.Process) step.Start {
	start := step.Start{Process: process.ID, Input: s.input(process)}
	if triggered := process.Body.Triggered; s.explore {
		if i := s.random.IntN(len(triggered) + 1); i < len(triggered) {
			start.Event = triggered[i].ID
		}
	}
	return start
}

// Definition implements step.Definitions.
func (s *stage) Definition(int64) (*model.Definition, error) { return s.def, nil }

// start makes up an id if it is given none.
func (s *stage) start(start step.Start, id string) error {
	if len(s.actors) == maxInstances {
		return fmt.Errorf("the rehearsal has started %d instances already", maxInstances)
	}
	a := &actor{open: map[int]*cue{}}
	if a.ID = "rehearsal"; len(s.actors) > 0 {
		a.ID += "-" + strconv.Itoa(len(s.actors)+1)
	}
	a.ID = cmp.Or(id, a.ID)
	a.State = step.New(s, 1, a.ID, step.Limits{})
	a.State.SetOracle(newOracle(s))
	s.actors = append(s.actors, a)
	return s.apply(a, start)
}

func (s *stage) apply(a *actor, cmd step.Command) error {
	result, err := a.State.Apply(cmd, s.now)
	a.Events = append(a.Events, result.Events...)
	for _, effect := range result.Effects {
		s.receive(a, effect)
	}
	return err
}

// play applies a command that should fit. If it does not, the instance stays where it is, with a note.
func (s *stage) play(a *actor, cmd step.Command) {
	if err := s.apply(a, cmd); err != nil {
		s.note("could not go on: %v", err)
	}
}

// next does one thing for the instances, and reports whether there was any to do.
func (s *stage) next() bool {
	s.cues = slices.DeleteFunc(s.cues, func(c *cue) bool { return c.over })
	for _, rank := range []rank{prompt, expected} {
		if c := s.pick(rank); c != nil {
			s.answer(c)
			return true
		}
	}
	if s.jump() {
		return true
	}
	c := s.pick(reluctant)
	if c != nil {
		s.answer(c)
	}
	return c != nil
}

// jump moves the clock to the earliest timer and fires it, if there is one.
func (s *stage) jump() bool {
	var first *actor
	var earliest time.Time
	for _, a := range s.actors {
		if due, ok := a.State.NextWake(); ok && (first == nil || due.Before(earliest)) {
			first, earliest = a, due
		}
	}
	if first == nil {
		return false
	}
	if earliest.After(s.now) {
		s.now = earliest
	}
	s.play(first, step.Wake{})
	return true
}

// note adds to the report, unless it already says so.
func (s *stage) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !s.noted[text] {
		s.noted[text] = true
		s.notes = append(s.notes, text)
	}
}

// sometimes is true for one call in n when exploring, and never otherwise.
func (s *stage) sometimes(n int) bool { return s.explore && s.random.IntN(n) == 0 }

func oneOf[T any](random *rand.Rand, options []T) T { return options[random.IntN(len(options))] }
