package expr

import (
	"errors"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
	"github.com/dop251/goja/token"

	"castile/value"
)

// maxHeight bounds the syntax tree, in which a chain such as a + b + c is as high as it is long.
const maxHeight = 1000

// A compiler turns goja's syntax tree into nodes.
type compiler struct {
	program *Program
	script  bool
	text    string // what the parser was given
	lined   bool   // the source has several lines, so errors name one

	scope     *scope
	variables []*variable
	assigned  map[string]bool // the free names that every run has written by now

	line, height int
}

func compile(src string, script bool) (*Program, error) {
	c := &compiler{program: &Program{source: src}, script: script, assigned: map[string]bool{}}
	c.lined = strings.Contains(strings.TrimSpace(src), "\n")
	failure := attempt(func() {
		if len(src) > MaxSource {
			fail("the source is longer than %d KiB; split it into several steps", MaxSource>>10)
		}
		tree := c.parse(src)
		root := &unit{}
		c.enter(root)
		c.hoist(tree.DeclarationList)
		root.body = c.topLevel(tree.Body)
		c.refuseLostChanges()
		c.program.root = root
		if constant, ok := root.body.(literal); ok {
			c.program.root = constant
		}
	})
	if failure == nil {
		return c.program, nil
	}
	if c.lined {
		failure.Line = c.line
	}
	return nil, failure
}

func (c *compiler) parse(src string) *ast.Program {
	c.text = respell(src, !c.script)
	tree, err := parser.ParseFile(nil, "", c.text, parser.IgnoreRegExpErrors, parser.WithDisableSourceMaps)
	if list, ok := errors.AsType[parser.ErrorList](err); ok {
		c.line = list[0].File.Position(list[0].Offset).Line
		fail("syntax error: %s", strings.Replace(list[0].Message, "Unexpected", "unexpected", 1))
	}
	tree = must(tree, err)
	if !c.script && len(tree.Body) == 0 {
		fail(`the expression is empty; for empty text write ""`)
	}
	return tree
}

// spelling quotes the source of n for a message.
func (c *compiler) spelling(n ast.Node) string {
	const most = 60
	if name := qualifiedName(n); name != "" {
		return name
	}
	from := min(max(int(n.Idx0())-1, 0), len(c.text))
	to := min(max(int(n.Idx1())-1, from), len(c.text))
	if to-from > most {
		return "..." + strings.ToValidUTF8(c.text[to-most:to], "")
	}
	return c.text[from:to]
}

func (c *compiler) descend() (ascend func()) {
	if c.height++; c.height > maxHeight {
		fail("the source is nested or chained more than %d deep; split it with variables", maxHeight)
	}
	return func() { c.height-- }
}

func (c *compiler) hoist(declarations []*ast.VariableDeclaration) {
	for _, d := range declarations {
		for _, binding := range d.List {
			c.declareAll(binding.Target, false)
		}
	}
}

func (c *compiler) topLevel(list []ast.Statement) node {
	body := c.statements(list, true)
	if len(body) != 1 {
		return body
	}
	if only, ok := body[0].(*located); ok && len(list) == 1 && expressionOf(list[0]) != nil {
		return only.node
	}
	return body[0]
}

func expressionOf(s ast.Statement) ast.Expression {
	if statement, ok := s.(*ast.ExpressionStatement); ok {
		return statement.Expression
	}
	return nil
}

// statements compiles a list within the current scope, functions first so that they can be called from above.
func (c *compiler) statements(list []ast.Statement, top bool) block {
	for _, s := range list {
		switch s := s.(type) {
		case *ast.LexicalDeclaration:
			c.declareLexical(s)
		case *ast.FunctionDeclaration:
			c.declare(s.Function.Name.Name.String())
		}
	}
	var hoisted, rest block
	for _, s := range list {
		switch s.(type) {
		case *ast.EmptyStatement:
		case *ast.FunctionDeclaration:
			hoisted = append(hoisted, c.statement(s))
		default:
			rest = append(rest, c.statement(s))
		}
		if assign, ok := expressionOf(s).(*ast.AssignExpression); ok && top {
			c.assigned[qualifiedName(assign.Left)] = true
		}
	}
	return append(hoisted, rest...)
}

func (c *compiler) declareLexical(s *ast.LexicalDeclaration) {
	for _, binding := range s.List {
		c.declareAll(binding.Target, s.Token == token.CONST)
	}
}

func (c *compiler) statement(s ast.Statement) node {
	if s == nil {
		return literal{}
	}
	defer c.descend()()
	if !c.lined {
		return c.bareStatement(s)
	}
	line := 1 + strings.Count(c.text[:min(max(int(s.Idx0())-1, 0), len(c.text))], "\n")
	c.line = line
	return &located{c.bareStatement(s), line}
}

