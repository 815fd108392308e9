package xsd

import (
	"encoding/xml"
	"slices"
	"strconv"
	"strings"

	"castile/internal/xmlin"
	"castile/value"
)

const maxRank = 32

// splitArrayType splits "xsd:int[][2,3]" into its QName and the insides of its brackets.
func splitArrayType(text string) (qname string, brackets []string) {
	qname, rest, ok := strings.Cut(xmlin.TrimSpace(text), "[")
	if !ok {
		return qname, nil
	}
	return qname, strings.SplitN(strings.TrimSuffix(rest, "]"), "][", maxRank)
}

// arrayItem returns the item and rank of an array type. All brackets but the last belong to the item's type.
func arrayItem(name xml.Name, t *Type, brackets []string) (*Element, int) {
	item, rank := &Element{Name: name, Type: t, Nillable: true}, 1
	for i, inside := range brackets {
		rank = min(strings.Count(inside, ",")+1, maxRank)
		if i < len(brackets)-1 {
			item = &Element{Name: name, Type: &Type{form: arrayForm, item: item, rank: rank, implied: true}, Nillable: true}
		}
	}
	return item, rank
}

// array finishes the start tag of an array and writes its items, row by row if it has several dimensions.
func (e *Encoder) array(t *Type, derived bool, v value.Value) {
	list, ok := v.(value.List)
	if !ok {
		e.fail("", "expected a list, found %s", value.Describe(v))
		return
	}
	sizes := []string{strconv.Itoa(len(list))}
	for range t.rank - 1 {
		var width int
		list, width = e.flatten(list)
		sizes = append(sizes, strconv.Itoa(width))
	}
	switch {
	case e.Encoding == Literal && derived, e.Encoding != Literal && t.Name.Local != "" && t != anyArray:
		e.typeAttr(t)
	case e.Encoding != Literal:
		e.qnameAttr(xsiType, xml.Name{Space: string(e.Encoding), Local: "Array"}, "")
	}
	itemType, brackets := t.item.Type.arrayName()
	switch {
	case e.Encoding == Encoding12:
		if brackets == "" {
			e.qnameAttr(xml.Name{Space: Encoding12Namespace, Local: "itemType"}, itemType, "")
		}
		e.attr(xml.Name{Space: Encoding12Namespace, Local: "arraySize"}, strings.Join(sizes, " "))
	case e.Encoding == Encoding11 || t.base != nil:
		e.qnameAttr(xml.Name{Space: Encoding11Namespace, Local: "arrayType"}, itemType, brackets+"["+strings.Join(sizes, ",")+"]")
	}
	e.Raw(">")
	e.items(t.item.Name, t.item, list)
}

// arrayName spells t as the item type in an arrayType attribute.
func (t *Type) arrayName() (name xml.Name, brackets string) {
	switch {
	case t.Name.Local != "":
		return t.Name, ""
	case !t.implied:
		return AnyType.Name, ""
	}
	name, brackets = t.item.Type.arrayName()
	return name, brackets + "[" + strings.Repeat(",", t.rank-1) + "]"
}

func (e *Encoder) flatten(rows value.List) (cells value.List, width int) {
	for i, v := range rows {
		row, ok := v.(value.List)
		if i == 0 {
			width = len(row)
		}
		if !ok || len(row) != width {
			e.fail("", "has several dimensions, so its items must be lists of one length")
		}
		cells = append(cells, row...)
	}
	return cells, width
}

func (e *Encoder) items(name xml.Name, declaration *Element, list value.List) {
	for i, item := range list {
		e.enter("", i)
		e.element(name, declaration, item)
		e.leave()
	}
}

