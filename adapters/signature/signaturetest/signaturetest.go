// Package signaturetest holds what the tests of adapters with declared operations share.
package signaturetest

import (
	"context"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"castile/adapters"
	"castile/task"
	"castile/value"
)

// Parse reads settings from YAML.
func Parse[T any](t testing.TB, text string) T {
	t.Helper()
	var settings T
	if err := yaml.Unmarshal([]byte(text), &settings); err != nil {
		t.Fatal(err)
	}
	return settings
}

// NewCall returns a call whose input is given as JSON.
func NewCall(t testing.TB, operation, input string) *task.Call {
	t.Helper()
	parsed, err := value.ParseJSON([]byte(input))
	if err != nil {
		t.Fatal(err)
	}
	return &task.Call{ID: "call-1", Service: "app", Operation: operation, Input: parsed}
}

// Call makes one call with no send-by time.
func Call(t testing.TB, adapter adapters.Adapter, operation, input string) task.Outcome {
	t.Helper()
	return adapter.Call(t.Context(), NewCall(t, operation, input), time.Time{})
}

// CallUntil makes one call whose context ends once reached is closed.
func CallUntil(t testing.TB, adapter adapters.Adapter, operation, input string, reached <-chan struct{}) task.Outcome {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		<-reached
		cancel()
	}()
	return adapter.Call(ctx, NewCall(t, operation, input), time.Time{})
}

// Expect checks an outcome's kind, and then a reply's whole JSON, a fault's first name, or a part of the message.
func Expect(t testing.TB, got task.Outcome, kind task.Kind, want string) {
	t.Helper()
	matches := strings.Contains(got.Message, want)
	switch got.Kind {
	case task.Replied:
		matches = value.JSON(got.Reply) == want
	case task.Faulted:
		matches = got.Fault.Names[0] == want
	}
	if got.Kind != kind || !matches {
		t.Errorf("got %s: reply %s, fault %+v, message %q\nwant %s: %s", got.Kind, value.JSON(got.Reply), got.Fault, got.Message, kind, want)
	}
}
