package xpdl

import (
	"fmt"
	"regexp"
	"strings"

	"castile/finding"
)

// cosmeticElements have no bearing on how a process runs, whoever writes them and wherever.
var cosmeticElements = []string{
	"RedefinableHeader", "ConformanceClass", "Pages", "Icon", "SimulationInformation", "Object", "Description", "Documentation",
	"NodeGraphicsInfos", "ConnectorGraphicsInfos", "PartnerLinkTypes", "Categories",
	"InputSets", "OutputSets", "DataStores", "DataStoreReferences", "DataInputOutputs", "DataAssociations",
}

// isCosmetic is also true of a container with nothing in it.
func isCosmetic(n *node) bool {
	empty := len(n.children) == 0 && n.text() == "" && (len(n.xml.Attrs) == 0 || n.xml.Attrs[0].Name.Local == "nil")
	return n.is(cosmeticElements...) || empty && (strings.HasSuffix(n.name, "s") || len(n.xml.Attrs) > 0)
}

// cosmeticAttribute matches the extended attributes in which editors keep their own name and layout.
var cosmeticAttribute = regexp.MustCompile(`(?i)^(JaWE_|EDITING_TOOL|(showcaption|MadeBy|Version|Creator|CreatedBy|System|Build|RoutingType|ParticipantID|ParticipantVisualOrder)$)`)

// reportUnread reports what no part of the importer looked at.
func (r *reader) reportUnread(parent *node) {
	for _, n := range parent.children {
		switch {
		case n.settled:
		case n.is("ExtendedAttribute"):
			r.reportAttribute(n)
		case n.read || n.is("ExtendedAttributes"):
			r.reportUnread(n)
		case isCosmetic(n) || matches(r.dialect.cosmetic, n.name):
		default:
			r.once(finding.Warning, "unknown-element", n.pos, fmt.Sprintf("%s within %s is ignored", n.name, parent.name),
				"if it does something, say the same in castile.yaml")
		}
	}
}

func (r *reader) reportAttribute(n *node) {
	name := n.attr("Name")
	switch {
	case cosmeticAttribute.MatchString(name) || matches(r.dialect.cosmetic, name):
	case matches(r.dialect.performerRules, name):
		r.once(finding.Warning, "vendor-performer", n.pos, fmt.Sprintf("%s is not applied, so the work goes to the step's performer", name),
			"set performer in the step's binding in castile.yaml if that is wrong")
	default:
		r.once(finding.Info, "extended-attribute", n.pos, fmt.Sprintf("the extended attribute %q has no effect", name),
			"if it does something, say the same in castile.yaml")
	}
}

func matches(pattern *regexp.Regexp, name string) bool {
	return pattern != nil && pattern.MatchString(name)
}
