package main

import (
	"context"
	"fmt"

	"castile/engine"
	"castile/gateway/client"
	"castile/gateway/rest"
	"castile/value"
)

func init() {
	register("tasks", operating, "List and complete the tasks and decisions that wait for people.", &tasksVerb{})
}

type tasksVerb struct {
	List     tasksList     `cmd:"" default:"withargs" help:"List open tasks."`
	Show     tasksShow     `cmd:"" help:"Print a task's data and choices."`
	Complete tasksComplete `cmd:"" help:"Complete a task or make a decision."`
}

func (*tasksVerb) Help() string { return (*tasksList)(nil).Help() }

type tasksList struct {
	Performer string `help:"Only those of this participant."`
	itemFilter
	remote
}

func (*tasksList) Help() string {
	return `Examples:
  castile tasks --performer approver`
}

func (c *tasksList) Run(ctx context.Context) error {
	return list(ctx, c.remote, "tasks", c.query("performer", c.Performer), c.Limit, "ID STEP NAME PERFORMER OPENED", func(w engine.Work) []string {
		return []string{w.ID, w.Process + "/" + w.Activity, w.Name, w.Performer, localTime(w.OpenedAt)}
	})
}

type tasksShow struct {
	ID string `arg:"" help:"The task."`
	remote
}

func (*tasksShow) Help() string {
	return `Examples:
  castile tasks show $TASK`
}

func (c *tasksShow) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Path: []string{"tasks", c.ID}}, func(w engine.WorkDetail) {
		fmt.Println(oneLine(w.Process + "/" + w.Activity + " " + w.Name))
		for _, choice := range w.Choices {
			fmt.Println(oneLine("  --choose " + choice.Transition + "  " + choice.Name))
		}
		fmt.Println(value.JSON(w.Data))
	})
	return err
}

type tasksComplete struct {
	ID     string   `arg:"" help:"The task."`
	Data   string   `placeholder:"JSON|@FILE" help:"New values for its fields."`
	Choose []string `sep:"none" placeholder:"TRANSITION" help:"For a decision, the id or name of an exit. Repeat it for several."`
	waiting
	remote
}

func (*tasksComplete) Help() string {
	return `Examples:
  castile tasks complete $TASK --data '{"approved": true}'
  castile tasks complete $TASK --choose Rejected`
}

func (c *tasksComplete) Run(ctx context.Context) error {
	data, err := readObject("--data", c.Data)
	if err != nil {
		return err
	}
	return c.act(ctx, c.remote, client.Request{Path: []string{"tasks", c.ID, "complete"}, Body: rest.TaskResult{Data: data, Choose: c.Choose}})
}
