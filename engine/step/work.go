package step

import (
	"cmp"
	"slices"
	"strings"

	"castile/engine/model"
	"castile/value"
)

// A WorkItem is open Work with what a person needs in order to do it.
type WorkItem struct {
	Work
	Form *value.Type   // a record of the data fields that may be set
	Data *value.Object // the data of the process run that it is in, with any loop item
}

// WorkItem returns the open work with that number.
func (s *State) WorkItem(number int) (WorkItem, bool) {
	t := s.tickets[number]
	if t == nil || t.Work != number {
		return WorkItem{}, false
	}
	return WorkItem{Work: t.describeWork(), Form: t.form(), Data: t.visibleData()}, true
}

// offer asks a person to do t's task, or to decide its exit.
func (s *State) offer(t *token, p phase) {
	t.Phase, t.Work = p, s.issueTicket(t)
	s.emit(OpenWork{t.describeWork()})
}

func (t *token) describeWork() Work {
	work := Work{Number: t.Work, Process: t.frame.process.ID, Activity: t.Node, Name: t.node.Label(), Performer: t.spec.Performer}
	if t.Phase == deciding {
		work.Several = t.node.Split == model.InclusiveSplit || t.node.Split == model.AllSplit
		for _, e := range t.node.Out {
			work.Choices = append(work.Choices, Choice{Transition: e.ID, Name: choiceName(e)})
		}
	}
	return work
}

func choiceName(e *model.Edge) string { return cmp.Or(e.Name, e.To.Label()) }

func (t *token) form() *value.Type {
	return cmp.Or(t.spec.Form, &value.Type{Kind: value.RecordKind})
}

func (s *State) completeWork(cmd CompleteWork) error {
	t := s.tickets[cmd.Work]
	if t == nil || t.Work != cmd.Work {
		return reject(Gone, "instance %s has no open work %d", s.id, cmd.Work)
	}
	exits, err := t.chosenExits(cmd.Choose)
	if err != nil {
		return err
	}
	for name := range cmd.Data.All() {
		if t.form().Field(name) == nil {
			return reject(Invalid, "%s: %s does not let a person set this", name, t.node.Label())
		}
	}
	env, err := s.stage(t, cmd.Data)
	if err != nil {
		return err
	}

	s.log(t, Event{Kind: WorkCompleted, By: cmd.By})
	env.commit()
	s.stopListening(t)
	if t.Phase == deciding {
		s.depart(t, exits)
	} else {
		s.resume(t, ending)
	}
	return nil
}

// chosenExits returns the exits that a person named, in the order of the split.
func (t *token) chosenExits(names []string) ([]*model.Edge, error) {
	if t.Phase != deciding {
		if len(names) > 0 {
			return nil, reject(Invalid, "%s is a task, with no exit to choose", t.node.Label())
		}
		return nil, nil
	}
	choices, chosen := slices.Clone(t.node.Out), map[*model.Edge]bool{}
	var ids []string
	for _, e := range choices {
		ids = append(ids, e.ID)
	}
	for _, name := range names {
		matches := exitsCalled(choices, name)
		if len(matches) != 1 {
			return nil, reject(Invalid, "%q does not name one exit of %s; its exits are %s", name, t.node.Label(), listOf(ids))
		}
		chosen[matches[0]] = true
	}
	if len(chosen) == 0 {
		return nil, reject(Invalid, "%s needs a choice; its exits are %s", t.node.Label(), listOf(ids))
	}
	if len(chosen) > 1 && !t.describeWork().Several {
		return nil, reject(Invalid, "%s takes only one exit", t.node.Label())
	}
	return slices.DeleteFunc(choices, func(e *model.Edge) bool { return !chosen[e] }), nil
}

// exitsCalled returns the exit with that id, or else all with that name.
func exitsCalled(exits []*model.Edge, name string) []*model.Edge {
	var named []*model.Edge
	for _, e := range exits {
		if e.ID == name {
			return []*model.Edge{e}
		}
		if strings.EqualFold(choiceName(e), name) {
			named = append(named, e)
		}
	}
	return named
}

// listOf joins names for a message, cutting a long list short.
func listOf(names []string) string {
	const most = 10
	if len(names) > most {
		return strings.Join(names[:most], ", ") + " and others"
	}
	return strings.Join(names, ", ")
}
