package signature

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"castile/adapters"
	"castile/finding"
	"castile/task"
	"castile/value"
)

// An Operation is the declaration of an operation of any kind.
type Operation interface {
	// Signature returns what the operation takes and gives.
	Signature() (input, output Record)
	// Validate reports a mistake in the declaration, as an *adapters.SettingError.
	Validate() error
}

// Prepare finds the operation that call names, in a contract that is a map[string]O, and fits the input to it.
// If the call cannot be made, it returns the outcome that says why.
func Prepare[O Operation](ctx context.Context, resolve adapters.Resolver, call *task.Call) (O, *value.Object, *task.Outcome) {
	contract, failure := adapters.ContractOf[map[string]O](ctx, resolve, call)
	operation, found := contract[call.Operation]
	if failure != nil {
		return operation, nil, failure
	}
	if !found {
		return operation, nil, adapters.Failure(task.Refused, "service %s has no operation %q%s",
			call.Service, call.Operation, finding.Suggest(call.Operation, slices.Sorted(maps.Keys(contract))))
	}
	if err := operation.Validate(); err != nil {
		return operation, nil, adapters.Failure(task.Refused, "operation %s: %v", call.Operation, err)
	}
	declared, _ := operation.Signature()
	input, err := declared.Accept(call.Input)
	if err != nil {
		return operation, nil, adapters.Failure(task.Refused, "the input of %s: %v", call.Operation, err)
	}
	return operation, input, nil
}

// Lapse returns the outcome of a call whose send-by time has passed, and nil while there is time.
func Lapse(sendBy time.Time) *task.Outcome {
	if sendBy.IsZero() || time.Now().Before(sendBy) {
		return nil
	}
	return adapters.Failure(task.Lapsed, "the time to send the call had passed")
}

// Mistake returns the error for a wrong setting.
func Mistake(key, format string, args ...any) error {
	return &adapters.SettingError{Key: key, Message: fmt.Sprintf(format, args...)}
}

// UTF8 returns a reply without its byte order mark, converted if the mark says UTF-16.
func UTF8(reply []byte) []byte {
	converted, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), reply) // it replaces what it cannot read
	return converted
}

// Accept fits v to the record strictly, as befits what is about to be sent.
func (r Record) Accept(v value.Value) (*value.Object, error) {
	if v == nil {
		v = value.NewObject(0)
	}
	converted, err := r.Type().Convert(v)
	if err != nil {
		return nil, err
	}
	object, ok := converted.(*value.Object)
	if !ok {
		return nil, fmt.Errorf("expected an object, found %s", value.Describe(v))
	}
	return object, nil
}

// Read fits a reply to the record tolerantly, since the application has already acted. It drops what is not declared,
// and keeps with a warning what does not fit. A reply that is no object fills a record's only field.
func (r Record) Read(reply value.Value) (fitted value.Value, warnings []string) {
	if _, isObject := reply.(*value.Object); !isObject && len(r.fields) == 1 {
		reply = value.ObjectOf(value.Member{Key: r.fields[0].Name, Value: reply})
	}
	if reply == nil || len(r.fields) == 0 {
		reply = value.NewObject(0)
	}
	return tolerate(r.Type(), reply, "reply", &warnings), warnings
}

// maxWarnings keeps a long list of bad rows from flooding the history.
const maxWarnings = 20

func tolerate(t *value.Type, v value.Value, path string, warnings *[]string) value.Value {
	warn := func(path string, problem any) {
		if len(*warnings) < maxWarnings {
			*warnings = append(*warnings, fmt.Sprintf("%s: %v", path, problem))
		}
	}
	if list, ok := v.(value.List); ok && t.Kind == value.ListKind {
		items := make(value.List, len(list))
		for i, item := range list {
			items[i] = tolerate(t.Item, item, fmt.Sprintf("%s[%d]", path, i), warnings)
		}
		return items
	}
	if object, ok := v.(*value.Object); ok && t.Kind == value.RecordKind {
		record := value.NewObject(len(t.Fields))
		for _, field := range t.Fields {
			if member := object.Get(field.Name); member != nil {
				record.Set(field.Name, tolerate(field.Type, member, path+"."+field.Name, warnings))
			} else if field.Required {
				warn(path+"."+field.Name, "missing")
			}
		}
		return record
	}
	converted, err := t.Convert(v)
	if err != nil {
		warn(path, err)
		return v
	}
	return converted
}
