package step

import (
	"slices"

	"castile/value"
)

// longList is the length from which adding to a list is stored, and told in the history, as the new items alone.
const longList = 16

// appended returns the items by which after extends before, if that is all that changed.
// The list may be inside records, and then path has their keys.
func appended(before, after value.Value) (path []string, items value.List) {
	switch after := after.(type) {
	case value.List:
		old, _ := before.(value.List)
		if len(old) >= longList && len(after) > len(old) && slices.EqualFunc(old, after[:len(old)], value.Same) {
			return nil, after[len(old):]
		}
	case *value.Object:
		old, _ := before.(*value.Object)
		if key, only := onlyChange(old, after); only {
			if path, items = appended(old.Get(key), after.Get(key)); items != nil {
				return append([]string{key}, path...), items
			}
		}
	}
	return nil, nil
}

// onlyChange returns the key at which two objects differ, if there is just one.
func onlyChange(before, after *value.Object) (changed string, only bool) {
	if before.Len() != after.Len() || !slices.Equal(before.Keys(), after.Keys()) {
		return "", false
	}
	count := 0
	for key, member := range after.All() {
		if !value.Same(member, before.Get(key)) {
			changed, count = key, count+1
		}
	}
	return changed, count == 1
}

// extended is the reverse of appended. It may grow the list in place, so v must be shared with no one.
func extended(v value.Value, path []string, items value.List) value.Value {
	if len(path) == 0 {
		list, _ := v.(value.List)
		return append(list, items...)
	}
	object, _ := v.(*value.Object)
	return object.With(path[0], extended(object.Get(path[0]), path[1:], items))
}
