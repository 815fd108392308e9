package xpdl

import "strings"

// simprocess is CACI's simulator, whose choices are made by chance and not by data.
var simprocess = &dialect{
	name:    "simprocess",
	vendors: []string{"caci"},
	marks:   []string{"CreatedBy=SIMPROCESS"},
	adapt: []func(*reader){func(r *reader) {
		r.demoteLabels(func(p *Process, text string) bool {
			return isProse(p, text) || strings.HasPrefix(text, "Probability") && p.Field("Probability") == nil
		})
	}},
}
