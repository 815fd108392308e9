package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"castile/finding"
	"castile/wsdl"
)

type wsdlShow struct {
	contractSource
	Operation string `arg:"" optional:"" help:"Show this operation's input, output, headers and faults, or this type's fields."`
	Port      string `help:"Consider only this port."`
	JSON      bool   `name:"json" help:"Print JSON."`
}

func (*wsdlShow) Help() string {
	return `Examples:
  castile wsdl show erp.wsdl
  castile wsdl show erp.wsdl Reserve
  castile wsdl show 'https://erp.example/orders?wsdl' --user castile --json`
}

func (c *wsdlShow) Run(ctx context.Context) error {
	// Nearly all that loading allocates stays alive until the process ends, so collecting early only costs time.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(512 << 20)
	load := c.loadAndWarn
	if c.JSON {
		load = c.load
	}
	contract, err := load(ctx)
	if err != nil {
		return err
	}
	ports := contract.Ports()
	if c.Port != "" {
		port, err := contract.Port(c.Port)
		if err != nil {
			return unusable(err)
		}
		ports = []*wsdl.Port{port}
	}
	var only *wsdl.Operation
	if c.Operation != "" {
		if only, err = contract.Operation(c.Operation, c.Port); err != nil {
			return c.showType(contract, err)
		}
	}
	if c.JSON {
		return printJSON(contractListing(contract, ports, only))
	}
	out := bufio.NewWriter(os.Stdout)
	if only != nil {
		printOperation(out, only)
	} else {
		printPorts(out, ports)
	}
	return out.Flush()
}

// showType serves a name that is no operation. Its error is then still about the operation, the likelier intent.
func (c *wsdlShow) showType(contract *wsdl.Contract, noOperation error) error {
	declaration, err := contract.Lookup(c.Operation)
	if err != nil || c.JSON || c.Port != "" {
		return unusable(noOperation)
	}
	_, err = fmt.Print(declaration.Tree())
	return err
}

func printOperation(out io.Writer, o *wsdl.Operation) {
	fmt.Fprintf(out, "%s on port %s: SOAP %s, %s, action %q\n", o.ID, o.Port.Name, o.Port.Version, operationTraits(o), o.Action)
	if o.Documentation != "" {
		fmt.Fprintln(out, strings.Join(strings.Fields(o.Documentation), " "))
	}
	fmt.Fprint(out, o.Tree())
}

func printPorts(out io.Writer, ports []*wsdl.Port) {
	sameID := func(a, b *wsdl.Operation) bool { return a.ID == b.ID }
	for i, port := range ports {
		if i == 0 || port.Service != ports[i-1].Service {
			fmt.Fprintf(out, "service %s\n", port.Service.Name)
		}
		fmt.Fprintf(out, "  port %s: SOAP %s at %s\n", port.Name, port.Version, cmp.Or(port.Address, "no address"))
		if len(port.Policies) > 0 {
			fmt.Fprintf(out, "    policy: %s\n", strings.Join(port.Policies, ", "))
		}
		if i > 0 && slices.EqualFunc(port.Operations, ports[i-1].Operations, sameID) {
			fmt.Fprintln(out, "    the same operations")
			continue
		}
		for _, o := range port.Operations {
			fmt.Fprintf(out, "    %s (%s)\n", o.ID, operationTraits(o))
		}
	}
}

func operationTraits(o *wsdl.Operation) string {
	if o.OneWay() {
		return o.Style + "/" + o.Use + ", one-way"
	}
	return o.Style + "/" + o.Use
}

type listedPort struct {
	Name     string       `json:"name"`
	Service  string       `json:"service"`
	Address  string       `json:"address"`
	SOAP     wsdl.Version `json:"soap"`
	Policies []string     `json:"policies,omitempty"`
}

// A listedOperation describes a name as its first port offers it.
type listedOperation struct {
	Name          string   `json:"name"`
	Ports         []string `json:"ports"`
	Style         string   `json:"style"`
	Use           string   `json:"use"`
	Action        string   `json:"action"`
	OneWay        bool     `json:"oneWay"`
	Faults        []string `json:"faults,omitempty"`
	Overloads     []string `json:"overloads,omitempty"` // what the further signatures are called
	Documentation string   `json:"documentation,omitempty"`
	Types         string   `json:"types,omitempty"`
}

type listedContract struct {
	Operations []*listedOperation `json:"operations"`
	Ports      []listedPort       `json:"ports"`
	Warnings   finding.List       `json:"warnings"`
}

func contractListing(contract *wsdl.Contract, ports []*wsdl.Port, only *wsdl.Operation) listedContract {
	listing := listedContract{[]*listedOperation{}, []listedPort{}, append(finding.List{}, contract.Warnings...)}
	byName := map[string]*listedOperation{}
	for _, port := range ports {
		listing.Ports = append(listing.Ports, listedPort{port.Name, port.Service.Name, port.Address, port.Version, port.Policies})
		for _, o := range port.Operations {
			if only != nil && o.ID != only.ID {
				continue
			}
			if byName[o.Name] == nil {
				byName[o.Name] = operationListing(o, only != nil)
				listing.Operations = append(listing.Operations, byName[o.Name])
			}
			listed := byName[o.Name]
			if !slices.Contains(listed.Ports, port.Name) {
				listed.Ports = append(listed.Ports, port.Name)
			}
			if o.ID != o.Name && !slices.Contains(listed.Overloads, o.ID) {
				listed.Overloads = append(listed.Overloads, o.ID)
			}
		}
	}
	return listing
}

func operationListing(o *wsdl.Operation, withTypes bool) *listedOperation {
	listed := &listedOperation{Name: o.Name, Style: o.Style, Use: o.Use, Action: o.Action, OneWay: o.OneWay(), Documentation: o.Documentation}
	for _, fault := range o.Faults {
		listed.Faults = append(listed.Faults, fault.Name)
	}
	if withTypes {
		listed.Types = o.Tree()
	}
	return listed
}
