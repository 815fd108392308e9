package step_test

import (
	"fmt"
	"strings"
	"testing"

	"castile/engine/model"
	"castile/engine/step"
	"castile/internal/sketch"
	"castile/task"
	"castile/value"
)

// drive runs an instance as a server would, answering its calls in order and saving after each.
// It returns the size of each save.
func drive(t testing.TB, def *model.Definition) (saves []int) {
	state := step.New(versions{def}, 1, "i", step.Limits{})
	reply := task.Outcome{Kind: task.Replied, Reply: value.ObjectOf(value.Member{Key: "n", Value: value.Int(1)})}
	var calls []*task.Call
	var buf []byte
	var apply func(step.Command)
	apply = func(cmd step.Command) {
		result, err := state.Apply(cmd, epoch)
		if err != nil {
			t.Fatal(err)
		}
		for _, effect := range result.Effects {
			call := effect.(step.QueueCall).Call
			calls = append(calls, call)
			apply(step.MarkSending{Call: call.ID, Attempt: call.Attempt, SendBy: epoch})
		}
	}
	apply(step.Start{Process: "main"})
	for i := 0; ; i++ {
		buf = state.AppendChanges(buf[:0])
		saves = append(saves, len(buf))
		if i == len(calls) {
			break
		}
		apply(step.Settle{Call: calls[i].ID, Attempt: calls[i].Attempt, Outcome: reply})
	}
	if state.Status() != step.Completed {
		t.Fatalf("the instance is %s", state.Status())
	}
	return saves
}

const callStep = "call erp.Op in[{n: n}] out[n = reply.n]"

func inRow(calls int) string {
	text := "data n: integer\n"
	for i := range calls {
		text += fmt.Sprintf("c%d: %s\nc%[1]d -> c%[3]d\n", i, callStep, i+1)
	}
	return text
}

func inParallel(branches int, join string) string {
	var text strings.Builder
	text.WriteString("data n: integer\nfork: and\njoin: " + join + "\n")
	for i := range branches {
		fmt.Fprintf(&text, "c%d: %s\nfork -> c%[1]d -> join\n", i, callStep)
	}
	return text.String()
}

func inLoop(rounds int) string {
	return fmt.Sprintf("data n: integer\ns: start\nc: call erp.Op out[n = n + reply.n] split=xor\ns -> c\nc -[n < %d]-> c\nc -otherwise-> done", rounds)
}

func appending(rounds int) string {
	return fmt.Sprintf(`data order: {lines: list({n: integer})} = {"lines": []}
		s: start
		c: call erp.Op out[order.lines = [...order.lines, reply]] split=xor
		s -> c
		c -[order.lines.length < %d]-> c
		c -otherwise-> done`, rounds)
}

// nested runs text at the bottom of a chain of subflows, each of which holds data.
func nested(depth int, text string) string {
	var chain strings.Builder
	for i := range depth {
		fmt.Fprintf(&chain, "data bulk: string = %q\ndown: subflow p%d\nprocess p%[2]d\n", strings.Repeat("x", 1000), i)
	}
	return chain.String() + text
}

func forEach(items int, options string) string {
	return fmt.Sprintf(`data n: integer
		data items: list(integer) = [%s1]
		data all: list(integer)
		c: %s each[items] collect[reply.n] into=all %s`, strings.Repeat("1,", items-1), callStep, options)
}

func BenchmarkInstance(b *testing.B) {
	for _, shape := range []struct {
		name, text string
		calls      int
	}{
		{"row-5", inRow(5), 5},
		{"parallel-50", inParallel(50, "and"), 50},
		{"inclusive-50", inParallel(50, "or"), 50},
		{"inclusive-2000", inParallel(2000, "or"), 2000},
		{"loop-1000", inLoop(1000), 1000},
		{"loop-1000-depth-20", nested(20, inLoop(1000)), 1000},
		{"append-100", appending(100), 100},
		{"append-1000", appending(1000), 1000},
		{"each-1000", forEach(1000, ""), 1000},
		{"each-10000", forEach(10000, ""), 10000},
	} {
		b.Run(shape.name, func(b *testing.B) {
			def := sketch.Definition(b, shape.text)
			b.ReportAllocs()
			for b.Loop() {
				drive(b, def)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*shape.calls), "ns/call")
		})
	}
}

func TestChangesDoNotGrowWithTheInstance(t *testing.T) {
	for name, text := range map[string]string{
		"age":        inLoop(300),
		"list":       appending(300),
		"depth":      nested(20, inLoop(30)),
		"branches":   inParallel(300, "or"),
		"runs":       forEach(300, ""),
		"items left": forEach(300, "sequential"),
	} {
		saves := drive(t, sketch.Definition(t, text))
		for i, size := range saves[1 : len(saves)-1] {
			if size > 600 {
				t.Fatalf("%s: save %d takes %d bytes", name, i+1, size)
			}
		}
	}
}
