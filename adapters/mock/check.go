package mock

import (
	"errors"
	"fmt"
	"slices"

	"castile/expr"
	"castile/value"
	"castile/wsdl"
)

// check reports what is wrong with a rule whatever the request.
func (r *Rule) check(operation *wsdl.Operation) error {
	answers := []bool{r.Reply != nil || r.Headers != nil, r.Fault != nil, r.Status != 0, r.Drop}
	if first := slices.Index(answers, true); slices.Contains(answers[first+1:], true) {
		return errors.New("a rule gives only one of reply, fault, status and drop")
	}
	if answers[0] && operation.OneWay() {
		return errors.New("the operation is one-way, so it has no reply")
	}
	programs := []*expr.Program{r.When, r.Reply, r.Headers}
	if r.Fault != nil {
		programs = append(programs, r.Fault.Message, r.Fault.Detail)
	}
	types := func(name string) (*value.Type, bool) {
		if name == "request" {
			return operation.Input.Type(), true
		}
		return nil, name == "headers"
	}
	constant := true
	for _, program := range programs {
		if program == nil {
			continue
		}
		if _, problems := program.Check(types); len(problems) > 0 {
			return problems[0]
		}
		constant = constant && (program == r.When || len(program.Reads()) == 0)
	}
	rehearsed := *r
	if !constant {
		// Only what does not depend on the request can be tried now.
		if rehearsed = (Rule{}); r.Fault != nil {
			rehearsed.Fault = &Fault{Name: r.Fault.Name}
		}
	}
	_, err := rehearsed.respond(&wsdl.Request{Received: wsdl.Received{Version: operation.Port.Version}, Operation: operation})
	return err
}

// blame says which rule err is about.
func (r *Rule) blame(operation string, err error) error {
	if r.line == 0 {
		return fmt.Errorf("a rule of %s: %w", operation, err)
	}
	return fmt.Errorf("line %d: %s: %w", r.line, operation, err)
}
