package xpdl_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"castile/internal/testenv"
	"castile/xpdl"
)

func TestCorpusHasTheManifestsCounts(t *testing.T) {
	corpus := os.DirFS(testenv.Corpus(t, "xpdl"))
	manifest, err := fs.ReadFile(corpus, "MANIFEST.tsv")
	if err != nil {
		t.Fatal(err)
	}
	table := csv.NewReader(bytes.NewReader(manifest))
	table.Comma = '\t'
	rows, err := table.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		t.Run(row[0], func(t *testing.T) {
			packages, findings, err := xpdl.Load(corpus, row[0])
			if err != nil {
				t.Fatal(err)
			}
			pkg, activities, transitions := packages[0], 0, 0
			for _, p := range pkg.Processes {
				activities, transitions = activities+p.Written.Activities, transitions+p.Written.Transitions
			}
			equal(t, fmt.Sprint(pkg.Version, " ", len(pkg.Processes), activities, transitions), row[5]+" "+strings.Join(row[8:11], " "))
			checkInvariants(t, pkg)
			for _, f := range findings {
				if f.File == "" || f.Line == 0 || !strings.Contains(f.Message, "; ") {
					t.Errorf("%v lacks a place or a remedy", f)
				}
			}
		})
	}
}

func TestImportsAreFoundInTheFolder(t *testing.T) {
	library := []byte(`<Package xmlns="` + v21 + `" Id="lib"><ExternalPackages><ExternalPackage href="main.xpdl"/></ExternalPackages>
		<TypeDeclarations><TypeDeclaration Id="T"><BasicType Type="DATE"/></TypeDeclaration></TypeDeclarations>
		<Participants><Participant Id="clerk"/></Participants><Applications><Application Id="app"/></Applications>
		<WorkflowProcesses><WorkflowProcess Id="p" Name="theirs"/><WorkflowProcess Id="sub"/></WorkflowProcesses></Package>`)
	for _, href := range []string{"My Lib.xpdl", "./My%20Lib.xpdl", `C:\models\MY LIB.XPDL`, "../../../my lib.xpdl", "http://example.com/my lib.xpdl", "lib"} {
		main := model{
			inPackage: `<ExternalPackages><ExternalPackage Id="alias" href="` + href + `"/></ExternalPackages>`,
			inProcess: `<DataFields><DataField Id="f"><DataType><ExternalReference location="lib" xref="T"/></DataType></DataField></DataFields>`,
			activities: act("a", task(`<TaskApplication Id="app"/>`)) + act("b", `<Implementation><SubFlow Id="sub"/></Implementation>`) +
				act("c", `<Implementation><SubFlow Id="p" PackageRef="alias"/></Implementation>`),
		}
		packages, findings, err := xpdl.Load(fstest.MapFS{
			"dir/main.xpdl": {Data: main.xml()}, "dir/My Lib.xpdl": {Data: library}, "dir/Broken.xpdl": {Data: []byte("<")},
		}, "dir/main.xpdl")
		if err != nil {
			t.Fatal(err)
		}
		wantFindings(t, findings)
		p := packages[0].Processes[0]
		equal(t, []any{len(packages), typeText(p.Field("f").Type), p.Participant("clerk").Pos.File, p.Activities[0].Calls[0].Application.ID,
			p.Activities[1].Subflow.Process.ID, p.Activities[2].Subflow.Process.Name}, []any{2, "DECLARED(DATE)", "dir/My Lib.xpdl", "app", "sub", "theirs"})
	}
}

func TestSubflowInAnotherNamedFile(t *testing.T) {
	other := `<Package xmlns="` + v21 + `" Id="diagram"><WorkflowProcesses><WorkflowProcess Id="empty"/>
		<WorkflowProcess Id="sub"><Activities>` + acts("x") + `</Activities></WorkflowProcess></WorkflowProcesses></Package>`
	for _, id := range []string{"sub", "diagram"} {
		main := model{activities: act("a", `<Implementation><SubFlow Id="`+id+`"/></Implementation>`)}
		packages, findings, err := xpdl.Load(fstest.MapFS{"a.xpdl": {Data: main.xml()}, "b.xpdl": {Data: []byte(other)}}, "a.xpdl", "b.xpdl")
		if err != nil {
			t.Fatal(err)
		}
		wantFindings(t, findings)
		equal(t, packages[0].Processes[0].Activities[0].Subflow.Process.ID, "sub")
	}
}

