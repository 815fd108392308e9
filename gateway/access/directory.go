package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"castile/internal/store"
)

// Admin is the name of the first user.
const Admin = "admin"

// ErrInvalid is the error for a change to the users that is not allowed.
var ErrInvalid = errors.New("cannot change the user")

var validName = regexp.MustCompile(`^[\pL\pN][\pL\pN._@ -]{0,127}$`)

// A Directory holds the users, and signs them in.
type Directory struct {
	store    *store.Store
	checker  *checker
	changing sync.Mutex

	mu       sync.RWMutex
	accounts map[string]*account
}

// Open reads the users. A given adminPassword becomes admin's. Without one, a store with no users gets an admin
// with a random password, which is returned this once.
func Open(ctx context.Context, s *store.Store, adminPassword string) (d *Directory, generated string, err error) {
	rows, err := s.Users(ctx)
	if err != nil {
		return nil, "", err
	}
	d = &Directory{store: s, checker: newChecker(), accounts: map[string]*account{}}
	for _, row := range rows {
		user := User{Name: row.Name, Rights: []Right{}}
		for _, right := range strings.FieldsFunc(row.Rights, func(r rune) bool { return r == ',' }) {
			user.Rights = append(user.Rights, Right(right))
		}
		d.accounts[row.Name] = &account{User: user, hash: row.PasswordHash}
	}
	if len(rows) == 0 && adminPassword == "" {
		generated = rand.Text()
	}
	if password := cmp.Or(adminPassword, generated); password != "" {
		err = d.Set(ctx, User{Name: Admin, Rights: []Right{Administer}}, password)
	}
	return d, generated, err
}

// Users lists the users by name.
func (d *Directory) Users() []User {
	d.mu.RLock()
	defer d.mu.RUnlock()
	var users []User
	for _, name := range slices.Sorted(maps.Keys(d.accounts)) {
		users = append(users, d.accounts[name].User)
	}
	return users
}

func (d *Directory) account(name string) *account {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.accounts[name]
}

// Set adds or changes a user. An empty password keeps the one they have; a new user then has none,
// and can sign in only with a client certificate.
func (d *Directory) Set(ctx context.Context, user User, password string) error {
	if !validName.MatchString(user.Name) {
		return fmt.Errorf("%w: a name has up to 128 letters, digits, spaces and . _ @ -", ErrInvalid)
	}
	rights := make([]string, len(user.Rights))
	for i, right := range user.Rights {
		if !slices.Contains(allRights, right) {
			return fmt.Errorf("%w: %q is no right; they are %v", ErrInvalid, right, allRights)
		}
		rights[i] = string(right)
	}
	d.changing.Lock()
	defer d.changing.Unlock()
	changed := &account{User: user}
	if password != "" {
		changed.hash = hashPassword(password)
		changed.proof.Store(d.checker.proof(password))
	} else if old := d.account(user.Name); old != nil {
		changed.hash = old.hash
	}
	if !user.May(Administer) && d.isLastAdministrator(user.Name) {
		return fmt.Errorf("%w: %s is the only administrator", ErrInvalid, user.Name)
	}
	if err := d.store.PutUser(ctx, store.User{Name: user.Name, PasswordHash: changed.hash, Rights: strings.Join(rights, ",")}); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.accounts[user.Name] = changed
	return nil
}

// Remove deletes a user.
func (d *Directory) Remove(ctx context.Context, name string) error {
	d.changing.Lock()
	defer d.changing.Unlock()
	switch {
	case d.account(name) == nil:
		return fmt.Errorf("%w: there is no user %q", ErrInvalid, name)
	case d.isLastAdministrator(name):
		return fmt.Errorf("%w: %s is the only administrator", ErrInvalid, name)
	}
	if err := d.store.DeleteUser(ctx, name); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.accounts, name)
	return nil
}

func (d *Directory) isLastAdministrator(name string) bool {
	administrators := slices.DeleteFunc(d.Users(), func(u User) bool { return !u.May(Administer) })
	return len(administrators) == 1 && administrators[0].Name == name
}
