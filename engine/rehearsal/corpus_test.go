package rehearsal_test

import (
	"io/fs"
	"os"
	"path"
	"testing"

	"castile/engine/model"
	"castile/engine/rehearsal"
	"castile/engine/step"
	"castile/internal/testenv"
	"castile/xpdl"
)

// load compiles a corpus file with no settings, and says how many of the processes are the file's own.
func load(t *testing.T, file string) (def *model.Definition, own int) {
	packages, _, err := xpdl.Load(os.DirFS(testenv.Corpus(t, path.Join("xpdl", path.Dir(file)))), path.Base(file))
	if err != nil {
		t.Fatal(err)
	}
	def, _ = model.Compile(packages, model.Settings{Rehearsal: true})
	return def, len(packages[0].Processes)
}

func TestCorpusRehearses(t *testing.T) {
	files, _ := fs.Glob(os.DirFS(testenv.Corpus(t, "xpdl")), "*/*.xpdl")
	var all, completed int
	for _, file := range files {
		def, own := load(t, file)
		for _, process := range def.Processes[:own] {
			if len(process.Nodes) == 0 {
				continue
			}
			report := rehearsal.Run(def, rehearsal.Options{Process: process.ID})
			if report.Err != nil {
				t.Fatalf("%s %s: %v", file, process.ID, report.Err)
			}
			if all++; report.State.Status() == step.Completed {
				completed++
				if _, err := rehearsal.Cover(def, rehearsal.Options{Process: process.ID}, 5); err != nil {
					t.Errorf("%s %s: exploring: %v", file, process.ID, err)
				}
			} else {
				t.Logf("%s %s: %s: %s", file, process.ID, report.State.Status(), cause(report))
			}
		}
	}
	t.Logf("%d of %d processes in %d files complete", completed, all, len(files))
	if all == 0 || completed*100 < all*85 {
		t.Error("that is under 85%")
	}
}

func cause(report rehearsal.Report) string {
	if failure := report.State.Failure(); failure != nil {
		return failure.Message
	}
	if open := report.State.Incidents(); len(open) > 0 {
		return open[0].Message
	}
	return report.Notes[len(report.Notes)-1]
}
