package model

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"castile/finding"
	"castile/value"
	"castile/xpdl"
)

// Compile turns packages, and what castile.yaml says about them, into one Definition.
//
// The Definition can always be run: what is wrong with it is a finding now, and an incident if an instance reaches it.
// Pass the importer's findings through [Definition.Unresolved] before showing them beside these.
func Compile(packages []*xpdl.Package, settings Settings) (*Definition, finding.List) {
	c := &compiler{
		Settings:   settings,
		definition: &Definition{superseded: superseded{}},
		bindings:   newKeyed(settings.Bindings, func(b *Binding) string { return b.Key }),
		conditions: newKeyed(settings.Conditions, func(c *Condition) string { return c.Key }),
		processIDs: idSet{},
		bySource:   map[*xpdl.Process]*builder{},
		byID:       map[string]*builder{},
		types:      map[*xpdl.Type]*value.Type{},
		lookups:    map[[2]string]*Lookup{},
		applied:    map[*Binding]bool{},
		gaps:       map[gapKey]bool{},
	}
	// Subflows need their callee's parameters, and message flows both their ends, so every process is declared first.
	var builders []*builder
	for _, pkg := range packages {
		for _, process := range pkg.Processes {
			builders = append(builders, c.declare(process))
		}
	}
	c.nameMessages(packages)
	for _, b := range builders {
		b.build()
	}
	if c.Services != nil {
		for _, op := range c.Services.WithLookups() {
			c.lookup(op)
		}
	}
	c.reportUnknownKeys()
	return c.definition, c.findings.Sorted()
}

// A compiler holds what the processes of one Definition share.
type compiler struct {
	Settings
	definition *Definition
	findings   finding.List

	bindings   keyed[*Binding]
	conditions keyed[*Condition]
	processIDs idSet
	bySource   map[*xpdl.Process]*builder
	byID       map[string]*builder
	types      map[*xpdl.Type]*value.Type
	applied    map[*Binding]bool     // whose Initial or Assign has found its field or transition
	lookups    map[[2]string]*Lookup // by service and operation
	channels   map[*xpdl.Activity]*channel
	gaps       map[gapKey]bool
}

// A builder compiles one process.
type builder struct {
	*compiler
	*Process
	fields           map[string]*Field
	form             *value.Type // every field that a person may set
	correlation      *Formula    // of the fields that the XPDL marks; may be nil
	nodeIDs, edgeIDs idSet
}

func (c *compiler) declare(source *xpdl.Process) *builder {
	p := &Process{ID: c.processIDs.claim(source.ID, source.Package.ID), Name: source.Name, Pos: source.Pos, Source: source}
	if p.ID != source.ID {
		c.warn("process-renamed", p.Pos, "the process at %s has the id %q too, so this one goes by %q; give it an id of its own",
			c.byID[source.ID].Pos, source.ID, p.ID)
	}
	b := &builder{compiler: c, Process: p, fields: map[string]*Field{}, nodeIDs: idSet{}, edgeIDs: idSet{}}
	c.definition.Processes = append(c.definition.Processes, p)
	c.bySource[source], c.byID[p.ID] = b, b
	b.declareData()
	for _, application := range slices.Concat(source.Applications, source.Package.Applications) {
		b.applicationBinding(application.ID)
	}
	return b
}

func (b *builder) build() {
	b.Body = b.compileFlow(&b.Source.Flow, nil)
	b.assignAroundProcess()
	b.checkExceptions(b.Body, nil)
	b.reportLimits()
}

// reportLimits reports the first Limit in the process.
func (b *builder) reportLimits() {
	limit := written(b.Source.Limit)
	for _, n := range b.Nodes {
		if n.Source != nil {
			limit = cmp.Or(limit, written(n.Source.Limit))
		}
	}
	if limit != nil {
		b.findings.Add(finding.Info, "not-enforced", limit.Pos, "overrunning a Limit of %s has no effect; to act on it, add a deadline", quote(b.Source.Label()))
	}
}

// keyOf is how castile.yaml names an activity or transition of this process.
func (b *builder) keyOf(id string) string { return b.ID + "/" + id }

func (c *compiler) warn(code string, at finding.Pos, format string, args ...any) {
	c.findings.Add(finding.Warning, code, at, format, args...)
}

// reject reports a mistake in castile.yaml that makes no sense to rehearse.
func (c *compiler) reject(code string, at finding.Pos, format string, args ...any) {
	c.findings.Add(finding.Error, code, at, format, args...)
}

// block reports what stops a deployment but not a rehearsal.
func (c *compiler) block(code string, at finding.Pos, format string, args ...any) {
	if c.Rehearsal {
		c.warn(code, at, format, args...)
	} else {
		c.reject(code, at, format, args...)
	}
}

// suggesting is false once there are so many findings that searching every name for each would take quadratic time.
func (c *compiler) suggesting() bool { return len(c.findings) < 500 }

func (c *compiler) reportUnknownKeys() {
	for _, binding := range c.Bindings {
		hint, unknown := c.bindings.unknown(binding.Key, c.suggesting())
		switch {
		case (binding.Initial != nil || binding.Assign != nil) && !c.applied[binding]:
			c.reject("binding-misplaced", binding.Pos, "%q names nothing that can use this; `initial` goes under PROCESS/FIELD, "+
				"and `assign` under PROCESS/TRANSITION", binding.Key)
		case unknown && !c.applied[binding]:
			c.reject("unknown-binding", binding.Pos, "%q names no step or application%s; write PROCESS/ACTIVITY or an application's id, "+
				"using ids and not names", binding.Key, hint)
		}
	}
	for _, condition := range c.Conditions {
		if hint, unknown := c.conditions.unknown(condition.Key, c.suggesting()); unknown {
			c.reject("unknown-condition", condition.Source.Pos, "%q names no transition%s; write PROCESS/TRANSITION, "+
				"using ids and not names", condition.Key, hint)
		}
	}
}

// keyed is a section of castile.yaml. It remembers every key that was asked for, which are the valid ones.
type keyed[T comparable] struct {
	entries map[string]T
	valid   map[string]bool
	// aliases are the keys that names, as opposed to ids, would make.
	aliases map[string]string
}

func newKeyed[T comparable](entries []T, key func(T) string) keyed[T] {
	k := keyed[T]{entries: map[string]T{}, valid: map[string]bool{}, aliases: map[string]string{}}
	for _, entry := range entries {
		k.entries[key(entry)] = entry
	}
	return k
}

// find returns the entry for the first of the keys that has one.
func (k keyed[T]) find(keys ...string) T {
	var found, none T
	for _, key := range keys {
		k.valid[key] = true
		if found == none {
			found = k.entries[key]
		}
	}
	return found
}

func (k keyed[T]) unknown(key string, suggest bool) (hint string, unknown bool) {
	if k.valid[key] || !suggest {
		return "", !k.valid[key]
	}
	if meant, ok := k.aliases[key]; ok {
		return finding.Suggest(meant, []string{meant}), true
	}
	return finding.Suggest(key, slices.Sorted(maps.Keys(k.valid))), true
}

// An idSet hands out unique ids. It counts how often each was asked for.
type idSet map[string]int

// claim returns id if it is free, else "owner.id", else that with a number.
func (s idSet) claim(id, owner string) string {
	if s[id] > 0 && owner != "" {
		id = owner + "." + id
	}
	unique := id
	for s[unique] > 0 {
		s[id]++
		unique = id + "-" + strconv.Itoa(s[id])
	}
	s[unique] = 1
	return unique
}
