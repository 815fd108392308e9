package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"castile/adapters/signature"
	"castile/value"
)

// validate checks that no value could choose the program or an option. It never quotes an argument, which may be secret.
func (p Program) validate(known func(field string) error) error {
	if len(p.Argv) == 0 || p.Argv[0] == "" {
		return errors.New("needs a program, as in [/usr/bin/lpr, -P, labels]")
	}
	for i, template := range p.Argv {
		_, err := signature.Expand(template, func(field string) (string, error) {
			literal, _, _ := strings.Cut(template, "{"+field+"}")
			switch {
			case i == 0:
				return "", fmt.Errorf("{%s} would let the input choose the program; write each argument as an item of its own", field)
			case p.isOption(i) && !strings.Contains(literal, "="):
				return "", fmt.Errorf("{%s} would let the input choose an option; write --name={%[1]s}, or make it an argument of its own", field)
			}
			return "", known(field)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p Program) takesOptions(i int) bool { return !slices.Contains(p.Argv[:i], "--") }

func (p Program) isOption(i int) bool { return strings.HasPrefix(p.Argv[i], "-") && p.takesOptions(i) }

var errOmitted = errors.New("the option is left out")

// arguments fills in Argv. Each template gives exactly one argument, except an option whose field is absent, which gives none.
func (p Program) arguments(input *value.Object) ([]string, error) {
	var argv []string
	for i, template := range p.Argv {
		var fields []string
		argument, err := signature.Expand(template, func(field string) (string, error) {
			if p.isOption(i) && signature.Absent(input.Get(field)) {
				return "", errOmitted
			}
			fields = append(fields, field)
			return signature.Text(input, field)
		})
		switch {
		case errors.Is(err, errOmitted):
			continue
		case err != nil:
			return nil, err
		case strings.ContainsRune(argument, 0):
			return nil, fmt.Errorf("the field %s holds a NUL character, which no argument can", strings.Join(fields, " or "))
		case strings.HasPrefix(argument, "-") && p.takesOptions(i) && !p.isOption(i):
			return nil, fmt.Errorf("the field %s starts with a dash and could be read as an option; "+
				"in argv, put -- before it or join it to its option with =", strings.Join(fields, " or "))
		}
		argv = append(argv, argument)
	}
	return argv, nil
}
