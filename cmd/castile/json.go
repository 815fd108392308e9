package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"castile/value"
)

// readJSON reads the value of a flag that takes JSON or @FILE. An empty flag gives nil.
func readJSON(flag, argument string) (value.Value, error) {
	if argument == "" {
		return nil, nil
	}
	data, source := []byte(argument), flag
	if path, isFile := strings.CutPrefix(argument, "@"); isFile {
		raw, err := os.ReadFile(path)
		if err != nil {
			return nil, unusable(fmt.Errorf("%s: %w", flag, err))
		}
		source = path
		if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw); err != nil {
			return nil, unusable(fmt.Errorf("%s: %w", path, err))
		}
	}
	v, err := value.ParseJSON(data)
	if err != nil {
		return nil, unusable(fmt.Errorf("%s: %w", source, err))
	}
	return v, nil
}

// readObject is readJSON for a flag that takes an object. An empty flag gives an empty object.
func readObject(flag, argument string) (*value.Object, error) {
	v, err := readJSON(flag, argument)
	if v == nil {
		return value.NewObject(0), err
	}
	object, ok := v.(*value.Object)
	if !ok {
		return nil, unusable(fmt.Errorf(`%s: expected an object such as {"name": "value"}, found %s`, flag, value.Describe(v)))
	}
	return object, nil
}

func printJSON(v any) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// readRawJSON is readJSON for a value that is only passed on.
func readRawJSON(flag, argument string) ([]byte, error) {
	v, err := readJSON(flag, argument)
	if v == nil {
		return nil, err
	}
	return value.AppendJSON(nil, v), nil
}
