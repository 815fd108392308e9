package sketch

import (
	"cmp"
	"slices"
	"strings"

	"github.com/beevik/etree"
)

// add makes the last element of a path, sharing those before it. Attributes come in pairs; empty ones are left out.
func add(parent *etree.Element, path string, attributes ...string) *etree.Element {
	if first, rest, deeper := strings.Cut(path, "/"); deeper {
		container := parent.SelectElement(first)
		if container == nil {
			container = parent.CreateElement(first)
		}
		return add(container, rest, attributes...)
	}
	element := parent.CreateElement(path)
	for pair := range slices.Chunk(attributes, 2) {
		if pair[1] != "" {
			element.CreateAttr(pair[0], pair[1])
		}
	}
	return element
}

func assignments(parent *etree.Element, text, when string) {
	for _, assignment := range split(text, ";") {
		target, value := cut(assignment, "=")
		element := add(parent, "Assignments/Assignment", "AssignTime", when)
		add(element, "Target").SetText(target)
		add(element, "Expression").SetText(value)
	}
}

func actualParameters(parent *etree.Element, text string) {
	for _, actual := range split(text, ",") {
		add(parent, "ActualParameters/ActualParameter").SetText(actual)
	}
}

// schemaOrder is the order of the children that lines can add in any order.
var schemaOrder = map[string][]string{
	"Package":         {"PackageHeader", "Participants", "Applications", "MessageFlows", "Associations", "WorkflowProcesses"},
	"WorkflowProcess": {"ProcessHeader", "FormalParameters", "DataFields", "ActivitySets", "Activities", "Transitions"},
	"Transition":      {"Condition", "Assignments"},
}

func putInSchemaOrder(element *etree.Element) {
	children := element.ChildElements()
	if order := schemaOrder[element.Tag]; order != nil {
		slices.SortFunc(children, func(a, b *etree.Element) int {
			return cmp.Compare(slices.Index(order, a.Tag), slices.Index(order, b.Tag))
		})
		for _, child := range children {
			element.AddChild(child)
		}
	}
	for _, child := range children {
		putInSchemaOrder(child)
	}
}
