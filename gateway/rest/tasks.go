package rest

import (
	"context"
	"net/http"

	"castile/engine"
	"castile/engine/step"
	"castile/gateway/access"
	"castile/internal/store"
	"castile/people/worklist"
	"castile/value"
)

func (a *api) taskRoutes() {
	work := needs(access.Work, access.Operate)
	handle(a, route{"listTasks", http.MethodGet, "/tasks", "List tasks and decisions, by priority and then oldest first", work}, a.tasks)
	handle(a, route{"getTask", http.MethodGet, "/tasks/{id}", "Read a task with its data and choices", work}, a.task)
	handle(a, route{"claimTask", http.MethodPost, "/tasks/{id}/claim", "Take a task", work}, a.claimTask)
	handle(a, route{"releaseTask", http.MethodPost, "/tasks/{id}/release", "Offer a task to its candidates again", work}, a.releaseTask)
	handle(a, route{"delegateTask", http.MethodPost, "/tasks/{id}/delegate", "Hand a task to a colleague", work}, a.delegateTask)
	handle(a, route{"assignTask", http.MethodPost, "/tasks/{id}/assign", "Offer a task to another role or user", needs(access.Operate)}, a.assignTask)
	handle(a, route{"completeTask", http.MethodPost, "/tasks/{id}/complete", "Complete a task or make a decision", work}, a.completeTask)
	handle(a, route{"listResults", http.MethodGet, "/results", "List results given at a task server that are on their way, or were refused", work}, a.results)
}

func (a *api) results(ctx context.Context, in *Paging) (Page[worklist.Submission], error) {
	by := ""
	if user := access.From(ctx); !user.May(access.Operate) {
		by = user.Name
	}
	found, err := a.Worklist.Submissions(ctx, by, in.After, in.Limit)
	return page(found, *in, func(s worklist.Submission) string { return s.ID }), err
}

func (a *api) tasks(ctx context.Context, in *struct {
	ItemQuery
	Performer string `query:"performer" doc:"As the process names it, or a role"`
	View      string `query:"view" enum:"mine,claimed,all,unassigned" doc:"By default all for an operator, and mine for anyone else"`
}) (Page[worklist.Entry], error) {
	items, next, err := a.Worklist.List(ctx, caller(ctx), worklist.Query{View: worklist.View(in.View), Instance: in.Instance,
		Process: in.Process, Activity: in.Activity, Performer: in.Performer, After: in.After, Limit: in.Limit})
	return Page[worklist.Entry]{Items: items, Next: next}, worklistProblem(err)
}

// A Task is a work item with what a person needs to do it.
type Task struct {
	worklist.Entry
	Choices []step.Choice `json:"choices,omitempty" doc:"The exits of a decision"`
	Several bool          `json:"several,omitzero" required:"false" doc:"More than one may be chosen"`
	Fields  []TaskField   `json:"fields" doc:"What completing it may set"`
	Data    *value.Object `json:"data" doc:"What it needs of the process's data, as that stood when it opened"`
}

// A TaskField is a data field's name and type.
type TaskField struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// TaskID names a task in a path.
type TaskID struct {
	ID string `path:"id"`
}

func (id TaskID) act(act func(store.Item) (*worklist.Item, error)) (*Task, error) {
	key, err := engine.ParseItemID(id.ID)
	if err != nil {
		return nil, err
	}
	item, err := act(key)
	if err != nil {
		return nil, worklistProblem(err)
	}
	task := &Task{Entry: item.Entry, Choices: item.Choices, Several: item.Several, Data: item.Data}
	for _, field := range orEmpty(item.Form.Type).Fields {
		task.Fields = append(task.Fields, TaskField{field.Name, field.Type.String()})
	}
	return task, nil
}

func (a *api) task(ctx context.Context, in *TaskID) (*Task, error) {
	return in.act(func(key store.Item) (*worklist.Item, error) { return a.Worklist.Get(ctx, caller(ctx), key) })
}

func (a *api) claimTask(ctx context.Context, in *TaskID) (*Task, error) {
	return in.act(func(key store.Item) (*worklist.Item, error) { return a.Worklist.Claim(ctx, caller(ctx), key) })
}

func (a *api) releaseTask(ctx context.Context, in *TaskID) (*Task, error) {
	return in.act(func(key store.Item) (*worklist.Item, error) { return a.Worklist.Release(ctx, caller(ctx), key) })
}

// A Delegation is the body of a request to hand a task on.
type Delegation struct {
	To string `json:"to" doc:"A user in the task's domain"`
}

func (a *api) delegateTask(ctx context.Context, in *struct {
	TaskID
	Body Delegation
}) (*Task, error) {
	task, err := in.act(func(key store.Item) (*worklist.Item, error) {
		return a.Worklist.Delegate(ctx, caller(ctx), key, in.Body.To)
	})
	return task, a.audit(ctx, err, "task delegated", "task", in.ID, "to", in.Body.To)
}

func (a *api) assignTask(ctx context.Context, in *struct {
	TaskID
	Body worklist.Target
}) (*Task, error) {
	task, err := in.act(func(key store.Item) (*worklist.Item, error) {
		return a.Worklist.Assign(ctx, caller(ctx), key, in.Body)
	})
	return task, a.audit(ctx, err, "task assigned", "task", in.ID, "role", in.Body.Role, "user", in.Body.User)
}

func (a *api) completeTask(ctx context.Context, in *itemRequest[worklist.Result]) (*engine.Instance, error) {
	key, err := engine.ParseItemID(in.ID)
	if err != nil {
		return nil, err
	}
	patience, err := in.patience()
	if err != nil {
		return nil, err
	}
	instance := &engine.Instance{Summary: engine.Summary{ID: key.Instance, State: step.Running}}
	err = a.Worklist.Complete(ctx, caller(ctx), key, *orEmpty(in.Body), func(complete step.CompleteWork) (err error) {
		if a.Desk != nil {
			instance.Process, err = a.Desk.Deliver(ctx, key, complete)
			return err
		}
		if instance, err = a.Engine.CompleteWork(ctx, key, complete); err == nil {
			instance = a.Engine.Await(ctx, instance, patience)
		}
		return err
	})
	if err != nil {
		return nil, worklistProblem(err)
	}
	if instance.Output == nil || !access.From(ctx).MaySee(instance.StartedBy) {
		instance = &engine.Instance{Summary: instance.Summary, Output: value.NewObject(0)}
	}
	return instance, nil
}
