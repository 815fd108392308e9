package xpdl

import (
	"regexp"
	"slices"
	"strings"

	"castile/finding"
)

// A dialect is what one producer means beyond, or in spite of, the standard.
type dialect struct {
	name string

	// A file is recognised by a mark: the start of a namespace, a ToolId or the name of an extended attribute.
	// Failing that, it is recognised by a word in its Vendor.
	vendors, marks []string

	adapt []func(*reader) // after the standard elements are read, before references within the file are resolved
	link  []func(*reader) // after references to other packages are resolved

	onlyMarkedStarts bool // an activity that nothing leads to does not start by itself

	cosmetic       *regexp.Regexp // names of elements and extended attributes that are not worth a finding
	performerRules *regexp.Regexp // names of extended attributes that choose who does a step
}

// dialects are tried in order. Those built on Shark come before it.
var dialects = []*dialect{bonita, bizagi, stardust, tibco, bpmEngine, oryx, simprocess, global360, cmdbuild, joget, shark, ofbiz, wfmcSample}

func recognise(r *reader) *dialect {
	vendor := strings.ToLower(r.pkg.Vendor)
	marks := map[string]bool{}
	collectMarks(r.root, marks)
	// Marks come first: in editors of the JaWE family, Vendor is whatever the modeller typed.
	for _, d := range dialects {
		for mark := range marks {
			if slices.ContainsFunc(d.marks, func(start string) bool { return strings.HasPrefix(mark, start) }) {
				return d
			}
		}
	}
	for _, d := range dialects {
		if slices.ContainsFunc(d.vendors, func(word string) bool { return strings.Contains(vendor, word) }) {
			return d
		}
	}
	return &dialect{adapt: []func(*reader){quotedInitialValues}}
}

func collectMarks(n *node, marks map[string]bool) {
	switch {
	case n.foreign:
		marks[n.xml.Name.Space] = true
	case n.is("ExtendedAttribute"):
		name := n.attr("Name")
		marks[name] = true
		if name == "MadeBy" || name == "EDITING_TOOL" || name == "CreatedBy" {
			marks[name+"="+n.value()] = true
		}
	case n.is("Activity") && strings.HasPrefix(n.attr("Id"), "oryx_"):
		marks["Oryx"] = true
	case n.is("NodeGraphicsInfo"):
		marks[n.attr("ToolId")] = true
	}
	for _, child := range n.children {
		collectMarks(child, marks)
	}
}

// reportHook says that a vendor's code is not run at an activity.
func (r *reader) reportHook(p *Process, a *Activity, at finding.Pos, what string) {
	r.findings.Add(finding.Warning, "vendor-hook", at,
		"%s of %q is not run; if the step needs it, bind %s to a call or a script in castile.yaml", what, a.Label(), key(p, &a.Element))
}

// demoteLabels serves tools in which a condition is free text. Where one exit of a step has a condition that
// isLabel, or is marked conditional and has none, all that step's conditions become names, leaving the choice open.
func (r *reader) demoteLabels(isLabel func(p *Process, text string) bool) {
	for p, a := range r.pkg.activities() {
		exits := a.normalExits()
		labelled := slices.ContainsFunc(exits, func(t *Transition) bool { return t.Condition.Text != "" && isLabel(p, t.Condition.Text) })
		conditional := slices.ContainsFunc(exits, func(t *Transition) bool {
			return r.node(&t.Element).child("Condition").has("Type", "CONDITION")
		})
		if (labelled || conditional) && len(exits) > 1 && a.Split == Uncontrolled {
			a.Split = Inclusive
		}
		for _, t := range exits {
			if !labelled || t.Condition.Text == "" {
				continue
			}
			r.findings.Add(finding.Warning, "label-condition", t.Condition.Pos,
				"the condition %q is read as a label, since this choice does not test the process's data; give %s a condition in castile.yaml",
				t.Condition.Text, key(p, &t.Element))
			if t.Name == "" {
				t.Name = t.Condition.Text
			}
			t.Condition = Expr{}
		}
	}
}

var (
	probability = regexp.MustCompile(`^\d*[.,]?\d+ ?%?$`)
	operator    = regexp.MustCompile(`[=<>!(&|]`)
)

// isProse is true of a simulation's probability, and of words in a process that has no data for them to name.
func isProse(p *Process, text string) bool {
	hasData := len(p.names.fields)+len(p.Package.names.fields) > 0
	return probability.MatchString(text) || !hasData && !operator.MatchString(text) && text != "true" && text != "false"
}

// rewriteExprs passes the text of every expression in the processes through rewrite.
func (r *reader) rewriteExprs(rewrite func(string) string) {
	seen := map[*Expr]bool{} // referenced tasks share their calls
	apply := func(exprs ...*Expr) {
		for _, e := range exprs {
			if e.Text != "" && !seen[e] {
				e.Text, seen[e] = rewrite(e.Text), true
			}
		}
	}
	for _, p := range r.pkg.Processes {
		apply(assignmentExprs(p.Assignments)...)
		for a := range p.activities() {
			apply(a.exprs()...)
		}
	}
}
