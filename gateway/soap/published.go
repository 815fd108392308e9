package soap

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"castile/engine"
	"castile/project"
	"castile/project/catalog"
	"castile/task"
	"castile/value"
	"castile/wsdl"
)

// publishedService gives an HTTP, SQL or command service a SOAP face. Each request is one attempt, within the
// service's limits; there is no instance, so whether to repeat it is the caller's decision.
func (h *handler) publishedService(published catalog.Versioned[*project.Service]) (*service, error) {
	contract, err := published.Part.GeneratedContract()
	if err != nil {
		return nil, err
	}
	s := &service{contract: contract}
	s.answer = func(ctx context.Context, c *call) (*value.Object, error) {
		return h.attempt(ctx, &task.Call{ID: rand.Text(), Attempt: 1, Version: published.Version,
			Service: published.Part.Name, Operation: c.Operation.Name, Input: c.Input})
	}
	return s, nil
}

func (h *handler) attempt(ctx context.Context, call *task.Call) (*value.Object, error) {
	if err := h.Engine.Health(); err != nil {
		return nil, err
	}
	queued, cancel := context.WithTimeout(ctx, h.RunTimeout)
	defer cancel()
	slot, err := h.Catalog.Tasks().Reserve(queued, call)
	if err != nil {
		return nil, fmt.Errorf("%w: %s is busy or paused", engine.ErrUnavailable, call.Service)
	}
	switch outcome := slot.Send(context.WithoutCancel(ctx), time.Now().Add(slot.Timeout())); outcome.Kind {
	case task.Replied:
		reply, _ := outcome.Reply.(*value.Object)
		return reply, nil
	case task.Faulted:
		fault := &wsdl.Fault{Code: wsdl.ServerFault, Message: outcome.Fault.Message, Detail: outcome.Fault.Detail}
		if len(outcome.Fault.Names) > 0 {
			fault.Code += "." + outcome.Fault.Names[0]
		}
		return nil, fault
	case task.InDoubt:
		return nil, &wsdl.Fault{Code: "Server.InDoubt", Message: "the call may or may not have been carried out: " + outcome.Message}
	case task.Refused:
		return nil, &wsdl.Fault{Code: "Server.Refused", Message: outcome.Message}
	default:
		return nil, fmt.Errorf("%w: %s", engine.ErrUnavailable, outcome.Message)
	}
}
