package expr

import (
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"castile/finding"
	"castile/value"
)

func (c *compiler) expressions(list []ast.Expression) []node {
	nodes := make([]node, len(list))
	for i, e := range list {
		nodes[i] = c.expression(e)
	}
	return nodes
}

func (c *compiler) expression(e ast.Expression) node {
	defer c.descend()()
	switch e := e.(type) {
	case nil:
		return literal{}
	case *ast.NullLiteral:
		return literal{value.Null{}}
	case *ast.BooleanLiteral:
		return literal{value.Bool(e.Value)}
	case *ast.StringLiteral:
		return literal{value.String(e.Value.String())}
	case *ast.NumberLiteral:
		return literal{numberLiteral(e.Literal)}
	case *ast.RegExpLiteral:
		return literal{newPattern(e.Pattern, e.Flags)}
	case *ast.TemplateLiteral:
		return c.template(e)
	case *ast.ArrayLiteral:
		return listNode(c.expressions(e.Value))
	case *ast.ObjectLiteral:
		return c.object(e)
	case *ast.SpreadElement:
		return spread{c.expression(e.Expression)}
	case *ast.Identifier:
		n := c.path(e, true)
		if v, ok := n.(local); ok {
			v.passed++
		}
		return n
	case *ast.DotExpression, *ast.BracketExpression:
		return c.path(e, true)
	case *ast.OptionalChain:
		return chain{c.expression(e.Expression)}
	case *ast.Optional:
		return optional{c.expression(e.Expression)}
	case *ast.ConditionalExpression:
		if test := marked(e.Consequent, ifMarker); test != nil {
			return &conditional{&unary{pythonNot, booleanType, c.test(test)}, c.expression(e.Alternate), c.expression(e.Test)}
		}
		return &conditional{c.test(e.Test), c.expression(e.Consequent), c.expression(e.Alternate)}
	case *ast.SequenceExpression:
		return block(c.expressions(e.Sequence))
	case *ast.UnaryExpression:
		return c.unary(e)
	case *ast.BinaryExpression:
		return c.binary(e)
	case *ast.AssignExpression:
		return c.assignment(e)
	case *ast.CallExpression:
		return c.call(e.Callee, e.ArgumentList, false)
	case *ast.NewExpression:
		return c.call(e.Callee, e.ArgumentList, false)
	case *ast.ArrowFunctionLiteral:
		if !e.Async {
			return c.function(e.ParameterList, e.DeclarationList, e.Body)
		}
	case *ast.FunctionLiteral:
		if !e.Async && !e.Generator {
			return c.function(e.ParameterList, e.DeclarationList, e.Body)
		}
	}
	fail("this, classes, generators, async functions and destructuring assignments are not supported")
	return nil
}

func numberLiteral(text string) value.Number {
	text = strings.ReplaceAll(text, "_", "")
	if len(text) > 1 && text[0] == '0' && startsWithDigit(text[1:]) {
		fail(`%s has a leading zero; if it is a code, put it in quotes: "%[1]s"`, text)
	}
	if i, ok := new(big.Int).SetString(text, 0); ok {
		text = i.String()
	}
	return must(value.ParseNumber(text))
}

func (c *compiler) template(e *ast.TemplateLiteral) node {
	if e.Tag != nil {
		fail("tagged templates are not supported")
	}
	var parts template
	for i, element := range e.Elements {
		parts = append(parts, literal{value.String(element.Parsed.String())})
		if i < len(e.Expressions) {
			parts = append(parts, c.expression(e.Expressions[i]))
		}
	}
	return parts
}

func (c *compiler) object(e *ast.ObjectLiteral) node {
	object := objectNode{}
	for _, p := range e.Value {
		switch p := p.(type) {
		case *ast.PropertyShort:
			if p.Initializer != nil {
				fail("write %s: in an object, not %[1]s =", p.Name.Name)
			}
			object = append(object, property{literal{value.String(p.Name.Name.String())}, c.expression(&p.Name)})
		case *ast.PropertyKeyed:
			object = append(object, property{c.expression(p.Key), c.expression(p.Value)})
		case *ast.SpreadElement:
			object = append(object, property{value: c.expression(p.Expression)})
		}
	}
	return object
}

// path compiles a name and the fields and indexes after it. One that is only assigned to is not reading.
func (c *compiler) path(e ast.Expression, reading bool) node {
	defer c.descend()()
	switch e := e.(type) {
	case *ast.Identifier:
		name := e.Name.String()
		if v, ok := c.resolve(name); ok {
			return v
		} else if name == "undefined" {
			return literal{}
		} else if !reading {
			return freeName(name)
		}
		return c.read(name)
	case *ast.DotExpression:
		name := c.libraryName(e)
		if v, ok := constants[name]; ok {
			return literal{v}
		}
		return &member{c.path(e.Left, reading), literal{value.String(e.Identifier.Name.String())}, c.spelling(e.Left)}
	case *ast.BracketExpression:
		return &member{c.path(e.Left, reading), c.expression(e.Member), c.spelling(e.Left)}
	}
	return c.expression(e)
}

