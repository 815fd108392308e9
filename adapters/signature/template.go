package signature

import (
	"fmt"
	"regexp"
	"strings"

	"castile/finding"
	"castile/value"
)

var placeholder = regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[{}]`)

// Expand replaces each {name} in template with what fill gives for it, and {{ and }} with single braces.
// What fill gives is never expanded again.
func Expand(template string, fill func(name string) (string, error)) (string, error) {
	var first error
	expanded := placeholder.ReplaceAllStringFunc(template, func(match string) string {
		if match == "{{" || match == "}}" || first != nil {
			return match[:1]
		}
		if len(match) == 1 {
			first = fmt.Errorf("a %s has no partner; double it to mean the brace itself", match)
			return ""
		}
		text, err := fill(strings.Trim(match, "{}"))
		first = err
		return text
	})
	return expanded, first
}

// Field returns the field of that name, or an error that suggests the nearest.
func (r Record) Field(name string) (*value.Field, error) {
	if field := r.Type().Field(name); field != nil {
		return field, nil
	}
	return nil, fmt.Errorf("%q is not an input field%s", name, finding.Suggest(name, r.Names()))
}

// Text returns the lexical form of a field that must hold a single value.
func Text(input *value.Object, name string) (string, error) {
	text, ok := value.Text(input.Get(name))
	if !ok {
		return "", fmt.Errorf("the field %s must be text, a number or a boolean here, but is %s", name, value.Describe(input.Get(name)))
	}
	return text, nil
}

// Absent reports whether v is undefined or null, neither of which can be written as text.
func Absent(v value.Value) bool { return v == nil || v == value.Null{} }
