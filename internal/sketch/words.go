package sketch

import (
	"fmt"
	"strings"
)

// A mistake is an error in the notation. It is raised by panic and caught by Parse, which knows the line.
type mistake string

func fail(format string, args ...any) { panic(mistake(fmt.Sprintf(format, args...))) }

// split cuts text at each separator that is outside brackets and quotes, and drops empty parts.
func split(text string, separators string) []string {
	var parts []string
	var quote byte
	depth, start := 0, 0
	cut := func(end int) {
		if part := strings.TrimSpace(text[start:end]); part != "" {
			parts = append(parts, part)
		}
		start = end + 1
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case strings.IndexByte("([{", c) >= 0:
			depth++
		case strings.IndexByte(")]}", c) >= 0:
			depth--
		case depth == 0 && strings.IndexByte(separators, c) >= 0:
			cut(i)
		}
	}
	if depth != 0 || quote != 0 {
		fail("a bracket or quote is not closed in %s", text)
	}
	cut(len(text))
	return parts
}

// cut is strings.Cut with both sides trimmed.
func cut(text, separator string) (before, after string) {
	before, after, _ = strings.Cut(text, separator)
	return strings.TrimSpace(before), strings.TrimSpace(after)
}

type option struct{ key, value string }

// options are the words of a line. Reading one removes it, so that what is left over is a mistake.
type options []option

func parseOptions(words []string) *options {
	var list options
	for _, word := range words {
		i := strings.IndexAny(word, `=["`)
		switch {
		case i < 0:
			list = append(list, option{key: word})
		case word[i] == '=' && !strings.HasPrefix(word[i+1:], `"`) && !strings.HasPrefix(word[i+1:], "["):
			list = append(list, option{word[:i], word[i+1:]})
		default:
			wrapped := strings.TrimPrefix(word[i:], "=")
			list = append(list, option{word[:i], strings.TrimSpace(wrapped[1 : len(wrapped)-1])})
		}
	}
	return &list
}

// shift takes the first option.
func (o *options) shift() option {
	if len(*o) == 0 {
		fail("the line ends too early")
	}
	first := (*o)[0]
	*o = (*o)[1:]
	return first
}

func (o *options) take(key string) (string, bool) {
	for i, option := range *o {
		if option.key == key {
			*o = append((*o)[:i], (*o)[i+1:]...)
			return option.value, true
		}
	}
	return "", false
}

func (o *options) text(key string) string {
	text, _ := o.take(key)
	return text
}

func (o *options) flag(key string) bool {
	_, found := o.take(key)
	return found
}

func (o *options) all(key string) []string {
	var values []string
	for value, found := o.take(key); found; value, found = o.take(key) {
		values = append(values, value)
	}
	return values
}

// parsed reads an option with parse, or returns otherwise if it is absent.
func parsed[T any](o *options, key string, parse func(string) (T, error), otherwise T) T {
	text, found := o.take(key)
	if !found {
		return otherwise
	}
	v, err := parse(text)
	if err != nil {
		fail("%s: %v", key, err)
	}
	return v
}

func (o *options) finish() {
	if len(*o) > 0 {
		fail("%q means nothing here", (*o)[0].key)
	}
}
