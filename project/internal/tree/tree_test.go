package tree_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"castile/finding"
	"castile/project/internal/tree"
)

const sample = `# a comment
defaults: &defaults
  code: 0010
  day: 2027-01-02
first:
  <<: *defaults
  day: no
  list: [1e3, "é", {a: '"EA"'}]
  script: |
    a = 1;
    b = 2;
`

func parse(t *testing.T, text string) *tree.Node {
	t.Helper()
	root, findings := tree.Parse("f.yaml", []byte(text))
	if len(findings) > 0 {
		t.Fatal(findings)
	}
	return root
}

func TestScalarsKeepTheirText(t *testing.T) {
	var got []string
	for path, leaf := range parse(t, sample).Get("first").Leaves() {
		got = append(got, fmt.Sprintf("%d %s=%s", leaf.Line, strings.Join(path, "."), leaf.Text))
	}
	want := []string{"7 day=no", "8 list=1e3", "8 list=é", `8 list.a="EA"`, "9 script=a = 1;\nb = 2;\n", "3 code=0010"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(sample)
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"BOM":       "\ufeff" + sample,
		"CRLF":      strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16LE":  utf16(unicode.LittleEndian),
		"UTF-16BE":  utf16(unicode.BigEndian),
		"empty end": sample + "---\n",
	} {
		if diff := cmp.Diff(parse(t, sample), parse(t, text)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestRefusals(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 8))
	}
	for text, want := range map[string]string{
		"a: 1\nb: 2\na: 3\n":        `f.yaml:3: error: "a" is already set on line 1`,
		"a:\n  b: 1\n\tc: 2\n":      "f.yaml:3: error: this is not YAML: the line is indented with a tab",
		"a: 1\nb: !paid\n":          "f.yaml:2: error: YAML takes a value that starts with ! for a tag",
		"a: 1\nb: {c: ${URL}}\n":    `f.yaml:2: error: this is not YAML: did not find expected ',' or '}'; inside { }`,
		"a:\n  b:\u00a01\n  c: 2\n": "f.yaml:2: error: this is not YAML: the line has a no-break space",
		"a: 1\n---\nb: 2\n":         "f.yaml:2: error: a second YAML document",
		"a: M\xfcller\n":            "save the file as UTF-8",
		"password: *hunter2\n":      "a value starts with * but names no anchor",
		"[a]: 1\n":                  "a key must be plain text",
		"<<: 1\n":                   "<< merges mappings only",
		"a: &a [*a]\n":              "[config-limit]",
		bomb:                        "[config-limit]",
	} {
		root, findings := tree.Parse("f.yaml", []byte(text))
		if root != nil || len(findings) != 1 || !strings.Contains(findings[0].String(), want) {
			t.Errorf("%q gave %v, want %q", text, findings, want)
		}
	}
}

func TestFormatKeepsLines(t *testing.T) {
	root := parse(t, "# note\na:\n  b: {c: 1, d: [x, y]}\n\n  e:\n    - f: |\n        one\n        two\n      g: '\"'\n")
	if diff := cmp.Diff(root, parse(t, string(tree.Format(root, true)))); diff != "" {
		t.Error(diff)
	}
}

type Common struct{ Timeout time.Duration }

type settings struct {
	Common
	Pos      finding.Pos
	MaxTries int
	Rate     float64 `yaml:"per_second"`
	On       *bool
	Names    []string
	Env      map[string]string
}

func TestDecode(t *testing.T) {
	var findings finding.List
	decoder := tree.Decoder{File: "f.yaml", Findings: &findings}
	var got settings
	decoder.Decode(parse(t, "{timeout: 1m 30s, max_tries: 010, per_second: 0.5, on: Yes, names: one, env: {A: 007}}"), "s", &got)
	want := settings{
		Common: Common{90 * time.Second}, Pos: finding.Pos{File: "f.yaml", Line: 1, Element: "s"},
		MaxTries: 10, Rate: 0.5, On: new(true), Names: []string{"one"}, Env: map[string]string{"A": "007"},
	}
	if diff := cmp.Diff(want, got); diff != "" || len(findings) > 0 {
		t.Error(diff, findings)
	}
}

func TestDecodeNamesWhatDoesNotFit(t *testing.T) {
	for text, want := range map[string]string{
		"timeout: 30":      "s.timeout must be a duration with its unit",
		"max_tries: 1,000": "s.max_tries must be a whole number",
		"max_tries: [1]":   "s.max_tries must be a single value",
		"per_second: NaN":  "s.per_second must be a number",
		"on: maybe":        "s.on must be true or false",
		"env: A":           "s.env must be a mapping",
		"maxTries: 1":      `unknown key "maxTries" (did you mean "max_tries"?)`,
	} {
		var findings finding.List
		decoder := tree.Decoder{File: "f.yaml", Findings: &findings}
		decoder.Decode(parse(t, text), "s", new(settings))
		if len(findings) != 1 || !strings.HasPrefix(findings[0].Message, want) {
			t.Errorf("%q gave %v, want %q", text, findings, want)
		}
	}
}

func FuzzFormatReadsBack(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("\"<<\": [\"\\u2028\\0\", ~, {}]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		root, _ := tree.Parse("f.yaml", data)
		if root == nil {
			return
		}
		for _, keepLines := range []bool{true, false} {
			text := tree.Format(root, keepLines)
			if again, findings := tree.Parse("f.yaml", text); !root.Equal(again) {
				t.Fatalf("%q was written as %q: %v", data, text, findings)
			}
		}
	})
}
