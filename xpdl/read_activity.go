package xpdl

import (
	"cmp"
	"slices"
	"strings"

	"castile/finding"
)

func (r *reader) readActivity(n *node) *Activity {
	a := &Activity{
		Kind:            NoTask,
		ManualStart:     isManual(n, "StartMode"),
		ManualFinish:    isManual(n, "FinishMode"),
		Performers:      readPerformers(n),
		Priority:        n.child("Priority").text(),
		Limit:           r.expr(n.child("Limit")),
		Fields:          r.readFields(n),
		Assignments:     r.readAssignments(n),
		Loop:            r.readLoop(n.child("Loop")),
		Deadlines:       r.readDeadlines(n),
		Transaction:     n.child("Transaction").attr("TransactionId", "TransactionMethod") != "" || n.flag("IsATransaction"),
		StartQuantity:   r.quantity(n, "StartQuantity"),
		ForCompensation: n.flag("IsForCompensation"),
	}
	r.element(&a.Element, n)
	r.place(a, n)

	r.readImplementation(a, n.child("Implementation"))
	if n.child("BlockActivity") != nil {
		a.Kind = Block
	} else if event := n.child("Event").child("StartEvent", "IntermediateEvent", "EndEvent"); event != nil {
		r.readEvent(a, event)
	} else if n.child("Route") != nil {
		a.Kind = Route
	}
	a.Manual = a.Kind == UserTask || a.Kind == ManualTask || a.isTask() && (a.ManualStart || a.ManualFinish)
	return a
}

// isTask reports whether the activity is work of its own, and not routing, an event or a container.
func (a *Activity) isTask() bool {
	return a.Event == nil && a.Kind != Route && a.Kind != Block && a.Kind != SubflowTask
}

// isManual reads a start or finish mode, which is an element in XPDL 1.0 and an attribute later.
func isManual(n *node, mode string) bool {
	return n.child(mode).settle().child("Manual") != nil || n.has(mode, "Manual")
}

func readPerformers(n *node) []string {
	performers := each(append(n.list("Performers", "Performer"), n.all("Performer")...), (*node).text)
	return slices.DeleteFunc(performers, func(id string) bool { return id == "" })
}

func (r *reader) readImplementation(a *Activity, n *node) {
	if n == nil {
		return
	}
	n.all("No", "Reference", "GlobalActivityReference")
	if a.Calls = each(n.all("Tool"), r.readCall); len(a.Calls) > 0 {
		a.Kind = ApplicationTask
	}
	if call := n.child("SubFlow"); call != nil {
		a.Kind, a.Subflow = SubflowTask, &Subflow{
			ID: call.attr("Id"), PackageRef: call.attr("PackageRef"), Pos: call.pos,
			Async:         r.isAsync(call),
			Arguments:     r.readArguments(call),
			InstanceField: call.attr("InstanceDataField"),
		}
		if call.attr("StartActivityId", "StartActivitySetId") != "" {
			r.findings.Add(finding.Warning, "unsupported", call.pos,
				"the subflow begins at its own start, not at the activity named here; move that part into a process of its own")
		}
	}
	task := n.child("Task")
	r.readTask(a, task)
	// Work of a kind that nobody here knows must wait for a binding, not pass as done.
	if a.Kind == NoTask && (hasUnread(n) || hasUnread(task)) {
		a.Kind = ServiceTask
	}
}

func hasUnread(n *node) bool {
	return n != nil && slices.ContainsFunc(n.children, func(child *node) bool { return !child.read && !isCosmetic(child) })
}

func (r *reader) isAsync(n *node) bool {
	return choose(r, n, "Execution", map[string]bool{"SYNCHR": false, "ASYNCHR": true}, false)
}

func (r *reader) readTask(a *Activity, task *node) {
	n := task.child("TaskApplication", "TaskService", "TaskScript", "TaskBusinessRule", "TaskUser", "TaskManual",
		"TaskSend", "TaskReceive", "TaskReference")
	switch {
	case n.is("TaskApplication"):
		a.Kind, a.Calls = ApplicationTask, []*Call{r.readCall(n)}
	case n.is("TaskService"):
		a.Kind = ServiceTask
	case n.is("TaskScript"):
		a.Kind, a.Script = ScriptTask, r.expr(n.child("Script"))
		a.Script.Language = cmp.Or(scriptLanguage(n), a.Script.Language)
	case n.is("TaskBusinessRule"):
		a.Kind = RuleTask
	case n.is("TaskUser"):
		a.Kind = UserTask
	case n.is("TaskManual"):
		a.Kind = ManualTask
	case n.is("TaskSend"):
		a.Kind = SendTask
	case n.is("TaskReceive"):
		a.Kind, a.Instantiate = ReceiveTask, n.flag("Instantiate")
	}
	a.Performers = append(a.Performers, readPerformers(n)...)
	a.Operation = r.readOperation(n)
	a.Request, a.Reply = r.readMessage(n.child("MessageIn", "Message")), r.readMessage(n.child("MessageOut"))
	for _, c := range n.all("WebServiceFaultCatch") {
		a.FaultCatches = append(a.FaultCatches, FaultCatch{Name: c.attr("FaultName"), Pos: c.pos, Message: r.readMessage(c.child("Message"))})
	}
}

