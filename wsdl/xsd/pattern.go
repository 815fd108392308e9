package xsd

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

// A pattern is a pattern facet, compiled on first use. One that Go cannot express admits everything.
type pattern struct {
	source   string
	compiled func() *regexp.Regexp
}

func newPattern(source string) *pattern {
	return &pattern{source, sync.OnceValue(func() *regexp.Regexp {
		t := translator{rest: source}
		re, err := regexp.Compile(`^(?:` + t.expression() + `)$`)
		if err != nil || t.failed {
			return nil
		}
		return re
	})}
}

func (p *pattern) matches(text string) bool {
	re := p.compiled()
	return re == nil || re.MatchString(text)
}

// classes gives XML Schema's multi-character escapes as the insides of Go character classes.
var classes = map[string]string{
	"d": `\p{Nd}`, "s": ` \t\n\r`, "w": `\p{L}\p{M}\p{N}\p{S}`,
	"i": `\p{L}_:`, "c": `\p{L}\p{M}\p{Nd}_:.\-\x{B7}`,
	"p{IsBasicLatin}": `\x00-\x7F`, "p{IsLatin-1Supplement}": `\x{80}-\x{FF}`,
	"p{IsLatinExtended-A}": `\x{100}-\x{17F}`, "p{IsLatinExtended-B}": `\x{180}-\x{24F}`,
	"p{IsGreek}": `\x{370}-\x{3FF}`, "p{IsCyrillic}": `\x{400}-\x{4FF}`,
}

// A translator rewrites an XML Schema regular expression for Go.
type translator struct {
	rest   string
	failed bool
}

func (t *translator) take(n int) string {
	n = min(n, len(t.rest))
	taken := t.rest[:n]
	t.rest = t.rest[n:]
	return taken
}

func (t *translator) expression() string {
	var out strings.Builder
	for t.rest != "" {
		switch c := t.take(1); c {
		case `\`:
			out.WriteString("[" + t.escape() + "]")
		case "[":
			out.WriteString("[" + t.class() + "]")
		case "^", "$":
			// Anchors are ordinary characters to XML Schema, but authors who write them mean anchors: allow both.
			out.WriteString(`\` + c + "??")
		case ".":
			out.WriteString(`[^\n\r]`)
		default:
			out.WriteString(c)
		}
	}
	return out.String()
}

// escape translates what follows a backslash into the inside of a character class.
func (t *translator) escape() string {
	name := t.take(1)
	if name == "p" || name == "P" {
		name += t.take(strings.IndexByte(t.rest, '}') + 1)
	}
	if class, ok := classes[name]; ok {
		return class
	}
	if name != "" {
		if class, ok := classes[strings.ToLower(name[:1])+name[1:]]; ok {
			return t.ranges("^" + class)
		}
	}
	return `\` + name
}

// class translates what follows an opening bracket, with any subtraction, into the inside of a character class.
func (t *translator) class() string {
	var out strings.Builder
	for t.rest != "" {
		switch c := t.take(1); {
		case c == "]":
			return out.String()
		case c == `\`:
			out.WriteString(t.escape())
		case c == "-" && strings.HasPrefix(t.rest, "["):
			t.take(1)
			subtracted := t.ranges(t.class())
			t.take(1)
			return t.ranges("^" + t.ranges("^"+t.ranges(out.String())) + subtracted)
		default:
			out.WriteString(c)
		}
	}
	t.failed = true
	return ""
}

// ranges spells out the inside of a character class as plain ranges, which can be joined and negated.
func (t *translator) ranges(class string) string {
	re, err := syntax.Parse("["+class+"]", syntax.Perl)
	if err != nil || re.Op != syntax.OpCharClass && (re.Op != syntax.OpLiteral || re.Flags&syntax.FoldCase != 0) {
		t.failed = true
		return ""
	}
	if re.Op == syntax.OpLiteral {
		return fmt.Sprintf(`\x{%X}`, re.Rune[0])
	}
	var out strings.Builder
	for i := 0; i < len(re.Rune); i += 2 {
		fmt.Fprintf(&out, `\x{%X}-\x{%X}`, re.Rune[i], re.Rune[i+1])
	}
	return out.String()
}

// examples returns texts that the pattern is likely to match, of growing length, one of them near length.
func (p *pattern) examples(length int) []string {
	re := p.compiled()
	if re == nil {
		return nil
	}
	tree, _ := syntax.Parse(re.String(), syntax.Perl)
	var texts []string
	for _, repeat := range []int{1, 0, 2, 3, 4, 6, 8, length, length - 1, length - 2, length / 2} {
		for branch := range 3 {
			var out strings.Builder
			spell(&out, tree, repeat, branch)
			texts = append(texts, out.String())
		}
	}
	return texts
}

func spell(out *strings.Builder, re *syntax.Regexp, repeat, branch int) {
	times, parts := 1, re.Sub
	switch re.Op {
	case syntax.OpLiteral:
		out.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		out.WriteRune(plainest(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteByte('A')
	case syntax.OpAlternate:
		parts = parts[branch%len(parts):][:1]
	case syntax.OpQuest:
		if repeat < 2 || re.Flags&syntax.NonGreedy != 0 {
			times = 0
		}
	case syntax.OpStar:
		times = repeat
	case syntax.OpPlus:
		times = max(repeat, 1)
	case syntax.OpRepeat:
		if times = max(repeat, re.Min); re.Max >= 0 {
			times = min(times, re.Max)
		}
	}
	for i := 0; i < times && out.Len() < maxSampleLength; i++ {
		for _, part := range parts {
			spell(out, part, repeat, branch)
		}
	}
}

// plainest picks a readable character from a class's ranges.
func plainest(ranges []rune) rune {
	for _, wanted := range [][2]rune{{'A', 'Z'}, {'1', '9'}, {'a', 'z'}, {'!', '~'}, {' ', 0xD7FF}} {
		for i := 0; i < len(ranges); i += 2 {
			if r := max(ranges[i], wanted[0]); r <= min(ranges[i+1], wanted[1]) {
				return r
			}
		}
	}
	return ' '
}
