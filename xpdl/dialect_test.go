package xpdl_test

import (
	"testing"

	"castile/xpdl"
)

func TestSharkStartsAndEnds(t *testing.T) {
	for _, markers := range []string{
		extended("StartOfWorkflow", "clerk;b;10;20;NOROUTING") + extended("EndOfWorkflow", "clerk;a;10;20;NOROUTING"),
		extended("JaWE_GRAPH_START_OF_WORKFLOW", "X_OFFSET=1,CONNECTING_ACTIVITY_ID=b,TYPE=START_DEFAULT") +
			extended("JaWE_GRAPH_END_OF_WORKFLOW", "CONNECTING_ACTIVITY_ID=a"),
	} {
		p := model{namespace: v1, inProcess: markers, activities: acts("a b"), transitions: edges("a>b b>a")}.parse(t)
		equal(t, []any{ids(p.Starts), p.Activities[0].Ends, p.Activities[1].Ends}, []any{"b", true, false})
	}
}

func TestSharkBlockStarts(t *testing.T) {
	p := model{
		namespace: v1, vendor: "Together",
		inProcess: `<ActivitySets><ActivitySet Id="s"><Activities>` + acts("x y") + `</Activities><Transitions>` + edges("x>y y>x") +
			`</Transitions></ActivitySet></ActivitySets>`,
		activities: act("b", `<BlockActivity BlockId="s"/>`, extended("StartOfBlock", "clerk;y;1;2")),
	}.parse(t)
	equal(t, ids(p.Sets[0].Starts), "y")
}

func TestSharkSteps(t *testing.T) {
	p := model{
		namespace: v1, vendor: "Together",
		activities: act("a", `<FinishMode><Automatic/></FinishMode>`, extended("VariableToProcess_VIEW", "x"), extended("VariableToProcess_UPDATEREQUIRED", "y"),
			extended("JaWE_GRAPH_PARTICIPANT_ID", "clerk"), extended("JaWE_GRAPH_OFFSET", "30,40.5")) +
			act("b", `<Route/>`) + act("c", extended("AssignToPerformerOfActivity", "a")),
		transitions: edges("a>b a>c"),
	}.parse(t, "warning vendor-performer")
	a := p.Activities[0]
	equal(t, []string{manual(p), exits(a), a.Lane.Name}, []string{"a c", "exclusive: b, c", "clerk"})
	equal(t, a.Form, []xpdl.FormField{{ID: "x", Mode: xpdl.In}, {ID: "y", Mode: xpdl.InOut, Required: true}})
	equal(t, *a.Bounds, xpdl.Bounds{Point: xpdl.Point{X: 30, Y: 40.5}, InLane: true})
}

func TestSharkToolAgents(t *testing.T) {
	const agent = "org.enhydra.shark.toolagent."
	tool := func(id string, args ...string) string { return `<Tool Id="` + id + `">` + actuals(args...) + `</Tool>` }
	p := model{
		namespace: v1,
		inPackage: `<Applications><Application Id="sum">` + extended("ToolAgentClass", agent+"BshToolAgent") + extended("Script", "c = a;&#10;c++;") +
			`</Application><Application Id="soap"><FormalParameters><FormalParameter Id="op"/><FormalParameter Id="sku"/></FormalParameters>` +
			extended("ToolAgentClass", agent+"SOAPToolAgent") + extended("AppName", "erp.wsdl") + `</Application></Applications>`,
		activities: act("a", `<Implementation>`+tool("sum", "n")+tool("soap", `"Reserve(Soap)"`, "item")+tool("soap", "chosen", "item")+`</Implementation>`),
	}.parse(t, "warning dynamic-operation")
	calls := p.Activities[0].Calls
	equal(t, []string{calls[0].Script.Text, calls[0].Script.Language}, []string{"c = a;\nc++;", "text/java"})
	equal(t, []string{operation(calls[1].Operation), calls[1].Parameters[0].ID, calls[1].Arguments[0].Value.Text, operation(calls[2].Operation)},
		[]string{"erp.wsdl||Soap|Reserve", "sku", "item", ""})
}

