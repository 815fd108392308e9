package model_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"castile/engine/model"
	"castile/internal/sketch"
	"castile/xpdl"
)

func TestParametersAndInitialValues(t *testing.T) {
	p := process(t, `
		in qty: integer
		inout note: string = "007"
		out total: decimal = 1.50
		data tags: list(enum(a, b)) = ["a"]
		data loose = 5
		a`)
	equal(t, "input", fmt.Sprint(p.Input.Field("qty").Required, p.Input.Field("note").Required, len(p.Input.Fields)), "true false 2")
	equal(t, "output", fmt.Sprint(p.Output.Fields[0].Name, " ", p.Output.Fields[1].Name), "note total")
	var initial []string
	for _, field := range p.Fields[1:] {
		initial = append(initial, eval(t, field.Initial, env{}))
	}
	equal(t, "initial values", strings.Join(initial, " "), `"007" 1.50 ["a"] 5`)
	equal(t, "members", fmt.Sprint(p.Fields[3].Type.Item.Values), "[a b]")
}

func TestExitsAreOrderedWithOtherwiseLast(t *testing.T) {
	g := node(t, process(t, `
		data x: integer
		g: task split=xor
		g -otherwise-> c
		g -!otherwise-> f
		g -[x > 1]-> a
		g -!Late-> e
		g -[x > 0]-> b`), "g")
	equal(t, "exits", targets(g.Out), "a b c")
	equal(t, "exceptions", targets(g.Exceptions), "e f")
	equal(t, "name", g.Exceptions[0].Exception, "Late")
}

func TestChoicesAreNeverGuessed(t *testing.T) {
	for text, want := range map[string]bool{
		`g: xor|g -"Yes"-> a|g -"No"-> b`:                         true,
		`g: xor|g -> a|g -[x]-> b`:                                true,
		`g: xor|g -> a|g -otherwise-> b`:                          true,
		`g: xor|g -[x]-> a|g -> b, c`:                             true,
		`g: or|g -> a, b`:                                         true,
		`g: or|g -[x]-> a|g -"Sometimes"-> b`:                     true,
		`g: or|g -[x]-> a|g -> b`:                                 false,
		`g: xor|g -[x]-> a|g -> b`:                                false,
		`g: and|g -"Yes"-> a|g -"No"-> b`:                         false,
		`g: xor|g -> a, b|condition main/g-b [x]`:                 true,
		`g: xor|g -> a, b|condition main/g-b [x]|` + otherwiseToA: false,
	} {
		definition, findings := sketch.Check(t, "data x: boolean\n"+strings.ReplaceAll(text, "|", "\n"))
		equal(t, text, node(t, definition.Processes[0], "g").Undecided, want)
		equal(t, text+" is reported", mentions(findings, "undecided-choice", "conditions: {main/g-"), want)
	}
}

const otherwiseToA = "condition main/g-a [otherwise]"

func TestJoins(t *testing.T) {
	p := process(t, `
		all: and
		some: or
		two: quorum=2 cancelrest
		f -> a, b, c -> all, some, two, each`)
	for id, want := range map[string]model.Join{"all": model.AllJoin, "some": model.InclusiveJoin, "two": model.QuorumJoin, "each": model.Merge} {
		equal(t, id, node(t, p, id).Join, want)
	}
	equal(t, "quorum", fmt.Sprint(node(t, p, "two").Quorum, node(t, p, "two").CancelRest), "2 true")
}

func TestEvents(t *testing.T) {
	p := process(t, `
		s: start
		m: start message=Order
		go: throw link=L
		come: catch link=L
		a: human undo=refund
		late: on a timer[PT1H] noninterrupting
		bad: on a error=Broken
		back: throw compensate=a
		stop: end terminate
		s, m -> go
		come -> a -> back -> stop`)
	a := node(t, p, "a")
	equal(t, "starts", ids(p.Body.Starts)+"/"+ids(p.Body.Triggered), "s/m")
	equal(t, "link", targets(node(t, p, "go").Out), "come")
	equal(t, "boundaries", ids(a.Boundaries), "late bad")
	equal(t, "interrupting", fmt.Sprint(a.Boundaries[0].Interrupting, a.Boundaries[1].Interrupting), "false true")
	equal(t, "compensation", a.Compensation, node(t, p, "refund"))
	equal(t, "compensated", node(t, p, "back").Trigger.Activity, a)
	equal(t, "end", node(t, p, "stop").Trigger.Kind, model.TerminateTrigger)
}

