package xpdl_test

import (
	"testing"

	"castile/finding"
	"castile/xpdl"
)

func TestGateways(t *testing.T) {
	for _, c := range []struct {
		name, namespace, inner string
		join, split            xpdl.Gateway
		findings               []string
	}{
		{"a task has none", v21, "", "", "", nil},
		{"a 1.0 route has none", v1, `<Route/>`, "", "", nil},
		{"a 2.x route is exclusive", v21, `<Route/>`, xpdl.Exclusive, xpdl.Exclusive, nil},
		{"old spellings", v21, restrict(`<Join Type="or"/><Split Type="AND"/>`), xpdl.Inclusive, xpdl.Parallel, nil},
		{"Split beats the default", v21, `<Route/>` + restrict(`<Split Type="Parallel"/>`), xpdl.Exclusive, xpdl.Parallel, nil},
		{"GatewayType beats Split", v21, `<Route GatewayType="Inclusive"/>` + restrict(`<Split Type="Exclusive"/>`),
			xpdl.Inclusive, xpdl.Inclusive, []string{"warning gateway-conflict"}},
		{"by event", v21, `<Route ExclusiveType="Event"/>`, xpdl.Exclusive, xpdl.EventBased, nil},
		{"by event in 2.0", v20, `<Route GatewayType="XOR"/>` + restrict(`<Split Type="XOREVENT"/>`), xpdl.Exclusive, xpdl.EventBased, nil},
		{"an unknown type", v21, `<Route GatewayType="Both"/>`, xpdl.Exclusive, xpdl.Exclusive, []string{"error bad-value"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := model{namespace: c.namespace, activities: act("g", c.inner) + acts("a b c d"), transitions: edges("a>g b>g g>c g>d")}
			g := m.parse(t, c.findings...).Activities[0]
			equal(t, []xpdl.Gateway{g.Join, g.Split}, []xpdl.Gateway{c.join, c.split})
		})
	}
}

func TestExitsFollowTransitionRefsThenTheDocument(t *testing.T) {
	p := model{
		activities: act("a", restrict(`<Split Type="XOR"><TransitionRefs><TransitionRef Id="ad"/><TransitionRef Id="ac"/></TransitionRefs></Split>`)) + acts("b c d e"),
		transitions: edge("a>b", when("OTHERWISE", "ignored")) + edge("a>c", when("CONDITION", "<Expression> n &gt; 1 </Expression>")) +
			edge("a>d", `<Condition>n &gt; 2</Condition>`) + edge("a>e", `<Condition/>`),
	}.parse(t)
	equal(t, exits(p.Activities[0]), "exclusive: d if n > 2, c if n > 1, b otherwise, e")
}

func TestExceptionNamesAreToldFromConditions(t *testing.T) {
	p := model{
		inProcess:  field("failed", "BOOLEAN"),
		activities: act("a", deadline("SYNCHR", "3 days", "late")) + acts("b c d e f g"),
		transitions: edge("a>b", `<Condition>late</Condition>`) + edge("a>c", when("EXCEPTION", "com.acme.Oops")) +
			edge("a>d", when("EXCEPTION", "failed")) + edge("a>e", when("EXCEPTION", "n == 2")) +
			edge("a>f", when("EXCEPTION", `"No stock"`)) + edge("a>g", when("DEFAULTEXCEPTION", "")),
	}.parse(t)
	equal(t, exits(p.Activities[0]), ": b on:late, c on:com.acme.Oops, d on: if failed, e on: if n == 2, f on:No stock, g on others")
}

func TestExitNamedAfterADeadlineTakesIt(t *testing.T) {
	p := model{
		activities:  act("a", deadline("SYNCHR", "5 days", "late")) + acts("b c"),
		transitions: edge("a>b") + `<Transition Name="late" From="a" To="c"/>`,
	}.parse(t)
	equal(t, exits(p.Activities[0]), ": b, c on:late")
}

