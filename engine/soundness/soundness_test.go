package soundness

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/beevik/etree"

	"castile/engine/model"
	"castile/internal/sketch"
	"castile/internal/testenv"
	"castile/xpdl"
)

// process compiles a sketch whose lines are separated by " | ".
func process(t testing.TB, text string) *model.Process {
	t.Helper()
	definition, _ := sketch.Check(t, "in x: integer\n"+strings.ReplaceAll(text, " | ", "\n"))
	return definition.Processes[0]
}

func summary(r Report) string {
	words := []string{"unknown"}
	if r.Sound != nil {
		words[0] = fmt.Sprint(*r.Sound)
	}
	for _, f := range r.Findings {
		words = append(words, f.Code+"@"+f.Element)
	}
	slices.Sort(words[1:])
	return strings.Join(words, " ")
}

func TestVerdicts(t *testing.T) {
	const choice = "s -[x > 1]-> a -> j | s -otherwise-> b -> j"
	for _, c := range []struct{ name, text, want string }{
		{"parallel", "s: and | j: and | s -> a, b -> j", "true"},
		{"choice into a parallel join", "s: xor | j: and | " + choice, "false deadlock@j"},
		{"choice into an inclusive join", "s: xor | j: or | " + choice, "true"},
		{"conditional parallel split", "s: and | j: and | s -[x > 1]-> a -> j | s -> b -> j", "false deadlock@j"},
		{"multi-merge", "s: and | j: xor | s -> a, b -> j", "true multi-merge@j"},
		{"opposite conditions", "s: and | j: and | s -> a, b | b -> j | a -[x > 1]-> c -> m -> j | a -[x <= 1]-> m", "true"},
		{"different constants", "s: and | s -[x == 1]-> a -> m | s -[x == 2]-> m", "true"},
		{"constants that leave a gap", "s: and | j: and | s -> a, b | b -> j | a -[x == 1]-> c -> m -> j | a -[x == 2]-> m", "false deadlock@j"},
		{"overlapping conditions", "s: and | s -[x > 1]-> a -> m | s -[x > 2]-> m", "true multi-merge@m"},
		{"a loop that no other exit goes with", "s -> g | g -[x > 1]-> a | g -[x > 2]-> b | g -[x <= 1 && x <= 2]-> c -> g | a, b -> m", "true multi-merge@m"},
		{"two of three exits are disjoint", "s -[x == 1]-> a -> m | s -[x == 2]-> m | s -[x > 0]-> b", "true"},
		{"loop that forks", "f: and | g: xor | s -> a -> f | f -> g, e | g -[x > 1]-> a | g -otherwise-> e", "true multi-merge@e"},
		{"several ends", "s: and | s -> a, b", "true"},
		{"loop", "g: xor | s -> a -> g | g -[x > 1]-> a | g -otherwise-> e", "true"},
		{"endless loop", "s -> a -> b -> a", "false no-exit@a"},
		{"standard loop that always repeats", "a: task while[true] | s -> a", "false no-exit@a"},
		{"terminate ends a loop", "s: and | e: end terminate | s -> a, e | a -> b -> a", "true"},
		{"constant", "s: xor | s -[1 > 2]-> a | s -otherwise-> b", "false dead-step@a"},
		{"quorum", "s: and | j: quorum=2 | s -> a, b, c -> j -> e", "true"},
		{"quorum out of reach", "s: xor | j: quorum=2 | " + choice, "false deadlock@j"},
		{"cancelling merge", "s: and | j: xor cancelrest | s -> a, b -> j", "true"},
		{"exception past a join", "s: and | j: and | a: human deadline[Late: PT1H] | s -> a, b -> j | a -!Late-> e", "false deadlock@j"},
		{"reminder beside a join", "s: and | j: and | a: human reminder[Late: PT1H] | s -> a, b -> j | a -!Late-> e", "true"},
		{"boundary past a join", "s: and | j: and | a: human | t: on a timer[PT1H] | s -> a, b -> j | t -> e", "false deadlock@j"},
		{"within a block", "k: block { | s: xor | j: and | " + choice + " | }", "false deadlock@j"},
		{"unbounded but harmless", "f: and | g: xor | s -> a -> f | f -> g, e | g -[x > 1]-> a | g -otherwise-> z | e: or | z -> e", "true"},
		{"unbounded before a join", "f: and | g: xor | s -> a -> f | f -> g, e, b | g -[x > 1]-> a | g -otherwise-> z | e: and | b -> c | c: xor | " +
			"c -[x > 1]-> e | c -otherwise-> e2 | t: end terminate | z -> t", "unknown undecided@main"},
		{"first run goes on", "s: and | j: and | a: human each[3] flow=one | s -> a, b -> j", "true"},
		{"interrupted after the first run", "a: human each[3] flow=one deadline[Late: PT1H] | a -> b -> m | a -!Late-> m", "true multi-merge@m"},
		{"some runs go on", "s: and | j: and | a: human each[3] flowif[x > 1] | s -> a, b -> j", "false deadlock@j"},
		{"only an error", "e: end error=Bad | s -> e", "false always-fails@e"},
		{"an error in one branch", "s: and | e: end error | s -> a, e", "false always-fails@e"},
		{"an error or an end", "s: xor | e: end error | s -[x > 1]-> e | s -otherwise-> b", "true"},
		{"an error from a block", "k: block { | e: end error=Bad | } | k -> b", "false always-fails@e"},
		{"an error that is caught", "k: block { | e: end error=Bad | } | k -!Bad-> b", "true"},
		{"an error from a subflow", "a: subflow child | process child | e: end error", "false always-fails@main"},
		{"recursion", "a: subflow main in[{x: x}] | t: end terminate | s -> a -> t", "false endless-recursion@a"},
		{"mutual recursion", "a: subflow other | process other | b: subflow main in[{x: 1}]", "false endless-recursion@main"},
		{"recursion that can end", "s: xor | a: subflow main in[{x: x - 1}] | s -[x > 1]-> a | s -otherwise-> b", "true"},
		{"recursion over a list", "a: subflow main in[{x: x - 1}] each[x]", "true"},
		{"asynchronous recursion", "a: subflow main async in[{x: x}]", "true"},
		{"read first", "data y: integer | data z: integer | a: script[z = y] | b: script[y = z] | a -> b", "true read-before-write@a"},
	} {
		if got := summary(Check(process(t, c.text))); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestDeadlockNamesItsPath(t *testing.T) {
	r := Check(process(t, `s: xor | j: and | a: task name="Check stock" | s -[x > 1]-> a -> j | s -otherwise-> b -> j`))
	if want := `"j" waits for ever for b, after s -> Check stock;`; !strings.HasPrefix(r.Findings[0].Message, want) {
		t.Errorf("got %q, want %q", r.Findings[0].Message, want)
	}
}

func TestThePathIsShortestInActivities(t *testing.T) {
	r := Check(process(t, `s: xor | j: and | s -[x > 1]-> a -> b -> c -> j | s -otherwise-> d -> j`))
	if want := `"j" waits for ever for c, after s -> d;`; !strings.HasPrefix(r.Findings[0].Message, want) {
		t.Errorf("got %q, want %q", r.Findings[0].Message, want)
	}
}

// looping has 100 branches, each with a choice within a loop, and an exception path to handler.
func looping(kind, handler string) string {
	const branch = "g#: xor | l#: xor | s -[x > 0]-> m# -> g# | g# -[x > 1]-> a# -> l# | g# -otherwise-> l# | l# -[x > 2]-> r# -> m# | l# -otherwise-> j"
	lines := []string{"s: " + kind, "j: " + kind}
	for i := range 100 {
		lines = append(lines, strings.ReplaceAll(branch+" | a# -!-> "+handler, "#", fmt.Sprint(i)))
	}
	return strings.Join(lines, "\n")
}

func wide(kind, arrow string, width, length int) string {
	lines := []string{"s: " + kind, "j: " + kind}
	for i := range width {
		line := "s " + arrow
		for k := range length {
			line += fmt.Sprintf(" a%d_%d ->", i, k)
		}
		lines = append(lines, line+" j")
	}
	return strings.Join(lines, "\n")
}

var large = map[string]string{
	"parallel": wide("and", "->", 100, 20), "inclusive": wide("or", "-[x > 1]->", 100, 1), "sequence": wide("and", "->", 1, 2000),
	"loops": looping("or", "r#"),
}

func TestStructuredProcessesReduceToAFewStates(t *testing.T) {
	for name, text := range large {
		p := process(t, text)
		n := build(p.Body)
		n.reduce()
		if states := len(explore(n, maxWork).states); states > 5 || summary(Check(p)) != "true" {
			t.Errorf("%s: %d states, %s", name, states, summary(Check(p)))
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	for name, text := range large {
		p := process(b, text)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Check(p)
			}
		})
	}
}

var rounds = flag.Int("rounds", 120, "random processes to try")

func randomProcess(r *rand.Rand) string {
	kinds := []string{"xor", "xor", "and", "and", "or", "quorum=2", "xor cancelrest"}
	size := 3 + r.IntN(4)
	lines := []string{"s -> n0", "n" + fmt.Sprint(size) + ": end" + []string{"", " terminate"}[r.IntN(2)]}
	for i := range size {
		lines = append(lines, fmt.Sprintf("n%d: %s split=%s", i, kinds[r.IntN(len(kinds))], kinds[r.IntN(5)]))
		for range 1 + r.IntN(2) {
			to := i + 1 + r.IntN(size-i)
			if r.IntN(10) == 0 {
				to = r.IntN(size)
			}
			lines = append(lines, fmt.Sprintf("n%d %s n%d", i, []string{"->", "->", "-[x > 1]->", "-[x <= 1]->"}[r.IntN(4)], to))
		}
		if r.IntN(3) == 0 {
			lines = append(lines, fmt.Sprintf("e%d: end%s | n%[1]d %[3]s e%[1]d", i, []string{"", " terminate"}[r.IntN(2)], []string{"-[x > 2]->", "-!->"}[r.IntN(2)]))
		}
	}
	return strings.Join(lines, " | ")
}

func TestReductionsKeepTheVerdict(t *testing.T) {
	r, verdicts := rand.New(rand.NewPCG(4, 4)), map[bool]int{}
	for range *rounds {
		text := randomProcess(r)
		p := process(t, text)
		naive := check(p, func(g *model.Graph) []*space { return []*space{explore(build(g), maxGlance)} })
		if naive.Sound == nil {
			continue
		}
		verdicts[*naive.Sound]++
		for _, reduced := range []Report{Check(p), check(p, func(g *model.Graph) []*space { return []*space{searchCoarsely(g)} })} {
			if reduced.Sound != nil && *reduced.Sound != *naive.Sound {
				t.Errorf("%s\nreduced: %s\nnaive: %s", text, summary(reduced), summary(naive))
			}
		}
	}
	if t.Log(verdicts); verdicts[true] < 20 || verdicts[false] < 20 {
		t.Errorf("too few of one verdict: %v", verdicts)
	}
}

func TestCorpusIsDecided(t *testing.T) {
	folder := os.DirFS(testenv.Corpus(t, "xpdl"))
	files, _ := fs.Glob(folder, "*/*.xpdl")
	verdicts := map[string]int{}
	for _, file := range files {
		packages, _, err := xpdl.Load(folder, file)
		if err != nil {
			t.Fatal(err)
		}
		definition, _ := model.Compile(packages, model.Settings{Rehearsal: true})
		for _, p := range definition.Processes {
			r := Check(p)
			verdicts[strings.Fields(summary(r))[0]]++
			for _, f := range r.Findings {
				t.Log(f)
			}
		}
	}
	if t.Log(verdicts); verdicts["true"] < 5*(verdicts["false"]+verdicts["unknown"]) || verdicts["true"] == 0 {
		t.Errorf("most real processes are sound, got %v", verdicts)
	}
}

func TestPNMLIsAWorkflowNet(t *testing.T) {
	document := etree.NewDocument()
	if err := document.ReadFromBytes(PNML(process(t, `s: and | j: and name="A & B" | s -> a, b -> j`))); err != nil {
		t.Fatal(err)
	}
	without := func(end string) int {
		return len(slices.DeleteFunc(document.FindElements("//place"), func(place *etree.Element) bool {
			return document.FindElement("//arc[@"+end+"='"+place.SelectAttrValue("id", "")+"']") != nil
		}))
	}
	if without("source") != 1 || without("target") != 1 || document.FindElement("//text[text()='A & B']") == nil {
		t.Errorf("got %d sinks and %d sources, want one of each and the join's name", without("source"), without("target"))
	}
}
