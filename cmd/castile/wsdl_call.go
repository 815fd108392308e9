package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"castile/adapters"
	"castile/adapters/soap"
	"castile/project"
	"castile/task"
	"castile/value"
	"castile/wsdl"
)

type wsdlCall struct {
	contractSource
	Operation   string `arg:"" help:"The operation's name; name#2 is its second overload."`
	Input       string `placeholder:"JSON|@FILE" help:"The children of the request's element, or its parts."`
	Headers     string `placeholder:"JSON|@FILE" help:"SOAP headers, by name."`
	Endpoint    string `placeholder:"URL" help:"Where to send the call; by default the port's address."`
	Port        string `help:"The port; by default the first that offers the operation."`
	MTOM        bool   `name:"mtom" help:"Send binary content as MIME parts."`
	Addressing  bool   `help:"Add WS-Addressing headers, even if the contract does not ask for them."`
	ShowHeaders bool   `help:"Print {\"reply\", \"headers\"} instead of the reply alone."`
	DryRun      bool   `help:"Print the envelope and send nothing."`
	JSON        bool   `name:"json" hidden:""`
}

func (*wsdlCall) Help() string {
	return `In place of a WSDL, give a project's folder to call service.Operation as its castile.yaml says.

Examples:
  castile wsdl call erp.wsdl GetStock --input '{"sku": "A-1"}' --endpoint https://erp.example/soap
  castile wsdl call erp.wsdl Reserve --input @input.json --dry-run
  castile wsdl call orders/ erp.GetStock --input '{"sku": "A-1"}'
  CASTILE_WSDL_PASSWORD=... castile wsdl call erp.wsdl Ping --user 'CORP\castile' --auth ntlm`
}

func (c *wsdlCall) Run(ctx context.Context) error {
	input, inputErr := readObject("--input", c.Input)
	headers, headersErr := readObject("--headers", c.Headers)
	if err := cmp.Or(inputErr, headersErr); err != nil {
		return err
	}
	call := &task.Call{ID: rand.Text(), Attempt: 1, Input: input, Headers: headers}
	find := c.findInContract
	if info, err := os.Stat(c.WSDL); err == nil && info.IsDir() {
		find = c.findInProject
	}
	service, contract, err := find(ctx, call)
	if err != nil {
		return err
	}
	adapter, err := service.Open(service.Settings, adapters.Fixed(contract))
	if err != nil {
		return unusable(err)
	}
	defer adapter.Close()
	if client, isSOAP := adapter.(*soap.Adapter); isSOAP && (c.DryRun || service.Settings.Login == nil) {
		// Writing the envelope first tells a bad input from a failed call. A login may yet add to the input.
		envelope, err := client.Envelope(ctx, call)
		if err == nil && c.DryRun {
			_, err = fmt.Printf("%s\n", envelope)
		}
		if err != nil || c.DryRun {
			return unusable(err)
		}
	} else if c.DryRun {
		return unusable(errors.New("--dry-run prints an envelope, so it needs a SOAP service"))
	}
	ctx, cancel := context.WithTimeout(ctx, service.Settings.CallTimeout())
	defer cancel()
	return c.print(adapter.Call(ctx, call, time.Time{}))
}

// findInContract names the operation in call, and returns how to reach it by the flags.
func (c *wsdlCall) findInContract(ctx context.Context, call *task.Call) (service adapters.Service, contract any, err error) {
	loaded, err := c.loadAndWarn(ctx)
	if err != nil {
		return service, nil, err
	}
	operation, err := loaded.Operation(c.Operation, c.Port)
	if err != nil {
		return service, nil, unusable(err)
	}
	call.Operation = path.Join(c.Port, c.Operation)
	service.Open = func(settings adapters.Settings, resolve adapters.Resolver) (adapters.Adapter, error) {
		return soap.New(&settings, resolve)
	}
	service.Settings, err = c.settings(operation.Port)
	return service, loaded, err
}

