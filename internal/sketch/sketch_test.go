package sketch_test

import (
	"fmt"
	"strings"
	"testing"

	"castile/engine/model"
	"castile/internal/sketch"
)

const everything = `
	operation erp.Reserve request[sku: string] reply[id: string] faults=OutOfStock attempts=5 backoff=2s transient=Busy
	process order unit=m
	in items: list(string)
	out ids: list(string)
	data n: integer = 1
	s: start
	g: xor name="How many?"
	reserve: call erp.Reserve each[items] as=sku sequential in[{sku}] collect[reply.id] into=ids
	pay: transaction reminder[Nudge: 5] {
	  charge: script[n = n + 1] repeat[n < 3] max=5 undo=refund
	  no: end cancel
	  charge -> no
	}
	cancelled: on pay cancel
	ship: subflow ship async args[n]
	s -> g -[n > 1],set[n = 2],id=many-> reserve -> pay -> ship
	g -otherwise-> ship
	reserve -!OutOfStock-> ship
	pay -!Nudge-> ship
	cancelled -> ship
	process ship
	in count: integer
	pack: human performer=packer`

func TestSketchSurvivesTheImporter(t *testing.T) {
	definition, findings := sketch.Check(t, everything)
	if len(findings) > 0 {
		t.Errorf("findings: %v", findings)
	}
	nodes := map[string]*model.Node{}
	for _, n := range definition.Process("order").Nodes {
		nodes[n.ID] = n
	}
	g, reserve, pay, charge, ship := nodes["g"], nodes["reserve"], nodes["pay"], nodes["charge"], nodes["ship"]
	for _, c := range [][2]string{
		{fmt.Sprintln(g.Name, g.Out[0].ID, len(g.Out[0].Assign), g.Out[1].Otherwise), "How many? many 1 true"},
		{fmt.Sprintln(reserve.Call.Policy, reserve.Loop.Item, reserve.Loop.Sequential), "{false [Busy] 5 2s 1m0s} sku true"},
		{fmt.Sprintln(pay.Transaction, pay.Deadlines[0].Interrupting, pay.Boundaries[0].Trigger.Kind), "true false cancel"},
		{fmt.Sprintln(charge.Loop.TestBefore, charge.Loop.Maximum, charge.Compensation.ID, len(pay.Body.Starts)), "false 5 refund 1"},
		{fmt.Sprintln(ship.Subflow.Async, ship.Subflow.Process.Nodes[0].Performer), "true packer"},
	} {
		if got := strings.TrimSpace(c[0]); got != c[1] {
			t.Errorf("got %s, want %s", got, c[1])
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a -> b\nc: dance":       `line 2: "dance" is no kind of activity`,
		"a: human perfomer=x":    `line 1: "perfomer" means nothing here`,
		"a: script[x = (1]":      "not closed",
		"a: task\na: task":       "line 2: a is declared twice",
		"b: block {\na":          "a block is not closed",
		"a ->":                   "leads nowhere",
		"data x: number":         `"number" is not a type`,
		"operation a.B settle=1": `"settle" means nothing here`,
	} {
		if _, err := sketch.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
