package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"castile/finding"
	"castile/wsdl"
)

type wsdlFetch struct {
	contractSource
	Dir     string `arg:"" optional:"" default:"." help:"The folder to save into; by default the current one."`
	Name    string `placeholder:"FILE" help:"What to call the WSDL; by default after its service."`
	Force   bool   `help:"Replace files that differ."`
	Partial bool   `help:"Save even if an import cannot be had."`
}

func (*wsdlFetch) Help() string {
	return `Examples:
  castile wsdl fetch 'https://erp.example/orders?wsdl' orders/erp --name erp.wsdl
  CASTILE_WSDL_PASSWORD=... castile wsdl fetch 'https://nav.example/WS/Page/Item' --user 'CORP\castile' --auth ntlm`
}

func (c *wsdlFetch) Run(ctx context.Context) error {
	if c.Name != "" && c.Name != filepath.Base(c.Name) {
		return unusable(errors.New("--name takes a file's name; give the folder as the second argument"))
	}
	contract, err := c.loadAndWarn(ctx)
	if err != nil {
		return err
	}
	if !c.Partial && slices.ContainsFunc(contract.Warnings, func(f finding.Finding) bool { return f.Code == "wsdl-import" }) {
		return errors.New("the imports named above cannot be had, so nothing was saved; add --partial to save the rest")
	}
	files := contract.Snapshot(cmp.Or(c.Name, snapshotName(contract)))
	for _, file := range files {
		path := filepath.Join(c.Dir, file.Path)
		if present, err := os.ReadFile(path); err == nil && !c.Force && !bytes.Equal(present, file.Data) {
			return fmt.Errorf("%s exists and differs, so nothing was saved; choose another folder, or add --force", path)
		}
	}
	if err := os.MkdirAll(c.Dir, 0o777); err != nil {
		return err
	}
	for _, file := range files {
		path := filepath.Join(c.Dir, file.Path)
		if err := os.WriteFile(path, file.Data, 0o666); err != nil {
			return err
		}
		fmt.Println(path)
	}
	return nil
}

var notInFileName = regexp.MustCompile(`[^\pL\pN_-]+`)

func snapshotName(contract *wsdl.Contract) string {
	name := contract.Name
	if len(contract.Services) > 0 {
		name = contract.Services[0].Name
	}
	return cmp.Or(notInFileName.ReplaceAllString(name, "_"), "service") + ".wsdl"
}
