package schema

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"castile/datalayer/filter"
	"castile/value"
)

// A Query says what a receive reads.
type Query struct {
	// Data holds one data id, or several to which the same condition and fields apply.
	Data Names `yaml:"data"`
	// Own limits the read to the record of the receiving instance.
	Own   bool   `yaml:"own"`
	Where string `yaml:"where"`
	// Fields, if empty, means whole records, or no field at all with Documents.
	Fields    Names `yaml:"fields"`
	Documents bool  `yaml:"documents"`
	// MaxAge lets a replica that was current this recently answer without asking the owner.
	MaxAge time.Duration `yaml:"max_age"`
}

// A Selection is a query for one data id, with its parameters bound. Every way of reading is one.
type Selection struct {
	Filter    *filter.Filter
	Fields    []string
	Documents bool
}

// Covers reports whether a replica of s holds all that the read could give or look at.
func (s Selection) Covers(read Selection, record *value.Type) bool {
	lacks := func(name string) bool { return name != InstanceKey && !slices.Contains(s.Fields, name) }
	return (s.Documents || !read.Documents) && !slices.ContainsFunc(read.Fields, lacks) &&
		!slices.ContainsFunc(read.Filter.Fields(), lacks) && read.Filter.Implies(s.Filter, record)
}

// Selection returns the query's choice of fields and documents from one data id, with no filter yet.
func (q Query) Selection(d *Declaration) Selection {
	if len(q.Fields) == 0 && !q.Documents {
		return Selection{Fields: d.Names()}
	}
	return Selection{Fields: q.Fields, Documents: q.Documents}
}

// Validate reports the mistakes that show without any declaration.
func (q Query) Validate() error {
	switch {
	case len(q.Data) == 0:
		return errors.New("name the data to receive")
	case len(slices.Compact(slices.Sorted(slices.Values(q.Data)))) < len(q.Data):
		return errors.New("a data id is named twice")
	case q.Own && len(q.Data) > 1:
		return errors.New("an instance's own record is received from one data id at a time")
	case q.MaxAge < 0:
		return errors.New("max_age cannot be negative")
	}
	return nil
}

// Check reports whether a data node may make the query, and returns the type of its reply.
// declared holds valid declarations by data id. parameters gives the type of each name that is not a field.
func (q Query) Check(reader string, declared map[string]*Declaration, parameters func(name string) (*value.Type, bool)) (*value.Type, error) {
	if err := q.Validate(); err != nil {
		return nil, err
	}
	if parameters == nil {
		parameters = noParameters
	}
	record := recordOf(required(DataKey, value.StringKind), required(InstanceKey, value.StringKind), required(VersionKey, value.IntegerKind))
	versions := recordOf()
	var tested []string
	for _, id := range q.Data {
		d := declared[id]
		if d == nil {
			return nil, fmt.Errorf("no data is declared as %s", id)
		}
		s := q.Selection(d)
		condition, err := filter.Compile(q.Where, d.RecordType())
		if err == nil {
			err = errors.Join(condition.Check(parameters), d.permit(reader, s, condition.Fields()))
		}
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", id, err)
		}
		tested = append(tested, condition.Fields()...)
		addFields(record, d, s.Fields)
		versions.Fields = append(versions.Fields, required(id, value.IntegerKind))
	}
	for _, id := range q.Data { // or a parameter of the same name would stand in for the field
		if err := declared[id].known(tested, InstanceKey); err != nil {
			return nil, fmt.Errorf("the condition applies to every data id, but %w", err)
		}
	}
	if q.Documents {
		record.Fields = append(record.Fields, value.Field{Name: DocumentKey, Type: recordOf(required("ref", value.StringKind),
			required("name", value.StringKind), required("type", value.StringKind), required("size", value.IntegerKind))})
	}
	reply := recordOf(value.Field{Name: "versions", Type: versions, Required: true}, value.Field{Name: "ref", Type: &value.Type{Kind: value.StringKind}})
	if q.Own {
		reply.Fields = append(reply.Fields, value.Field{Name: "record", Type: record})
	} else {
		reply.Fields = append(reply.Fields, value.Field{Name: "records", Type: &value.Type{Kind: value.ListKind, Item: record}})
	}
	return reply, nil
}

func recordOf(fields ...value.Field) *value.Type {
	return &value.Type{Kind: value.RecordKind, Fields: fields}
}

// addFields gives a field on whose type two data ids disagree the type any.
func addFields(record *value.Type, d *Declaration, names []string) {
	for _, name := range names {
		t := d.RecordType().Field(name).Type
		at := slices.IndexFunc(record.Fields, func(field value.Field) bool { return field.Name == name })
		if at < 0 {
			record.Fields = append(record.Fields, value.Field{Name: name, Type: t})
		} else if extends(record.Fields[at].Type, t, name) != nil {
			record.Fields[at].Type = &value.Type{Kind: value.AnyKind}
		}
	}
}
