package xsd

import (
	"encoding/xml"
	"slices"

	"castile/finding"
	"castile/internal/xmlin"
	"castile/value"
)

// DataSetKey holds a DataSet's name, as {namespace}name, where that is not .NET's default.
const DataSetKey = "#dataset"

var (
	defaultDataSet = xml.Name{Local: "NewDataSet"}
	diffgramName   = xml.Name{Space: diffgramNamespace, Local: "diffgram"}
)

// describesDataSet recognises how .NET declares a DataSet: a schema, then a wildcard for the diffgram.
func describesDataSet(p *particle) bool {
	if p == nil || len(p.children) != 2 || p.children[1].wildcard == nil {
		return false
	}
	first := p.children[0]
	return first.element != nil && first.element.Name == schemaName ||
		first.wildcard != nil && slices.Contains(first.wildcard.namespaces, Namespace)
}

// holdsDataSet recognises a DataSet that the contract declares only as a wildcard, as it does a typed one.
func (d *Decoder) holdsDataSet(r *xmlin.Reader) bool {
	if d.diffgram == nil {
		d.diffgram = new(r.Mentions(diffgramNamespace))
	}
	if !*d.diffgram {
		return false
	}
	ahead := r.At(r.Mark())
	if ahead.Child() && ahead.Name == schemaName {
		ahead.Skip()
		// Looking past a schema in vain at every level of nesting would take too long.
		*d.diffgram = ahead.Child() && ahead.Name == diffgramName
	}
	return ahead.Name == diffgramName && ahead.Depth() == 2
}

// dataSet reads each table as a list of its current rows, typed by the schema that comes with them.
func (d *Decoder) dataSet(r *xmlin.Reader) value.Value {
	tables, outer := value.NewObject(2), d.set
	defer func() { d.set = outer }()
	var root *Element
	for r.Child() {
		switch r.Name {
		case schemaName:
			root = d.inlineSchema(r.XML(), tables)
		case diffgramName:
			for r.Child() {
				if r.Name.Space == diffgramNamespace {
					r.Skip() // the rows as they were before, and their errors
				} else {
					d.rows(r, root, tables)
				}
			}
		default:
			d.rows(r, root, tables)
		}
	}
	return tables
}

// inlineSchema compiles a DataSet's schema, makes it current, and gives tables an empty list for each that it declares.
func (d *Decoder) inlineSchema(text string, tables *value.Object) *Element {
	schema, err := xmlin.Parse("", []byte(text))
	if err != nil {
		return nil // The message's own reader has met the same error.
	}
	compiler := NewCompiler([]Source{{Schema: schema, Namespace: schema.Attr("targetNamespace")}}, new(finding.List))
	compiler.particles = MaxParticles - len(text) // A message's schema may expand only in proportion to its size.
	set, err := compiler.Finish()
	if err != nil || len(set.globals) == 0 {
		d.Complain("", "the DataSet's schema cannot be read, so its columns are untyped")
		return nil
	}
	d.set = set
	root := set.globals[len(set.globals)-1]
	for _, f := range root.Type.fields {
		tables.Set(unescapeName(f.key), value.List{})
	}
	nameDataSet(tables, root.Name)
	return root
}

func nameDataSet(tables *value.Object, name xml.Name) {
	if name != defaultDataSet {
		tables.Set(DataSetKey, value.String(Clark(name)))
	}
}

func (d *Decoder) rows(r *xmlin.Reader, root *Element, tables *value.Object) {
	if root == nil {
		nameDataSet(tables, r.Name)
	}
	for r.Child() {
		key, declaration := unescapeName(r.Name.Local), foreignElement
		if root != nil {
			if slot, ok := root.Type.byKey[r.Name.Local]; ok {
				declaration = root.Type.fields[slot].element
			}
		}
		rows, _ := tables.Get(key).(value.List)
		d.enter(key, len(rows))
		cells, _ := d.element(r, declaration).(*value.Object)
		d.leave()
		row := value.NewObject(cells.Len())
		for column, cell := range cells.All() {
			row.Set(unescapeName(column), cell)
		}
		tables.Set(key, append(rows, row))
	}
}

