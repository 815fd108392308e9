package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"castile/internal/testenv"
)

type checkedProcess struct {
	ID         string
	Activities int
}

type checkReport struct {
	Processes []checkedProcess
	Findings  []checkFinding
}

type checkFinding struct{ Code, Message string }

// causes are the findings that say why a process may not complete.
var causes = []string{"deadlock", "no-exit", "always-fails", "endless-recursion"}

func checkExport(t *testing.T, args ...string) (report checkReport) {
	t.Helper()
	printed := execute(t, nil, testenv.Binary(t), append([]string{"check", "--json"}, args...)...)
	check(t, json.Unmarshal([]byte(printed.body), &report))
	return report
}

// rehearses reports whether the process completes. If it does not, check must say why.
func rehearses(t *testing.T, file, process string) bool {
	t.Helper()
	run := execute(t, nil, testenv.Binary(t), "run", file, "--mock", "--json", "--process", process)
	completed := run.at("state") == "completed"
	if want := map[bool]int{true: 0, false: 1}[completed]; run.status != want {
		t.Errorf("%s %s: exit status %d, and the state is %s", file, process, run.status, run.at("state"))
	}
	if !completed {
		findings := checkExport(t, file, "--process", process).Findings
		if !slices.ContainsFunc(findings, func(f checkFinding) bool { return slices.Contains(causes, f.Code) }) {
			t.Errorf("%s %s is left %s, and check names no cause: %v", file, process, run.at("state"), findings)
		}
	}
	return completed
}

func TestTheCorpusRehearses(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(testenv.Corpus(t, "xpdl"), "*", "*.xpdl"))
	check(t, err)
	var all, completed int
	for _, file := range files {
		processes := slices.DeleteFunc(checkExport(t, file).Processes, func(p checkedProcess) bool { return p.Activities == 0 })
		for _, process := range processes {
			if all++; rehearses(t, file, process.ID) {
				completed++
			}
		}
		if len(processes) > 1 && execute(t, nil, testenv.Binary(t), "run", file, "--mock", "--json").at("state") == "null" {
			t.Errorf("%s does not rehearse without --process", file)
		}
	}
	t.Logf("%d of %d processes in %d files complete", completed, all, len(files))
	if all == 0 || completed*100 < all*85 {
		t.Error("that is under 85%")
	}
}
