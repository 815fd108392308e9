package rest

import (
	"errors"
	"fmt"
	"io"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"castile/value"
)

var jsonFormat = huma.Format{Marshal: writeJSON, Unmarshal: readJSON}

func writeJSON(w io.Writer, v any) error {
	// A legacy system's message may be in any charset.
	if err := json.MarshalWrite(w, v, jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

func readJSON(data []byte, into any) error {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, into, json.RejectUnknownMembers(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	mismatch, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return err
	case errors.Is(mismatch.Err, json.ErrUnknownName):
		return fmt.Errorf("%q is not a field of this request; %s/openapi.json lists them", mismatch.JSONPointer.LastToken(), Prefix)
	case mismatch.Err != nil:
		return fmt.Errorf("%s: %w", mismatch.JSONPointer, mismatch.Err)
	}
	return fmt.Errorf("%q cannot be a JSON %s", "/"+mismatch.JSONPointer.LastToken(), kindName(mismatch.JSONKind))
}

func kindName(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "object"
	case '[':
		return "array"
	}
	return kind.String()
}

// valueOf reads a field that may hold any JSON. An absent one is undefined.
func valueOf(field string, raw jsontext.Value) (value.Value, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	v, err := value.ParseJSON(raw)
	if err != nil {
		return nil, huma.Error400BadRequest(field + ": " + err.Error())
	}
	return v, nil
}
