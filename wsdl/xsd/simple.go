package xsd

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"castile/internal/xmlin"
	"castile/value"
)

type primitive int

const (
	stringKind primitive = iota
	booleanKind
	integerKind
	decimalKind
	floatKind
	temporalKind
	durationKind
	base64Kind
	hexKind
	qnameKind
	listKind
	unionKind
)

// maxUnionMembers bounds the alternatives tried for one text.
const maxUnionMembers = 256

// A simple describes text: its primitive type and the facets of every restriction on the way from there.
type simple struct {
	primitive primitive
	builtin   string // the nearest built-in type's name
	layout    string // of a date or time
	item      *simple
	members   []*simple

	collapse                               bool
	enumeration                            []string
	patterns                               []*pattern
	minLength                              int
	maxLength, totalDigits, fractionDigits *int
	lower, upper                           bound
}

func (s *simple) addMember(member *simple) {
	members := []*simple{member}
	if member.primitive == unionKind && member.enumeration == nil {
		members = member.members
	}
	if len(s.members)+len(members) <= maxUnionMembers {
		s.members = append(s.members, members...)
	}
}

func (s *simple) numeric() bool {
	return s.primitive == integerKind || s.primitive == decimalKind || s.primitive == floatKind
}

// parse reads text by its lexical form alone. A QName is resolved in scope, or is {namespace}local if scope is nil.
func (s *simple) parse(text string, scope *xmlin.Scope) (value.Value, bool) {
	if s.primitive == stringKind {
		return value.String(text), true
	}
	text = xmlin.TrimSpace(text)
	switch s.primitive {
	case booleanKind:
		return value.Bool(isTrue(text)), isTrue(text) || text == "false" || text == "0"
	case integerKind, decimalKind, floatKind:
		return s.parseNumber(text)
	case temporalKind:
		return value.String(text), fitsLayout(text, s.layout)
	case durationKind:
		return value.String(text), isDuration(text)
	case base64Kind:
		if strings.ContainsAny(text, " \t\r\n") {
			text = strings.Join(strings.Fields(text), "")
		}
		return value.String(text), isBase64(text)
	case hexKind:
		_, err := hex.DecodeString(text)
		return value.String(text), err == nil
	case qnameKind:
		return parseQName(text, scope)
	case listKind:
		return s.parseList(text, scope)
	}
	for _, member := range s.members {
		if v, problem := member.read(text, scope); problem == "" {
			return v, true
		}
	}
	return nil, false
}

func (s *simple) parseNumber(text string) (value.Value, bool) {
	if s.primitive == floatKind && (text == "INF" || text == "-INF" || text == "NaN") {
		return value.String(text), true
	}
	n, err := value.ParseNumber(text)
	if whole, fraction, _ := strings.Cut(string(n), "."); s.primitive == integerKind {
		return value.Number(whole), err == nil && strings.Trim(fraction, "0") == ""
	}
	return n, err == nil
}

func isBase64(text string) bool {
	digits := strings.TrimSuffix(strings.TrimSuffix(text, "="), "=")
	for i := range len(digits) {
		if c := digits[i]; c|0x20-'a' >= 26 && c-'/' > 10 && c != '+' {
			return false
		}
	}
	_, err := base64.StdEncoding.DecodeString(text[max(0, len(text)-4):])
	return len(text)%4 == 0 && err == nil
}

func parseQName(text string, scope *xmlin.Scope) (value.Value, bool) {
	name, _ := ParseClark(text)
	declared := true
	if scope != nil {
		name, declared = scope.Resolve(text)
	}
	return value.String(Clark(name)), declared && xmlin.IsNCName(name.Local)
}

func (s *simple) parseList(text string, scope *xmlin.Scope) (value.Value, bool) {
	list := value.List{}
	for word := range strings.FieldsSeq(text) {
		item, ok := s.item.parse(word, scope)
		if !ok {
			return nil, false
		}
		list = append(list, item)
	}
	return list, true
}

// read parses text and holds it against the facets. It returns the value, or what is wrong.
func (s *simple) read(text string, scope *xmlin.Scope) (value.Value, string) {
	v, ok := s.parse(text, scope)
	if !ok {
		return nil, s.invalid(text)
	}
	return v, s.violation(text, v)
}

func (s *simple) invalid(text string) string {
	problem := fmt.Sprintf("%s is not a valid %s", excerpt(text), s.builtin)
	if s.primitive == temporalKind || s.primitive == durationKind || s.primitive == booleanKind {
		problem += ", such as " + s.candidates()[0]
	}
	return problem
}

func excerpt(text string) string { return fmt.Sprintf("%.60q", text) }

// write returns the text that stands for v, or what is wrong with v. QNames stay as {namespace}local.
func (s *simple) write(v value.Value) (text, problem string) {
	text, ok := value.Text(v)
	if list, isList := v.(value.List); isList && s.holdsList() {
		if text, ok = joinWords(list); !ok {
			return "", "the items of this list must be single words or numbers"
		}
	}
	if !ok {
		return "", fmt.Sprintf("expected %s, found %s", s.builtin, value.Describe(v))
	}
	if s.primitive == stringKind {
		return text, s.violation(text, v)
	}
	parsed, ok := s.parse(text, nil)
	if !ok {
		return "", s.invalid(text)
	}
	// A pattern may insist on another spelling than the plain one: 007, or 1 for true.
	plain, isScalar := value.Text(parsed)
	if !isScalar || s.primitive == unionKind {
		plain = text
	}
	if problem = s.violation(plain, parsed); problem == "" {
		return plain, ""
	}
	if b, isBool := parsed.(value.Bool); isBool {
		text = map[value.Bool]string{false: "0", true: "1"}[b]
	}
	if s.violation(text, parsed) == "" {
		return text, ""
	}
	return "", problem
}

func (s *simple) holdsList() bool {
	return s.primitive == listKind || slices.ContainsFunc(s.members, func(m *simple) bool { return m.primitive == listKind })
}

func joinWords(list value.List) (string, bool) {
	words := make([]string, len(list))
	for i, item := range list {
		words[i], _ = value.Text(item)
		if words[i] == "" || strings.ContainsAny(words[i], " \t\r\n") {
			return "", false
		}
	}
	return strings.Join(words, " "), true
}