func TestStarts(t *testing.T) {
	start := event(`<StartEvent Trigger="None"/>`)
	for _, c := range []struct {
		name, activities, transitions, want string
		findings                            []string
	}{
		{"every root", acts("a b c"), "a>c b>b b>c", "a b", nil},
		{"only the start event", acts("a") + act("s", start), "", "s", nil},
		{"the flagged one", acts("a") + `<Activity Id="b" StartActivity="TRUE"/>`, "a>b", "b", nil},
		{"not a triggered start", act("s", event(`<StartEvent Trigger="Message"/>`)) + acts("a"), "s>a", "", nil},
		{"not a boundary event or a compensation", acts("a") + act("e", event(`<IntermediateEvent Trigger="Error" Target="a"/>`)) +
			`<Activity Id="undo" IsForCompensation="1"/>`, "", "a", nil},
		{"the first of a cycle", acts("a b"), "a>b b>a", "a", []string{"warning no-start"}},
		{"two start events", act("s", start) + act("z", start), "", "s z", []string{"warning several-starts"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			equal(t, ids(model{activities: c.activities, transitions: edges(c.transitions)}.parse(t, c.findings...).Starts), c.want)
		})
	}
}

func TestWhatDoesNotFitIsReported(t *testing.T) {
	block := func(set string) string { return act("b", `<BlockActivity ActivitySetId="`+set+`"/>`) }
	for want, m := range map[string]model{
		"error dangling-transition":     {activities: acts("a"), transitions: edge("a>gone")},
		"warning dangling-transition":   {activities: acts("a"), transitions: edge("gone>a")},
		"warning duplicate-id":          {activities: acts("a") + act("a", `<Route/>`)},
		"info duplicate-id":             {activities: acts("a b"), transitions: edges("a>b a>b")},
		"error unknown-activity-set":    {activities: block("gone")},
		"error recursive-block":         {inProcess: `<ActivitySets><ActivitySet Id="s"><Activities>` + block("s") + `</Activities></ActivitySet></ActivitySets>`},
		"error unknown-activity":        {activities: act("e", event(`<IntermediateEvent Trigger="Timer" Target="gone"/>`))},
		"error unsupported":             {activities: `<Activity Id="a" StartQuantity="2000"/>`},
		"warning unknown-element":       {activities: act("a", `<x:Retry times="3"/>`) + act("b", `<x:Retry times="2"/>`)},
		"info extended-attribute":       {activities: act("a", extended("Retry", "3")) + act("b", extended("Retry", "2"))},
		"warning unknown-application":   {activities: act("a", task(`<TaskApplication Id="gone"/>`))},
		"warning unknown-process":       {activities: act("a", `<Implementation><SubFlow Id="gone"/></Implementation>`)},
		"warning remote-subflow":        {activities: act("a", `<Implementation><SubFlow Id="http://engine.example/p"/></Implementation>`)},
		"warning unknown-activity":      {activities: act("a", task(`<TaskReference TaskRef="a"/>`))},
		"warning incomplete":            {activities: act("a", `<Assignments><Assignment><Target>x</Target></Assignment></Assignments>`)},
		"warning dangling-message-flow": {inPackage: `<MessageFlows><MessageFlow Source="a" Target="gone"/></MessageFlows>`, activities: acts("a")},
		"warning missing-package":       {inPackage: `<ExternalPackages><ExternalPackage href="other.xpdl"/></ExternalPackages>`},
		"warning unknown-type":          {inProcess: `<DataFields><DataField Id="f"><DataType><DeclaredType Id="gone"/></DataType></DataField></DataFields>`},
		"warning recursive-type":        {inPackage: `<TypeDeclarations><TypeDeclaration Id="T"><DeclaredType Id="T"/></TypeDeclaration></TypeDeclarations>`},
	} {
		t.Run(want, func(t *testing.T) { m.parse(t, want) })
	}
	model{activities: acts("a b") + act("b", `<Route/>`), transitions: edge("a>b")}.parse(t, "error ambiguous-transition", "warning duplicate-id")
	equal(t, ids(model{activities: acts("a b a b"), transitions: edge("a>b")}.parse(t, "info duplicate-id").Activities), "a b")
}

