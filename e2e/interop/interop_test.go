// Package interop checks the built binary against other people's SOAP stacks, in both directions.
//
// Every peer builds the same order in its own language and prints, as name=value lines, what it sees in the order
// that arrives. Castile's side of each exchange is compared as JSON.
package interop

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"castile/value"
)

// A field is one part of the order: as Castile holds it, and as a peer prints it.
type field struct{ name, json, fact string }

const company = `{"#type": "Company", "name": "Acme", "vat": "DE0012"}`

var commonFields = []field{
	{"price", `12345678901234567.890`, "12345678901234567.890"},
	{"serial", `9007199254740993`, "9007199254740993"},
	{"cleared", `null`, "nil"},
	{"omitted", ``, "absent"},
	{"empty", `""`, ""},
	{"text", `" <b>Żółć & \"日本語\"</b> ]]> &amp; "`, ` <b>Żółć & "日本語"</b> ]]> &amp; `},
	{"emoji", `"📦"`, "📦"},
	{"buyer", company, "Acme DE0012"},
	{"scan", `"AP8NCi0t"`, "00ff0d0a2d2d"},
	{"tags", `["007"]`, "[007]"},
}

const document, literal, encoded = "document", "literal", "encoded"

var total = field{"total", `{"@currency": "EUR", "#text": 19.90}`, "19.90 EUR"}

var contractFields = map[string][]field{
	document: {total},
	literal:  {total},
	encoded:  {{"payer", company, "Acme DE0012"}, {"extras", `{"colour": "red"}`, "colour=red"}},
}

// A pairing is one stack with one contract and port.
type pairing struct {
	stack          stack
	contract, port string
	mtom           bool
	wsdl           string // the contract's file
}

var pairings = []pairing{
	{stack: jaxws, contract: document, port: "Soap11"},
	{stack: jaxws, contract: document, port: "Soap11", mtom: true},
	{stack: jaxws, contract: document, port: "Soap12", mtom: true},
	{stack: axis, contract: encoded, port: "Soap11"},
	{stack: php, contract: document, port: "Soap11"},
	{stack: php, contract: document, port: "Soap12"},
	{stack: php, contract: literal, port: "Soap11"},
	{stack: php, contract: literal, port: "Soap12"},
	{stack: php, contract: encoded, port: "Soap11"},
	{stack: php, contract: encoded, port: "Soap12"},
	{stack: zeep, contract: document, port: "Soap11"},
	{stack: zeep, contract: document, port: "Soap12"},
	{stack: zeep, contract: literal, port: "Soap11"},
	{stack: node, contract: document, port: "Soap11"},
	{stack: node, contract: document, port: "Soap12"},
}

func TestInteroperability(t *testing.T) {
	builds := &builds{root: t.TempDir()}
	files := map[string]string{document: testdata("document.wsdl"), literal: rpcLiteral(t), encoded: testdata("encoded.wsdl")}
	for _, p := range pairings {
		p.wsdl = files[p.contract]
		name := p.stack.name + "/" + p.contract + "/" + p.port
		if p.mtom {
			name += "+MTOM"
		}
		t.Run(name+"/their client", func(t *testing.T) {
			t.Parallel()
			p.theirClient(t, p.stack.build(t, builds))
		})
		if p.stack.server != nil {
			t.Run(name+"/their server", func(t *testing.T) {
				t.Parallel()
				p.theirServer(t, p.stack.build(t, builds))
			})
		}
	}
}

