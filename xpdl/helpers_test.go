package xpdl_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"castile/finding"
	"castile/xpdl"
)

const (
	v1  = "http://www.wfmc.org/2002/XPDL1.0"
	v20 = "http://www.wfmc.org/2004/XPDL2.0alpha"
	v21 = "http://www.wfmc.org/2008/XPDL2.1"
)

// A model is the parts of a package with one process, "p".
type model struct {
	namespace, vendor       string
	inPackage, inProcess    string
	activities, transitions string
}

func (m model) xml() []byte {
	if m.namespace == "" {
		m.namespace = v21
	}
	return fmt.Appendf(nil, `<Package xmlns=%q xmlns:x="urn:vendor" Id="pkg">
<PackageHeader><Vendor>%s</Vendor></PackageHeader>%s
<WorkflowProcesses><WorkflowProcess Id="p">%s
<Activities>%s</Activities>
<Transitions>%s</Transitions>
</WorkflowProcess></WorkflowProcesses></Package>`, m.namespace, m.vendor, m.inPackage, m.inProcess, m.activities, m.transitions)
}

// parse imports the model, which must give findings with exactly these "severity code"s.
func (m model) parse(t *testing.T, findings ...string) *xpdl.Process {
	t.Helper()
	pkg, got, err := xpdl.Parse("m.xpdl", m.xml())
	if err != nil {
		t.Fatal(err)
	}
	wantFindings(t, got, findings...)
	checkInvariants(t, pkg)
	return pkg.Processes[0]
}

func wantFindings(t *testing.T, got finding.List, want ...string) {
	t.Helper()
	var codes []string
	for _, f := range got {
		codes = append(codes, string(f.Severity)+" "+f.Code)
	}
	slices.Sort(codes)
	if !slices.Equal(codes, slices.Sorted(slices.Values(want))) {
		t.Errorf("findings are %v, want %v", got, want)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func act(id string, inner ...string) string {
	return `<Activity Id="` + id + `">` + strings.Join(inner, "") + `</Activity>`
}

func acts(ids string) string {
	var all strings.Builder
	for id := range strings.FieldsSeq(ids) {
		all.WriteString(act(id))
	}
	return all.String()
}

// edge makes the transition "a>b", whose id is "ab".
func edge(ends string, inner ...string) string {
	from, to, _ := strings.Cut(ends, ">")
	return fmt.Sprintf(`<Transition Id="%s%s" From=%q To=%q>%s</Transition>`, from, to, from, to, strings.Join(inner, ""))
}

func edges(list string) string {
	var all strings.Builder
	for ends := range strings.FieldsSeq(list) {
		all.WriteString(edge(ends))
	}
	return all.String()
}

func when(kind, text string) string { return `<Condition Type="` + kind + `">` + text + `</Condition>` }

func restrict(inner string) string {
	return `<TransitionRestrictions><TransitionRestriction>` + inner + `</TransitionRestriction></TransitionRestrictions>`
}

func task(inner string) string { return `<Implementation><Task>` + inner + `</Task></Implementation>` }

func event(inner string) string { return `<Event>` + inner + `</Event>` }

func field(id, basicType string, inner ...string) string {
	return fmt.Sprintf(`<DataFields><DataField Id=%q><DataType><BasicType Type=%q/></DataType>%s</DataField></DataFields>`, id, basicType, strings.Join(inner, ""))
}

func actuals(texts ...string) string {
	return `<ActualParameters><ActualParameter>` + strings.Join(texts, `</ActualParameter><ActualParameter>`) + `</ActualParameter></ActualParameters>`
}

func extended(name, value string, inner ...string) string {
	return fmt.Sprintf(`<ExtendedAttributes><ExtendedAttribute Name=%q Value=%q>%s</ExtendedAttribute></ExtendedAttributes>`, name, value, strings.Join(inner, ""))
}

func deadline(execution, duration, exception string) string {
	return fmt.Sprintf(`<Deadline Execution=%q><DeadlineCondition>%s</DeadlineCondition><ExceptionName>%s</ExceptionName></Deadline>`, execution, duration, exception)
}

func ids(activities []*xpdl.Activity) string {
	var all []string
	for _, a := range activities {
		all = append(all, a.ID)
	}
	return strings.Join(all, " ")
}

// exits shows an activity's split and where it leads: "exclusive: b if n > 1, c otherwise".
func exits(a *xpdl.Activity) string {
	var all []string
	for _, t := range a.Out {
		text := t.To.ID + [...]string{"", " otherwise", " on:" + t.Exception, " on others"}[t.Type]
		if t.Condition.Text != "" {
			text += " if " + t.Condition.Text
		}
		all = append(all, text)
	}
	return string(a.Split) + ": " + strings.Join(all, ", ")
}

func arguments(list []xpdl.Argument) []string {
	var all []string
	for _, a := range list {
		all = append(all, a.Formal+[...]string{"", "<-", "->", "<->"}[a.Mode]+a.Value.Text)
	}
	return all
}

func operation(op *xpdl.Operation) string {
	if op == nil {
		return ""
	}
	return strings.Join([]string{op.Location, op.Service, op.Port, op.Name}, "|")
}

// checkInvariants holds any imported package to what the model's comments promise.
func checkInvariants(t *testing.T, pkg *xpdl.Package) {
	t.Helper()
	for _, p := range pkg.Processes {
		for _, f := range p.Data() {
			if f.Type == nil {
				t.Errorf("%s has no type", f.ID)
			}
		}
		for _, flow := range p.Flows() {
			checkFlow(t, flow)
		}
	}
}

func checkFlow(t *testing.T, flow *xpdl.Flow) {
	t.Helper()
	byID, in, out := map[string]*xpdl.Activity{}, 0, 0
	for _, a := range flow.Activities {
		if byID[a.ID] != nil || a.ID == "" || a.Pos.Line == 0 {
			t.Errorf("activity %q at %v has no id or place of its own", a.ID, a.Pos)
		}
		if isEvent := a.Kind == xpdl.StartEvent || a.Kind == xpdl.IntermediateEvent || a.Kind == xpdl.EndEvent; isEvent != (a.Event != nil) {
			t.Errorf("activity %q is a %s with the event %v", a.ID, a.Kind, a.Event)
		}
		byID[a.ID], in, out = a, in+len(a.In), out+len(a.Out)
	}
	for _, e := range flow.Transitions {
		if byID[e.From.ID] != e.From || byID[e.To.ID] != e.To || !slices.Contains(e.From.Out, e) || !slices.Contains(e.To.In, e) {
			t.Errorf("transition %q does not join two activities of its flow", e.ID)
		}
	}
	if in != len(flow.Transitions) || out != in {
		t.Errorf("%d transitions, but %d entries and %d exits", len(flow.Transitions), in, out)
	}
	for _, a := range flow.Starts {
		if byID[a.ID] != a {
			t.Errorf("start %q is in another flow", a.ID)
		}
	}
}
