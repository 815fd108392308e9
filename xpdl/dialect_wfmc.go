package xpdl

import "castile/finding"

// wfmcSample is the order process in the XPDL specification, and the models that copy its extended attributes.
var wfmcSample = &dialect{name: "wfmc", marks: []string{"SystemActivity"}, adapt: []func(*reader){systemActivities}}

// global360 is Sketchpad. Its Route and Split can disagree, which the standard reading already settles.
var global360 = &dialect{name: "global360", vendors: []string{"global 360", "capevisions"}, adapt: wfmcSample.adapt}

// systemActivities reports the steps that an extended attribute turns into an e-mail or an alert.
func systemActivities(r *reader) {
	for p, a := range r.pkg.activities() {
		n := r.node(&a.Element)
		n.extended("Email")
		if kind := n.setting("SystemActivity"); kind != nil && a.Kind == NoTask {
			r.findings.Add(finding.Warning, "vendor-hook", kind.pos,
				"%q is a system activity (%s), which does nothing here; to carry it out, bind %s to a call in castile.yaml",
				a.Label(), kind.value(), key(p, &a.Element))
		}
	}
}
