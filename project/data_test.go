package project_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"castile/engine/rehearsal"
	"castile/engine/step"
	"castile/project"
	"castile/value"
)

// procurement returns a copy of the example, with each old text of its castile.yaml replaced by the new one that follows it.
func procurement(t *testing.T, replacements ...string) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("../examples/procurement")))
	file := filepath.Join(dir, project.ConfigFile)
	text, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, []byte(strings.NewReplacer(replacements...).Replace(string(text))), 0o600))
	return dir
}

func TestOwnersFollowFromSuppliers(t *testing.T) {
	dir := procurement(t)
	must(t, os.WriteFile(filepath.Join(dir, "contract.html"), []byte("\ufeff<p>{{.number}}</p>"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "org.yaml"), []byte("departments: {D0: {domain: true}, D1: {parent: D0, server: a}, "+
		"D2: {parent: D0, server: b}}\nusers: {ann: {email: ann@example.com}}"), 0o600))
	p := clean(t, dir)
	contracts := p.DataNamed("contracts")
	if got := p.DataNamed("requests").Owner + contracts.Owner + contracts.Template.Format + contracts.Template.Text; got != "D1D2html<p>{{.number}}</p>" {
		t.Errorf("got %q", got)
	}
	if strings.Contains(string(p.Bundle["org.yaml"]), "ann") {
		t.Errorf("the bundle holds the organisation's people:\n%s", p.Bundle["org.yaml"])
	}
}

func TestMistakesInDataFlows(t *testing.T) {
	const supplyRequest = "    supply:\n      data: requests\n      fields: {item: item, amount: quote}\n"
	for _, c := range []struct{ old, new, finding, part string }{
		{"at: D2\n    message", "at: D1\n    message", "64 two-owners", "held by D2"},
		{supplyRequest, "", "46 never-supplied", "nothing supplies requests"},
		{"{finish: 1}", "{finnish: 1}", "66 unknown-field", `did you mean "finish"`},
		{"{finish: 1}", `{finish: '"yes"'}`, "66 type-mismatch", "finish"},
		{"{item: item, amount: quote}", "{item: item}", "42 missing-field", `"amount"`},
		{"      where: finish == 0\n", "      where: finnish == 0\n", "31 bad-receive", "finnish"},
		{"fields: [amount, finish]", "fields: [amount, finish, colour]", "71 bad-receive", "colour"},
		{"fields: [number]", "fields: [number, amount]", "31 not-readable", "D1 may not read amount"},
		{"reply.record.amount", "reply.record", "52 type-mismatch", "approved"},
		{"c => c.number", "c => c.amount", "37 bad-formula", "amount"},
		{"      own: true\n", "      own: true\n      with: {unused: 1}\n", "52 binding-misplaced", "unused"},
		{"data: requests\n      own", "data: request\n      own", "49 unknown-data", `"requests"`},
		{"      data: contracts\n      fields: {finish: 1}", "      data: contracts", "64 missing-key", `"fields"`},
		{"A4:\n    at: D0", "A4:\n    at: D7", "47 unknown-department", "org.yaml"},
		{"      D0: \"*\"\n", "      D0: \"*\"\n      D7: item\n", "11 unknown-department", "D7"},
		{"indexes: [finish]", "indexes: [done]", "19 config-value", "done"},
		{"contract.html", "missing.html", "20 unreadable", "missing.html"},
	} {
		t.Run(c.finding, func(t *testing.T) { wantFinding(t, load(t, procurement(t, c.old, c.new)), c.finding, c.part) })
	}
}

