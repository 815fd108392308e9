package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"castile/adapters/soap"
	"castile/wsdl"
)

func init() {
	register("wsdl", building, "Inspect, call, mock or fetch a SOAP service.", &wsdlCommand{})
}

type wsdlCommand struct {
	Show   wsdlShow   `cmd:"" help:"List the services and operations, or show one operation's types."`
	Sample wsdlSample `cmd:"" help:"Print a valid input for an operation, as JSON."`
	Call   wsdlCall   `cmd:"" help:"Call an operation and print the reply as JSON."`
	Mock   wsdlMock   `cmd:"" help:"Answer every operation from the schema, or by a script."`
	Fetch  wsdlFetch  `cmd:"" help:"Save a WSDL and its imports into a folder."`
}

func (*wsdlCommand) Help() string {
	return `Examples:
  castile wsdl show erp.wsdl
  castile wsdl sample erp.wsdl Reserve > input.json
  castile wsdl mock erp.wsdl --listen 127.0.0.1:8081
  castile wsdl call erp.wsdl Reserve --input @input.json --endpoint http://127.0.0.1:8081/`
}

// contractSource is the WSDL argument, with the credentials that fetching or calling it may take.
type contractSource struct {
	WSDL  string     `arg:"" name:"wsdl" help:"A file or a URL."`
	Login loginFlags `embed:"" group:"Credentials:"`
}

func (s *contractSource) isURL() bool { return strings.Contains(s.WSDL, "://") }

// load reads a file offline, and a URL with all its imports.
func (s *contractSource) load(ctx context.Context) (*wsdl.Contract, error) {
	if !s.isURL() {
		contract, err := wsdl.Load(localFiles{}, filepath.ToSlash(s.WSDL))
		return contract, unusable(err)
	}
	settings, err := s.Login.settings(s.WSDL)
	if err != nil {
		return nil, err
	}
	contract, err := soap.Fetch(ctx, s.WSDL, settings)
	return contract, unusable(err)
}

// loadAndWarn is load, with the contract's warnings on standard error.
func (s *contractSource) loadAndWarn(ctx context.Context) (*wsdl.Contract, error) {
	contract, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	for _, warning := range contract.Warnings {
		fmt.Fprintln(os.Stderr, warning)
	}
	return contract, nil
}

// localFiles opens paths as the user writes them, absolute or with "..", which os.DirFS would refuse.
type localFiles struct{}

func (localFiles) Open(name string) (fs.File, error) { return os.Open(filepath.FromSlash(name)) }
