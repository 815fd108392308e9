package project_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"castile/internal/testenv"
	"castile/project"
)

func TestReportsHaveTheCorpusManifestsCounts(t *testing.T) {
	corpus := testenv.Corpus(t, "xpdl")
	manifest, err := os.ReadFile(filepath.Join(corpus, "MANIFEST.tsv"))
	must(t, err)
	reader := csv.NewReader(strings.NewReader(string(manifest)))
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	must(t, err)
	for _, row := range rows[1:] {
		p, err := project.Load(filepath.Join(corpus, row[0]), project.Options{RehearseBare: true})
		must(t, err)
		activities, transitions := 0, 0
		for _, process := range p.Processes {
			activities, transitions = activities+process.Activities, transitions+process.Transitions
		}
		if got, want := fmt.Sprint(len(p.Processes), activities, transitions), strings.Join(row[len(row)-3:], " "); got != want {
			t.Errorf("%s has the counts %s, want %s", row[0], got, want)
		}
	}
}