func TestJogetAndCMDBuild(t *testing.T) {
	call := `<Implementation><Tool Id="default_application"/></Implementation>`
	model{
		namespace: v1, inPackage: extended("EDITING_TOOL", "Workflow Designer 5") + `<Applications><Application Id="default_application"/></Applications>`,
		activities: act("a", call) + act("b", call),
	}.parse(t, "info vendor-hook")

	p := model{
		inPackage: `<TypeDeclarations><TypeDeclaration Id="Cards"><ExternalReference location="org.acme.Card&lt;&gt;"/></TypeDeclaration></TypeDeclarations>`,
		inProcess: extended("cmdbuildBindToClass", "Ticket"), activities: act("a", extended("openNote", "")),
	}.parse(t, "info vendor-type")
	equal(t, []string{typeText(p.Package.Type("Cards").Type), manual(p)}, []string{"LIST(ANY)", "a"})
}

func TestBonitaForksJoinsAndHooks(t *testing.T) {
	p := model{
		namespace: v1, vendor: "Bonita Project Team",
		inProcess: field("who", "STRING", extended("PropertyActivity", "")),
		activities: act("a", extended("hook", "com.acme.Hook")) + act("b", deadline("SYNCHR", "1500", "com.acme.Late")) +
			act("c", extended("property", "who"), extended("MultiInstantiation", "", `<Variable>who</Variable><MultiInstantiator>com.acme.All</MultiInstantiator>`)) +
			act("d", restrict(`<Join Type="XOR"/>`)),
		transitions: edges("a>b a>c b>d c>d"),
	}.parse(t, "info local-variable", "warning vendor-hook", "warning vendor-hook")
	late, loop := p.Activities[1].Deadlines[0], p.Activities[2].Loop
	equal(t, []any{exits(p.Activities[0]), p.Activities[3].CancelRest}, []any{"parallel: b, c", true})
	equal(t, []any{late.When.Text, late.Async, loop.MultiInstance, loop.Item}, []any{"PT1.500S", true, true, "who"})
}

func TestBonitaIterationBypassesTheJoinAndTheFork(t *testing.T) {
	p := model{
		namespace: v1, vendor: "Bonita",
		activities:  act("top", restrict(`<Join Type="AND"/>`)) + act("end", extended("Iteration", "again", `<To>top</To>`)) + acts("a b x y"),
		transitions: edges("a>top b>top top>end end>x end>y"),
	}.parse(t)
	top, end, join, fork := p.Activities[0], p.Activities[1], p.Activities[6], p.Activities[7]
	equal(t, []any{top.Join, top.CancelRest, join.Join, exits(join)}, []any{xpdl.Exclusive, false, xpdl.Parallel, ": top"})
	equal(t, []string{exits(end), exits(fork)}, []string{"exclusive: top if again, end~split otherwise", "parallel: x, y"})
	equal(t, p.Written, xpdl.Counts{Activities: 6, Transitions: 5})
}

func TestLabelsAreNeverRunAsConditions(t *testing.T) {
	for vendor, label := range map[string]string{"Bizagi Process Modeler.": "0.7", "Hasso Plattner Institute": "Not approved", "CACI": "Probability == 0.5"} {
		p := model{vendor: vendor, activities: acts("a b c"), transitions: edge("a>b", when("CONDITION", label)) + edge("a>c", when("OTHERWISE", ""))}.
			parse(t, "warning label-condition")
		equal(t, []string{exits(p.Activities[0]), p.Transitions[0].Name}, []string{"inclusive: b, c otherwise", label})
	}
	p := model{vendor: "Bizagi", inProcess: field("ok", "BOOLEAN"), activities: act("a", `<Route/>`) + acts("b"), transitions: edge("a>b", when("CONDITION", "ok"))}.parse(t)
	equal(t, exits(p.Activities[0]), "exclusive: b if ok")
}

