package engine

import (
	"errors"
	"fmt"

	"castile/engine/step"
)

type describedError struct {
	kind    error
	message string
}

func (e describedError) Error() string { return e.message }
func (e describedError) Unwrap() error { return e.kind }

func notFound(format string, args ...any) error {
	return describedError{ErrNotFound, fmt.Sprintf(format, args...)}
}

// NoInstance is the error for an instance that does not exist, or that the caller may not know of.
func NoInstance(id string) error { return notFound("there is no instance %q", id) }

func unavailable(why string) error {
	return fmt.Errorf("%w: %s; try again shortly", ErrUnavailable, why)
}

func rejectedAs(err error, cause step.Cause) bool {
	rejection, ok := errors.AsType[*step.Rejection](err)
	return ok && rejection.Cause == cause
}
