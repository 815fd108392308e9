// Package sqlcall runs a SQL statement or stored procedure on PostgreSQL or SQLite as an operation.
package sqlcall

import "castile/adapters/signature"

// An Operation is the versioned description of one statement.
type Operation struct {
	Input signature.Record `yaml:"input"`
	// Output names the columns of the one row expected, or else holds a single list that takes every row.
	// A statement that returns no columns can report rowsAffected.
	Output signature.Record `yaml:"output"`
	// Statement is one SQL statement, in which :name stands for an input field.
	Statement string `yaml:"statement"`
}

// A Connection says where the database is. It is a secret, and never part of a version.
type Connection struct {
	// Database is a postgres:// URL or the path of a SQLite file.
	Database string `yaml:"database"`
}
