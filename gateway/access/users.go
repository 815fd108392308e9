package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"castile/finding"
	"castile/people/org"
)

// Admin is the name of the first user.
const Admin = "admin"

// EnsureAdmin makes a given password admin's. Without one, a Directory in which no administrator has a password
// or a token gets an admin with a random password, which is returned this once.
func (d *Directory) EnsureAdmin(ctx context.Context, password string) (generated string, err error) {
	err = d.change(ctx, func(s *Snapshot) error {
		if generated = ""; password == "" {
			if slices.ContainsFunc(localAdministrators(s), s.hasCredentials) {
				return nil
			}
			generated = rand.Text()
		}
		admin := s.Users[Admin]
		if !slices.Contains(admin.Rights, Administer) {
			admin.Rights = append(admin.Rights, Administer)
		}
		s.Users[Admin] = admin
		if old := s.Passwords[Admin]; old == "" || !(&account{hash: old}).accepts(cmp.Or(password, generated)) {
			s.Passwords[Admin] = hashPassword(cmp.Or(password, generated))
		}
		return nil
	})
	return generated, err
}

func (s *Snapshot) hasCredentials(name string) bool {
	return s.Passwords[name] != "" || slices.ContainsFunc(slices.Collect(maps.Values(s.Tokens)), func(t Token) bool { return t.User == name && t.live() })
}

// Apply replaces the departments and roles, and the users that an earlier Apply listed. Other users stay,
// as do everyone's passwords and tokens, and the absences of a user for whom o lists none.
func (d *Directory) Apply(ctx context.Context, o org.Organisation) error {
	if err := check(o); err != nil {
		return err
	}
	return d.change(ctx, func(s *Snapshot) error {
		users := maps.Clone(s.Users)
		for _, name := range s.Applied {
			if name != Admin {
				delete(users, name)
			}
		}
		for name, user := range o.Users {
			if user.Absences == nil {
				user.Absences = s.Users[name].Absences
			}
			users[name] = user
		}
		s.Organisation = org.Organisation{Departments: o.Departments, Roles: o.Roles, Users: users}.Pruned()
		s.Applied = slices.Sorted(maps.Keys(o.Users))
		return nil
	})
}

// Users lists the users by name, with those of the directories who have signed in with a role.
func (d *Directory) Users() []User {
	chart := d.Chart()
	users := make([]User, len(chart.Names()))
	for i, name := range chart.Names() {
		person, _ := chart.Person(name)
		users[i] = User(person)
	}
	return users
}

// An Account is a change to a user. What it leaves out stays as it is.
type Account struct {
	Rights     []Right  `json:"rights,omitzero" required:"false" enum:"administer,operate,start,work"`
	Roles      []string `json:"roles,omitzero" required:"false"`
	Department *string  `json:"department,omitzero" required:"false"`
	Email      *string  `json:"email,omitzero" required:"false"`
	Password   string   `json:"password,omitempty"`
}

// Set adds or changes a user. One with no password can sign in only with a token or a client certificate.
func (d *Directory) Set(ctx context.Context, name string, a Account) (User, error) {
	hash := ""
	switch {
	case a.Password == "":
	case org.IsExternal(name):
		return User{}, invalid("%s signs in through their directory, so set their password there", name)
	case isToken(a.Password):
		return User{}, invalid("that password has the shape of an API token; choose another")
	default:
		hash = hashPassword(a.Password)
	}
	err := d.change(ctx, func(s *Snapshot) error {
		user := s.Users[name]
		if a.Rights != nil {
			user.Rights = a.Rights
		}
		if a.Roles != nil {
			user.Roles = a.Roles
		}
		user.Department, user.Email = *cmp.Or(a.Department, &user.Department), *cmp.Or(a.Email, &user.Email)
		if s.Users[name] = user; hash != "" {
			s.Passwords[name] = hash
		}
		return nil
	})
	person, _ := d.Chart().Person(name)
	return User(person), err
}

// ChangePassword lets users replace their own. Asking for the current one keeps a token from being turned into a password.
func (d *Directory) ChangePassword(ctx context.Context, name, current, next string) error {
	if next == "" {
		return invalid("the new password is empty")
	}
	if !org.IsExternal(name) {
		if err := d.checker.check(ctx, d.current.Load().accounts[name], source{name: name}, current); err != nil {
			return Deny("the password was not changed: %v", err)
		}
	}
	_, err := d.Set(ctx, name, Account{Password: next})
	return err
}

// Remove deletes a user with their password and tokens. A directory's user comes back by signing in.
func (d *Directory) Remove(ctx context.Context, name string) error {
	return d.change(ctx, func(s *Snapshot) error {
		if err := d.requireUser(name); err != nil {
			return err
		}
		delete(s.Users, name)
		delete(s.Seen, name)
		s.prune()
		return nil
	})
}

func (d *Directory) requireUser(name string) error {
	if _, ok := d.Chart().Person(name); !ok {
		return invalid("there is no user %q%s", name, finding.Suggest(name, d.Chart().Names()))
	}
	return nil
}

// maxAbsences bounds what any worker can add to the organisation.
const maxAbsences = 50

// SetAbsences replaces a user's absences. A substitute must work in one of the user's domains.
func (d *Directory) SetAbsences(ctx context.Context, name string, absences []org.Absence) error {
	if len(absences) > maxAbsences {
		return invalid("a user has at most %d absences; drop those that are over", maxAbsences)
	}
	return d.change(ctx, func(s *Snapshot) error {
		if err := d.requireUser(name); err != nil {
			return err
		}
		absent, _ := d.Chart().Person(name)
		for _, absence := range absences {
			if substitute, _ := d.Chart().Person(absence.Substitute); !substitute.May(Work) || !slices.ContainsFunc(absent.Domains, substitute.In) {
				return invalid("nobody called %q works in a domain of %s; name a colleague", absence.Substitute, name)
			}
		}
		user := s.Users[name]
		user.Absences = absences
		s.Users[name] = user
		return nil
	})
}
