package soundness

import (
	"fmt"
	"strings"
	"testing"
)

// branches repeats a branch 100 times, with its number for #, between a split s and a join j.
func branches(split, join, branch, rest string) string {
	lines := []string{"s: " + split, "j: " + join, rest}
	for i := range 100 {
		lines = append(lines, strings.ReplaceAll(branch, "#", fmt.Sprint(i)))
	}
	return strings.Join(lines, "\n")
}

const (
	escaping    = "g#: xor | s -> g# | g# -[x > 1]-> e# | g# -otherwise-> j"
	terminating = escaping + " | e#: end terminate"
	failing     = "a#: call erp.Op | s -> a# -> j | a# -!-> h"
	retrying    = "a#: call erp.Op | g#: xor | t#: end terminate | s -> a# -> j | a# -!-> g# | g# -[x > 1]-> a# | g# -otherwise-> t#"
	late        = "a#: human deadline[Late: PT1H] | s -> a# -> j | a# -!Late-> e#"
	reminding   = "a#: human reminder[Late: PT1H] | s -> a# -> j | a# -!Late-> "
	plain       = "s -> a# -> j"
	rework      = "k: xor | z: end terminate | begin -> again -> s | j -> k | k -[x > 1]-> again | k -otherwise-> z"
)

var wideNets = []struct{ name, text, want string }{
	{"escapes", branches("and", "and", escaping, ""), "false deadlock@j"},
	{"escapes, inclusive join", branches("and", "or", escaping, ""), "true"},
	{"escapes, inclusive join, rework", branches("and", "or", escaping, rework), "true"},
	{"escapes, quorum", branches("and", "quorum=50", escaping, ""), "false deadlock@j"},
	{"escapes, first wins", branches("and", "xor cancelrest", escaping, ""), "true"},
	{"terminates", branches("and", "and", terminating, ""), "true"},
	{"terminates, rework", branches("and", "and", terminating, rework), "true"},
	{"terminates, inclusive", branches("or", "or", strings.Replace(terminating, "s ->", "s -[x > 0]->", 1), ""), "true"},
	{"terminates, one escapes", branches("and", "and", terminating, strings.ReplaceAll(escaping, "#", "")), "false deadlock@j"},
	{"terminates, one loops", branches("and", "and", terminating, "s -> p -> q -> p"), "false no-exit@p"},
	{"terminates, one dead", branches("and", "and", terminating, "j -[false]-> dead"), "false dead-step@dead"},
	{"exceptions", branches("and", "and", failing, ""), "false deadlock@j multi-merge@h"},
	{"exceptions, error end", branches("and", "and", failing, "e: end error | h -> e"), "true multi-merge@h"},
	{"exceptions, rejoining", branches("and", "or", failing, "h -> j"), "true multi-merge@h"},
	{"retries", branches("and", "and", retrying, ""), "true"},
	{"loops that leak", strings.ReplaceAll(looping("and", "lost#"), "-[x > 0]->", "->"), "false deadlock@j"},
	{"deadlines", branches("and", "and", late, ""), "false deadlock@j"},
	{"deadlines, terminating", branches("and", "and", late+" | e#: end terminate", ""), "true"},
	{"reminders", branches("and", "and", reminding+"e#", ""), "true"},
	{"reminders, shared", branches("and", "and", reminding+"h", ""), "true multi-merge@h"},
	{"merge", branches("and", "xor", plain, "j -> b -> c"), "true multi-merge@j"},
	{"merge, terminating", branches("and", "xor", plain, "t: end terminate | j -> t"), "true multi-merge@j"},
	{"merge before a join", branches("and", "xor", plain, "k: and | j -> k | s -> b -> k"), "false deadlock@k multi-merge@j"},
	{"conditional split", branches("and", "and", "s -[x > 1]-> a# -> j", ""), "false deadlock@j"},
	{"choice", branches("xor", "and", "s -[x == #]-> a# -> j", ""), "false deadlock@j"},
}

func TestWideNetsAreDecided(t *testing.T) {
	for _, c := range wideNets {
		if got := summary(Check(process(t, c.text))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func BenchmarkWide(b *testing.B) {
	for _, c := range wideNets {
		p := process(b, c.text)
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				Check(p)
			}
		})
	}
}

func TestADeadlockBeyondTheBoundIsFoundByProbing(t *testing.T) {
	const branch = "p#: and | q#: and | g#: xor | s -> p# -> a#, g# | a# -> q# -> j | g# -[x > 1]-> e# | g# -otherwise-> q#"
	got := summary(Check(process(t, branches("and", "or", branch, ""))))
	if !strings.HasPrefix(got, "false deadlock@q") || !strings.HasSuffix(got, " undecided@main") {
		t.Errorf("got %q, want a deadlock at an inner join, and a search that stopped", got)
	}
}
