package project_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"castile/project"
)

// fileSet holds changes to the shop by path. Empty text removes the file.
type fileSet = map[string]string

// shop returns a copy of the sample project, with changes.
func shop(t testing.TB, changes fileSet) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "shop")
	must(t, os.CopyFS(dir, os.DirFS("testdata/shop")))
	for name, text := range changes {
		file := filepath.Join(dir, name)
		if text == "" {
			must(t, os.Remove(file))
			continue
		}
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		must(t, os.WriteFile(file, []byte(text), 0o644))
	}
	return dir
}

// sample returns a file of the shop, with each old text replaced by the new one that follows it.
func sample(t testing.TB, name string, replacements ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata/shop", name))
	must(t, err)
	return strings.NewReplacer(replacements...).Replace(string(data))
}

// withService returns the shop's castile.yaml with other keys in place of the endpoint, from line 4 on.
func withService(t testing.TB, keys ...string) fileSet {
	t.Helper()
	return fileSet{"castile.yaml": sample(t, "castile.yaml", "endpoint: ${ERP_URL}", strings.Join(keys, "\n    "))}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, path string) *project.Project {
	t.Helper()
	p, err := project.Load(path, project.Options{})
	must(t, err)
	return p
}

// clean loads a project that must have no finding, and whose bundle must open as the same.
func clean(t testing.TB, path string) *project.Project {
	t.Helper()
	p := load(t, path)
	opened, err := project.Open(p.Bundle, project.Options{})
	must(t, err)
	if len(p.Findings)+len(opened.Findings) > 0 {
		t.Fatalf("loading found %v, and opening the bundle %v", p.Findings, opened.Findings)
	}
	if opened.Bundle.Hash() != p.Bundle.Hash() {
		t.Fatal("opening the bundle changed its hash")
	}
	return p
}

// wantFinding requires that the one finding, written as "LINE CODE: message", starts with prefix and holds each part.
func wantFinding(t *testing.T, p *project.Project, prefix string, parts ...string) {
	t.Helper()
	if len(p.Findings) != 1 {
		t.Fatalf("got %v, want only %s", p.Findings, prefix)
	}
	f := p.Findings[0]
	got := fmt.Sprintf("%d %s: %s", f.Line, f.Code, f.Message)
	if !strings.HasPrefix(got, prefix) {
		t.Errorf("got %s, want %s", got, prefix)
	}
	wantText(t, got, parts...)
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

func environment(variables map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		text, ok := variables[name]
		return text, ok
	}
}
