package datalayer

import (
	"encoding/base64"
	"strings"

	"castile/internal/wire"
)

// A reference grants nothing: whoever follows one is checked by the owner like any reader.
const (
	documentRef = "castile-document:"
	recordsRef  = "castile-records:"
)

func encodeRef(prefix string, v any) string {
	text, _ := wire.Marshal(v) // plain structs, which cannot fail
	return prefix + base64.RawURLEncoding.EncodeToString(text)
}

func decodeRef(prefix, ref string, into any) error {
	encoded, ok := strings.CutPrefix(ref, prefix)
	text, err := base64.RawURLEncoding.DecodeString(encoded)
	if !ok || err != nil || wire.Unmarshal(text, into) != nil {
		return refuse("expected a whole reference that begins with %s", prefix)
	}
	return nil
}
