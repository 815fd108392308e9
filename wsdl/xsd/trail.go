package xsd

import (
	"fmt"
	"strconv"
	"strings"
)

// An Error says where a value or a message departs from its schema.
type Error struct {
	Path    string // such as lines[2].quantity; "" for the whole
	Problem string
}

func (e *Error) Error() string {
	if e.Path == "" {
		return e.Problem
	}
	return e.Path + ": " + e.Problem
}

// A trail follows the path through a value, and keeps the first error met on it.
type trail struct {
	steps []step
	err   error
}

// A step is a key, an index, or both. An index of -1 is none.
type step struct {
	key   string
	index int
}

func (t *trail) enter(key string, index int) { t.steps = append(t.steps, step{key, index}) }

func (t *trail) leave() { t.steps = t.steps[:len(t.steps)-1] }

// Err returns the first *Error, or nil.
func (t *trail) Err() error { return t.err }

// errorAt describes a problem with key, or with the current value if key is "".
func (t *trail) errorAt(key, format string, args ...any) *Error {
	var path strings.Builder
	for _, s := range append(t.steps, step{key, -1}) {
		if s.key != "" && path.Len() > 0 {
			path.WriteByte('.')
		}
		path.WriteString(s.key)
		if s.index >= 0 {
			path.WriteString("[" + strconv.Itoa(s.index) + "]")
		}
	}
	return &Error{path.String(), fmt.Sprintf(format, args...)}
}

func (t *trail) fail(key, format string, args ...any) {
	if t.err == nil {
		t.err = t.errorAt(key, format, args...)
	}
}