func TestBizagiLinksAndLanes(t *testing.T) {
	at := func(y, height string) string {
		return `<NodeGraphicsInfos><NodeGraphicsInfo Width="100" Height="` + height + `"><Coordinates XCoordinate="0" YCoordinate="` + y + `"/></NodeGraphicsInfo></NodeGraphicsInfos>`
	}
	link := func(name string) string {
		return event(`<IntermediateEvent Trigger="Link"><TriggerResultLink Name="` + name + `"/></IntermediateEvent>`)
	}
	p := model{
		vendor:     "BizAgi",
		inPackage:  `<Pools><Pool Process="p"><Lanes><Lane Id="top">` + at("0", "100") + `</Lane><Lane Id="low">` + at("100", "100") + `</Lane></Lanes>` + at("500", "200") + `</Pool></Pools>`,
		activities: act("a", at("620,5", "40")) + act("out", link("Go_x0020_on")) + act("in", link("Go on")) + acts("b"), transitions: edges("a>out in>b"),
	}.parse(t)
	equal(t, []string{p.Activities[1].Trigger(xpdl.LinkTrigger).Activity.ID, ids(p.Starts), p.Activities[0].Lane.ID}, []string{"in", "a", "low"})
}

func TestFieldsWithGeneratedIDsGoByName(t *testing.T) {
	for vendor, id := range map[string]string{"TIBCO": "_0123456789abcdefghij-K", "Bizagi": "01234567-89ab-cdef-0123-456789abcdef", "": "3"} {
		p := model{vendor: vendor, inProcess: `<DataFields><DataField Id="` + id + `" Name="Total"/><DataField Id="n"/></DataFields>`}.parse(t)
		equal(t, []string{p.Field("Total").ID, p.Field("n").ID}, []string{"Total", "n"})
	}
}

func TestOryxTimer(t *testing.T) {
	p := model{activities: act("oryx_1", event(`<IntermediateEvent Trigger="Timer"><TriggerTimer TimerDate="2031-04-05"/></IntermediateEvent>`))}.parse(t)
	equal(t, p.Activities[0].Trigger(xpdl.TimerTrigger).Time.Text, "2031-04-05")
}

func TestShapesAreMeasuredFromOneCorner(t *testing.T) {
	const shape = `<NodeGraphicsInfos><NodeGraphicsInfo LaneId="l" Width="40" Height="20"><Coordinates XCoordinate="100" YCoordinate="50"/></NodeGraphicsInfo></NodeGraphicsInfos>`
	for vendor, want := range map[string]xpdl.Bounds{
		"":      {Point: xpdl.Point{X: 100, Y: 50}, Width: 40, Height: 20},
		"Oryx":  {Point: xpdl.Point{X: 200, Y: 100}, Width: 40, Height: 20},
		"TIBCO": {Point: xpdl.Point{X: 80, Y: 40}, Width: 40, Height: 20, InLane: true},
	} {
		m := model{vendor: vendor, inPackage: `<Pools><Pool Process="p"><Lanes><Lane Id="l"/></Lanes>` + shape + `</Pool></Pools>`, activities: act("a", shape)}
		equal(t, *m.parse(t).Activities[0].Bounds, want)
	}
}

func TestBPMEngineExpressions(t *testing.T) {
	p := model{
		vendor: "BPM::Engine", inProcess: field("s", "STRING", `<InitialValue>'x'</InitialValue>`),
		activities: acts("a b"), transitions: edge("a>b", when("CONDITION", `attribute('s').search('B') || attribute("n") == 1`)),
	}.parse(t)
	equal(t, []any{exits(p.Activities[0]), p.Field("s").Literal}, []any{": b if s.includes('B') || n == 1", false})
}

func TestOFBiz(t *testing.T) {
	pkg, findings, err := xpdl.Parse("m.xpdl", []byte(`<!DOCTYPE Package SYSTEM "absent.dtd"><Package><PackageHeader><Vendor>OFBiz.org</Vendor></PackageHeader>
		<WorkflowProcesses><WorkflowProcess Id="p"><Activities>`+
		act("a", `<Implementation><Tool Id="t" Type="PROCEDURE">`+extended("serviceName", "ship")+`</Tool></Implementation>`)+acts("spare")+
		`</Activities></WorkflowProcess></WorkflowProcesses></Package>`))
	if err != nil {
		t.Fatal(err)
	}
	wantFindings(t, findings)
	p := pkg.Processes[0]
	equal(t, []string{pkg.Version, ids(p.Starts), p.Activities[0].Calls[0].Application.Native}, []string{"0.03", "a", "OFBiz service ship"})
}

