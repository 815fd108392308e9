package soap

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"castile/engine"
	"castile/engine/model"
	"castile/engine/step"
	"castile/internal/xmlin"
	"castile/project"
	"castile/value"
	"castile/wsdl"
)

var textType = &value.Type{Kind: value.StringKind}

// instanceFault is the declared fault of an instance that has no output to give.
const instanceFault = "InstanceFault"

func record(fields ...value.Field) *value.Type {
	return &value.Type{Kind: value.RecordKind, Fields: fields}
}
func required(name string) value.Field {
	return value.Field{Name: name, Type: textType, Required: true}
}
func optional(name string) value.Field { return value.Field{Name: name, Type: textType} }

// A processFace is a process as the operations Run, Start and Status, and Send if it takes messages.
type processFace struct {
	*handler
	process *model.Process
	// The names of the elements that sit beside the formal parameters.
	requestID, instanceID, state, incident string
}

func (h *handler) processService(process *model.Process) (*service, error) {
	// A formal parameter keeps its name, and ours steps aside.
	beside := func(name string, parameters *value.Type) string {
		for parameters.Field(name) != nil {
			name = "castile" + strings.ToUpper(name[:1]) + name[1:]
		}
		return name
	}
	p := &processFace{h, process, beside("requestId", process.Input),
		beside("instanceId", process.Output), beside("state", process.Output), beside("incident", process.Output)}
	contract, err := project.GenerateContract(process.ID, process.Name, p.operations())
	return &service{contract: contract, answer: p.answer}, err
}

func (p *processFace) operations() []wsdl.OperationDescription {
	input := record(append(slices.Clone(p.process.Input.Fields), optional(p.requestID))...)
	outputSoFar := slices.Clone(p.process.Output.Fields)
	for i := range outputSoFar {
		outputSoFar[i].Required = false
	}
	incidents := value.Field{Name: p.incident, Type: &value.Type{Kind: value.ListKind,
		Item: record(required("kind"), required("activity"), required("message"))}}
	operations := []wsdl.OperationDescription{{
		Name: "Run", Documentation: "Starts an instance and waits for its output.",
		Input: input, RequiredNotNull: true, Output: record(append(slices.Clone(p.process.Output.Fields), required(p.instanceID))...),
		Faults: []wsdl.FaultDescription{{Name: instanceFault, Detail: record(required("instanceId"), required("state"), optional("exception"))}},
	}, {
		Name: "Start", Documentation: "Starts an instance, and answers as soon as it is stored.",
		Input: input, RequiredNotNull: true, Output: record(required("instanceId"), required("state")),
	}, {
		Name: "Status", Documentation: "Reads an instance by its id, or by the requestId that started it. The output is there once it has completed.",
		Input:  record(optional("instanceId"), optional("requestId")),
		Output: record(slices.Concat([]value.Field{required(p.instanceID), required(p.state)}, outputSoFar, []value.Field{incidents})...),
	}}
	if messages := engine.Catches(p.process, model.MessageTrigger); len(messages) > 0 {
		operations = append(operations, wsdl.OperationDescription{
			Name: "Send", Documentation: "Sends a message to the instance that waits, or will wait, for its key.",
			Input: record(value.Field{Name: "message", Type: &value.Type{Kind: value.StringKind, Values: messages}, Required: true},
				optional("key"), value.Field{Name: "payload"}, optional("requestId")),
			Output: record(value.Field{Name: "duplicate", Type: &value.Type{Kind: value.BooleanKind}, Required: true}),
		})
	}
	return operations
}

func (p *processFace) answer(ctx context.Context, c *call) (*value.Object, error) {
	switch c.Operation.Name {
	case "Status":
		return p.status(ctx, c)
	case "Send":
		duplicate, err := p.Engine.Publish(ctx, engine.Message{Kind: model.MessageTrigger, Name: c.text("message"), Key: value.String(c.key("key")),
			Payload: c.Input.Get("payload"), ID: cmp.Or(c.key("requestId"), c.messageID()), By: c.user.Name,
			MayStart: func(process string) error { return p.MayStart(c.user, process) }})
		return value.ObjectOf(value.Member{Key: "duplicate", Value: value.Bool(duplicate)}), err
	}
	instance, err := p.start(ctx, c, engine.Request{Process: p.process.ID, Input: c.Input.With(p.requestID, nil),
		Key: cmp.Or(c.key(p.requestID), c.messageID())})
	if err != nil {
		return nil, err
	}
	if c.Operation.Name == "Start" {
		return identify(instance), nil
	}
	if instance = p.await(ctx, c, instance); instance.State != step.Completed {
		fault := unfinished(instance)
		detail := identify(instance)
		if instance.Failure != nil && len(instance.Failure.Names) > 0 {
			detail.Set("exception", value.String(instance.Failure.Names[0]))
		}
		fault.Name, fault.Detail = instanceFault, detail
		return nil, fault
	}
	return instance.Output.With(p.instanceID, value.String(instance.ID)), nil
}

func (c *call) text(name string) string {
	text, _ := value.Text(c.Input.Get(name))
	return text
}

// key ignores the "?" that testing tools put in every element, which would make all their requests one.
func (c *call) key(name string) string {
	if key := strings.TrimSpace(c.text(name)); key != "?" {
		return key
	}
	return ""
}

func identify(instance *engine.Instance) *value.Object {
	return value.ObjectOf(value.Member{Key: "instanceId", Value: value.String(instance.ID)}, value.Member{Key: "state", Value: value.String(instance.State)})
}

// unfinished is the fault for an instance that has not completed. Its text always has the instance's id.
func unfinished(instance *engine.Instance) *wsdl.Fault {
	code, what := "Server.Unfinished", "has not finished yet, and goes on"
	switch {
	case instance.Failure != nil:
		code, what = "Server.Failed", "failed: "+instance.Failure.Message
	case instance.State.Ended():
		code, what = "Server.Failed", "was "+string(instance.State)
	case len(instance.Incidents) > 0:
		what = fmt.Sprintf("waits for an operator at %s: %s", instance.Incidents[0].Activity, instance.Incidents[0].Message)
	}
	return &wsdl.Fault{Code: code, Message: "instance " + instance.ID + " " + what}
}

func (p *processFace) status(ctx context.Context, c *call) (_ *value.Object, err error) {
	id := c.key("instanceId")
	if id == "" && c.key("requestId") == "" {
		return nil, clientFault("Status needs an instanceId or a requestId")
	}
	if id == "" {
		if id, err = p.Engine.Requested(ctx, p.process.ID, c.user.Name, c.key("requestId")); err != nil {
			return nil, err
		}
	}
	instance, err := p.Engine.Instance(ctx, id)
	if err != nil {
		return nil, err
	}
	if instance.Process != p.process.ID || !c.user.MaySee(instance.StartedBy) {
		return nil, engine.NoInstance(id)
	}
	status := value.NewObject(0)
	if instance.State == step.Completed {
		// It may be of an older version, with other parameters.
		for _, field := range p.process.Output.Fields {
			status.Set(field.Name, instance.Output.Get(field.Name))
		}
	}
	incidents := value.List{}
	for _, i := range instance.Incidents {
		incidents = append(incidents, value.ObjectOf(value.Member{Key: "kind", Value: value.String(i.Kind)},
			value.Member{Key: "activity", Value: value.String(i.Activity)}, value.Member{Key: "message", Value: value.String(xmlin.ReplaceControls(i.Message))}))
	}
	status.Set(p.instanceID, value.String(instance.ID))
	status.Set(p.state, value.String(instance.State))
	status.Set(p.incident, incidents)
	return status, nil
}
