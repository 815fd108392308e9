package model

import (
	"fmt"

	"castile/finding"
	"castile/xpdl"
)

// GapKind says what is missing.
type GapKind string

// The kinds of Gap.
const (
	StepGap        GapKind = "step"        // nothing says what an automatic step does
	ApplicationGap GapKind = "application" // nothing says what an application does
	FormulaGap     GapKind = "formula"     // a script, timer or mapping that cannot be run
	ConditionGap   GapKind = "condition"   // a transition's condition that cannot be run
	ChoiceGap      GapKind = "choice"      // a choice that is put to a person for want of conditions
)

// A Gap is something that castile.yaml has yet to supply.
type Gap struct {
	Kind GapKind
	// Key goes under `conditions:` for a ConditionGap, and under `bindings:` otherwise. A ChoiceGap is filled through its Exits.
	Key  string
	Name string // what the modeller calls the element
	Pos  finding.Pos

	// Setting is the key within the binding that fills the gap, such as "call", "script", "timer" or "deadlines".
	// Entry is the key within that, if it is a mapping: a deadline's exception name.
	Setting, Entry string

	Text       string      // the script, condition or timer as written, or the vendor's code behind an application
	Parameters []Parameter // of an application
	Exits      []Exit      // of a choice, in the order they are tried
}

// A Parameter is a formal parameter of an application.
type Parameter struct {
	Name string
	Mode Mode
	Type string // such as "string" or "Order"; "" if it has none
}

// An Exit is one way out of a choice.
type Exit struct {
	Key       string // under `conditions:`
	Name, To  string // its label, which may be empty, and what it leads to
	Condition string // as written, "otherwise", or "" if it lacks one
}

type gapKey struct {
	kind                GapKind
	key, setting, entry string
}

func (c *compiler) addGap(gap Gap) {
	if key := (gapKey{gap.Kind, gap.Key, gap.Setting, gap.Entry}); !c.gaps[key] {
		c.gaps[key] = true
		c.definition.Gaps = append(c.definition.Gaps, gap)
	}
}

// remedy names the key that fills the gap.
func (g Gap) remedy() string {
	switch {
	case g.Kind == ConditionGap:
		return fmt.Sprintf("write it in castile.yaml as `conditions: {%s: ...}`", g.Key)
	case g.Entry != "":
		return fmt.Sprintf("write it in castile.yaml as `bindings: {%s: {%s: {%s: ...}}}`", g.Key, g.Setting, g.Entry)
	case g.Setting == "call":
		return fmt.Sprintf("bind it in castile.yaml as `bindings: {%s: {call: service.Operation}}`, or with script, human or skip", g.Key)
	}
	return fmt.Sprintf("write it in castile.yaml as `bindings: {%s: {%s: ...}}`", g.Key, g.Setting)
}

func (c *compiler) parameters(formals []*xpdl.Field) []Parameter {
	var parameters []Parameter
	for _, formal := range formals {
		parameter := Parameter{Name: formal.ID, Mode: Mode(formal.Mode)}
		if t := c.valueType(formal.Type); t != nil {
			if parameter.Type = t.Name; t.Name == "" {
				parameter.Type = string(t.Kind)
			}
		}
		parameters = append(parameters, parameter)
	}
	return parameters
}
