package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"castile/adapters/command"
	"castile/adapters/httpjson"
	"castile/adapters/signature"
	"castile/adapters/sqlcall"
	"castile/engine/model"
	"castile/finding"
	"castile/project/internal/tree"
	"castile/value"
)

// declared is the offer of a service with no WSDL, whose operations castile.yaml declares.
type declared[O signature.Operation] struct {
	order      []string
	operations map[string]O
	faults     map[string][]string
}

func (c *config) readDeclared(kind Kind, operations *tree.Node, path string) offer {
	switch kind {
	case HTTP:
		return readDeclared[httpjson.Operation](c, operations, path)
	case SQL:
		return readDeclared[sqlcall.Operation](c, operations, path)
	}
	return readDeclared[command.Operation](c, operations, path)
}

func readDeclared[O signature.Operation](c *config, operations *tree.Node, path string) offer {
	d := &declared[O]{operations: map[string]O{}, faults: map[string][]string{}}
	for _, entry := range operations.All() {
		var operation O
		at, before := tree.Join(path, entry.Key), len(*c.Findings)
		if !identifier.MatchString(entry.Key) {
			c.Invalid(entry, at, "is not an operation's name; use letters, digits and _")
		}
		c.Known(entry, at, tree.Keys(operation, operationSettings{}))
		c.Fill(entry, at, &operation)
		if len(*c.Findings) == before {
			*c.Findings = append(*c.Findings, mistakes(operation.Validate(), entry, c.Pos(entry, at))...)
		}
		d.order, d.operations[entry.Key] = append(d.order, entry.Key), operation
		for _, fault := range entry.Get("faults").All() {
			d.faults[entry.Key] = append(d.faults[entry.Key], fault.Text)
		}
	}
	return d
}

func (d *declared[O]) names() []string { return d.order }

func (d *declared[O]) contract() any { return d.operations }

func (d *declared[O]) describe(name string) (*model.Operation, error) {
	operation, ok := d.operations[name]
	if !ok {
		return nil, fmt.Errorf("there is no operation %q%s; declare it under `operations`, or name one of %s",
			name, finding.Suggest(name, d.order), strings.Join(slices.Sorted(maps.Keys(d.operations)), ", "))
	}
	input, output := operation.Signature()
	return &model.Operation{Request: input.Type(), Reply: output.Type(), Faults: d.faults[name]}, nil
}

func (d *declared[O]) sample(name string) value.Value {
	_, output := d.operations[name].Signature()
	return sampleOf(output.Type())
}

var scalarSamples = map[value.Kind]value.Value{
	value.BooleanKind: value.Bool(true), value.IntegerKind: value.Int(1), value.DecimalKind: value.Number("1.5"),
	value.DateKind: value.String("2024-01-31"), value.TimeKind: value.String("12:00:00"), value.DateTimeKind: value.String("2024-01-31T12:00:00Z"),
	value.StringKind: value.String("text"), value.AnyKind: value.String("text"),
}

// sampleOf returns a value of a declared type, which has no cycles.
func sampleOf(t *value.Type) value.Value {
	switch {
	case len(t.Values) > 0:
		return value.String(t.Values[0])
	case t.Kind == value.ListKind:
		return value.List{sampleOf(t.Item)}
	case t.Kind == value.RecordKind:
		record := value.NewObject(len(t.Fields))
		for _, field := range t.Fields {
			record.Set(field.Name, sampleOf(field.Type))
		}
		return record
	}
	return scalarSamples[t.Kind]
}
