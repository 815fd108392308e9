package store

import "context"

// A User is someone, or some program, that may sign in.
type User struct {
	Name, PasswordHash string
	Rights             string // separated by commas
}

// Users returns every user, by name.
func (s *Store) Users(ctx context.Context) ([]User, error) {
	return query(ctx, s, func(u *User) []any { return []any{&u.Name, &u.PasswordHash, &u.Rights} },
		`SELECT name, password_hash, rights FROM users ORDER BY name`)
}

// PutUser adds or replaces a user.
func (s *Store) PutUser(ctx context.Context, u User) error {
	return s.exec(ctx, `INSERT INTO users (name, password_hash, rights) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET password_hash = excluded.password_hash, rights = excluded.rights`, u.Name, u.PasswordHash, u.Rights)
}

// DeleteUser removes a user.
func (s *Store) DeleteUser(ctx context.Context, name string) error {
	return s.exec(ctx, `DELETE FROM users WHERE name = $1`, name)
}
