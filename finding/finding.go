// Package finding reports what is wrong with a user's files, the way a compiler would.
package finding

import (
	"cmp"
	"fmt"
	"slices"
)

// Severity says whether a finding blocks deployment, which only Error does.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// A Pos is a place in a user's file. Element is the id of the XPDL or WSDL element there, or a castile.yaml key.
type Pos struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Element string `json:"element"`
}

func (p Pos) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// A Finding is one problem. Code is a stable kebab-case name, and Message ends with the remedy.
type Finding struct {
	Severity Severity `json:"severity"`
	Code     string   `json:"code"`
	Pos
	Message string `json:"message"`
}

func (f Finding) String() string {
	return fmt.Sprintf("%s: %s: %s [%s]", f.Pos, f.Severity, f.Message, f.Code)
}

// A List collects findings.
type List []Finding

// Add appends a finding.
func (l *List) Add(severity Severity, code string, at Pos, format string, args ...any) {
	*l = append(*l, Finding{Severity: severity, Code: code, Pos: at, Message: fmt.Sprintf(format, args...)})
}

// Errors returns the findings that block deployment.
func (l List) Errors() List {
	return slices.DeleteFunc(slices.Clone(l), func(f Finding) bool { return f.Severity != Error })
}

// Sorted returns the findings by file and line, without repeats.
func (l List) Sorted() List {
	sorted := slices.Clone(l)
	slices.SortFunc(sorted, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Code, b.Code),
			cmp.Compare(a.Element, b.Element), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(sorted)
}
