package schema

import (
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"castile/value"
)

const fields = "owner: D2\nfields: {name: string, count: integer, unit: EA | KG, optional lines: [{sku: string}]}\n"

func declare(t *testing.T, text string) *Declaration {
	t.Helper()
	d := &Declaration{ID: "orders"}
	if err := yaml.Unmarshal([]byte(text), d); err != nil {
		t.Fatal(err)
	}
	return d
}

// wantError takes "" for no error.
func wantError(t *testing.T, input any, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%v: got %v, want %q", input, err, want)
	}
}

func TestValidate(t *testing.T) {
	for text, want := range map[string]string{
		fields + "indexes: [name, [count, unit]]\nreaders: {D1: [name, document]}\nsubscriptions: {D1: {documents: true}}": "",

		"fields: {a: string}":                        "name the data node",
		"owner: D\nfields: {a: string, A: string}":   "taken",
		"owner: D\nfields: {Version: string}":        "taken",
		"owner: D\nfields: {a-b: string}":            "cannot name a column",
		fields + "indexes: [nme]":                    "no field nme",
		fields + "readers: {D1: [cost]}":             "no field cost",
		fields + "subscriptions: {D1: {}}":           "D1 may not read orders",
		fields + "subscriptions: {D2: {}}":           "needs no replica",
		fields + "template: {format: pdf, text: hi}": "html, xml or text",

		fields + "readers: {D1: name}\nsubscriptions: {D1: {where: count > 1}}": "may not read count",
		fields + "readers: {D1: '*'}\nsubscriptions: {D1: {where: count > n}}":  "constants",
	} {
		wantError(t, text, declare(t, text).Validate(), want)
	}
}

func TestCheckChange(t *testing.T) {
	for edit, want := range map[[2]string]string{
		{"name: string", "optional name: string, optional note: string"}: "",
		{"EA | KG", "EA | KG | L"}:                                       "",
		{"name: string", "name: string, note: string"}:                   "optional note",
		{"name: string, ", ""}:                                           "cannot be removed",
		{"count: integer", "count: decimal"}:                             "cannot change",
		{"sku: string", "sku: integer"}:                                  "lines[].sku",
		{"EA | KG", "EA | L"}:                                            "fewer values",
		{"D2", "D1"}:                                                     "cannot move",
	} {
		wantError(t, edit, declare(t, strings.Replace(fields, edit[0], edit[1], 1)).CheckChange(declare(t, fields)), want)
	}
}

func TestQueryCheck(t *testing.T) {
	declared := map[string]*Declaration{"orders": declare(t, fields+"readers: {D1: [name, count]}")}
	for text, want := range map[string]string{
		"{data: orders, fields: name, where: count > 1, max_age: 5s}": "",
		"{data: orders}":                                    "may not read unit",
		"{data: orders, documents: true}":                   "may not read document",
		"{data: orders, fields: name, where: unit == 'EA'}": "may not read unit",
		"{data: orders, fields: name, where: cuont > 1}":    "cuont",
		"{data: orders, fields: nam}":                       "no field nam",
		"{data: [orders, orders]}":                          "twice",
		"{data: sales}":                                     "no data is declared as sales",
	} {
		var q Query
		if err := yaml.Unmarshal([]byte(text), &q); err != nil {
			t.Fatal(err)
		}
		_, err := q.Check("D1", declared, nil)
		wantError(t, text, err, want)
	}
}

func TestOrganisationIsOneTree(t *testing.T) {
	at := func(parent string) Site { return Site{parent, "centre"} }
	wantError(t, "tree", Organisation{"a": at(""), "b": at("a"), "c": at("b")}.Validate(), "")
	wantError(t, "two roots", Organisation{"a": at(""), "b": at("")}.Validate(), "one root")
	wantError(t, "cycle", Organisation{"a": at(""), "b": at("c"), "c": at("b")}.Validate(), "one root")
}

func TestTemplatesEscapeAsFits(t *testing.T) {
	record, _ := value.ParseJSON([]byte(`{"name": "<a&b>", "count": 0, "lines": [{"sku": "x\"y"}, {"sku": "z"}]}`))
	for template, want := range map[Template]string{
		{"html", `<a href="/?q={{.name}}">{{.name}}</a>`}:                           `<a href="/?q=%3ca%26b%3e">&lt;a&amp;b&gt;</a>`,
		{"xml", `{{range .lines}}<l s="{{.sku}}">{{$.name}}</l>{{end}}`}:            `<l s="x&#34;y">&lt;a&amp;b&gt;</l><l s="z">&lt;a&amp;b&gt;</l>`,
		{"xml", `{{if eq .name "<a&b>"}}yes{{end}}`}:                                `yes`,
		{"text", `{{.name}} {{len .lines}} [{{.unit}}] {{if eq .count 0}}0{{end}}`}: `<a&b> 2 [] 0`,
	} {
		r, err := template.Compile(declare(t, fields).RecordType())
		if err != nil {
			t.Fatal(err)
		}
		if got, err := r.Render(record.(*value.Object)); string(got) != want || err != nil {
			t.Errorf("%v: got %s, %v", template, got, err)
		}
	}
}

func TestTemplatesAreConfined(t *testing.T) {
	record := declare(t, fields).RecordType()
	for text, want := range map[string]string{
		`{{range 1000000000}}{{end}}`:                     "range takes a list",
		`{{range .count}}{{end}}`:                         "range takes a list",
		`{{range .lines}}{{range $.lines}}{{end}}{{end}}`: "range takes a list",
		`{{define "a"}}{{template "a"}}{{end}}x`:          "cannot define",
		`{{template "document"}}`:                         "has only",
		`{{printf "%999999999d" 1}}`:                      "has only",
		`{{$x := .name}}`:                                 "has only",
		"\n{{.nam}}":                                      "document:2",
		`{{.lines}}`:                                      "range over a list",
		`{{range .lines}}{{if .}}x{{end}}{{end}}`:         "this is a record",
		`<a href="{{.name}}`:                              "non-text context",
	} {
		_, err := (&Template{"html", text}).Compile(record)
		wantError(t, text, err, want)
	}
	r, _ := (&Template{"text", strings.Repeat("{{.name}}", 100)}).Compile(record)
	_, err := r.Render(value.ObjectOf(value.Member{Key: "name", Value: value.String(strings.Repeat("x", 100<<10))}))
	wantError(t, "a large document", err, "larger than")
}

func TestANameIsAFieldOfEveryDataIDOrOfNone(t *testing.T) {
	declared := map[string]*Declaration{"orders": declare(t, fields), "notes": {ID: "notes", Owner: "D2"}}
	q := Query{Data: Names{"notes", "orders"}, Where: "count > 1"}
	_, err := q.Check("D2", declared, func(string) (*value.Type, bool) { return nil, true })
	wantError(t, q.Where, err, "notes has no field count")
}
