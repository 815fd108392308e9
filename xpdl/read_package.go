package xpdl

import (
	"cmp"
	"iter"
	"regexp"
	"strings"

	"castile/finding"
)

var namespaceVersion = regexp.MustCompile(`(?i)XPDL(\d\.\d)`)

// version trusts the namespace, since XPDLVersion is often empty or wrong.
func version(root *node) string {
	if m := namespaceVersion.FindStringSubmatch(root.xml.Name.Space); m != nil {
		return m[1]
	}
	switch written := root.child("PackageHeader").child("XPDLVersion").text(); written {
	case "1.0", "2.0", "2.1", "2.2":
		return written
	}
	return "0.03"
}

// bpmn reports whether the file is XPDL 2, whose defaults are BPMN's.
func (r *reader) bpmn() bool { return r.pkg.Version >= "2" }

func (r *reader) readPackage() {
	n := r.root
	p := &Package{
		Version:  version(n),
		Vendor:   n.child("PackageHeader").settle().child("Vendor").text(),
		Language: strings.ToLower(n.child("Script").attr("Type")),
	}
	r.pkg = p
	r.element(&p.Element, n)
	if p.Version > "2.2" {
		r.findings.Add(finding.Warning, "unknown-version", n.pos, "XPDL %s is read as 2.2; export as 2.2 if something is missing", p.Version)
	}
	p.Imports = each(n.list("ExternalPackages", "ExternalPackage"), r.readImport)
	p.Types = each(n.list("TypeDeclarations", "TypeDeclaration"), r.readTypeDeclaration)
	p.Participants = r.readParticipants(n)
	p.Applications = r.readApplications(n)
	p.Fields = r.readFields(n)
	p.Pools = each(n.list("Pools", "Pool"), r.readPool)
	globals := each(n.list("GlobalActivities", "Activity"), r.readActivity)
	p.Processes = each(n.list("WorkflowProcesses", "WorkflowProcess"), r.readProcess)
	r.connect()
	p.MessageFlows = each(n.list("MessageFlows", "MessageFlow"), r.readMessageFlow)
	r.readAnnotations(n)
	r.copyReferencedTasks(globals)
}

func each[T any](nodes []*node, read func(*node) T) []T {
	var items []T
	for _, n := range nodes {
		items = append(items, read(n))
	}
	return items
}

func (r *reader) readImport(n *node) *Import {
	imported := &Import{Href: n.attr("href")}
	r.element(&imported.Element, n)
	return imported
}

func (r *reader) readParticipants(owner *node) []*Participant {
	return each(owner.list("Participants", "Participant"), func(n *node) *Participant {
		p := &Participant{
			Type:      strings.ToUpper(n.child("ParticipantType").attr("Type")),
			Reference: readReference(n.child("ExternalReference")),
		}
		r.element(&p.Element, n)
		return p
	})
}

func readReference(n *node) *Reference {
	if n == nil {
		return nil
	}
	return &Reference{Location: n.attr("location"), Xref: n.attr("xref"), Namespace: n.attr("namespace"), Pos: n.pos}
}

func (r *reader) readProcess(n *node) *Process {
	p := &Process{Package: r.pkg, Private: n.has("AccessLevel", "PRIVATE")}
	r.element(&p.Element, n)
	p.ID = cmp.Or(p.ID, p.Name, "process")
	r.partners = map[string]*node{}
	for _, link := range n.list("PartnerLinks", "PartnerLink") {
		r.partners[link.settle().attr("Id")] = link
	}

	header := n.child("ProcessHeader").settle()
	p.DurationUnit = r.durationUnit(header)
	p.Limit, p.Priority = r.expr(header.child("Limit")), header.child("Priority").text()
	for _, bound := range header.all("ValidFrom", "ValidTo") {
		if bound.text() != "" {
			r.once(finding.Info, "not-enforced", bound.pos, bound.name+" is not enforced", "deploy the process only while it is valid")
		}
	}

	p.Parameters = r.readParameters(n)
	p.Fields = mergeIntoParameters(r.readFields(n), p.Parameters)
	p.Participants = r.readParticipants(n)
	p.Applications = r.readApplications(n)
	p.Assignments = r.readAssignments(n)
	r.readFlows(p, n)
	return p
}

