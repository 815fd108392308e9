package expr

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"castile/value"
)

// maxPattern bounds a regular expression, in instructions.
const maxPattern = 10_000

// A pattern is a regular expression as a value. It embeds Null only to be a value.Value.
type pattern struct {
	value.Null
	*regexp.Regexp
	global bool
	size   int
}

var unicodeEscape = regexp.MustCompile(`\\u([0-9a-fA-F]{4})|\\.`)

func newPattern(source, flags string) *pattern {
	if strings.Trim(flags, "gimsu") != "" || len(source) > maxPattern {
		fail("a regular expression takes the flags g, i, m, s and u, and at most %d characters", maxPattern)
	}
	source = unicodeEscape.ReplaceAllStringFunc(source, func(escape string) string {
		if len(escape) == len(`\u0000`) {
			return `\x{` + escape[2:] + `}`
		}
		return escape
	})
	if modes := strings.NewReplacer("g", "", "u", "").Replace(flags); modes != "" {
		source = "(?" + modes + ")" + source
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		fail("%v; the syntax is RE2, which has no look-around or back-references", err)
	}
	size := len(must(syntax.Compile(tree.Simplify())).Inst)
	if size > maxPattern {
		fail("the regular expression is too large; use smaller repeat counts")
	}
	return &pattern{Regexp: must(regexp.Compile(source)), global: strings.Contains(flags, "g"), size: size}
}

func (m *machine) compilePattern(source, flags string) *pattern {
	m.step(100 + 10*len(source))
	p := newPattern(source, flags)
	m.step(10 * p.size)
	return p
}

func (m *machine) asPattern(v value.Value) *pattern {
	if p, ok := v.(*pattern); ok {
		return p
	}
	return m.compilePattern(m.text(v), "")
}

// matches returns the offsets of the first match and its groups, or of all.
func (m *machine) matches(p *pattern, text string, all bool) [][]int {
	m.scan(len(text) * p.size)
	most := 1
	if all {
		most = (MaxMemory-m.memory)/(cell*(1+p.NumSubexp())) + 1
	}
	found := p.FindAllStringSubmatchIndex(text, most)
	m.spend(len(found) * cell * (1 + p.NumSubexp()))
	return found
}

func groups(text string, match []int) value.List {
	list := make(value.List, len(match)/2)
	for i := range list {
		if list[i] = (value.Null{}); match[2*i] >= 0 {
			list[i] = value.String(text[match[2*i]:match[2*i+1]])
		}
	}
	return list
}

func init() {
	plain("RegExp", 1, 2, givesAny, func(c call) value.Value { return c.compilePattern(c.text(c.args[0]), c.textOr(1, "")) })
	method("test", onPattern, 1, 1, givesBoolean, func(c call) value.Value {
		return value.Bool(c.matches(c.this.(*pattern), c.text(c.args[0]), false) != nil)
	})
	method("matches", onText, 1, 1, givesBoolean, func(c call) value.Value {
		anchored := c.compilePattern(`\A(?:`+c.asPattern(c.args[0]).String()+`)\z`, "")
		return value.Bool(c.matches(anchored, c.text(c.this), false) != nil)
	})
	method("match", onText, 1, 1, gives(listOf(stringType)), match)
	method("search", onText, 1, 1, givesAny, search)
	method("replace", onText, 2, 2, givesString, func(c call) value.Value { return replace(c, false) })
	method("replaceAll", onText, 2, 2, givesString, func(c call) value.Value { return replace(c, true) })
	method("split", onText, 1, 2, gives(listOf(stringType)), split)
}

func match(c call) value.Value {
	p, text := c.asPattern(c.args[0]), c.text(c.this)
	found := c.matches(p, text, p.global)
	if found == nil {
		return value.Null{}
	}
	if !p.global {
		return groups(text, found[0])
	}
	list := make(value.List, len(found))
	for i, at := range found {
		list[i] = value.String(text[at[0]:at[1]])
	}
	return list
}

// search gives the position of the first match, or -1.
func search(c call) value.Value {
	text := c.text(c.this)
	if found := c.matches(c.asPattern(c.args[0]), text, false); found != nil {
		return integer(len([]rune(text[:found[0][0]])))
	}
	return integer(-1)
}

// literalOrPattern takes text literally, as replace and split do.
func (m *machine) literalOrPattern(v value.Value, text string, all bool) (found [][]int) {
	if p, ok := v.(*pattern); ok {
		return m.matches(p, text, all || p.global)
	}
	part := m.text(v)
	if part == "" {
		return m.matches(m.compilePattern("", ""), text, all)
	}
	for from := 0; all || found == nil; {
		at := strings.Index(text[from:], part)
		if at < 0 {
			break
		}
		m.spend(cell)
		from += at + len(part)
		found = append(found, []int{from - len(part), from})
	}
	return found
}

var groupReference = regexp.MustCompile(`\$[$&1-9]`)

// replace expands $1 only after a regular expression, so that data put in place of plain text stays as it is.
func replace(c call, all bool) value.Value {
	text, end := c.text(c.this), 0
	_, expands := c.args[0].(*pattern)
	var out strings.Builder
	for _, at := range c.literalOrPattern(c.args[0], text, all) {
		with, parts := c.args[1], groups(text, at)
		if _, ok := with.(*closure); ok {
			with = c.invoke(with, parts...)
		} else if expands {
			with = value.String(c.expand(c.text(with), parts))
		}
		replacement := c.text(with)
		c.spend(len(replacement))
		out.WriteString(text[end:at[0]])
		out.WriteString(replacement)
		end = at[1]
	}
	return c.built(out.String() + text[end:])
}

func (m *machine) expand(replacement string, parts value.List) string {
	return groupReference.ReplaceAllStringFunc(replacement, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		group := max(0, strings.IndexByte("&123456789", reference[1]))
		if group >= len(parts) {
			return reference
		}
		text, _ := value.Text(parts[group])
		m.spend(cell + len(text))
		return text
	})
}

func split(c call) value.Value {
	text, end := c.text(c.this), 0
	list := value.List{}
	for _, at := range c.literalOrPattern(c.args[0], text, true) {
		if at[0] == at[1] && (at[0] == 0 || at[0] == len(text)) {
			continue
		}
		list = append(append(list, value.String(text[end:at[0]])), groups(text, at)[1:]...)
		end = at[1]
	}
	if text != "" || c.args[0] != value.String("") {
		list = append(list, value.String(text[end:]))
	}
	if most := c.wholeOr(1, -1); most >= 0 {
		return list[:min(most, len(list))]
	}
	return list
}
