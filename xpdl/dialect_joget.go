package xpdl

import (
	"regexp"
	"slices"
	"strings"

	"castile/finding"
)

// joget is Joget Workflow, which embeds Shark and keeps what each tool step does outside the XPDL.
var joget = &dialect{
	name:     "joget",
	vendors:  []string{"joget"},
	marks:    []string{"EDITING_TOOL=Workflow Designer", "EDITING_TOOL=Web Workflow Designer", "EDITING_TOOL=Joget", "PBUILDER_"},
	adapt:    slices.Concat(shark.adapt, []func(*reader){jogetPlugins, jogetMacros}),
	link:     shark.link,
	cosmetic: shark.cosmetic, performerRules: shark.performerRules,
}

func jogetPlugins(r *reader) {
	for _, a := range r.pkg.activities() {
		for _, call := range a.Calls {
			if call.ID == "default_application" {
				r.once(finding.Info, "vendor-hook", call.Pos, "Joget does not export the plug-in behind default_application",
					"bind each such step by process/activity in castile.yaml, since they do different things")
			}
		}
	}
}

// jogetMacro matches a string, so as to pass over it, or else a hash variable.
var jogetMacro = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#\w+(\.\w+)+#`)

// jogetMacros turns #variable.x# into x. Others, such as #form.a.b#, become paths that are reported as unknown names.
func jogetMacros(r *reader) {
	r.rewriteExprs(func(text string) string {
		return jogetMacro.ReplaceAllStringFunc(text, func(match string) string {
			return strings.TrimPrefix(strings.Trim(match, "#"), "variable.")
		})
	})
}