func TestBindingsAddAndRemoveTriggers(t *testing.T) {
	p := process(t, `
		plain: start
		timed: start timer[PT1H]
		plain, timed -> ask -> hear
		bind main/plain timer[R/P1D]
		bind main/timed skip
		bind main/ask message=Quote
		bind main/hear message=Quote
		ask ~> hear`)
	equal(t, "starts", ids(p.Body.Starts)+"/"+ids(p.Body.Triggered), "timed/plain")
	equal(t, "directions", fmt.Sprint(node(t, p, "ask").Kind, node(t, p, "hear").Kind), fmt.Sprint(model.Throw, model.Catch))
}

func TestEventsWithSeveralTriggers(t *testing.T) {
	p := process(t, `
		s: start message=A signal=B
		w: catch message=C timer[PT1H]
		e: end error=E signal=D
		s -> w -> e`)
	equal(t, "triggered", ids(p.Body.Triggered), "s.message s.signal")
	equal(t, "race", fmt.Sprint(node(t, p, "w").Split == model.EventSplit, " ", targets(node(t, p, "w").Out)), "true w.message w.timer")
	equal(t, "after the race", targets(node(t, p, "w.fired").Out), "e")
	equal(t, "the error comes last", targets(node(t, p, "e.signal").Out), "e.error")
}

func TestMessageFlowGivesBothEndsOneName(t *testing.T) {
	const pools = `
		process buyer
		ask: throw message
		process seller
		hear: start message
		also: catch message
		hear -> also
		ask ~> hear
		ask ~> also
		`
	for extra, want := range map[string]string{"": "ask-to-hear", "bind seller/also message=Order": "Order"} {
		d := sketch.Definition(t, pools+extra)
		for _, n := range slices.Concat(d.Processes[0].Nodes, d.Processes[1].Nodes) {
			equal(t, n.ID, n.Trigger.Name, want)
		}
	}
}

func TestMessageParametersMapByPosition(t *testing.T) {
	const parameter = `><ActualParameters><ActualParameter>%s</ActualParameter></ActualParameters></Message>`
	pkg := importEdited(t, "data sum\nask: send A\nprocess other\ndata total\nhear: receive B\nask ~> hear",
		`Name="A"/>`, fmt.Sprintf(parameter, "sum"), `Name="B"/>`, fmt.Sprintf(parameter, "total"))
	d, _ := model.Compile([]*xpdl.Package{pkg}, model.Settings{})
	payload := eval(t, d.Processes[0].Nodes[0].Trigger.Payload, data(t, `{"sum": 5}`))
	equal(t, "output", assigned(t, d.Processes[1].Nodes[0].Trigger.Output, data(t, `{"message": `+payload+`}`)), "total=5")
}

func TestTypeThatContainsItself(t *testing.T) {
	const tree = `</PackageHeader><TypeDeclarations><TypeDeclaration Id="Tree"><ListType><DeclaredType Id="Tree"/></ListType></TypeDeclaration></TypeDeclarations>`
	pkg := importEdited(t, "data x: date\na", "</PackageHeader>", tree, `<BasicType Type="DATE"/>`, `<DeclaredType Id="Tree"/>`)
	d, _ := model.Compile([]*xpdl.Package{pkg}, model.Settings{})
	list := d.Processes[0].Fields[0].Type
	equal(t, "the list is its own item", list.Item == list && list.Name == "Tree", true)
}

func TestForms(t *testing.T) {
	p := process(t, "data x\ndata y\napplication ask params[in a, out b]\nall: human\nsome: tool ask[x, y]\nbind ask human")
	equal(t, "by default", len(node(t, p, "all").Form.Fields), 2)
	equal(t, "by OUT parameters", fmt.Sprint(node(t, p, "some").Form.Fields[0].Name, len(node(t, p, "some").Form.Fields)), "y1")
}

// importEdited imports a sketch's XPDL after replacing text in it, for what the notation cannot say.
func importEdited(t *testing.T, text string, replacements ...string) *xpdl.Package {
	t.Helper()
	s, err := sketch.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	pkg, _, err := xpdl.Parse("edited.xpdl", []byte(strings.NewReplacer(replacements...).Replace(string(s.XPDL))))
	if err != nil {
		t.Fatal(err)
	}
	return pkg
}