func (p pairing) theirClient(t *testing.T, built string) {
	script := filepath.Join(t.TempDir(), "script.yaml")
	err := os.WriteFile(script, []byte(`
Exchange:
  - reply: {answer: `+p.order(map[string]string{"omitted": "=undefined"})+`}
    headers: {Receipt: {token: r-1}}
Reserve:
  - fault: {name: OutOfStock, message: too few, detail: {sku: =request.sku, available: 3}}
`), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	address := freeAddress(t)
	mock := start(t, address, castile(t, "mock", p.wsdl, "--script", script, "--listen", address))
	printed := run(t, 0, p.stack.client(t, p, built, "http://"+address+"/"))
	p.expectFacts(t, printed, map[string]string{"header": "r-1", "fault": "too few: A-1 3"})

	calls := strings.Split(strings.TrimSpace(mock.await(t, `"Announce"`)), "\n")
	attachments := ""
	if p.mtom {
		attachments = `"attachments": 1, `
	}
	want := []string{
		`{"operation": "Exchange", "request": {"order": ` + p.order(p.stack.sendsInstead) + `}, "headers": {"Session": {"token": "s-1"}}, ` + attachments + `"answer": "reply"}`,
		`{"operation": "Reserve", "request": {"sku": "A-1"}, "answer": "fault"}`,
		`{"operation": "Announce", "request": {"event": "shipped"}, "answer": "reply"}`,
	}
	if len(calls) != len(want) {
		t.Fatalf("the mock saw:\n%s", strings.Join(calls, "\n"))
	}
	for i := range want {
		expectJSON(t, calls[i], want[i])
	}
}

func (p pairing) theirServer(t *testing.T, built string) {
	address := freeAddress(t)
	command, target := p.stack.server(t, p, built, address)
	server := start(t, address, command)
	call := func(status int, operation string, args ...string) string {
		t.Helper()
		args = append(append(args, target...), operation, "--port", p.port)
		if p.mtom {
			args = append(args, "--mtom")
		}
		return run(t, status, castile(t, "call", args...))
	}

	reply := call(0, "Exchange", "--input", `{"order": `+p.order(nil)+`}`, "--headers", `{"Session": {"token": "s-1"}}`, "--show-headers")
	expectJSON(t, reply, `{"reply": {"answer": `+p.order(p.stack.sendsInstead)+`}, "headers": {"Receipt": {"token": "r-1"}}}`)

	fault, _ := parse(t, call(1, "Reserve", "--input", `{"sku": "A-1"}`)).Get("fault").(*value.Object)
	got := value.ObjectOf(
		value.Member{Key: "name", Value: fault.Get("name")},
		value.Member{Key: "message", Value: fault.Get("message")},
		value.Member{Key: "detail", Value: fault.Get("detail")},
	)
	expectJSON(t, value.JSON(got), `{"name": "OutOfStock", "message": "too few", "detail": {"sku": "A-1", "available": 3}}`)

	call(0, "Announce", "--input", `{"event": "shipped"}`)
	p.expectFacts(t, server.await(t, "event="), map[string]string{"header": "s-1", "event": "shipped"})
}

// rpcLiteral writes the document contract in rpc style, and returns its file.
func rpcLiteral(t *testing.T) string {
	text, err := os.ReadFile(testdata("document.wsdl"))
	if err != nil {
		t.Fatal(err)
	}
	rpc := strings.NewReplacer(
		`style="document"`, `style="rpc"`, `body use="literal"`, `body use="literal" namespace="urn:shop"`,
		`"parameters" element="tns:Exchange"`, `"order" type="tns:Order"`, `"parameters" element="tns:ExchangeResponse"`, `"answer" type="tns:Order"`,
		`"parameters" element="tns:Reserve"`, `"sku" type="xs:string"`, `"parameters" element="tns:ReserveResponse"`, `"reservation" type="xs:string"`,
		`"parameters" element="tns:Announce"`, `"event" type="xs:string"`,
	).Replace(string(text))
	file := filepath.Join(t.TempDir(), "literal.wsdl")
	if err := os.WriteFile(file, []byte(rpc), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func (p pairing) fields() []field { return slices.Concat(commonFields, contractFields[p.contract]) }

// order returns the order as JSON, with some fields replaced.
func (p pairing) order(instead map[string]string) string {
	var members []string
	for _, f := range p.fields() {
		if json := cmp.Or(instead[f.name], f.json); json != "" {
			members = append(members, `"`+f.name+`": `+json)
		}
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func (p pairing) expectFacts(t *testing.T, printed string, besidesOrder map[string]string) {
	t.Helper()
	want, got := maps.Clone(besidesOrder), map[string]string{}
	for _, f := range p.fields() {
		want[f.name] = f.fact
	}
	if p.mtom {
		want["attachments"] = "1"
	}
	for line := range strings.Lines(printed) {
		name, fact, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		got[name] = fact
	}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("what %s saw (-want +got):\n%s", p.stack.name, diff)
	}
}

func parse(t *testing.T, text string) *value.Object {
	t.Helper()
	object := new(value.Object)
	if err := object.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return object
}

func expectJSON(t *testing.T, got, want string) {
	t.Helper()
	if got, want := parse(t, got), parse(t, want); !value.Equal(got, want) {
		t.Errorf("what Castile saw:\n got %s\nwant %s", value.JSON(got), value.JSON(want))
	}
}