func TestFindingsHaveAPlaceAndCountsStayAsWritten(t *testing.T) {
	pkg, findings, err := xpdl.Parse("m.xpdl", model{activities: acts("a"), transitions: "\n" + edge("a>gone")}.xml())
	if err != nil {
		t.Fatal(err)
	}
	equal(t, findings[0].Pos, finding.Pos{File: "m.xpdl", Line: 6, Element: "agone"})
	equal(t, pkg.Processes[0].Written, xpdl.Counts{Activities: 1, Transitions: 1})
}

func TestUnknownWorkNeedsABinding(t *testing.T) {
	p := model{activities: act("a", task(`<x:TaskFax number="1"/>`))}.parse(t, "warning unknown-element")
	equal(t, p.Activities[0].Kind, xpdl.ServiceTask)
}

func TestTransitionsWrittenOutsideTheirBlock(t *testing.T) {
	p := model{
		inProcess:   `<ActivitySets><ActivitySet Id="s"><Activities>` + acts("x y") + `</Activities></ActivitySet></ActivitySets>`,
		activities:  act("b", `<BlockActivity BlockId="s" StartActivityId="y"/><Transaction TransactionId="t"/>`),
		transitions: edge("x>y"),
	}.parse(t)
	b := p.Activities[0]
	equal(t, []string{exits(b.Set.Activities[0]), ids(b.Set.Starts), b.SetStart.ID}, []string{": y", "x", "y"})
	equal(t, b.Transaction, true)
	equal(t, p.Written, xpdl.Counts{Activities: 3, Transitions: 1})
}

func TestATransactionMarkedTwiceHasNoFinding(t *testing.T) {
	p := model{
		inProcess:  `<ActivitySets><ActivitySet Id="s"/></ActivitySets>`,
		activities: `<Activity Id="b" IsATransaction="true"><BlockActivity BlockId="s"/><Transaction TransactionMethod="Compensate"/></Activity>`,
	}.parse(t)
	equal(t, p.Activities[0].Transaction, true)
}

func TestEvents(t *testing.T) {
	p := model{
		inPackage: `<Associations><Association Source="comp" Target="undo"/></Associations>
			<Pools><Pool Id="us" Process="p"/><Pool Id="them"/></Pools><MessageFlows><MessageFlow Source="end" Target="them"/></MessageFlows>`,
		activities: acts("a undo") +
			act("tick", event(`<IntermediateEvent Trigger="Timer" Target="a" Interrupting="false"><TriggerTimer><TimeCycle>PT1H</TimeCycle></TriggerTimer></IntermediateEvent>`)) +
			act("comp", event(`<IntermediateEvent Trigger="Compensation" Target="a"/>`)) +
			act("back", event(`<IntermediateEvent Trigger="Compensation"><TriggerResultCompensation ActivityId="a"/></IntermediateEvent>`)) +
			act("end", event(`<EndEvent Result="Multiple"><ResultMultiple><ResultError ErrorCode="E1"/>
				<TriggerResultMessage><Message Name="bye"/></TriggerResultMessage></ResultMultiple></EndEvent>`)),
		transitions: edges("a>back back>end"),
	}.parse(t)
	a, tick, back, end := p.Activities[0], p.Activities[2], p.Activities[4], p.Activities[5]
	equal(t, []string{ids(p.Starts), ids(a.Boundaries), a.Compensation.ID}, []string{"a", "tick comp", "undo"})
	timer := tick.Trigger(xpdl.TimerTrigger)
	equal(t, []any{timer.Time.Text, timer.Cycle, tick.Event.Interrupting}, []any{"PT1H", true, false})
	equal(t, []any{back.Event.Throw, back.Trigger(xpdl.CompensationTrigger).Activity.ID}, []any{true, "a"})
	equal(t, []string{end.Trigger(xpdl.ErrorTrigger).Name, end.Trigger(xpdl.MessageTrigger).Name}, []string{"E1", "bye"})
	flow := p.Package.MessageFlows[0]
	equal(t, []string{flow.Source.Pool.ID, flow.Source.Activity.ID, flow.Target.Pool.ID}, []string{"us", "end", "them"})
}

