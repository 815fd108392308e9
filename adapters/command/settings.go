// Package command runs a program, without a shell, as an operation.
package command

import "castile/adapters/signature"

// An Operation is the versioned description of what a program takes and gives. It cannot name the program.
type Operation struct {
	Input  signature.Record `yaml:"input"`
	Output signature.Record `yaml:"output"`
	// Format is json, the default, or text. As json, the input is an object on standard input, and standard output
	// is read as one. As text, standard input is the input field named stdin, and standard output is the one output field.
	Format string `yaml:"format"`
	// Faults names exit statuses, such as "3": OutOfStock. Any other status but 0 leaves the call in doubt.
	Faults map[string]string `yaml:"faults"`
}

// A Connection names the program behind each operation. Only the task server's own configuration supplies it.
type Connection struct {
	Commands map[string]Program `yaml:"commands"`
}

// A Program is a command line and its surroundings.
type Program struct {
	// Argv is the program and its arguments. In an argument, {name} stands for an input field, and {{ and }} for braces.
	Argv []string `yaml:"argv"`
	// Dir is the working directory. It defaults to the task server's.
	Dir string `yaml:"dir"`
	// Env is added to PATH, LANG, TZ and TMPDIR, which are all that the program inherits. Its values are secrets.
	Env map[string]string `yaml:"env"`
}