func TestWfMCSystemActivity(t *testing.T) {
	p := model{
		namespace: v20,
		activities: act("a", extended("SystemActivity", "Email"), extended("Coordinates", "", `<x:Coordinates xpos="3" ypos="4"/>`)) +
			act("b", `<Implementation><SubFlow xmlns="`+v1+`" Id="p"/></Implementation>`),
	}.parse(t, "warning vendor-hook")
	equal(t, []any{p.Activities[0].Bounds.Point, p.Activities[1].Subflow.Process.ID}, []any{xpdl.Point{X: 3, Y: 4}, "p"})
}

func TestTIBCO(t *testing.T) {
	p := model{
		vendor: "TIBCO", inProcess: field("n", "INTEGER", `<x:InitialValues><x:Value>4</x:Value></x:InitialValues>`),
		activities: `<Activity Id="s" Name="NewClaim" x:DisplayName="New claim">` + event(`<StartEvent Trigger="Message"><TriggerResultMessage>
			<WebServiceOperation OperationName=""/><x:PortTypeOperation OperationName="Open"><x:ExternalReference location="claim.wsdl"/></x:PortTypeOperation>
			</TriggerResultMessage></StartEvent>`) + `</Activity>` +
			act("a", task(`<TaskScript><Script ScriptGrammar="JavaScript">data.a.data.b = "data.x" + pkg.com_acme.Status.OPEN + f().data.y;</Script></TaskScript>`)) +
			act("b", `<Implementation><SubFlow Id="p"><x:InputMappings><x:DataMappings><DataMapping Formal="k"><Actual>data.n</Actual></DataMapping>
			</x:DataMappings></x:InputMappings></SubFlow></Implementation>`),
	}.parse(t)
	start, script := p.Activities[0], p.Activities[1].Script
	equal(t, []string{start.Name, operation(start.Trigger(xpdl.MessageTrigger).Operation), p.Field("n").Initial.Text}, []string{"New claim", "claim.wsdl|||Open", "4"})
	equal(t, []string{script.Text, script.Language}, []string{`a.data.b = "data.x" + "OPEN" + f().data.y;`, "javascript"})
	equal(t, arguments(p.Activities[2].Subflow.Arguments), []string{"k<-n"})
}

func carnot(element, attributes, inner string) string {
	return extended("CarnotExt", "", `<`+element+` xmlns="http://www.carnot.ag/xpdl/3.1" `+attributes+`>`+inner+`</`+element+`>`)
}

func carnotAttribute(name, value string) string {
	return `<Attributes><Attribute Name="carnot:engine:` + name + `" Value="` + value + `"/></Attributes>`
}

func handler(id, kind, inner string) string {
	return `<EventHandlers><EventHandler Id="` + id + `" Type="` + kind + `">` + inner + `</EventHandler></EventHandlers>`
}

func action(kind, inner string) string {
	return `<EventActions><EventAction Type="` + kind + `">` + inner + `</EventAction></EventActions>`
}

func TestStardustBoundaries(t *testing.T) {
	on := func(id string) string { return when("CONDITION", "ON_BOUNDARY_EVENT("+id+")") }
	p := model{
		activities: act("a", `<FinishMode><Manual/></FinishMode>`, carnot("Activity", "",
			handler("npe", "exception", action("abortActivity", "")+carnotAttribute("exceptionName", "com.acme.Oops"))+
				handler("any", "exception", carnotAttribute("exceptionName", "java.lang.Exception"))+
				handler("late", "timer", carnotAttribute("period", "000:00:002:10:00:00")+carnotAttribute("event:boundaryEventType", "Non-interrupting"))+
				handler("up", "escalation", "")+handler("mail", "statechange", action("mail", "")))) + acts("b c d e f"),
		transitions: edge("a>b", when("CONDITION", "true")) + edge("a>c", on("npe")) + edge("a>d", on("any")) + edge("a>e", on("late")) + edge("a>f", on("up")),
	}.parse(t, "warning vendor-hook")
	a := p.Activities[0]
	equal(t, []string{exits(a), manual(p), ids(p.Starts)}, []string{": b, c on:com.acme.Oops, d on others, e on:late", "", "a"})
	equal(t, []any{a.Deadlines[0].When.Text, a.Deadlines[0].Async}, []any{"P0Y0M2DT10H0M0S", true})
	equal(t, []string{exits(a.Boundaries[0]), a.Boundaries[0].Trigger(xpdl.EscalationTrigger).Name}, []string{": f", "up"})
}

