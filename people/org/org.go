// Package org models an organisation: its departments, roles and users, and who stands in for whom.
package org

import (
	"maps"
	"slices"
	"strings"

	"castile/finding"
)

// An Organisation is plain data, as its file and the API have it. The keys of its maps are ids.
type Organisation struct {
	Departments map[string]Department `json:"departments,omitempty" yaml:"departments,omitempty"`
	Roles       map[string]Role       `json:"roles,omitempty" yaml:"roles,omitempty"`
	Users       map[string]Profile    `json:"users,omitempty" yaml:"users,omitempty"`
}

// A Department is a node of the tree. It belongs to the nearest task domain at or above it;
// with none, to the domain "", which the process server serves itself.
type Department struct {
	Name   string      `json:"name,omitempty" yaml:"name,omitempty"`
	Parent string      `json:"parent,omitempty" yaml:"parent,omitempty"`
	Domain bool        `json:"domain,omitzero" yaml:"domain,omitempty" required:"false" doc:"It is a task domain; server implies it"`
	Server string      `json:"server,omitempty" yaml:"server,omitempty" doc:"Its task server's id; by default the process server's own"`
	Pos    finding.Pos `json:"-" yaml:",omitempty"`
}

// A Role has a worklist, in its department's domain.
type Role struct {
	Name       string      `json:"name,omitempty" yaml:"name,omitempty"`
	Department string      `json:"department,omitempty" yaml:"department,omitempty"`
	Rights     []Right     `json:"rights,omitzero" yaml:"rights,flow" required:"false" doc:"Of its members; left out, it is work"`
	Groups     []string    `json:"groups,omitempty" yaml:"groups,omitempty" doc:"LDAP or OIDC groups whose members have the role"`
	Webhook    string      `json:"webhook,omitempty" yaml:"webhook,omitempty" doc:"Told of incidents in the processes that the role administers"`
	Pos        finding.Pos `json:"-" yaml:",omitempty"`
}

// A Profile describes a user: a person, or a program, that may sign in.
type Profile struct {
	Email      string      `json:"email,omitempty" yaml:"email,omitempty"`
	Department string      `json:"department,omitempty" yaml:"department,omitempty"`
	Roles      []string    `json:"roles,omitempty" yaml:"roles,flow,omitempty"`
	Rights     []Right     `json:"rights,omitempty" yaml:"rights,flow,omitempty" doc:"Beside those of the roles"`
	Absences   []Absence   `json:"absences,omitzero" yaml:"absences,omitempty" required:"false"`
	Pos        finding.Pos `json:"-" yaml:",omitempty"`
}

// The prefixes of users whom a directory vouches for. No local user's name has a colon, so none can be mistaken for one.
const (
	LDAP = "ldap:"
	OIDC = "oidc:"
)

// IsExternal reports whether a name is that of a directory's user.
func IsExternal(user string) bool {
	return strings.HasPrefix(user, LDAP) || strings.HasPrefix(user, OIDC)
}

// A Right is a kind of thing that a user may do.
type Right string

// The rights.
const (
	Administer Right = "administer" // deploy and manage users; includes every other right
	Operate    Right = "operate"    // see every instance and task, resolve incidents, read metrics
	Start      Right = "start"      // start instances and see those, send messages, call published services
	Work       Right = "work"       // see and complete one's own tasks
)

// Rights are all that there are.
var Rights = []Right{Administer, Operate, Start, Work}

// A Person is a user with all that the organisation and their directory give them.
type Person struct {
	Name    string   `json:"name"`
	Rights  []Right  `json:"rights" enum:"administer,operate,start,work"`
	Roles   []string `json:"roles,omitempty"`
	Domains []string `json:"domains,omitempty" doc:"Their own comes first; the empty one is the process server's"`
	Email   string   `json:"email,omitempty"`
}

// May reports whether the person has any of the rights.
func (p Person) May(rights ...Right) bool {
	return slices.ContainsFunc(p.Rights, func(held Right) bool { return held == Administer || slices.Contains(rights, held) })
}

// In reports whether the person belongs to a domain.
func (p Person) In(domain string) bool { return slices.Contains(p.Domains, domain) }

// ids returns a map's keys in order.
func ids[T any](entries map[string]T) []string { return slices.Sorted(maps.Keys(entries)) }

// add appends those items that the list lacks.
func add[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
