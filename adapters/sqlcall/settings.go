// Package sqlcall runs a SQL statement or stored procedure on PostgreSQL or SQLite as an operation.
package sqlcall

import (
	"castile/adapters"
	"castile/adapters/signature"
)

// A Contract holds a service's operations by name. It is what the adapter's Resolver gives.
type Contract = map[string]Operation

// An Operation is the versioned description of one statement.
type Operation struct {
	Input signature.Record `yaml:"input"`
	// Output names the columns of the one row expected, or else holds a single list that takes every row.
	// A statement that returns no columns can report rowsAffected.
	Output signature.Record `yaml:"output"`
	// Statement is one SQL statement, in which :name stands for an input field.
	Statement string `yaml:"statement"`
}

// Signature implements signature.Operation.
func (o Operation) Signature() (input, output signature.Record) { return o.Input, o.Output }

// Validate implements signature.Operation.
func (o Operation) Validate() error {
	parsed, err := parseStatement(o.Statement)
	for i := 0; err == nil && i < len(parsed.parameters); i++ {
		_, err = o.Input.Field(parsed.parameters[i])
	}
	if err != nil {
		return signature.Mistake("statement", "%v", err)
	}
	return nil
}

// A Connection says where the database is. It is never part of a version.
type Connection struct {
	// Database is a postgres:// URL, or the path of a SQLite file relative to the project's folder.
	Database adapters.Secret `yaml:"database"`
}
