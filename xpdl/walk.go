package xpdl

import (
	"iter"
	"slices"
)

// activities yields those of the process and of its activity sets.
func (p *Process) activities() iter.Seq[*Activity] {
	return func(yield func(*Activity) bool) {
		for _, flow := range p.Flows() {
			for _, a := range flow.Activities {
				if !yield(a) {
					return
				}
			}
		}
	}
}

// activities yields every activity in the file, with its process.
func (p *Package) activities() iter.Seq2[*Process, *Activity] {
	return func(yield func(*Process, *Activity) bool) {
		for _, process := range p.Processes {
			for a := range process.activities() {
				if !yield(process, a) {
					return
				}
			}
		}
	}
}

// applications returns every application that the file declares.
func (p *Package) applications() []*Application {
	all := slices.Clone(p.Applications)
	for _, process := range p.Processes {
		all = append(all, process.Applications...)
	}
	return all
}

// fields returns the data fields and parameters of the package and its processes.
func (p *Package) fields() []*Field {
	all := slices.Clone(p.Fields)
	for _, process := range p.Processes {
		all = append(append(all, process.Parameters...), process.Fields...)
	}
	return all
}

// normalExits returns the exits that no exception leads along.
func (a *Activity) normalExits() []*Transition {
	return slices.DeleteFunc(slices.Clone(a.Out), func(t *Transition) bool { return t.Type == Exception || t.Type == DefaultException })
}

// exprs returns the expressions of an activity and of its exits.
func (a *Activity) exprs() []*Expr {
	exprs := append(assignmentExprs(a.Assignments), &a.Script, &a.JoinCondition, &a.SplitCondition)
	for _, t := range a.Out {
		exprs = append(append(exprs, &t.Condition), assignmentExprs(t.Assignments)...)
	}
	for i := range a.Deadlines {
		exprs = append(exprs, &a.Deadlines[i].When)
	}
	if a.Loop != nil {
		exprs = append(exprs, &a.Loop.Condition, &a.Loop.Over, &a.Loop.Until)
	}
	messages := []*Message{a.Request, a.Reply}
	if a.Event != nil {
		for _, t := range a.Event.Triggers {
			exprs, messages = append(exprs, &t.Time, &t.Condition), append(messages, t.Message)
		}
	}
	for _, m := range messages {
		if m != nil {
			exprs = append(exprs, argumentExprs(m.Arguments)...)
		}
	}
	for _, call := range a.Calls {
		exprs = append(exprs, argumentExprs(call.Arguments)...)
	}
	if a.Subflow != nil {
		exprs = append(exprs, argumentExprs(a.Subflow.Arguments)...)
	}
	return exprs
}

func assignmentExprs(assignments []Assignment) []*Expr {
	var exprs []*Expr
	for i := range assignments {
		exprs = append(exprs, &assignments[i].Target, &assignments[i].Value)
	}
	return exprs
}

func argumentExprs(arguments []Argument) []*Expr {
	var exprs []*Expr
	for i := range arguments {
		exprs = append(exprs, &arguments[i].Value)
	}
	return exprs
}
