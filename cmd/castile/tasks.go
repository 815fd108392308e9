package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"castile/gateway/client"
	"castile/gateway/rest"
	"castile/people/worklist"
	"castile/value"
)

func init() {
	register("tasks", operating, "List, claim and complete the tasks and decisions that wait for people.", &tasksVerb{})
}

type tasksVerb struct {
	List     tasksList     `cmd:"" default:"withargs" help:"List open tasks."`
	Show     tasksShow     `cmd:"" help:"Print a task's data and choices."`
	Claim    tasksClaim    `cmd:"" help:"Take a task, so that nobody else does it."`
	Release  tasksRelease  `cmd:"" help:"Offer a task to its candidates again."`
	Delegate tasksDelegate `cmd:"" help:"Hand a task to a colleague."`
	Assign   tasksAssign   `cmd:"" help:"As an operator, offer a task to another role or user."`
	Complete tasksComplete `cmd:"" help:"Complete a task or make a decision."`
	Results  tasksResults  `cmd:"" help:"List results given at a task server that are on their way, or were refused."`
}

func (*tasksVerb) Help() string { return (*tasksList)(nil).Help() }

type tasksList struct {
	View      string `enum:",mine,claimed,all,unassigned" default:"" placeholder:"VIEW" help:"mine or claimed; for operators also all, their default, or unassigned."`
	Performer string `help:"Only those of this participant or role."`
	itemFilter
	remote
}

func (*tasksList) Help() string {
	return `Examples:
  castile tasks --user ann
  castile tasks --performer approver
  castile tasks --view unassigned`
}

func (c *tasksList) Run(ctx context.Context) error {
	query := c.query("performer", c.Performer)
	query.Set("view", c.View)
	return list(ctx, c.remote, "tasks", query, c.Limit, "ID STEP NAME FOR HOLDER OPENED", func(t worklist.Entry) []string {
		return []string{t.ID, t.Process + "/" + t.Activity, t.Name, candidates(t), t.Holder, localTime(t.OpenedAt)}
	})
}

func candidates(t worklist.Entry) string {
	if t.Problem != "" {
		return "nobody"
	}
	return cmp.Or(strings.Join(slices.Concat(t.Roles, t.Users), ", "), t.Performer, "anyone")
}

// oneTask holds what the verbs about one task share.
type oneTask struct {
	ID string `arg:"" help:"The task."`
	remote
}

func (c oneTask) post(ctx context.Context, action string, body any) error {
	_, err := ask(ctx, c.remote, client.Request{Method: http.MethodPost, Path: []string{"tasks", c.ID, action}, Body: body}, printWhose)
	return err
}

func printWhose(t rest.Task) {
	whose := "is for " + candidates(t.Entry)
	if t.Holder != "" {
		whose = "is held by " + t.Holder
	} else if t.Problem != "" {
		whose += ": " + t.Problem
	}
	fmt.Println(oneLine(t.Name + " (" + t.Process + "/" + t.Activity + ") " + whose))
}

type tasksShow struct{ oneTask }

func (*tasksShow) Help() string {
	return `Examples:
  castile tasks show $TASK`
}

func (c *tasksShow) Run(ctx context.Context) error {
	_, err := ask(ctx, c.remote, client.Request{Path: []string{"tasks", c.ID}}, func(t rest.Task) {
		printWhose(t)
		for _, choice := range t.Choices {
			fmt.Println(" ", oneLine("--choose "+choice.Transition+"  "+choice.Name))
		}
		for _, field := range t.Fields {
			fmt.Println(" ", oneLine("--data may set "+field.Name+": "+field.Type))
		}
		fmt.Println(value.JSON(t.Data))
	})
	return err
}

type tasksClaim struct{ oneTask }

func (*tasksClaim) Help() string {
	return `Examples:
  castile tasks claim $TASK --user ann`
}

func (c *tasksClaim) Run(ctx context.Context) error { return c.post(ctx, "claim", nil) }

type tasksRelease struct{ oneTask }

func (*tasksRelease) Help() string {
	return `Examples:
  castile tasks release $TASK --user ann`
}

func (c *tasksRelease) Run(ctx context.Context) error { return c.post(ctx, "release", nil) }

type tasksDelegate struct {
	oneTask
	To string `required:"" placeholder:"USER" help:"A colleague in the task's domain."`
}

func (*tasksDelegate) Help() string {
	return `Examples:
  castile tasks delegate $TASK --to bob --user ann`
}

func (c *tasksDelegate) Run(ctx context.Context) error {
	return c.post(ctx, "delegate", rest.Delegation{To: c.To})
}

type tasksAssign struct {
	oneTask
	To   string `required:"" xor:"target" placeholder:"USER" help:"A user."`
	Role string `required:"" xor:"target" help:"A role."`
}

func (*tasksAssign) Help() string {
	return `Examples:
  castile tasks assign $TASK --role assessor
  castile tasks assign $TASK --to ann`
}

func (c *tasksAssign) Run(ctx context.Context) error {
	return c.post(ctx, "assign", worklist.Target{Role: c.Role, User: c.To})
}

type tasksComplete struct {
	oneTask
	Data   string   `placeholder:"JSON|@FILE" help:"New values for its fields."`
	Choose []string `sep:"none" placeholder:"TRANSITION" help:"For a decision, the id or name of an exit. Repeat it for several."`
	waiting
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
	return c.act(ctx, c.remote, client.Request{Path: []string{"tasks", c.ID, "complete"}, Body: worklist.Result{Data: data, Choose: c.Choose}})
}

type tasksResults struct{ remote }

func (*tasksResults) Help() string {
	return `Examples:
  castile tasks results --user ann --server http://finance.example.com:8080`
}

func (c *tasksResults) Run(ctx context.Context) error {
	return list(ctx, c.remote, "results", url.Values{}, 0, "INSTANCE STEP BY AT REFUSAL", func(s worklist.Submission) []string {
		return []string{s.Instance, s.Process + "/" + s.Activity, s.By, localTime(s.At), cmp.Or(s.Refusal, "none yet: on its way")}
	})
}
