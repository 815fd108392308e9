package soap

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"castile/adapters"
	"castile/expr"
	"castile/value"
)

// A recipe is the login setting, compiled.
type recipe struct {
	input           *value.Object
	check, endpoint *expr.Program // either may be nil
	headers, fields []formula
}

type formula struct {
	key     string // of the setting
	path    []string
	program *expr.Program
}

func (r *recipe) compile(settings *adapters.Login) error {
	for dotted, text := range settings.Input {
		r.input = with(r.input, splitPath(dotted), value.String(text))
	}
	for dotted, secret := range settings.Secrets {
		r.input = with(r.input, splitPath(dotted), value.String(secret))
	}
	var c compiler
	if settings.Check != "" {
		r.check = c.program("login.check", settings.Check)
	}
	if settings.Endpoint != "" {
		r.endpoint = c.program("login.endpoint", settings.Endpoint)
	}
	r.headers, r.fields = c.formulas("login.headers.", settings.Headers), c.formulas("login.fields.", settings.Fields)
	return errors.Join(c...)
}

// A compiler gathers mistakes.
type compiler []error

func (c *compiler) program(key, source string) *expr.Program {
	program, err := expr.Compile(source)
	if err != nil {
		*c = append(*c, &adapters.SettingError{Key: key, Message: err.Error()})
		return nil
	}
	for _, name := range program.Reads() {
		if _, known := (replyEnv{}).Lookup(name); !known {
			*c = append(*c, &adapters.SettingError{Key: key, Message: "it can use reply and headers, but not " + name + "; put text in quotes"})
		}
	}
	return program
}

func (c *compiler) formulas(prefix string, sources map[string]string) []formula {
	var formulas []formula
	for _, dotted := range slices.Sorted(maps.Keys(sources)) {
		formulas = append(formulas, formula{prefix + dotted, splitPath(dotted), c.program(prefix+dotted, sources[dotted])})
	}
	return formulas
}

// furnish gives s what the reply to its login supplies.
func (r *recipe) furnish(s *session, env replyEnv) (err error) {
	if s.headers, err = evaluate(r.headers, env); err != nil {
		return err
	}
	if s.fields, err = evaluate(r.fields, env); err != nil || r.endpoint == nil {
		return err
	}
	address, err := r.endpoint.Eval(env)
	if err == nil {
		text, _ := value.Text(address)
		s.endpoint, err = adapters.ParseEndpoint(text)
	}
	if err == nil && s.loggedInAt.Scheme == "https" && s.endpoint.Scheme != "https" {
		err = errors.New("it would send the session from https to plain http")
	}
	if err != nil {
		return fmt.Errorf("login.endpoint: %w", err)
	}
	return nil
}

func evaluate(formulas []formula, env replyEnv) ([]entry, error) {
	entries := make([]entry, len(formulas))
	for i, f := range formulas {
		v, err := f.program.Eval(env)
		if err == nil && v == nil {
			err = fmt.Errorf("the reply has no %s", f.program.Source())
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.key, err)
		}
		entries[i] = entry{f.path, v}
	}
	return entries, nil
}