// A table is one key of a DataSet, with the columns that its rows have between them.
type table struct {
	key     string
	rows    []*value.Object
	columns *value.Object // each column's built-in type
}

func (e *Encoder) table(key string, v value.Value) table {
	t := table{key: key, columns: value.NewObject(8)}
	rows, ok := v.(value.List)
	for _, v := range rows {
		row, isRow := v.(*value.Object)
		t.rows, ok = append(t.rows, row), ok && isRow
		for column, cell := range row.All() {
			if _, isNull := cell.(value.Null); !isNull {
				t.columns.Set(column, widen(t.columns.Get(column), cell))
			}
		}
	}
	if !ok {
		e.fail(key, "a DataSet's table must be a list of objects")
	}
	return t
}

// widen returns the name of a built-in type that holds both a column's cells so far and one more.
func widen(known, cell value.Value) value.Value {
	numbers := []value.Value{value.String("int"), value.String("long"), value.String("decimal")}
	own := value.Value(value.String(scalarType(cell).key))
	switch i, j := slices.Index(numbers, known), slices.Index(numbers, own); {
	case known == nil || known == own:
		return own
	case i >= 0 && j >= 0:
		return numbers[max(i, j)]
	}
	return value.String("string")
}

// dataSet finishes a start tag and writes a schema inferred from the rows, then the rows as a diffgram.
func (e *Encoder) dataSet(object *value.Object) {
	name := defaultDataSet
	var tables []table
	for key, v := range object.All() {
		if text, ok := v.(value.String); ok && key == DataSetKey {
			name, _ = ParseClark(string(text))
			name.Local = EscapeName(unescapeName(name.Local))
		} else {
			tables = append(tables, e.table(key, v))
		}
	}
	e.Raw(">")
	e.dataSetSchema(name, tables)
	e.Open(diffgramName)
	e.Open(name)
	for _, t := range tables {
		for i, row := range t.rows {
			e.enter(t.key, i)
			e.row(name.Space, t, row)
			e.leave()
		}
	}
	e.Close(name)
	e.Close(diffgramName)
}

func (e *Encoder) row(namespace string, t table, row *value.Object) {
	name := xml.Name{Space: namespace, Local: EscapeName(t.key)}
	e.Open(name)
	for column := range t.columns.All() {
		if cell := row.Get(column); cell != nil && cell != (value.Null{}) {
			e.enter(column, -1)
			e.Leaf(xml.Name{Space: namespace, Local: EscapeName(column)}, e.lexical(textOf(nil), preset{}, cell))
			e.leave()
		}
	}
	e.Close(name)
}

func (e *Encoder) dataSetSchema(name xml.Name, tables []table) {
	xs := func(local string) xml.Name { return xml.Name{Space: Namespace, Local: local} }
	attr := func(local, text string) xml.Attr { return xml.Attr{Name: xml.Name{Local: local}, Value: text} }
	within := func(local string, inside func(), attrs ...xml.Attr) {
		e.Open(xs(local), attrs...)
		inside()
		e.Close(xs(local))
	}
	declare := func(name, group string, members func(), attrs, groupAttrs []xml.Attr) {
		within("element", func() {
			within("complexType", func() { within(group, members, groupAttrs...) })
		}, append(attrs, attr("name", name))...)
	}
	declareTables := func() {
		for _, t := range tables {
			declare(EscapeName(t.key), "sequence", func() {
				for column, kind := range t.columns.All() {
					e.Leaf(xs("element"), "", attr("name", EscapeName(column)), attr("type", e.QName(xs(string(kind.(value.String))))), attr("minOccurs", "0"))
				}
			}, nil, nil)
		}
	}
	attrs := []xml.Attr{attr("id", name.Local)}
	if name.Space != "" {
		attrs = append(attrs, attr("targetNamespace", name.Space), attr("elementFormDefault", "qualified"))
	}
	isDataSet := xml.Attr{Name: xml.Name{Space: msdataNamespace, Local: "IsDataSet"}, Value: "true"}
	within("schema", func() {
		declare(name.Local, "choice", declareTables, []xml.Attr{isDataSet}, []xml.Attr{attr("minOccurs", "0"), attr("maxOccurs", "unbounded")})
	}, attrs...)
}
