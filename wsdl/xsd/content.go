package xsd

// Record returns a type whose children are elements, each once. Attached ones are optional.
// If positional, a tolerant reader takes a child of unknown name for the element in its position.
func Record(elements []*Element, positional bool) *Type {
	return (&Type{positional: positional}).With(elements)
}

// With returns a copy of t with more children, as Record makes them.
func (t *Type) With(elements []*Element) *Type {
	all := &particle{kind: sequenceParticle, occurs: once}
	if t.declared != nil {
		all.children = append(all.children, t.declared)
	}
	for _, e := range elements {
		p := &particle{kind: elementParticle, occurs: once, element: e}
		if e.Attached {
			p.min = 0
		}
		all.children = append(all.children, p)
	}
	extended := &Type{Name: t.Name, attributes: t.attributes, anyAttribute: t.anyAttribute, mixed: t.mixed, positional: t.positional, declared: all}
	extended.bind(new(int))
	return extended
}

// bind turns the declared content model into fields. It gives up once count passes MaxParticles.
func (t *Type) bind(count *int) {
	if t.declared == nil {
		return
	}
	t.byKey = make(map[string]int, len(t.declared.children))
	t.fields = make([]field, 0, len(t.declared.children))
	t.content = t.bindParticle(t.declared, count)
	t.content.tally(once, func(slot int, o occurs) { t.fields[slot].occurs = t.fields[slot].plus(o) })
}

func (t *Type) bindParticle(declared *particle, count *int) *particle {
	*count++
	p := *declared
	switch {
	case *count > MaxParticles:
		p = particle{kind: sequenceParticle}
	case p.kind == wildcardParticle:
		p.slot = wildSlot
		t.wildcards = append(t.wildcards, p.wildcard)
	case p.kind == elementParticle && len(p.element.substitutes) > 0:
		p.kind = choiceParticle
		for _, e := range p.element.standIns(nil) {
			*count++
			p.children = append(p.children, &particle{kind: elementParticle, occurs: once, element: e, slot: t.slotFor(e)})
		}
	case p.kind == elementParticle:
		p.slot = t.slotFor(p.element)
	default:
		t.revisits = t.revisits || p.repeats()
		p.children = make([]*particle, len(declared.children))
		for i, child := range declared.children {
			p.children[i] = t.bindParticle(child, count)
		}
	}
	return &p
}

// standIns appends the elements that may appear where e is declared.
func (e *Element) standIns(elements []*Element) []*Element {
	if !e.abstract {
		elements = append(elements, e)
	}
	for _, substitute := range e.substitutes {
		elements = substitute.standIns(elements)
	}
	return elements
}

// slotFor finds or adds e's field. byKey knows a field by its key and by its element's local name.
func (t *Type) slotFor(e *Element) int {
	key := e.Name.Local
	slot, taken := t.byKey[key]
	if taken && t.fields[slot].element.Name != e.Name {
		key = qualified(e.Name)
		slot, taken = t.byKey[key]
	}
	if taken {
		t.revisits = true
		return slot
	}
	t.byKey[key] = len(t.fields)
	if e.key != "" {
		key = e.key
		t.byKey[key] = len(t.fields)
	}
	t.fields = append(t.fields, field{key: key, element: e})
	return len(t.fields) - 1
}

func (o occurs) plus(p occurs) occurs {
	return occurs{min(o.min+p.min, unbounded), min(o.max+p.max, unbounded)}
}

func (o occurs) times(p occurs) occurs {
	return occurs{min(o.min*p.min, unbounded), min(o.max*p.max, unbounded)}
}

// tally reports how often each element can occur in p, when p's parent occurs outer times.
func (p *particle) tally(outer occurs, add func(slot int, o occurs)) {
	outer = outer.times(p.occurs)
	switch p.kind {
	case elementParticle:
		add(p.slot, outer)
	case sequenceParticle:
		for _, child := range p.children {
			child.tally(outer, add)
		}
	case choiceParticle:
		widest, branches := map[int]occurs{}, map[int]int{}
		for _, child := range p.children {
			branch := map[int]occurs{}
			child.tally(outer, func(slot int, o occurs) { branch[slot] = branch[slot].plus(o) })
			for slot, o := range branch {
				if seen, ok := widest[slot]; ok {
					o = occurs{min(o.min, seen.min), max(o.max, seen.max)}
				}
				widest[slot] = o
				branches[slot]++
			}
		}
		for slot, o := range widest {
			if branches[slot] < len(p.children) {
				o.min = 0
			}
			add(slot, o)
		}
	}
}
