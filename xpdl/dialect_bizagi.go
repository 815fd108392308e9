package xpdl

import (
	"regexp"
	"strconv"
)

// bizagi is Bizagi Modeler.
var bizagi = &dialect{
	name:     "bizagi",
	vendors:  []string{"bizagi"},
	marks:    []string{"BizAgi", "Bizagi"},
	adapt:    []func(*reader){bizagiNames, func(r *reader) { r.demoteLabels(isProse) }, moveLanesWithPools},
	cosmetic: regexp.MustCompile(`^(RuntimeProperties|ItemElementName|TextDirection|Formatting|Modifications|Milestones|.*Specified)$`),
}

var dotNetEscape = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

// bizagiNames undoes .NET's escaping of XML names, as in "Go_x0020_on".
func bizagiNames(r *reader) {
	for _, a := range r.pkg.activities() {
		if a.Event == nil {
			continue
		}
		for _, t := range a.Event.Triggers {
			t.Name = dotNetEscape.ReplaceAllStringFunc(t.Name, func(escape string) string {
				code, _ := strconv.ParseUint(escape[2:6], 16, 16) // the pattern admits only hex digits
				return string(rune(code))
			})
		}
	}
}
