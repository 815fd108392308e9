package expr

import (
	"reflect"

	"github.com/dop251/goja/token"

	"castile/value"
)

var opposites = [][2]token.Token{
	{token.EQUAL, token.NOT_EQUAL}, {token.STRICT_EQUAL, token.STRICT_NOT_EQUAL},
	{token.LESS, token.GREATER_OR_EQUAL}, {token.GREATER, token.LESS_OR_EQUAL},
}

// Opposite reports whether exactly one of two conditions holds, as far as their form shows: x < y and x >= y, or ok and !ok.
func Opposite(a, b *Program) bool { return negates(a.body(), b.body()) || negates(b.body(), a.body()) }

// Disjoint reports whether two conditions never both hold, as far as their form shows:
// they are opposite, or they compare one thing with different constants, or have parts that are so.
func Disjoint(a, b *Program) bool { return disjoint(a.body(), b.body()) }

func disjoint(a, b node) bool {
	if negates(a, b) || negates(b, a) {
		return true
	}
	// An || is taken apart first, since each of its sides may clash with another part of an &&.
	for _, operator := range []token.Token{token.LOGICAL_OR, token.LOGICAL_AND} {
		for _, pair := range [][2]node{{a, b}, {b, a}} {
			if n, ok := pair[0].(*logical); ok && n.operator == operator {
				if left := disjoint(n.left, pair[1]); left == (operator == token.LOGICAL_AND) {
					return left
				}
				return disjoint(n.right, pair[1])
			}
		}
	}
	aSubject, x := equation(a)
	bSubject, y := equation(b)
	if x == nil || shapeOf(x) != shapeOf(y) || !reflect.DeepEqual(aSubject, bSubject) {
		return false
	}
	differ := false
	err := evaluate(nil, func(m *machine) { differ = m.compare(x, y) != 0 })
	return err == nil && differ
}

func (p *Program) body() node {
	if whole, ok := p.root.(*unit); ok {
		return whole.body
	}
	return p.root
}

func negates(a, b node) bool {
	if negation, ok := a.(*unary); ok && negation.result == booleanType {
		return reflect.DeepEqual(negation.operand, b)
	}
	x, xIsBinary := a.(*binary)
	y, yIsBinary := b.(*binary)
	for _, pair := range opposites {
		if xIsBinary && yIsBinary && x.operator == operators[pair[0]] && y.operator == operators[pair[1]] {
			return reflect.DeepEqual(x.left, y.left) && reflect.DeepEqual(x.right, y.right)
		}
	}
	return false
}

// equation takes apart x == constant, x.equals(constant) and x.compareTo(constant) == 0, either way round.
func equation(n node) (subject node, constant value.Value) {
	var other node
	switch n := n.(type) {
	case *binary:
		if n.operator == operators[token.EQUAL] || n.operator == operators[token.STRICT_EQUAL] {
			subject, other = n.left, n.right
		}
	case *builtinCall:
		if n.name == "equals" && len(n.args) == 1 {
			subject, other = n.receiver, n.args[0]
		}
	}
	if _, first := subject.(literal); first {
		subject, other = other, subject
	}
	given, _ := other.(literal)
	if call, ok := subject.(*builtinCall); ok && call.name == "compareTo" && len(call.args) == 1 && value.Equal(given.value, value.Int(0)) {
		return equation(&binary{operators[token.EQUAL], call.receiver, call.args[0]})
	}
	return subject, given.value
}
