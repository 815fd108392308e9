package people

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"castile/engine/step"
	"castile/expr"
	"castile/people/org"
	"castile/people/worklist"
	"castile/project"
	"castile/value"
)

// open adds the item for a piece of work, unless the same step has closed it again.
func (r *record) open(number int) {
	work, stillOpen := r.State.WorkItem(number)
	if !stillOpen {
		return
	}
	human, chart := r.humanStep(work.Process, work.Activity), r.office.Worklist.Chart()
	item := worklist.Item{
		Entry: worklist.Entry{Instance: r.Instance.ID, Number: number, Process: work.Process, Activity: work.Activity,
			Name: work.Name, Performer: work.Performer, OpenedAt: r.At, Ties: ties(work.Process, human)},
		Detail: worklist.Detail{Form: worklist.Form{Type: work.Form}, Data: needed(work, human, chart), Choices: work.Choices, Several: work.Several},
	}
	o := offer{&item.Entry, chart, r.Instance.StartedBy, dataEnv{work.Data, r.At}}
	o.toAll(human.Candidates)
	write, err := worklist.Add(item)
	if err != nil {
		panic(err) // only a type that JSON cannot hold could cause it; the engine then undoes the step
	}
	r.writes, r.listed = append(r.writes, write), true
}

func ties(process string, human *project.HumanStep) (t worklist.Ties) {
	for _, candidate := range human.Candidates {
		if candidate.SameAs != "" {
			t.SameAs = append(t.SameAs, stepName(process, candidate.SameAs))
		}
	}
	for _, activity := range human.NotSameAs {
		t.NotSameAs = append(t.NotSameAs, stepName(process, activity))
	}
	if t.SameAs != nil || t.NotSameAs != nil {
		t.Step, t.Pending = stepName(process, human.Activity), true
	}
	return t
}

// needed returns the part of the data that a step sets or reads. If nothing says which that is, it is all of it
// only while there are no task domains to keep apart.
func needed(work step.WorkItem, human *project.HumanStep, chart *org.Chart) *value.Object {
	if human.Show == nil {
		if len(chart.Domains()) > 0 {
			return value.NewObject(0)
		}
		return work.Data
	}
	data := value.NewObject(len(human.Show))
	for name, v := range work.Data.All() {
		if work.Form.Field(name) != nil || slices.Contains(human.Show, name) {
			data.Set(name, v)
		}
	}
	return data
}

// An offer finds an item's candidates in the organisation as it is when the item is due.
type offer struct {
	*worklist.Entry
	chart     *org.Chart
	initiator string
	env       expr.Env
}

func (o offer) toAll(candidates []project.Candidate) {
	var problems []string
	for _, candidate := range candidates {
		if problem := o.to(candidate); problem != "" {
			problems = append(problems, problem)
		}
	}
	if len(o.Roles) == 0 && len(o.Users) == 0 && !o.chart.Flat() {
		o.Problem = strings.Join(problems, "; ")
		for _, c := range candidates {
			o.Sought = append(append(o.Sought, c.Role, c.User), c.Names...)
		}
		o.Sought = slices.DeleteFunc(o.Sought, func(name string) bool { return name == "" })
	}
}

// to returns why a candidate is nobody, if so.
func (o offer) to(c project.Candidate) (problem string) {
	switch {
	case c.Role != "":
		return unless(o.OfferToRole(o.chart, c.Role), "there is no role %q", c.Role)
	case c.User != "":
		return unless(o.OfferToUser(o.chart, c.User), "no user called %q has the right to work", c.User)
	case c.Initiator:
		return unless(o.OfferToUser(o.chart, o.initiator), "its initiator %q lacks the right to work", o.initiator)
	case c.Expression != nil:
		return o.toValueOf(c.Expression)
	case c.SameAs != "":
		return ""
	}
	names := slices.DeleteFunc(slices.Clone(c.Names), func(name string) bool { return name == "" })
	if len(names) == 0 {
		return "the process names no performer for it"
	}
	// Without an organisation, a name that happens to be a user's does not keep the others out.
	return unless(o.chart.Flat() || o.OfferToFirst(o.chart, names...), "no role or user is called any of %q", names)
}

// toValueOf keeps the process's data out of the problem, which all who see the item can read.
func (o offer) toValueOf(program *expr.Program) (problem string) {
	v, err := program.Eval(o.env)
	if err != nil {
		return program.Source() + " cannot be evaluated on the instance's data"
	}
	names, isList := v.(value.List)
	if !isList {
		names = value.List{v}
	}
	for _, name := range names {
		if text, ok := value.Text(name); ok {
			o.OfferToFirst(o.chart, text)
		}
	}
	return unless(len(o.Roles)+len(o.Users) > 0, "%s names no role or user", program.Source())
}

func unless(ok bool, format string, args ...any) string {
	if ok {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

type dataEnv struct {
	data *value.Object
	now  time.Time
}

func (e dataEnv) Lookup(name string) (value.Value, bool) { return e.data.Get(name), true }
func (e dataEnv) Now() time.Time                         { return e.now }
