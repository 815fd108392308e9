package xsd

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"castile/internal/xmlin"
)

func TestPatterns(t *testing.T) {
	for source, texts := range map[string][2]string{
		`\d{3}`: {"123", "1234"}, `a|bc`: {"bc", "abc"}, `\w+`: {"größe", "a b"}, `[^\s]+\S`: {"ab", "a "}, `\i\c*`: {"_a.1", "1a"},
		`[a-z-[aeiou]]+`: {"xyz", "xa"}, `[^a-c-[x]]`: {"d", "x"}, `\p{IsBasicLatin}{2,}`: {"ab", "aé"}, `$\d\.\d`: {"$1.5", "$1,5"},
		`^[A-Z]{2}$`: {"DE", "D"}, `[\-+]?\p{Lu}.`: {"-Ab", "A\n"},
	} {
		p := newPattern(source)
		if !p.matches(texts[0]) || p.matches(texts[1]) || !slices.ContainsFunc(p.examples(0), p.matches) {
			t.Errorf("%s must match %q and one of %q, but not %q", source, texts[0], p.examples(0), texts[1])
		}
	}
}

func TestLexicalForms(t *testing.T) {
	for name, texts := range map[string][2][]string{
		"date":         {{"2024-02-29", "-0044-03-15Z", "12024-01-01-14:00"}, {"2023-02-29", "2024-1-1", "2024-01-01+15:00", "31.01.2024", "0000-01-01"}},
		"time":         {{"24:00:00", "23:59:59.999+05:30"}, {"24:00:01", "12:60:00", "12:00", "12:00:00."}},
		"gMonthDay":    {{"--02-29"}, {"--02-30"}},
		"duration":     {{"P1Y2M", "PT0.5S"}, {"P", "P1DT", "P1D2D"}},
		"base64Binary": {{"", "AP8=", "AA\n AA"}, {"A", "A=AA", "AA-A", "A==="}},
		"decimal":      {{"+1.", ".5", " -0 "}, {"", ".", "1,5", "INF"}},
		"unsignedByte": {{"255", "00"}, {"256", "-1", "1.5"}},
	} {
		for _, text := range slices.Concat(texts[:]...) {
			if _, problem := builtin(name).text.read(text, nil); (problem == "") != slices.Contains(texts[0], text) {
				t.Errorf("%q as %s: problem %q", text, name, problem)
			}
		}
	}
}

func TestEscapeNameIsReversible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`(_x|_|0020|00|A| |é|×|:|𝄞|\x{F0000}){0,7}`).Draw(t, "text")
		if name := EscapeName(text); !xmlin.IsNCName(name) || unescapeName(name) != text {
			t.Fatalf("%q became %q and then %q", text, name, unescapeName(name))
		}
	})
}
