package catalog

import (
	"context"

	"castile/finding"
	"castile/project"
)

// An Organisation gives the departments as they are now, and the one that a user belongs to, or project.Centre.
type Organisation func(user string) (departments project.Tree, own string)

// admitStanding reports what the organisation does not let a project define. by is "" for the server's own folder.
func (c *Catalog) admitStanding(ctx context.Context, ch *change, by string) (findings finding.List, err error) {
	p, departments, own := ch.project, project.Tree{}, project.Centre
	if c.Organisation != nil {
		departments, own = c.Organisation(by)
	}
	top := p.Standing.DefinedAt
	if findings = p.CheckStanding(departments); !departments.Governs(own, top) {
		findings.Add(finding.Error, "outside-subtree", p.Standing.Pos,
			"%s belongs to %s, and cannot define at %s; write `defined_at: %[2]s`, or name a department below it", by, own, top)
	}
	wanted, defined := map[[2]string]bool{}, map[string]*project.Data{}
	for _, route := range routesOf(p, 0) {
		wanted[[2]string{route.Kind, route.Name}] = true
	}
	for _, route := range ch.routes {
		earlier, err := c.version(ctx, route.Version)
		if err != nil {
			return nil, err
		}
		if route.Kind == dataRoute {
			defined[route.Name] = earlier.DataNamed(route.Name)
		}
		if other := earlier.Standing.DefinedAt; wanted[[2]string{route.Kind, route.Name}] && !departments.Governs(top, other) && route.Version != ch.replaces {
			findings.Add(finding.Error, "override-refused", p.Standing.Pos,
				"the %s %s is defined at %s, which %s cannot override; give this one another name, or deploy it at %[3]s", route.Kind, route.Name, other, top)
		}
	}
	return append(findings, p.CheckData(defined)...).Sorted(), nil
}
