package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"castile/project"
)

func placed(t *testing.T, settings string) *project.Project {
	t.Helper()
	const model = `<Package xmlns="http://www.wfmc.org/2009/XPDL2.2" Id="p"><WorkflowProcesses><WorkflowProcess Id="order">
		<Activities><Activity Id="a"><Route/></Activity></Activities></WorkflowProcess></WorkflowProcesses></Package>`
	p, err := project.Open(project.Bundle{"p.xpdl": []byte(model), project.ConfigFile: []byte(settings)}, project.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const stockService = "services:\n  stock:\n    kind: sql\n    operations: {Count: {statement: SELECT 1}, Wipe: {statement: DELETE FROM stock}}\n"

func TestPlacement(t *testing.T) {
	p := placed(t, stockService+"    domains: [a, centre]\ndomains: {order: any}")
	if got := fmt.Sprint(p.Placement(), p.Findings.Errors()); got != "{map[stock:[a centre]] map[order:[any]]} []" {
		t.Errorf("got %s", got)
	}
	for settings, want := range map[string]string{
		"    domain: A":                   "not a task server's id",
		"    domains: []":                 "must be a task server's id",
		"    domain: a\n    domains: [b]": "keep one",
		"domains: {ordr: a}":              `no process "ordr"`,
	} {
		if got := fmt.Sprint(placed(t, stockService+settings).Findings.Errors()); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", settings, got)
		}
	}
}

func TestDepartmentRefusesWhatItDidNotAllow(t *testing.T) {
	stock, file := placed(t, stockService).Service("stock"), filepath.Join(t.TempDir(), "a.yaml")
	for _, c := range []struct{ keys, operation, want string }{
		{"kind: sql, database: s.db, allow: [SELECT 1]", "Count", "<nil>"},
		{"kind: sql, database: s.db, allow: [SELECT 1]", "Wipe", `"DELETE FROM stock" is not allowed`},
		{"kind: sql, database: s.db, allow: [Wipe]", "Wipe", "is not allowed"},
		{"kind: sql, database: s.db, allow: []", "Count", "is not allowed"},
		{"kind: sql, database: s.db, allow: any", "Wipe", "<nil>"},
		{"kind: sql, database: s.db", "Count", `a.yaml:2: services.stock needs "allow"`},
		{`kind: sql, database: "${DB}", allow: any`, "Count", "needs the variable DB"},
		{"endpoint: 'http://127.0.0.1:1'", "Count", "kind soap here and sql at the centre"},
		{"timeout: 1s", "Count", `needs "endpoint"`},
		{"endpoint: 'http://127.0.0.1:1', wsdl: erp.wsdl", "Count", "wsdl"},
	} {
		if err := os.WriteFile(file, []byte("services:\n  stock: {"+c.keys+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
		department, err := project.LoadDepartment(file, func(string) (string, bool) { return "", false })
		if err == nil {
			err = department.Permit(stock, c.operation)
		}
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s", c.keys, err, c.want)
		}
	}
}