// taskNode returns the element within an activity's Task that says what kind it is.
func taskNode(activity *node) *node {
	return activity.child("Implementation").child("Task").child("TaskService", "TaskSend", "TaskReceive", "TaskUser")
}

func (r *reader) readCall(n *node) *Call {
	var e Element
	r.element(&e, n)
	return &Call{ID: e.ID, PackageRef: n.attr("PackageRef"), Pos: n.pos, Arguments: r.readArguments(n), Attributes: e.Attributes}
}

var loopFlows = map[string]LoopFlow{"ALL": FlowAll, "NONE": FlowEach, "ONE": FlowOne, "COMPLEX": FlowComplex}

func (r *reader) readLoop(n *node) *Loop {
	standard, multi := n.child("LoopStandard"), n.child("LoopMultiInstance")
	switch {
	case n == nil || n.has("LoopType", "None"):
		n.settle()
		return nil
	case n.has("LoopType", "MultiInstance") || multi != nil && standard == nil:
		standard.settle()
		return &Loop{
			Pos: n.pos, MultiInstance: true,
			Over:       r.exprOrAttr(multi, "MI_Condition"),
			Sequential: choose(r, multi, "MI_Ordering", map[string]bool{"PARALLEL": false, "SEQUENTIAL": true}, false),
			Flow:       choose(r, multi, "MI_FlowCondition", loopFlows, FlowAll),
			Until:      r.exprOrAttr(multi, "ComplexMI_FlowCondition"),
		}
	case n.has("LoopType", "Standard") || standard != nil:
		multi.settle()
		return &Loop{
			Pos:        n.pos,
			Condition:  r.exprOrAttr(standard, "LoopCondition"),
			TestBefore: choose(r, standard, "TestTime", map[string]bool{"AFTER": false, "BEFORE": true}, false),
			Maximum:    r.number(standard, "LoopMaximum", standard.attr("LoopMaximum")),
		}
	}
	return nil
}

func (r *reader) readDeadlines(owner *node) []Deadline {
	var deadlines []Deadline
	for _, n := range append(owner.all("Deadline"), owner.list("Deadlines", "Deadline")...) {
		d := Deadline{
			Pos:       n.pos,
			When:      r.duration(n.child("DeadlineDuration", "DeadlineCondition")),
			Exception: n.child("ExceptionName").text(),
			Async:     r.isAsync(n),
		}
		if d.When.Text != "" || d.Exception != "" {
			deadlines = append(deadlines, d)
		}
	}
	return deadlines
}

// duration reads a time that is text, or TIBCO's ConstantPeriod.
func (r *reader) duration(n *node) Expr {
	period := n.vendor("ConstantPeriod")
	if period == nil {
		return r.expr(n)
	}
	var parts []string
	for _, unit := range []string{"years", "months", "weeks", "days", "hours", "minutes", "seconds"} {
		if count := period.attr(unit); count != "" {
			parts = append(parts, count+" "+unit)
		}
	}
	return r.exprAt(n, strings.Join(parts, " "))
}

// copyReferencedTasks makes each Reference, TaskReference and GlobalActivityReference do what its target does.
func (r *reader) copyReferencedTasks(globals []*Activity) {
	inPackage := byID(globals)
	for _, p := range r.pkg.Processes {
		for a := range p.activities() {
			inPackage[a.ID] = cmp.Or(inPackage[a.ID], a)
		}
	}
	const inProgress, done = 1, 2
	state := map[*Activity]int{}
	var follow func(a *Activity, near map[string]*Activity)
	follow = func(a *Activity, near map[string]*Activity) {
		implementation := r.node(&a.Element).child("Implementation")
		ref := cmp.Or(implementation.child("Reference", "GlobalActivityReference"), implementation.child("Task").child("TaskReference"))
		if ref == nil || state[a] != 0 {
			return
		}
		state[a] = inProgress
		defer func() { state[a] = done }()
		id := ref.attr("ActivityId", "GlobalActivityId", "TaskRef")
		target := cmp.Or(near[id], inPackage[id])
		if target == nil || state[target] == inProgress || !target.isTask() && target.Kind != SubflowTask {
			a.Kind = ServiceTask
			r.findings.Add(finding.Warning, "unknown-activity", ref.pos,
				"%q refers to %q, which is no task of this package; correct the reference, or bind the step in castile.yaml", a.Label(), id)
			return
		}
		follow(target, near)
		a.Kind, a.Manual, a.Calls, a.Script, a.Subflow = target.Kind, target.Manual, target.Calls, target.Script, target.Subflow
		a.Operation, a.Request, a.Reply = target.Operation, target.Request, target.Reply
		if len(a.Performers) == 0 {
			a.Performers = target.Performers
		}
	}
	for _, p := range r.pkg.Processes {
		near := byID(slices.Collect(p.activities()))
		for a := range p.activities() {
			follow(a, near)
		}
	}
}
