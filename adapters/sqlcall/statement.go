package sqlcall

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A statement is SQL whose named parameters have become $1, $2 and so on, which both databases take.
type statement struct {
	text       string
	verb       string // the first word, in upper case
	parameters []string
}

var (
	blank = regexp.MustCompile(`^(?:\s+|--[^\n]*)`)
	// A colon that follows a word or a number belongs to it, as in the array slice a[1:n].
	token     = regexp.MustCompile(`(?s)^(?:[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|` + "`[^`]*`" + `|::|:[\pL_][\pL\pN_]*|[\pL\pN_][\pL\pN_$]*(?::[\pL_])?|\$\d+|.)`)
	dollarTag = regexp.MustCompile(`^\$(?:[\pL_][\pL\pN_]*)?\$`)

	transactionVerbs = []string{"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE", "PREPARE"}
)

func parseStatement(source string) (statement, error) {
	var parsed statement
	var text strings.Builder
	ended := false
	for rest := source; rest != ""; {
		next, significant, err := scan(rest)
		if err != nil {
			return parsed, err
		}
		rest = rest[len(next):]
		switch {
		case next == ";":
			ended = true
			continue
		case !significant:
			next = " "
		case ended:
			return parsed, errors.New("holds several statements; put them in a stored procedure or a WITH clause, or make each an operation")
		case len(next) > 1 && next[0] == '$' && !dollarTag.MatchString(next):
			return parsed, fmt.Errorf("has the positional parameter %s; write :name for the input field of that name", next)
		case len(next) > 1 && next[0] == ':' && next != "::":
			next = parsed.parameter(next[1:])
		case parsed.verb == "":
			parsed.verb = strings.ToUpper(next)
		}
		text.WriteString(next)
	}
	parsed.text = strings.TrimSpace(text.String())
	if parsed.text == "" {
		return parsed, errors.New("is required")
	}
	if slices.Contains(transactionVerbs, parsed.verb) {
		return parsed, fmt.Errorf("cannot be %s: every call is a transaction of its own", parsed.verb)
	}
	return parsed, nil
}

func (s *statement) parameter(name string) string {
	if !slices.Contains(s.parameters, name) {
		s.parameters = append(s.parameters, name)
	}
	return "$" + strconv.Itoa(slices.Index(s.parameters, name)+1)
}

// scan returns the token that text starts with. Space and comments are not significant.
func scan(text string) (next string, significant bool, err error) {
	if space := blank.FindString(text); space != "" {
		return space, false, nil
	}
	if strings.HasPrefix(text, "/*") {
		comment, err := blockComment(text)
		return comment, false, err
	}
	if tag := dollarTag.FindString(text); tag != "" {
		body, _, closed := strings.Cut(text[len(tag):], tag)
		if !closed {
			return "", false, fmt.Errorf("has a %s that is never closed", tag)
		}
		return tag + body + tag, true, nil
	}
	next = token.FindString(text)
	if next == "'" || next == `"` {
		return "", false, fmt.Errorf("has a %s that is never closed", next)
	}
	return next, true, nil
}

// blockComment returns the comment that text starts with. Comments nest, as the SQL standard has it.
func blockComment(text string) (string, error) {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth++
			i++
		case "*/":
			if depth--; depth == 0 {
				return text[:i+2], nil
			}
			i++
		}
	}
	return "", errors.New("has a /* that is never closed")
}
