package sketch

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"castile/engine/model"
)

// A builder holds the XPDL and settings written so far.
type builder struct {
	line         int
	root         *etree.Element
	process      *etree.Element
	flows        []*flow // the process's, then each open block's
	edges        map[string]int
	settings     model.Settings
	services     services
	participants map[string]bool
}

// A flow is the body of a process or block.
type flow struct {
	element    *etree.Element
	activities map[string]*etree.Element
	declared   map[string]bool
}

// Parse reads a sketch.
func Parse(text string) (s *Sketch, err error) {
	document := etree.NewDocument()
	b := &builder{services: services{}, participants: map[string]bool{}}
	b.root = add(&document.Element, "Package", "xmlns", "http://www.wfmc.org/2009/XPDL2.2", "Id", "sketch")
	add(b.root, "PackageHeader/XPDLVersion").SetText("2.2")
	defer func() {
		if problem := recover(); problem != nil {
			message, ok := problem.(mistake)
			if !ok {
				panic(problem)
			}
			s, err = nil, fmt.Errorf("sketch line %d: %s", b.line, message)
		}
	}()
	for line := range strings.Lines(text) {
		b.line++
		b.read(strings.TrimSpace(line))
	}
	b.requireBlocksClosed()
	b.settings.Services = b.services
	putInSchemaOrder(b.root)
	document.Indent(1)
	data, err := document.WriteToBytes()
	return &Sketch{XPDL: data, Settings: b.settings}, err
}

func (b *builder) read(line string) {
	if line == "" || line[0] == '#' {
		return
	}
	if line == "}" {
		if len(b.flows) < 2 {
			fail("no block is open")
		}
		b.flows = b.flows[:len(b.flows)-1]
		return
	}
	words := split(strings.TrimSuffix(line, "{"), " \t")
	if len(words) == 0 {
		fail("a brace needs a block")
	}
	first, rest := words[0], words[1:]
	if id, declares := strings.CutSuffix(first, ":"); declares {
		b.withOptions(rest, func(o *options) { b.activity(id, o) })
		return
	}
	if len(rest) == 0 || isArrow(rest[0]) || strings.HasSuffix(first, ",") {
		b.chain(words)
		return
	}
	switch first {
	case "process":
		b.withOptions(rest, b.beginProcess)
	case "in", "out", "inout", "data":
		b.field(b.currentProcess(), line)
	case "operation":
		b.withOptions(rest, b.operation)
	case "application":
		b.withOptions(rest, b.application)
	case "bind":
		b.withOptions(rest, b.bind)
	case "condition":
		b.withOptions(rest, b.condition)
	default:
		if len(rest) != 2 || rest[0] != "~>" {
			fail("%q begins no kind of line", first)
		}
		add(b.root, "MessageFlows/MessageFlow", "Id", first+"-to-"+rest[1], "Source", first, "Target", rest[1])
	}
}

func (b *builder) withOptions(words []string, read func(*options)) {
	o := parseOptions(words)
	read(o)
	o.finish()
}

func (b *builder) requireBlocksClosed() {
	if len(b.flows) > 1 {
		fail("a block is not closed")
	}
}

func (b *builder) beginProcess(o *options) {
	b.requireBlocksClosed()
	b.process = add(b.root, "WorkflowProcesses/WorkflowProcess", "Id", o.shift().key)
	add(b.process, "ProcessHeader", "DurationUnit", o.text("unit"))
	b.flows, b.edges = nil, map[string]int{}
	b.open(b.process)
}

func (b *builder) currentProcess() *etree.Element {
	if b.process == nil {
		b.beginProcess(&options{{key: "main"}})
	}
	return b.process
}

func (b *builder) open(element *etree.Element) {
	b.flows = append(b.flows, &flow{element: element, activities: map[string]*etree.Element{}, declared: map[string]bool{}})
}

func (b *builder) flow() *flow {
	b.currentProcess()
	return b.flows[len(b.flows)-1]
}

// mention returns the activity with that id, adding it if it is new.
func (f *flow) mention(id string) *etree.Element {
	if f.activities[id] == nil {
		f.activities[id] = add(f.element, "Activities/Activity", "Id", id)
	}
	return f.activities[id]
}

func isArrow(word string) bool { return word[0] == '-' && strings.HasSuffix(word, "->") }

func (b *builder) chain(words []string) {
	var from, to []string
	var arrow string
	for _, word := range words {
		if isArrow(word) {
			from, to, arrow = to, nil, word
			continue
		}
		for _, id := range split(word, ",") {
			b.flow().mention(id)
			to = append(to, id)
			for _, source := range from {
				b.transition(source, id, strings.TrimPrefix(strings.TrimSuffix(arrow, "->"), "-"))
			}
		}
	}
	if len(to) == 0 {
		fail("the last arrow leads nowhere")
	}
}

func (b *builder) transition(from, to, inscription string) {
	id := from + "-" + to
	if b.edges[id]++; b.edges[id] > 1 {
		id += "-" + strconv.Itoa(b.edges[id])
	}
	t := add(b.flow().element, "Transitions/Transition", "Id", id, "From", from, "To", to)
	condition := func(kind, text string) {
		if element := add(t, "Condition", "Type", kind); text != "" {
			add(element, "Expression").SetText(text)
		}
	}
	for _, word := range split(inscription, ",") {
		switch option := parseOptions([]string{word}).shift(); {
		case word[0] == '"':
			t.CreateAttr("Name", option.value)
		case option.key == "":
			condition("CONDITION", option.value)
		case option.key == "otherwise":
			condition("OTHERWISE", "")
		case option.key == "!otherwise":
			condition("DEFAULTEXCEPTION", "")
		case option.key[0] == '!':
			condition("EXCEPTION", cmp.Or(option.key[1:], option.value))
		case option.key == "set":
			assignments(t, option.value, "")
		case option.key == "id":
			t.CreateAttr("Id", option.value)
		default:
			fail("%q means nothing on an arrow", word)
		}
	}
}