// array reads items by position, whatever their names. Positions that a sparse array skips are null.
func (d *Decoder) array(r *xmlin.Reader, t *Type) value.Value {
	item, sizes := d.arrayLayout(r, t)
	list := value.List{}
	next := position(r, "offset", sizes, 0)
	for r.Child() {
		next = position(r, "position", sizes, next)
		if list = d.pad(list, next); d.err != nil {
			r.Skip()
			continue
		}
		if next == len(list) {
			list = append(list, value.Null{})
		}
		d.enter("", next)
		list[next] = d.element(r, item)
		d.leave()
		next++
	}
	if len(sizes) > 1 { // A sparse array's rows are all as wide.
		width := max(1, sizes[len(sizes)-1])
		list = d.pad(list, (len(list)+width-1)/width*width)
	}
	for i := len(sizes) - 1; i > 0; i-- {
		rows := value.List{}
		for row := range slices.Chunk(list, max(1, sizes[i])) {
			rows = append(rows, row)
		}
		list = rows
	}
	return list
}

// pad lengthens list with nulls, unless that would inflate the message.
func (d *Decoder) pad(list value.List, length int) value.List {
	d.expand(max(0, length-len(list)) * len("null,"))
	for len(list) < length && d.err == nil {
		list = append(list, value.Null{})
	}
	return list
}

// arrayLayout reads an array's own account of its items and dimensions. Sizes it leaves open are 0.
func (d *Decoder) arrayLayout(r *xmlin.Reader, t *Type) (item *Element, sizes []int) {
	written, ok := r.Attr(Encoding11Namespace, "arrayType")
	if !ok {
		size, _ := r.Attr(Encoding12Namespace, "arraySize")
		written, _ = r.Attr(Encoding12Namespace, "itemType")
		written += "[" + strings.Join(strings.Fields(size), ",") + "]"
	}
	qname, brackets := splitArrayType(written)
	item = t.item
	if name, _ := r.Scope().Resolve(qname); item.Type.form == untypedForm && d.set.typeNamed(name) != nil {
		item, _ = arrayItem(item.Name, d.set.typeNamed(name), brackets)
	}
	if len(brackets) > 0 {
		sizes = coordinates(brackets[len(brackets)-1])
	}
	return item, sizes
}

func coordinates(text string) []int {
	var numbers []int
	for _, word := range strings.SplitN(strings.Trim(text, "[] "), ",", maxRank) {
		n, _ := strconv.ParseUint(xmlin.TrimSpace(word), 10, 31)
		numbers = append(numbers, int(n))
	}
	return numbers
}

// position reads an offset or position attribute as an index into the flattened array.
func position(r *xmlin.Reader, attr string, sizes []int, otherwise int) int {
	text, ok := r.Attr(Encoding11Namespace, attr)
	if !ok {
		return otherwise
	}
	index := 0
	for i, n := range coordinates(text) {
		if i < len(sizes) {
			index *= sizes[i]
		}
		index = min(index+n, unbounded)
	}
	return index
}

// entries finishes the start tag of an Apache map and writes its items, named as the contract's own Map has them.
func (e *Encoder) entries(t *Type, object *value.Object) {
	item, inner := xml.Name{Local: "item"}, ""
	if len(t.fields) > 0 {
		if item = t.fields[0].element.Name; len(t.fields[0].element.Type.fields) > 0 {
			inner = t.fields[0].element.Type.fields[0].element.Name.Space
		}
	}
	e.Raw(">")
	for key, v := range object.All() {
		if key == value.TypeKey {
			continue
		}
		e.Open(item)
		e.enter(key, -1)
		e.element(xml.Name{Space: inner, Local: "key"}, anyElement, value.String(key))
		e.element(xml.Name{Space: inner, Local: "value"}, anyElement, v)
		e.leave()
		e.Close(item)
	}
}

var entryType = Record([]*Element{
	{Name: xml.Name{Local: "key"}, Type: AnyType, Nillable: true},
	{Name: xml.Name{Local: "value"}, Type: AnyType, Nillable: true},
}, true)

// entries reads an Apache map. A key that is not text becomes its JSON.
func (d *Decoder) entries(r *xmlin.Reader) value.Value {
	object := value.NewObject(4)
	for r.Child() {
		entry, _ := d.element(r, &Element{Type: entryType}).(*value.Object)
		key, ok := value.Text(entry.Get("key"))
		if !ok {
			key = value.JSON(entry.Get("key"))
		}
		object.Set(key, entry.Get("value"))
	}
	return object
}
