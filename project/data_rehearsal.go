package project

import (
	"slices"
	"sync"
	"time"

	"castile/datalayer"
	"castile/datalayer/schema"
	"castile/expr"
	"castile/internal/wire"
	"castile/task"
	"castile/value"
)

// understudy stands in for every data node in a rehearsal. It holds the latest record supplied of each data id.
type understudy struct {
	mu      sync.Mutex
	records map[string]datalayer.Record
}

func (u *understudy) answer(p *Project, call *task.Call) task.Outcome {
	u.mu.Lock()
	defer u.mu.Unlock()
	input, _ := call.Input.(*value.Object)
	if call.Operation == datalayer.SupplyOperation {
		return u.supply(p, call.Instance, input)
	}
	var query schema.Query
	text, _ := value.Text(input.Get("query"))
	if err := wire.Unmarshal([]byte(text), &query); err != nil {
		return task.Outcome{Kind: task.Refused, Message: err.Error()}
	}
	parameters, _ := input.Get("parameters").(*value.Object)
	versions, records := value.NewObject(len(query.Data)), value.List{}
	for _, id := range query.Data {
		d := p.DataNamed(id)
		record, supplied := u.records[id]
		if !supplied { // some other instance would have
			fields, _ := sampleOf(d.SupplyType()).(*value.Object)
			record = datalayer.Record{Data: id, Instance: "sample", Version: 1, Fields: fields}
		}
		if versions.Set(id, value.Int(record.Version)); matches(query.Where, record, parameters) {
			records = append(records, chosen(record, query.Selection(&d.Declaration)).Value())
		}
	}
	reply := value.ObjectOf(value.Member{Key: "versions", Value: versions})
	if query.Own {
		reply.Set("record", append(records, value.Null{})[0])
	} else {
		reply.Set("records", records)
	}
	return task.Outcome{Kind: task.Replied, Reply: reply}
}

func (u *understudy) supply(p *Project, instance string, input *value.Object) task.Outcome {
	id, _ := value.Text(input.Get("data"))
	d := p.DataNamed(id)
	converted, err := d.SupplyType().Convert(input.Get("fields"))
	if err != nil {
		return task.Outcome{Kind: task.Refused, Message: "the supply of " + id + ": " + err.Error()}
	}
	given, _ := converted.(*value.Object)
	earlier := u.records[id]
	record := datalayer.Record{Data: id, Instance: instance, Version: earlier.Version + 1, Fields: value.NewObject(len(d.Fields))}
	for _, name := range d.Names() {
		candidates := []value.Value{given.Get(name), earlier.Fields.Get(name), value.Null{}}
		record.Fields.Set(name, candidates[slices.IndexFunc(candidates, func(v value.Value) bool { return v != nil })])
	}
	if u.records == nil {
		u.records = map[string]datalayer.Record{}
	}
	u.records[id] = record
	return task.Outcome{Kind: task.Replied, Reply: value.ObjectOf(value.Member{Key: schema.VersionKey, Value: value.Int(record.Version)})}
}

// chosen returns what a selection takes of a record.
func chosen(record datalayer.Record, s schema.Selection) datalayer.Record {
	all := record.Fields
	record.Fields = value.NewObject(len(s.Fields))
	for _, name := range s.Fields {
		record.Fields.Set(name, all.Get(name))
	}
	if s.Documents {
		record.Document = &datalayer.Document{Data: record.Data, ID: "sample", Name: record.Data + ".txt", Type: "text/plain"}
	}
	return record
}

func matches(where string, record datalayer.Record, parameters *value.Object) bool {
	condition, err := expr.Compile(where)
	if err != nil { // it has been checked, so it is empty
		return true
	}
	holds, err := condition.Test(recordEnv{record.Value(), parameters})
	return holds && err == nil
}

type recordEnv struct{ record, parameters *value.Object }

func (recordEnv) Now() time.Time { return time.Now() }

func (e recordEnv) Lookup(name string) (value.Value, bool) {
	if v := e.parameters.Get(name); v != nil {
		return v, true
	}
	return e.record.Get(name), true
}