func (c *compiler) unary(e *ast.UnaryExpression) node {
	switch e.Operator {
	case token.NOT:
		return &unary{not, booleanType, c.expression(e.Operand)}
	case token.MINUS:
		return &unary{negate, decimalType, c.expression(e.Operand)}
	case token.PLUS:
		return &unary{positive, decimalType, c.expression(e.Operand)}
	case token.TYPEOF:
		return &unary{typeName, stringType, c.expression(e.Operand)}
	case token.DELETE:
		return &assignment{to: c.store(c.path(e.Operand, false), false), value: literal{}}
	case token.INCREMENT, token.DECREMENT:
		to, change := c.path(e.Operand, true), arithmetic(add)
		if e.Operator == token.DECREMENT {
			change = arithmetic(subtract)
		}
		return &assignment{c.store(to, rootOf(to) == to), literal{one}, change, e.Postfix}
	case token.BITWISE_NOT:
		if inner, ok := e.Operand.(*ast.UnaryExpression); ok && inner.Operator == token.BITWISE_NOT {
			return &unary{truncate, integerType, c.expression(inner.Operand)}
		}
	}
	fail("the operator %s is not supported", e.Operator)
	return nil
}

func (c *compiler) binary(e *ast.BinaryExpression) node {
	if isOrdering(e) && (isOrdering(e.Left) || isOrdering(e.Right)) {
		fail("comparisons cannot be chained; write 0 <= x && x <= 9")
	}
	return combine(e.Operator, c.expression(e.Left), c.expression(e.Right))
}

func isOrdering(e ast.Expression) bool {
	b, ok := e.(*ast.BinaryExpression)
	return ok && slices.Contains([]token.Token{token.LESS, token.LESS_OR_EQUAL, token.GREATER, token.GREATER_OR_EQUAL}, b.Operator)
}

func combine(op token.Token, left, right node) node {
	switch {
	case op == token.LOGICAL_AND, op == token.LOGICAL_OR, op == token.COALESCE:
		return &logical{op, left, right}
	case op == token.EXCLUSIVE_OR:
		fail("the operator ^ is not supported; for a power write **")
	case operators[op] == nil:
		fail("the operator %s is not supported", op)
	}
	return &binary{operators[op], left, right}
}

func (c *compiler) assignment(e *ast.AssignExpression) node {
	target := c.path(e.Left, e.Operator != token.ASSIGN)
	n := &assignment{to: c.store(target, rootOf(target) == target), value: c.expression(e.Right)}
	if e.Operator == token.ASSIGN {
		return n
	}
	if shortCircuit, ok := combine(e.Operator, repeated{target}, n).(*logical); ok {
		return shortCircuit
	}
	n.operator = operators[e.Operator]
	return n
}

// effect compiles an expression that stands as a statement.
func (c *compiler) effect(e ast.Expression) node {
	if call, ok := e.(*ast.CallExpression); ok {
		return c.call(call.Callee, call.ArgumentList, true)
	}
	return c.expression(e)
}

// marked returns the operand of a call that the respeller wrote, or nil if e is no call of that marker.
func marked(e ast.Expression, marker string) ast.Expression {
	if call, ok := e.(*ast.CallExpression); ok && qualifiedName(call.Callee) == marker && len(call.ArgumentList) == 1 {
		return call.ArgumentList[0]
	}
	return nil
}

func (c *compiler) call(callee ast.Expression, args []ast.Expression, alone bool) node {
	name := c.libraryName(callee)
	if name == notMarker && len(args) == 1 {
		return &unary{pythonNot, booleanType, c.expression(args[0])}
	}
	if b := functions[name]; b != nil {
		c.program.clocked = c.program.clocked || b.clocked && !slices.ContainsFunc(args, isSingle)
		return &builtinCall{name: name, candidates: []*builtin{b}, args: c.expressions(args)}
	}
	if name == "attribute" && len(args) == 1 {
		if field, ok := args[0].(*ast.StringLiteral); ok {
			return c.read(field.Value.String())
		}
	}
	dot, isMethod := callee.(*ast.DotExpression)
	if short := strings.TrimPrefix(name, "Math."); methods[short] != nil && len(args) > 0 && isSingle(args[0]) {
		return c.method(short, args[0], args[1:], alone)
	}
	if name != "" && (!isMethod || isLibrary(name)) {
		known := slices.Concat(slices.Sorted(maps.Keys(functions)), slices.Sorted(maps.Keys(methods)))
		fail("there is no function %s%s", c.spelling(callee), finding.Suggest(name, known))
	}
	if isMethod && dot.Identifier.Name == "search" && isAttribute(dot.Left) {
		// BPM::Engine's search says whether it found anything, where JavaScript's gives a position.
		return combine(token.GREATER_OR_EQUAL, c.method("search", dot.Left, args, false), literal{zero})
	}
	if isMethod {
		return c.method(dot.Identifier.Name.String(), dot.Left, args, alone)
	}
	return &invocation{c.expression(callee), c.expressions(args)}
}

