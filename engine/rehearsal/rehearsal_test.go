package rehearsal_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"castile/engine/model"
	"castile/engine/rehearsal"
	"castile/engine/step"
	"castile/internal/sketch"
	"castile/task"
	"castile/value"
)

func compile(t *testing.T, text string) *model.Definition {
	def, _ := sketch.Check(t, text)
	return def
}

func trace(events []step.Event) string {
	var ran []string
	for _, e := range events {
		if e.Kind == step.ActivityEnded && e.State == "completed" {
			ran = append(ran, e.Activity)
		}
	}
	return strings.Join(ran, " ")
}

func TestRun(t *testing.T) {
	for _, test := range []struct{ name, text, trace, output, note string }{
		{name: "people, unbound steps, messages and timers", trace: "h u m nap", text: `
			h: human deadline[Late: PT1H]
			u: auto
			m: receive M
			nap: catch timer[P30D]
			stop: on m message=Stop
			h -> u -> m -> nap
			h -!Late-> late`},
		{name: "samples", output: `{"n":1,"kind":"a","lines":[{"sku":"sample"},{"sku":"sample"}]}`, trace: "a", text: `
			inout n: integer
			inout kind: enum(a, b)
			inout lines: list({sku: string})
			a: task`},
		{name: "a message beats a timer", trace: "g m", text: `
			g: event
			late: catch timer[PT1S]
			m: receive M
			g -> late, m`},
		{name: "a condition arrives", trace: "c", note: "condition of c", text: `
			data ready: boolean
			c: catch when[ready]`},
		{name: "a broken script is skipped", trace: "a b", note: "skipped", text: `
			a: script[vendor.api()]
			a -> b`},
		{name: "a loop whose condition never changes", trace: "s a g a g a g done", note: "never changes", text: `
			data ok: boolean
			s: start
			g: xor
			s -> a -> g
			g -[!ok]-> a
			g -otherwise-> done`},
		{name: "a standard loop whose condition never changes", trace: "a a", note: "never changes", text: `a: task while[true]`},
		{name: "a loop that counts for ever", trace: strings.Repeat("a ", 9999) + "a", note: "still holds after 10000", text: `
			data n: integer
			a: script[n++] while[n >= 0]`},
		{name: "a loop that counts runs its course", output: `{"n":200}`, trace: "s " + strings.Repeat("a ", 200) + "done", text: `
			out n: integer
			s: start
			a: script[n = n + 1] split=xor
			s -> a
			a -[n < 200]-> a
			a -otherwise-> done`},
		{name: "many runs of a step keep to the normal path", trace: strings.Repeat("c ", 50) + "done", text: `
			c: call erp.Post each[50]
			c -> done
			c -!-> failed`},
		{name: "a spawned instance's message is the one delivered", output: `{"n":7}`, trace: "s m", text: `
			out n: integer
			s: subflow child async
			m: receive M out[n = message.n]
			s -> m
			process child
			h: human
			tell: send M in[{n: 7}]
			h -> tell`},
		{name: "a message starts another pool, whose answer is awaited", output: `{"n":8}`, trace: "ask m", text: `
			out n: integer
			ask: send Ask in[{n: 7}]
			m: receive Answer out[n = message.n]
			ask -> m
			process partner
			data n: integer
			s: start message=Ask out[n = message.n]
			nap: catch timer[P1D]
			go: receive Go
			tell: send Answer in[{n: n + 1}]
			s -> nap -> go -> tell`},
	} {
		t.Run(test.name, func(t *testing.T) {
			report := rehearsal.Run(compile(t, test.text), rehearsal.Options{Process: "main"})
			if report.Err != nil || report.State.Status() != step.Completed {
				t.Fatalf("did not complete: %v, %v", report.Err, report.Notes)
			}
			if got := trace(report.Events); got != test.trace {
				t.Errorf("trace %q, want %q", got, test.trace)
			}
			if got := value.JSON(report.State.Output()); test.output != "" && got != test.output {
				t.Errorf("output %s, want %s", got, test.output)
			}
			if notes := strings.Join(report.Notes, "\n"); !strings.Contains(notes, test.note) || test.note == "" && notes != "" {
				t.Errorf("notes %q, want %q", notes, test.note)
			}
		})
	}
}

func TestALoopThatNoDataCanEndIsLeft(t *testing.T) {
	for _, text := range []string{
		"h: human deadline[Late: P1D]\ns -> h -> h\nh -!Late-> done",
		"c: call erp.Poll\ns -> c -> c\nc -!Empty-> done",
		"g: event\nm: receive M\nlate: catch timer[P1D]\ns -> g -> m -> g\ng -> late -> done",
		"b: block {\nh: human\n}\nstop: on b timer[P1D]\ns -> b -> b\nstop -> done",
	} {
		report := rehearsal.Run(compile(t, "s: start\n"+text), rehearsal.Options{Process: "main"})
		if got := trace(report.Events); !strings.HasSuffix(got, " done") || len(got) > 100 {
			t.Errorf("%s\ngave %.100q", text, got)
		}
	}
}

func TestADeadlockIsNotRehearsedAway(t *testing.T) {
	def := compile(t, "g: xor\nj: and\ng -[true]-> a -> j\ng -otherwise-> b -> j")
	open := rehearsal.Run(def, rehearsal.Options{Process: "main"}).State.Incidents()
	if len(open) != 1 || open[0].Kind != step.StuckIncident {
		t.Errorf("incidents %v, want one that is stuck", open)
	}
}

