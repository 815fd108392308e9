package project_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"castile/adapters"
	"castile/internal/testenv"
	"castile/project"
	"castile/task"
	"castile/value"
)

const declaredServices = `services:
  stock:
    kind: http
    publish: true
    endpoint: ${URL}
    operations:
      Get: {method: GET, path: "/stock/{sku}", input: {sku: string}, output: {id: string, units: [EA | KG]}, faults: {404: Unknown}, repeatable: true}
  ledger:
    kind: sql
    database: ledger.db
    operations:
      Echo: {statement: "select :sku as id", input: {sku: string}, output: {id: string}}
  printer:
    kind: command
    commands:
      Print: {argv: [printf, "%s %s", "${PREFIX}", "{sku}"]}
    operations:
      Print: {format: text, input: {sku: string}, output: {id: string}}
bindings:
  order/reserve: {call: stock.Get, input: {sku: sku}, output: {id: reply.id}}
`

// send makes one call as a server would: with the contracts of the stored bundle, and connections that went through JSON.
func send(t *testing.T, p *project.Project, variables map[string]string, service, operation string) string {
	t.Helper()
	stored, err := project.Open(p.Bundle, project.Options{})
	must(t, err)
	encoded, err := json.Marshal(p.Connections)
	must(t, err)
	var connections project.Connections
	must(t, json.Unmarshal(encoded, &connections))
	services, err := stored.Connect(connections, environment(variables), p.Dir)
	must(t, err)
	server := adapters.NewServer(func(_ context.Context, _ int64, name string) (any, error) { return stored.Contract(name) })
	must(t, server.Configure(services))
	defer server.Close()
	input := value.ObjectOf(value.Member{Key: "sku", Value: value.String("A1")})
	slot, err := server.Reserve(t.Context(), &task.Call{Service: service, Operation: operation, Input: input})
	must(t, err)
	outcome := slot.Send(t.Context(), time.Time{})
	if outcome.Kind != task.Replied {
		t.Fatalf("%s: %s %v", outcome.Kind, outcome.Message, outcome.Fault)
	}
	return value.JSON(outcome.Reply)
}

func TestSOAPCallsGoToTheEndpointOrElseThePortsAddress(t *testing.T) {
	erp := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/xml")
		fmt.Fprintf(w, `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body>
			<Reservation xmlns="urn:erp"><id>%s</id></Reservation></Body></Envelope>`, r.URL.Path)
	}))
	defer erp.Close()

	p := clean(t, shop(t, nil))
	wantText(t, send(t, p, map[string]string{"ERP_URL": erp.URL + "/given"}, "erp", "Find"), `"/given"`)

	changes := withService(t, "port: Spare")
	changes["erp.wsdl"] = sample(t, "erp.wsdl", "http://spare.invalid/erp", erp.URL+"/spare", "http://main.invalid/erp", erp.URL+"/main")
	wantText(t, send(t, clean(t, shop(t, changes)), nil, "erp", "Find"), `"/spare"`)
}

func TestServicesWithNoWSDL(t *testing.T) {
	testenv.Program(t, "printf")
	stock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"id": "`+r.URL.Path+`", "units": []}`)
	}))
	defer stock.Close()
	dir := shop(t, fileSet{"castile.yaml": declaredServices})
	must(t, os.WriteFile(filepath.Join(dir, "ledger.db"), nil, 0o644))
	p, variables := clean(t, dir), map[string]string{"URL": stock.URL, "PREFIX": "{sku}"}
	wantText(t, send(t, p, variables, "stock", "Get"), `"/stock/A1"`)
	wantText(t, send(t, p, variables, "ledger", "Echo"), `"A1"`)
	wantText(t, send(t, p, variables, "printer", "Print"), `"{sku} A1"`)
	if !p.Service("stock").Publish || strings.Contains(string(p.Bundle["castile.yaml"]), "printf") {
		t.Error("publish must be versioned, and the command must not")
	}
}

func TestMistakesInDeclaredServices(t *testing.T) {
	for _, c := range []struct{ old, new, want, part string }{
		{"    endpoint: ${URL}\n", "", "2 config-value", "endpoint: is required"},
		{"kind: http", "kind: rest", "3 config-value", "soap, http, sql or command"},
		{"publish: true", "mtom: true", "4 unknown-key", `"mtom"`},
		{"select :sku", "select :item", "12 config-value", "item"},
		{`"{sku}"]`, `"{item}"]`, "16 config-value", "item"},
		{"text, input: {sku: string}", "text, input: {sku: string}, repeat: true", "18 unknown-key", `"repeat"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			wantFinding(t, load(t, shop(t, fileSet{"castile.yaml": strings.Replace(declaredServices, c.old, c.new, 1)})), c.want, c.part)
		})
	}
}

