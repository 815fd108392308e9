package diagram

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"castile/internal/testenv"
	"castile/internal/xmlin"
	"castile/xpdl"
)

func process(t testing.TB, inPackage, activities, transitions string) *xpdl.Process {
	t.Helper()
	pkg, _, err := xpdl.Parse("m.xpdl", []byte(`<Package xmlns="http://www.wfmc.org/2009/XPDL2.2">`+inPackage+
		`<WorkflowProcesses><WorkflowProcess Id="p"><Activities>`+activities+`</Activities><Transitions>`+transitions+
		`</Transitions></WorkflowProcess></WorkflowProcesses></Package>`))
	if err != nil {
		t.Fatal(err)
	}
	return pkg.Processes[0]
}

func mainPanel(p *xpdl.Process, options Options) *panel {
	return newPanel(&p.Element, &p.Flow, poolOf(p), p.Package.MessageFlows, options)
}

// classes parses a drawing, and returns the class of each group by its data-id.
func classes(t *testing.T, svg []byte) map[string][]string {
	t.Helper()
	root, err := xmlin.Parse("drawing.svg", svg)
	if err != nil {
		t.Fatal(err)
	}
	found := map[string][]string{}
	root.Walk(func(e *xmlin.Element) {
		if !slices.Contains(strings.Fields("svg title style g text rect circle path polyline"), e.Name.Local) {
			t.Errorf("the drawing holds a %s", e.Name.Local)
		}
		if id := e.Attr("data-id"); id != "" {
			found[id] = append(found[id], e.Attr("class"))
		}
	})
	return found
}

// checkDrawing requires every activity and transition to be there, and no two shapes to overlap.
func checkDrawing(t *testing.T, p *xpdl.Process, options Options) {
	t.Helper()
	svg := SVG(p, options)
	if text := string(svg); strings.Contains(text, "NaN") || strings.Contains(text, "+Inf") || text != string(SVG(p, options)) {
		t.Errorf("%s has a bad number, or differs from one drawing to the next", p.Pos)
	}
	drawn := classes(t, svg)
	want := func(e *xpdl.Element, class string) {
		if !slices.ContainsFunc(drawn[e.ID], func(c string) bool { return strings.HasPrefix(c, class) }) {
			t.Errorf("%s: the %s is not drawn", e.Pos, class)
		}
	}
	for _, flow := range p.Flows() {
		for _, a := range flow.Activities {
			want(&a.Element, "activity")
		}
		for _, e := range flow.Transitions {
			want(&e.Element, "transition")
		}
	}
	shapes := mainPanel(p, options).shapes
	for i, s := range shapes {
		for _, other := range shapes[:i] {
			if s.overlaps(other.rect) {
				t.Errorf("%s: %s hides %s", s.Pos, s.ID, other.ID)
			}
		}
	}
}

func TestCorpus(t *testing.T) {
	corpus := os.DirFS(testenv.Corpus(t, "xpdl"))
	files, err := fs.Glob(corpus, "*/*.xpdl")
	if err != nil {
		t.Fatal(err)
	}
	packages, _, err := xpdl.Load(corpus, files...)
	if err != nil {
		t.Fatal(err)
	}
	for _, pkg := range packages {
		for _, p := range pkg.Processes {
			checkDrawing(t, p, Options{})
			checkDrawing(t, p, Options{Layout: true})
		}
	}
}

func TestRandomGraphs(t *testing.T) {
	kinds := []string{"", `<Route/>`, `<Event><IntermediateEvent Trigger="Timer" Target="a0"/></Event>`, `<Event><StartEvent/></Event>`,
		`<Deadline><DeadlineDuration>1</DeadlineDuration></Deadline>`}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		n, activities, transitions := 1+random.IntN(12), "", ""
		for i := range n {
			activities += fmt.Sprintf(`<Activity Id="a%d">%s%s</Activity>`, i, kinds[random.IntN(len(kinds))], at("", random.IntN(1500), random.IntN(900)))
			for range random.IntN(3) {
				transitions += fmt.Sprintf(`<Transition Name="why" From="a%d" To="a%d"/>`, i, random.IntN(n))
			}
		}
		checkDrawing(t, process(t, "", activities, transitions), Options{Layout: seed%2 == 0})
	}
}

func at(lane string, x, y int) string {
	return fmt.Sprintf(`<NodeGraphicsInfos><NodeGraphicsInfo ToolId="JaWE" LaneId=%q Width="110" Height="70">
		<Coordinates XCoordinate="%d" YCoordinate="%d"/></NodeGraphicsInfo></NodeGraphicsInfos>`, lane, x, y)
}

func TestNamesStayText(t *testing.T) {
	const name = `&quot;&gt;&lt;script&gt;%s &amp; ]]&gt;`
	p := process(t, "", `<Activity Id="`+name+`" Name="`+name+`"><Route/></Activity><Activity Id="b" Name="`+name+`"><Implementation><Task><TaskUser/></Task></Implementation></Activity>`,
		`<Transition Id="t" Name="`+name+`" From="`+name+`" To="b"><Condition Type="OTHERWISE"/></Transition>`)
	want := map[string][]string{
		"p": {"flow"}, `"><script>%s & ]]>`: {"activity gateway route"}, "b": {"activity task user"}, "t": {"transition otherwise"},
	}
	if diff := cmp.Diff(want, classes(t, SVG(p, Options{}))); diff != "" {
		t.Error(diff)
	}
}

