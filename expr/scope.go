package expr

import "slices"

// A variable is a name that the program declares, or a nameless one that the compiler needs.
type variable struct {
	name       string
	slot       int
	constant   bool
	reassigned bool

	// These three find changes that JavaScript would make to the original, and that here would be lost.
	copied  bool // it holds a copy of something that lives elsewhere
	changed bool // a part of it is assigned to
	passed  int  // how often it is used other than as the start of a path
}

// A scope is a block's variables. Those of all blocks in one function share its unit's frame.
type scope struct {
	outer     *scope
	unit      *unit
	variables map[string]*variable
}

func (c *compiler) enter(u *unit) (leave func()) {
	outer := c.scope
	c.scope = &scope{outer: outer, unit: u, variables: map[string]*variable{}}
	return func() { c.scope = outer }
}

func (c *compiler) temporary() *variable {
	c.scope.unit.slots++
	return &variable{slot: c.scope.unit.slots - 1}
}

// declare adds a name to the current block, or finds it there.
func (c *compiler) declare(name string) *variable {
	if v := c.scope.variables[name]; v != nil {
		return v
	}
	v := c.temporary()
	v.name, c.scope.variables[name] = name, v
	c.variables = append(c.variables, v)
	return v
}

func (c *compiler) resolve(name string) (local, bool) {
	hops := 0
	for s := c.scope; s != nil; s = s.outer {
		if v := s.variables[name]; v != nil {
			return local{v, hops}, true
		}
		if s.outer != nil && s.outer.unit != s.unit {
			hops++
		}
	}
	return local{}, false
}

func (c *compiler) read(name string) node {
	if !c.assigned[name] {
		c.program.reads = union(c.program.reads, name)
	}
	return freeName(name)
}

// store notes that the place n is assigned to, as a whole or in part.
func (c *compiler) store(n node, whole bool) place {
	switch root := rootOf(n).(type) {
	case freeName:
		if !c.script {
			fail("an expression cannot change %s; to compare, write ==", root)
		}
		c.program.writes = union(c.program.writes, string(root))
	case local:
		if whole && root.constant {
			fail("%s is a const; declare it with let to change it", root.name)
		}
		root.reassigned = root.reassigned || whole
		root.changed = root.changed || !whole
	default:
		fail("only a name or a path such as order.total can be assigned to")
	}
	return n.(place)
}

func (c *compiler) refuseLostChanges() {
	if i := slices.IndexFunc(c.variables, func(v *variable) bool { return v.copied && v.changed && v.passed == 0 }); i >= 0 {
		c.line = 0
		fail("%s is a copy, so changing it would be lost; assign to the original, as in lines[i].total = 0, or use map", c.variables[i].name)
	}
}
