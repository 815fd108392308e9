package filter

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"castile/expr"
	"castile/value"
)

var (
	orderings = map[token.Token]Op{token.LESS: Less, token.LESS_OR_EQUAL: AtMost, token.GREATER: More, token.GREATER_OR_EQUAL: AtLeast}
	mirrored  = map[Op]Op{Less: More, AtMost: AtLeast, More: Less, AtLeast: AtMost}
)

// Storable reports whether both databases can hold the text.
func Storable(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

func isText(kind value.Kind) bool { return kind == value.StringKind || kind == value.TimeKind }

// canMeet reports whether some value of a kind can be compared with a field.
func canMeet(field, kind value.Kind) bool {
	switch {
	case kind == value.AnyKind || kind == "":
		return true
	case isNumber(field):
		return isNumber(kind) || kind == value.StringKind
	case IsMoment(field):
		return IsMoment(kind) || kind == value.StringKind
	case isText(field):
		return isText(kind) || IsMoment(kind)
	}
	return field == value.BooleanKind && kind == field
}

func mismatch(field *value.Field, with string) error {
	return fmt.Errorf("the %s field %s cannot be compared with %s; convert the value, as String(x) or Number(x) does", field.Type.Kind, field.Name, with)
}

// comparison compiles an operator that has a bare field on at least one side.
func (c *compiler) comparison(n *ast.BinaryExpression) (binder, error) {
	field, other, op := c.field(n.Left), n.Right, orderings[n.Operator]
	if n.Operator == token.IN && field != nil {
		return c.membership(field, other)
	}
	if field == nil {
		field, other, op = c.field(n.Right), n.Left, mirrored[op]
	}
	switch n.Operator {
	case token.EQUAL, token.STRICT_EQUAL:
		return c.equality(field, other, n.Operator == token.STRICT_EQUAL)
	case token.NOT_EQUAL, token.STRICT_NOT_EQUAL:
		return negated(c.equality(field, other, n.Operator == token.STRICT_NOT_EQUAL))
	}
	if op == "" {
		return nil, c.untranslatable(n)
	}
	if !isNumber(field.Type.Kind) && !IsMoment(field.Type.Kind) {
		return nil, fmt.Errorf("only numbers and dates have an order in a condition on data, and %s is of type %s", field.Name, field.Type.Kind)
	}
	if second := c.field(other); second != nil {
		return pair(op, field, second)
	}
	return c.against(other, operand{field: field}, func(v value.Value) (*Filter, error) { return bound(op, field, v) })
}

// against builds a filter from the value of n. A constant's mistakes show at once.
func (c *compiler) against(n ast.Expression, o operand, build func(value.Value) (*Filter, error)) (binder, error) {
	program, err := c.operand(n, o)
	if err != nil {
		return nil, err
	}
	if v, ok := program.Constant(); ok {
		f, err := build(v)
		return fixed(f), err
	}
	return func(env expr.Env) (*Filter, error) {
		v, err := program.Eval(env)
		if err != nil {
			return nil, err
		}
		return build(v)
	}, nil
}

func pair(op Op, a, b *value.Field) (binder, error) {
	x, y := a.Type.Kind, b.Type.Kind
	if (x != y || !canMeet(x, y) || x == value.AnyKind) && (!IsMoment(x) || !IsMoment(y)) {
		return nil, fmt.Errorf("the fields %s and %s can be compared only if they have one simple type, and they are %s and %s", a.Name, b.Name, x, y)
	}
	return fixed(&Filter{Op: op, Field: a.Name, Other: b.Name}), nil
}

func (c *compiler) equality(field *value.Field, other ast.Expression, strict bool) (binder, error) {
	second := c.field(other)
	switch {
	case strict && IsMoment(field.Type.Kind):
		return nil, fmt.Errorf("=== would compare how the date %s is spelt; use ==", field.Name)
	case second != nil && !strict && field.Type.Kind == value.StringKind:
		return nil, fmt.Errorf("compare the texts %s and %s with ===, since == would read dates in them", field.Name, second.Name)
	case second != nil:
		return pair(Same, field, second)
	}
	return c.against(other, operand{field: field}, func(v value.Value) (*Filter, error) {
		if _, isString := v.(value.String); strict && (v == nil || isString && isNumber(field.Type.Kind)) {
			return constant(false), nil
		}
		return oneOf(field, value.List{v}, strict)
	})
}

func (c *compiler) membership(field *value.Field, list ast.Expression) (binder, error) {
	return c.against(list, operand{field: field, list: true}, func(v value.Value) (*Filter, error) {
		items, ok := v.(value.List)
		if !ok {
			return nil, fmt.Errorf("%s can be looked for only in a list, not in %s", field.Name, value.Brief(v))
		}
		return oneOf(field, items, false)
	})
}

func (c *compiler) search(op Op, field *value.Field, part ast.Expression) (binder, error) {
	if !isText(field.Type.Kind) {
		return nil, fmt.Errorf("%s needs a string field, and %s is of type %s", op, field.Name, field.Type.Kind)
	}
	return c.against(part, operand{}, func(v value.Value) (*Filter, error) {
		text, ok := value.Text(v)
		if !ok || !Storable(text) {
			return nil, mismatch(field, value.Brief(v))
		}
		return &Filter{Op: op, Field: field.Name, Values: []string{text}}, nil
	})
}

func oneOf(field *value.Field, items value.List, strict bool) (*Filter, error) {
	f, orNull := &Filter{Op: OneOf, Field: field.Name}, false
	for _, item := range items {
		if item == nil || item == (value.Null{}) {
			orNull = true
			continue
		}
		text, err := spell(field, item)
		if err != nil {
			return nil, err
		}
		if _, date := value.Moment(text); date != "" && !strict && isText(field.Type.Kind) {
			return nil, fmt.Errorf("== would read the text %s as a date, to compare it with %s; use ===, or declare a date", field.Name, text)
		}
		if field.Type.Kind == value.IntegerKind {
			whole, fits := value.Number(text).Int64()
			if !fits {
				continue
			}
			text = string(value.Int(whole))
		}
		if Storable(text) {
			f.Values = append(f.Values, text)
		}
	}
	null := &Filter{Op: IsNull, Field: field.Name}
	switch {
	case orNull && len(f.Values) == 0:
		return null, nil
	case orNull:
		return &Filter{Op: Or, Args: []*Filter{null, f}}, nil
	}
	return f, nil
}

// spell returns v as the field's type writes it.
func spell(field *value.Field, v value.Value) (string, error) {
	kind := field.Type.Kind
	text, _ := value.Text(v)
	_, isString := v.(value.String)
	_, isBool := v.(value.Bool)
	_, date := value.Moment(text)
	if isNumber(kind) {
		if n, err := value.ParseNumber(text); err == nil {
			return string(n), nil
		}
	}
	if isText(kind) && isString || kind == value.BooleanKind && isBool || IsMoment(kind) && date != "" {
		return text, nil
	}
	return "", mismatch(field, value.Brief(v))
}

// bound gives an integer field a bound that is itself a 64-bit integer.
func bound(op Op, field *value.Field, v value.Value) (*Filter, error) {
	text, err := spell(field, v)
	if err != nil {
		return nil, err
	}
	if field.Type.Kind == value.IntegerKind {
		exact := value.Number(text).Decimal()
		floor, fits := value.FromDecimal(exact.Floor()).Int64()
		below, above := AtMost, More
		switch {
		case !fits && exact.IsNegative():
			floor, below, above = math.MinInt64, Less, AtLeast
		case !fits:
			floor = math.MaxInt64
		case exact.IsInteger():
			below, above = op, op
		}
		if op == Less || op == AtMost {
			op = below
		} else {
			op = above
		}
		text = string(value.Int(floor))
	}
	return &Filter{Op: op, Field: field.Name, Values: []string{text}}, nil
}