func TestCoordinatesAreKeptUnlessUseless(t *testing.T) {
	for _, c := range []struct {
		x, y int // of a, which leads to b at (0, 0)
		kept bool
	}{{400, 300, true}, {0, 0, false}, {9_000_000, 0, false}} {
		p := process(t, "", `<Activity Id="a">`+at("", c.x, c.y)+`</Activity><Activity Id="b">`+at("", 0, 0)+`</Activity>`, `<Transition From="a" To="b"/>`)
		shapes := mainPanel(p, Options{}).shapes
		step := shapes[1].centre().minus(shapes[0].centre())
		if c.kept && step != (point{-400, -300}) || !c.kept && step != (point{taskWidth + columnGap, 0}) {
			t.Errorf("with a at (%d, %d), b is %v from it", c.x, c.y, step)
		}
	}
}

func TestShapesAreWithinTheirLanes(t *testing.T) {
	for _, orientation := range []string{"HORIZONTAL", "VERTICAL"} {
		p := process(t, `<Pools><Pool Process="p" Orientation="`+orientation+`"><Lanes><Lane Id="one"/><Lane Id="two"/></Lanes></Pool></Pools>`,
			`<Activity Id="a">`+at("one", 50, 50)+`</Activity><Activity Id="b">`+at("two", 50, 50)+`</Activity>`, "")
		drawn := mainPanel(p, Options{})
		for i, lane := range drawn.bands[1:] {
			if lane.union(drawn.shapes[i].rect) != lane.rect || lane.overlaps(drawn.shapes[1-i].rect) {
				t.Errorf("%s lane %s is at %v, and its shape at %v", orientation, lane.id, lane.rect, drawn.shapes[i].rect)
			}
		}
	}
}

func TestEdgesGoAroundShapes(t *testing.T) {
	drawn := mainPanel(process(t, "", `<Activity Id="a"/><Activity Id="b"/><Activity Id="c"/>`,
		`<Transition From="a" To="b"/><Transition From="b" To="c"/><Transition From="a" To="c"/><Transition From="c" To="b"/><Transition From="c" To="c"/>`), Options{})
	for _, e := range drawn.edges {
		for i := 1; i < len(e.path); i++ {
			for _, s := range drawn.shapes {
				if between(e.path[i-1], e.path[i]).overlaps(s.grown(-1)) {
					t.Errorf("the path %v crosses %s", e.path, s.ID)
				}
			}
		}
	}
}

func TestWrap(t *testing.T) {
	for text, want := range map[string]string{
		" Check  the\ncustomer's credit ":                 "Check the|customer's|credit",
		"approveLargeOrders":                              "approveLarge|Orders",
		"検査検査検査検査検査":                                      "検査検査検査|検査検査",
		"one long name that goes on and on and on and on": "one long|name that|goes on an…",
	} {
		if got := strings.Join(wrap(text, 80, 3), "|"); got != want {
			t.Errorf("wrap(%q) = %q, want %q", text, got, want)
		}
	}
}

// BenchmarkSVG shows the time for each activity of a chain with loops, and of one wide split.
func BenchmarkSVG(b *testing.B) {
	for _, n := range []int{200, 2000} {
		var activities, chain, fan strings.Builder
		for i := range n {
			fmt.Fprintf(&activities, `<Activity Id="a%d"/>`, i)
			fmt.Fprintf(&chain, `<Transition From="a%d" To="a%d"/><Transition From="a%d" To="a%d"/>`, i, i+1, i, i/10*10)
			fmt.Fprintf(&fan, `<Transition From="a0" To="a%d"/>`, i+1)
		}
		for shape, transitions := range map[string]string{"chain": chain.String(), "fan": fan.String()} {
			b.Run(fmt.Sprint(shape, n), func(b *testing.B) {
				p := process(b, "", activities.String(), transitions)
				for b.Loop() {
					SVG(p, Options{})
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/activity")
			})
		}
	}
}

func TestMessageFlowsNameTheOtherParty(t *testing.T) {
	p := process(t, `<Pools><Pool Id="bank" Name="Bank"/></Pools><MessageFlows><MessageFlow Id="1" Source="a" Target="bank"/>`+
		`<MessageFlow Id="2" Source="bank" Target="b"/></MessageFlows>`, `<Activity Id="a"/><Activity Id="b"/>`, `<Transition Id="t" From="a" To="b"/>`)
	checkDrawing(t, p, Options{})
	if svg := string(SVG(p, Options{})); !strings.Contains(svg, ">to Bank<") || !strings.Contains(svg, ">from Bank<") {
		t.Errorf("the drawing does not name the bank at both ends:\n%s", svg)
	}
}
