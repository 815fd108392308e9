package sketch

import (
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"castile/engine/model"
)

var gateways = map[string]string{"xor": "Exclusive", "and": "Parallel", "or": "Inclusive"}

// activity writes what XPDL can say into the activity, and the rest into a binding for it.
func (b *builder) activity(id string, o *options) {
	f := b.flow()
	if f.declared[id] {
		fail("%s is declared twice", id)
	}
	f.declared[id] = true
	a, binding := f.mention(id), b.newBinding(b.process.SelectAttrValue("Id", "")+"/"+id)
	if name := o.text("name"); name != "" {
		a.CreateAttr("Name", name)
	}
	kind := o.shift()
	b.work(a, kind, o, binding)
	if performer := o.text("performer"); performer != "" {
		b.performer(a, performer)
	}
	loop(a, o)
	deadlines(a, o.all("deadline"), "SYNCHR")
	deadlines(a, o.all("reminder"), "ASYNCHR")
	for _, side := range []string{"Join", "Split"} {
		if gateway, given := o.take(strings.ToLower(side)); given {
			if gateways[gateway] == "" {
				fail("%q is not xor, and or or", gateway)
			}
			add(a, "TransitionRestrictions/TransitionRestriction/"+side, "Type", gateways[gateway])
		}
	}
	assignments(a, o.text("before"), "Start")
	assignments(a, o.text("after"), "End")
	if handler := o.text("undo"); handler != "" {
		b.compensation(f, id, handler)
	}
	if kind.key == "tool" {
		tools(a, o)
	}
	b.finishBinding(binding, o)
}

// work writes what an activity does.
func (b *builder) work(a *etree.Element, kind option, o *options, binding *model.Binding) {
	const task = "Implementation/Task/"
	id := a.SelectAttrValue("Id", "")
	switch kind.key {
	case "task":
		add(a, "Implementation/No")
	case "auto":
		add(a, task+"TaskService")
	case "call":
		add(a, task+"TaskService")
		binding.Call = o.shift().key
	case "script":
		add(a, task+"TaskScript/Script").SetText(kind.value)
	case "tool":
		add(a, "Implementation")
	case "human":
		add(a, task+"TaskUser")
	case "send":
		add(a, task+"TaskSend/Message", "Id", id+"-message", "Name", o.shift().key)
	case "receive":
		add(a, task+"TaskReceive/Message", "Id", id+"-message", "Name", o.shift().key)
	case "subflow":
		subflow := add(a, "Implementation/SubFlow", "Id", o.shift().key, "InstanceDataField", o.text("instance"))
		if o.flag("async") {
			subflow.CreateAttr("Execution", "ASYNCHR")
		}
		actualParameters(subflow, o.text("args"))
	case "block", "transaction", "handler":
		if kind.key == "transaction" {
			a.CreateAttr("IsATransaction", "true")
		}
		add(a, "BlockActivity", "ActivitySetId", id+"-set")
		set := add(b.process, "ActivitySets/ActivitySet", "Id", id+"-set")
		if kind.key == "handler" {
			set.CreateAttr("TriggeredByEvent", "true")
		}
		if ordering := o.text("adhoc"); ordering != "" {
			set.CreateAttr("AdHoc", "true")
			set.CreateAttr("AdHocOrdering", ordering)
			set.CreateAttr("AdHocCompletionCondition", o.text("complete"))
		}
		b.open(set)
	case "xor", "and", "or":
		add(a, "Route", "GatewayType", gateways[kind.key])
	case "event":
		add(a, "Route", "GatewayType", "Exclusive", "ExclusiveType", "Event")
	case "quorum":
		add(a, "Route", "GatewayType", "Complex")
		binding.Quorum = parsed(&options{kind}, "quorum", strconv.Atoi, 0)
	case "start":
		triggers(add(a, "Event/StartEvent", "Interrupting", strconv.FormatBool(!o.flag("noninterrupting"))), "Trigger", "CATCH", o)
	case "end":
		triggers(add(a, "Event/EndEvent"), "Result", "THROW", o)
	case "catch", "throw":
		triggers(add(a, "Event/IntermediateEvent"), "Trigger", strings.ToUpper(kind.key), o)
	case "on":
		event := add(a, "Event/IntermediateEvent", "IsAttached", "true", "Target", o.shift().key)
		event.CreateAttr("Interrupting", strconv.FormatBool(!o.flag("noninterrupting")))
		triggers(event, "Trigger", "CATCH", o)
	default:
		fail("%q is no kind of activity", kind.key)
	}
}

