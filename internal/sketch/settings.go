package sketch

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"castile/engine/model"
	"castile/finding"
	"castile/value"
)

func (b *builder) pos() finding.Pos { return finding.Pos{File: SettingsFile, Line: b.line} }

// source returns nil for no text.
func (b *builder) source(text string) *model.Source {
	if text == "" {
		return nil
	}
	return &model.Source{Pos: b.pos(), Text: text}
}

func (b *builder) named(name, text string) model.NamedSource {
	return model.NamedSource{Name: name, Pos: b.pos(), Source: b.source(text)}
}

func (b *builder) newBinding(key string) *model.Binding {
	return &model.Binding{Key: key, Pos: b.pos()}
}

func (b *builder) bind(o *options) {
	binding := b.newBinding(o.shift().key)
	binding.Call, binding.Script, binding.Subflow = o.text("call"), b.source(o.text("script")), o.text("subflow")
	binding.Human, binding.Skip = o.flag("human"), o.flag("skip")
	binding.Performer, binding.Message = o.text("performer"), o.text("message")
	binding.Timer, binding.When = b.source(o.text("timer")), b.source(o.text("when"))
	binding.Quorum = parsed(o, "quorum", strconv.Atoi, 0)
	for _, deadline := range o.all("deadline") {
		binding.Deadlines = append(binding.Deadlines, b.named(cut(deadline, ":")))
	}
	b.finishBinding(binding, o)
}

// finishBinding reads the options that activities and bindings share, and keeps the binding if it says anything.
func (b *builder) finishBinding(binding *model.Binding, o *options) {
	binding.Input, binding.Headers, binding.Correlate = b.source(o.text("in")), b.source(o.text("headers")), b.source(o.text("key"))
	binding.CancelRest = o.flag("cancelrest")
	for _, output := range split(o.text("out"), ";") {
		binding.Output = append(binding.Output, b.named(cut(output, "=")))
	}
	for _, businessError := range o.all("error") {
		name, rest := cut(businessError, ":")
		when, message := cut(rest, ";")
		binding.Errors = append(binding.Errors, model.ErrorSource{Name: name, When: b.source(when), Message: b.source(message)})
	}
	if over, given := o.take("each"); given {
		binding.Each = &model.EachSource{
			Over: b.source(over), As: o.text("as"), Sequential: o.flag("sequential"),
			Until: b.source(o.text("until")), Collect: b.source(o.text("collect")), Into: b.source(o.text("into")),
		}
	}
	if !reflect.DeepEqual(binding, b.newBinding(binding.Key)) {
		b.settings.Bindings = append(b.settings.Bindings, binding)
	}
}

func (b *builder) condition(o *options) {
	b.settings.Conditions = append(b.settings.Conditions, &model.Condition{Key: o.shift().key, Source: b.source(o.shift().value)})
}

func (b *builder) operation(o *options) {
	op := b.declare(o.shift().key)
	message := func(key string) *value.Type {
		if fields, given := o.take(key); given {
			return parseType("{" + fields + "}")
		}
		return &value.Type{Kind: value.AnyKind}
	}
	op.Request, op.Reply, op.Faults = message("request"), message("reply"), split(o.text("faults"), ",")
	if fields, given := o.take("detail"); given {
		op.Details = map[string]*value.Type{op.Faults[0]: parseType("{" + fields + "}")}
	}
	if o.flag("oneway") {
		op.Reply = nil
	}
	op.Policy = model.Policy{
		Repeatable: o.flag("repeatable"),
		Transient:  split(o.text("transient"), ","),
		Attempts:   parsed(o, "attempts", strconv.Atoi, op.Policy.Attempts),
		Backoff:    parsed(o, "backoff", time.ParseDuration, op.Policy.Backoff),
		MaxBackoff: parsed(o, "maxbackoff", time.ParseDuration, op.Policy.MaxBackoff),
	}
	if name, given := o.take("lookup"); given {
		op.Lookup = &model.LookupSource{
			Operation: b.declare(op.Service + "." + name),
			Input:     b.source(o.text("ask")), Found: b.source(o.text("found")), Result: b.source(o.text("result")),
			Settle: parsed(o, "settle", time.ParseDuration, time.Minute), Resend: o.flag("resend"),
		}
		op.Lookup.Operation.Policy.Repeatable = true
	}
}

// declare returns the one operation that every line means by that name.
func (b *builder) declare(call string) *model.Operation {
	op, err := b.services.Operation(call)
	if err != nil {
		fail("%v", err)
	}
	b.services[call] = op
	return op
}

// services are the declared operations, by "service.Operation".
type services map[string]*model.Operation

func (s services) Operation(call string) (*model.Operation, error) {
	if op := s[call]; op != nil {
		return op, nil
	}
	service, name := cut(call, ".")
	if name == "" {
		return nil, fmt.Errorf("%q names no operation; write service.Operation", call)
	}
	untyped := &value.Type{Kind: value.AnyKind}
	policy := model.Policy{Attempts: 3, Backoff: time.Second, MaxBackoff: time.Minute}
	return &model.Operation{Service: service, Name: name, Request: untyped, Reply: untyped, Headers: untyped, Policy: policy}, nil
}

func (s services) Referenced(_ finding.Pos, ref model.OperationRef) (*model.Operation, error) {
	return s.Operation(strings.TrimSuffix(ref.Location, ".wsdl") + "." + ref.Operation)
}

var errNoSchemas = errors.New("a sketch has no schemas; write the type as {name: type}")

func (services) ExternalType(_ finding.Pos, location, name string) (*value.Type, error) {
	if location != schemaFile {
		return nil, errNoSchemas
	}
	return parseType(name), nil
}

func (services) WithLookups() []*model.Operation { return nil }

func (services) InlineType(finding.Pos, []byte) (*value.Type, error) {
	return nil, errNoSchemas
}
