package xsd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"castile/finding"
	"castile/internal/xmlin"
	"castile/value"
)

type bound struct {
	text      string // "" for none
	exclusive bool
}

// restrict returns base narrowed by the facets under node.
func restrict(base *simple, node *xmlin.Element) *simple {
	s := *base
	var enumeration, patterns []string
	for _, facet := range node.Children {
		switch text := facet.Attr("value"); facet.Name.Local {
		case "enumeration":
			if s.primitive == qnameKind {
				name, _ := facet.Resolve(text)
				text = Clark(name)
			}
			enumeration = append(enumeration, text)
		case "pattern":
			patterns = append(patterns, text)
		default:
			s.setFacet(facet.Name.Local, xmlin.TrimSpace(text))
		}
	}
	if enumeration != nil {
		s.enumeration = enumeration
	}
	if patterns != nil {
		s.patterns = append(slices.Clip(s.patterns), newPattern(strings.Join(patterns, "|")))
	}
	return &s
}

func (s *simple) setFacet(name, text string) {
	switch name {
	case "minInclusive", "minExclusive":
		s.lower = s.newBound(text, name == "minExclusive")
	case "maxInclusive", "maxExclusive":
		s.upper = s.newBound(text, name == "maxExclusive")
	}
	s.collapse = s.collapse || name == "whiteSpace" && text == "collapse"
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return
	}
	switch name {
	case "length":
		s.minLength, s.maxLength = n, &n
	case "minLength":
		s.minLength = n
	case "maxLength":
		s.maxLength = &n
	case "totalDigits":
		s.totalDigits = &n
	case "fractionDigits":
		s.fractionDigits = &n
	}
}

func (s *simple) newBound(text string, exclusive bool) bound {
	if s.numeric() {
		n, _ := value.ParseNumber(text) // INF is no bound at all.
		text = string(n)
	}
	return bound{text, exclusive}
}

// violation says which facet text breaks, or returns "". v is what text parses to.
func (s *simple) violation(text string, v value.Value) string {
	if s.primitive != stringKind {
		text = xmlin.TrimSpace(text)
	} else if s.collapse && strings.ContainsAny(text, " \t\r\n") {
		text = strings.Join(strings.Fields(text), " ")
	}
	if s.enumeration != nil && !s.enumerates(text, v) {
		return fmt.Sprintf("%s is not one of %s%s", excerpt(text), listed(s.enumeration), finding.Suggest(text, s.enumeration))
	}
	for _, p := range s.patterns {
		if !p.matches(text) {
			return "does not match the pattern " + p.source // without the text, which may be a password
		}
	}
	if n, ok := v.(value.Number); ok && s.numeric() {
		return s.numberViolation(n)
	}
	if list, ok := v.(value.List); ok && s.primitive == listKind {
		for i, word := range strings.Fields(text) {
			if problem := s.item.violation(word, list[i]); problem != "" {
				return problem
			}
		}
	}
	return s.lengthViolation(text, v)
}

func listed(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func (s *simple) enumerates(text string, v value.Value) bool {
	return slices.Contains(s.enumeration, text) || s.primitive != stringKind && slices.ContainsFunc(s.enumeration, func(member string) bool {
		parsed, ok := s.parse(member, nil)
		return ok && value.Equal(parsed, v)
	})
}

func (s *simple) lengthViolation(text string, v value.Value) string {
	if s.minLength == 0 && s.maxLength == nil {
		return ""
	}
	var length int
	unit := "bytes"
	switch s.primitive {
	case stringKind:
		length, unit = utf8.RuneCountInString(text), "characters"
	case listKind:
		length, unit = len(v.(value.List)), "items"
	case hexKind:
		length = len(text) / 2
	case base64Kind:
		length = len(strings.TrimRight(string(v.(value.String)), "=")) * 3 / 4
	default:
		return ""
	}
	if length < s.minLength {
		return fmt.Sprintf("has %d %s, but needs at least %d", length, unit, s.minLength)
	}
	if s.maxLength != nil && length > *s.maxLength {
		return fmt.Sprintf("has %d %s, but at most %d are allowed", length, unit, *s.maxLength)
	}
	return ""
}

func (s *simple) numberViolation(n value.Number) string {
	if s.lower.excludes(n, -1) || s.upper.excludes(n, 1) {
		return fmt.Sprintf("%s is outside the range %s", n, s.span())
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(string(n), "-"), ".")
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	if s.fractionDigits != nil && len(fraction) > *s.fractionDigits {
		return fmt.Sprintf("%s has more than %d decimal places; round it", n, *s.fractionDigits)
	}
	if s.totalDigits != nil && len(whole)+len(fraction) > *s.totalDigits {
		return fmt.Sprintf("%s has more than %d digits", n, *s.totalDigits)
	}
	return ""
}

// excludes reports whether n lies beyond b on the given side: -1 for below, 1 for above.
func (b bound) excludes(n value.Number, side int) bool {
	if b.text == "" {
		return false
	}
	order := compare(n, value.Number(b.text))
	return order == side || order == 0 && b.exclusive
}

func compare(a, b value.Number) int {
	if x, ok := a.Int64(); ok {
		if y, ok := b.Int64(); ok {
			return cmp.Compare(x, y)
		}
	}
	return a.Decimal().Cmp(b.Decimal())
}

// span writes the bounds as an interval, such as [0, 100).
func (s *simple) span() string {
	left, right := "[", "]"
	if s.lower.exclusive || s.lower.text == "" {
		left = "("
	}
	if s.upper.exclusive || s.upper.text == "" {
		right = ")"
	}
	return left + cmp.Or(s.lower.text, "…") + ", " + cmp.Or(s.upper.text, "…") + right
}
