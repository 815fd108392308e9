package domain

import (
	"testing"

	"castile/internal/bus"
	"castile/task"
	"castile/value"
)

func TestValuesTravelExactly(t *testing.T) {
	const text = `{"price":0.10000000000000000001,"id":9223372036854775807,"nil":null,"empty":"","lines":[]}`
	reply, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	from := Address{"enrolment", "journal"}
	address, result, err := Read[Result](Write(bus.Centre, from, &Result{Outcome: task.Outcome{Kind: task.Replied, Reply: reply, Message: "\xff"}}))
	if err != nil || address != from || value.JSON(result.Outcome.Reply) != text {
		t.Errorf("got %v, %+v, %v", address, result, err)
	}
	for _, payload := range []string{``, `{"Body": null}`, `{"Body": 1}`} {
		if _, _, err := Read[Result](bus.Message{Payload: []byte(payload)}); err == nil {
			t.Errorf("%q was read", payload)
		}
	}
}
