package desk

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"castile/engine"
	"castile/engine/step"
	"castile/gateway/access"
	"castile/internal/store"
	"castile/people/org"
)

// user returns the person that a task server says it acts for, or an *access.Denial unless they are its own and have one of the rights.
// Only that server may know a directory user's groups, so its word is taken for the roles that groups confer in its domains.
func (h *Hub) user(ctx context.Context, server, name string, rights ...access.Right) (access.User, error) {
	h.Users.CatchUp(ctx)
	chart := h.Users.Chart()
	domains := chart.DomainsOf(server)
	person, known := chart.Person(name)
	if org.IsExternal(name) && org.ValidName(name) && (!known || slices.ContainsFunc(domains, person.In)) {
		person = chart.Admit(name, org.Membership{Roles: slices.Concat(person.Roles, chart.GroupRoles(domains...))})
	}
	if !slices.ContainsFunc(domains, person.In) {
		return access.User{}, access.Deny("the process server knows of no user %q in a domain of %s", name, server)
	}
	return access.User(person), access.User(person).Require(rights...)
}

// MayStart returns a *step.Rejection unless a task server may start a process in a user's name.
func (h *Hub) MayStart(ctx context.Context, server, name, process string) error {
	roles, err := h.Office.Starters(process)
	if err != nil {
		return err
	}
	user, err := h.user(ctx, server, name, access.Start)
	if err = cmp.Or(err, user.RequireRole(process, roles)); err != nil {
		return &step.Rejection{Message: err.Error()}
	}
	return nil
}

// maxListed keeps a page of instances within what a signal can carry.
const maxListed = 200

func (h *Hub) hearQuestion(ctx context.Context, l line, q *question) error {
	if !h.Engine().Leads() {
		return nil
	}
	var a answer
	var err error
	switch processes := h.readable(ctx, l.node, q.By); {
	case q.Instances != nil:
		a.Instances, err = h.instances(ctx, q.By, processes, q.Instances)
	default:
		if a.Instance, err = h.Engine().Instance(ctx, q.Instance); err != nil || a.Instance.StartedBy != q.By ||
			!slices.Contains(processes, anyProcess) && !slices.Contains(processes, a.Instance.Process) {
			a.Instance = nil
		}
	}
	if err = ignore(err, engine.ErrNotFound); err != nil {
		h.Log.Error("a task server's question was not answered", "server", l.node, "error", err)
		a = answer{Failure: "its log has the cause"}
	}
	l.reply(q, a)
	return nil
}

const anyProcess = ""

// readable returns the processes of which a task server may read the instances that a user started.
// Any server could claim a directory's user whom the centre does not know, so for those it gets only what is deployed to it.
func (h *Hub) readable(ctx context.Context, server, name string) []string {
	if _, err := h.user(ctx, server, name, access.Start); err != nil {
		return nil
	}
	if _, known := h.Users.Chart().Person(name); known {
		return []string{anyProcess}
	}
	return deployedTo(server, h.Catalog.Current())
}

// instances returns a page of what a user started of some processes, newest first.
func (h *Hub) instances(ctx context.Context, by string, processes []string, asked *store.InstanceFilter) (found []engine.Summary, _ error) {
	want := store.InstanceFilter{StartedBy: by, Status: asked.Status, Before: asked.Before, Limit: min(max(asked.Limit, 1), maxListed)}
	for _, process := range processes {
		if want.Process = cmp.Or(process, asked.Process); asked.Process != "" && asked.Process != want.Process {
			continue
		}
		more, err := h.Engine().Instances(ctx, want)
		if err != nil {
			return nil, fmt.Errorf("listing instances: %w", err)
		}
		found = append(found, more...)
	}
	slices.SortFunc(found, func(a, b engine.Summary) int { return cmp.Compare(b.ID, a.ID) })
	return found[:min(len(found), want.Limit)], nil
}
