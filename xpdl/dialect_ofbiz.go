package xpdl

import (
	"cmp"
	"regexp"

	"castile/finding"
)

// ofbiz is the workflow engine that Apache OFBiz once had, which read XPDL 0.03.
var ofbiz = &dialect{
	name:             "ofbiz",
	vendors:          []string{"ofbiz"},
	adapt:            []func(*reader){ofbizServices, ofbizStarts},
	onlyMarkedStarts: true,
	cosmetic:         regexp.MustCompile(`^(runAsUser|inheritPriority|canStart|limitAfterStart)$`),
}

// ofbizServices declares an application for each tool, since a tool names an OFBiz service directly.
func ofbizServices(r *reader) {
	for p, a := range r.pkg.activities() {
		n := r.node(&a.Element)
		for _, tool := range n.list("Implementation", "Tool") {
			id := tool.attr("Id")
			service := cmp.Or(tool.setting("serviceName").value(), id)
			if p.Application(id) == nil {
				app := &Application{Element: Element{ID: id, Pos: tool.pos}, Native: "OFBiz service " + service}
				p.Applications, p.names.applications[id] = append(p.Applications, app), app
			}
		}
		if service := n.setting("limitService"); service != nil {
			r.once(finding.Warning, "vendor-hook", service.pos, "limitService is not called when a step overruns its Limit",
				"model it as an asynchronous deadline with an exception transition")
		}
	}
}

// ofbizStarts begins a process at its first activity, whatever leads there.
func ofbizStarts(r *reader) {
	for _, p := range r.pkg.Processes {
		if len(p.Activities) > 0 {
			p.Starts = []*Activity{p.Activities[0]}
		}
	}
}
