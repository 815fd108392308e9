package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"castile/people/org"
	"castile/people/worklist"
	"castile/project"
	"castile/project/catalog"
)

// prepare vets an upload that is about to be in force, and defines its data.
func (s *Server) prepare(ctx context.Context, next *catalog.Current) error {
	for id, process := range next.Processes {
		// An upload is one version, so any of its processes leads to them all.
		if process.Version != s.catalog.Deployed()[id].Version {
			if err := s.admitPerformers(ctx, process.Version); err != nil {
				return err
			}
			break
		}
	}
	return s.data.Define(ctx, next)
}

// admitPerformers refuses a version that gives people's tasks to a domain which takes no definitions from its definition node.
func (s *Server) admitPerformers(ctx context.Context, version int64) error {
	bundle, err := s.catalog.Files(ctx, version)
	if err != nil {
		return err
	}
	definition, err := s.catalog.Definition(version)
	if err != nil {
		return err
	}
	top, departments, chart := bundle.DefinedAt(), treeOf(s.organisation()), s.people.users.Chart()
	processes := (&project.Project{Definition: definition, Bundle: bundle}).People()
	for _, id := range slices.Sorted(maps.Keys(processes)) {
		for _, node := range slices.Sorted(maps.Keys(processes[id].Steps)) {
			step := processes[id].Steps[node]
			for _, candidate := range step.Candidates {
				name, domain := whereOffered(chart, candidate)
				if name != "" && !departments.Governs(top, domain) && domain != departments.DataNode(top) {
					err = errors.Join(err, fmt.Errorf("%s/%s is given to %s, who works in %s, which takes no definitions from %s; "+
						"name a performer of its own subtree, or define the project higher up", id, step.Activity, name, domain, top))
				}
			}
		}
	}
	return err
}

// whereOffered returns the role or user that a candidate names, or "", and the domain whose worklist would get the task.
func whereOffered(chart *org.Chart, c project.Candidate) (name, domain string) {
	var item worklist.Entry
	if !item.OfferToRole(chart, c.Role) && !item.OfferToUser(chart, c.User) {
		item.OfferToFirst(chart, c.Names...)
	}
	return cmp.Or(slices.Concat(item.Roles, item.Users)...), cmp.Or(item.Domain, project.Centre)
}
