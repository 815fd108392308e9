package tree

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"castile/finding"
)

// A Decoder fills Go values from nodes and reports whatever does not fit. It never quotes a value, which may be secret.
//
// A struct field answers to its yaml tag, or else to its name in snake_case. A finding.Pos field gets the place of
// its struct, and a *Node field the node as it is.
type Decoder struct {
	File     string
	Findings *finding.List
	// Custom reads the types that have a syntax of their own.
	Custom map[reflect.Type]func(n *Node, path string) any
}

// Pos returns the place of n, whose dotted path of keys is given.
func (d *Decoder) Pos(n *Node, path string) finding.Pos {
	at := finding.Pos{File: d.File, Element: path}
	if n != nil {
		at.Line = n.Line
	}
	return at
}

// Invalid reports that the value at path is wrong. The message continues a sentence that starts with the path.
func (d *Decoder) Invalid(n *Node, path, format string, args ...any) {
	subject := path
	if path == "" {
		subject = "the file"
	}
	d.Findings.Add(finding.Error, "config-value", d.Pos(n, path), "%s %s", subject, fmt.Sprintf(format, args...))
}

// Entries returns the entries of a mapping, and reports n if it is anything else but empty.
func (d *Decoder) Entries(n *Node, path string) []*Node {
	if !n.Empty() && n.Kind != Mapping {
		d.Invalid(n, path, "must be a mapping; write `key: value` lines indented below it")
		return nil
	}
	return n.All()
}

// Known reports each key of the mapping that is not one of those given.
func (d *Decoder) Known(n *Node, path string, keys []string) {
	for _, entry := range d.Entries(n, path) {
		if !slices.Contains(keys, entry.Key) {
			d.Findings.Add(finding.Error, "unknown-key", d.Pos(entry, Join(path, entry.Key)), "unknown key %q%s; the keys here are %s",
				entry.Key, finding.Suggest(entry.Key, keys), strings.Join(keys, ", "))
		}
	}
}

// Decode fills what target points to. Keys that are not written leave their fields as they were.
func (d *Decoder) Decode(n *Node, path string, target any) {
	if n != nil {
		d.decode(n, path, reflect.ValueOf(target).Elem())
	}
}

// Fill is Decode for a struct whose mapping holds other keys too: it ignores those that it does not know.
func (d *Decoder) Fill(n *Node, path string, target any) {
	d.fill(n, path, reflect.ValueOf(target).Elem())
}

func (d *Decoder) decode(n *Node, path string, v reflect.Value) {
	if custom := d.Custom[v.Type()]; custom != nil {
		v.Set(reflect.ValueOf(custom(n, path)))
		return
	}
	unmarshaler, isYAML := reflect.TypeAssert[yaml.Unmarshaler](v.Addr())
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[*Node]():
		v.Set(reflect.ValueOf(n))
	case isYAML:
		if err := unmarshaler.UnmarshalYAML(n.yaml()); err != nil {
			line, problem := splitError(err)
			d.Invalid(&Node{Line: cmp.Or(line, n.Line)}, path, "is wrong: %s", problem)
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(n, path, v.Elem())
	case kind == reflect.Struct:
		d.Known(n, path, keysOf(v.Type()))
		d.fill(n, path, v)
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, entry := range d.Entries(n, path) {
			item := reflect.New(v.Type().Elem()).Elem()
			d.decode(entry, Join(path, entry.Key), item)
			v.SetMapIndex(reflect.ValueOf(entry.Key).Convert(v.Type().Key()), item)
		}
	case kind == reflect.Slice:
		d.list(n, path, v)
	default:
		d.scalar(n, path, v)
	}
}

func (d *Decoder) fill(n *Node, path string, v reflect.Value) {
	for _, field := range fieldsOf(v.Type()) {
		if field.Type == reflect.TypeFor[finding.Pos]() {
			v.FieldByIndex(field.Index).Set(reflect.ValueOf(d.Pos(n, path)))
		} else if entry := n.Get(field.Name); entry != nil {
			d.decode(entry, Join(path, entry.Key), v.FieldByIndex(field.Index))
		}
	}
}

// list takes a single value for a list of one.
func (d *Decoder) list(n *Node, path string, v reflect.Value) {
	items := n.Children
	if n.Kind != List && !n.Empty() {
		items = []*Node{n}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, path, v.Index(i))
	}
}

func (d *Decoder) scalar(n *Node, path string, v reflect.Value) {
	if n.Kind != Scalar {
		d.Invalid(n, path, "must be a single value, not a %s; if it is text that starts with { or [, put it in quotes", n.Kind)
		return
	}
	if wanted := setScalar(v, n.Text); wanted != "" {
		d.Invalid(n, path, "must be %s", wanted)
	}
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// setScalar returns what the text should have been, or "" if it fits.
func setScalar(v reflect.Value, text string) (wanted string) {
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		b, ok := booleans[strings.ToLower(text)]
		if !ok {
			return "true or false"
		}
		v.SetBool(b)
	case v.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil || duration < 0 {
			return "a duration with its unit, such as 500ms, 30s, 5m or 2h"
		}
		v.SetInt(int64(duration))
	case v.CanInt():
		i, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err != nil || i < 0 {
			return "a whole number, zero or more, in plain digits"
		}
		v.SetInt(i)
	case v.CanFloat():
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || !(f >= 0) {
			return "a number, zero or more, such as 20 or 0.5"
		}
		v.SetFloat(f)
	default:
		panic("tree: cannot decode into " + v.Type().String())
	}
	return ""
}

// Keys returns the keys that the structs answer to.
func Keys(structs ...any) []string {
	var keys []string
	for _, s := range structs {
		keys = append(keys, keysOf(reflect.Indirect(reflect.ValueOf(s)).Type())...)
	}
	return keys
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, field := range fieldsOf(t) {
		if field.Type != reflect.TypeFor[finding.Pos]() {
			keys = append(keys, field.Name)
		}
	}
	return keys
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// fieldsOf returns the fields that can be set, each renamed to its key. Embedded and inline structs give theirs.
func fieldsOf(t reflect.Type) []reflect.StructField {
	var fields []reflect.StructField
	for field := range t.Fields() {
		key, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case option == "inline" || field.Anonymous && key == "":
			for _, inner := range fieldsOf(field.Type) {
				inner.Index = slices.Concat(field.Index, inner.Index)
				fields = append(fields, inner)
			}
		case key != "-" && field.IsExported():
			if key == "" {
				key = strings.ToLower(wordStart.ReplaceAllString(field.Name, "${1}_$2"))
			}
			field.Name = key
			fields = append(fields, field)
		}
	}
	return fields
}

// Join extends a dotted path of keys.
func Join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}
