package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/token"

	"castile/expr"
	"castile/value"
)

// The limits of a condition, which keep its SQL within what both databases take.
const (
	MaxSource = 4 << 10 // bytes
	MaxTests  = 200     // comparisons and the operators that join them
)

// A Condition is compiled against one type of record. It is safe for concurrent use.
type Condition struct {
	bind     binder
	fields   []string
	operands []operand
}

type binder func(expr.Env) (*Filter, error)

// An operand is a part of the condition that reads no field, with the field that it is compared with, if any.
type operand struct {
	program *expr.Program
	field   *value.Field
	list    bool
}

type compiler struct {
	Condition
	source string
	record *value.Type
	tests  int
}

// Compile reads a condition in which the record's fields are named bare. Any other name is a parameter.
// An empty condition matches everything.
func Compile(source string, record *value.Type) (*Condition, error) {
	if strings.TrimSpace(source) == "" {
		return &Condition{bind: func(expr.Env) (*Filter, error) { return constant(true), nil }}, nil
	}
	if len(source) > MaxSource {
		return nil, fmt.Errorf("the condition is longer than %d bytes; pass a list as a parameter", MaxSource)
	}
	if _, err := expr.Compile(source); err != nil {
		return nil, err
	}
	tree := parse(source)
	if tree == nil {
		return nil, errors.New("a condition on data is one expression, in JavaScript's spelling: write &&, || and ! for and, or and not")
	}
	c := &compiler{source: source, record: record}
	var err error
	if c.bind, err = c.test(tree); err != nil {
		return nil, err
	}
	return &c.Condition, nil
}

// parse returns nil for anything but one expression.
func parse(source string) ast.Expression {
	tree, err := parser.ParseFile(nil, "", source, parser.IgnoreRegExpErrors, parser.WithDisableSourceMaps)
	if err == nil && len(tree.Body) == 1 {
		if statement, ok := tree.Body[0].(*ast.ExpressionStatement); ok {
			return statement.Expression
		}
	}
	return nil
}

// Fields returns the fields that the condition names, perhaps repeated.
func (c *Condition) Fields() []string { return slices.Clone(c.fields) }

// Bind evaluates the parameters. A value that cannot be compared with its field is an error.
func (c *Condition) Bind(parameters expr.Env) (*Filter, error) { return c.bind(parameters) }

// Constant reports whether Bind depends on no parameter and no clock.
func (c *Condition) Constant() bool {
	return !slices.ContainsFunc(c.operands, func(o operand) bool { _, ok := o.program.Constant(); return !ok })
}

// Check reports the mistakes that show from the parameters' types.
func (c *Condition) Check(parameters func(name string) (*value.Type, bool)) error {
	var problems []error
	for _, o := range c.operands {
		t, found := o.program.Check(parameters)
		problems = append(problems, found...)
		if o.list && t != nil {
			t = t.Item
		}
		if o.field != nil && t != nil && !canMeet(o.field.Type.Kind, t.Kind) {
			problems = append(problems, mismatch(o.field, t.String()))
		}
	}
	return errors.Join(problems...)
}

func (c *compiler) test(n ast.Expression) (binder, error) {
	if c.tests++; c.tests > MaxTests {
		return nil, fmt.Errorf("the condition has more than %d parts; test a list, as in [1, 2].includes(field)", MaxTests)
	}
	switch n := n.(type) {
	case *ast.UnaryExpression:
		if n.Operator == token.NOT {
			return negated(c.test(n.Operand))
		}
	case *ast.BinaryExpression:
		if n.Operator == token.LOGICAL_AND || n.Operator == token.LOGICAL_OR {
			return c.junction(n)
		}
		if c.field(n.Left) != nil || c.field(n.Right) != nil {
			return c.comparison(n)
		}
	case *ast.CallExpression:
		if bind, err := c.method(n); bind != nil || err != nil {
			return bind, err
		}
	}
	if field := c.field(n); field != nil && field.Type.Kind == value.BooleanKind {
		return fixed(Equals(field.Name, "true")), nil
	}
	program, err := c.operand(n, operand{})
	return func(env expr.Env) (*Filter, error) {
		holds, err := program.Test(env)
		return constant(holds), err
	}, err
}

