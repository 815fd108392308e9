package model_test

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"testing"

	"castile/engine/model"
	"castile/finding"
	"castile/internal/sketch"
	"castile/internal/testenv"
	"castile/xpdl"
)

func load(t *testing.T, file string) ([]*xpdl.Package, finding.List) {
	t.Helper()
	packages, findings, err := xpdl.Load(os.DirFS(testenv.Corpus(t, "xpdl")), file)
	if err != nil {
		t.Fatal(err)
	}
	return packages, findings
}

func eachCorpusFile(t *testing.T, test func(*testing.T, []*xpdl.Package)) {
	files, err := fs.Glob(os.DirFS(testenv.Corpus(t, "xpdl")), "*/*.xpdl")
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d packages: %v", len(files), err)
	}
	for _, file := range files {
		packages, _ := load(t, file)
		t.Run(file, func(t *testing.T) { test(t, packages) })
	}
}

// checkSample returns every finding about the specification's own sample.
func checkSample(t *testing.T, settings string) finding.List {
	t.Helper()
	s, err := sketch.Parse(settings)
	if err != nil {
		t.Fatal(err)
	}
	packages, imported := load(t, "wfmc-sample/eorder-1.0.xpdl")
	definition, findings := model.Compile(packages, s.Settings)
	return append(definition.Unresolved(imported), findings...)
}

func TestEveryCorpusPackageCompilesForRehearsal(t *testing.T) {
	eachCorpusFile(t, func(t *testing.T, packages []*xpdl.Package) {
		definition, findings := model.Compile(packages, model.Settings{Rehearsal: true})
		for _, f := range findings {
			t.Log(f)
			if f.Severity == finding.Error || f.File == "" || f.Line == 0 {
				t.Errorf("want a warning with a file and line, got %v", f)
			}
		}
		for _, p := range definition.Processes {
			checkShape(t, p)
		}
	})
}

// Whatever a package lacks, filling in its gaps as their keys say must leave nothing that blocks deployment.
func TestGapsAreAllThatBlocksDeployment(t *testing.T) {
	eachCorpusFile(t, func(t *testing.T, packages []*xpdl.Package) {
		definition, _ := model.Compile(packages, model.Settings{})
		filled, findings := model.Compile(packages, fill(definition.Gaps))
		if len(filled.Gaps) > 0 || len(findings.Errors()) > 0 {
			t.Errorf("left over: gaps %+v, errors %v", filled.Gaps, findings.Errors())
		}
	})
}

func fill(gaps []model.Gap) model.Settings {
	var settings model.Settings
	text := func(text string) *model.Source { return &model.Source{Text: text} }
	bindings := map[string]*model.Binding{}
	for _, gap := range gaps {
		if gap.Kind == model.ConditionGap {
			gap.Exits = []model.Exit{{Key: gap.Key}}
		}
		for _, exit := range gap.Exits {
			if exit.Condition == "" {
				settings.Conditions = append(settings.Conditions, &model.Condition{Key: exit.Key, Source: text("true")})
			}
		}
		if gap.Exits != nil {
			continue
		}
		b := bindings[gap.Key]
		if b == nil {
			b = &model.Binding{Key: gap.Key}
			bindings[gap.Key], settings.Bindings = b, append(settings.Bindings, b)
		}
		switch gap.Setting {
		case "timer":
			b.Timer = text("PT1H")
		case "deadlines":
			b.Deadlines = append(b.Deadlines, model.NamedSource{Name: gap.Entry, Source: text("PT1H")})
		case "when":
			b.When = text("false")
		case "each":
			b.Each = &model.EachSource{Over: text("2"), Until: text("false")}
		case "quorum":
			b.Quorum = 1
		case "before":
			b.Before = []model.NamedSource{}
		case "after":
			b.After = []model.NamedSource{}
		case "input":
			b.Input = text("undefined")
		case "output":
			b.Output = []model.NamedSource{}
		default:
			b.Skip = true
		}
	}
	return settings
}

// checkShape asserts what the step function relies on.
func checkShape(t *testing.T, p *model.Process) {
	t.Helper()
	nodes, edges := map[string]bool{}, map[string]bool{}
	for i, n := range p.Nodes {
		has := map[model.Kind]bool{
			model.Pass: true, model.Unbound: true, model.Script: n.Script != nil, model.Invoke: n.Call != nil, model.Human: n.Form != nil,
			model.Subflow: n.Subflow != nil, model.Block: n.Body != nil, model.Catch: n.Trigger != nil, model.Throw: n.Trigger != nil,
		}
		if n.Index != i || nodes[n.ID] || !has[n.Kind] || !slices.Contains(n.Graph.Nodes, n) || n.Hidden != (n.Source == nil) {
			t.Errorf("%s: malformed node %+v", p.ID, n)
		}
		nodes[n.ID] = true
		for a := range n.Formulas() {
			if (a.Value.Program == nil) == (a.Value.Problem == "") {
				t.Errorf("%s: want a program or a problem, got %+v", n.ID, a.Value)
			}
		}
	}
	for i, e := range p.Edges {
		if e.Index != i || edges[e.ID] || e.From == nil || e.From.Graph != e.To.Graph || !slices.Contains(e.To.In, e) ||
			slices.Contains(e.From.Out, e) == slices.Contains(e.From.Exceptions, e) {
			t.Errorf("%s: malformed edge %+v", p.ID, e)
		}
		edges[e.ID] = true
	}
}

// The specification's own sample has mistakes. Each is reported, and settings alone repair them all.
func TestWfMCSampleIsRepairedBySettings(t *testing.T) {
	var applications string
	for _, id := range []string{"transformData", "checkData", "checkVendor", "enterOrder", "composeMessage", "shipOrder", "billAccount",
		"createInvoice", "createReceipt", "cancelOrder", "setCreditInfo", "setOrderStatus"} {
		applications += "bind " + id + " call=erp." + id + "\n"
	}
	findings := checkSample(t, applications+"bind getCreditAuthorization skip")
	for code, text := range map[string]string{"unknown-name": `"orderType"`, "wrong-parameters": "passes 0", "unbound": `"getCreditInfo"`} {
		equal(t, code, mentions(findings, code, text), true)
	}
	equal(t, "misspelt actual parameter", mentions(findings, "unknown-name", `(did you mean "docURI"?)`), true)

	findings = checkSample(t, applications+`
		bind getCreditAuthorization skip
		bind getCreditInfo call=erp.Credit in[{order: orderNumber}] out[creditInfo = reply]
		bind 1/10 in[{accountNumber: 1, amount: 2, cardType: "VISA"}] out[status = reply.status]
		bind 3/49 skip
		bind 2/60 out[docURI = reply.uri]
		bind 2/61 out[docURI = reply.uri]
		condition 1/24 [orderInfo.orderType == "Credit"]
		condition 1/25 [otherwise]`)
	equal(t, "errors left", fmt.Sprint(findings.Errors()), "[]")
	equal(t, "the importer's finding stays", mentions(findings, "unknown-application", ""), false)
}

func TestImportersFindingsGoWithWhatIsReplaced(t *testing.T) {
	findings := checkSample(t, "bind 1/8 skip")
	equal(t, "the replaced step is reported", mentions(findings, "vendor-hook", "1/8 "), false)
	equal(t, "another is reported", mentions(findings, "vendor-hook", "1/58 "), true)
}
