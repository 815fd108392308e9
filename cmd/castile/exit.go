package main

import "errors"

const (
	exitFailure = 1 // an error finding, a fault, an instance that did not complete
	exitUsage   = 2 // wrong usage or unreadable input
)

// errReported fails a verb that has already printed why.
var errReported = errors.New("reported")

type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// unusable marks err as wrong usage or unreadable input.
func unusable(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

func exitStatus(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.As(err, &usageError{}):
		return exitUsage
	}
	return exitFailure
}