func TestVariables(t *testing.T) {
	p := clean(t, shop(t, withService(t, "endpoint: http://${HOST}/erp", "timeout: ${TIMEOUT:-5s}",
		"auth:", "  basic:", "    username: $${HOST}$", "    password: ${PASSWORD}")))
	const password = `{a: 0010} # ${HOST} "`
	services, err := p.Connect(p.Connections, environment(map[string]string{"HOST": "erp.invalid", "PASSWORD": password}), p.Dir)
	must(t, err)
	s := services["erp"].Settings
	if basic := s.Auth.Basic; s.Endpoint != "http://erp.invalid/erp" || s.Timeout != 5*time.Second || basic.Username != "${HOST}$" || basic.Password != password {
		t.Errorf("the settings are %+v with %+v", s, basic)
	}

	_, err = p.Connect(p.Connections, environment(map[string]string{"HOST": ""}), p.Dir)
	wantText(t, fmt.Sprint(err), "castile.yaml:4: services.erp.endpoint needs the variable HOST, which is empty",
		"castile.yaml:9: services.erp.auth.basic.password needs the variable PASSWORD, which is not set")
	_, err = p.Connect(p.Connections, environment(map[string]string{"HOST": "h", "PASSWORD": "p", "TIMEOUT": "soon"}), p.Dir)
	wantText(t, fmt.Sprint(err), "castile.yaml:5: services.erp.timeout must be a duration")
}

func TestConnectionsCompareByWhatTheySay(t *testing.T) {
	connection := func(keys ...string) project.Connection {
		return clean(t, shop(t, withService(t, keys...))).Connections["erp"]
	}
	original := connection("timeout: 5s", "gzip: true")
	if !original.Equal(connection("# moved", "gzip: true", "timeout: '5s'")) || original.Equal(connection("timeout: 6s", "gzip: true")) {
		t.Error("only a change of value must count")
	}
}

func TestUploadsAndStorage(t *testing.T) {
	for keys, refusal := range map[string]string{
		"endpoint: ${ALLOWED}":                                 "",
		"auth: {bearer: '${ALLOWED}'}":                         "",
		"proxy: http://proxy.invalid:3128":                     "",
		"endpoint: http://user:${ALLOWED}@erp.invalid":         "",
		"endpoint: ${OTHER}":                                   "--allow-env OTHER",
		"auth: {bearer: hunter2}":                              "holds a secret",
		"auth: {bearer: '${ALLOWED:-hunter2}'}":                "holds a secret",
		"http_headers: {X-Key: hunter2}":                       "holds a secret",
		"endpoint: http://user:hunter2@erp.invalid":            "holds a secret",
		"endpoint: http://erp.invalid/?sap-password=hunter2":   "holds a secret",
		"proxy: ${ALLOWED:-http://user:hunter2@proxy.invalid}": "holds a secret",
		"tls: {ca: ca.pem}":                                    "names a file",
		"ws_security: {verify: {certificate: '${ALLOWED}'}}":   "names a file",
	} {
		t.Run(keys, func(t *testing.T) {
			p := clean(t, shop(t, withService(t, keys)))
			if p.Findings = p.Connections.CheckUploaded([]string{"ALLOWED"}); refusal != "" || len(p.Findings) > 0 {
				wantFinding(t, p, "4 upload-refused", refusal, "services.erp.")
			}
			safe := p.Connections.WithoutSecrets()
			stored, err := json.Marshal(safe)
			must(t, err)
			if secret := strings.Contains(keys, "hunter2"); strings.Contains(string(stored), "hunter2") || safe["erp"].Equal(p.Connections["erp"]) == secret {
				t.Errorf("it is stored as %s", stored)
			} else if _, err := p.Connect(safe, environment(nil), ""); secret {
				wantText(t, fmt.Sprint(err), "was not stored")
			}
		})
	}
	refusals := load(t, shop(t, fileSet{"castile.yaml": declaredServices})).Connections.CheckUploaded([]string{"URL", "PREFIX"})
	wantText(t, fmt.Sprint(refusals), "services.ledger.database names a database", "services.printer.commands.Print.argv names a command")
}

func TestAnswerSamplesTheContract(t *testing.T) {
	soap, declared := clean(t, shop(t, nil)), clean(t, shop(t, fileSet{"castile.yaml": declaredServices}))
	if reply, _ := soap.Answer(&task.Call{Service: "erp", Operation: "Reserve"}).Reply.(*value.Object); reply.Get("id") == nil {
		t.Errorf("Reserve gave %v", reply)
	}
	if outcome := soap.Answer(&task.Call{Service: "erp", Operation: "Notify"}); outcome.Kind != task.Replied || outcome.Reply != nil {
		t.Errorf("a one-way call gave %+v", outcome)
	}
	if outcome := soap.Answer(&task.Call{Service: "crm", Operation: "Notify"}); outcome.Kind != task.Refused {
		t.Errorf("an unknown service gave %+v", outcome)
	}
	wantText(t, value.JSON(declared.Answer(&task.Call{Service: "stock", Operation: "Get"}).Reply), `{"id":"text","units":["EA"]}`)
}
