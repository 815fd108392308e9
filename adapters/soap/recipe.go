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

// newRecipe takes settings that are valid.
func newRecipe(settings *adapters.Login) recipe {
	r := recipe{
		check: compile(settings.Check), endpoint: compile(settings.Endpoint),
		headers: formulas("login.headers.", settings.Headers), fields: formulas("login.fields.", settings.Fields),
	}
	for dotted, text := range settings.Input {
		r.input = with(r.input, splitPath(dotted), value.String(text))
	}
	for dotted, secret := range settings.Secrets {
		r.input = with(r.input, splitPath(dotted), value.String(secret))
	}
	return r
}

func compile(source string) *expr.Program {
	if source == "" {
		return nil
	}
	program, _ := expr.Compile(source) // validated
	return program
}

func formulas(prefix string, sources map[string]string) []formula {
	var all []formula
	for _, dotted := range slices.Sorted(maps.Keys(sources)) {
		all = append(all, formula{prefix + dotted, splitPath(dotted), compile(sources[dotted])})
	}
	return all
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
