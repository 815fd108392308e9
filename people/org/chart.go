package org

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A Membership is what a directory says of one of its users, with their groups already turned into roles.
type Membership struct {
	Roles []string
	Email string
}

// A Chart answers questions about an Organisation. It is immutable.
type Chart struct {
	org     Organisation
	people  map[string]Person
	names   []string
	admins  []string
	domains []string
	members map[string][]string // by role
	roles   map[string]string   // by folded id or name
	groups  map[string][]string // roles, by folded group
	covers  map[string][]cover  // by substitute
}

type cover struct {
	absent string
	period
}

func fold(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

// foldGroup also ignores the spaces that people put between the parts of a distinguished name.
func foldGroup(group string) string { return strings.ReplaceAll(fold(group), ", ", ",") }

// NewChart indexes an organisation, with the directories' users as they last signed in.
func NewChart(o Organisation, seen map[string]Membership) *Chart {
	c := &Chart{org: o, people: map[string]Person{}, members: map[string][]string{}, roles: map[string]string{},
		groups: map[string][]string{}, covers: map[string][]cover{}}
	for _, id := range ids(o.Roles) {
		c.roles[fold(id)] = id
		if name := fold(o.Roles[id].Name); name != "" && c.roles[name] == "" {
			c.roles[name] = id
		}
		for _, group := range o.Roles[id].Groups {
			c.groups[foldGroup(group)] = add(c.groups[foldGroup(group)], id)
		}
	}
	c.domains = slices.DeleteFunc(ids(o.Departments), func(id string) bool { return c.domainOf(id) != id })
	c.names = slices.Concat(ids(o.Users), ids(seen))
	slices.Sort(c.names)
	c.names = slices.Compact(c.names)
	for _, name := range c.names {
		c.people[name] = c.Admit(name, seen[name])
		if c.people[name].May(Administer) {
			c.admins = append(c.admins, name)
		}
		for _, role := range c.people[name].Roles {
			c.members[role] = append(c.members[role], name)
		}
		for _, absence := range o.Users[name].Absences {
			if period, err := absence.period(); err == nil {
				c.covers[absence.Substitute] = append(c.covers[absence.Substitute], cover{name, period})
			}
		}
	}
	return c
}

// Admit returns the person that a user is, given what their directory says.
func (c *Chart) Admit(name string, m Membership) Person {
	user := c.org.Users[name]
	p := Person{Name: name, Rights: add([]Right{}, user.Rights...), Email: cmp.Or(user.Email, m.Email)}
	if user.Department != "" {
		p.Domains = []string{c.domainOf(user.Department)}
	}
	for _, id := range slices.Concat(user.Roles, m.Roles) {
		if role, ok := c.org.Roles[id]; ok {
			p.Roles, p.Rights, p.Domains = add(p.Roles, id), add(p.Rights, role.rights()...), add(p.Domains, c.RoleDomain(id))
		}
	}
	if p.Domains == nil {
		p.Domains = []string{""}
	}
	return p
}

func (r Role) rights() []Right {
	if r.Rights == nil {
		return []Right{Work}
	}
	return r.Rights
}

// Flat reports whether there are users only, with no departments or roles.
func (c *Chart) Flat() bool { return len(c.org.Roles) == 0 && len(c.org.Departments) == 0 }

// Person returns the user with that name.
func (c *Chart) Person(name string) (Person, bool) {
	p, ok := c.people[name]
	return p, ok
}

// Names returns the users' names in order. The caller must not change them.
func (c *Chart) Names() []string { return c.names }

// Administrators returns the names of those with the right to administer. The caller must not change them.
func (c *Chart) Administrators() []string { return c.admins }

// Members returns the names of a role's members in order. The caller must not change them.
func (c *Chart) Members(role string) []string { return c.members[role] }

// Role returns the id of the role with that id or name, in any letter case.
func (c *Chart) Role(name string) (id string, ok bool) {
	id, ok = c.roles[fold(name)]
	return id, ok
}

// RolesOf returns the roles that a directory's groups confer, in order.
func (c *Chart) RolesOf(groups []string) []string {
	var roles []string
	for _, group := range groups {
		roles = add(roles, c.groups[foldGroup(group)]...)
	}
	slices.Sort(roles)
	return roles
}

// GroupRoles returns the roles in some domains that a directory's groups can confer, in order.
func (c *Chart) GroupRoles(domains ...string) []string {
	return slices.DeleteFunc(ids(c.org.Roles), func(id string) bool {
		return len(c.org.Roles[id].Groups) == 0 || !slices.Contains(domains, c.RoleDomain(id))
	})
}

// Webhook returns a role's, or "".
func (c *Chart) Webhook(role string) string { return c.org.Roles[role].Webhook }

// RoleDomain returns the domain that has a role's worklist.
func (c *Chart) RoleDomain(role string) string { return c.domainOf(c.org.Roles[role].Department) }

func (c *Chart) domainOf(department string) string {
	for _, id := range c.org.lineage(department) {
		if d := c.org.Departments[id]; d.Domain || d.Server != "" {
			return id
		}
	}
	return ""
}

// Domains returns the task domains in order, without the process server's own. The caller must not change them.
func (c *Chart) Domains() []string { return c.domains }

// DomainsOf returns the domains that a task server serves.
func (c *Chart) DomainsOf(server string) []string {
	return slices.DeleteFunc(slices.Clone(c.domains), func(domain string) bool { return c.Server(domain) != server })
}

// Server returns the id of a domain's task server, or "" for the process server's own.
func (c *Chart) Server(domain string) string { return c.org.Departments[domain].Server }

// StandsInFor returns those who are absent at a time and have named the substitute. It is not passed on:
// a substitute's substitute does not act for the first person.
func (c *Chart) StandsInFor(substitute string, at time.Time) []Person {
	var absent []Person
	for _, cover := range c.covers[substitute] {
		if cover.includes(at) {
			absent = append(absent, c.people[cover.absent])
		}
	}
	return absent
}

// Part returns what the task server of some domains must know: the whole tree, and only their roles and people.
// Webhooks stay behind.
func (c *Chart) Part(domains ...string) Organisation {
	part := Organisation{Departments: c.org.Departments, Roles: map[string]Role{}, Users: map[string]Profile{}}
	for id, role := range c.org.Roles {
		if slices.Contains(domains, c.RoleDomain(id)) {
			role.Webhook = ""
			part.Roles[id] = role
		}
	}
	for name, person := range c.people {
		if slices.ContainsFunc(domains, person.In) {
			part.Users[name] = c.org.Users[name]
		}
	}
	return part.Pruned()
}

// lineage returns a department and those above it. It stops short of a cycle.
func (o Organisation) lineage(department string) []string {
	var line []string
	for id := department; id != "" && !slices.Contains(line, id) && len(line) <= maxDepth; id = o.Departments[id].Parent {
		line = append(line, id)
	}
	return line
}

// Pruned returns the organisation with the defaults spelt out, and without users' references to what it lacks.
func (o Organisation) Pruned() Organisation {
	pruned := Organisation{Departments: o.Departments, Roles: map[string]Role{}, Users: map[string]Profile{}}
	for id, role := range o.Roles {
		role.Rights = role.rights()
		pruned.Roles[id] = role
	}
	for name, user := range o.Users {
		if !has(o.Departments, user.Department) {
			user.Department = ""
		}
		user.Roles = slices.DeleteFunc(slices.Clone(user.Roles), func(role string) bool { return !has(o.Roles, role) })
		user.Absences = slices.DeleteFunc(slices.Clone(user.Absences), func(a Absence) bool {
			return !has(o.Users, a.Substitute) && !IsExternal(a.Substitute)
		})
		pruned.Users[name] = user
	}
	return pruned
}

func has[T any](entries map[string]T, id string) bool {
	_, ok := entries[id]
	return ok
}
