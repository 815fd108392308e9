package rest

import (
	"context"
	"net/http"

	"castile/engine"
	"castile/engine/step"
	"castile/gateway/access"
	"castile/internal/store"
	"castile/value"
)

func (a *api) taskRoutes() {
	work := needs(access.Work, access.Operate)
	handle(a, route{"listTasks", http.MethodGet, "/tasks", "List the tasks and decisions that wait for people", work}, a.tasks)
	handle(a, route{"getTask", http.MethodGet, "/tasks/{id}", "Read a task with its data and choices", work}, a.task)
	handle(a, route{"completeTask", http.MethodPost, "/tasks/{id}/complete", "Complete a task or make a decision", work}, a.completeTask)
}

func (a *api) tasks(ctx context.Context, in *struct {
	ItemQuery
	Performer string `query:"performer"`
}) (none Page[engine.Work], err error) {
	want, err := in.filter()
	if err != nil {
		return none, err
	}
	want.Performer = in.Performer
	found, err := a.Engine.Work(ctx, want)
	return page(found, in.Paging, func(w engine.Work) string { return w.ID }), err
}

func (a *api) task(ctx context.Context, in *struct {
	ID string `path:"id"`
}) (*engine.WorkDetail, error) {
	item, err := engine.ParseItemID(in.ID)
	if err != nil {
		return nil, err
	}
	return a.Engine.WorkDetail(ctx, item)
}

// A TaskResult is the body of a request to complete a task.
type TaskResult struct {
	Data   *value.Object `json:"data,omitzero" required:"false" doc:"New values for the task's fields"`
	Choose []string      `json:"choose,omitempty" doc:"For a decision, the ids or names of the transitions to take"`
}

func (a *api) completeTask(ctx context.Context, in *itemRequest[TaskResult]) (*engine.Instance, error) {
	body, user := orEmpty(in.Body), access.From(ctx)
	instance, err := a.actOn(ctx, in.ID, in.Waiting, func(work store.Item) (*engine.Instance, error) {
		return a.Engine.CompleteWork(ctx, work, step.CompleteWork{Data: body.Data, Choose: body.Choose, By: user.Name})
	})
	if err == nil && !user.MaySee(instance.StartedBy) {
		instance = &engine.Instance{Summary: instance.Summary, Output: value.NewObject(0)}
	}
	return instance, err
}
