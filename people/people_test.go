package people

import (
	"context"
	"slices"
	"testing"

	"castile/engine"
	"castile/engine/model"
	"castile/people/org"
	"castile/people/worklist"
	"castile/project"
)

type oneProject struct{ *project.Project }

func (p oneProject) Definition(int64) (*model.Definition, error)          { return p.Project.Definition, nil }
func (p oneProject) Files(context.Context, int64) (project.Bundle, error) { return p.Bundle, nil }
func (oneProject) Deployed() map[string]engine.Deployed {
	return map[string]engine.Deployed{"order": {}, "query": {}, "audit": {}}
}

func TestStartersAreKnownByTheirRolesIDs(t *testing.T) {
	p, err := project.Open(project.Bundle{
		"castile.yaml": []byte("processes: {order: {start: Sales Rep}, audit: {start: unknown}}"),
		"p.xpdl": []byte(`<Package xmlns="http://www.wfmc.org/2009/XPDL2.2" Id="p"><WorkflowProcesses>
			<WorkflowProcess Id="order"/><WorkflowProcess Id="query"/><WorkflowProcess Id="audit"/></WorkflowProcesses></Package>`),
	}, project.Options{})
	if err != nil {
		t.Fatal(err)
	}
	o, _ := org.Parse("org.yaml", []byte("roles: {seller: {name: sales rep}}"))
	chart := org.NewChart(o, nil)
	office := New(Config{Catalog: oneProject{p}, Worklist: &worklist.Worklist{Chart: func() *org.Chart { return chart }}})
	for process, want := range map[string][]string{"order": {"seller"}, "query": nil, "audit": {"unknown"}} {
		if got, err := office.Starters(process); !slices.Equal(got, want) || err != nil {
			t.Errorf("%s: got %v and %v, want %v", process, got, err, want)
		}
	}
}
