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

// Same reports, without looking inside them, whether a and b are one scalar or the very same list or object.
func Same(a, b Value) bool {
	if x, ok := a.(List); ok {
		y, ok := b.(List)
		return ok && len(x) == len(y) && (len(x) == 0 || &x[0] == &y[0])
	}
	return a == b
}
