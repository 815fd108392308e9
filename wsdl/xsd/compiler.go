package xsd

import (
	"encoding/xml"
	"fmt"

	"castile/finding"
	"castile/internal/xmlin"
	"castile/value"
)

// MaxParticles bounds the content models of a Set once its groups and base types are expanded.
const MaxParticles = 2_000_000

// A Compiler gathers schemas and resolves references into them, until Finish.
type Compiler struct {
	warnings     *finding.List
	set          *Set
	declarations map[symbol]*declaration
	byLocal      map[symbol][]*declaration
	order        []*declaration
	embedded     map[string]bool
	definitions  map[*Type]*definition
	queue        []*Type
	particles    int
}

// A symbol names a top-level component; kind is its tag, with "type" for both kinds of type.
type symbol struct {
	kind string
	name xml.Name
}

// A declaration is a top-level component, and the context of everything written within it.
type declaration struct {
	*Source
	symbol
	node      *xmlin.Element
	redefines *declaration
	busy      bool // being compiled, so that a reference to it is a cycle

	typ        *Type
	element    *Element
	group      *particle
	attributes *Type // an attribute group's members
}

type definition struct {
	in         *declaration
	node       *xmlin.Element
	busy, done bool
}

// NewCompiler declares the components of sources, in which an included schema precedes its includer.
// What is wrong but can be worked around is added to warnings.
func NewCompiler(sources []Source, warnings *finding.List) *Compiler {
	c := &Compiler{
		warnings:     warnings,
		set:          &Set{types: map[xml.Name]*Type{}, elements: map[xml.Name]*Element{}, shapes: map[*Type]*value.Type{}},
		declarations: map[symbol]*declaration{}, byLocal: map[symbol][]*declaration{},
		embedded: map[string]bool{}, definitions: map[*Type]*definition{},
	}
	for i := range sources {
		c.declareAll(&sources[i], sources[i].Schema)
	}
	return c
}

func (c *Compiler) declareAll(source *Source, parent *xmlin.Element) {
	for _, node := range parent.Children {
		switch kind := node.Name.Local; kind {
		case "redefine":
			c.declareAll(source, node)
		case "simpleType", "complexType":
			c.declare(source, "type", node)
		case "element", "attribute", "group", "attributeGroup":
			c.declare(source, kind, node)
		}
	}
}

func (c *Compiler) declare(source *Source, kind string, node *xmlin.Element) {
	name := xml.Name{Space: source.Namespace, Local: xmlin.TrimSpace(node.Attr("name"))}
	d := &declaration{Source: source, symbol: symbol{kind, name}, node: node}
	if d.redefines = c.declarations[d.symbol]; d.redefines == nil {
		local := symbol{kind, xml.Name{Local: name.Local}}
		c.byLocal[local] = append(c.byLocal[local], d)
	} else if node.Parent.Name.Local != "redefine" {
		return // The same schema often arrives twice, inline and as a file.
	}
	c.declarations[d.symbol] = d
	c.order = append(c.order, d)
}

// Finish compiles everything declared and returns the Set.
func (c *Compiler) Finish() (*Set, error) {
	for i := 0; i < len(c.order); i++ {
		switch d := c.order[i]; {
		case c.declarations[d.symbol] != d:
		case d.kind == "type":
			t := c.declaredType(d)
			c.set.types[d.name] = t
			c.set.named = append(c.set.named, t)
		case d.kind == "element":
			e := c.globalElement(d)
			c.set.elements[d.name] = e
			c.set.globals = append(c.set.globals, e)
		}
	}
	for i := 0; i < len(c.queue); i++ {
		c.define(c.queue[i])
	}
	for _, t := range c.queue {
		t.bind(&c.particles)
		if c.particles > MaxParticles {
			at := c.definitions[t]
			return nil, fmt.Errorf("%s:%d: the schema expands to more than %d declarations", at.in.File, at.node.Line, MaxParticles)
		}
	}
	for _, t := range c.set.named {
		c.link(t)
	}
	return c.set, nil
}

// link gives a named type its key and makes it known to its base.
func (c *Compiler) link(t *Type) {
	t.key = t.Name.Local
	if len(c.byLocal[symbol{"type", xml.Name{Local: t.key}}]) > 1 {
		t.key = qualified(t.Name)
	}
	if c.definitions[t.base] != nil {
		t.base.derived = append(t.base.derived, t)
	}
}

