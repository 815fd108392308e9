package expr

import (
	"fmt"

	"castile/finding"
)

// An Error is a failure to compile or evaluate a program.
type Error struct {
	Line    int // within the source, from 1; 0 if the source is one line
	Message string
	Thrown  string // if the program itself threw it: the name of what it threw, or else its message
	limit   bool   // a script cannot catch it
}

func (e *Error) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("line %d: %s", e.Line, e.Message)
	}
	return e.Message
}

// An UnknownNameError is a name that neither the program nor its surroundings declare.
type UnknownNameError struct {
	Name  string
	Known []string // a caller that can list its names sets them, for the suggestion
}

func (e *UnknownNameError) Error() string {
	return fmt.Sprintf("unknown name %q%s", e.Name, finding.Suggest(e.Name, e.Known))
}

// fail abandons the compilation or evaluation. The panic never leaves the package: attempt turns it into an error.
func fail(format string, args ...any) { panic(&Error{Message: fmt.Sprintf(format, args...)}) }

func exceed(format string, args ...any) {
	panic(&Error{Message: fmt.Sprintf(format, args...), limit: true})
}

func must[T any](v T, err error) T {
	if err != nil {
		fail("%v", err)
	}
	return v
}

func attempt(work func()) (failure *Error) {
	defer func() {
		if r := recover(); r != nil {
			var ok bool
			if failure, ok = r.(*Error); !ok {
				panic(r)
			}
		}
	}()
	work()
	return nil
}
