package adapters

import (
	"fmt"
	"io"
)

// Redacted stands wherever a secret was.
const Redacted = "[redacted]"

// A Secret is text that never prints, logs or marshals. Converting it to a string is the only way to read it.
type Secret string

// Format implements fmt.Formatter, for every verb.
func (Secret) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, Redacted) }

// MarshalText implements encoding.TextMarshaler, which JSON, YAML, XML and slog all honour.
func (Secret) MarshalText() ([]byte, error) { return []byte(Redacted), nil }
