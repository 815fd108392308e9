package value

import (
	"fmt"
	"slices"
)

// Fits fails when no value of type from, bar null and an empty list, could be converted to type to.
// What depends on the value, such as a string given for a number, is left to Convert.
func Fits(from, to *Type) error { return fitting{}.fits(from, to) }

// fitting holds the pairs already under comparison, since types may have cycles.
type fitting map[[2]*Type]bool

func (seen fitting) fits(from, to *Type) error {
	pair := [2]*Type{from, to}
	if from.kind() == AnyKind || to.kind() == AnyKind || from == to || seen[pair] {
		return nil
	}
	seen[pair] = true
	switch {
	case from.Kind == ListKind && to.Kind == ListKind:
		if err := seen.fits(from.Item, to.Item); err != nil {
			return within("[]", err)
		}
		return nil
	case from.Kind == RecordKind && to.Kind == RecordKind:
		return seen.fitsRecord(from, to)
	case !scalarsFit(from, to):
		return fmt.Errorf("expected %s, found %s", to.described(), from.described())
	}
	var refusal error
	for _, member := range from.Values {
		if _, refusal = to.Convert(String(member)); refusal == nil {
			break
		}
	}
	return refusal
}

func scalarsFit(from, to *Type) bool {
	kinds := []Kind{from.Kind, to.Kind}
	switch {
	case slices.Contains(kinds, ListKind), slices.Contains(kinds, RecordKind):
		return false
	case slices.Contains(kinds, StringKind):
		return true
	case from.isDate() || to.isDate():
		return from.isDate() && to.isDate() && (from.Kind == TimeKind) == (to.Kind == TimeKind)
	}
	return from.Kind != BooleanKind || to.Kind == BooleanKind
}

// fitsRecord passes over a field that may be absent on both sides: the values without it fit.
func (seen fitting) fitsRecord(from, to *Type) error {
	for _, field := range from.Fields {
		if wanted := to.Field(field.Name); !field.Required && (wanted == nil || !wanted.Required) {
			continue
		}
		memberType, err := to.Member(field.Name)
		if err != nil {
			return err
		}
		if err := seen.fits(field.Type, memberType); err != nil {
			return within(field.Name, err)
		}
	}
	for _, field := range to.Fields {
		if field.Required && !from.Open && from.Field(field.Name) == nil {
			return fmt.Errorf("the required field %q is missing", field.Name)
		}
	}
	return nil
}