func TestWhatIsNotXPDLIsAnError(t *testing.T) {
	for _, text := range []string{"", "text", "<Package>", `<definitions/>`, `<package xmlns="http://www.idpf.org/2007/opf"/>`} {
		if _, _, err := xpdl.Parse("m.xpdl", []byte(text)); err == nil || !strings.Contains(err.Error(), "m.xpdl") {
			t.Errorf("%q gave the error %v", text, err)
		}
	}
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	text := string(model{
		activities:  `<Activity Id="a" Name="Prüfen"><Route GatewayType="Parallel"/></Activity>` + acts("b"),
		transitions: edge("a>b", when("CONDITION", "s ==\n'é'")),
	}.xml())
	encode := func(e encoding.Encoding, label string) string {
		encoded, err := e.NewEncoder().String(`<?xml version="1.0" encoding="` + label + `"?>` + text)
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
	for name, saved := range map[string]string{
		"BOM":         "\uFEFF" + text,
		"CRLF":        strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16LE":    encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16"),
		"UTF-16BE":    encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "utf-16"),
		"Latin-1":     encode(charmap.ISO8859_1, "ISO-8859-1"),
		"letter case": strings.NewReplacer("Parallel", "PARALLEL", "CONDITION", "Condition", "Id=", "ID=", "Route", "route").Replace(text),
	} {
		t.Run(name, func(t *testing.T) {
			pkg, findings, err := xpdl.Parse("m.xpdl", []byte(saved))
			if err != nil {
				t.Fatal(err)
			}
			wantFindings(t, findings)
			a := pkg.Processes[0].Activities[0]
			equal(t, []any{a.Name, a.Pos.Line, exits(a)}, []any{"Prüfen", 4, "parallel: b if s ==\n'é'"})
		})
	}
}

// fan is n activities between one split and one join, all on a chain as well.
func fan(vendor string, n int) []byte {
	var activities, transitions strings.Builder
	for i := range n {
		id := fmt.Sprint("a", i)
		activities.WriteString(act(id, deadline("SYNCHR", "1", "late")))
		transitions.WriteString(edges(fmt.Sprintf("split>%s %s>join %s>a%d", id, id, id, (i+1)%n)))
	}
	return model{vendor: vendor, activities: acts("split join") + activities.String(), transitions: transitions.String()}.xml()
}

var vendors = []string{"", "Together", "Bonita", "Bizagi", "TIBCO", "SunGard", "BPM::Engine", "OFBiz", "Oryx"}

func TestMemoryGrowsWithTheFile(t *testing.T) {
	allocated := func(data []byte) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if _, _, err := xpdl.Parse("m.xpdl", data); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	for _, vendor := range vendors {
		if ratio := allocated(fan(vendor, 2000)) / allocated(fan(vendor, 500)); ratio > 6 {
			t.Errorf("%q: four times the activities take %.1f times the memory", vendor, ratio)
		}
	}
}

// BenchmarkParse shows the time for each activity, which should not rise with their number.
func BenchmarkParse(b *testing.B) {
	for _, n := range []int{2000, 20000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			data := fan("Together", n)
			for b.Loop() {
				if _, _, err := xpdl.Parse("m.xpdl", data); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/activity")
		})
	}
}

func FuzzParse(f *testing.F) {
	for _, vendor := range vendors {
		f.Add(model{
			vendor:    vendor,
			inProcess: field("n", "INTEGER") + `<ActivitySets><ActivitySet Id="s"><Activities>` + acts("x") + `</Activities></ActivitySet></ActivitySets>`,
			activities: act("a", deadline("ASYNCHR", "5", "late"), `<BlockActivity BlockId="s"/>`) +
				act("b", event(`<IntermediateEvent Trigger="Link" Target="a"/>`)) + act("c", task(`<TaskReference TaskRef="d"/>`)) +
				act("d", task(`<TaskService><WebServiceFaultCatch><TransitionRef Id="da"/></WebServiceFaultCatch></TaskService>`)),
			transitions: edges("a>c c>d d>a") + edge("a>d", when("EXCEPTION", "late")),
		}.xml())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if pkg, _, err := xpdl.Parse("m.xpdl", data); err == nil {
			checkInvariants(t, pkg)
		}
	})
}
