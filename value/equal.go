package value

import "slices"

// Equal reports whether a and b hold the same data. Key order and a number's scale do not count.
func Equal(a, b Value) bool {
	switch a := a.(type) {
	case Number:
		b, ok := b.(Number)
		return ok && (a == b || a.Decimal().Equal(b.Decimal()))
	case List:
		b, ok := b.(List)
		return ok && slices.EqualFunc(a, b, Equal)
	case *Object:
		b, ok := b.(*Object)
		if !ok || a.Len() != b.Len() {
			return false
		}
		for key, member := range a.All() {
			if !Equal(member, b.Get(key)) {
				return false
			}
		}
		return true
	}
	return a == b
}
