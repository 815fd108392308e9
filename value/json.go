package value

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth bounds the nesting of a value read from JSON.
const MaxDepth = 500

// ParseJSON reads one JSON document, keeping key order and every digit. A repeated key is an error.
func ParseJSON(data []byte) (Value, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	v, err := readJSON(decoder)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the JSON is empty")
	}
	if err != nil {
		offset := decoder.InputOffset()
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			if offset, err = syntax.ByteOffset, syntax.Err; errors.Is(err, jsontext.ErrDuplicateName) {
				err = fmt.Errorf("the key %q is repeated", syntax.JSONPointer.LastToken())
			}
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the JSON ends too soon; look for a missing quote or bracket")
		}
		return nil, located(data, int(offset), err)
	}
	if rest := bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return nil, located(data, len(data)-len(rest), errors.New("more text follows the JSON value"))
	}
	return v, nil
}

// located puts the line and column of an offset in front of err.
func located(data []byte, offset int, err error) error {
	before := data[:min(offset, len(data))]
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("line %d, column %d: %w", 1+bytes.Count(before, []byte("\n")), column, err)
}

func readJSON(decoder *jsontext.Decoder) (Value, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if decoder.StackDepth() > MaxDepth {
		return nil, fmt.Errorf("the JSON is nested more than %d deep", MaxDepth)
	}
	switch token.Kind() {
	case 'n':
		return Null{}, nil
	case 't', 'f':
		return Bool(token.Bool()), nil
	case '"':
		return String(token.String()), nil
	case '0':
		return ParseNumber(token.String())
	case '[':
		list := List{}
		for decoder.PeekKind() != ']' {
			item, err := readJSON(decoder)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = decoder.ReadToken()
		return list, err
	}
	object := NewObject(4)
	for decoder.PeekKind() != '}' {
		name, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		key := name.String()
		member, err := readJSON(decoder)
		if err != nil {
			return nil, err
		}
		object.Set(key, member)
	}
	_, err = decoder.ReadToken()
	return object, err
}

// AppendJSON appends v as compact JSON. Undefined is written as null.
func AppendJSON(out []byte, v Value) []byte {
	switch v := v.(type) {
	case String:
		return appendString(out, string(v))
	case Number, Bool:
		text, _ := Text(v)
		return append(out, text...)
	case List:
		out = append(out, '[')
		for i, item := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out = AppendJSON(out, item)
		}
		return append(out, ']')
	case *Object:
		out = append(out, '{')
		for i := range v.Len() {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(appendString(out, v.members[i].Key), ':')
			out = AppendJSON(out, v.members[i].Value)
		}
		return append(out, '}')
	}
	return append(out, "null"...)
}

func appendString(out []byte, s string) []byte {
	// The only error is invalid UTF-8, which is written as U+FFFD.
	out, _ = jsontext.AppendQuote(out, s)
	return out
}

// JSON returns v as compact JSON.
func JSON(v Value) string { return string(AppendJSON(nil, v)) }

// MarshalJSON implements json.Marshaler.
func (Null) MarshalJSON() ([]byte, error) { return []byte("null"), nil }

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) { return []byte(n), nil }

// MarshalJSON implements json.Marshaler.
func (l List) MarshalJSON() ([]byte, error) { return AppendJSON(nil, l), nil }

// MarshalJSON implements json.Marshaler.
func (o *Object) MarshalJSON() ([]byte, error) { return AppendJSON(nil, o), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (o *Object) UnmarshalJSON(data []byte) error {
	v, err := ParseJSON(data)
	if err != nil {
		return err
	}
	object, ok := v.(*Object)
	if !ok {
		return fmt.Errorf("expected a JSON object, found %s", Describe(v))
	}
	*o = *object
	return nil
}