// method returns nothing for a call that is no test of a field.
func (c *compiler) method(n *ast.CallExpression) (binder, error) {
	callee, ok := n.Callee.(*ast.DotExpression)
	if !ok || len(n.ArgumentList) != 1 {
		return nil, nil
	}
	name, argument := Op(callee.Identifier.Name), n.ArgumentList[0]
	receiver, given := c.field(callee.Left), c.field(argument)
	_, ofText := callee.Left.(*ast.StringLiteral)
	switch {
	case receiver != nil && (name == Begins || name == Holds):
		return c.search(name, receiver, argument)
	case receiver != nil && name == "equals":
		equal, err := c.equality(receiver, argument, false)
		return joined(And, fixed(&Filter{Op: Present, Field: receiver.Name}), equal), err
	case given != nil && name == Holds:
		return c.membership(given, callee.Left)
	case given != nil && name == "equals" && ofText:
		return c.equality(given, callee.Left, false)
	}
	return nil, nil
}

func fixed(f *Filter) binder { return func(expr.Env) (*Filter, error) { return f, nil } }

func negated(inner binder, err error) (binder, error) {
	return func(env expr.Env) (*Filter, error) {
		f, err := inner(env)
		if err != nil {
			return nil, err
		}
		return negate(f), nil
	}, err
}

func (c *compiler) junction(n *ast.BinaryExpression) (binder, error) {
	left, err := c.test(n.Left)
	if err != nil {
		return nil, err
	}
	right, err := c.test(n.Right)
	if n.Operator == token.LOGICAL_OR {
		return joined(Or, left, right), err
	}
	return joined(And, left, right), err
}

// joined leaves its right side unbound if the parameters settle the left, as in: least == null || amount > least.
func joined(op Op, left, right binder) binder {
	settles, defers := Never, Always
	if op == Or {
		settles, defers = Always, Never
	}
	return func(env expr.Env) (*Filter, error) {
		a, err := left(env)
		if err != nil || a.Op == settles {
			return a, err
		}
		b, err := right(env)
		if err != nil || a.Op == defers {
			return b, err
		}
		return &Filter{Op: op, Args: []*Filter{a, b}}, nil
	}
}

// field returns the field that n is, or nil.
func (c *compiler) field(n ast.Expression) *value.Field {
	name, ok := n.(*ast.Identifier)
	if !ok {
		return nil
	}
	field := c.record.Field(name.Name.String())
	if field != nil {
		c.fields = append(c.fields, field.Name)
	}
	return field
}

// operand compiles a part that must read no field.
func (c *compiler) operand(n ast.Expression, o operand) (*expr.Program, error) {
	var err error
	if o.program, err = expr.Compile(c.spelling(n)); err != nil {
		return nil, c.untranslatable(n)
	}
	if slices.ContainsFunc(o.program.Reads(), func(name string) bool { return c.record.Field(name) != nil }) {
		return nil, c.untranslatable(n)
	}
	c.operands = append(c.operands, o)
	return o.program, nil
}

func (c *compiler) untranslatable(n ast.Expression) error {
	return fmt.Errorf("a database cannot apply `%s`; compare a bare field with a value, as in amount > limit * 2", c.spelling(n))
}

// spelling returns the source of n. Its span leaves out brackets at the edges, as in `a + b) * c`, so they are put back.
func (c *compiler) spelling(n ast.Expression) string {
	from := min(max(int(n.Idx0())-1, 0), len(c.source))
	text := c.source[from:min(max(int(n.Idx1())-1, from), len(c.source))]
	const most = 8
	for brackets := range most + 1 {
		for opening := range brackets + 1 {
			if whole := strings.Repeat("(", opening) + text + strings.Repeat(")", brackets-opening); parse(whole) != nil {
				return whole
			}
		}
	}
	return text
}
