package xpdl

import (
	"slices"

	"castile/finding"
)

// joget is Joget Workflow, which embeds Shark and keeps what each tool step does outside the XPDL.
var joget = &dialect{
	name:     "joget",
	vendors:  []string{"joget"},
	marks:    []string{"EDITING_TOOL=Workflow Designer", "EDITING_TOOL=Web Workflow Designer", "EDITING_TOOL=Joget", "PBUILDER_"},
	adapt:    slices.Concat(shark.adapt, []func(*reader){jogetPlugins}),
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
