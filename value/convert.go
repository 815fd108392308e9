package value

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"castile/finding"
)

// A PathError says where within a value a conversion failed.
type PathError struct {
	Path string // as in lines[2].quantity
	Err  error
}

func (e *PathError) Error() string { return e.Path + ": " + e.Err.Error() }
func (e *PathError) Unwrap() error { return e.Err }

// within puts one more step in front of err's path.
func within(step string, err error) error {
	inner, ok := err.(*PathError) //nolint:errorlint // only this package's own, unwrapped paths are joined
	switch {
	case !ok:
		return &PathError{step, err}
	case strings.HasPrefix(inner.Path, "["):
		return &PathError{step + inner.Path, inner.Err}
	}
	return &PathError{step + "." + inner.Path, inner.Err}
}

// Brief shows v in an error message: a short scalar in full, anything else by its kind.
func Brief(v Value) string {
	const most = 60
	text, ok := Text(v)
	if !ok {
		return Describe(v)
	}
	if len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "..."
	}
	if _, quoted := v.(String); quoted {
		return strconv.Quote(text)
	}
	return text
}

// Convert checks that v may be assigned to data of type t. It converts only where nothing is lost or guessed:
// "12" to an integer, 12 to a string, 2.0 but not 2.5 to an integer. Null and undefined fit every type.
// What needs no converting is returned as the Same value.
func (t *Type) Convert(v Value) (Value, error) { return t.ConvertChanged(nil, v) }

// ConvertChanged is Convert for a value that replaces old, which must be of type t already.
// It passes over the parts that the two share.
func (t *Type) ConvertChanged(old, v Value) (Value, error) {
	if t.kind() == AnyKind || v == nil || v == (Null{}) {
		return v, nil
	}
	if list, ok := v.(List); ok && t.Kind == ListKind {
		before, _ := old.(List)
		return t.convertList(before, list)
	}
	if object, ok := v.(*Object); ok && t.Kind == RecordKind {
		before, _ := old.(*Object)
		return t.convertRecord(before, object)
	}
	converted, err := t.convertScalar(v)
	if err != nil {
		return nil, err
	}
	if len(t.Values) > 0 && !slices.ContainsFunc(t.Values, func(member string) bool { return spells(member, converted) }) {
		text, _ := Text(v)
		return nil, fmt.Errorf("%s is not one of %s%s", Brief(v), listing(t.Values), finding.Suggest(text, t.Values))
	}
	return converted, nil
}

func spells(member string, v Value) bool {
	if _, ok := v.(Number); ok {
		n, err := ParseNumber(member)
		return err == nil && Equal(n, v)
	}
	text, _ := Text(v)
	return text == member
}

func listing(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func (t *Type) convertScalar(v Value) (Value, error) {
	text, scalar := Text(v)
	_, isString := v.(String)
	switch {
	case !scalar:
	case t.Kind == StringKind && isString:
		return v, nil
	case t.Kind == StringKind:
		return String(text), nil
	case t.Kind == BooleanKind:
		switch strings.ToLower(strings.TrimSpace(text)) {
		case "true", "1":
			return Bool(true), nil
		case "false", "0":
			return Bool(false), nil
		}
	case t.isNumber():
		return t.convertNumber(v, text)
	case t.isDate() && isString:
		text = strings.TrimSpace(text)
		return String(text), checkDate(text, t.Kind)
	}
	return nil, fmt.Errorf("expected %s, found %s", t.described(), Brief(v))
}

func (t *Type) convertNumber(v Value, text string) (Value, error) {
	const surelyFits = 18 // digits, in 64 bits
	if _, ok := v.(Number); ok && (t.Kind == DecimalKind || len(text) <= surelyFits && !strings.Contains(text, ".")) {
		return v, nil
	}
	n, err := ParseNumber(strings.TrimSpace(text))
	switch {
	case err != nil && strings.Contains(text, ","):
		return nil, fmt.Errorf("expected %s, found %s; write a decimal point and no separators, as in 1234.5", t.described(), Brief(v))
	case err != nil:
		return nil, fmt.Errorf("expected %s, found %s", t.described(), Brief(v))
	case t.Kind == DecimalKind:
		return n, nil
	}
	if i, ok := n.Int64(); ok {
		return Int(i), nil
	}
	if n.Decimal().IsInteger() {
		return nil, fmt.Errorf("%s does not fit an integer's 64 bits; declare a decimal", Brief(v))
	}
	return nil, fmt.Errorf("expected an integer, found %s; round it or declare a decimal", Brief(v))
}

func (t *Type) convertList(old, list List) (Value, error) {
	converted := list
	for i, given := range list {
		if i < len(old) && Same(old[i], given) {
			continue
		}
		item, err := t.Item.Convert(given)
		if err != nil {
			return nil, within(fmt.Sprintf("[%d]", i), err)
		}
		if !Same(item, given) {
			if &converted[0] == &list[0] {
				converted = slices.Clone(list)
			}
			converted[i] = item
		}
	}
	return converted, nil
}

func (t *Type) convertRecord(old, object *Object) (Value, error) {
	converted := object
	for key, given := range object.All() {
		memberType, err := t.Member(key)
		if err != nil {
			return nil, err
		}
		member, err := memberType.ConvertChanged(old.Get(key), given)
		switch {
		case err != nil:
			return nil, within(key, err)
		case Same(member, given):
		case converted == object:
			converted = object.With(key, member)
		default:
			converted.Set(key, member)
		}
	}
	for _, field := range t.Fields {
		if field.Required && object.Get(field.Name) == nil {
			return nil, fmt.Errorf("the required field %q is missing", field.Name)
		}
	}
	return converted, nil
}