func TestTheSeedChooses(t *testing.T) {
	def := compile(t, "g: xor\ng -[Not approved]-> a\ng -[Is approved]-> b")
	seen := map[string]bool{}
	for seed := range int64(20) {
		options := rehearsal.Options{Process: "main", Seed: seed}
		first := trace(rehearsal.Run(def, options).Events)
		if again := trace(rehearsal.Run(def, options).Events); again != first {
			t.Fatalf("seed %d gave %q, then %q", seed, first, again)
		}
		seen[first] = true
	}
	if len(seen) != 2 || !seen["g a"] || !seen["g b"] {
		t.Errorf("traces %v, want one through each exit", seen)
	}
}

func TestAnswerStandsForTheServices(t *testing.T) {
	def := compile(t, "in n: integer\nout m: integer\nc: call erp.Echo in[{n: n}] out[m = reply.n]")
	options := rehearsal.Options{
		Process: "main",
		Input:   value.ObjectOf(value.Member{Key: "n", Value: value.Int(9)}),
		Answer: func(call *task.Call) task.Outcome {
			if call.Attempt == 1 {
				return task.Outcome{Kind: task.Unsent}
			}
			return task.Outcome{Kind: task.Replied, Reply: call.Input}
		},
	}
	if got := value.JSON(rehearsal.Run(def, options).State.Output()); got != `{"m":9}` {
		t.Errorf("output %s", got)
	}
	options.Input = value.ObjectOf(value.Member{Key: "n", Value: value.String("x")})
	if err := rehearsal.Run(def, options).Err; !strings.Contains(fmt.Sprint(err), "n: expected an integer") {
		t.Errorf("a mistyped input gave %v", err)
	}
}

func TestCoverExploresPeopleAndExceptions(t *testing.T) {
	def := compile(t, `
		in amount: integer
		data verdict: string
		h: human deadline[Late: P1D]
		g: xor
		c: call erp.Post
		h -> g
		h -!Late-> late
		g -[verdict == "approved"]-> c
		g -[amount > 5000]-> large
		g -[1 > 2]-> dead
		g -otherwise-> rejected
		c -!Locked-> locked`)
	missed := func(runs int) (ids []string) {
		coverage, err := rehearsal.Cover(def, rehearsal.Options{Process: "main"}, runs)
		if err != nil || coverage.Ends[step.Completed] != runs {
			t.Fatalf("ends %v, error %v", coverage.Ends, err)
		}
		for _, e := range rehearsal.Missed(slices.Concat(coverage.Activities, coverage.Transitions)) {
			ids = append(ids, e.ID)
		}
		return ids
	}
	if got := missed(1); !slices.Contains(got, "late") || slices.Contains(got, "rejected") {
		t.Errorf("one run missed %v; it should take the normal path", got)
	}
	if got, want := missed(200), []string{"dead", "g-dead"}; !slices.Equal(got, want) {
		t.Errorf("200 runs missed %v, want %v", got, want)
	}
}

func TestCoverReachesConditionalExceptionPathsAndOtherPools(t *testing.T) {
	def := compile(t, `
		c: call erp.Post
		u: auto
		tell: throw signal=Done
		c -> u -> tell
		c -![fault.code == "E42" && fault.detail.stock.left < 3]-> scarce
		c -![fault.detail?.why.startsWith("closed")]-> closed
		u -![fault.message.includes("locked")]-> locked
		u -![fault.code == "A" && fault.code == "B"]-> never
		process one
		s: start signal=Done
		process two
		s: start signal=Done`)
	coverage, err := rehearsal.Cover(def, rehearsal.Options{Process: "main"}, 100)
	missed := rehearsal.Missed(coverage.Activities)
	if err != nil || len(coverage.Activities) != 9 || len(missed) != 1 || missed[0].ID != "never" {
		t.Errorf("missed %v of %d, %v", missed, len(coverage.Activities), err)
	}
}

func TestADeclaredFaultHasADetail(t *testing.T) {
	for _, path := range []string{"c -!Refused-> why", "c -!-> why", "e: on c error=refused\ne -> why", `c -![fault.name == "Refused"]-> why`} {
		def := compile(t, `operation erp.Post faults=Refused detail[limit: integer]
			out limit: integer = -1
			c: call erp.Post
			why: script[limit = fault.detail.limit]
			`+path)
		coverage, err := rehearsal.Cover(def, rehearsal.Options{Process: "main"}, 30)
		if missed := rehearsal.Missed(coverage.Activities); err != nil || len(missed)+len(coverage.Notes) > 0 {
			t.Errorf("%s: missed %v, notes %v, error %v", path, missed, coverage.Notes, err)
		}
	}
}

func TestAParentKnowsItsAsynchronousSubflow(t *testing.T) {
	report := rehearsal.Run(compile(t, "out id: string\na: subflow child async instance=id\nprocess child\nb"), rehearsal.Options{Process: "main"})
	if got, want := report.State.Output().Get("id"), value.String(report.Spawned[0].ID); got != want {
		t.Errorf("the parent holds %v, and the child is %v", got, want)
	}
}
