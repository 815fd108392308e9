package sqlcall

import (
	"strings"
	"testing"
)

var statements = map[string]string{
	"select :a, :b, :a;":                      "select $1, $2, $1",
	"select ':a;', \":a\", :b::text -- :c":    "select ':a;', \":a\", $1::text",
	"select 'it''s :a', E'\\' :a', x=:b":      "select 'it''s :a', E'\\' :a', x=$1",
	"select $$ :a; $$, $q$ $$ :a $q$, :größe": "select $$ :a; $$, $q$ $$ :a $q$, $1",
	"select /* /* :a */ :a */ v[1:n], j ? :k": "select   v[1:n], j ? $1",
	"select 1; select 2":                      "several statements",
	"select $1":                               "positional",
	"/* x */ commit":                          "cannot be COMMIT",
	"select 'a":                               "never closed",
	"select /* a":                             "never closed",
	" ; ":                                     "is required",
}

func TestParseStatement(t *testing.T) {
	for source, want := range statements {
		parsed, err := parseStatement(source)
		got := strings.Join(strings.Fields(parsed.text), " ")
		if err != nil && !strings.Contains(err.Error(), want) || err == nil && got != strings.Join(strings.Fields(want), " ") {
			t.Errorf("%s: got %q, %v; want %q", source, got, err, want)
		}
	}
}

func FuzzParseStatement(f *testing.F) {
	for source := range statements {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		parsed, _ := parseStatement(source)
		for _, name := range parsed.parameters {
			if !strings.Contains(source, ":"+name) {
				t.Errorf("%q has no parameter %q", source, name)
			}
		}
	})
}
