// Package command runs a program, without a shell, as an operation.
package command

import (
	"maps"
	"slices"
	"strconv"

	"castile/adapters"
	"castile/adapters/signature"
)

const (
	textFormat = "text"
	stdinField = "stdin"
)

// A Contract holds a service's operations by name. It is what the adapter's Resolver gives.
type Contract = map[string]Operation

// An Operation is the versioned description of what a program takes and gives. It cannot name the program.
type Operation struct {
	Input  signature.Record `yaml:"input"`
	Output signature.Record `yaml:"output"`
	// Format is json, the default, or text. As json, the input is an object on standard input, and standard output
	// is read as one. As text, standard input is the input field named stdin, and standard output is the one output field.
	Format string `yaml:"format"`
	// Faults names exit statuses, such as "3": OutOfStock. Any status but 0 is a fault, named or not.
	Faults map[string]string `yaml:"faults"`
}

// Signature implements signature.Operation.
func (o Operation) Signature() (input, output signature.Record) { return o.Input, o.Output }

// Validate implements signature.Operation.
func (o Operation) Validate() error {
	if !slices.Contains([]string{"", "json", textFormat}, o.Format) {
		return signature.Mistake("format", "%q is not one of json, text", o.Format)
	}
	if o.Format == textFormat && len(o.Output.Names()) > 1 {
		return signature.Mistake("output", "plain text fills one field; declare only one, or use format: json")
	}
	for status := range o.Faults {
		if n, err := strconv.Atoi(status); err != nil || n < 1 || n > 255 || strconv.Itoa(n) != status {
			return signature.Mistake("faults."+status, "is not an exit status from 1 to 255")
		}
	}
	return nil
}

// A Connection names the program behind each operation. Only the task server's own configuration supplies it.
type Connection struct {
	Commands map[string]Program `yaml:"commands"`
}

// A Program is a command line and its surroundings.
type Program struct {
	// Argv is the program and its arguments. In an argument, {name} stands for an input field, and {{ and }} for braces.
	Argv []string `yaml:"argv"`
	// Dir is the working directory, relative to the project's folder, which is the default.
	Dir string `yaml:"dir"`
	// Env is added to PATH, LANG, TZ and TMPDIR, which are all that the program inherits.
	Env map[string]string `yaml:"env"`
	// Secrets are more variables, whose values are struck from whatever is recorded.
	Secrets map[string]adapters.Secret `yaml:"secrets"`
}

// Validate reports the first mistake, as an *adapters.SettingError. It holds the placeholders of each program against
// the operation of its name, and requires a program for every operation. The contract may be nil.
func (c Connection) Validate(contract Contract) error {
	for _, name := range slices.Sorted(maps.Keys(contract)) {
		if _, ok := c.Commands[name]; !ok {
			return signature.Mistake("commands", "names no program for the operation %s", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Commands)) {
		operation, declared := contract[name]
		err := c.Commands[name].validate(func(field string) error {
			if !declared {
				return nil
			}
			_, err := operation.Input.Field(field)
			return err
		})
		if err != nil {
			return signature.Mistake("commands."+name+".argv", "%v", err)
		}
	}
	return nil
}
