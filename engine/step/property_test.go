package step_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"castile/engine/soundness"
	"castile/engine/step"
	"castile/internal/sketch"
	"castile/task"
	"castile/value"
)

var seeds = flag.Int("seeds", 120, "how many random processes to run")

// An author writes a random process as a sketch. Fragments nest, so the process is sound unless it is tangled.
type author struct {
	*rand.Rand
	strings.Builder
	nodes   int
	tangled bool // add mismatched gateways, stray transitions and mistakes
}

func (a *author) line(format string, args ...any) { fmt.Fprintf(a, format+"\n", args...) }

func (a *author) node(kind string) string {
	a.nodes++
	id := fmt.Sprint("n", a.nodes)
	a.line("%s: %s", id, kind)
	return id
}

func (a *author) oneOf(options ...string) string { return options[a.IntN(len(options))] }

func (a *author) condition() string { return fmt.Sprintf("(x + y) %% 3 != %d", a.IntN(3)) }

func writeProcess(seed uint64, tangled bool) string {
	a := &author{Rand: rand.New(rand.NewPCG(seed, 1)), tangled: tangled}
	a.line("operation erp.Post lookup=Find ask[{ref: request.ref}] found[reply.x > 1] result[reply] settle=30s resend transient=Busy")
	a.line("operation erp.Get repeatable")
	a.line("process main\ndata x: integer\ndata y: integer\ndata all: list(integer)")
	a.graph(3)
	a.line("process sub\ninout x: integer\nh: human undo=u\nu: human\nc: call erp.Get out[x = reply.x]\nh -> c")
	return a.String()
}

// graph writes a process's or block's body.
func (a *author) graph(depth int) {
	start := a.node("start")
	in, out := a.fragment(depth)
	end := "end"
	if a.tangled {
		end = a.oneOf("end", "end", "end terminate", "end error=Oops", "end cancel", "end compensate")
	}
	a.line("%s -> %s\n%s -> %s", start, in, out, a.node(end))
}

// fragment writes a part with one way in and one way out.
func (a *author) fragment(depth int) (in, out string) {
	if depth == 0 {
		id := a.activity("")
		return id, id
	}
	switch a.IntN(8) {
	case 0, 1:
		in, first := a.fragment(depth - 1)
		second, out := a.fragment(depth - 1)
		a.line("%s -> %s", first, second)
		return in, out
	case 2:
		in = a.node("xor")
		first, last := a.fragment(depth - 1)
		out = a.node("task")
		again := a.node("human split=xor")
		a.line("%s -> %s\n%s -> %s\n%s -[y == 1]-> %s\n%[4]s -otherwise-> %[7]s", in, first, last, again, again, in, out)
		return in, out
	case 3:
		return a.guarded(depth)
	}
	return a.branches(depth)
}

func (a *author) branches(depth int) (in, out string) {
	split := a.oneOf("and", "and", "or", "xor", "event")
	join := strings.Replace(split, "event", "xor", 1)
	if split == "and" {
		join = a.oneOf("and", "and", "or", "quorum=1", "quorum=2 cancelrest")
	}
	if a.tangled && a.IntN(3) == 0 {
		join = a.oneOf("and", "or", "xor", "quorum=2", "xor cancelrest")
	}
	in, out = a.node(split), a.node(join)
	var previous string
	for i := range 2 + a.IntN(2) {
		first, last := a.fragment(depth - 1)
		switch {
		case split == "and":
			a.line("%s -> %s", in, first)
		case split == "event":
			a.line("%s -> %s -> %s", in, a.node(a.oneOf("receive M", "catch timer[PT1M]", "catch signal=S")), first)
		case i == 0:
			a.line("%s -otherwise-> %s", in, first)
		default:
			a.line("%s -[%s],set[y = y + 1]-> %s", in, a.condition(), first)
		}
		a.line("%s -> %s", last, out)
		if a.tangled && previous != "" && a.IntN(4) == 0 {
			a.line("%s -> %s", previous, a.oneOf(first, last))
		}
		previous = last
	}
	return in, out
}

