package xpdl

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"castile/finding"
)

// tibco is TIBCO Business Studio.
var tibco = &dialect{
	name:     "tibco",
	vendors:  []string{"tibco"},
	marks:    []string{"http://www.tibco.com/", "CreatedBy=TIBCO"},
	adapt:    []func(*reader){tibcoFieldNames, tibcoActivities, tibcoInitialValues, tibcoScripts, tibcoLayout},
	cosmetic: regexp.MustCompile(`^((Original)?FormatVersion|Destination|bpmJspTask|FormImplementation|ActivityResourcePatterns|CaseService|.*SimulationData)$`),
}

// tibcoFieldNames calls every field by its Name, as expressions and mappings do. Its Id is generated.
func tibcoFieldNames(r *reader) {
	for _, f := range r.pkg.fields() {
		f.ID = cmp.Or(f.Name, f.ID)
	}
	r.pkg.index(r)
}

func tibcoActivities(r *reader) {
	for _, p := range r.pkg.Processes {
		r.useDisplayName(&p.Element)
	}
	for _, pool := range r.pkg.Pools {
		r.useDisplayName(&pool.Element)
		for _, lane := range pool.Lanes {
			r.useDisplayName(&lane.Element)
		}
	}
	for p, a := range r.pkg.activities() {
		n := r.node(&a.Element)
		r.useDisplayName(&a.Element)
		for _, t := range a.Out {
			r.useDisplayName(&t.Element)
		}
		a.Performers = slices.DeleteFunc(a.Performers, func(id string) bool { return strings.HasPrefix(id, "-defined-in-") })
		for _, field := range n.vendor("AssociatedParameters").all("AssociatedParameter") {
			a.Form = append(a.Form, FormField{field.attr("FormalParam"), choose(r, field, "Mode", modes, InOut), field.flag("Mandatory")})
		}
		if a.Subflow != nil {
			call := n.child("Implementation").child("SubFlow")
			a.Subflow.Arguments = slices.Concat(a.Subflow.Arguments, r.tibcoMappings(call.vendor("InputMappings")), r.tibcoMappings(call.vendor("OutputMappings")))
		}
		if task := taskNode(n); task != nil {
			a.Operation = cmp.Or(a.Operation, tibcoOperation(task))
			if operation := task.vendor("GlobalDataOperation"); operation != nil {
				r.reportHook(p, a, operation.pos, "the operation on case data")
			}
		}
		if t := a.Trigger(MessageTrigger); t != nil {
			if t.Operation = cmp.Or(t.Operation, tibcoOperation(eventNode(n).child("TriggerResultMessage"))); t.Operation != nil {
				t.Name = cmp.Or(t.Name, t.Operation.Name)
			}
		}
		if trigger := eventNode(n).child("TriggerTimer", "TriggerResultSignal"); trigger.vendorAttr("ContinueOnTimeout", "NonCancelling") == "true" {
			a.Event.Interrupting = false
		}
		if mappings := eventNode(n).child("ResultError").vendor("CatchErrorMappings"); mappings != nil {
			r.findings.Add(finding.Warning, "vendor-mapping", mappings.pos,
				"the error's code and detail are not copied into data fields; read `fault` on the path that follows")
		}
		for _, script := range n.vendor("Audit").all("AuditEvent") {
			r.reportHook(p, a, script.pos, "the "+script.attr("Type")+" script")
		}
	}
	r.demoteLabels(isProse)
}

// useDisplayName takes the label that the modeller sees. Name is the same with its spaces removed.
func (r *reader) useDisplayName(e *Element) {
	e.Name = cmp.Or(r.node(e).vendorAttr("DisplayName"), e.Name)
}

func (r *reader) tibcoMappings(mappings *node) []Argument {
	if script := mappings.child("UnmappedScripts", "ArrayInflationType"); script != nil && len(script.children) > 0 {
		r.findings.Add(finding.Warning, "vendor-mapping", script.pos, "%s is not applied; give the step an input and output in castile.yaml", script.name)
	}
	return each(mappings.list("DataMappings", "DataMapping"), r.readMapping)
}

// tibcoOperation reads the real operation, where WebServiceOperation has only empty names.
func tibcoOperation(owner *node) *Operation {
	n := owner.vendor("PortTypeOperation")
	if n.attr("OperationName") == "" {
		return nil
	}
	return &Operation{Name: n.attr("OperationName"), Location: n.child("ExternalReference").attr("location"), Pos: n.pos}
}

func tibcoInitialValues(r *reader) {
	for _, f := range r.pkg.fields() {
		n := r.node(&f.Element).vendor("InitialValues")
		values := each(n.all("Value"), (*node).text)
		switch {
		case len(values) == 0:
		case f.Type.Kind != List:
			f.Initial, f.Literal = r.exprAt(n, values[0]), true
		default:
			for i, v := range values {
				if kind := f.Type.Item.Kind; kind != Integer && kind != Float && kind != Boolean {
					values[i] = strconv.Quote(v)
				}
			}
			f.Initial, f.Literal = r.exprAt(n, "["+strings.Join(values, ", ")+"]"), false
		}
	}
}

// tibcoName matches a string or a comment, so as to pass over it, or else a dotted name.
var tibcoName = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|//.*|/\*(?s:.*?)\*/|[\pL_$.][\pL\pN_$.]*`)

// tibcoScripts turns data.X into X, and the constant pkg.model.Enumeration.X into "X".
func tibcoScripts(r *reader) {
	if slices.ContainsFunc(r.pkg.fields(), func(f *Field) bool { return f.ID == "data" || f.ID == "pkg" }) {
		return
	}
	r.rewriteExprs(func(text string) string {
		return tibcoName.ReplaceAllStringFunc(text, func(name string) string {
			if parts := strings.Split(name, "."); len(parts) == 4 && parts[0] == "pkg" {
				return strconv.Quote(parts[3])
			}
			return strings.TrimPrefix(name, "data.")
		})
	})
}

// tibcoLayout converts centres within a lane to corners. Bend points are offsets that only its editor can follow.
func tibcoLayout(r *reader) {
	for _, a := range r.pkg.activities() {
		if b := a.Bounds; b != nil {
			b.X, b.Y, b.InLane = b.X-b.Width/2, b.Y-b.Height/2, a.Lane != nil
		}
		for _, t := range a.Out {
			t.Points = nil
		}
	}
}
