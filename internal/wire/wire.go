// Package wire writes and reads the JSON that nodes send each other: plain structs that may hold values.
package wire

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"castile/value"
)

// Leaving out zero fields keeps an undefined value apart from null.
var options = json.JoinOptions(
	json.OmitZeroStructFields(true),
	jsontext.AllowInvalidUTF8(true),
	jsonv1.FormatDurationAsNano(true),
	json.WithUnmarshalers(json.UnmarshalFunc(func(data []byte, into *value.Value) (err error) {
		*into, err = value.ParseJSON(data)
		return err
	})),
)

// Marshal encodes v.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, options) }

// Unmarshal decodes into v, ignoring fields that it does not know.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, options) }