// guarded writes a step or block with another way out.
func (a *author) guarded(depth int) (in, out string) {
	deadline := a.oneOf("", "deadline[Late: PT30S]")
	if a.tangled {
		deadline = a.oneOf(deadline, "reminder[Late: PT20S]")
	}
	if a.IntN(2) == 0 {
		in = a.activity(deadline)
	} else {
		in = a.node("block " + deadline + a.oneOf("", " each[2]", " repeat[true] max=2") + " {")
		a.graph(depth - 1)
		a.line("}")
	}
	out = a.node("xor")
	a.line("%s -> %s\n%s -!-> %s -> %[2]s", in, out, in, a.activity(""))
	trigger := a.oneOf("message=M", "timer[PT45S]", "when[x == 2]", "error=Oops")
	if a.tangled {
		trigger += a.oneOf("", " noninterrupting")
	}
	a.line("%s -> %s", a.node("on "+in+" "+trigger), out)
	return in, out
}

func (a *author) activity(options string) string {
	kind := a.oneOf("task", "script[x = x + 1]", "human", "human", "receive M out[y = message.x]", "subflow sub args[x]",
		"call erp.Post in[{ref: call.id}] out[x = reply.x] error[Oops: reply.x == 3]", "call erp.Get", "call erp.Pay")
	options += a.oneOf("", "", "", " each[x % 3] collect[x] into=all", " each[2] sequential", " each[3] until[y == 1]")
	if a.tangled {
		if !strings.Contains(options, "each[") {
			options += a.oneOf("", "", "", "", " each[2] flow=one", " each[2] flowif[y == 1]")
		}
		kind = a.oneOf(kind, kind, kind, "auto", "script[x = 6 / y]")
		if a.IntN(4) == 0 {
			options += " undo=" + a.node("human")
		}
		options += a.oneOf("", "", "", " before[y = 3 / x]", " after[y = 3 / x]")
	}
	return a.node(kind + " " + options)
}

// A player answers an instance at random, with every mishap that a runtime can report.
type player struct {
	*rand.Rand
	*world
}

func (p player) data(key string) *value.Object {
	return value.ObjectOf(value.Member{Key: key, Value: value.Int(int64(p.IntN(4)))})
}

func (p player) command() step.Command {
	due, wakes := p.state.NextWake()
	switch {
	case wakes && (len(p.open) == 0 || p.IntN(8) == 0):
		p.now = due
		return step.Wake{}
	case p.IntN(20) == 0:
		return step.Recover{}
	case p.IntN(200) == 0:
		return step.Terminate{}
	}
	switch effect := p.open[p.IntN(len(p.open))].(type) {
	case step.QueueCall:
		if !p.isSent(effect.Call) && p.IntN(3) == 0 {
			return dispatching(effect.Call)
		} else if !p.isSent(effect.Call) {
			return p.sending(effect.Call)
		}
		kinds := []task.Kind{task.Replied, task.Replied, task.Replied, task.Faulted, task.Unsent, task.Refused, task.Lapsed, task.InDoubt}
		fault := &task.Fault{Names: []string{[]string{"Busy", "Oops"}[p.IntN(2)]}}
		outcome := task.Outcome{Kind: kinds[p.IntN(len(kinds))], Reply: p.data("x"), Fault: fault}
		return step.Settle{Call: effect.Call.ID, Attempt: effect.Call.Attempt, Outcome: outcome}
	case step.OpenWait:
		return step.Deliver{Wait: effect.Wait, Payload: p.data("x")}
	case step.OpenWork:
		if choices := effect.Work.Choices; len(choices) > 0 {
			return step.CompleteWork{Work: effect.Work.Number, Choose: []string{choices[p.IntN(len(choices))].Transition}}
		}
		if effect.Work.Process == "sub" {
			return step.CompleteWork{Work: effect.Work.Number}
		}
		return step.CompleteWork{Work: effect.Work.Number, Data: p.data("y")}
	case step.OpenIncident:
		return p.resolution(effect.Incident)
	}
	panic("unreachable")
}

