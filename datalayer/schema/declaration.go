// Package schema declares data and the queries that read it. It does no I/O, so that a project can be checked offline.
package schema

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"castile/adapters/signature"
	"castile/datalayer/filter"
	"castile/finding"
	"castile/value"
)

// The keys that a received record has beside its fields.
const (
	DataKey     = "data"
	InstanceKey = "instance"
	VersionKey  = "version"
	DocumentKey = "document"
)

// Every stands for every data node among Readers, and for every field and the document in a reader's list.
const Every = "*"

// MaxFields bounds the fields of one data id.
const MaxFields = 200

var (
	sqlName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,39}$`)
	// reserved ends with the words that a column would hide from SQLite, and the columns that PostgreSQL gives every table.
	reserved = []string{DataKey, InstanceKey, VersionKey, DocumentKey, "true", "false", "tableoid", "xmin", "xmax", "cmin", "cmax", "ctid"}
)

// A Declaration defines one data id.
type Declaration struct {
	ID    string `yaml:"-"` // the key under which it is written
	Owner string `yaml:"owner"`
	// Fields that are not optional must come with an instance's first supply, and are never null.
	Fields   Fields    `yaml:"fields"`
	Indexes  []Names   `yaml:"indexes"`
	Template *Template `yaml:"template"`
	// Readers lists, by data node, the fields that it may read, and DocumentKey if it may read documents. The owner reads all.
	Readers map[string]Names `yaml:"readers"`
	// Subscriptions says, by data node, what it keeps a replica of.
	Subscriptions map[string]Subscription `yaml:"subscriptions"`
}

// A Subscription chooses what a replica holds.
type Subscription struct {
	Where     string `yaml:"where"`
	Fields    Names  `yaml:"fields"` // all that the node may read, if empty
	Documents bool   `yaml:"documents"`
}

// Fields are written in the notation of package signature.
type Fields []value.Field

// UnmarshalYAML implements yaml.Unmarshaler.
func (f *Fields) UnmarshalYAML(node *yaml.Node) error {
	var record signature.Record
	err := record.UnmarshalYAML(node)
	*f = record.Type().Fields
	return err
}

// Names are written as a list, or as one name.
type Names []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (n *Names) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*n = Names{node.Value}
		return nil
	}
	return node.Decode((*[]string)(n))
}

// Names returns the names of the fields, in declared order.
func (d *Declaration) Names() []string {
	names := make([]string, len(d.Fields))
	for i, field := range d.Fields {
		names[i] = field.Name
	}
	return names
}

// SupplyType is the type of what a supply gives: any of the fields.
func (d *Declaration) SupplyType() *value.Type {
	fields := slices.Clone(d.Fields)
	for i := range fields {
		fields[i].Required = false
	}
	return &value.Type{Kind: value.RecordKind, Name: d.ID, Fields: fields}
}

// RecordType is what a condition or a template sees: the fields and the instance.
func (d *Declaration) RecordType() *value.Type {
	return &value.Type{Kind: value.RecordKind, Name: d.ID, Fields: append(slices.Clip(d.Fields), required(InstanceKey, value.StringKind))}
}

func required(name string, kind value.Kind) value.Field {
	return value.Field{Name: name, Type: &value.Type{Kind: kind}, Required: true}
}

// Validate returns every mistake in the declaration, joined. Each is an *adapters.SettingError, keyed below the data id.
func (d *Declaration) Validate() error {
	if problems := d.validateFields(); len(problems) > 0 {
		return errors.Join(problems...)
	}
	var problems []error
	note := func(key string, err error) {
		if err != nil {
			problems = append(problems, signature.Mistake(key, "%v", err))
		}
	}
	for i, index := range d.Indexes {
		note(fmt.Sprintf("indexes.%d", i), d.checkIndex(index))
	}
	if d.Template != nil {
		_, err := d.Template.Compile(d.RecordType())
		note("template", err)
	}
	for _, reader := range slices.Sorted(maps.Keys(d.Readers)) {
		note("readers."+reader, d.known(d.Readers[reader], Every, DocumentKey))
	}
	for _, node := range slices.Sorted(maps.Keys(d.Subscriptions)) {
		_, err := d.Replica(node)
		note("subscriptions."+node, err)
	}
	return errors.Join(problems...)
}

func (d *Declaration) validateFields() (problems []error) {
	const rule = "start with a letter, and go on with up to 39 letters, digits or _"
	if !sqlName.MatchString(d.ID) {
		problems = append(problems, signature.Mistake("", "%q cannot name a table; %s", d.ID, rule))
	}
	if d.Owner == "" {
		problems = append(problems, signature.Mistake("owner", "name the data node that holds %s", d.ID))
	}
	if len(d.Fields) > MaxFields {
		problems = append(problems, signature.Mistake("fields", "there are more than %d fields; split the data", MaxFields))
	}
	taken := slices.Clone(reserved)
	for _, field := range d.Fields {
		key, lower := "fields."+field.Name, strings.ToLower(field.Name)
		switch {
		case !sqlName.MatchString(field.Name):
			problems = append(problems, signature.Mistake(key, "%q cannot name a column; %s", field.Name, rule))
		case slices.Contains(taken, lower):
			problems = append(problems, signature.Mistake(key, "the column name %s is taken, whatever its letter case; choose another", lower))
		case field.Type == nil:
			problems = append(problems, signature.Mistake(key, "%s has no type", field.Name))
		}
		taken = append(taken, lower)
	}
	return problems
}

func (d *Declaration) checkIndex(index Names) error {
	const most = 8
	if len(index) == 0 || len(index) > most {
		return fmt.Errorf("an index names from 1 to %d fields", most)
	}
	return d.known(index)
}

func (d *Declaration) known(names []string, also ...string) error {
	declared := d.Names()
	for _, name := range names {
		if !slices.Contains(declared, name) && !slices.Contains(also, name) {
			return fmt.Errorf("%s has no field %s%s", d.ID, name, finding.Suggest(name, declared))
		}
	}
	return nil
}

// CheckChange says why d cannot follow an earlier declaration of the same data without losing something.
func (d *Declaration) CheckChange(earlier *Declaration) error {
	var problems []error
	if d.Owner != earlier.Owner {
		problems = append(problems, signature.Mistake("owner", "%s is held by %s and cannot move; declare new data", d.ID, earlier.Owner))
	}
	if err := extends(d.RecordType(), earlier.RecordType(), d.ID); err != nil {
		problems = append(problems, signature.Mistake("fields", "%v", err))
	}
	return errors.Join(problems...)
}

// extends checks that every value of the earlier type is one of the later, and is stored in the same way.
func extends(later, earlier *value.Type, path string) error {
	if later.Kind != earlier.Kind {
		return fmt.Errorf("%s cannot change from %s to %s; add a new field", path, earlier.Kind, later.Kind)
	}
	dropped := func(member string) bool { return !slices.Contains(later.Values, member) }
	if len(later.Values) > 0 && (len(earlier.Values) == 0 || slices.ContainsFunc(earlier.Values, dropped)) {
		return fmt.Errorf("%s cannot admit fewer values than it did", path)
	}
	if later.Kind == value.ListKind {
		return extends(later.Item, earlier.Item, path+"[]")
	}
	for _, field := range later.Fields {
		if old := earlier.Field(field.Name); field.Required && (old == nil || !old.Required) {
			return fmt.Errorf("stored records may lack %s.%s; write `optional %[2]s`", path, field.Name)
		}
	}
	for _, old := range earlier.Fields {
		field := later.Field(old.Name)
		if field == nil {
			return fmt.Errorf("%s.%s cannot be removed; keep it, as `optional %[2]s`", path, old.Name)
		}
		if err := extends(field.Type, old.Type, path+"."+old.Name); err != nil {
			return err
		}
	}
	return nil
}

func (d *Declaration) grants(reader, name string) bool {
	granted := func(names Names) bool { return slices.Contains(names, name) || slices.Contains(names, Every) }
	return reader == d.Owner || granted(d.Readers[reader]) || granted(d.Readers[Every])
}

// Permit says why a data node may not make a selection: it names a field that is unknown, or not that node's to read.
func (d *Declaration) Permit(reader string, s Selection) error {
	return d.permit(reader, s, s.Filter.Fields())
}

func (d *Declaration) permit(reader string, s Selection, tested []string) error {
	if reader != d.Owner && len(d.Readers[reader])+len(d.Readers[Every]) == 0 {
		return fmt.Errorf("%s may not read %s; add it to the data's readers", reader, d.ID)
	}
	if err := errors.Join(d.known(s.Fields), d.known(tested, InstanceKey)); err != nil {
		return err
	}
	names := slices.Concat(s.Fields, tested)
	if s.Documents {
		names = append(names, DocumentKey)
	}
	for _, name := range names {
		if name != InstanceKey && !d.grants(reader, name) {
			return fmt.Errorf("%s may not read %s of %s; add it under the data's readers", reader, name, d.ID)
		}
	}
	return nil
}

// Replica returns what a data node's replica holds, or nil if it has no subscription.
func (d *Declaration) Replica(node string) (*Selection, error) {
	subscription, ok := d.Subscriptions[node]
	if !ok {
		return nil, nil
	}
	if node == d.Owner {
		return nil, fmt.Errorf("%s owns %s, so it needs no replica", node, d.ID)
	}
	condition, err := filter.Compile(subscription.Where, d.RecordType())
	if err != nil {
		return nil, err
	}
	if !condition.Constant() {
		return nil, errors.Join(errors.New("a subscription's condition compares fields with constants, and reads no parameter or clock"), condition.Check(noParameters))
	}
	s := Selection{Fields: subscription.Fields, Documents: subscription.Documents}
	if s.Filter, err = condition.Bind(nil); err != nil {
		return nil, err
	}
	if len(s.Fields) == 0 {
		s.Fields = slices.DeleteFunc(d.Names(), func(name string) bool { return !d.grants(node, name) })
	}
	if err := d.Permit(node, s); err != nil {
		return nil, err
	}
	// The condition's own fields come too, or no read that it covers could be applied.
	wanted := slices.Concat(s.Fields, condition.Fields())
	s.Fields = slices.DeleteFunc(d.Names(), func(name string) bool { return !slices.Contains(wanted, name) || !d.grants(node, name) })
	return &s, nil
}

func noParameters(string) (*value.Type, bool) { return nil, false }