func (c *compiler) bareStatement(s ast.Statement) node {
	switch s := s.(type) {
	case *ast.EmptyStatement:
		return literal{}
	case *ast.ExpressionStatement:
		return c.effect(s.Expression)
	case *ast.BlockStatement:
		defer c.enter(c.scope.unit)()
		return c.statements(s.List, false)
	case *ast.VariableStatement:
		return c.bindings(s.List, false)
	case *ast.LexicalDeclaration:
		return c.bindings(s.List, true)
	case *ast.FunctionDeclaration:
		return &declaration{c.declare(s.Function.Name.Name.String()), c.expression(s.Function)}
	case *ast.IfStatement:
		return &conditional{c.test(s.Test), c.statement(s.Consequent), c.statement(s.Alternate)}
	case *ast.WhileStatement:
		return &loop{test: c.test(s.Test), body: c.statement(s.Body), update: literal{}}
	case *ast.DoWhileStatement:
		return &loop{body: c.statement(s.Body), test: c.test(s.Test), update: literal{}, bodyFirst: true}
	case *ast.ForStatement:
		return c.forLoop(s)
	case *ast.ForOfStatement:
		return c.forEach(s.Into, c.expression(s.Source), s.Body)
	case *ast.ForInStatement:
		keys := &builtinCall{name: "keys", candidates: methods["keys"], receiver: c.expression(s.Source), path: c.spelling(s.Source)}
		return c.forEach(s.Into, keys, s.Body)
	case *ast.SwitchStatement:
		return c.selection(s)
	case *ast.TryStatement:
		return c.guarded(s)
	case *ast.ThrowStatement:
		return &unary{apply: throw, operand: c.expression(s.Argument)}
	case *ast.ReturnStatement:
		c.scope.unit.returns = true
		return &leave{returning, c.expression(s.Argument)}
	case *ast.BranchStatement:
		if s.Token == token.BREAK {
			return &leave{breaking, literal{}}
		}
		return &leave{continuing, literal{}}
	case *ast.LabelledStatement:
		fail("labels such as %s: are not supported; put an object literal in parentheses", s.Label.Name)
	}
	fail("class, with and debugger statements are not supported")
	return nil
}

func (c *compiler) test(e ast.Expression) node {
	if assign, ok := e.(*ast.AssignExpression); ok && assign.Operator == token.ASSIGN {
		fail("a condition cannot assign to %s; to compare, write ==", c.spelling(assign.Left))
	}
	return c.expression(e)
}

func (c *compiler) forLoop(s *ast.ForStatement) node {
	defer c.enter(c.scope.unit)()
	var first node = literal{}
	switch start := s.Initializer.(type) {
	case *ast.ForLoopInitializerExpression:
		first = c.expression(start.Expression)
	case *ast.ForLoopInitializerVarDeclList:
		first = c.bindings(start.List, false)
	case *ast.ForLoopInitializerLexicalDecl:
		c.declareLexical(&start.LexicalDeclaration)
		first = c.bindings(start.LexicalDeclaration.List, true)
	}
	var test node = literal{value.Bool(true)}
	if s.Test != nil {
		test = c.test(s.Test)
	}
	return block{first, &loop{test: test, body: c.statement(s.Body), update: c.expression(s.Update)}}
}

func (c *compiler) forEach(into ast.ForInto, over node, body ast.Statement) node {
	defer c.enter(c.scope.unit)()
	var target ast.Expression
	switch into := into.(type) {
	case *ast.ForIntoVar:
		target = into.Binding.Target
	case *ast.ForDeclaration:
		target = into.Target
		c.declareAll(target, into.IsConst)
	default:
		fail("declare the loop's variable, as in for (const line of lines)")
	}
	item := c.temporary()
	return &each{item, over, block{c.bind(target, local{variable: item}), c.statement(body)}}
}

func (c *compiler) selection(s *ast.SwitchStatement) node {
	n := &selection{subject: c.expression(s.Discriminant)}
	defer c.enter(c.scope.unit)()
	for _, clause := range s.Body {
		var test node
		if clause.Test != nil {
			test = c.expression(clause.Test)
		}
		n.tests, n.bodies = append(n.tests, test), append(n.bodies, c.statements(clause.Consequent, false))
	}
	return n
}

func (c *compiler) guarded(s *ast.TryStatement) node {
	n := &guarded{body: c.statement(s.Body), finally: literal{}, caught: c.temporary()}
	if s.Finally != nil {
		n.finally = c.statement(s.Finally)
	}
	if s.Catch != nil {
		defer c.enter(c.scope.unit)()
		var handler block
		if s.Catch.Parameter != nil {
			c.declareAll(s.Catch.Parameter, false)
			handler = block{c.bind(s.Catch.Parameter, local{variable: n.caught})}
		}
		n.handler = block{handler, c.statement(s.Catch.Body)}
	}
	return n
}