// findInProject is findInContract for a service in castile.yaml.
func (c *wsdlCall) findInProject(_ context.Context, call *task.Call) (service adapters.Service, contract any, err error) {
	var named bool
	if call.Service, call.Operation, named = strings.Cut(c.Operation, "."); !named {
		return service, nil, unusable(errors.New("in a project, name the operation as service.Operation"))
	}
	if c.Login.signsIn() || c.Port+c.Login.Cert+c.Login.CA != "" || c.MTOM || c.Addressing {
		return service, nil, unusable(errors.New("in a project, castile.yaml gives the port and the connection; only --endpoint overrides it"))
	}
	p, err := project.Load(c.WSDL, project.Options{SkipSoundness: true})
	if err != nil {
		return service, nil, unusable(err)
	}
	for _, f := range p.Findings.Errors() {
		if strings.HasPrefix(f.Element+".", "services."+call.Service+".") || p.Service(call.Service) == nil {
			err = errors.Join(err, errors.New(f.String()))
		}
	}
	if err == nil {
		contract, err = p.Contract(call.Service)
	}
	if err != nil {
		return service, nil, unusable(err)
	}
	// The other services' variables need not be set.
	p.Services = []*project.Service{p.Service(call.Service)}
	services, err := p.Connect(p.Connections, os.LookupEnv, p.Dir)
	service = services[call.Service]
	service.Settings.Endpoint = cmp.Or(c.Endpoint, service.Settings.Endpoint)
	return service, contract, unusable(err)
}

func (c *wsdlCall) settings(port *wsdl.Port) (adapters.Settings, error) {
	endpoint := cmp.Or(c.Endpoint, port.Address)
	target, err := adapters.ParseEndpoint(endpoint)
	if err != nil && !c.DryRun {
		return adapters.Settings{}, unusable(fmt.Errorf("the address to call is %w; give one with --endpoint", err))
	} else if err != nil {
		endpoint = ""
	}
	// A password meant for the host on the command line must not follow a fetched document to another.
	if source, err := adapters.ParseEndpoint(c.WSDL); err == nil && !c.DryRun && c.Endpoint == "" && c.Login.signsIn() &&
		(source.Scheme != target.Scheme || source.Host != target.Host) {
		return adapters.Settings{}, unusable(fmt.Errorf("the WSDL directs calls to %s://%s, which is not where it came from; "+
			"say with --endpoint where the credentials may go", target.Scheme, target.Host))
	}
	settings, err := c.Login.settings(endpoint)
	if settings.MTOM = c.MTOM; c.Addressing || port.Addressing {
		settings.WSAddressing = new(adapters.WSAddressing)
	}
	return settings, err
}

func (c *wsdlCall) print(outcome task.Outcome) error {
	for _, warning := range outcome.Warnings {
		fmt.Fprintln(os.Stderr, "warning:", warning)
	}
	switch outcome.Kind {
	case task.Replied:
		reply := cmp.Or[value.Value](outcome.Reply, value.NewObject(0))
		if c.ShowHeaders {
			return printJSON(map[string]any{"reply": reply, "headers": cmp.Or(outcome.Headers, value.NewObject(0))})
		}
		return printJSON(reply)
	case task.Faulted:
		return cmp.Or(printJSON(map[string]any{"fault": printedFault(outcome.Fault)}), errReported)
	case task.InDoubt:
		return errors.New("the call is in doubt, and may have been carried out: " + outcome.Message)
	}
	return errors.New("the call was not carried out: " + outcome.Message)
}

func printedFault(fault *task.Fault) any {
	return struct {
		Code    string      `json:"code"`
		Message string      `json:"message"`
		Detail  value.Value `json:"detail"`
		Name    string      `json:"name"` // the most specific that an exception path can use
	}{fault.Code, fault.Message, fault.Detail, cmp.Or(fault.Names...)}
}
