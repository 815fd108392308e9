// Package expr is the language of conditions, bindings and scripts: JavaScript on exact decimals,
// with the Java and Python spellings that modelling tools export.
//
// Evaluation is bounded in steps, memory and depth, changes nothing it is given, and learns
// of the world only through its Env. docs/expressions.md describes the language.
package expr

import (
	"slices"
	"time"

	"castile/value"
)

// The limits of one program and of one evaluation.
const (
	MaxSource  = 64 << 10  // bytes of source text
	MaxNesting = 200       // of brackets in the source, and of function calls
	MaxSteps   = 5_000_000 // loop passes, operations and items visited
	MaxMemory  = 128 << 20 // bytes built, garbage included
)

// An Env is all that a program can see.
type Env interface {
	// Lookup reports whether the name is declared. Its value may still be undefined.
	Lookup(name string) (value.Value, bool)
	Now() time.Time
}

// A Program is a compiled expression or script. It is immutable, and safe for concurrent use.
type Program struct {
	source        string
	root          node
	reads, writes []string
	clocked       bool
}

// Compile compiles an expression. Statements may lead up to its value, but it cannot assign to data.
func Compile(src string) (*Program, error) { return compile(src, false) }

// CompileScript compiles statements, which may assign to data.
func CompileScript(src string) (*Program, error) { return compile(src, true) }

// Source returns the text that the program was compiled from.
func (p *Program) Source() string { return p.source }

// Reads returns the names whose values the program may take from its Env.
func (p *Program) Reads() []string { return slices.Clone(p.reads) }

// Writes returns the names that the program may assign without declaring them.
func (p *Program) Writes() []string { return slices.Clone(p.writes) }

// Eval returns the program's value, which is nil for undefined.
func (p *Program) Eval(env Env) (value.Value, error) {
	result, _, err := p.Run(env)
	return result, err
}

// Run returns the program's value and the last value of each undeclared name that it assigned,
// in the order of first assignment. After an error there are no writes.
func (p *Program) Run(env Env) (result value.Value, writes []value.Member, err error) {
	err = evaluate(env, func(m *machine) {
		v := m.export(m.eval(p.root))
		for _, write := range m.writes {
			m.export(write.Value)
		}
		result, writes = v, m.writes
	})
	return result, writes, err
}

// Test evaluates a condition.
func (p *Program) Test(env Env) (holds bool, err error) {
	err = evaluate(env, func(m *machine) {
		v := m.eval(p.root)
		if _, ok := v.(value.List); ok {
			fail("the condition gives a list; test its length, or use some or every")
		}
		holds = truthy(data(v))
	})
	return holds, err
}

// Constant returns the program's value if that depends on no data and no clock.
func (p *Program) Constant() (value.Value, bool) {
	if len(p.reads)+len(p.writes) > 0 || p.clocked {
		return nil, false
	}
	v, err := p.Eval(nil)
	return v, err == nil
}

// Check infers the type of the program's value, nil if it could be anything, and reports the mistakes
// that show without running it. types reports whether a name is declared, and with what type.
func (p *Program) Check(types func(name string) (*value.Type, bool)) (*value.Type, []error) {
	c := newChecker(types)
	return p.root.infer(c), c.problems
}
