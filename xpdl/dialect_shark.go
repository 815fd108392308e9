package xpdl

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"castile/finding"
)

// shark is the Enhydra Shark engine and its editor, JaWE, later sold as Together Workflow Editor.
var shark = &dialect{
	name:    "shark",
	vendors: []string{"together", "enhydra", "shark"},
	marks:   []string{"JaWE", "MadeBy=JaWE", "StartOfWorkflow", "ToolAgentClass"},
	adapt:   []func(*reader){sharkMarkers, sharkSplits, sharkForms, sharkToolAgents, jaweLanes, jaweBendPoints},
	link:    []func(*reader){sharkManualSteps, sharkSOAPCalls},
	cosmetic: regexp.MustCompile(`^(TRANSIENT|DELETE_FINISHED|CREATE_ASSIGNMENTS|CHECK_FOR_|REDIRECT_AFTER|XFORMS_FILE|` +
		`USE_PROCESS_CONTEXT_ONLY|DYNAMIC_VARIABLE_HANDLING|ALLOW_UNDEFINED_VARIABLES|CHOOSE_NEXT_PERFORMER|PBUILDER_)`),
	performerRules: regexp.MustCompile(`^((DoNot)?AssignToPerformerOfActivity|ReassignToOriginalPerformer|MANAGER_OF_PREVIOUS|ASSIGNMENT_MANAGER_PLUGIN)$`),
}

// sharkMarkers reads the start and end bubbles, which XPDL 1.0 had no element for.
func sharkMarkers(r *reader) {
	for _, p := range r.pkg.Processes {
		n := r.node(&p.Element)
		flows, sets := map[*Flow]map[string]*Activity{}, byID(p.Sets)
		for _, flow := range p.Flows() {
			flows[flow] = byID(flow.Activities)
		}
		started := map[*Activity]bool{}
		mark := func(flow *Flow, id string, marker *node) {
			a := flows[flow][id]
			switch {
			case a == nil: // a bubble that is connected to nothing
			case !strings.Contains(strings.ToUpper(marker.attr("Name")), "START"):
				a.Ends = true
			case !started[a]:
				started[a], flow.Starts = true, append(flow.Starts, a)
			}
		}
		for _, m := range n.extended("StartOfWorkflow", "EndOfWorkflow") {
			mark(&p.Flow, secondItem(m.value()), m)
		}
		for _, m := range n.extended("JaWE_GRAPH_START_OF_WORKFLOW", "JaWE_GRAPH_END_OF_WORKFLOW") {
			mark(&p.Flow, jaweProperty(m.value(), "CONNECTING_ACTIVITY_ID"), m)
		}
		for _, m := range n.extended("JaWE_GRAPH_START_OF_BLOCK", "JaWE_GRAPH_END_OF_BLOCK") {
			if set := sets[jaweProperty(m.value(), "ACTIVITY_SET_ID")]; set != nil {
				mark(&set.Flow, jaweProperty(m.value(), "CONNECTING_ACTIVITY_ID"), m)
			}
		}
		for a := range p.activities() {
			block := r.node(&a.Element)
			for _, m := range block.extended("StartOfBlock", "EndOfBlock") {
				if set := sets[block.child("BlockActivity").attr("BlockId", "ActivitySetId")]; set != nil {
					mark(&set.Flow, secondItem(m.value()), m)
				}
			}
		}
	}
}

// secondItem reads "participant;activity;x;y;routing".
func secondItem(list string) string {
	_, rest, _ := strings.Cut(list, ";")
	item, _, _ := strings.Cut(rest, ";")
	return strings.TrimSpace(item)
}

// jaweProperty reads one of "NAME=value,NAME=value".
func jaweProperty(list, name string) string {
	for pair := range strings.SplitSeq(list, ",") {
		if value, ok := strings.CutPrefix(strings.TrimSpace(pair), name+"="); ok {
			return value
		}
	}
	return ""
}

// sharkSplits applies Shark's default for XPDL 1.0: with no Split, one exit is taken.
func sharkSplits(r *reader) {
	for _, a := range r.pkg.activities() {
		if !r.bpmn() && a.Split == Uncontrolled && len(a.normalExits()) > 1 {
			a.Split = Exclusive
		}
	}
}

func sharkForms(r *reader) {
	for _, a := range r.pkg.activities() {
		for _, n := range r.node(&a.Element).extended("VariableToProcess_VIEW", "VariableToProcess_UPDATE", "VariableToProcess_UPDATEREQUIRED") {
			field := FormField{ID: n.value(), Mode: InOut, Required: n.has("Name", "VariableToProcess_UPDATEREQUIRED")}
			if n.has("Name", "VariableToProcess_VIEW") {
				field.Mode = In
			}
			a.Form = append(a.Form, field)
		}
	}
}

var scriptAgents = map[string]string{"JavaScriptToolAgent": "text/javascript", "BshToolAgent": "text/java"}

