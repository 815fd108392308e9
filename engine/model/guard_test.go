package model_test

import (
	"strings"
	"testing"

	"castile/engine/model"
	"castile/finding"
	"castile/internal/sketch"
)

// edited compiles a sketch after replacing parts of its XPDL, for what the notation cannot say.
func edited(t *testing.T, text string, bindings []*model.Binding, oldNew ...string) (*model.Process, finding.List) {
	t.Helper()
	s, err := sketch.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	s.XPDL = []byte(strings.NewReplacer(oldNew...).Replace(string(s.XPDL)))
	s.Settings.Bindings = append(s.Settings.Bindings, bindings...)
	definition, findings, err := s.Compile()
	if err != nil {
		t.Fatal(err)
	}
	return definition.Processes[0], findings
}

const reminder = "h: handler {\n tick: start timer[PT1M] noninterrupting\n tick -> nudge\n}\n"

func TestAnEventSubProcessWatchesItsWholeScope(t *testing.T) {
	p := process(t, reminder+"k: handler {\n oops: start error=Lost\n}\n s: start message=Go\n s -> a")
	scope := node(t, p, "~scope")
	equal(t, "trigger", p.Body.Triggered[0].Trigger.Name+" "+targets(p.Body.Triggered[0].Out), "Go ~scope")
	equal(t, "within", ids(scope.Body.Nodes)+", from "+ids(scope.Body.Starts), "s a, from s")
	equal(t, "handlers", targets(scope.Boundaries[0].Out)+" "+targets(scope.Boundaries[1].Out), "h k")
	equal(t, "interrupting", [2]bool{scope.Boundaries[0].Interrupting, scope.Boundaries[1].Interrupting}, [2]bool{false, true})
	equal(t, "the start event waits no more", node(t, p, "tick").Kind, model.Pass)
}

func TestAnEventSubProcessThatCannotRunIsReported(t *testing.T) {
	for text, want := range map[string]string{
		reminder + "a: start message=A\n b: start message=B": "several ways to start",
		"k: transaction {\n" + reminder + "a: task\n}":       "a transaction",
		"h: handler {\n s: start\n}\n a: task":               "never started",
	} {
		if _, findings := sketch.Check(t, text); !mentions(findings, "not-run", want) {
			t.Errorf("%q is not in %v", want, findings)
		}
	}
}

func TestAnAdHocFlowKeepsItsOrderAndCompletionCondition(t *testing.T) {
	p := process(t, "data n: integer\n k: block adhoc=Sequential complete[n > 1] {\n a: task\n b: task\n}")
	scope := node(t, p, "~scope")
	equal(t, "order", ids(scope.Body.Starts)+" "+targets(node(t, p, "a").Out), "a b")
	equal(t, "completion", eval(t, scope.Boundaries[0].Trigger.Condition, data(t, `{"n": 2}`)), "true")
}

func TestTokenQuantities(t *testing.T) {
	p, findings := edited(t, "a -> b -> c", nil, `<Activity Id="a"`, `<Activity Id="a" CompletionQuantity="3"`, `<Activity Id="b"`, `<Activity Id="b" StartQuantity="3"`)
	b := node(t, p, "b")
	equal(t, "edges, quorum and findings", [3]int{len(b.In), b.Quorum, len(findings)}, [3]int{3, 3, 0})
	_, findings = edited(t, "a -> b", nil, `<Activity Id="b"`, `<Activity Id="b" StartQuantity="2"`)
	equal(t, "too few branches", mentions(findings, "no-quorum", "StartQuantity 2"), true)
}

func TestAutomaticModeOutweighsAPerformer(t *testing.T) {
	p, _ := edited(t, "a: task performer=clerk\n b: task performer=clerk", nil, `<Activity Id="a"`, `<Activity Id="a" FinishMode="Automatic"`)
	equal(t, "kinds", [2]model.Kind{node(t, p, "a").Kind, node(t, p, "b").Kind}, [2]model.Kind{model.Pass, model.Human})
}

func TestIDsThatRepeatInTwoProcessesKeepTheirCompensations(t *testing.T) {
	for _, p := range sketch.Definition(t, "process p\n a: task undo=ua\n process q\n a: task undo=ua").Processes {
		equal(t, p.ID, node(t, p, "a").Compensation, node(t, p, "ua"))
	}
}

func TestInitialValuesAndTransitionAssignmentsCanBeReplaced(t *testing.T) {
	seven := &model.Source{Text: "7"}
	p, findings := edited(t, "data n: integer = 1\n a -set[n = vendor.next()]-> b", []*model.Binding{
		{Key: "main/n", Initial: seven},
		{Key: "main/a-b", Assign: []model.NamedSource{{Name: "n", Source: seven}}},
		{Key: "main/a", Initial: seven},
	})
	equal(t, "values", eval(t, p.Fields[0].Initial, data(t, "{}"))+" "+assigned(t, p.Edges[0].Assign, data(t, "{}")), "7 n=7")
	equal(t, "only the step's is refused", len(findings) == 1 && mentions(findings, "binding-misplaced", "main/a"), true)
}

func TestAnInitialValueMayBeComputed(t *testing.T) {
	p, _ := edited(t, `data at: datetime = "x"`, nil, `"x"`, "new Date()", "&quot;x&quot;", "new Date()", ">x<", ">new Date()<")
	equal(t, "value", eval(t, p.Fields[0].Initial, data(t, "{}"))[:11], `"2027-01-31`)
}

func TestMessagesOfAWebServiceOperation(t *testing.T) {
	const (
		declared  = "in item: string\n in place: string\n operation erp.Get request[sku: string, site: string]\n"
		operation = `<WebServiceOperation OperationName="Get"><Service><EndPoint><ExternalReference location="erp"/></EndPoint></Service></WebServiceOperation>`
		byName    = `<DataMappings><DataMapping Formal="site"><Actual>place</Actual></DataMapping><DataMapping Formal="sku"><Actual>item</Actual></DataMapping></DataMappings>`
	)
	for _, work := range []string{
		`<Implementation><Task><TaskService><MessageIn>` + byName + `</MessageIn>` + operation + `</TaskService></Task></Implementation>`,
		`<Event><EndEvent Result="Message"><TriggerResultMessage><Message>` + byName + `</Message>` + operation + `</TriggerResultMessage></EndEvent></Event>`,
	} {
		p, findings := edited(t, declared+"a -> b", nil, `<Activity Id="b"/>`, `<Activity Id="b">`+work+`</Activity>`)
		if call := node(t, p, "b").Call; call == nil {
			t.Errorf("no call: %v", findings)
		} else {
			equal(t, "request", eval(t, call.Input, data(t, `{"item": "A", "place": "W"}`)), `{"site":"W","sku":"A"}`)
		}
	}
}

func TestALimitIsReported(t *testing.T) {
	_, findings := edited(t, "a -> b", nil, `<Activity Id="b"/>`, `<Activity Id="b"><Limit>3</Limit></Activity>`)
	equal(t, "reported", mentions(findings, "not-enforced", "Limit"), true)
}
