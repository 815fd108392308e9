package expr

import (
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"castile/value"
)

// A part is one name or inner pattern of a destructuring pattern, with the key that it takes.
type part struct {
	key    value.Value
	target ast.Expression
}

func partsOf(pattern ast.Expression) (parts []part) {
	simple := false
	switch pattern := pattern.(type) {
	case *ast.ArrayPattern:
		simple = pattern.Rest == nil
		for i, element := range pattern.Elements {
			if element != nil {
				parts = append(parts, part{integer(i), element})
			}
		}
	case *ast.ObjectPattern:
		simple = pattern.Rest == nil
		for _, p := range pattern.Properties {
			if short, ok := p.(*ast.PropertyShort); ok && short.Initializer == nil {
				parts = append(parts, part{value.String(short.Name.Name.String()), &short.Name})
			} else if key := keyOf(p); key != nil {
				parts = append(parts, part{value.String(key.Value.String()), p.(*ast.PropertyKeyed).Value})
			} else {
				simple = false
			}
		}
	}
	if !simple {
		fail("defaults, computed keys and ... are not supported in destructuring; use ?? and paths")
	}
	return parts
}

func keyOf(p ast.Property) *ast.StringLiteral {
	if keyed, ok := p.(*ast.PropertyKeyed); ok {
		key, _ := keyed.Key.(*ast.StringLiteral)
		return key
	}
	return nil
}

func (c *compiler) declareAll(target ast.Expression, constant bool) {
	if name, ok := target.(*ast.Identifier); ok {
		c.declare(name.Name.String()).constant = constant
		return
	}
	for _, p := range partsOf(target) {
		c.declareAll(p.target, constant)
	}
}

// bindings compiles a declaration whose names are already in scope. Unlike var, let resets its variable.
func (c *compiler) bindings(list []*ast.Binding, lexical bool) node {
	var all block
	for _, binding := range list {
		if binding.Initializer != nil || lexical {
			all = append(all, c.bind(binding.Target, c.expression(binding.Initializer)))
		}
	}
	return all
}

func (c *compiler) bind(target ast.Expression, from node) node {
	if name, ok := target.(*ast.Identifier); ok {
		v, found := c.resolve(name.Name.String())
		if !found || v.hops > 0 {
			fail("declare %s in a block of its own", name.Name)
		}
		v.copied = rootOf(from) != nil || picksItem(from)
		return &declaration{v.variable, from}
	}
	source := c.temporary()
	all := block{&declaration{source, from}}
	for _, p := range partsOf(target) {
		all = append(all, c.bind(p.target, &member{local{variable: source}, literal{p.key}, "the destructured value"}))
	}
	return all
}

func picksItem(n node) bool {
	call, ok := n.(*builtinCall)
	return ok && (call.name == "find" || call.name == "get" || call.name == "at")
}

func (c *compiler) function(params *ast.ParameterList, declarations []*ast.VariableDeclaration, body ast.Node) node {
	if params.Rest != nil {
		fail("rest parameters are not supported; pass a list")
	}
	f := &function{}
	defer c.enter(&f.unit)()
	for _, param := range params.List {
		arg := c.temporary()
		var from node = local{variable: arg}
		if param.Initializer != nil {
			given := &binary{operators[token.STRICT_NOT_EQUAL], from, literal{}}
			from = &conditional{given, from, c.expression(param.Initializer)}
		}
		c.declareAll(param.Target, false)
		f.args, f.params = append(f.args, arg), append(f.params, c.bind(param.Target, from))
	}
	c.hoist(declarations)
	switch body := body.(type) {
	case *ast.ExpressionBody:
		f.body = c.expression(body.Expression)
	case *ast.BlockStatement:
		f.body = append(c.statements(body.List, false), literal{})
	}
	return f
}
