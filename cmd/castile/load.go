package main

import (
	"fmt"
	"os"
	"slices"

	"castile/finding"
	"castile/project"
)

// loadRunnable loads a project, and refuses one that has errors.
func loadRunnable(path string, options project.Options) (*project.Project, error) {
	p, err := project.Load(path, options)
	if err != nil {
		return nil, unusable(err)
	}
	return p, refuseErrors(p.Findings)
}

// refuseErrors prints the errors among findings, or else says how many warnings there are.
func refuseErrors(findings finding.List) error {
	errs := findings.Errors()
	for _, f := range errs {
		fmt.Fprintln(os.Stderr, oneLine(f.String()))
	}
	if len(errs) > 0 {
		return errReported
	}
	if warnings := slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Severity != finding.Warning }); len(warnings) > 0 {
		fmt.Fprintf(os.Stderr, "Warnings: %d; castile check lists them.\n", len(warnings))
	}
	return nil
}
