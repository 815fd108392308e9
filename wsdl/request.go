package wsdl

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"castile/finding"
	"castile/internal/xmlin"
	"castile/value"
	"castile/wsdl/xsd"
)

// A Request is a call that a server has received.
type Request struct {
	Received
	Operation *Operation
	Input     *value.Object
}

// ReadRequest finds a request's operation by its body's first element, with the action and then the
// headers breaking ties, and reads it. soapAction is the HTTP header, quoted or not. Servers should set options.Strict.
//
// The error is a *Fault, ready for [Request.Fail]. The Request is never nil: it holds the version and, as far
// as they could be read, the operation and headers, so that the caller can be authenticated first.
// Whether to refuse a header that has MustUnderstand is for the caller to decide.
func (c *Contract) ReadRequest(body []byte, contentType, soapAction string, options ReadOptions) (*Request, error) {
	e, err := openEnvelope(body, contentType, options, nil)
	if err != nil {
		return &Request{Received: e.Received}, clientFault(notSOAP(body, err))
	}
	request := &Request{}
	candidates, err := c.candidates(e, cmp.Or(strings.Trim(soapAction, `" `), e.action), options.Port)
	if err == nil {
		request.Operation = e.choose(candidates)
		request.Input, err = e.body(request.Operation.Input, e.r, options.Strict)
	}
	var input *Body
	if request.Operation != nil {
		input = request.Operation.Input
	}
	headerErr := e.headers(c.set, input, options.Strict)
	if malformed := e.finish(); malformed != nil {
		err = notSOAP(body, malformed)
	}
	if request.Received = e.Received; cmp.Or(err, headerErr) != nil {
		request.Input = nil
		return request, clientFault(cmp.Or(err, headerErr))
	}
	return request, nil
}

func clientFault(err error) *Fault {
	if errors.Is(err, errVersion) {
		return &Fault{Code: VersionMismatchFault, Message: err.Error()}
	}
	return &Fault{Code: ClientFault, Message: err.Error()}
}

// candidates returns the operations of one port that the request may be for.
func (c *Contract) candidates(e *envelope, action, port string) ([]*Operation, error) {
	var name xml.Name
	if e.started {
		name = e.r.Name
	}
	operations := c.byBody[name]
	if port != "" {
		operations = slices.DeleteFunc(slices.Clone(operations), func(o *Operation) bool { return !o.Port.answersTo(port) })
	}
	if len(operations) == 0 {
		return nil, c.unknownOperation(name)
	}
	operations = prefer(operations, func(o *Operation) bool { return o.Port.Version == e.Version })
	if len(operations) > 1 {
		operations = e.rank(operations, cmp.Or(action, e.addressingAction()))
	}
	first := operations[0]
	return prefer(operations, func(o *Operation) bool { return o.Port == first.Port }), nil
}

// rank keeps the operations with that action, if any has it, and puts first those whose headers fit best.
func (e *envelope) rank(operations []*Operation, action string) []*Operation {
	hasAction := func(o *Operation) bool { return o.Action == action || o.Input.Action == action }
	if action != "" {
		operations = prefer(operations, hasAction)
	}
	fit := map[*Operation]int{}
	for _, o := range operations {
		present := e.declaredBlocks(o.Input)
		if fit[o] = present - (len(o.Input.Headers) - present); hasAction(o) {
			fit[o] += MaxHeaders
		}
	}
	return slices.SortedStableFunc(slices.Values(operations), func(a, b *Operation) int { return fit[b] - fit[a] })
}

// prefer narrows operations to those that pass the test, unless none does.
func prefer(operations []*Operation, test func(*Operation) bool) []*Operation {
	fails := func(o *Operation) bool { return !test(o) }
	if !slices.ContainsFunc(operations, test) || !slices.ContainsFunc(operations, fails) {
		return operations
	}
	return slices.DeleteFunc(slices.Clone(operations), fails)
}

func (e *envelope) addressingAction() string {
	for _, mark := range e.blocks {
		if r := e.r.At(mark); r.Name.Local == "Action" && IsAddressing(r.Name) {
			return xmlin.TrimSpace(readText(r))
		}
	}
	return ""
}

// declaredBlocks counts the message's headers that b declares.
func (e *envelope) declaredBlocks(b *Body) int {
	count := 0
	for _, mark := range e.blocks {
		if b.Header(xsd.Clark(e.r.At(mark).Name)) != nil {
			count++
		}
	}
	return count
}

// choose tells overloads apart by which of them the body fits.
func (e *envelope) choose(candidates []*Operation) *Operation {
	if len(candidates) > 1 && e.started {
		for _, o := range candidates {
			if _, err := e.body(o.Input, e.r.Fork(), true); err == nil {
				return o
			}
		}
	}
	return candidates[0]
}

func (c *Contract) unknownOperation(name xml.Name) error {
	if name.Local == "" {
		return errors.New("the Body is empty, so it names no operation")
	}
	var known []string
	for _, o := range c.Operations() {
		expected := o.Input.Element
		if expected.Local == name.Local && expected != name {
			return fmt.Errorf("unknown operation %s: the element %s belongs in the namespace %q", xsd.Clark(name), name.Local, expected.Space)
		}
		if expected != name {
			known = append(known, expected.Local)
		}
	}
	return fmt.Errorf("unknown operation %s%s", name.Local, finding.Suggest(name.Local, known))
}

// Reply writes the output in the request's version, strictly by the contract, with WS-Addressing if the request used it.
func (r *Request) Reply(output *value.Object, options WriteOptions) (*Message, error) {
	if r.Operation.OneWay() {
		return nil, fmt.Errorf("the operation %s is one-way, so it has no reply", r.Operation.Name)
	}
	b := r.Operation.Output
	return b.write(r.Version, output, r.addressed(b.Action, b.Headers, options))
}
