// Package errkind makes errors that errors.Is knows by a sentinel, though their text does not repeat the sentinel's.
package errkind

import "fmt"

type described struct {
	kind    error
	message string
}

func (e described) Error() string { return e.message }
func (e described) Unwrap() error { return e.kind }

// Errorf returns an error of a kind, in words of its own.
func Errorf(kind error, format string, args ...any) error {
	return described{kind, fmt.Sprintf(format, args...)}
}
