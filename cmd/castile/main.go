// Command castile runs XPDL processes against SOAP services, and serves them as SOAP services.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"castile/internal/gcpace"
)

// A verb is a kong command whose Run method may take a context.Context, which ends on SIGINT or SIGTERM.
// Its Help method gives the text that closes its help: examples.
type verb struct {
	name, group, summary string
	command              any
}

// The groups under which verbs are listed.
const (
	building  = "Build a project:"
	running   = "Run it:"
	operating = "Operate a server:"
)

var verbs []verb

// register adds a verb. Each verb's file calls it from init.
func register(name, group, summary string, command any) {
	verbs = append(verbs, verb{name, group, summary, command})
}

func main() {
	gcpace.Start()
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal kills the process at once.
	context.AfterFunc(ctx, stop)

	if len(args) == 0 {
		args = []string{"--help"}
	}
	parsed, err := newParser(ctx).Parse(args)
	if err != nil {
		fmt.Fprintf(os.Stderr, "castile: %v\nAdd --help to see the usage and examples.\n", err)
		return exitUsage
	}
	err = parsed.Run()
	if err != nil && !errors.Is(err, errReported) {
		fmt.Fprintf(os.Stderr, "castile: %v\n", err)
	}
	return exitStatus(err)
}

func newParser(ctx context.Context) *kong.Kong {
	options := []kong.Option{
		kong.Name("castile"),
		kong.Description("Castile runs XPDL processes durably against SOAP services, and serves them as SOAP services."),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Help(printHelp),
	}
	groups := []string{building, running, operating}
	slices.SortStableFunc(verbs, func(a, b verb) int { return slices.Index(groups, a.group) - slices.Index(groups, b.group) })
	for _, v := range verbs {
		options = append(options, kong.DynamicCommand(v.name, v.summary, v.group, v.command))
	}
	return kong.Must(&struct{}{}, options...)
}

const firstExamples = `Examples:
  castile demo
  castile check orders/
  castile serve orders/ --db postgres://castile@db/castile`

// printHelp moves a verb's Help text from above its flags to the very end.
func printHelp(options kong.HelpOptions, parsed *kong.Context) error {
	closing := firstExamples
	if selected := parsed.Selected(); selected != nil {
		closing = ""
		if provider, ok := reflect.TypeAssert[kong.HelpProvider](selected.Target.Addr()); ok {
			closing = provider.Help()
		}
		selected.Detail = ""
	}
	if err := kong.DefaultHelpPrinter(options, parsed); err != nil {
		return err
	}
	_, err := fmt.Fprintf(parsed.Stdout, "\n%s\n", strings.TrimSpace(closing))
	return err
}