// toolAgent returns the unqualified class that runs an application. A scheduler agent stands in for its proxy.
func toolAgent(app *Application) string {
	class := cmp.Or(app.Attributes.Get("ToolAgentClassProxy"), app.Attributes.Get("ToolAgentClass"))
	return class[strings.LastIndex(class, ".")+1:]
}

func sharkToolAgents(r *reader) {
	for _, app := range r.pkg.applications() {
		n := r.node(&app.Element)
		n.extended("ToolAgentClass", "ToolAgentClassProxy", "AppMode")
		agent, name, script := toolAgent(app), n.setting("AppName").value(), n.setting("Script")
		switch language := scriptAgents[agent]; {
		case language != "" && script.value() != "":
			app.Script = Expr{Text: script.value(), Language: language, Pos: script.pos}
		case agent != "":
			app.Native = strings.TrimSpace(agent + " " + name)
		}
	}
}

// sharkManualSteps follows Shark in handing every step with no implementation to a person, whatever its modes.
func sharkManualSteps(r *reader) {
	for p, a := range r.pkg.activities() {
		if a.Kind == NoTask && !p.isAutomatic(a) {
			a.Manual = true
		}
	}
}

var quotedOperation = regexp.MustCompile(`^["']([\w.-]+)(?:\(([\w.-]+)\))?["']$`)

// sharkSOAPCalls binds the SOAP tool agent, whose first parameter is "operation" or "operation(port)".
func sharkSOAPCalls(r *reader) {
	for p, a := range r.pkg.activities() {
		for _, call := range a.Calls {
			if call.Application == nil || toolAgent(call.Application) != "SOAPToolAgent" || len(call.Arguments) == 0 || call.Operation != nil {
				continue
			}
			first := call.Arguments[0].Value.Text
			m := quotedOperation.FindStringSubmatch(first)
			if m == nil {
				r.findings.Add(finding.Warning, "dynamic-operation", call.Pos,
					"%q chooses its SOAP operation at run time, from %s; bind %s to one operation in castile.yaml", a.Label(), first, key(p, &a.Element))
				continue
			}
			call.Operation = &Operation{Location: call.Application.Attributes.Get("AppName"), Name: m[1], Port: m[2], Pos: call.Application.Pos}
			call.Arguments, call.Parameters = call.Arguments[1:], call.Parameters[min(1, len(call.Parameters)):]
		}
	}
}

// jaweLanes makes a pool for each XPDL 1.0 process, with the lane that JaWE shows for each participant.
func jaweLanes(r *reader) {
	if r.bpmn() {
		return
	}
	for _, p := range r.pkg.Processes {
		n := r.node(&p.Element)
		pool := &Pool{
			Element:  Element{ID: p.ID + "~pool", Name: p.Label(), Pos: p.Pos},
			Process:  p,
			Vertical: strings.EqualFold(n.setting("JaWE_GRAPH_WORKFLOW_PARTICIPANT_ORIENTATION").value(), "VERTICAL"),
		}
		lanes := map[string]*Lane{}
		for a := range p.activities() {
			activity := r.node(&a.Element)
			if at, ok := pointOf(activity.setting("JaWE_GRAPH_OFFSET").value(), ","); ok {
				a.Bounds = &Bounds{Point: at}
			}
			id := activity.setting("JaWE_GRAPH_PARTICIPANT_ID", "ParticipantID").value()
			if id == "" {
				continue
			}
			if lanes[id] == nil {
				lanes[id] = &Lane{Element: Element{ID: id, Name: jaweLaneName(p, id), Pos: a.Pos}}
				pool.Lanes = append(pool.Lanes, lanes[id])
			}
			if a.Lane = lanes[id]; a.Bounds != nil {
				a.Bounds.InLane = true
			}
		}
		order := map[string]int{}
		for i, id := range strings.Split(n.setting("JaWE_GRAPH_WORKFLOW_PARTICIPANT_ORDER", "ParticipantVisualOrder").value(), ";") {
			order[id] = i
		}
		slices.SortStableFunc(pool.Lanes, func(a, b *Lane) int { return order[a.ID] - order[b.ID] })
		if len(pool.Lanes) > 0 {
			r.pkg.Pools = append(r.pkg.Pools, pool)
		}
	}
}

func jaweLaneName(p *Process, id string) string {
	if participant := p.Participant(id); participant != nil {
		return participant.Label()
	}
	if id == "FreeTextExpressionParticipant" {
		return ""
	}
	return id
}

func jaweBendPoints(r *reader) {
	for _, a := range r.pkg.activities() {
		for _, t := range a.Out {
			n := r.node(&t.Element)
			t.addPoints(";", each(n.extended("BreakPoint"), (*node).value)...)
			t.addPoints(",", strings.Split(n.setting("JaWE_GRAPH_BREAK_POINTS").value(), "-")...)
		}
	}
}

func (t *Transition) addPoints(separator string, texts ...string) {
	for _, text := range texts {
		if p, ok := pointOf(text, separator); ok {
			t.Points = append(t.Points, p)
		}
	}
}
