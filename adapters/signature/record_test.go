package signature_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"castile/adapters/signature"
	"castile/value"
)

func TestNotation(t *testing.T) {
	var record signature.Record
	err := yaml.Unmarshal([]byte(`
sku: String
unit: EA | KG
optional note: string
lines: [{price: decimal, optional due: date}]
`), &record)
	if err != nil {
		t.Fatal(err)
	}
	text := &value.Type{Kind: value.StringKind}
	line := &value.Type{Kind: value.RecordKind, Fields: []value.Field{
		{Name: "price", Type: &value.Type{Kind: value.DecimalKind}, Required: true},
		{Name: "due", Type: &value.Type{Kind: value.DateKind}},
	}}
	want := &value.Type{Kind: value.RecordKind, Fields: []value.Field{
		{Name: "sku", Type: text, Required: true},
		{Name: "unit", Type: &value.Type{Kind: value.StringKind, Values: []string{"EA", "KG"}}, Required: true},
		{Name: "note", Type: text},
		{Name: "lines", Type: &value.Type{Kind: value.ListKind, Item: line}, Required: true},
	}}
	if diff := cmp.Diff(want, record.Type()); diff != "" {
		t.Error(diff)
	}
}

func TestMistakesNameTheLineAndRemedy(t *testing.T) {
	for text, want := range map[string]string{
		"a: string\nb: decimel":          `line 2: unknown type "decimel" (did you mean "decimal"?)`,
		"a: string?":                     "mark the field",
		"a: [string, integer]":           "one type of its items",
		"a: string\noptional a: integer": "line 2: the field a is declared twice",
		"1st: string":                    "cannot name a field",
		"[string]":                       "expected fields",
		"a: &self {b: *self}":            "contains itself",
	} {
		err := yaml.Unmarshal([]byte(text), new(signature.Record))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
