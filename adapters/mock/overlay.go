package mock

import "castile/value"

// Omit is the value by which a reply leaves out an element that the sample has.
var Omit value.Value = value.String("\x00omit")

// An overlay lays a scripted value over a sample.
type overlay struct {
	// sparing takes only required fields from the sample, for a reply that chose another branch or type than it did.
	sparing bool
}

func (o overlay) apply(t *value.Type, sample, given value.Value) value.Value {
	switch given := given.(type) {
	case nil:
		return sample
	case *value.Object:
		if _, repeats := sample.(value.List); repeats {
			return o.list(t, sample, value.List{given})
		}
		base, _ := sample.(*value.Object)
		return o.object(t, base, given)
	case value.List:
		return o.list(t, sample, given)
	}
	if given == Omit {
		return nil
	}
	return given
}

func (o overlay) object(t *value.Type, sample, given *value.Object) *value.Object {
	merged := value.NewObject(sample.Len() + given.Len())
	// A type with no fields is a map or untyped XML, whose sample is only a placeholder.
	if t != nil && len(t.Fields) > 0 || sample.Get(value.TypeKey) != nil {
		for key, v := range sample.All() {
			if field := t.Field(key); !o.sparing || key == value.TypeKey || field != nil && field.Required {
				merged.Set(key, v)
			}
		}
	}
	for key, v := range given.All() {
		var fieldType *value.Type
		if field := t.Field(key); field != nil {
			fieldType = field.Type
		}
		merged.Set(key, o.apply(fieldType, sample.Get(key), v))
	}
	return merged
}

// list has as many items as were given, each laid over the sample's first.
func (o overlay) list(t *value.Type, sample value.Value, given value.List) value.List {
	var itemType *value.Type
	var first value.Value
	if items, _ := sample.(value.List); t != nil && len(items) > 0 {
		itemType, first = t.Item, items[0]
	}
	merged := make(value.List, 0, len(given))
	for _, item := range given {
		if item = o.apply(itemType, first, item); item != nil {
			merged = append(merged, item)
		}
	}
	return merged
}
