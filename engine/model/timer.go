package model

import (
	"errors"
	"fmt"
	"time"

	"castile/expr"
	"castile/finding"
	"castile/value"
)

// A Timer says when a deadline or timer event fires. Its time is an ISO 8601 duration, date or cycle such as R3/PT1H,
// prose such as "3 days", or a number in the process's unit, written as it is or given by a formula.
type Timer struct {
	Pos finding.Pos
	// Formula is nil if the time is written as it is. If that cannot be read, Formula has the Problem.
	Formula *Formula

	fixed   schedule
	unit    string
	endless bool // a plain duration repeats, as in a start event's TimeCycle
}

// Due returns when the timer first fires if it is set at from. That may be in the past.
func (t *Timer) Due(env expr.Env, from time.Time) (time.Time, error) {
	s, err := t.schedule(env)
	if err != nil {
		return time.Time{}, err
	}
	return s.first(from), nil
}

// Next returns when the timer fires again, having fired that many times and last been due at last.
// Only a cycle does. A non-interrupting boundary event and a start event are the ones to ask.
func (t *Timer) Next(env expr.Env, last time.Time, fired int) (due time.Time, again bool, err error) {
	s, err := t.schedule(env)
	if err != nil {
		return time.Time{}, false, err
	}
	if t.endless && s.times == 1 && s.period.shortest() >= time.Second {
		s.times = endless
	}
	due, again = s.next(last, fired)
	return due, again, nil
}

func (t *Timer) schedule(env expr.Env) (s schedule, err error) {
	var v value.Value
	switch {
	case t.Formula == nil:
		return t.fixed, nil
	case t.Formula.Program == nil:
		err = errors.New(t.Formula.Problem)
	default:
		if v, err = t.Formula.Program.Eval(env); err == nil {
			s, err = scheduleOf(v, t.unit)
		}
	}
	if err != nil {
		return s, fmt.Errorf("%s: %w", t.Pos, err)
	}
	return s, nil
}

func scheduleOf(v value.Value, unit string) (schedule, error) {
	text, ok := value.Text(v)
	if !ok {
		return schedule{}, fmt.Errorf("%s %w", value.Describe(v), errNotTime)
	}
	return parseSchedule(text, unit)
}

// timerNames are what Shark's deadline scripts count from.
var timerNames = []string{"ACTIVITY_ACTIVATED_TIME", "ACTIVITY_ACCEPTED_TIME", "PROCESS_STARTED_TIME", "shark_activity_created_time"}

func (b *builder) timer(source *Source, u use) *Timer {
	t := &Timer{Pos: source.Pos, unit: b.Source.DurationUnit}
	var err error
	if t.fixed, err = parseSchedule(source.Text, t.unit); errors.Is(err, errNotTime) || b.fields[source.Text] != nil {
		for _, name := range timerNames {
			u = u.with(name, dateTimeType)
		}
		t.Formula, err = b.formula(source, nil, u), nil
		if t.Formula.Program != nil {
			if v, constant := t.Formula.Program.Constant(); constant {
				t.fixed, err = scheduleOf(v, t.unit)
			}
		}
	}
	if err != nil {
		t.Formula = b.broken("bad-time", source, u, err.Error())
	} else if t.unit == "" && number.MatchString(source.Text) {
		b.warn("no-time-unit", source.Pos, "%s is %s and the process has no DurationUnit, so it counts seconds; write the unit, as in %[2]s days",
			u.what, source.Text)
	}
	return t
}
