package demo

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"castile/engine"
	"castile/gateway/client"
	"castile/gateway/rest"
	"castile/people/org"
	"castile/project"
	"castile/project/catalog"
	"castile/value"
)

// loadProcurement returns the example, and its organisation without task servers, so that one process runs every data node.
func loadProcurement(folder string) (*project.Project, *org.Organisation, error) {
	p, err := project.Load(folder, project.Options{})
	if err != nil {
		return nil, nil, err
	}
	text, err := os.ReadFile(p.OrganisationFile())
	if err != nil {
		return nil, nil, err
	}
	o, _ := org.Parse(p.OrganisationFile(), text)
	for id, department := range o.Departments {
		department.Domain, department.Server = true, ""
		o.Departments[id] = department
	}
	return p, &o, nil
}

// A tour takes contracts through the procurement example. After an error it does nothing more.
type tour struct {
	*narrator
	engine *engine.Engine
	api    client.Client
	first  string // the instance of PC-1
	err    error
}

func (t *tour) showProcurement(ctx context.Context, p *project.Project) error {
	upload, err := catalog.NewUpload(p)
	if err != nil {
		return err
	}
	if deployed := post[catalog.Deployment](ctx, t, upload, "deployments"); t.err == nil && deployed.Version == 0 {
		return fmt.Errorf("the procurement example was refused: %v", deployed.Findings)
	}
	t.say("\nData flows between three departments, D0, D1 and D2, each with a database of its own.\n")
	t.buy(ctx, "PC-1", 250, "A purchase: A3 supplies the request, A4 receives it, and A5 supplies a contract")
	t.buy(ctx, "PC-2", 400, "A second one: A2 receives, against the flow, the contract that the first has open")

	t.say("\nThe goods of PC-1 are delivered: A6 sets finish = 1\n")
	post[rest.Receipt](ctx, t, rest.Message{Key: []byte(`"PC-1"`)}, "messages", "Delivered")
	t.await(ctx, t.first, "A7")

	t.say("\nAnother process reads the contracts\n")
	audit := post[engine.Instance](ctx, t, struct{}{}, "processes", "audit", "instances")
	t.say("  output     %s\n", value.JSON(t.await(ctx, audit.ID, "count").Output))
	return t.err
}

func (t *tour) buy(ctx context.Context, number string, price int, story string) {
	t.say("\n%s\n", story)
	input := fmt.Sprintf(`{"input": {"number": %q, "supplier": "Bolton & Sons", "item": "BOLT-8", "quantity": 10, "price": %d}}`, number, price)
	started := post[engine.Instance](ctx, t, jsontext.Value(input), "processes", "procurement", "instances")
	if t.first == "" {
		t.first = started.ID
	}
	output := t.await(ctx, started.ID, "A5").Output
	t.say("  waiting    for delivery; A2 saw the open contracts %s\n", value.JSON(output.Get("openContracts")))
}

func post[T any](ctx context.Context, t *tour, body any, path ...string) (answer T) {
	if t.err == nil {
		answer, t.err = client.Call[T](ctx, t.api, client.Request{Method: http.MethodPost, Path: path, Body: body})
	}
	return answer
}

// await returns an instance once an activity of it has ended, and the narrator has said so.
func (t *tour) await(ctx context.Context, id, activity string) *engine.Instance {
	for ; t.err == nil; time.Sleep(2 * time.Millisecond) {
		instance, err := t.engine.Instance(ctx, id)
		if t.err = err; err != nil {
			break
		}
		if len(instance.Incidents) > 0 {
			t.err = fmt.Errorf("the procurement example has an incident: %s", instance.Incidents[0].Message)
		}
		if last := len(instance.Trace) - 1; last >= 0 && instance.Trace[last].Activity == activity && t.engine.Quiet() {
			return instance
		}
	}
	return &engine.Instance{}
}

// exchanged words what a data node did for a step.
func exchanged(activity, call, message string) string {
	node, _ := project.DataNodeOf(call[:strings.LastIndex(call, ".")])
	activity, _, _ = strings.Cut(activity, ".")
	return fmt.Sprintf("%s at %s %s", activity, node, message)
}