func TestLoops(t *testing.T) {
	p := model{activities: act("a", `<Loop LoopType="Standard"><LoopStandard LoopCondition="more" LoopMaximum="3" TestTime="Before"/></Loop>`) +
		act("b", `<Loop LoopType="MultiInstance"><LoopMultiInstance MI_Ordering="Sequential" MI_FlowCondition="One"><MI_Condition>n</MI_Condition></LoopMultiInstance></Loop>`) +
		act("c", `<Loop LoopType="None"/>`)}.parse(t)
	a, b := p.Activities[0].Loop, p.Activities[1].Loop
	equal(t, []any{a.MultiInstance, a.Condition.Text, a.Maximum, a.TestBefore}, []any{false, "more", 3, true})
	equal(t, []any{b.MultiInstance, b.Over.Text, b.Sequential, b.Flow}, []any{true, "n", true, xpdl.FlowOne})
	equal(t, p.Activities[2].Loop == nil, true)
}

func TestWhoseWorkIsManual(t *testing.T) {
	p := model{
		inPackage: `<Participants><Participant Id="bot"><ParticipantType Type="SYSTEM"/></Participant></Participants>
			<Pools><Pool Id="pool" Process="p"><Lanes><Lane Id="outer"><Performers><Performer>clerk</Performer></Performers>
			<NestedLane LaneId="inner"/></Lane><Lane Id="inner"/></Lanes></Pool></Pools>`,
		activities: acts("plain") + act("bot", `<Performer>bot</Performer>`) + act("auto", `<Performer>clerk</Performer><FinishMode><Automatic/></FinishMode>`) +
			act("user", task(`<TaskUser/>`)) + act("mode", `<StartMode><Manual/></StartMode>`) + `<Activity Id="attr" FinishMode="Manual"/>` +
			act("lane", `<NodeGraphicsInfos><NodeGraphicsInfo LaneId="inner"/></NodeGraphicsInfos>`),
	}.parse(t)
	equal(t, manual(p), "user mode attr lane")
	equal(t, p.Activities[6].Performers, []string{"clerk"})
}

func manual(p *xpdl.Process) string {
	var found []*xpdl.Activity
	for _, a := range p.Activities {
		if a.Manual {
			found = append(found, a)
		}
	}
	return ids(found)
}

func TestAMessageFlowSaysWhichEventThrows(t *testing.T) {
	message := event(`<IntermediateEvent Trigger="Message"/>`)
	p := model{
		namespace: v20, inPackage: `<MessageFlows><MessageFlow Id="f" Source="a" Target="b"/></MessageFlows>`,
		activities: act("a", message) + act("b", message),
	}.parse(t)
	equal(t, []bool{p.Activities[0].Event.Throw, p.Activities[1].Event.Throw}, []bool{true, false})
}

func TestAFieldThatGoesByItsNameIsFoundByItsID(t *testing.T) {
	p := model{
		inProcess:  `<DataFields><DataField Id="df-1" Name="total"/><DataField Id="2" Name="unit"><InitialValue>"EA"</InitialValue></DataField></DataFields>`,
		activities: act("a", `<Assignments><Assignment><Target>df-1</Target><Expression>2</Expression></Assignment></Assignments>`),
	}.parse(t)
	assignment := p.Activities[0].Assignments[0]
	equal(t, []any{assignment.Target.Text, assignment.Value.Text, p.Field("unit").Literal}, []any{"total", "2", false})
}
