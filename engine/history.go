package engine

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/golang/snappy"

	"castile/engine/step"
	"castile/internal/store"
	"castile/value"
)

// A HistoryEntry is a stored step.Event. A step's events are stored as a JSON array of these,
// less Step, At and the messages, and less a Process that repeats the one before.
type HistoryEntry struct {
	Step     int64          `json:"step"`
	At       time.Time      `json:"at"`
	Kind     step.EventKind `json:"kind"`
	Process  string         `json:"process,omitempty"`
	Activity string         `json:"activity,omitempty"`
	Name     string         `json:"name,omitempty"`
	State    string         `json:"state,omitempty"`
	Message  string         `json:"message,omitempty"`
	By       string         `json:"by,omitempty"`
	Call     string         `json:"call,omitempty"`
	Attempt  int            `json:"attempt,omitzero" required:"false"`
	Value    jsontext.Value `json:"value,omitempty"`
	Request  string         `json:"request,omitempty" doc:"A call's request as sent, secrets removed"`
	Response string         `json:"response,omitempty" doc:"Its reply as received, secrets removed"`
}

// History returns everything that has happened to an instance, with each call's messages if asked.
func (e *Engine) History(ctx context.Context, id string, withMessages bool) ([]HistoryEntry, error) {
	history, err := e.history(ctx, id, math.MaxInt64, withMessages)
	if err == nil && len(history) == 0 {
		return nil, NoInstance(id)
	}
	return history, err
}

func (e *Engine) history(ctx context.Context, id string, through int64, withMessages bool) ([]HistoryEntry, error) {
	steps, err := e.Store.EventSteps(ctx, id, through, withMessages)
	if err != nil {
		return nil, e.unreadable(ctx, err)
	}
	var history []HistoryEntry
	for _, stored := range steps {
		entries, err := decodeEvents(stored)
		if err != nil {
			return nil, fmt.Errorf("step %d of instance %s cannot be read: %w", stored.Seq, id, err)
		}
		history = append(history, entries...)
	}
	return history, nil
}

// encodeEvents runs for every step, so it writes by hand what decodeEvents reads by reflection.
// wire is a Snappy block of the request and response of each settled call, each after its length as a uvarint.
func encodeEvents(events []step.Event) (text, wire []byte) {
	text = encoded(func(out []byte) []byte {
		out = append(out, '[')
		process := ""
		for i := range events {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendEvent(out, &events[i], process)
			process = events[i].Process
		}
		return append(out, ']')
	})
	wire = encoded(func(out []byte) []byte {
		for i := range events {
			if events[i].Kind == step.CallSettled {
				out = append(binary.AppendUvarint(out, uint64(len(events[i].Request))), events[i].Request...)
				out = append(binary.AppendUvarint(out, uint64(len(events[i].Response))), events[i].Response...)
			}
		}
		if len(out) == 0 {
			return out
		}
		plain := len(out)
		out = slices.Grow(out, snappy.MaxEncodedLen(plain))
		return append(out[:0], snappy.Encode(out[plain:cap(out)], out[:plain])...)
	})
	if len(wire) == 0 {
		wire = nil
	}
	return text, wire
}

func appendEvent(out []byte, event *step.Event, lastProcess string) []byte {
	out = append(append(append(out, `{"kind":"`...), event.Kind...), '"')
	if event.Process != lastProcess {
		out = appendQuoted(append(out, `,"process":`...), event.Process)
	}
	for _, field := range [...]struct{ key, text string }{
		{`,"activity":`, event.Activity}, {`,"name":`, event.Name}, {`,"state":`, event.State},
		{`,"message":`, event.Message}, {`,"by":`, event.By}, {`,"call":`, event.Call},
	} {
		if field.text != "" {
			out = appendQuoted(append(out, field.key...), field.text)
		}
	}
	if event.Attempt != 0 {
		out = strconv.AppendInt(append(out, `,"attempt":`...), int64(event.Attempt), 10)
	}
	if event.Value != nil {
		out = value.AppendJSON(append(out, `,"value":`...), event.Value)
	}
	return append(out, '}')
}

func appendQuoted(out []byte, text string) []byte {
	// The only error is invalid UTF-8, which is written as U+FFFD.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}

func decodeEvents(stored store.Step) ([]HistoryEntry, error) {
	var events []struct {
		HistoryEntry
		Process *string `json:"process"`
	}
	if err := json.Unmarshal(stored.Events, &events); err != nil {
		return nil, err
	}
	var wire []byte
	var err error
	if stored.Wire != nil {
		if wire, err = snappy.Decode(nil, stored.Wire); err != nil {
			return nil, err
		}
	}
	entries := make([]HistoryEntry, len(events))
	process := ""
	for i, event := range events {
		if event.Process != nil {
			process = *event.Process
		}
		entry := &entries[i]
		*entry = event.HistoryEntry
		entry.Step, entry.At, entry.Process = stored.Seq, stored.At, process
		if entry.Kind != step.CallSettled || stored.Wire == nil {
			continue
		}
		for _, message := range []*string{&entry.Request, &entry.Response} {
			size, n := binary.Uvarint(wire)
			if n <= 0 || size > uint64(len(wire)-n) {
				return nil, errors.New("its messages are cut short")
			}
			*message, wire = string(wire[n:n+int(size)]), wire[n+int(size):]
		}
	}
	return entries, nil
}