// durationUnit keeps the letter case where it matters: M is months and m minutes.
func (r *reader) durationUnit(header *node) string {
	if unit := header.attr("DurationUnit"); unit == "M" || unit == "m" {
		return unit
	}
	return choose(r, header, "DurationUnit", map[string]string{"Y": "Y", "M": "M", "D": "D", "H": "h", "S": "s"}, "")
}

// readFlows reads the activities of a process and its sets. Their transitions wait for connect.
func (r *reader) readFlows(p *Process, n *node) {
	for _, setNode := range n.list("ActivitySets", "ActivitySet") {
		set := &ActivitySet{TriggeredByEvent: setNode.flag("TriggeredByEvent")}
		r.element(&set.Element, setNode)
		p.Sets = append(p.Sets, set)
	}
	for flow, holder := range r.flows(p) {
		flow.Activities = each(holder.list("Activities", "Activity"), r.readActivity)
		p.Written.Activities += len(flow.Activities)
		if holder.flag("AdHoc") {
			flow.AdHoc = &AdHoc{Sequential: holder.has("AdHocOrdering", "Sequential"), Until: r.exprOrAttr(holder, "AdHocCompletionCondition")}
		}
		r.readAnnotations(holder)
	}
}

// flows yields the flows of a process, each with the element that holds it.
func (r *reader) flows(p *Process) iter.Seq2[*Flow, *node] {
	return func(yield func(*Flow, *node) bool) {
		more := yield(&p.Flow, r.node(&p.Element))
		for i := 0; more && i < len(p.Sets); i++ {
			more = yield(&p.Sets[i].Flow, r.node(&p.Sets[i].Element))
		}
	}
}

var conditionTypes = map[string]ConditionType{
	"CONDITION": Normal, "NONE": Normal, "OTHERWISE": Otherwise, "EXCEPTION": Exception, "DEFAULTEXCEPTION": DefaultException,
}

func (r *reader) readTransition(n *node) *Transition {
	condition := n.child("Condition")
	t := &Transition{
		Type:        choose(r, condition, "Type", conditionTypes, Normal),
		Condition:   r.expr(condition),
		Assignments: r.readAssignments(n),
		Quantity:    r.quantity(n, "Quantity"),
		Points:      readPoints(n),
	}
	r.element(&t.Element, n)
	if t.Type == Otherwise || t.Type == DefaultException {
		t.Condition = Expr{}
	}
	return t
}

// quantity reads a number of tokens. The usual one is 0.
func (r *reader) quantity(n *node, name string) int {
	const most = 100
	switch count := r.number(n, name, n.attr(name)); {
	case count > most:
		r.findings.Add(finding.Error, "unsupported", n.pos, "%s is %d, which is more than %d tokens; use a multi-instance loop", name, count, most)
	case count > 1:
		return count
	}
	return 0
}

func (r *reader) readAssignments(owner *node) []Assignment {
	var assignments []Assignment
	for _, n := range owner.list("Assignments", "Assignment") {
		a := Assignment{
			Target: r.expr(n.child("Target")),
			Value:  r.expr(n.child("Expression")),
			AtEnd:  choose(r, n, "AssignTime", map[string]bool{"START": false, "END": true}, false),
		}
		if a.Target.Text == "" || a.Value.Text == "" {
			r.findings.Add(finding.Warning, "incomplete", n.pos, "the assignment lacks its Target or Expression, so it is left out; complete or remove it")
			continue
		}
		assignments = append(assignments, a)
	}
	return assignments
}