func TestActivitySetUsedTwice(t *testing.T) {
	pkg := importEdited(t, "one: block {\n a -> b\n}\ntwo: block {\n}\none -> two -> a", `ActivitySetId="two-set"`, `ActivitySetId="one-set"`)
	definition, findings := model.Compile([]*xpdl.Package{pkg}, model.Settings{Bindings: []*model.Binding{{Key: "main/two.b", Human: true}}})
	p := definition.Processes[0]
	checkShape(t, p)
	equal(t, "findings", len(findings), 0)
	equal(t, "ids", ids(p.Nodes), "one two a one.a b two.a two.b")
	equal(t, "one copy is bound", fmt.Sprint(node(t, p, "b").Kind, node(t, p, "two.b").Kind), fmt.Sprint(model.Pass, model.Human))
}

func TestBlocksThatDoubleAtEveryLevelAreRefused(t *testing.T) {
	var text strings.Builder
	var replacements []string
	const depth = 40
	for i := range depth {
		fmt.Fprintf(&text, "b%d: block {\n}\na%[1]d: block {\n", i)
		replacements = append(replacements, fmt.Sprintf(`ActivitySetId="b%d-set"`, i), fmt.Sprintf(`ActivitySetId="a%d-set"`, i))
	}
	_, findings := model.Compile([]*xpdl.Package{importEdited(t, text.String()+strings.Repeat("}\n", depth), replacements...)}, model.Settings{})
	if !mentions(findings, "too-large", "subflows") {
		t.Errorf("got %v", findings)
	}
}

func TestProcessIDsThatClash(t *testing.T) {
	packages := []*xpdl.Package{importEdited(t, "a"), importEdited(t, "b", `Id="sketch"`, `Id="other"`)}
	definition, findings := model.Compile(packages, model.Settings{})
	equal(t, "second process", ids(definition.Process("other.main").Nodes), "b")
	equal(t, "reported", mentions(findings, "process-renamed", `"other.main"`), true)
}

func TestWhoseTaskItIs(t *testing.T) {
	const text = "a: task performer=clerk\nb: task\nc: script[1]"
	check := func(want []model.Kind, replacements ...string) {
		definition, _ := model.Compile([]*xpdl.Package{importEdited(t, text, replacements...)}, model.Settings{})
		if nodes := definition.Processes[0].Nodes; !slices.EqualFunc(nodes, want, func(n *model.Node, kind model.Kind) bool { return n.Kind == kind }) {
			t.Errorf("with %q, the kinds of %s are not as wanted", replacements, ids(nodes))
		}
	}
	check([]model.Kind{model.Human, model.Pass, model.Script})
	check([]model.Kind{model.Pass, model.Pass, model.Script}, "ROLE", "SYSTEM")
	check([]model.Kind{model.Human, model.Human, model.Block, model.Script, model.Human},
		`Id="b"`, `Id="b" StartMode="Manual"`, `Id="c"`, `Id="c" FinishMode="Manual"`)
}

func TestFormulasComeInExecutionOrder(t *testing.T) {
	p := process(t, `
		data x
		data all
		a: call erp.Op before[x = 1] deadline[Late: x] each[2] in[3] headers[4] error[E: 5 > x] out[x = 6] until[7 > x] collect[8] into=all after[x = 9]
		a -!-> b`)
	var texts []string
	for a := range node(t, p, "a").Formulas() {
		texts = append(texts, a.Value.Text)
	}
	equal(t, "order", strings.Join(texts, ", "), "1, x, 2, 3, 4, 5 > x, 6, 7 > x, 8, 9")
}

// The time per activity should be the same at both sizes.
func BenchmarkCompile(b *testing.B) {
	for _, size := range []int{2_000, 16_000} {
		var text strings.Builder
		for i := range size {
			fmt.Fprintf(&text, "data x%d: integer\na%[1]d: call erp.Op in[{n: x%[1]d}] out[x%[1]d = reply.n]\na%[1]d -[x%[1]d > 1]-> a%d\n", i, i+1)
		}
		s, err := sketch.Parse(text.String())
		if err != nil {
			b.Fatal(err)
		}
		pkg, _, err := xpdl.Parse("large.xpdl", s.XPDL)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				model.Compile([]*xpdl.Package{pkg}, s.Settings)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/activity")
		})
	}
}