func isAttribute(e ast.Expression) bool {
	call, ok := e.(*ast.CallExpression)
	return ok && qualifiedName(call.Callee) == "attribute"
}

func isSingle(e ast.Expression) bool {
	_, spreads := e.(*ast.SpreadElement)
	return !spreads
}

func (c *compiler) method(name string, receiver ast.Expression, args []ast.Expression, alone bool) node {
	// A lone expression in a formula is its value, so it changes only the formula's own variables.
	statement := alone && (c.script || c.libraryName(receiver) == "")
	if name == "add" && alone && (c.script || c.isVariable(receiver)) {
		name = "push" // Java's List has add as a statement, and its BigDecimal as an operator
	}
	if name == "put" && len(args) == 2 { // Java's Map
		return c.assignment(&ast.AssignExpression{Operator: token.ASSIGN, Left: &ast.BracketExpression{Left: receiver, Member: args[0]}, Right: args[1]})
	}
	n := &builtinCall{name: name, candidates: methods[name], path: c.spelling(receiver)}
	changes := slices.ContainsFunc(n.candidates, func(b *builtin) bool { return b.change != nil })
	// Within an expression, sorting only gives the sorted list.
	if changes && (statement || name != "sort" && name != "reverse") {
		if assign, ok := receiver.(*ast.AssignExpression); ok { // (groups[k] ??= []).push(x)
			return block{c.expression(assign), c.method(name, assign.Left, args, alone)}
		}
		c.changedReceiver(n, receiver)
	} else {
		n.receiver = c.expression(receiver)
	}
	if len(n.candidates) > 0 && n.candidates[0].callback && len(args) == 1 && functions[c.libraryName(args[0])] != nil {
		n.args = []node{c.asFunction(args[0])}
	} else {
		n.args = c.expressions(args)
	}
	return n
}

func (c *compiler) isVariable(e ast.Expression) bool {
	return qualifiedName(e) != "" && c.libraryName(e) == ""
}

// changedReceiver compiles the receiver of a method that changes it, and refuses one where the change would be lost.
func (c *compiler) changedReceiver(n *builtinCall, receiver ast.Expression) {
	n.receiver = c.path(receiver, true)
	if n.stores = rootOf(n.receiver) != nil; n.stores {
		c.store(n.receiver, n.candidates[0].on == onText)
	} else if _, ok := n.receiver.(optional); ok {
		fail("%s cannot follow ?.; test with if first", n.name)
	} else if slices.Contains([]string{"push", "append", "unshift"}, n.name) {
		fail("%s is a copy, so what %s adds would be lost; use a name or a path, as in groups[key].%[2]s(...)", n.path, n.name)
	}
}

// asFunction turns the Number of map(Number) into x => Number(x).
func (c *compiler) asFunction(callee ast.Expression) node {
	x := &ast.Identifier{Name: "the item"}
	body := &ast.ExpressionBody{Expression: &ast.CallExpression{Callee: callee, ArgumentList: []ast.Expression{x}}}
	return c.function(&ast.ParameterList{List: []*ast.Binding{{Target: x}}}, nil, body)
}

// qualifiedName spells a.b.c, and gives "" for anything else or anything longer than a library's name.
func qualifiedName(n ast.Node) string {
	suffix := ""
	for range 8 {
		switch e := n.(type) {
		case *ast.Identifier:
			return e.Name.String() + suffix
		case *ast.DotExpression:
			n, suffix = e.Left, "."+e.Identifier.Name.String()+suffix
		default:
			return ""
		}
	}
	return ""
}

// libraryName is the name by which the library would know e, or "" if e begins with a variable.
func (c *compiler) libraryName(e ast.Expression) string {
	name := qualifiedName(e)
	root, _, _ := strings.Cut(name, ".")
	if _, shadowed := c.resolve(root); shadowed {
		return ""
	}
	for _, prefix := range []string{"Packages.", "java.lang.", "java.util.", "java.math.", "java.text."} {
		name = strings.TrimPrefix(name, prefix)
	}
	return name
}

func isLibrary(name string) bool {
	root, _, _ := strings.Cut(name, ".")
	return slices.Contains([]string{"Math", "JSON", "java", "javax", "System", "Thread"}, root)
}
