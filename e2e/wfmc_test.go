package e2e

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"castile/adapters/mock"
	"castile/internal/testenv"
	"castile/value"
	"castile/wsdl"
)

func mockOf(t *testing.T, dir, contractFile, script string) (*mock.Service, string) {
	t.Helper()
	contract, err := wsdl.Load(os.DirFS(dir), contractFile)
	check(t, err)
	rules, err := mock.ParseScript([]byte(script))
	check(t, err)
	service, err := mock.New(contract, rules)
	check(t, err)
	server := httptest.NewServer(service)
	t.Cleanup(server.Close)
	return service, server.URL
}

// The samples have mistakes of their own, such as undeclared names, which castile.yaml repairs without touching them.
func TestTheWfMCOrderSampleRunsFromStartToEnd(t *testing.T) {
	t.Parallel()
	for version, process := range map[string]string{"1.0": "1", "2.0": "2"} {
		for payment, want := range map[string]string{
			"PO":     "bill check compose enter invoice ship transform vendor",
			"Credit": "check compose creditInfo enter receipt ship transform",
		} {
			t.Run(version+" "+payment, func(t *testing.T) {
				dir := folder(t, "wfmc")
				check(t, os.CopyFS(dir, os.DirFS(testenv.Corpus(t, "xpdl-schemas/eorder-support"))))
				check(t, os.Symlink(testenv.Corpus(t, "xpdl/wfmc-sample/eorder-"+version+".xpdl"), filepath.Join(dir, "eorder.xpdl")))
				repairs, err := os.ReadFile(filepath.Join(dir, "repairs-"+version+".txt"))
				check(t, err)
				edit(t, filepath.Join(dir, "castile.yaml"), "# repairs\n", string(repairs))

				office, officeURL := mockOf(t, dir, "office.wsdl", `Do: {reply: {result: "= request.job == 'enter' ? '4711' : 'Accept'"}}`)
				bank, bankURL := mockOf(t, dir, "creditService.wsdl", `GetCreditAuthorization: {reply: {status: Accept}}`)
				run := execute(t, []string{"OFFICE_URL=" + officeURL, "BANK_URL=" + bankURL}, testenv.Binary(t),
					"run", dir, "--process", process, "--input", `{"orderString": "`+payment+`"}`, "--json")
				equal(t, run.at("state")+" "+run.at("output"), `completed {"returnMessage":"order 4711: Accept"}`)
				if t.Failed() {
					t.Fatal(run.body)
				}

				var jobs []string
				for _, call := range office.Calls() {
					job, _ := value.Text(call.Request.Get("job"))
					jobs = append(jobs, job)
				}
				slices.Sort(jobs)
				equal(t, strings.Join(jobs, " "), want)
				equal(t, len(bank.Calls()) == 1, payment == "Credit")
			})
		}
	}
}
