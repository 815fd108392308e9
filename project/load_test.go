package project_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"castile/engine/model"
	"castile/internal/testenv"
	"castile/project"
)

func reserveCall(p *project.Project) *model.Call { return p.Definition.Process("order").Nodes[0].Call }

func wantFiles(t *testing.T, bundle project.Bundle, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(bundle))); diff != "" {
		t.Error(diff)
	}
}

func TestBundleHoldsOnlyTheDefinition(t *testing.T) {
	changes := withService(t, "endpoint: http://erp.invalid/a", "auth: {bearer: hunter2} # was swordfish")
	changes["notes.txt"], changes["unused.wsdl"], changes["pom.xml"], changes["._shop.xpdl"] = "x", sample(t, "erp.wsdl"), "<project/>", "\x00"
	p := clean(t, shop(t, changes))
	wantFiles(t, p.Bundle, "castile.yaml", "erp.wsdl", "shop.xpdl", "types/erp.xsd")
	for _, private := range []string{"erp.invalid", "hunter2", "swordfish"} {
		if strings.Contains(string(p.Bundle["castile.yaml"]), private) {
			t.Errorf("the bundle holds %s", private)
		}
	}
	opened, err := project.Open(p.Bundle, project.Options{})
	must(t, err)
	if got, want := reserveCall(opened).Input.Pos, reserveCall(p).Input.Pos; got != want || want.Line != 9 {
		t.Errorf("the input is at %v in the bundle and at %v in the folder, want line 9", got, want)
	}
}

func TestHashFollowsTheDefinitionAlone(t *testing.T) {
	hash := func(changes fileSet) string { return clean(t, shop(t, changes)).Bundle.Hash() }
	original := hash(nil)
	if hash(withService(t, "endpoint: http://other.invalid", "timeout: 5s", "# a note")) != original {
		t.Error("connection keys changed the hash")
	}
	if hash(withService(t, "retry: {attempts: 2}")) == original {
		t.Error("a policy left the hash as it was")
	}
}

func TestFilesOutsideTheFolderAreBundled(t *testing.T) {
	dir := shop(t, fileSet{
		"erp.wsdl":          sample(t, "erp.wsdl", "types/erp.xsd", "../common/erp.xsd"),
		"../common/erp.xsd": sample(t, "types/erp.xsd"),
		"erp.xsd":           "<unrelated/>",
	})
	bundle := clean(t, dir).Bundle
	wantFiles(t, bundle, "../common/erp.xsd", "castile.yaml", "erp.wsdl", "shop.xpdl")

	t.Chdir(dir)
	bundle["castile.yaml"] = []byte("services: {erp: {wsdl: " + filepath.ToSlash(filepath.Join(dir, "erp.wsdl")) + "}}\nbindings: {order/reserve: {skip: true}}")
	opened, err := project.Open(bundle, project.Options{})
	must(t, err)
	wantFinding(t, opened, "1 wsdl-missing")
}

func TestNamesAsPeopleSpellThem(t *testing.T) {
	for _, names := range [][2]string{{"SHOP.XPDL", "Castile.YML"}, {"shop.xml", "castile.yml"}} {
		p := clean(t, shop(t, fileSet{
			"shop.xpdl": "", "castile.yaml": "", names[0]: sample(t, "shop.xpdl"), names[1]: sample(t, "castile.yaml", "erp.wsdl", `.\erp.wsdl`),
		}))
		if call := reserveCall(p); call == nil || call.Operation != "Reserve" {
			t.Errorf("%v: the step is not bound", names)
		}
	}
	wantFinding(t, load(t, shop(t, fileSet{"castile.yml": "{}"})), "0 two-configs")
}

func TestOneFileOfAFolder(t *testing.T) {
	dir := shop(t, fileSet{
		"refund.xpdl":  sample(t, "shop.xpdl", `"order"`, `"refund"`, `"shop"`, `"refunds"`),
		"castile.yaml": sample(t, "castile.yaml") + "  refund/reserve: {skip: true}\n",
	})
	if got := len(clean(t, dir).Definition.Processes); got != 2 {
		t.Errorf("the folder has %d processes, want 2", got)
	}
	wantFiles(t, clean(t, filepath.Join(dir, "shop.xpdl")).Bundle, "castile.yaml", "erp.wsdl", "shop.xpdl", "types/erp.xsd")
}

