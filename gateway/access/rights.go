// Package access says who a caller is and what they may do.
package access

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"castile/people/org"
)

// A Right is a kind of thing that a user may do.
type Right = org.Right

// The rights.
const (
	Administer = org.Administer
	Operate    = org.Operate
	Start      = org.Start
	Work       = org.Work
)

// A User is a caller who has signed in.
type User org.Person

// May reports whether the user has any of the rights.
func (u User) May(rights ...Right) bool { return org.Person(u).May(rights...) }

// Require returns a *Denial unless the user has one of the rights.
func (u User) Require(rights ...Right) error {
	if u.May(rights...) {
		return nil
	}
	return Deny("user %q lacks the right to %s; an administrator can grant it with `castile users set`", u.Name, rights[0])
}

// RequireRole returns a *Denial unless the user has one of the roles that a process asks of those who start it, if it asks any.
func (u User) RequireRole(process string, roles []string) error {
	if len(roles) == 0 || u.May(Administer) || slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(u.Roles, role) }) {
		return nil
	}
	return Deny("starting %s takes the role %s, which user %q lacks; an administrator can grant it with `castile users set`",
		process, strings.Join(roles, " or "), u.Name)
}

// MaySee reports whether the user may read an instance that startedBy started.
func (u User) MaySee(startedBy string) bool { return u.May(Operate) || u.Name == startedBy }

// A Denial is the error for a user who is known but not allowed.
type Denial struct{ message string }

// Deny returns a *Denial.
func Deny(format string, args ...any) error { return &Denial{fmt.Sprintf(format, args...)} }

func (d *Denial) Error() string { return d.message }

type userKey struct{}

// With returns a context that carries the user.
func With(ctx context.Context, user User) context.Context {
	return context.WithValue(ctx, userKey{}, user)
}

// From returns the user that With stored, or else one with no name and no rights.
func From(ctx context.Context) User {
	user, _ := ctx.Value(userKey{}).(User)
	return user
}
