package soap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"castile/engine"
	"castile/engine/step"
	"castile/expr"
	"castile/project"
	"castile/task"
	"castile/value"
	"castile/wsdl"
)

// endpointService serves a contract that existed before the processes which now stand behind it.
func (h *handler) endpointService(endpoint *project.Endpoint) *service {
	return &service{contract: endpoint.Contract, port: endpoint.Port, oneWayStatus: endpoint.OneWayStatus,
		answer: func(ctx context.Context, c *call) (*value.Object, error) {
			implementation := endpoint.Operations[c.Operation.ID]
			if implementation == nil {
				return nil, &wsdl.Fault{Code: "Server.NotImplemented", Message: "no process implements " + c.Operation.Name}
			}
			return h.implement(ctx, c, implementation)
		}}
}

func (h *handler) implement(ctx context.Context, c *call, implementation *project.Implementation) (*value.Object, error) {
	request, err := startRequest(c, implementation)
	if err != nil {
		return nil, clientFault(err.Error())
	}
	instance, err := h.start(ctx, c, request)
	if err != nil || c.Operation.OneWay() {
		return nil, err
	}
	if instance = h.await(ctx, c, instance); instance.State != step.Completed {
		return nil, h.declaredFault(ctx, instance, implementation.Faults)
	}
	reply, err := evalObject(implementation.Output, instance.Output)
	if err != nil {
		return nil, &wsdl.Fault{Message: fmt.Sprintf("instance %s completed, but its reply cannot be made: %v", instance.ID, err)}
	}
	return reply, nil
}

func startRequest(c *call, implementation *project.Implementation) (request engine.Request, err error) {
	request = engine.Request{Process: implementation.Process.ID, Key: c.messageID(), AllowNull: true}
	// The security header holds the caller's password, which must not reach an instance's data.
	headers := c.Headers.With(securityHeader.Local, nil)
	names := value.ObjectOf(value.Member{Key: "request", Value: c.Input}, value.Member{Key: "headers", Value: headers})
	if request.Input, err = evalObject(implementation.Input, names); err != nil || implementation.Key == nil {
		return request, err
	}
	key, err := implementation.Key.Eval(scope{names})
	if text, _ := value.Text(key); text != "" {
		// Two operations of one process may well carry the same business number.
		request.Key = c.Operation.ID + " " + text
	}
	return request, err
}

// declaredFault is the contract's own fault for the instance's failure, or else a plain one.
func (h *handler) declaredFault(ctx context.Context, instance *engine.Instance, faults []project.DeclaredFault) *wsdl.Fault {
	failure := instance.Failure
	i := slices.IndexFunc(faults, func(f project.DeclaredFault) bool { return failure != nil && slices.Contains(failure.Names, f.On) })
	if i < 0 {
		return unfinished(instance)
	}
	data, err := h.Engine.Data(ctx, instance.ID)
	if err != nil {
		return unfinished(instance)
	}
	fault := step.FaultValue((*task.Fault)(failure))
	detail, err := faults[i].Detail.Eval(scope{data.With("fault", cmp.Or(data.Get("fault"), fault))})
	if err != nil {
		return &wsdl.Fault{Message: fmt.Sprintf("instance %s failed with %s, whose detail cannot be made: %v", instance.ID, faults[i].On, err)}
	}
	return &wsdl.Fault{Name: faults[i].Name, Message: failure.Message, Detail: detail}
}

// A scope lets a mapping read an object's keys as names.
type scope struct{ names *value.Object }

func (s scope) Lookup(name string) (value.Value, bool) { return s.names.Get(name), true }
func (scope) Now() time.Time                           { return time.Now() }

func evalObject(mapping *expr.Program, names *value.Object) (*value.Object, error) {
	v, err := mapping.Eval(scope{names})
	if object, ok := v.(*value.Object); ok || err != nil {
		return object, err
	}
	return nil, fmt.Errorf("the mapping gives %s, not an object", value.Describe(v))
}
