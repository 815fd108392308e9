package step_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"castile/engine/model"
	"castile/engine/step"
	"castile/internal/testenv"
	"castile/value"
	"castile/xpdl"
)

// In these packages people do the steps A to E, and route the case by setting whereToGo.
// Each script lists the steps in the order that they are done, with what is entered there, and after
// each the steps that must then be open.
// Every case must end complete. /2 enters the N of N-out-of-M, and + is a spawn.
var patternScripts = []struct{ producers, process, script string }{
	{"shark together", "WfBCP1_Sequence", "A>B B>C C>"},
	{"shark together", "WfBCP2_Parallel_Split", "A>BC C>B B>"},
	{"shark together", "WfBCP3_Synchronization", "A>BC C>B B>D D>"},
	{"shark together", "WfBCP4_Exclusive_Choice", "A=C>C C>"},
	{"shark together", "WfBCP4_Exclusive_Choice", "A=X>D D>"},
	{"shark together", "WfBCP5_Simple_Merge", "A=B>B B>E E>"},
	{"shark together", "WfABSP1_Multiple_Choice", "A=BD>BD D>B B>"},
	{"shark together", "WfABSP2_Synchronizing_Merge", "A=BC>BC B>C C>D D>"},
	{"shark together", "WfABSP2_Synchronizing_Merge", "A=C>C C>D D>"},
	{"shark", "WfABSP3_Multiple_Merge", "A=BD>BD B>DE D>EE E>E E>"},
	{"together", "WfABSP3_Multiple_Merge", "A=BD>BD B>D+ D>+"},
	{"together", "WfABSP4_Discriminator", "A=BCD>BCD C>BDE B>DE E>D D>"},
	{"together", "WfABSP5_N_out_of_M_Join", "A=BCD/2>BCD C>BD B>DE D>E E>"},
	{"shark together", "WfSP1_Arbitrary_Cycles", "A>B B>C C=B>B B>C C=C>D D>C C>D D=E>E E>"},
	{"shark together", "WfSP2_Implicit_Termination", "A=BC>BC B=D>CD C>D D>"},
	{"shark together", "WfPIMI1_MI_without_synchronization", "A>B+++ B>"},
	{"shark together", "WfPIMI2_MI_with_a_priori_known_design_time_knowledge", "A>SSS S>SS S>S S>B B>"},
}

func TestPatternPackages(t *testing.T) {
	for _, producer := range []string{"shark", "together"} {
		packages, _, err := xpdl.Load(os.DirFS(testenv.Corpus(t, "xpdl/"+producer)), "workflow_patterns.xpdl")
		if err != nil {
			t.Fatal(err)
		}
		def, _ := model.Compile(packages, model.Settings{})
		for _, test := range patternScripts {
			if strings.Contains(test.producers, producer) {
				t.Run(producer+"/"+test.process, func(t *testing.T) { followPattern(t, def, test.process, test.script) })
			}
		}
	}
}

func followPattern(t *testing.T, def *model.Definition, process, script string) {
	w := newWorld(t, versions{def}, step.Limits{})
	if _, err := w.apply(step.Start{Process: process}); err != nil {
		t.Fatal(err)
	}
	open, works := openSteps(w)
	for move := range strings.FieldsSeq(script) {
		done, want, _ := strings.Cut(move, ">")
		name, route, routes := strings.Cut(done, "=")
		complete := step.CompleteWork{Work: works[name]}
		if routes {
			route, n, counts := strings.Cut(route, "/")
			complete.Data = value.ObjectOf(value.Member{Key: "whereToGo", Value: value.String(route)})
			if counts {
				complete.Data.Set("firedBranchesBeforeE", value.String(n))
			}
		}
		result, err := w.apply(complete)
		if err != nil {
			t.Fatalf("%s with %q open: %v", move, open, err)
		}
		open, works = openSteps(w)
		for _, effect := range result.Effects {
			if _, spawns := effect.(step.Spawn); spawns {
				open += "+"
			}
		}
		if open != want {
			t.Fatalf("%s left %q open, with the incidents %v", move, open, w.state.Incidents())
		}
	}
	if w.state.Status() != step.Completed {
		t.Errorf("the case is %s", w.state.Status())
	}
}

// openSteps returns the initials of the open work in order, and a work number for each.
func openSteps(w *world) (string, map[string]int) {
	var initials []string
	numbers := map[string]int{}
	for _, effect := range w.open {
		if e, isWork := effect.(step.OpenWork); isWork {
			initials = append(initials, e.Work.Name[:1])
			numbers[e.Work.Name[:1]] = e.Work.Number
		}
	}
	slices.Sort(initials)
	return strings.Join(initials, ""), numbers
}