func TestStardustEventsDataAndServices(t *testing.T) {
	p := model{
		inPackage: field("PROCESS_ID", "INTEGER", carnot("DataField", `IsPredefined="true"`, "")) +
			field("n", "INTEGER", carnot("DataField", "", carnotAttribute("defaultValue", "5"))) +
			`<Applications><Application Id="ws">` + carnot("Application", `Type="webservice"`, carnotAttribute("wsdlUrl", "erp.wsdl")+
			carnotAttribute("wsServiceName", "{urn:erp}Stock")+carnotAttribute("wsOperationName", "Reserve")) + `</Application></Applications>`,
		activities: act("wait", carnot("Activity", `IsHibernatedOnCreation="true"`, handler("go", "signal", action("completeActivity", "")))) +
			act("each", `<Implementation><SubFlow Id="p"/></Implementation><Loop LoopType="MultiInstance"><LoopMultiInstance>
				<x:LoopDataRef><x:InputItemRef>processInterface:line</x:InputItemRef></x:LoopDataRef></LoopMultiInstance></Loop>`,
				carnot("Activity", "", `<DataFlows><DataFlow Direction="IN" Context="processInterface"><DataRef Id="order" Expression="all/lines"/>
				<AccessPointRef Id="line"/></DataFlow></DataFlows>`)) +
			act("fail", carnot("Activity", "", handler("h", "statechange", action("throwError", carnotAttribute("errorCode", "E1"))))),
		transitions: edges("wait>each each>fail"),
	}.parse(t)
	wait, each, fail := p.Activities[0], p.Activities[1], p.Activities[2]
	equal(t, []any{wait.Trigger(xpdl.SignalTrigger).Name, wait.Manual, fail.Kind, fail.Trigger(xpdl.ErrorTrigger).Name}, []any{"go", false, xpdl.EndEvent, "E1"})
	equal(t, append(arguments(each.Subflow.Arguments), each.Loop.Over.Text, each.Loop.Item), []string{"line<-line", "order.all.lines", "line"})
	equal(t, []any{len(p.Data()), p.Field("n").Initial.Text, operation(p.Application("ws").Operation)}, []any{1, "5", "erp.wsdl|Stock||Reserve"})
}

func TestTIBCOKeepsATimersTimeInItsDeadline(t *testing.T) {
	timer := event(`<IntermediateEvent Trigger="Timer" Target="a"><TriggerTimer x:ContinueOnTimeout="true"/></IntermediateEvent>`)
	period := `<Deadline><DeadlineDuration ScriptGrammar="ConstantPeriod"><x:ConstantPeriod Days="2" Minutes="30"/></DeadlineDuration></Deadline>`
	late := model{vendor: "TIBCO", activities: act("a") + act("late", timer, period)}.parse(t).Activities[1]
	equal(t, []any{late.Trigger(xpdl.TimerTrigger).Time.Text, late.Event.Interrupting, len(late.Deadlines)}, []any{"2 days 30 minutes", false, 0})
}

func TestJogetHashVariablesBecomeNames(t *testing.T) {
	p := model{
		namespace: v1, vendor: "Joget", activities: acts("a b"),
		transitions: edge("a>b", when("CONDITION", `#variable.n# == #form.order.n# + "#form.kept#"`)),
	}.parse(t)
	equal(t, p.Transitions[0].Condition.Text, `n == form.order.n + "#form.kept#"`)
}

func TestBonitaComparisonIsAnEquation(t *testing.T) {
	p := model{namespace: v1, vendor: "Bonita", activities: acts("a b"), transitions: edge("a>b", when("CONDITION", `verdict.compareTo("ok") == 0`))}.parse(t)
	equal(t, p.Transitions[0].Condition.Text, `verdict.equals("ok")`)
}