func TestUnreadableInputIsAnError(t *testing.T) {
	for name, path := range map[string]string{
		"no such path": filepath.Join(t.TempDir(), "missing"),
		"no XPDL":      t.TempDir(),
		"not XPDL":     "testdata/shop/erp.wsdl",
		"damaged":      shop(t, fileSet{"shop.xpdl": "<Package"}),
	} {
		if _, err := project.Load(path, project.Options{}); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestPolicies(t *testing.T) {
	if got := reserveCall(clean(t, shop(t, nil))).Policy; got.Attempts != 15 || got.Backoff != time.Second || got.MaxBackoff != time.Minute || got.Repeatable {
		t.Errorf("the default policy is %+v", got)
	}
	call := reserveCall(clean(t, shop(t, withService(t, "retry: {attempts: 3, backoff: 2m}", "operations:",
		"  Find: {repeatable: true}", "  Reserve:", "    transient: Busy", "    retry: {attempts: 4}",
		"    lookup: {call: erp.Find, input: {sku: request.sku}, found: 'reply.id != null', settle: 0s, resend: true}"))))
	want := model.Policy{Transient: []string{"Busy"}, Attempts: 4, Backoff: 2 * time.Minute, MaxBackoff: 2 * time.Minute}
	if diff := cmp.Diff(want, call.Policy); diff != "" {
		t.Error(diff)
	}
	if l := call.Lookup; l.Operation != "Find" || l.Settle != 0 || !l.Resend {
		t.Errorf("the look-up is %+v", l)
	}
}

func TestMistakesAreReportedOnceWithTheirLines(t *testing.T) {
	const endpoint = "endpoint: ${ERP_URL}"
	for _, c := range []struct{ old, new, want, part string }{
		{"bindings:", "acept: []\nbindings:", "5 unknown-key", `did you mean "accept"?`},
		{endpoint, "endpont: x", "4 unknown-key", `did you mean "endpoint"?`},
		{endpoint, "database: x.db", "4 unknown-key", `"database"`},
		{endpoint, "auth: {basic: {username: a, pasword: b}}", "4 unknown-key", `did you mean "password"?`},
		{endpoint, "endpoint: erp.invalid", "4 config-value", "not a URL"},
		{endpoint, "endpoint: ${ERP URL}", "4 bad-variable", "${NAME}"},
		{endpoint, "timeout: 30", "4 config-value", "with its unit"},
		{endpoint, "retry: {attempts: 0}", "4 config-value", "attempts: 1"},
		{endpoint, "maintenance:\n      - from: 22:00\n        to: 25:00\n        time_zone: UTC", "6 config-value", "maintenance.0.to"},
		{endpoint, "login: {operation: Logon}", "4 config-value", `no operation "Logon"`},
		{endpoint, "port: Mian", "4 unknown-port", "Main, Spare"},
		{endpoint, "operations: {Fnd: {repeatable: true}}", "4 unknown-operation", `did you mean "Find"?`},
		{endpoint, "operations: {Reserve: {lookup: {call: Find, input: {sku: request.sku}, found: true}}}", "4 bad-lookup", "repeatable: true"},
		{endpoint, "operations: {Reserve: {lookup: {call: Find, input: {}}}}", "4 missing-key", `"found"`},
		{endpoint, "operations: {Find: {repeatable: true}, Notify: {lookup: {call: Find, input: {sku: request.sku}, found: repl.id}}}", "4 unknown-name", "reply"},
		{"sku: sku", "sku: undefined", "8 missing-field", `leaves out the required "sku"`},
		{"sku: sku", `sku: "EA"`, "8 unknown-name", `for the text, '"EA"'`},
		{"    wsdl: erp.wsdl\n", "", "2 missing-key", `"wsdl"`},
		{"erp.wsdl", "ERP.wsdl2", "3 wsdl-missing", `did you mean "erp.wsdl"?`},
		{"erp.wsdl", "http://erp.invalid/?wsdl", "3 wsdl-missing", "castile wsdl fetch"},
		{"erp.wsdl", "shop.xpdl", "3 wsdl-invalid", "shop.xpdl"},
		{"erp.Reserve", "erb.Reserve", "6 unknown-operation", `did you mean "erp"?`},
		{"erp.Reserve", "Reserve", "6 unknown-operation", "write erp.Reserve"},
		{"output:", "outptu:", "9 unknown-key", `did you mean "output"?`},
		{"sku: sku", "sku: 0010", "8 needs-quotes", `'"0010"'`},
		{"sku: sku", "sku: '2027-01-02'", "8 needs-quotes", `'"2027-01-02"'`},
		{"sku: sku", "sku: '${SKU}'", "8 config-value", "does not expand"},
		{"sku: sku", `sku: ""`, "8 config-value", "is empty"},
		{"sku: sku", "sku: sku, sku: id", "8 duplicate-key", "line 8"},
		{"    output:", "    errors: [{name: Bad}]\n    output:", "9 missing-key", `"when"`},
		{"    output:", "    each: {as: line}\n    output:", "9 missing-key", `"over"`},
		{"    call", "\tcall", "7 config-syntax", "tab"},
	} {
		t.Run(c.want+" "+c.part, func(t *testing.T) {
			wantFinding(t, load(t, shop(t, fileSet{"castile.yaml": sample(t, "castile.yaml", c.old, c.new)})), c.want, c.part)
		})
	}
}

// referencing returns the shop's XPDL with its step bound, by position, to Reserve in the WSDL at a location.
func referencing(t *testing.T, location string) string {
	return sample(t, "shop.xpdl",
		"<WorkflowProcesses>", `<Applications><Application Id="app"><ExternalReference location="`+location+`" xref="Reserve"/></Application></Applications><WorkflowProcesses>`,
		"<TaskService/>", `<TaskApplication Id="app"><ActualParameters><ActualParameter>sku</ActualParameter>`+
			`<ActualParameter>quantity</ActualParameter><ActualParameter>id</ActualParameter></ActualParameters></TaskApplication>`)
}

func TestReferencesResolveOffline(t *testing.T) {
	for _, location := range []string{"erp.wsdl", "http://erp.invalid/soap/ERP.wsdl", "http://erp.invalid/erp.asmx?WSDL", `C:\contracts\erp.wsdl`} {
		for config, want := range map[string]string{"": "erp", "services: {sap: {wsdl: erp.wsdl}}": "sap"} {
			p := clean(t, shop(t, fileSet{"shop.xpdl": referencing(t, location), "castile.yaml": config}))
			if got := reserveCall(p).Service; got != want || len(p.Services) != 1 {
				t.Errorf("%s with %q calls %s, want %s", location, config, got, want)
			}
		}
	}
	missing := load(t, shop(t, fileSet{"shop.xpdl": referencing(t, "http://erp.invalid/crm.wsdl"), "castile.yaml": ""}))
	wantFinding(t, missing, "2 unbound", "castile wsdl fetch http://erp.invalid/crm.wsdl")
}

func TestReferenceWithNoLocationFindsTheWSDLThatOffersIt(t *testing.T) {
	export := sample(t, "shop.xpdl", "<TaskService/>",
		`<TaskService><WebServiceOperation OperationName="Notify"><Service ServiceName="Erp" PortName="Spare"/></WebServiceOperation></TaskService>`)
	p := clean(t, shop(t, fileSet{"shop.xpdl": export, "castile.yaml": "bindings: {order/reserve: {input: {sku: sku}}}"}))
	if _, port := p.Service(reserveCall(p).Service).WSDL(); port != "Spare" {
		t.Errorf("the port is %q, want Spare", port)
	}
}

func TestSchemaTypesComeFromTheFolder(t *testing.T) {
	export := sample(t, "shop.xpdl", "<Activities>", `<DataFields><DataField Id="held"><DataType>`+
		`<ExternalReference location="http://erp.invalid/erp.xsd" xref="Reservation"/></DataType></DataField></DataFields><Activities>`)
	p := clean(t, shop(t, fileSet{"shop.xpdl": export, "castile.yaml": "bindings: {order/reserve: {skip: true}}"}))
	wantFiles(t, p.Bundle, "castile.yaml", "shop.xpdl", "types/erp.xsd")
	if held := p.Definition.Process("order").Fields[3]; held.Type.Field("id") == nil {
		t.Errorf("%s has the type %v", held.Name, held.Type)
	}
}

func FuzzConfig(f *testing.F) {
	f.Add(sample(f, "castile.yaml") + "conditions: {a/b: x}\naccept: [{code: a, element: b, reason: c}]")
	f.Add(sample(f, "castile.yaml") + servedReserve)
	f.Add(declaredServices)
	f.Add(withService(f, "tls: {ca: a}", "operations: {Reserve: {retry: {}, lookup: {call: Find, input: {}, found: x}}}")["castile.yaml"])
	bundle := load(f, "testdata/shop").Bundle
	f.Fuzz(func(t *testing.T, config string) {
		bundle["castile.yaml"] = []byte(config)
		p, err := project.Open(bundle, project.Options{})
		must(t, err)
		p.Connections.WithoutSecrets().CheckUploaded(nil)
		_, _ = p.Connect(p.Connections, environment(nil), "") // it may refuse, but not panic
		if len(p.Findings.Errors()) > 0 {
			return
		}
		again, err := project.Open(p.Bundle, project.Options{})
		must(t, err)
		if errs := again.Findings.Errors(); len(errs) > 0 || len(again.Connections) > 0 || again.Bundle.Hash() != p.Bundle.Hash() {
			t.Errorf("the bundle of %q opens as another project: %v", config, errs)
		}
	})
}

// Each contract is found by Init, and its bundle holds all that it imports.
func TestEveryCorpusContractBundles(t *testing.T) {
	sets, err := filepath.Glob(filepath.Join(testenv.Corpus(t, "wsdl"), "[^M]*")) // not the MANIFEST
	must(t, err)
	for _, set := range sets {
		t.Run(filepath.Base(set), func(t *testing.T) {
			t.Parallel()
			dir := shop(t, fileSet{"erp.wsdl": "", "castile.yaml": "bindings: {order/reserve: {skip: true}}\n"})
			must(t, os.CopyFS(filepath.Join(dir, "wsdl"), os.DirFS(set)))
			initialise(t, dir)
			p := load(t, dir)
			opened, err := project.Open(p.Bundle, project.Options{})
			must(t, err)
			if len(p.Services) == 0 || len(p.Findings.Errors()) > 0 || len(opened.Findings) != len(p.Findings) || opened.Bundle.Hash() != p.Bundle.Hash() {
				t.Errorf("%d services with the errors %v, and from the bundle %v", len(p.Services), p.Findings.Errors(), opened.Findings)
			}
		})
	}
}
