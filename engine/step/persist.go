package step

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"castile/value"
)

// format is raised when a reader that ignored a new key would misread the state.
const format = 1

// A delta is the stored form of a change: one JSON object. A snapshot is the change from nothing.
// It names processes, nodes, edges and fields by id, and gives times in microseconds since 1970.
type delta struct {
	Format int       `json:"format"`
	Head   *head     `json:"head"`
	Tokens []*record `json:"tokens,omitempty"` // each replaces any earlier one with its id
	Gone   []int     `json:"gone,omitempty"`   // a process's data goes with its scope
	Data   []datum   `json:"data,omitempty"`
}

// A datum is the value of one data field, or the Items added to the list at Path within it. With neither it is undefined.
type datum struct {
	Scope int         `json:"scope"`
	Field string      `json:"field"`
	Value value.Value `json:"value,omitzero"`
	Path  []string    `json:"path,omitzero"`
	Items value.List  `json:"items,omitzero"`
}

type fieldRef struct {
	frame  *frame
	index  int
	stored value.Value // what earlier changes hold for it
}

func (r fieldRef) datum() datum {
	d, v := datum{Scope: r.frame.scope.ID, Field: r.frame.process.Fields[r.index].Name}, r.frame.values[r.index]
	if d.Path, d.Items = appended(r.stored, v); d.Items == nil {
		d.Value = v
	}
	return d
}

// AppendChanges appends all that has changed since the last AppendChanges, AppendSnapshot or Restore.
// Its size depends on neither the instance's age nor the data and branches that were left alone.
func (s *State) AppendChanges(buf []byte) []byte {
	var d delta
	for _, t := range s.changed {
		if !t.gone {
			d.Tokens = append(d.Tokens, &t.record)
		} else if t.stored {
			d.Gone = append(d.Gone, t.ID)
		}
	}
	for _, ref := range s.written {
		if !ref.frame.scope.gone {
			d.Data = append(d.Data, ref.datum())
		}
	}
	return s.appendDelta(buf, &d)
}

// AppendSnapshot appends the whole state, which makes all earlier snapshots and changes needless.
func (s *State) AppendSnapshot(buf []byte) []byte {
	var d delta
	for _, t := range s.allTokens() {
		d.Tokens = append(d.Tokens, &t.record)
		if t.frame.scope == t {
			for i := range t.frame.values {
				d.Data = append(d.Data, fieldRef{frame: t.frame, index: i}.datum())
			}
		}
	}
	return s.appendDelta(buf, &d)
}

func (s *State) appendDelta(buf []byte, d *delta) []byte {
	for _, t := range s.changed {
		t.changed, t.stored = false, true
	}
	for _, ref := range s.written {
		ref.frame.written[ref.index] = false
	}
	s.changed, s.written = nil, nil

	d.Format, d.Head = format, &s.head
	out := bytes.NewBuffer(buf)
	if err := json.MarshalWrite(out, d, encoding); err != nil {
		panic(fmt.Sprintf("step: instance %s holds something that is not JSON: %v", s.id, err))
	}
	return out.Bytes()
}

var (
	encoding = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	decoding = json.WithUnmarshalers(json.UnmarshalFunc(func(data []byte, v *value.Value) (err error) {
		*v, err = value.ParseJSON(data)
		return err
	}))
)
