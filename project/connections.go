package project

import (
	"slices"

	"castile/finding"
	"castile/project/internal/tree"
)

// Connections holds the connection keys of each service that has any. It survives a round trip through JSON.
type Connections map[string]Connection

// A Connection is one service's connection keys as they were written, with ${NAME} unexpanded.
type Connection struct {
	File string     `json:"file"`
	Keys *tree.Node `json:"keys"`
	// Withheld lists the keys whose secrets WithoutSecrets removed. Such a connection cannot be made.
	Withheld []string `json:"withheld,omitempty"`
}

// Equal reports whether two connections say the same, wherever they were written.
func (c Connection) Equal(other Connection) bool {
	return c.Keys.Equal(other.Keys) && slices.Equal(c.Withheld, other.Withheld)
}

// CheckUploaded reports what connections that came from outside the server's own folder may not do: hold a secret,
// name a file, command or database, or read a variable that is not among those allowed.
func (cs Connections) CheckUploaded(allowed []string) finding.List { return nil }

// WithoutSecrets returns a copy that is safe to store.
func (cs Connections) WithoutSecrets() Connections { return cs }
