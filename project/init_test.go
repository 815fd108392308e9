package project_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"castile/internal/testenv"
	"castile/project"
)

func initialise(t *testing.T, paths ...string) *project.Draft {
	t.Helper()
	draft, err := project.Init(paths...)
	must(t, err)
	must(t, draft.Save())
	return draft
}

var commentMark = regexp.MustCompile(`(?m)^( +)#( ?)`)

// uncomment removes one mark from each indented comment, as an editor does.
func uncomment(t *testing.T, draft *project.Draft, replacements ...string) {
	t.Helper()
	draft.Text = strings.NewReplacer(replacements...).Replace(commentMark.ReplaceAllString(draft.Text, "$1"))
	must(t, os.WriteFile(draft.Path, []byte(draft.Text), 0o644))
}

func TestInitSuggestsAWorkingBinding(t *testing.T) {
	dir := shop(t, fileSet{"castile.yaml": ""})
	uncomment(t, initialise(t, dir))
	if got, want := clean(t, dir).Bundle.Hash(), clean(t, shop(t, nil)).Bundle.Hash(); got != want {
		t.Error("the draft differs from the shop's own castile.yaml")
	}
}

func TestInitKeepsWhatIsWritten(t *testing.T) {
	written := "\ufeffbindings:   # mine\r\n    refund/reserve: {skip: true}\r\n\r\n# the end\r\nconditions:"
	dir := shop(t, fileSet{"castile.yaml": written, "refund.xpdl": sample(t, "shop.xpdl", `"order"`, `"refund"`, `"shop"`, `"refunds"`)})
	draft := initialise(t, dir)
	rest := draft.Text
	for line := range strings.Lines(written) {
		var found bool
		if _, rest, found = strings.Cut(rest, line); !found {
			t.Fatalf("%q is lost from:\n%s", line, draft.Text)
		}
	}
	if again := initialise(t, dir); again.Text != draft.Text || strings.Count(draft.Text, "\n") != strings.Count(draft.Text, "\r\n") {
		t.Errorf("the first run gave %q, and the second %q", draft.Text, again.Text)
	}
	uncomment(t, draft)
	clean(t, dir)
}

func TestInitRefusesWhatItCannotExtend(t *testing.T) {
	for written, want := range map[string]string{"bindings: {}": "on a line of its own", "a: [": "this is not YAML"} {
		if _, err := project.Init(shop(t, fileSet{"castile.yaml": written})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", written, err, want)
		}
	}
}

// Each export loads with its draft as it does without, has no gap left once the draft is filled in,
// and opens from its bundle as it loaded.
func TestInitOverTheCorpus(t *testing.T) {
	exports, err := filepath.Glob(filepath.Join(testenv.Corpus(t, "xpdl"), "*", "*.xpdl"))
	must(t, err)
	for _, export := range exports {
		t.Run(filepath.Base(export), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			bare := rehearse(t, export)
			for name, data := range bare.Bundle {
				must(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
			}
			file := filepath.Join(dir, filepath.Base(export))
			draft := initialise(t, file)
			if drafted := rehearse(t, file); len(drafted.Findings) != len(bare.Findings) {
				t.Errorf("the draft changed the findings to %v", drafted.Findings)
			}
			uncomment(t, draft, "call: TODO", "skip: true", "subflow: TODO", "skip: true", "script: TODO", "skip: true", "TODO", "1")
			filled := rehearse(t, file)
			for _, f := range filled.Findings.Errors() {
				if f.File == draft.Path {
					t.Error(f)
				}
			}
			if len(filled.Definition.Gaps) > 0 {
				t.Errorf("gaps are left: %+v", filled.Definition.Gaps)
			}
			opened, err := project.Open(filled.Bundle, project.Options{Rehearsal: true, SkipSoundness: true})
			must(t, err)
			if diff := cmp.Diff(outline(filled), outline(opened)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func rehearse(t *testing.T, path string) *project.Project {
	t.Helper()
	p, err := project.Load(path, project.Options{Rehearsal: true, SkipSoundness: true})
	must(t, err)
	return p
}

func outline(p *project.Project) []any {
	parts := []any{p.Bundle.Hash(), len(p.Findings)}
	for _, process := range p.Definition.Processes {
		for _, node := range process.Nodes {
			parts = append(parts, process.ID, node.ID, node.Kind, node.Pos)
		}
	}
	return parts
}