func (p player) resolution(incident step.Incident) step.Resolve {
	if p.IntN(2) == 0 {
		p.now = p.now.Add(10 * time.Second)
	}
	if p.IntN(12) == 0 {
		return step.Resolve{Incident: incident.Number, Action: step.Fail}
	}
	return []step.Resolve{
		{Incident: incident.Number, Action: step.Retry},
		{Incident: incident.Number, Action: step.Retry, Adopt: 2, Data: p.data("x")},
		{Incident: incident.Number, Action: step.Complete},
		{Incident: incident.Number, Action: step.Complete},
		{Incident: incident.Number, Action: step.Complete, Result: p.data("x")},
	}[p.IntN(5)]
}

// A ledger knows which calls the service may have carried out, and fails if one is sent again unasked.
type ledger map[string]bool

func (l ledger) check(t failer, events []step.Event) {
	for _, e := range events {
		writes := e.Name == "erp.Post" || e.Name == "erp.Pay"
		switch {
		case (e.Kind == step.CallSending || e.Kind == step.CallDispatched) && writes && l[e.Call]:
			t.Fatalf("call %s was sent again, though it may have been carried out", e.Call)
		case e.Kind == step.CallSettled && writes:
			l[e.Call] = e.State == string(task.Replied) || e.State == string(task.InDoubt)
		case e.Kind == step.CallSettled && e.State == string(task.Replied):
			delete(l, e.Call) // a look-up has answered, and may have found nothing
		case e.Kind == step.IncidentOpened && (e.Name == step.InDoubtIncident || e.Name == step.FaultIncident):
			delete(l, e.Call) // an operator may now ask for it
		}
	}
}

// The world holds every run to its rules: a reload changes nothing, a rejection changes nothing,
// whatever is opened is closed once, and an instance never hangs in silence.
// A process that is sound, by construction or by the checker's verdict, never sticks.
func TestRandomProcesses(t *testing.T) {
	ends, soundTangles := map[step.Status]int{}, 0
	for seed := range uint64(*seeds) {
		tangled := seed%2 == 1
		text := writeProcess(seed, tangled)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			defer func() {
				if t.Failed() {
					t.Log(text)
				}
			}()
			def := compileLeniently(t, text)
			if !tangled {
				def = sketch.Definition(t, text)
			}
			limits := step.Limits{Steps: 300, Tokens: 100}
			if tangled && seed%3 == 0 {
				limits.Steps = 3
			}
			w := newWorld(t, versions{def, compileLeniently(t, text)}, limits)
			verdict := soundness.Check(def.Process("main")).Sound
			judgedSound := verdict != nil && *verdict
			if judgedSound && tangled {
				soundTangles++
			}
			play(t, player{rand.New(rand.NewPCG(seed, 2)), w}, judgedSound || !tangled)
			ends[w.state.Status()]++
		})
	}
	t.Logf("ends: %v; %d tangled processes were judged sound", ends, soundTangles)
}

func play(t *testing.T, p player, sound bool) {
	calls := ledger{}
	var cmd step.Command = step.Start{Process: "main"}
	for range 60 {
		result, _ := p.apply(cmd)
		calls.check(t, result.Events)
		for _, incident := range p.state.Incidents() {
			if sound && incident.Kind == step.StuckIncident {
				t.Fatalf("a sound process is stuck: %s", incident.Message)
			}
		}
		if _, wakes := p.state.NextWake(); !wakes && len(p.open) == 0 {
			if snapshot := string(p.snapshot); strings.Count(snapshot, `"role"`) != 1 {
				t.Fatalf("tokens are left after the end: %s", snapshot)
			}
			return
		}
		cmd = p.command()
	}
}
