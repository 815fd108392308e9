package project

import (
	"regexp"
	"strings"
)

// reference matches $${, which stands for ${, or a variable with its default, or a ${ that is neither.
var reference = regexp.MustCompile(`\$\$\{|\$\{(?:([A-Za-z_]\w*)(:-[^}]*)?\})?`)

// A variable is one ${NAME} or ${NAME:-default}. Its name is empty if it is malformed.
type variable struct {
	name, fallback string
	optional       bool
}

// expand replaces each variable in text, once: what replaces it is not read again.
func expand(text string, replace func(variable) string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$${" {
			return "${"
		}
		parts := reference.FindStringSubmatch(match)
		fallback, optional := strings.CutPrefix(parts[2], ":-")
		return replace(variable{parts[1], fallback, optional})
	})
}

func variablesIn(text string) []variable {
	var found []variable
	expand(text, func(v variable) string {
		found = append(found, v)
		return ""
	})
	return found
}