// Type resolves a reference to a type, written on node. An undefined one is AnyType, with a warning.
func (c *Compiler) Type(file string, node *xmlin.Element, qname string) *Type {
	return c.typeRef(&declaration{Source: &Source{File: file}}, node, qname)
}

// Element resolves a reference to a global element, written on node. An undefined one is untyped, with a warning.
func (c *Compiler) Element(file string, node *xmlin.Element, qname string) *Element {
	return c.elementRef(&declaration{Source: &Source{File: file}}, node, qname)
}

func (c *Compiler) warn(in *declaration, node *xmlin.Element, code, format string, args ...any) {
	c.warnings.Add(finding.Warning, code, finding.Pos{File: in.File, Line: node.Line, Element: in.name.Local}, format, args...)
}

// resolve reads a QName where it is written. A schema with no namespace of its own takes its includer's.
func (in *declaration) resolve(node *xmlin.Element, qname string) xml.Name {
	name, _ := node.Resolve(qname)
	if name.Space == "" && in.Schema.Attr("targetNamespace") == "" {
		name.Space = in.Namespace
	}
	name.Space = modern(name.Space)
	return name
}

// find returns the component of that name, else the only one of that local name, else nil.
func (c *Compiler) find(in *declaration, node *xmlin.Element, kind string, name xml.Name) *declaration {
	if c.declarations[symbol{kind, name}] == nil {
		c.embed(name.Space)
	}
	if d := c.declarations[symbol{kind, name}]; d != nil {
		return d
	}
	if namesakes := c.byLocal[symbol{kind, xml.Name{Local: name.Local}}]; len(namesakes) == 1 && namesakes[0] != in {
		c.warnNamespace(in, node, kind, name, namesakes[0].name)
		return c.declarations[namesakes[0].symbol]
	}
	return nil
}

func (c *Compiler) warnNamespace(in *declaration, node *xmlin.Element, kind string, written, taken xml.Name) {
	c.warn(in, node, "wsdl-namespace", "there is no %s %s, so %s is used; correct the prefix", kind, qualified(written), qualified(taken))
}

func (c *Compiler) warnUndefined(in *declaration, node *xmlin.Element, kind string, name xml.Name) {
	c.warn(in, node, "wsdl-undefined", "the %s %s is never defined, so its content is untyped; add the schema that defines it", kind, Clark(name))
}

func (c *Compiler) embed(namespace string) {
	body := wellKnown[namespace]
	if body == "" || c.embedded[namespace] {
		return
	}
	c.embedded[namespace] = true
	schema, err := xmlin.Parse(namespace, []byte(`<schema xmlns="`+Namespace+`" xmlns:t="`+namespace+`">`+body+`</schema>`))
	if err != nil {
		panic(err)
	}
	c.declareAll(&Source{File: namespace, Schema: schema, Namespace: namespace}, schema)
}

func (c *Compiler) typeRef(in *declaration, node *xmlin.Element, qname string) *Type {
	name := in.resolve(node, qname)
	if t := builtins[name]; t != nil && (name != mapName || c.declarations[symbol{"type", name}] == nil) {
		return t
	}
	if d := c.find(in, node, "type", name); d != nil {
		return c.declaredType(d)
	}
	if t := builtin(name.Local); t != nil {
		c.warnNamespace(in, node, "type", name, t.Name)
		return t
	}
	c.warnUndefined(in, node, "type", name)
	return AnyType
}

// declaredType returns a top-level type, which may not be defined yet.
func (c *Compiler) declaredType(d *declaration) *Type {
	if d.typ == nil {
		d.typ = c.newType(d, d.node)
		d.typ.Name = d.name
	}
	return d.typ
}

// newType only queues the definition, so that types can refer to each other freely.
func (c *Compiler) newType(in *declaration, node *xmlin.Element) *Type {
	t := &Type{}
	c.definitions[t] = &definition{in: in, node: node}
	c.queue = append(c.queue, t)
	return t
}

// define fills in t unless that is done, and returns it; or AnyType, if t is being derived from itself.
func (c *Compiler) define(t *Type) *Type {
	def := c.definitions[t]
	switch {
	case def == nil || def.done:
		return t
	case def.busy:
		c.warn(def.in, def.node, "wsdl-cycle", "the type %s is derived from itself; give it another base", t.Name.Local)
		return AnyType
	}
	def.busy = true
	if def.node.Name.Local == "simpleType" {
		c.simpleType(def.in, def.node, t)
	} else {
		c.complexType(def.in, def.node, t)
	}
	def.done = true
	return t
}
