// Package demo runs the order example beside a mock ERP, and the procurement example, on databases that it throws away.
package demo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"time"

	"castile/adapters/mock"
	"castile/engine"
	"castile/engine/step"
	"castile/examples"
	"castile/gateway"
	"castile/gateway/access"
	"castile/gateway/client"
	"castile/internal/store"
	"castile/project"
	"castile/value"
	"castile/wsdl"
)

// Run shows three orders and two purchases, says how to send more, and serves until ctx ends. An empty password is made up.
func Run(ctx context.Context, out io.Writer, listen, password string) error {
	dir, err := os.MkdirTemp("", "castile-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, examples.Files); err != nil {
		return err
	}
	folder := filepath.Join(dir, "order")
	p, err := project.Load(folder, project.Options{})
	if err != nil {
		return err
	}
	procurement, departments, err := loadProcurement(filepath.Join(dir, "procurement"))
	if err != nil {
		return err
	}
	erp, err := mockERP(folder)
	if err != nil {
		return err
	}
	defer erp.Close()

	// A password that the user chose is theirs to keep off the screen.
	shown := "$CASTILE_ADMIN_PASSWORD"
	if password == "" {
		shown = rand.Text()
	}
	password = cmp.Or(password, shown)
	narrator := &narrator{out: out}
	server, err := gateway.Open(ctx, gateway.Config{
		Database: filepath.Join(dir, "castile.db"), Listen: listen, Project: p, People: gateway.PeopleConfig{AdminPassword: password, Organisation: departments},
		Env: func(name string) (string, bool) { return erp.URL, name == "ERP_URL" }, Recorders: []engine.Recorder{narrator},
	})
	if err != nil {
		return err
	}
	narrator.say("Castile is running the order example on SQLite, beside a mock ERP at %s.\n", erp.URL)
	serving, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	go func() { served <- server.Serve(serving) }()
	tour := &tour{narrator: narrator, engine: server.Engine(), api: client.Client{Server: server.URL, User: access.Admin, Password: password}}
	if err = showOrders(ctx, server.Engine(), narrator); err == nil {
		err = tour.showProcurement(ctx, procurement)
	}
	if err == nil {
		narrator.say(instructions, server.URL, shown, dir)
	} else if stop(); ctx.Err() != nil {
		err = nil // it was interrupted
	}
	return errors.Join(err, <-served)
}

func mockERP(folder string) (*httptest.Server, error) {
	contract, err := wsdl.Load(os.DirFS(folder), "erp.wsdl")
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(folder, "erp-mock.yaml"))
	if err != nil {
		return nil, err
	}
	script, err := mock.ParseScript(text)
	if err != nil {
		return nil, err
	}
	service, err := mock.New(contract, script)
	if err != nil {
		return nil, err
	}
	return httptest.NewServer(service), nil
}

func showOrders(ctx context.Context, e *engine.Engine, n *narrator) error {
	for _, order := range []struct {
		quantity int64
		story    string
	}{
		{3, "An order that goes through"},
		{50, "An order over the credit limit: the ERP's CreditDenied fault takes the exception path"},
		{500, "An order for more than is in stock"},
	} {
		input := value.ObjectOf(value.Member{Key: "customer", Value: value.String("ACME")},
			value.Member{Key: "item", Value: value.String("BOLT-8")}, value.Member{Key: "quantity", Value: value.Int(order.quantity)})
		n.say("\n%s\n", order.story)
		instance, err := e.Start(ctx, engine.Request{Process: "order", Input: input, By: access.Admin})
		if err != nil {
			return err
		}
		instance = e.Await(ctx, instance, time.Minute)
		for !e.Quiet() && ctx.Err() == nil {
			time.Sleep(time.Millisecond) // the narrator may still be speaking
		}
		n.say("  output     %s\n", value.JSON(instance.Output))
	}
	return nil
}

// A narrator prints the steps of every instance as they become durable.
type narrator struct {
	mu  sync.Mutex
	out io.Writer
}

func (n *narrator) say(format string, args ...any) {
	n.mu.Lock()
	defer n.mu.Unlock()
	fmt.Fprintf(n.out, format, args...)
}

func (n *narrator) Record(s *engine.Step) (func(*store.Batch), func()) {
	return nil, func() { n.tell(s.Instance.ID, s.Events) }
}

func (n *narrator) tell(instance string, events []step.Event) {
	for _, e := range events {
		_, isData := project.DataNodeOf(e.Name)
		switch e.Kind {
		case step.InstanceStarted:
			n.say("  started    %s %s\n", instance, value.JSON(e.Value))
		case step.CallSending:
			if !isData {
				n.say("  calling    %s\n", e.Name)
			}
		case step.CallSettled:
			if isData {
				n.say("  data       %s\n", exchanged(e.Activity, e.Name, e.Message))
			}
		case step.ExceptionRaised:
			n.say("  fault      %s at %s\n", e.Name, e.Activity)
		case step.ActivityEnded:
			n.say("  %-10s %s\n", e.State, e.Activity)
		case step.IncidentOpened:
			n.say("  incident   %s: %q\n", e.Activity, e.Message)
		}
	}
}

const instructions = `
The order process is a SOAP service. Its WSDL:

  curl -u admin:%[2]s '%[1]s/soap/order?wsdl'

Call it over SOAP:

  curl -u admin:%[2]s %[1]s/soap/order -H 'Content-Type: text/xml' -d '
    <Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body>
      <Run xmlns="urn:castile:order"><customer>ACME</customer><item>BOLT-8</item><quantity>7</quantity></Run>
    </Body></Envelope>'

Or over REST:

  curl -u admin:%[2]s '%[1]s/api/v1/processes/order/instances?wait=30s' \
    -d '{"input": {"customer": "ACME", "item": "BOLT-8", "quantity": 7}}'

See what has run:

  CASTILE_PASSWORD=%[2]s castile instances --server %[1]s

Read the contracts:

  CASTILE_PASSWORD=%[2]s castile data query contracts --server %[1]s

The projects' files are in %[3]s. Press Ctrl-C to stop.
`
