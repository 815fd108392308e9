package xsd

import (
	"encoding/xml"

	"castile/internal/xmlin"
	"castile/value"
)

// child reads the element that r has just started, as a member of c.
func (d *Decoder) child(r *xmlin.Reader, c *content) {
	if d.err != nil || r.Name.Space == rpcNamespace {
		r.Skip()
		return
	}
	var declaration *Element
	m, index := member{slot: d.slotOf(r, c)}, -1
	if m.slot < 0 {
		m.key, m.slot, declaration = d.undeclared(r.Name, c)
	} else {
		f := &c.t.fields[m.slot]
		if c.run++; m.slot != c.slot {
			c.slot, c.run = m.slot, 1
		}
		if m.key, declaration = f.key, f.element; f.repeats() {
			index = c.run - 1
		}
	}
	c.children++
	d.enter(m.key, index)
	m.value = d.element(r, declaration)
	d.leave()
	if items, isList := m.value.(value.List); isList && !declaration.Type.holdsList() {
		// An encoded array stood for the occurrences of the element.
		for _, m.value = range items {
			d.members = append(d.members, m)
		}
		return
	}
	d.members = append(d.members, m)
}

// slotOf finds the field for a child, or returns noSlot. Stacks often get a child's namespace wrong,
// so the local name decides unless a wildcard claims the child.
func (d *Decoder) slotOf(r *xmlin.Reader, c *content) int {
	name, fields := r.Name, c.t.fields
	if c.isArray {
		return 0
	}
	for slot := c.slot; slot < min(c.slot+2, len(fields)); slot++ {
		if fields[slot].element.Name == name {
			return slot
		}
	}
	slot, ok := c.t.byKey[name.Local]
	if !ok {
		if c.t.positional && !d.Strict && c.children < len(fields) && (c.children == 0 || c.slot < c.children) &&
			!follows(r, fields[c.children].element.Name.Local) {
			return c.children
		}
		return noSlot
	}
	expected := fields[slot].element.Name
	if expected == name {
		return slot
	}
	if exact, ok := c.t.byKey[qualified(name)]; ok {
		return exact
	}
	if name.Space != "" && c.t.wildcardFor(name.Space) != nil {
		return noSlot
	}
	if name.Space != "" && expected.Space != "" {
		d.Complain(name.Local, "is in the namespace %s, but belongs in %s", name.Space, expected.Space)
	}
	return slot
}

// follows reports whether a later sibling of the element just started has that local name.
func follows(r *xmlin.Reader, local string) bool {
	ahead := r.Fork()
	for ahead.Skip(); ahead.Child(); ahead.Skip() {
		if ahead.Name.Local == local {
			return true
		}
	}
	return false
}

func (d *Decoder) undeclared(name xml.Name, c *content) (key string, slot int, declaration *Element) {
	t := c.t
	if t.form == untypedForm {
		return keyOf(name, c.home), noSlot, foreignElement
	}
	if w := t.wildcardFor(name.Space); w != nil {
		key = keyOf(name, t.wildcards[0].home())
		if _, taken := t.byKey[key]; taken {
			key = qualified(name)
		}
		return key, wildSlot, d.set.wildDeclaration(w, name)
	}
	if t.text != nil {
		d.Complain("", "expected %s, found the element %s", t.text.builtin, name.Local)
	} else {
		d.unknown(t, name.Local)
	}
	return name.Local, noSlot, foreignElement
}

// object gathers c's members. A field that can repeat is a list even of one; anything else, only if it did repeat.
func (d *Decoder) object(c *content) *value.Object {
	t, members := c.t, d.members[c.first:]
	d.members = d.members[:c.first]
	d.arranger.reset(t)
	object := value.NewObject(countRuns(members))
	repeated := map[string]bool{}
	for len(members) > 0 {
		m, n := members[0], 1
		earlier := object.Get(m.key)
		switch {
		case m.slot >= 0 && t.fields[m.slot].repeats() || earlier != nil && repeated[m.key]:
			list, _ := earlier.(value.List)
			n = runLength(members)
			object.Set(m.key, appendValues(list, members[:n]))
		case earlier == nil:
			object.Set(m.key, m.value)
		case m.slot >= 0 && !d.Strict && value.Equal(earlier, m.value):
			m.slot = noSlot // A field said twice over, as happens beside a wildcard, is still one value.
		default:
			repeated[m.key] = true
			object.Set(m.key, value.List{earlier, m.value})
		}
		if m.slot != noSlot {
			d.arranger.add(m.slot, n)
		}
		members = members[n:]
	}
	d.checkChildren(t, object)
	return object
}

func (d *Decoder) checkChildren(t *Type, object *value.Object) {
	if m := d.arranger.arrange(); m != nil {
		d.Complain(m.key, "%s", m.problem)
	}
	d.arranger.runs = d.arranger.runs[:0]
	for i := range t.fields {
		if f := &t.fields[i]; f.element.neverAbsent && d.arranger.have[i+1] == 0 {
			object.Set(f.key, value.List{})
		}
	}
}

func appendValues(list value.List, members []member) value.List {
	if list == nil {
		list = make(value.List, 0, len(members))
	}
	for _, m := range members {
		list = append(list, m.value)
	}
	return list
}

func runLength(members []member) int {
	n := 1
	for n < len(members) && members[n].key == members[0].key {
		n++
	}
	return n
}

func countRuns(members []member) int {
	const plenty = 256 // interleaved lists make many runs of few keys
	runs := 0
	for ; len(members) > 0 && runs < plenty; runs++ {
		members = members[runLength(members):]
	}
	return runs
}