func TestADefinitionNodeKeepsToItsSubtree(t *testing.T) {
	services := "services:\n  ledger: {kind: http, domain: contracts, operations: {Book: {}}}\n  mail: {kind: http, domain: purchasing, operations: {Send: {}}}\ndata:\n  req"
	var outside []string
	for _, f := range load(t, procurement(t, "defined_at: D0", "defined_at: D1", "data:\n  req", services)).Findings {
		outside = append(outside, f.Code+" "+f.Element)
	}
	want := "services.ledger, data.contracts, bindings.procurement/A4, bindings.procurement/A5, bindings.procurement/A6, bindings.audit/count"
	if got := strings.ReplaceAll(strings.Join(outside, ", "), "outside-subtree ", ""); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAStepRunsWhereItsServiceIsCalled(t *testing.T) {
	services := []string{"data:\n  req", "services:\n  ledger: {kind: http, domain: contracts, operations: {Book: {}}}\ndata:\n  req"}
	clean(t, procurement(t, append(services, "A5:\n    at: D2", "A5:\n    call: ledger.Book")...))
	wantFinding(t, load(t, procurement(t, append(services, "A2:\n", "A2:\n    call: ledger.Book\n")...)), "31 binding-conflict", "called by contracts")
}

// The server holds a service to its own organisation, so only this stops a file whose task servers differ from reading as another node.
func TestAServiceDoesNotMoveAStepOutOfTheSubtree(t *testing.T) {
	p := load(t, procurement(t, "defined_at: D0", "defined_at: D1", "A2:\n    at: D1", "A2:\n    call: ledger.Book",
		"data:\n  req", "services:\n  ledger: {kind: http, domain: contracts, operations: {Book: {}}}\ndata:\n  req"))
	for _, f := range p.Findings {
		if f.Code == "outside-subtree" && f.Element == "bindings.procurement/A2" && strings.Contains(f.Message, "puts this step at D2") {
			return
		}
	}
	t.Errorf("got %v", p.Findings)
}

func TestAnUploadReadsNoFileOfTheServer(t *testing.T) {
	dir := procurement(t)
	for _, name := range []string{"contract.html", "org.yaml"} {
		bundle := clean(t, dir).Bundle
		bundle[project.ConfigFile] = []byte(strings.Replace(string(bundle[project.ConfigFile]), name, filepath.Join(dir, name), 1))
		p, err := project.Open(bundle, project.Options{})
		must(t, err)
		if len(p.Findings) == 0 || !strings.Contains(p.Findings.Errors()[0].Code+p.Findings[0].Message, "does not exist") {
			t.Errorf("%s: got %v", name, p.Findings)
		}
	}
}

func TestImportedDataIsHeldToItsDefinition(t *testing.T) {
	defined := map[string]*project.Data{"contracts": clean(t, procurement(t)).DataNamed("contracts")}
	for fields, want := range map[string]string{"{finish: integer}": "", "{finish: string}": "import-differs", "{colour: string}": "import-differs", "{supplier: string}": "not-readable"} {
		dir := procurement(t)
		name, _, _ := strings.Cut(fields[1:], ":")
		must(t, os.WriteFile(filepath.Join(dir, project.ConfigFile), []byte("organisation: org.yaml\ndata: {contracts: {imported: true, fields: "+fields+
			"}}\nbindings: {audit/count: {at: D1, receive: {data: contracts, fields: "+name+", output: {contracts: reply.records.length}}}}"), 0o600))
		p := clean(t, dir)
		if findings := p.CheckData(defined); (want == "") != (len(findings) == 0) || want != "" && findings[0].Code != want {
			t.Errorf("%s: got %v, want %q", fields, findings, want)
		}
		if findings := p.CheckData(nil); len(findings) != 1 || findings[0].Code != "unknown-data" {
			t.Errorf("with nothing deployed, got %v", findings)
		}
	}
}

// The step under test receives the 1 that came before it, and supplies one more than it has then, which the last step reads.
func TestAnyStepCanReceiveAndSupply(t *testing.T) {
	const task = `<Implementation><No/></Implementation>`
	for name, c := range map[string]struct{ activity, binding, want string }{
		"script":       {task, "script: n = n * 10", "11"},
		"after":        {task, "call: s.Get, after: {n: n + reply.step}", "3"},
		"person":       {task, "human: true", "2"},
		"subflow":      {task, "subflow: other", "2"},
		"loop":         {task, "each: {over: 3, sequential: true}", "4"},
		"gateway":      {`<Route/>`, "", "2"},
		"receive task": {`<Implementation><Task><TaskReceive/></Task></Implementation>`, "message: Go", "2"},
		"timer":        {`<Event><IntermediateEvent Trigger="None"/></Event>`, `timer: '"PT1S"'`, "2"},
		"thrown":       {`<Implementation><Task><TaskSend/></Task></Implementation>`, "message: Gone", "2"},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := project.Open(project.Bundle{
				"p.xpdl": []byte(`<Package xmlns="http://www.wfmc.org/2009/XPDL2.2" Id="k"><WorkflowProcesses><WorkflowProcess Id="p"><FormalParameters>
					<FormalParameter Id="n" Mode="OUT"><DataType><BasicType Type="INTEGER"/></DataType></FormalParameter></FormalParameters><Activities>
					<Activity Id="a">` + task + `</Activity><Activity Id="b">` + c.activity + `</Activity><Activity Id="c">` + task + `</Activity></Activities>
					<Transitions><Transition Id="ab" From="a" To="b"/><Transition Id="bc" From="b" To="c"/></Transitions></WorkflowProcess>
					<WorkflowProcess Id="other"><Activities><Activity Id="x">` + task + `</Activity></Activities></WorkflowProcess></WorkflowProcesses></Package>`),
				project.ConfigFile: []byte(`
services: {s: {kind: http, operations: {Get: {output: {step: integer}}}}}
data: {d: {fields: {v: integer}}}
bindings:
  p/a: {supply: {data: d, fields: {v: 1}}}
  p/b: {receive: &own {data: d, own: true, output: {n: reply.record.v}}, supply: {data: d, fields: {v: n + 1}}, ` + c.binding + `}
  p/c: {receive: *own}`),
			}, project.Options{})
			must(t, err)
			report := rehearsal.Run(p.Definition, rehearsal.Options{Process: "p", Answer: p.Answer})
			last := ""
			for _, e := range report.Events {
				if e.Kind == step.DataWritten && e.Activity == "c.receive" {
					last = value.JSON(e.Value)
				}
			}
			if len(p.Findings.Errors()) > 0 || last != c.want {
				t.Errorf("got %q with %v, want %s", last, p.Findings, c.want)
			}
		})
	}
}
