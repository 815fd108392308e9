package xpdl

import "regexp"

// bpmEngine is Perl's BPM::Engine, whose expressions are Template Toolkit.
var bpmEngine = &dialect{name: "bpm-engine", vendors: []string{"bpm::engine"}, adapt: []func(*reader){templateToolkit}}

var (
	attributeCall = regexp.MustCompile(`\b(?:process_instance\.)?attribute\(\s*['"]([A-Za-z_]\w*)['"]\s*\)`)
	// Template Toolkit's search says whether a pattern matches, where JavaScript's gives an index.
	plainSearch = regexp.MustCompile(`\.search\((\s*['"][\w ]*['"]\s*)\)`)
)

// templateToolkit rewrites the ways of reading data as JavaScript. The operators are already the same.
func templateToolkit(r *reader) {
	for _, f := range r.pkg.fields() {
		f.Literal = false
	}
	r.rewriteExprs(func(text string) string {
		return plainSearch.ReplaceAllString(attributeCall.ReplaceAllString(text, "$1"), ".includes($1)")
	})
}
