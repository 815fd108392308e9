package model_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"castile/engine/model"
	"castile/finding"
	"castile/internal/sketch"
	"castile/value"
)

var noon = time.Date(2027, time.January, 31, 12, 0, 0, 0, time.UTC)

// env is data for formulas to read, at noon.
type env struct{ *value.Object }

func (e env) Lookup(name string) (value.Value, bool) { return e.Get(name), e.Get(name) != nil }
func (env) Now() time.Time                           { return noon }

func data(t *testing.T, json string) env {
	t.Helper()
	v, err := value.ParseJSON([]byte(json))
	if err != nil {
		t.Fatal(err)
	}
	return env{v.(*value.Object)}
}

// process compiles a sketch with no errors and returns its first process.
func process(t *testing.T, text string) *model.Process {
	t.Helper()
	p := sketch.Definition(t, text).Processes[0]
	checkShape(t, p)
	return p
}

func node(t *testing.T, p *model.Process, id string) *model.Node {
	t.Helper()
	i := slices.IndexFunc(p.Nodes, func(n *model.Node) bool { return n.ID == id })
	if i < 0 {
		t.Fatalf("no node %q among %s", id, ids(p.Nodes))
	}
	return p.Nodes[i]
}

func ids(nodes []*model.Node) string {
	var list []string
	for _, n := range nodes {
		list = append(list, n.ID)
	}
	return strings.Join(list, " ")
}

func targets(edges []*model.Edge) string {
	var nodes []*model.Node
	for _, e := range edges {
		nodes = append(nodes, e.To)
	}
	return ids(nodes)
}

// eval returns a formula's value as JSON.
func eval(t *testing.T, f *model.Formula, e env) string {
	t.Helper()
	if f.Program == nil {
		t.Fatal(f.Problem)
	}
	v, err := f.Program.Eval(e)
	if err != nil {
		t.Fatal(err)
	}
	return value.JSON(v)
}

// assigned returns what assignments would store, as "target=JSON target=JSON".
func assigned(t *testing.T, assignments []model.Assignment, e env) string {
	t.Helper()
	var list []string
	for _, a := range assignments {
		result := eval(t, a.Value, e)
		list = append(list, a.Target.Source()+"="+result)
	}
	return strings.Join(list, " ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func mentions(findings finding.List, code, text string) bool {
	return slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Code == code && strings.Contains(f.Message, text) })
}
