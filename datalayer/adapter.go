package datalayer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"castile/adapters"
	"castile/adapters/signature"
	"castile/datalayer/schema"
	"castile/expr"
	"castile/internal/wire"
	"castile/task"
	"castile/value"
)

// The operations of a node's Adapter. Both are repeatable.
const (
	SupplyOperation  = "supply"
	ReceiveOperation = "receive"
)

var (
	textType = &value.Type{Kind: value.StringKind}

	// FileType is the type of a file in a supply: a name and its content as base64, or the ref of an uploaded Document.
	FileType = &value.Type{Kind: value.RecordKind, Name: "file", Fields: []value.Field{
		{Name: "name", Type: textType}, {Name: "type", Type: textType}, {Name: "content", Type: textType}, {Name: "ref", Type: textType},
	}}
	// SuppliedType is the type of a supply's reply.
	SuppliedType = &value.Type{Kind: value.RecordKind, Fields: []value.Field{
		{Name: schema.VersionKey, Type: &value.Type{Kind: value.IntegerKind}, Required: true},
	}}
)

// SupplyInput returns the program for a supply's input. fields gives the declaration's SupplyType, and file, which may be nil, a FileType.
func SupplyInput(data string, fields, file *expr.Program) *expr.Program {
	members := []expr.Member{{Key: "data", Program: expr.Literal(value.String(data))}, {Key: "fields", Program: fields}}
	if file != nil {
		members = append(members, expr.Member{Key: "file", Program: file})
	}
	return expr.Object(members...)
}

// ReceiveInput returns the program for a receive's input. parameters give the names in the condition that are not fields.
// The reply has the type that Query.Check returns.
func ReceiveInput(q schema.Query, parameters ...expr.Member) *expr.Program {
	query, _ := wire.Marshal(q) // a plain struct, which cannot fail
	names := make(value.List, len(parameters))
	for i, parameter := range parameters {
		names[i] = value.String(parameter.Key)
	}
	return expr.Object(expr.Member{Key: "query", Program: expr.Literal(value.String(query))},
		expr.Member{Key: "names", Program: expr.Literal(names)}, expr.Member{Key: "parameters", Program: expr.Object(parameters...)})
}

// Adapter returns the node as a task server calls it. Closing the adapter leaves the node open.
func (n *Node) Adapter() adapters.Adapter { return adapter{n} }

type adapter struct{ node *Node }

func (adapter) Close() error { return nil }

func (a adapter) Call(ctx context.Context, call *task.Call, sendBy time.Time) task.Outcome {
	if lapsed := signature.Lapse(sendBy); lapsed != nil {
		return *lapsed
	}
	input, _ := call.Input.(*value.Object)
	var reply value.Value
	var err error
	failure := task.Unsent
	switch call.Operation {
	case SupplyOperation:
		reply, err = a.supply(ctx, call, input)
		failure = task.InDoubt // the answer to a commit can be lost
	case ReceiveOperation:
		reply, err = a.receive(ctx, call, input)
	default:
		err = refuse("a data node has no operation %s", call.Operation)
	}
	switch {
	case err == nil:
		return task.Outcome{Kind: task.Replied, Reply: reply}
	case isRefusal(err):
		failure = task.Refused
	case errors.Is(err, ErrUnreachable):
		failure = task.Unsent
	}
	return *adapters.Failure(failure, "%v", err)
}

func textAt(o *value.Object, key string) string {
	text, _ := value.Text(o.Get(key))
	return text
}

func (a adapter) supply(ctx context.Context, call *task.Call, input *value.Object) (_ value.Value, err error) {
	s := Supply{ID: call.Instance + " " + call.ID, Data: textAt(input, "data"), Instance: call.Instance}
	var ok bool
	if s.Fields, ok = input.Get("fields").(*value.Object); !ok {
		return nil, refuse("a supply of %s gives fields, not %s", s.Data, value.Describe(input.Get("fields")))
	}
	if file := input.Get("file"); !signature.Absent(file) {
		if s.File, err = a.file(ctx, s.Data, file); err != nil {
			return nil, err
		}
	}
	version, err := a.node.Supply(ctx, s)
	return value.ObjectOf(value.Member{Key: schema.VersionKey, Value: value.Int(version)}), err
}

func (a adapter) file(ctx context.Context, data string, v value.Value) (*Document, error) {
	v, err := FileType.Convert(v)
	if err != nil {
		return nil, refuse("the file: %v", err)
	}
	file, _ := v.(*value.Object)
	if ref := textAt(file, "ref"); ref != "" {
		return ParseDocument(ref)
	}
	content, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(textAt(file, "content")), ""))
	if err != nil || textAt(file, "name") == "" || signature.Absent(file.Get("content")) {
		return nil, refuse("a file needs a name, and its content as base64")
	}
	// Named by its content, the file of a supply that is repeated is stored once.
	d := &Document{Data: data, ID: fmt.Sprintf("%x", sha256.Sum256(content)), Name: textAt(file, "name"), Type: textAt(file, "type")}
	return d, a.node.upload(ctx, d, bytes.NewReader(content))
}

func (a adapter) receive(ctx context.Context, call *task.Call, input *value.Object) (value.Value, error) {
	r := Request{Instance: call.Instance}
	if err := wire.Unmarshal([]byte(textAt(input, "query")), &r.Query); err != nil {
		return nil, refuse("the query is malformed: %v", err)
	}
	r.Parameters, _ = input.Get("parameters").(*value.Object)
	names, _ := input.Get("names").(value.List)
	for _, name := range names { // a parameter that gave undefined is still a parameter
		if key, _ := value.Text(name); r.Parameters.Get(key) == nil {
			r.Parameters = r.Parameters.With(key, value.Null{})
		}
	}
	result, err := a.node.Receive(ctx, r)
	if err != nil {
		return nil, err
	}
	return result.reply(r.Own), nil
}

func (r *Result) reply(own bool) value.Value {
	versions := value.NewObject(len(r.Versions))
	for _, data := range slices.Sorted(maps.Keys(r.Versions)) {
		versions.Set(data, value.Int(r.Versions[data]))
	}
	records := make(value.List, len(r.Records))
	for i, record := range r.Records {
		records[i] = record.Value()
	}
	reply := value.ObjectOf(value.Member{Key: "versions", Value: versions})
	switch {
	case r.Large:
		reply.Set("ref", value.String(r.Ref()))
	case !own:
		reply.Set("records", records)
	case len(records) > 0:
		reply.Set("record", records[0])
	default:
		reply.Set("record", value.Null{})
	}
	return reply
}

// Value returns the record as a step receives it: its data id, instance and version, its fields, and its document by reference.
func (r Record) Value() *value.Object {
	record := value.NewObject(r.Fields.Len() + 4)
	record.Set(schema.DataKey, value.String(r.Data))
	record.Set(schema.InstanceKey, value.String(r.Instance))
	record.Set(schema.VersionKey, value.Int(r.Version))
	for name, v := range r.Fields.All() {
		record.Set(name, v)
	}
	if d := r.Document; d != nil {
		record.Set(schema.DocumentKey, value.ObjectOf(
			value.Member{Key: "ref", Value: value.String(d.Ref())}, value.Member{Key: "name", Value: value.String(d.Name)},
			value.Member{Key: "type", Value: value.String(d.Type)}, value.Member{Key: "size", Value: value.Int(d.Size)}))
	}
	return record
}