// tools takes every option that is left as an application to call.
func tools(a *etree.Element, o *options) {
	several := len(*o) > 1
	for len(*o) > 0 {
		call := o.shift()
		if several { // only XPDL 1.0's element can repeat
			actualParameters(add(a, "Implementation/Tool", "xmlns", "http://www.wfmc.org/2002/XPDL1.0", "Id", call.key), call.value)
		} else {
			actualParameters(add(a, "Implementation/Task/TaskApplication", "Id", call.key), call.value)
		}
	}
}

func (b *builder) performer(a *etree.Element, id string) {
	if !b.participants[id] {
		b.participants[id] = true
		add(add(b.root, "Participants/Participant", "Id", id), "ParticipantType", "Type", "ROLE")
	}
	add(a, "Performers/Performer").SetText(id)
}

// triggerSpellings gives each option's trigger type, its element, and where in that its value goes.
var triggerSpellings = []struct{ option, kind, element, child, attribute string }{
	{"message", "Message", "TriggerResultMessage", "Message", "Name"},
	{"signal", "Signal", "TriggerResultSignal", "", "Name"},
	{"timer", "Timer", "TriggerTimer", "TimeDate", ""},
	{"when", "Conditional", "TriggerConditional", "Expression", ""},
	{"error", "Error", "ResultError", "", "ErrorCode"},
	{"escalation", "Escalation", "TriggerEscalation", "", "EscalationCode"},
	{"cancel", "Cancel", "TriggerResultCancel", "", ""},
	{"compensate", "Compensation", "TriggerResultCompensation", "", "ActivityId"},
	{"terminate", "Terminate", "", "", ""},
	{"link", "Link", "TriggerResultLink", "", "Name"},
}

func triggers(event *etree.Element, attribute, direction string, o *options) {
	kind := "None"
	for _, spelling := range triggerSpellings {
		for _, text := range o.all(spelling.option) {
			if kind == "None" {
				kind = spelling.kind
			} else {
				kind = "Multiple"
			}
			if spelling.element == "" {
				continue
			}
			element := add(event, spelling.element)
			if strings.HasPrefix(spelling.element, "TriggerResult") || spelling.option == "escalation" {
				element.CreateAttr("CatchThrow", direction)
			}
			if spelling.child != "" {
				element = add(element, spelling.child)
			}
			if spelling.attribute == "" {
				element.SetText(text)
			} else if text != "" {
				element.CreateAttr(spelling.attribute, text)
			}
		}
	}
	event.CreateAttr(attribute, kind)
	if kind == "Multiple" {
		wrapper := etree.NewElement(multipleElements[event.Tag])
		for _, trigger := range event.ChildElements() {
			wrapper.AddChild(trigger)
		}
		event.AddChild(wrapper)
	}
}

var multipleElements = map[string]string{
	"StartEvent": "TriggerMultiple", "IntermediateEvent": "TriggerIntermediateMultiple", "EndEvent": "ResultMultiple",
}

func (b *builder) compensation(f *flow, id, handler string) {
	boundary := id + "-undo"
	event := add(f.mention(boundary), "Event/IntermediateEvent", "IsAttached", "true", "Target", id)
	triggers(event, "Trigger", "CATCH", &options{{key: "compensate"}})
	f.mention(handler).CreateAttr("IsForCompensation", "true")
	add(b.root, "Associations/Association", "Id", boundary+"-"+handler, "Source", boundary, "Target", handler, "AssociationDirection", "To")
}

func loop(a *etree.Element, o *options) {
	for key, testTime := range map[string]string{"while": "Before", "repeat": "After"} {
		if condition, given := o.take(key); given {
			standard := add(add(a, "Loop", "LoopType", "Standard"), "LoopStandard", "TestTime", testTime, "LoopMaximum", o.text("max"))
			add(standard, "LoopCondition").SetText(condition)
		}
	}
	// The binding takes the option too, to add what XPDL cannot say.
	for _, option := range *o {
		if option.key == "each" {
			flow := map[string]string{"": "All", "each": "None", "one": "One"}[o.text("flow")]
			condition := o.text("flowif")
			if condition != "" {
				flow = "Complex"
			}
			instances := add(add(a, "Loop", "LoopType", "MultiInstance"), "LoopMultiInstance", "MI_Ordering", "Parallel", "MI_FlowCondition", flow)
			add(instances, "MI_Condition").SetText(option.value)
			if condition != "" {
				add(instances, "ComplexMI_FlowCondition").SetText(condition)
			}
			return
		}
	}
}

func deadlines(a *etree.Element, texts []string, execution string) {
	for _, text := range texts {
		name, when := cut(text, ":")
		deadline := add(a, "Deadline", "Execution", execution)
		add(deadline, "DeadlineDuration").SetText(when)
		add(deadline, "ExceptionName").SetText(name)
	}
}
