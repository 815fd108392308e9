package wire_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"castile/internal/wire"
	"castile/task"
	"castile/value"
)

func TestUndefinedNullAndDigitsSurvive(t *testing.T) {
	for _, reply := range []value.Value{nil, value.Null{}, value.String(""), value.Number("12345678901234567.890"), value.List{}} {
		sent := task.Outcome{Kind: task.Replied, Reply: reply, RetryAfter: time.Second, Response: []byte{0xff}}
		data, err := wire.Marshal(sent)
		if err != nil {
			t.Fatal(err)
		}
		var received task.Outcome
		if err := wire.Unmarshal(data, &received); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(sent, received); diff != "" {
			t.Errorf("%s (-sent +received):\n%s", data, diff)
		}
	}
}
